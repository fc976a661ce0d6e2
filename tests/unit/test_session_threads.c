/* Several handles on one database at once. */
#include "base/files.h"
#include "handles.h"
#include "library_races.h"

#include <stdlib.h>
#include <unistd.h>

#define RUNAWAY "SELECT sum(a.range * b.range) FROM range(100000000) a, range(100000) b"

enum {
    THREADS = 4,
    ROUNDS = 4,
};

static void each_has_its_own_transaction_and_temporaries(void **state)
{
    struct sightline *other = connect_to(*state);
    run(*state, "CREATE SOURCE s (ts BIGINT)");
    run(*state, "CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM s");
    run(*state, "CREATE TABLE t (n INT)");
    run(other, "CREATE TEMP TABLE mine AS SELECT 1");
    run(other, "SET TimeZone = 'Asia/Tokyo'");
    run(other, "BEGIN");
    run(other, "INSERT INTO t VALUES (1)");
    expect(other, "SELECT count(*) FROM s", "0");
    run(*state, "INSERT INTO s VALUES (1)");
    run(*state, "CREATE ZONE z AS 'LINESTRING(0 0, 9 9)'");
    expect(*state, "SELECT n, (SELECT count(*) FROM t) FROM v", "1,0");
    expect(other, "SELECT count(*) FROM s", "0");
    assert_failure(try_sql(*state, "FROM mine"), SIGHTLINE_ERROR_SQL, "does not exist");
    expect(other, "SELECT TIMESTAMPTZ '2026-01-05 00:00:00Z'", "2026-01-05 09:00:00+09");
    expect(*state, "SELECT TIMESTAMPTZ '2026-01-05 00:00:00Z'", "2026-01-05 00:00:00+00");
    sightline_close(other);
    expect(*state, "SELECT count(*) FROM t", "0");
}

static void a_role_cannot_be_raised(void **state)
{
    struct sightline *reader = NULL;
    struct sightline *admin = NULL;
    assert_int_equal(sightline_connect(*state, SIGHTLINE_ROLE_READER, &reader, NULL), 0);
    assert_int_equal(sightline_connect(reader, SIGHTLINE_ROLE_ADMIN, &admin, NULL),
                     SIGHTLINE_ERROR_INVALID);
    assert_int_equal(sightline_set_threads(reader, 1, NULL), SIGHTLINE_ERROR_DENIED);
    assert_failure(try_sql(*state, "IMPORT DATABASE 'x'"), SIGHTLINE_ERROR_SQL, "several sessions");
    sightline_close(reader);
}

static void count_warning(void *count, enum sightline_warning kind, const char *message)
{
    (void)kind;
    (void)message;
    atomic_fetch_add((atomic_int *)count, 1);
}

static void warnings_go_to_whom_they_concern(void **state)
{
    static atomic_int of_first;
    static atomic_int of_other;
    struct sightline *other = connect_to(*state);
    sightline_on_warning(*state, count_warning, &of_first);
    sightline_on_warning(other, count_warning, &of_other);
    run(other, "CREATE ZONE z ON gate AS 'LINESTRING(0 0, 9 9)'");
    run(other, "FROM crossings((SELECT 'yard' AS camera, TIMESTAMP '2026-01-05' AS ts, 1 AS "
               "track_id, 'car' AS label, {x: 1, y: 1, w: 1, h: 1} AS box), 'z')");
    assert_int_equal(of_first, 0);
    assert_int_equal(of_other, 1);
    run(other, "CREATE SOURCE s (ts BIGINT)");
    run(other, "CREATE MATERIALIZED VIEW v AS SELECT ts, error('no') AS e FROM s");
    run(other, "INSERT INTO s VALUES (1)");
    assert_int_equal(of_first, 1);
    assert_int_equal(of_other, 1);
    sightline_close(other);
}

static void nothing_long_blocks_another(void **state)
{
    static const char unread[] = "FROM range(1e12::BIGINT)";
    struct sightline *db = *state;
    run(db, "CREATE SOURCE s (ts BIGINT)");
    run(db, "CREATE SOURCE clock (ts TIMESTAMP) WITH (idle = '1 hour')");
    run(db, "INSERT INTO clock VALUES ('2026-01-05')");
    struct job jobs[4];
    job_start(&jobs[0], db, 0, RUNAWAY);
    job_start(&jobs[1], db, 0, "WAIT");
    job_start(&jobs[2], db, 0, "INSERT INTO s " RUNAWAY);
    job_start(&jobs[3], db, 0, "SELECT ts FROM s LIMIT 2 EMIT CHANGES");
    struct sightline *slow = connect_to(db);
    struct sightline_result *result = NULL;
    assert_int_equal(sightline_query(slow, unread, strlen(unread), &result, NULL), SIGHTLINE_OK);
    for (int i = 0; i < ROUNDS; i++) {
        run(db, "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s");
        run(db, "CREATE OR REPLACE ZONE z AS 'LINESTRING(0 0, 9 9)'");
        run(db, "DROP MATERIALIZED VIEW v");
    }
    run(db, "INSERT INTO s VALUES (1)");
    run(db, "INSERT INTO s VALUES (2)");
    assert_rows(job_end(&jobs[3]), "1;2");
    for (int i = 0; i < 3; i++)
        assert_failure(job_interrupt(&jobs[i]), SIGHTLINE_ERROR_INTERRUPTED, "interrupted");
    sightline_close(slow);
}

