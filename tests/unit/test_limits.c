/* Runaway statements on handles that have joined, beside streams that must go on. */
#include "handles.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define ENDLESS "WITH RECURSIVE r(n) AS (SELECT 1::BIGINT UNION ALL SELECT n + 1 FROM r) "
/* So that the governor sees the memory before it grows. */
#define PAUSE "(SELECT count(sleep_ms(300)) AS slept) WHERE range >= slept"
#define CROSS_JOIN "SELECT sum(a.range * b.range) FROM range(100000000) a, range(100000) b"

static int open_with_stream(void **state)
{
    if (open_in_memory(state))
        return 1;
    run(*state, "CREATE SOURCE s (ts BIGINT, v BIGINT)");
    run(*state, "CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM s");
    return 0;
}

/* Adds rows for as long as the job runs, and checks that the view has them all. */
static struct outcome ingest_beside(struct sightline *db, struct job *job)
{
    long rows = strtol(try_sql(db, "FROM total").text, NULL, 10);
    do {
        /* Its own query is no work of the engine's, and may meet a glutton at its peak. */
        struct outcome outcome = try_sql(db, "INSERT INTO s VALUES (1, 1)");
        if (outcome.error.status != SIGHTLINE_ERROR_NO_MEMORY)
            assert_rows(outcome, "");
        rows += !outcome.error.status;
        nap();
    } while (!job->done);
    assert_int_equal(strtol(try_sql(db, "FROM total").text, NULL, 10), rows);
    return job_end(job);
}

static void time_stops_every_kind_of_runaway(void **state)
{
    static const char *const runaways[] = {
        ENDLESS "SELECT max(n) FROM r",
        CROSS_JOIN,
        "FROM range(1e15::BIGINT) WHERE range < 5000 OR hash(range) = 1",
        "CREATE TABLE t AS " CROSS_JOIN,
        "INSERT INTO s SELECT 1, (" CROSS_JOIN ")",
        "ALTER SOURCE s ADVANCE TO (" CROSS_JOIN ")",
        "SELECT ts FROM s WHERE v < 0 EMIT CHANGES",
    };
    for (size_t i = 0; i < sizeof runaways / sizeof *runaways; i++) {
        struct job job;
        job_start(&job, *state, 0.15, runaways[i]);
        assert_failure(ingest_beside(*state, &job), SIGHTLINE_ERROR_LIMIT, "time limit of 150 ms");
    }
}

static void the_next_statement_starts_afresh(void **state)
{
    sightline_set_time_limit(*state, 0.05);
    assert_failure(try_sql(*state, CROSS_JOIN), SIGHTLINE_ERROR_LIMIT, "time limit");
    sightline_set_time_limit(*state, 600);
    expect(*state, "SELECT 1", "1");
}

static void unread_rows_give_up_their_memory(void **state)
{
    static const char sql[] = "SELECT hash(range), count(*) FROM range(200000) GROUP BY 1";
    static const char grouping[] = "SELECT sum(memory_usage_bytes) > 0 FROM duckdb_memory() "
                                   "WHERE tag = 'HASH_TABLE'";
    struct sightline *reader = connect_to(*state);
    struct sightline_result *result = NULL;
    struct sightline_error error;
    bool has_row = false;
    /* The limit must leave time to group, however slow the machine is. */
    for (double limit = 0.25; !has_row; limit *= 2) {
        assert_true(limit < 100);
        sightline_result_free(result);
        sightline_set_time_limit(reader, limit);
        if (!sightline_query(reader, sql, strlen(sql), &result, NULL))
            sightline_next(result, &has_row, NULL);
        has_row = has_row && strcmp(try_sql(*state, grouping).text, "true") == 0;
    }
    await_rows(*state, grouping, "false");
    const char *text = NULL;
    assert_int_equal(sightline_get_text(result, 0, &text, NULL, NULL), SIGHTLINE_OK);
    assert_int_equal(sightline_next(result, &has_row, &error), SIGHTLINE_ERROR_LIMIT);
    sightline_close(reader);
}

