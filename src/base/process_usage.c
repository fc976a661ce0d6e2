#include "base/process_usage.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static int64_t count_descriptors(void)
{
    DIR *folder = opendir("/dev/fd");
    if (!folder)
        return -1;
    int64_t count = -1; /* the listing has one itself */
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static void read_status(struct process_usage *usage)
{
    static const char memory[] = "VmRSS:";
    static const char threads[] = "Threads:";
    FILE *file = fopen("/proc/self/status", "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, memory, strlen(memory)) == 0)
            usage->memory_bytes = strtoll(line + strlen(memory), NULL, 10) * 1024;
        else if (strncmp(line, threads, strlen(threads)) == 0)
            usage->threads = strtoll(line + strlen(threads), NULL, 10);
    }
    fclose(file);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct process_usage process_usage_now(void)
{
    struct process_usage usage = {0, -1, -1, count_descriptors(), -1};
    struct rusage own;
    if (getrusage(RUSAGE_SELF, &own) == 0)
        usage.cpu_seconds = seconds_of(own.ru_utime) + seconds_of(own.ru_stime);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        usage.max_descriptors = (int64_t)limit.rlim_cur;
    read_status(&usage);
    return usage;
}
