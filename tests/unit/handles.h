/* Statements through the public API, for tests of several handles. Those that assert are for the
 * test's own thread. */
#pragma once

#include "sightline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct outcome {
    struct sightline_error error; /* all zeros on success */
    char text[1024];              /* the rows, as "a,b;c,d" */
};

static inline void add_row(struct sightline_result *result, struct outcome *outcome)
{
    for (size_t i = 0; i < sightline_column_count(result); i++) {
        const char *value = NULL;
        size_t used = strlen(outcome->text);
        const char *separator = i ? "," : ";";
        sightline_get_text(result, i, &value, NULL, &outcome->error);
        snprintf(outcome->text + used, sizeof outcome->text - used, "%s%s",
                 i || used ? separator : "", value ? value : "NULL");
    }
}

static inline struct outcome try_with(struct sightline *db, const char *sql,
                                      const struct sightline_parameter *parameters, size_t count)
{
    struct outcome outcome = {0};
    struct sightline_result *result = NULL;
    bool has_row = true;
    sightline_query_with(db, sql, strlen(sql), parameters, count, &result, &outcome.error);
    while (result && !sightline_next(result, &has_row, &outcome.error) && has_row)
        add_row(result, &outcome);
    sightline_result_free(result);
    return outcome;
}

static inline struct outcome try_sql(struct sightline *db, const char *sql)
{
    return try_with(db, sql, NULL, 0);
}

static inline void assert_rows(struct outcome outcome, const char *rows)
{
    assert_string_equal(outcome.error.message, "");
    assert_string_equal(outcome.text, rows);
}

static inline void assert_failure(struct outcome outcome, enum sightline_status status,
                                  const char *part)
{
    if (outcome.error.status != status || !strstr(outcome.error.message, part))
        fail_msg("expected %d and '%s', and got %d and '%s'", status, part, outcome.error.status,
                 outcome.error.message);
}

static inline void expect(struct sightline *db, const char *sql, const char *rows)
{
    assert_rows(try_sql(db, sql), rows);
}

static inline void run(struct sightline *db, const char *sql)
{
    expect(db, sql, "");
}

static inline struct sightline *connect_to(struct sightline *db)
{
    struct sightline *session = NULL;
    assert_int_equal(sightline_connect(db, SIGHTLINE_ROLE_ADMIN, &session, NULL), SIGHTLINE_OK);
    return session;
}

static inline int open_in_memory(void **state)
{
    return (int)sightline_open(NULL, (struct sightline **)state, NULL);
}

static inline int close_database(void **state)
{
    sightline_close(*state);
    return 0;
}

static inline void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
}

static inline void await_rows(struct sightline *db, const char *sql, const char *rows)
{
    for (int i = 0; i < 12000 && strcmp(try_sql(db, sql).text, rows) != 0; i++)
        nap();
    expect(db, sql, rows);
}

/* One statement on a handle and a thread of its own. */
struct job {
    struct sightline *db;
    const char *sql;
    pthread_t thread;
    atomic_bool done;
    struct outcome outcome;
};

static inline void *do_job(void *context)
{
    struct job *job = context;
    job->outcome = try_sql(job->db, job->sql);
    job->done = true;
    return NULL;
}

static inline void job_start(struct job *job, struct sightline *db, double time_limit,
                             const char *sql)
{
    *job = (struct job){.db = connect_to(db), .sql = sql};
    sightline_set_time_limit(job->db, time_limit);
    assert_int_equal(pthread_create(&job->thread, NULL, do_job, job), 0);
}

static inline struct outcome job_end(struct job *job)
{
    pthread_join(job->thread, NULL);
    sightline_close(job->db);
    return job->outcome;
}

/* An interrupt that comes before the statement is forgotten. */
static inline struct outcome job_interrupt(struct job *job)
{
    for (; !job->done; nap())
        sightline_interrupt(job->db);
    return job_end(job);
}