static void a_drop_ends_what_emits_and_spares_what_reads(void **state)
{
    static const char *const queries[] = {"FROM s EMIT CHANGES",
                                          "SELECT count(*) FROM s EMIT CHANGES", "FROM s"};
    run(*state, "CREATE SOURCE s (ts BIGINT)");
    run(*state, "INSERT INTO s FROM range(10000)");
    struct sightline *readers[3];
    struct sightline_result *results[3];
    for (size_t i = 0; i < 3; i++) {
        readers[i] = connect_to(*state);
        struct outcome outcome = {0};
        sightline_query(readers[i], queries[i], strlen(queries[i]), &results[i], &outcome.error);
        assert_rows(outcome, "");
    }
    struct job waiting;
    job_start(&waiting, *state, 0, "FROM s WHERE ts < 0 EMIT CHANGES");
    await_rows(*state, "SELECT count(*) FROM sightline_store.objects", "5");
    run(*state, "DROP SOURCE s");
    run(*state, "CREATE SOURCE s (ts BIGINT)");
    assert_failure(job_end(&waiting), SIGHTLINE_ERROR_SQL, "another session has dropped");
    for (size_t i = 0; i < 3; i++) {
        struct outcome outcome = {0};
        size_t rows = 0;
        for (bool has_row = true; has_row; rows += has_row)
            sightline_next(results[i], &has_row, &outcome.error);
        if (i < 2)
            assert_failure(outcome, SIGHTLINE_ERROR_SQL, "another session has dropped");
        else
            assert_int_equal(rows, 10000);
        sightline_close(readers[i]);
    }
}

static void one_name_is_created_once(void **state)
{
    static const char *const statements[] = {"CREATE SOURCE s (ts BIGINT)",
                                             "CREATE MATERIALIZED VIEW v AS FROM s",
                                             "CREATE ZONE z AS 'LINESTRING(0 0, 9 9)'"};
    for (size_t i = 0; i < 3; i++) {
        struct job jobs[THREADS];
        int made = 0;
        for (int k = 0; k < THREADS; k++)
            job_start(&jobs[k], *state, 0, statements[i]);
        for (int k = 0; k < THREADS; k++) {
            struct outcome outcome = job_end(&jobs[k]);
            made += !outcome.error.status;
            if (outcome.error.status)
                assert_failure(outcome, SIGHTLINE_ERROR_SQL, "already");
        }
        assert_int_equal(made, 1);
    }
}

/* Its creation waits for the file, while the others have the turn. */
static void a_file_is_read_once(void **state)
{
    char folder[] = "/tmp/sightline-sessions-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = path_format("%s/rows.csv", folder);
    char *copy = path_format("COPY (SELECT range AS ts FROM range(20000)) TO '%s'", path);
    char *create = path_format("CREATE SOURCE IF NOT EXISTS f FROM '%s'", path);
    run(*state, copy);
    struct job jobs[THREADS];
    for (int k = 0; k < THREADS; k++)
        job_start(&jobs[k], *state, 0, create);
    for (int k = 0; k < THREADS; k++) {
        assert_rows(job_end(&jobs[k]), "");
        expect(*state, "SELECT count(*) FROM f", "20000");
    }
    for (int i = 0; i < ROUNDS; i++) {
        run(*state, "DROP SOURCE IF EXISTS f");
        job_start(&jobs[0], *state, 0, create);
        while (try_sql(*state, "DROP SOURCE f").error.status && !jobs[0].done)
            continue;
        struct outcome outcome = job_end(&jobs[0]);
        if (outcome.error.status)
            assert_failure(outcome, SIGHTLINE_ERROR_SQL, "another session has dropped the source");
    }
    unlink(path);
    rmdir(folder);
    free(path);
    free(copy);
    free(create);
}

struct hammer {
    struct sightline *first;
    int number;
    pthread_t thread;
    char trouble[8192]; /* the first */
};

