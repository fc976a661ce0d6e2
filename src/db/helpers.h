/* Threads of low priority that take the place of DuckDB's pool in a database that has several
 * handles. They work only while some statement has taken long enough to want them, so short ones,
 * such as a view's step, run on their callers' threads and wait for no other. */
#pragma once

#include <stddef.h>

/* Well below the threads of cameras, and yet not so low that a lock they hold is never freed. */
enum {
    HUMBLE_NICENESS = 10,
};

struct db_shared;
struct helpers;

/* With no threads yet. NULL when out of memory. */
struct helpers *helpers_create(struct db_shared *shared);

/* Before the database closes. `helpers` may be NULL. */
void helpers_destroy(struct helpers *helpers);

/* The rest are safe from any thread. Threads start when they are first wanted. */
void helpers_set_count(struct helpers *helpers, size_t count);
void helpers_want(struct helpers *helpers);
void helpers_release(struct helpers *helpers);