static void time_runs_while_another_has_the_turn(void **state)
{
    run(*state, "INSERT INTO s SELECT 1, range FROM range(20000)");
    struct job slow;
    job_start(&slow, *state, 0,
              "CREATE MATERIALIZED VIEW slow AS SELECT ts, v, w FROM s, range(100000000) t(w) "
              "WHERE hash(v + w) = 1");
    struct sightline *other = connect_to(*state);
    sightline_set_time_limit(other, 0.1);
    struct outcome outcome = {0};
    for (; !slow.done && !outcome.error.status; nap())
        outcome = try_sql(other, "DROP SOURCE IF EXISTS absent");
    assert_failure(outcome, SIGHTLINE_ERROR_LIMIT, "time limit");
    sightline_set_time_limit(other, 0);
    expect(other, "SELECT count(*) FROM s WHERE v = 7", "1");
    assert_failure(job_interrupt(&slow), SIGHTLINE_ERROR_INTERRUPTED, "interrupted");
    run(other, "INSERT INTO s VALUES (1, 1)");
    sightline_close(other);
}

static void memory_stops_every_kind_of_glutton(void **state)
{
    static const char *const gluttons[] = {
        "SELECT len(list(range)) FROM range(1e12::BIGINT)",
        "SELECT length(string_agg(range::VARCHAR)) FROM range(1e12::BIGINT)",
        "FROM range(1e12::BIGINT) ORDER BY -range",
        "SELECT count(DISTINCT range) FROM range(1e12::BIGINT)",
        "CREATE TEMP TABLE t AS SELECT hash(range) FROM range(1e12::BIGINT)",
    };
    run(*state, "SET memory_limit = '80MB'");
    run(*state, "SET temp_directory = ''");
    for (size_t i = 0; i < sizeof gluttons / sizeof *gluttons; i++) {
        struct job job;
        job_start(&job, *state, 0, gluttons[i]);
        struct outcome outcome = ingest_beside(*state, &job);
        /* One large step can take it to DuckDB's own limit between two looks. */
        if (outcome.error.status != SIGHTLINE_ERROR_NO_MEMORY)
            assert_failure(outcome, SIGHTLINE_ERROR_LIMIT, "took memory that streams need");
    }
}

static void a_sort_is_stopped_before_it_spills_for_ever(void **state)
{
    run(*state, "SET memory_limit = '80MB'");
    struct job innocent;
    struct job glutton;
    job_start(&innocent, *state, 0, "SELECT ts FROM s WHERE v < 0 LIMIT 1 EMIT CHANGES");
    job_start(&glutton, *state, 0, "FROM range(1e12::BIGINT) ORDER BY -range");
    assert_failure(ingest_beside(*state, &glutton), SIGHTLINE_ERROR_LIMIT, "took memory");
    run(*state, "INSERT INTO s VALUES (5, -1)");
    assert_rows(job_end(&innocent), "5");
}

