/* A server in this process, under remote handles on many threads. */
#include "handles.h"
#include "library_races.h"

#include "server/server.h"
#include "server/topics.h"

#include <signal.h>
#include <stdlib.h>

enum {
    CLIENTS = 4,
    ROUNDS = 8,
};

static const char endless[] =
    "SELECT count(*) FROM range(1e15::BIGINT) WHERE range % 7 = 9 - range % 2";

struct site {
    struct sightline *db;
    struct server *server;
};

static int start_site(void **state)
{
    struct site *site = *state = calloc(1, sizeof *site);
    struct server_options options = {.listen = "127.0.0.1:0", .max_queries = 1};
    return !site || sightline_open(NULL, &site->db, NULL) ||
           server_start(site->db, &options, &site->server, &(struct sightline_error){0});
}

static int stop_site(void **state)
{
    struct site *site = *state;
    server_stop(site->server);
    sightline_close(site->db);
    free(site);
    return 0;
}

static struct sightline *join(const struct site *site)
{
    struct sightline *remote = NULL;
    assert_int_equal(sightline_open_remote(server_url(site->server), NULL, NULL, &remote, NULL), 0);
    return remote;
}

static void start_remote_job(struct job *job, const struct site *site, const char *sql)
{
    *job = (struct job){.db = join(site), .sql = sql};
    assert_int_equal(pthread_create(&job->thread, NULL, do_job, job), 0);
}

static void compare_values(struct sightline_result *here, struct sightline_result *there, size_t i)
{
    int64_t integers[2] = {0};
    double numbers[2] = {0};
    const void *blobs[2] = {0};
    size_t lengths[2] = {0};
    assert_string_equal(sightline_column_type(here, i), sightline_column_type(there, i));
    assert_int_equal(sightline_column_kind(here, i), sightline_column_kind(there, i));
    assert_int_equal(sightline_is_null(here, i), sightline_is_null(there, i));
    assert_int_equal(sightline_get_int64(here, i, &integers[0], NULL),
                     sightline_get_int64(there, i, &integers[1], NULL));
    assert_int_equal(integers[0], integers[1]);
    assert_int_equal(sightline_get_double(here, i, &numbers[0], NULL),
                     sightline_get_double(there, i, &numbers[1], NULL));
    assert_true(numbers[0] == numbers[1]);
    assert_int_equal(sightline_get_blob(here, i, &blobs[0], &lengths[0], NULL),
                     sightline_get_blob(there, i, &blobs[1], &lengths[1], NULL));
    assert_int_equal(lengths[0], lengths[1]);
    if (lengths[0])
        assert_memory_equal(blobs[0], blobs[1], lengths[0]);
}

static void getters_give_what_they_do_locally(void **state)
{
    const char *sql = "SELECT true, NULL::INT, -9223372036854775807, 1::HUGEINT << 70, 0.1::FLOAT, "
                      "0.1::DOUBLE, '-inf'::DOUBLE, 1.25, TIMESTAMP '1969-07-20 20:17:40.5', "
                      "'infinity'::TIMESTAMP, '\\x00\\x5Cx41\\xFF'::BLOB, '12', [1], $1, $when";
    const struct sightline_parameter parameters[] = {
        {NULL, SIGHTLINE_KIND_INTEGER, "170141183460469231731687303715884105727", 39},
        {"when", SIGHTLINE_KIND_TIMESTAMP, "2026-01-05 08:00:00", 19},
    };
    struct site *site = *state;
    struct sightline *handles[] = {connect_to(site->db), join(site)};
    struct sightline_result *results[2];
    bool has_row = false;
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(
            sightline_query_with(handles[i], sql, strlen(sql), parameters, 2, &results[i], NULL),
            0);
        assert_int_equal(sightline_next(results[i], &has_row, NULL), 0);
    }
    assert_int_equal(sightline_column_count(results[1]), 15);
    for (size_t i = 0; i < sightline_column_count(results[0]); i++)
        compare_values(results[0], results[1], i);
    sightline_close(handles[0]);
    sightline_close(handles[1]);
}

static void other_calls_are_refused(void **state)
{
    struct sightline *remote = join(*state), *another = NULL;
    char *json = NULL;
    assert_int_equal(sightline_connect(remote, SIGHTLINE_ROLE_READER, &another, NULL),
                     SIGHTLINE_ERROR_INVALID);
    assert_int_equal(sightline_health(remote, &json, NULL), SIGHTLINE_ERROR_INVALID);
    assert_int_equal(sightline_list_cameras(remote, &json, NULL), SIGHTLINE_ERROR_INVALID);
    assert_int_equal(sightline_get_frame(remote, "gate", 0, &json, NULL), SIGHTLINE_ERROR_INVALID);
    assert_int_equal(sightline_set_threads(remote, 1, NULL), SIGHTLINE_ERROR_INVALID);
    assert_false(sightline_has_tokens(remote));
    sightline_close(remote);
}

