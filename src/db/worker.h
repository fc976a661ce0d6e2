/* A connection for our own work, which one thread uses at a time. Its SQL can read rows that C
 * lends it, with no copy:
 *
 *   sightline_rows(n)                 the rows of loan n, in order
 *   sightline_rows(n, number := 'c')  the same, and then a BIGINT column c that counts them
 *   sightline_rows(n, size := 1000)   the same, with a guess at how many, for the order of joins
 *   sightline_rows(n, size := 0)      the same, planned for as many as are lent, a batch at least
 *   sightline_mark(n)                 mark n, a BIGINT
 *   sightline_tick(time)              a time's tick, or NULL if it has none
 *   sightline_fraction(tick)          the DOUBLE that has that tick
 *   sightline_running(how, x, restarts)  a running total of a HUGEINT or DOUBLE over lent rows
 *
 * Marks stand in for parameters, with which DuckDB would plan a statement anew for each run. */
#pragma once

#include "db/db.h"
#include "db/rows.h"

enum {
    DB_MAX_LOANS = 64,
    DB_MAX_MARKS = 4,
};

enum db_running {
    RUNNING_SUM,
    RUNNING_LEAST,
    RUNNING_GREATEST,
};

/* Follows the min or max of a column, in an ungrouped query of a table with a WHERE. DuckDB 1.5.1
 * would take it from statistics, and fail if the condition falls between two row groups. */
#define BY_SCAN " FILTER (true)"

struct db_loan {
    const struct db_schema *schema;
    const struct db_rows *rows; /* NULL for none */
    int64_t first_number;
};

struct db_worker;

enum status db_worker_open(struct db *db, struct db_worker **worker, struct error *error);

/* A worker on the user's connection, so it sees their temporary tables and settings. Only for the
 * user's thread, between their statements. It cannot lend. */
enum status db_worker_borrow(struct db *db, struct db_worker **worker, struct error *error);

/* Free its statements first, and close it before the database. `worker` may be NULL. */
void db_worker_close(struct db_worker *worker);

/* Safe from any thread, and in a signal handler. */
void db_worker_interrupt(struct db_worker *worker);

/* What is lent must stay as it is while a statement that reads it is prepared, run or read. */
void db_worker_lend(struct db_worker *worker, size_t number, struct db_loan loan);
void db_worker_set_mark(struct db_worker *worker, size_t number, int64_t value);

/* In all of these, `sql` is NULL if building it ran out of memory. Rows are added to `rows`, and
 * columns to `schema`; either may be NULL. */
enum status db_worker_run(struct db_worker *worker, const char *sql, struct db_schema *schema,
                          struct db_rows *rows, struct error *error);
enum status db_worker_runf(struct db_worker *worker, struct db_rows *rows, struct error *error,
                           const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Finds a query's columns without running it. */
enum status db_worker_describe(struct db_worker *worker, const char *sql, struct db_schema *schema,
                               struct error *error);

/* Where in `sql` the error of planning it lies, which the others do not tell; or -1. */
ptrdiff_t db_worker_locate_error(struct db_worker *worker, const char *sql);

struct db_statement;

enum status db_statement_prepare(struct db_worker *worker, const char *sql,
                                 struct db_statement **statement, struct error *error);
enum status db_statement_run(struct db_statement *statement, struct db_rows *rows,
                             struct error *error);

/* For a result too large to hold: start it, then read at least `wanted` rows at a time, until a
 * read adds none. The worker can run nothing else meanwhile. */
enum status db_statement_start(struct db_statement *statement, struct error *error);
enum status db_statement_read(struct db_statement *statement, size_t wanted, struct db_rows *rows,
                              struct error *error);

/* `statement` may be NULL. */
void db_statement_free(struct db_statement *statement);