/* Each INSERT here ends in a checkpoint, which must not wait for those who have old rows in use. */
static void readers_and_transactions_stall_no_commit(void **state)
{
    (void)state;
    static const char unread[] = "FROM s";
    char folder[] = "/tmp/sightline-limits-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char path[64];
    snprintf(path, sizeof path, "%s/site.db", folder);
    struct sightline *db = NULL;
    assert_int_equal(sightline_open(path, &db, NULL), SIGHTLINE_OK);
    run(db, "SET checkpoint_threshold = '1KB'");
    run(db, "CREATE SOURCE s (ts BIGINT, v BIGINT) WITH (retention = 300000)");
    run(db, "CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM s");
    run(db, "CREATE TABLE t AS SELECT 1 AS n");
    run(db, "INSERT INTO s SELECT range, 1 FROM range(300000)");
    struct sightline *reader = connect_to(db);
    struct sightline *writer = connect_to(db);
    struct sightline_result *result = NULL;
    assert_int_equal(sightline_query(reader, unread, strlen(unread), &result, NULL), SIGHTLINE_OK);
    for (int i = 0; i < 6; i++) {
        if (i == 3) {
            run(writer, "BEGIN");
            run(writer, "UPDATE t SET n = (SELECT count(*) FROM total)");
        }
        run(db, "INSERT INTO s SELECT max(ts) + 100000, 1 FROM s");
    }
    expect(db, "FROM total", "300006");
    run(writer, "COMMIT");
    size_t rows = 0;
    for (bool has_row = true; has_row; rows += has_row)
        assert_int_equal(sightline_next(result, &has_row, NULL), SIGHTLINE_OK);
    assert_int_equal(rows, 300000);
    sightline_close(reader);
    sightline_close(writer);
    sightline_close(db);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

/* The view needs most of the memory for a moment, and a query whose rows are unread has the rest.
 */
static void a_view_gets_the_memory_that_a_query_holds(void **state)
{
    static const char holding[] =
        "SELECT list(range) FROM range(3000000), " PAUSE " GROUP BY range % 20000";
    run(*state, "SET threads = 1");
    run(*state, "SET temp_directory = ''");
    run(*state, "CREATE TABLE sizes AS SELECT 1 AS n");
    run(*state,
        "CREATE MATERIALIZED VIEW big AS SELECT ts, k FROM s, (SELECT len(list(range)) AS k "
        "FROM range(2000000), sizes)");
    struct sightline *holder = connect_to(*state);
    struct sightline_result *result = NULL;
    assert_int_equal(sightline_query(holder, holding, strlen(holding), &result, NULL), 0);
    expect(*state, "SELECT sleep_ms(100)",
           "NULL"); /* past the last look that its work brings about */
    char sql[128];
    snprintf(sql, sizeof sql, "SET memory_limit = '%ldB'",
             strtol(try_sql(*state, "SELECT sum(memory_usage_bytes) FROM duckdb_memory()").text,
                    NULL, 10) *
                 3 / 2);
    run(*state, sql);
    run(*state, "INSERT INTO s VALUES (1, 1)");
    expect(*state, "FROM big", "1,2000000");
    struct outcome outcome = {0};
    bool has_row = false;
    sightline_next(result, &has_row, &outcome.error);
    assert_failure(outcome, SIGHTLINE_ERROR_LIMIT, "took memory");
    sightline_close(holder);
}

static int count_yielding_threads(void)
{
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return -1;
    for (const struct dirent *entry = readdir(threads); entry; entry = readdir(threads)) {
        id_t id = (id_t)strtol(entry->d_name, NULL, 10);
        count += id && getpriority(PRIO_PROCESS, id) > getpriority(PRIO_PROCESS, 0);
    }
    closedir(threads);
    return count;
}

static void a_long_statement_yields_its_cores(void **state)
{
    if (count_yielding_threads() < 0 || getpriority(PRIO_PROCESS, 0) == 19)
        skip();
    run(*state, "SET threads = 3");
    struct job job;
    job_start(&job, *state, 0, ENDLESS "SELECT max(n) FROM r");
    for (int i = 0; i < 12000 && count_yielding_threads() < 3; i++)
        nap();
    assert_int_equal(count_yielding_threads(), 3);
    assert_failure(job_interrupt(&job), SIGHTLINE_ERROR_INTERRUPTED, "interrupted");
    run(*state, "SET threads = 1");
    expect(*state, "SELECT current_setting('threads')", "1");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_with_stream, close_database)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(time_stops_every_kind_of_runaway),
        TEST(the_next_statement_starts_afresh),
        TEST(unread_rows_give_up_their_memory),
        TEST(time_runs_while_another_has_the_turn),
        TEST(memory_stops_every_kind_of_glutton),
        TEST(a_sort_is_stopped_before_it_spills_for_ever),
        cmocka_unit_test(readers_and_transactions_stall_no_commit),
        TEST(a_view_gets_the_memory_that_a_query_holds),
        TEST(a_long_statement_yields_its_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
