/* How much memory the database uses. DuckDB keeps one count for all its connections. */
#pragma once

#include "db/worker.h"

/* In bytes. */
struct db_memory {
    int64_t limit;
    int64_t working; /* by operators: hash tables, sorts, lists */
    int64_t stored;  /* by rows and indexes that no file has yet */
    int64_t cached;  /* copies of what files have, which can go at any time */
    int64_t spilled; /* to temporary files */
};

enum status db_measure_memory(struct db_worker *worker, struct db_memory *memory,
                              struct error *error);

/* The setting memory_limit, rounded down to two or more digits. On the handle's own thread. */
int64_t db_memory_limit(struct db *db);

struct db_relief {
    void (*relieve)(void *context);
    void *context;
};

/* Before any other handle joins. */
void db_set_relief(struct db *db, struct db_relief relief);

/* For work that has run out of memory and must not fail: stops a user's statement that holds much,
 * if there is one, and waits for that. False if no such statement can have been the cause. */
bool db_relieve_memory(struct db *db);
