#include "engine/appetite.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Models and decoders take this much whatever the setting memory_limit is. */
static const int64_t least_resident_allowance = INT64_C(1) << 30;

static int64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char *at = fgets(line, sizeof line, file);
    fclose(file);
    long long pages[3] = {0}; /* in all, resident, and of those the ones that files back */
    for (size_t i = 0; at && i < 3; i++)
        pages[i] = strtoll(at, &at, 10);
    return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

enum status memory_sample_take(struct db_worker *worker, struct memory_sample *sample,
                               struct error *error)
{
    sample->resident = resident_bytes();
    return db_measure_memory(worker, &sample->db, error);
}

static int64_t at_least(int64_t value, int64_t least)
{
    return value > least ? value : least;
}

static int64_t counted(const struct db_memory *memory)
{
    return memory->working + memory->stored + memory->spilled;
}

void appetite_charge(struct appetite *appetite, const struct memory_sample *before,
                     const struct memory_sample *after)
{
    int64_t cached = at_least(after->db.cached - before->db.cached, 0);
    appetite->counted = at_least(appetite->counted + counted(&after->db) - counted(&before->db), 0);
    appetite->resident =
        at_least(appetite->resident + after->resident - before->resident - cached, 0);
    appetite->spilled = at_least(appetite->spilled + after->db.spilled - before->db.spilled, 0);
}

int64_t resident_allowance(int64_t memory_limit)
{
    return at_least(memory_limit / 2, least_resident_allowance);
}

double appetite_share(const struct appetite *appetite, const struct memory_sample *now)
{
    int64_t allowance = at_least(now->db.limit / 2, 1);
    double of_counted = (double)appetite->counted / (double)allowance;
    double of_resident = (double)appetite->resident / (double)resident_allowance(now->db.limit);
    return of_counted > of_resident ? of_counted : of_resident;
}

bool memory_is_short(const struct memory_sample *now)
{
    return now->db.working > now->db.limit / 4 * 3;
}
