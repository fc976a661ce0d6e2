/* Scalar functions that take a batch at a time, with an overload for each set of types. */
#pragma once

#include "db/function.h"

/* As a vector holds it. */
struct db_interval {
    int32_t months, days;
    int64_t micros;
};

/* One argument of one row. The member for its parameter's type is set, and the rest are zero. */
struct db_scalar {
    bool is_null;
    int64_t whole;
    double fraction;
    struct db_interval interval;
    struct db_text text;
};

/* The parameters from `first_setting` on are settings: BIGINT, DOUBLE, INTERVAL or text that is the
 * same for all rows, as a rule. */
struct db_batch_function {
    struct db_field parameters[DB_MAX_FIELDS]; /* any argument may be NULL */
    size_t first_setting;
    struct db_field result;
    const void *context;
    bool is_kept_from_scans; /* DuckDB is told that it is volatile, so no scan prunes by it */
    /* For each run of rows with the same settings. If those are constants, also with no rows and no
     * vectors as the statement is planned, so that bad ones are refused even without input. */
    enum status (*call)(const struct db_batch_function *function, const struct db_scalar *settings,
                        struct db_vector *const *arguments, struct db_span rows,
                        struct db_vector *result, struct error *error);
    /* Optional. In a call with rows, `state` is then that many bytes that it may change. They start
     * as zeros, and last for one thread's share of one run of a query. */
    size_t state_size;
    void (*free_state)(void *state); /* what they own; or NULL */
    void *state;
};

/* Copies the descriptors, but not what they point to. */
enum status db_add_batch_functions(struct db *db, const char *name,
                                   const struct db_batch_function *overloads, size_t count,
                                   struct error *error);

/* The same where the first parameter is a setting too, such as the name of what is asked. It comes
 * first among the settings. */
enum status db_add_batch_functions_of_name(struct db *db, const char *name,
                                           const struct db_batch_function *overloads, size_t count,
                                           struct error *error);