/* `wanted` is the rows, or a part of the error. In both texts, # stands for the thread's number. */
static void strike(struct hammer *hammer, struct sightline *db, const char *sql, const char *wanted)
{
    char texts[2][512];
    for (int i = 0; i < 2; i++) {
        snprintf(texts[i], sizeof texts[i], "%s", i ? wanted : sql);
        for (char *at = strchr(texts[i], '#'); at; at = strchr(at, '#'))
            *at = (char)('0' + hammer->number);
    }
    struct outcome outcome = try_sql(db, texts[0]);
    bool is_right = outcome.error.status ? *wanted && strstr(outcome.error.message, texts[1])
                                         : strcmp(outcome.text, texts[1]) == 0;
    if (!is_right && !*hammer->trouble)
        snprintf(hammer->trouble, sizeof hammer->trouble, "%s: %s%s", texts[0], outcome.text,
                 outcome.error.message);
}

static void *hammer_away(void *context)
{
    static const char *const script[][2] = {
        {"INSERT INTO s SELECT 1, # FROM range(10)", ""},
        {"CREATE SOURCE own# (at_time BIGINT) WITH (time = 'at_time')", ""},
        {"CREATE MATERIALIZED VIEW v# AS SELECT count(*) % 10 AS n FROM s WHERE who = #", ""},
        {"CREATE RULE r# ON own# DO INSERT INTO fired VALUES (#)", ""},
        {"CREATE OR REPLACE ZONE z# ON c# AS 'POLYGON((0 0, 9 0, 9 9, 0 0))'", ""},
        {"INSERT INTO own# VALUES (#)", ""},
        {"FROM v#", "0"},
        {"SELECT embed('missing#.jpg' || '')", "missing#.jpg"},
        {"FROM detect('missing#.mp4')", "missing#.mp4"},
        {"FROM own# LIMIT 1 EMIT CHANGES", "#"},
        {"FROM own# MATCH_RECOGNIZE (ORDER BY at_time MEASURES a.at_time AS t PATTERN (a) "
         "DEFINE a AS at_time = #)",
         "#"},
        {"SHOW SINKS", ""},
        {"DROP SOURCE own# CASCADE", ""},
        {"DROP MATERIALIZED VIEW v#", ""},
        {"DROP ZONE z# ON c#", ""},
    };
    struct hammer *hammer = context;
    for (int round = 0; round < ROUNDS; round++) {
        struct sightline *db = NULL;
        if (sightline_connect(hammer->first, SIGHTLINE_ROLE_ADMIN, &db, NULL))
            return NULL;
        for (size_t i = 0; i < sizeof script / sizeof *script; i++)
            strike(hammer, db, script[i][0], script[i][1]);
        /* Each is interrupted at another point, which must reach no other session. */
        sightline_set_time_limit(db, 0.001 * (1 + 5 * round * round + hammer->number));
        strike(hammer, db, round % 2 ? RUNAWAY : "FROM s WHERE who < 0 EMIT CHANGES", "time limit");
        sightline_close(db);
    }
    return NULL;
}

static void all_at_once(void **state)
{
    run(*state, "CREATE SOURCE s (ts BIGINT, who BIGINT)");
    run(*state, "CREATE MATERIALIZED VIEW counts AS SELECT who, count(*) AS n FROM s GROUP BY who");
    run(*state, "CREATE TABLE fired (who BIGINT)");
    static struct hammer hammers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        hammers[i] = (struct hammer){.first = *state, .number = i};
        assert_int_equal(pthread_create(&hammers[i].thread, NULL, hammer_away, &hammers[i]), 0);
    }
    bool is_whole = true;
    for (int i = 0; i < ROUNDS; i++)
        is_whole &= strcmp(try_sql(*state, "SELECT count(*) % 10 FROM s").text, "0") == 0;
    for (int i = 0; i < THREADS; i++)
        pthread_join(hammers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++)
        assert_string_equal(hammers[i].trouble, "");
    assert_true(is_whole);
    expect(*state, "FROM counts ORDER BY who", "0,40;1,40;2,40;3,40");
    expect(*state, "SELECT count(*) FROM fired GROUP BY who", "4;4;4;4");
    expect(*state, "SELECT count(*) FROM sightline_store.objects", "2");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_in_memory, close_database)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_has_its_own_transaction_and_temporaries),
        TEST(a_role_cannot_be_raised),
        TEST(warnings_go_to_whom_they_concern),
        TEST(nothing_long_blocks_another),
        TEST(a_drop_ends_what_emits_and_spares_what_reads),
        TEST(one_name_is_created_once),
        TEST(a_file_is_read_once),
        TEST(all_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