static void *insert_rows(void *context)
{
    struct job *job = context;
    for (int i = 0; i < ROUNDS && !job->outcome.error.status; i++)
        job->outcome = try_sql(job->db, "INSERT INTO s VALUES (0)");
    return NULL;
}

static void clients_write_while_others_follow_and_are_cancelled(void **state)
{
    struct site *site = *state;
    struct sightline *remote = join(site);
    run(remote, "CREATE SOURCE s (ts INT)");
    struct job follower, runaway, writers[CLIENTS];
    start_remote_job(&follower, site, "FROM s EMIT CHANGES");
    start_remote_job(&runaway, site, endless);
    for (int i = 0; i < CLIENTS; i++) {
        writers[i] = (struct job){.db = join(site)};
        assert_int_equal(pthread_create(&writers[i].thread, NULL, insert_rows, &writers[i]), 0);
    }
    assert_failure(job_interrupt(&runaway), SIGHTLINE_ERROR_INTERRUPTED, "interrupted");
    for (int i = 0; i < CLIENTS; i++)
        assert_rows(job_end(&writers[i]), "");
    assert_failure(job_interrupt(&follower), SIGHTLINE_ERROR_INTERRUPTED, "interrupted");
    expect(remote, "SELECT count(*) FROM s", "32");
    sightline_close(remote);
}

static void a_handle_is_good_after_a_limit_or_an_unread_result(void **state)
{
    const char *sql = "FROM range(1e15::BIGINT)";
    struct sightline *remote = join(*state);
    struct sightline_result *result = NULL;
    run(remote, "CREATE TEMP TABLE own AS SELECT 7");
    assert_int_equal(sightline_query(remote, sql, strlen(sql), &result, NULL), 0);
    sightline_result_free(result);
    sightline_set_time_limit(remote, 0.01);
    assert_failure(try_sql(remote, endless), SIGHTLINE_ERROR_LIMIT, "time limit");
    sightline_set_time_limit(remote, 0);
    expect(remote, "FROM own", "7");
    sightline_close(remote);
}

static void stopping_ends_what_is_running(void **state)
{
    struct site *site = *state;
    struct sightline *remote = join(site);
    struct sightline_result *result = NULL;
    struct sightline_error error;
    bool has_row = false;
    run(remote, "CREATE SOURCE s (ts INT)");
    const char *sql = "FROM s EMIT CHANGES";
    assert_int_equal(sightline_query(remote, sql, strlen(sql), &result, NULL), 0);
    struct job runaway;
    start_remote_job(&runaway, site, endless);
    server_stop(site->server);
    site->server = NULL;
    assert_int_equal(sightline_next(result, &has_row, &error), SIGHTLINE_ERROR_IO);
    assert_int_not_equal(job_end(&runaway).error.status, SIGHTLINE_OK);
    sightline_close(remote);
}

static bool concerns(const char *statement, const char *warning)
{
    struct topics topics = topics_of(statement, strlen(statement));
    return topics_match(&topics, warning);
}

static void a_warning_concerns_the_statement_whose_subject_it_names(void **state)
{
    (void)state;
    assert_true(concerns("-- new\ninsert into Gate values (1)", "gate: 1 row was rejected"));
    assert_true(concerns("CREATE OR REPLACE SOURCE \"a b\" FROM 'x'", "source a b: no header"));
    assert_true(concerns("CREATE SOURCE s FROM 'clips/*.mp4'", "skipped: clips/1.mp4"));
    assert_true(concerns("WAIT", "the source yard has failed"));
    assert_false(concerns("INSERT INTO gate VALUES ('yard')", "the source yard has failed"));
    assert_false(concerns("INSERT INTO gate VALUES (1)", "gate_2: 1 row was rejected"));
    assert_false(concerns("FROM gate", "gate: 1 row was rejected"));
    assert_false(concerns("CREATE \"", "the source yard has failed"));
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
#define WITH_SITE(test) cmocka_unit_test_setup_teardown(test, start_site, stop_site)
    const struct CMUnitTest tests[] = {
        WITH_SITE(getters_give_what_they_do_locally),
        WITH_SITE(other_calls_are_refused),
        WITH_SITE(clients_write_while_others_follow_and_are_cancelled),
        WITH_SITE(a_handle_is_good_after_a_limit_or_an_unread_result),
        WITH_SITE(stopping_ends_what_is_running),
        cmocka_unit_test(a_warning_concerns_the_statement_whose_subject_it_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
