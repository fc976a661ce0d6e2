/* Sinks and retention at work while rows come and objects are dropped, through the public API. */
#include "base/files.h"
#include "library_races.h"
#include "sightline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    ROUNDS = 12,
    ROUND_ROWS = 50,
};

__attribute__((format(printf, 2, 3))) static int64_t run(struct sightline *db, const char *format,
                                                         ...)
{
    char sql[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    struct sightline_result *result = NULL;
    struct sightline_error error;
    if (sightline_query(db, sql, strlen(sql), &result, &error))
        fail_msg("%s: %s", sql, error.message);
    bool has_row = false;
    int64_t value = -1;
    if (sightline_column_count(result) && !sightline_next(result, &has_row, NULL) && has_row)
        sightline_get_int64(result, 0, &value, NULL);
    sightline_result_free(result);
    return value;
}

static void count_warning(void *warnings, enum sightline_warning kind, const char *message)
{
    (void)kind;
    print_message("%s\n", message);
    /* On a slow machine, a sink may be dropped before it has delivered. */
    atomic_fetch_add((atomic_int *)warnings, strstr(message, "brief is dropped") == NULL);
}

static void add_rows_and_sinks(struct sightline *db, int round)
{
    run(db, "CREATE SINK brief FROM counts INTO 'brief.jsonl' WITH (append = true)");
    run(db, "INSERT INTO s FROM range(%d, %d)", round * ROUND_ROWS, (round + 1) * ROUND_ROWS);
    run(db, "SHOW SINKS");
    run(db, "DROP SINK brief");
}

static void test_each_row_is_sent_once_before_it_is_deleted(void **state)
{
    (void)state;
    char *folder = path_format("%s/sightline-XXXXXX", temporary_folder());
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    atomic_int warnings = 0;
    struct sightline *db = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 4 == 0) {
            sightline_close(db);
            assert_int_equal(sightline_open("a.db", &db, NULL), SIGHTLINE_OK);
            sightline_on_warning(db, count_warning, &warnings);
            run(db, "CREATE SOURCE IF NOT EXISTS s (ts BIGINT) WITH (retention = 9)");
            run(db, "CREATE MATERIALIZED VIEW IF NOT EXISTS counts AS SELECT count(*) FROM s");
            run(db, "CREATE SINK IF NOT EXISTS k FROM s INTO 'all.csv' WITH (batch_rows = 7)");
        }
        add_rows_and_sinks(db, round);
    }
    /* Long enough for the sink to save its cursor and for retention's own thread to follow. */
    nanosleep(&(struct timespec){.tv_sec = 2, .tv_nsec = 500000000}, NULL);
    run(db, "WAIT");
    assert_int_equal(run(db, "SELECT count(*) FROM s"), 10);
    assert_int_equal(run(db, "SELECT list(ts) = range(%d) FROM 'all.csv'", ROUNDS * ROUND_ROWS), 1);
    sightline_close(db);
    assert_int_equal(atomic_load(&warnings), 0);
    assert_int_equal(unlink("a.db") || unlink("all.csv") || unlink("brief.jsonl"), 0);
    assert_int_equal(chdir("/") || rmdir(folder), 0);
    free(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_row_is_sent_once_before_it_is_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
