#include "vision/record/segments.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "vision/render/file_names.h"
#include "vision/render/footage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DAY_US (86400 * SECOND_US)

char *segments_folder(const char *top, const char *camera)
{
    struct text path = {0};
    text_add(&path, "%s/", top);
    file_name_add_camera(&path, camera);
    return text_take(&path);
}

char *segment_path(const char *folder, int64_t start_us)
{
    struct text path = {0};
    text_add(&path, "%s/%.10s/", folder, footage_time_text(start_us).text);
    file_name_add_time(&path, start_us);
    text_add(&path, ".mkv");
    return text_take(&path);
}

enum status segment_create(const char *path, int *file, struct error *error)
{
    path_make_folders(path);
    *file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return *file >= 0 ? STATUS_OK
                      : error_set(error, STATUS_IO, "cannot write '%s': %s", path, strerror(errno));
}

enum status segment_delete(const char *folder, int64_t start_us, struct error *error)
{
    char *path = segment_path(folder, start_us);
    if (!path)
        return error_no_memory(error);
    enum status status =
        unlink(path) == 0 || errno == ENOENT
            ? STATUS_OK
            : error_set(error, STATUS_IO, "cannot delete '%s': %s", path, strerror(errno));
    path[path_name(path) - path] = '\0';
    rmdir(path);
    free(path);
    return status;
}

bool segments_add(struct segments *segments, struct segment segment)
{
    if (!ARRAY_RESERVE(segments->items, segments->capacity, segments->count + 1))
        return false;
    segments->items[segments->count++] = segment;
    return true;
}

void segments_free(struct segments *segments)
{
    free(segments->items);
    *segments = (struct segments){0};
}

/* What follows the time, or NULL. */
static const char *read_time(const char *name, const char *format, int64_t *time_us)
{
    struct tm parts = {0};
    const char *rest = strptime(name, format, &parts);
    *time_us = rest ? timegm(&parts) * SECOND_US : 0;
    return rest;
}

static bool read_start(const char *name, int64_t day_us, int64_t *start_us)
{
    const char *rest = strlen(name) == sizeof "20260105_080000.040000.mkv" - 1
                           ? read_time(name, "%Y%m%d_%H%M%S.", start_us)
                           : NULL;
    if (!rest || strspn(rest, "0123456789") != 6 || strcmp(rest + 6, ".mkv") != 0)
        return false;
    *start_us += strtol(rest, NULL, 10);
    return *start_us >= day_us && *start_us < day_us + DAY_US;
}

static bool list_day(DIR *top, const char *name, int64_t day_us, struct segments *segments)
{
    int parent = dirfd(top);
    int file = parent >= 0 ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    DIR *day = file >= 0 ? fdopendir(file) : NULL;
    if (!day) {
        if (file >= 0)
            close(file);
        return true;
    }
    bool fits = true;
    for (const struct dirent *entry = readdir(day); fits && entry; entry = readdir(day)) {
        int64_t start_us = 0;
        struct stat info;
        if (read_start(entry->d_name, day_us, &start_us) &&
            fstatat(file, entry->d_name, &info, 0) == 0)
            fits = segments_add(segments,
                                (struct segment){start_us, file_modified_us(&info), info.st_size});
    }
    closedir(day);
    return fits;
}

static int by_start(const void *a, const void *b)
{
    const struct segment *x = a;
    const struct segment *y = b;
    return (x->start_us > y->start_us) - (x->start_us < y->start_us);
}

enum status segments_list(const char *folder, int64_t from_us, int64_t to_us,
                          struct segments *segments, struct error *error)
{
    DIR *top = opendir(folder);
    if (!top)
        return errno == ENOENT
                   ? STATUS_OK
                   : error_set(error, STATUS_IO, "cannot read '%s': %s", folder, strerror(errno));
    bool fits = true;
    for (const struct dirent *entry = readdir(top); fits && entry; entry = readdir(top)) {
        int64_t day_us = 0;
        const char *rest = strlen(entry->d_name) == sizeof "2026-01-05" - 1
                               ? read_time(entry->d_name, "%Y-%m-%d", &day_us)
                               : NULL;
        if (rest && !*rest && day_us <= to_us && day_us + DAY_US > from_us)
            fits = list_day(top, entry->d_name, day_us, segments);
    }
    closedir(top);
    if (segments->count > 1)
        qsort(segments->items, segments->count, sizeof *segments->items, by_start);
    return fits ? STATUS_OK : error_no_memory(error);
}
