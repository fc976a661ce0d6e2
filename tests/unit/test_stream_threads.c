/* Readers, an idle clock, sinks and queries at once, through the public API. */
#include "base/files.h"
#include "library_races.h"
#include "sightline.h"

#include <dirent.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    ROWS = 120,
    WRITERS = 2,
};

struct fixture {
    char *folder;
    struct sightline *db;
    atomic_int warnings;
};

static void count_warning(void *context, enum sightline_warning kind, const char *message)
{
    (void)kind;
    struct fixture *fixture = context;
    /* Whether rows came just before that rule was disabled is up to the scheduler. */
    if (!strstr(message, "rule passing is dropped with"))
        atomic_fetch_add(&fixture->warnings, 1);
    fprintf(stderr, "warning: %s\n", message);
}

static void open_database(struct fixture *fixture)
{
    assert_int_equal(sightline_open("streams.db", &fixture->db, NULL), SIGHTLINE_OK);
    assert_int_equal(sightline_set_threads(fixture->db, 1, NULL), SIGHTLINE_OK);
    sightline_on_warning(fixture->db, count_warning, fixture);
}

static int set_up(void **state)
{
    struct fixture *fixture = calloc(1, sizeof *fixture);
    assert_non_null(fixture);
    fixture->folder = path_format("%s/sightline-XXXXXX", temporary_folder());
    assert_non_null(mkdtemp(fixture->folder));
    assert_int_equal(chdir(fixture->folder), 0);
    open_database(fixture);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    sightline_close(fixture->db);
    DIR *files = opendir(".");
    assert_non_null(files);
    for (struct dirent *file = readdir(files); file; file = readdir(files))
        unlink(file->d_name);
    closedir(files);
    int failed = chdir("/") || rmdir(fixture->folder);
    free(fixture->folder);
    free(fixture);
    return failed;
}

static struct sightline_result *start(struct sightline *db, const char *sql)
{
    struct sightline_result *result = NULL;
    struct sightline_error error;
    if (sightline_query(db, sql, strlen(sql), &result, &error))
        fail_msg("%s: %s", sql, error.message);
    return result;
}

static void run(struct sightline *db, const char *sql)
{
    sightline_result_free(start(db, sql));
}

/* Of the first column. */
static int64_t sum_of(struct sightline *db, const char *sql)
{
    struct sightline_result *result = start(db, sql);
    int64_t sum = 0;
    for (;;) {
        bool has_row = false;
        int64_t value = 0;
        assert_int_equal(sightline_next(result, &has_row, NULL), SIGHTLINE_OK);
        if (!has_row)
            break;
        assert_int_equal(sightline_get_int64(result, 0, &value, NULL), SIGHTLINE_OK);
        sum += value;
    }
    sightline_result_free(result);
    return sum;
}

static void *write_rows(void *file)
{
    for (int row = 1; row <= ROWS; row++) {
        fprintf(file, "%d,1\n", row);
        fflush(file);
        usleep(2000);
    }
    return NULL;
}

static FILE *new_input(const char *path)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs("ts,v\n", file);
    fflush(file);
    return file;
}

static void all_run_at_once(void **state)
{
    struct fixture *fixture = *state;
    struct sightline *db = fixture->db;
    FILE *inputs[WRITERS] = {new_input("a.csv"), new_input("b.csv")};
    run(db, "CREATE SOURCE a (ts INT, v INT) FROM 'a.csv' WITH (follow = true)");
    run(db, "CREATE SOURCE b (ts INT, v INT) FROM 'b.csv' WITH (follow = true)");
    run(db, "CREATE SOURCE quiet (ts INT, v INT) WITH (idle = '10 milliseconds')");
    run(db, "CREATE SOURCE typed (ts INT)");
    run(db, "CREATE MATERIALIZED VIEW every AS FROM a UNION ALL FROM b UNION ALL FROM quiet");
    run(db, "CREATE SINK k FROM every INTO 'every.csv'");
    pthread_t writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&writers[i], NULL, write_rows, inputs[i]), 0);
    for (int round = 0; round < 5; round++) {
        run(db, "INSERT INTO typed VALUES (1)");
        run(db, "CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM every");
        run(db, "CREATE SINK changes FROM total INTO 'total.jsonl' WITH (append = true)");
        assert_int_equal(sum_of(db, "SELECT n - (SELECT count(*) FROM every) FROM total"), 0);
        run(db, "SHOW SOURCES");
        run(db, "SHOW SINKS");
        run(db, "DROP MATERIALIZED VIEW total CASCADE");
    }
    assert_int_equal(sum_of(db, "SELECT v FROM every LIMIT 240 EMIT CHANGES"), WRITERS * ROWS);
    for (size_t i = 0; i < WRITERS; i++) {
        pthread_join(writers[i], NULL);
        fclose(inputs[i]);
    }
    /* Only the idle clock can close these. */
    assert_int_equal(sum_of(db, "SELECT count(*) FROM tumble(every, ts, 60) GROUP BY window_end "
                                "LIMIT 2 EMIT CHANGES"),
                     WRITERS * (ROWS - 1));
    assert_int_equal(sightline_finish(db, NULL), SIGHTLINE_OK);
    assert_int_equal(sum_of(db, "SELECT count(*) FROM 'every.csv'"), WRITERS * ROWS);
    assert_int_equal(sum_of(db, "FROM typed"), 5);
    assert_int_equal(atomic_load(&fixture->warnings), 0);
}

