/* The rows of a query that is in order of time, taken a stretch of time at once. */
#pragma once

#include "db/worker.h"

struct timed_rows {
    struct db_statement *statement;
    size_t time_column;
    struct db_rows ahead; /* read, but not taken */
    bool ended;
};

/* Close it after a failure too. */
enum status timed_rows_open(struct timed_rows *timed, struct db_worker *worker, const char *sql,
                            size_t time_column, struct error *error);
void timed_rows_close(struct timed_rows *timed);

/* A time that about `count` rows are before, and at least one; or TICK_END if no row is after
 * those. Rows of one time are never parted. */
enum status timed_rows_find_cut(struct timed_rows *timed, size_t count, int64_t *cut_us,
                                struct error *error);

/* The first time from `from_us` on, of the rows that timed_rows_find_cut has seen; or TICK_END. */
int64_t timed_rows_next_time(const struct timed_rows *timed, int64_t from_us);

/* Adds the rows before `cut_us` to `rows`, or drops them if that is NULL. */
enum status timed_rows_take(struct timed_rows *timed, int64_t cut_us, struct db_rows *rows,
                            struct error *error);
