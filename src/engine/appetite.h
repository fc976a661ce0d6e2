/* Which statement is using up the memory. DuckDB does not say, so each is charged with all that the
 * process gains while it works. */
#pragma once

#include "db/memory.h"

/* In bytes. */
struct appetite {
    int64_t counted;  /* by DuckDB, with what it has spilled */
    int64_t resident; /* by the system; lists, texts and whole results are only here */
    int64_t spilled;
};

struct memory_sample {
    struct db_memory db;
    int64_t resident; /* 0 if it is unknown */
};

enum status memory_sample_take(struct db_worker *worker, struct memory_sample *sample,
                               struct error *error);

void appetite_charge(struct appetite *appetite, const struct memory_sample *before,
                     const struct memory_sample *after);

/* As a part of what one statement may have. */
double appetite_share(const struct appetite *appetite, const struct memory_sample *now);

/* By how much one statement may raise the size of the process. */
int64_t resident_allowance(int64_t memory_limit);

/* Whether statements together leave too little for the rest. */
bool memory_is_short(const struct memory_sample *now);