/* Readers, the thread that retries and the user's statements all run rules. */
static void rules_fail_and_recover_while_rows_come(void **state)
{
    struct fixture *fixture = *state;
    struct sightline *db = fixture->db;
    FILE *input = new_input("a.csv");
    run(db, "CREATE SOURCE a (ts INT, v INT) FROM 'a.csv' WITH (follow = true)");
    run(db, "CREATE SOURCE b (ts INT, v INT) WITH (idle = '10 milliseconds')");
    run(db, "CREATE TABLE log (v INT)");
    run(db, "CREATE RULE copies ON a DO INSERT INTO b SELECT NEW.*");
    run(db, "CREATE RULE tells ON b COOLDOWN 10 DO NOTIFY 'told.csv'");
    run(db, "CREATE RULE logs ON b WITH (max_backoff = '10 ms') DO INSERT INTO log VALUES (NEW.v)");
    run(db, "DROP TABLE log");
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_rows, input), 0);
    for (int round = 0; round < 3; round++) {
        run(db, "CREATE RULE passing ON a WHEN NEW.v > 1 DO NOTIFY 'stdout'");
        run(db, "ALTER RULE passing DISABLE");
        run(db, "SHOW RULES");
        run(db, "DROP RULE passing");
    }
    run(db, "FROM b EMIT CHANGES LIMIT 1");
    run(db, "CREATE TABLE log (v INT)");
    assert_int_equal(sum_of(db, "SELECT v FROM b EMIT CHANGES LIMIT 120"), ROWS);
    pthread_join(writer, NULL);
    fclose(input);
    assert_int_equal(sightline_finish(db, NULL), SIGHTLINE_OK);
    assert_int_equal(sum_of(db, "FROM log"), ROWS);
    assert_int_equal(sum_of(db, "SELECT count(*) FROM 'told.csv'"), ROWS / 10);
    assert_int_equal(atomic_load(&fixture->warnings), 1);
}

struct interrupter {
    struct sightline *db;
    atomic_bool done;
};

static void *keep_interrupting(void *context)
{
    struct interrupter *interrupter = context;
    while (!atomic_load(&interrupter->done)) {
        usleep(20000);
        sightline_interrupt(interrupter->db);
    }
    return NULL;
}

static void an_interrupt_ends_the_wait_and_not_the_source(void **state)
{
    static const char *const waits[] = {"WAIT", "FROM a EMIT CHANGES"};
    struct fixture *fixture = *state;
    FILE *input = new_input("a.csv");
    run(fixture->db, "CREATE SOURCE a (ts INT, v INT) FROM 'a.csv' WITH (follow = true)");
    struct interrupter interrupter = {.db = fixture->db};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_interrupting, &interrupter), 0);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(sightline_query(fixture->db, waits[i], strlen(waits[i]), NULL, NULL),
                         SIGHTLINE_ERROR_INTERRUPTED);
    atomic_store(&interrupter.done, true);
    pthread_join(thread, NULL);
    fputs("1,42\n", input);
    fflush(input);
    assert_int_equal(sum_of(fixture->db, "SELECT v FROM a LIMIT 1 EMIT CHANGES"), 42);
    sightline_close(fixture->db);
    fputs("2,58\n", input);
    fclose(input);
    open_database(fixture);
    assert_int_equal(sum_of(fixture->db, "SELECT v FROM a LIMIT 2 EMIT CHANGES"), 100);
}

/* More than one arrival, so that the second is decoded while the first is matched on two threads.
 */
static void a_pattern_runs_on_several_threads(void **state)
{
    const int64_t rows = 140000;
    const int64_t keys = 50;
    struct fixture *fixture = *state;
    FILE *input = fopen("a.csv", "w");
    assert_non_null(input);
    for (int64_t row = 0; row < rows; row++)
        fprintf(input, "%" PRId64 ",%" PRId64 ",%" PRId64 "\n", row, row % keys, row / keys % 4);
    fclose(input);
    assert_int_equal(sightline_set_threads(fixture->db, 2, NULL), SIGHTLINE_OK);
    run(fixture->db, "CREATE SOURCE a (ts INT, k INT, v INT) FROM 'a.csv' WITH (retention = 0, "
                     "header = false, follow = true)");
    /* Each key's values go 0, 1, 2, 3, and only the last three of those sum to 6. */
    run(fixture->db,
        "CREATE MATERIALIZED VIEW sums AS FROM a MATCH_RECOGNIZE (PARTITION BY k ORDER "
        "BY ts MEASURES z.v AS v PATTERN (x+ z) WITHIN 1000 DEFINE x AS v IN (1, 2), z AS sum(v) = "
        "6)");
    char *all = path_format("SELECT v FROM sums LIMIT %" PRId64 " EMIT CHANGES", rows / 4);
    assert_int_equal(sum_of(fixture->db, all), 3 * rows / 4);
    free(all);
    assert_int_equal(atomic_load(&fixture->warnings), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(all_run_at_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pattern_runs_on_several_threads, set_up, tear_down),
        cmocka_unit_test_setup_teardown(rules_fail_and_recover_while_rows_come, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_interrupt_ends_the_wait_and_not_the_source, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
