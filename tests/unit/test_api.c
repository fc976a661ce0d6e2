#include "sightline.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static int open_database(void **state)
{
    struct sightline *db = NULL;
    enum sightline_status status = sightline_open(NULL, &db, NULL);
    *state = db;
    return (int)status;
}

static int close_database(void **state)
{
    sightline_close(*state);
    return 0;
}

static enum sightline_status run(struct sightline *db, const char *sql,
                                 struct sightline_error *error)
{
    return sightline_query(db, sql, strlen(sql), NULL, error);
}

static struct sightline_result *first_row(struct sightline *db, const char *sql)
{
    struct sightline_result *result = NULL;
    bool has_row = false;
    assert_int_equal(sightline_query(db, sql, strlen(sql), &result, NULL), SIGHTLINE_OK);
    assert_int_equal(sightline_next(result, &has_row, NULL), SIGHTLINE_OK);
    assert_true(has_row);
    return result;
}

static int64_t integer_at(struct sightline_result *result, size_t column)
{
    int64_t value = 0;
    assert_int_equal(sightline_get_int64(result, column, &value, NULL), SIGHTLINE_OK);
    return value;
}

static void reads_values_by_type(void **state)
{
    struct sightline_result *result =
        first_row(*state, "SELECT 7 AS n, true, 1.25, TIMESTAMP '1970-01-01 00:00:02', "
                          "'a' || chr(0) || 'b', [1, NULL], NULL::INT, (2 ** 70)::HUGEINT");
    assert_int_equal(sightline_column_count(result), 8);
    assert_string_equal(sightline_column_name(result, 0), "n");
    assert_int_equal(sightline_column_kind(result, 3), SIGHTLINE_KIND_TIMESTAMP);
    assert_int_equal(integer_at(result, 0), 7);
    assert_int_equal(integer_at(result, 1), 1);
    assert_int_equal(integer_at(result, 3), 2000000);
    double number = 0;
    assert_int_equal(sightline_get_double(result, 2, &number, NULL), SIGHTLINE_OK);
    assert_true(number == 1.25);
    const char *text = NULL;
    size_t length = 0;
    assert_int_equal(sightline_get_text(result, 4, &text, &length, NULL), SIGHTLINE_OK);
    assert_int_equal(length, 3);
    assert_memory_equal(text, "a\0b", 4);
    assert_int_equal(sightline_get_json(result, 5, &text, NULL), SIGHTLINE_OK);
    assert_string_equal(text, "[1,null]");
    assert_int_equal(sightline_get_text(result, 6, &text, NULL, NULL), SIGHTLINE_OK);
    assert_null(text);
    assert_true(sightline_is_null(result, 6));
    assert_false(sightline_is_null(result, 5));
    int64_t integer = 0;
    const size_t unreadable[] = {2, 4, 6, 7, 8};
    for (size_t i = 0; i < sizeof unreadable / sizeof *unreadable; i++)
        assert_int_equal(sightline_get_int64(result, unreadable[i], &integer, NULL),
                         SIGHTLINE_ERROR_INVALID);
    sightline_result_free(result);
}

static void streams_every_row_in_order(void **state)
{
    struct sightline_result *result = first_row(*state, "FROM range(10000)");
    int64_t count = 0;
    for (bool has_row = true; has_row; count++) {
        assert_int_equal(integer_at(result, 0), count);
        assert_int_equal(sightline_next(result, &has_row, NULL), SIGHTLINE_OK);
    }
    assert_int_equal(count, 10000);
    assert_int_equal(sightline_get_int64(result, 0, &count, NULL), SIGHTLINE_ERROR_INVALID);
    sightline_result_free(result);
}

static void an_endless_query_can_be_dropped(void **state)
{
    struct sightline_result *result = first_row(*state, "FROM range(1000000000000000)");
    struct sightline_error error;
    assert_int_equal(run(*state, "SELECT 1", &error), SIGHTLINE_ERROR_INVALID);
    assert_non_null(strstr(error.message, "not been freed"));
    sightline_result_free(result);
    first_row(*state, "FROM range(1000000000000000)"); /* left for sightline_close */
}

static void a_write_holds_if_its_rows_are_not_read(void **state)
{
    assert_int_equal(run(*state, "CREATE TABLE t (a BIGINT)", NULL), SIGHTLINE_OK);
    sightline_result_free(first_row(*state, "INSERT INTO t FROM range(50000) RETURNING a"));
    struct sightline_result *result = first_row(*state, "SELECT count(*) FROM t");
    assert_int_equal(integer_at(result, 0), 50000);
    sightline_result_free(result);
}

static void errors_have_a_status_and_a_position(void **state)
{
    struct sightline_error error;
    assert_int_equal(run(*state, "SELECT 'é', nothing", &error), SIGHTLINE_ERROR_SQL);
    assert_int_equal(error.position, strlen("SELECT 'é', "));
    assert_int_equal(run(*state, "SELECT 1; SELECT 2", &error), SIGHTLINE_ERROR_SQL);
    assert_int_equal(error.position, strlen("SELECT 1; "));
    assert_int_equal(run(*state, "FROM 'no such clip.mp4'", &error), SIGHTLINE_ERROR_IO);
    assert_int_equal(error.position, strlen("FROM "));
    assert_int_equal(
        run(*state, "SELECT if(range = 99999, error('late'), 1) FROM range(100000)", &error),
        SIGHTLINE_ERROR_SQL);
    assert_string_equal(error.message, "late");
    assert_int_equal(run(*state, " -- nothing\n;", &error), SIGHTLINE_OK);
}

/* Whether a worker meets the error between two fetches is a race, so it is run many times. */
static void a_late_error_keeps_its_cause(void **state)
{
    assert_int_equal(sightline_set_threads(*state, 4, NULL), SIGHTLINE_OK);
    assert_int_equal(run(*state, "SET streaming_buffer_size = '20KB'", NULL), SIGHTLINE_OK);
    for (int round = 0; round < 300; round++) {
        struct sightline_error error;
        assert_int_equal(
            run(*state, "SELECT if(range = 20000, error('late'), 1) FROM range(30000)", &error),
            SIGHTLINE_ERROR_SQL);
        assert_string_equal(error.message, "late");
    }
}

struct interrupter {
    struct sightline *db;
    atomic_bool done;
};

static void *interrupt_until_done(void *argument)
{
    struct interrupter *interrupter = argument;
    while (!atomic_load(&interrupter->done)) {
        usleep(10000);
        sightline_interrupt(interrupter->db);
    }
    return NULL;
}

static void an_interrupt_stops_one_query(void **state)
{
    struct interrupter interrupter = {.db = *state};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, interrupt_until_done, &interrupter), 0);
    enum sightline_status status =
        run(*state, "SELECT sum(range) FROM range(1000000000000000)", NULL);
    atomic_store(&interrupter.done, true);
    pthread_join(thread, NULL);
    assert_int_equal(status, SIGHTLINE_ERROR_INTERRUPTED);
    assert_int_equal(run(*state, "SELECT 1", NULL), SIGHTLINE_OK);
}

static void quotes_and_redacts(void **state)
{
    (void)state;
    char *quoted = sightline_quote("it's");
    assert_string_equal(quoted, "'it''s'");
    free(quoted);
    char text[] = "'rtsp://a.b:p/@w@host/x?token=1' and ftp://host/y, me@home";
    sightline_redact(text);
    assert_string_equal(text, "'rtsp://***@host/x?***' and ftp://host/y, me@home");
}

static void checks_render_options(void **state)
{
    (void)state;
    const struct sightline_option good[] = {
        {"from", "1:02:03.5"}, {"labels", "a"}, {"labels", "b"}};
    assert_int_equal(sightline_check_render_options(good, 3, NULL), SIGHTLINE_OK);
    const struct sightline_option bad[] = {{"colour", "1"}, {"to", "1:60"}, {"to", "-0:01"},
                                           {"trail", "1:"}, {"fps", "nan"}, {"to", "1:1:1:1"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        struct sightline_error error;
        assert_int_equal(sightline_check_render_options(&bad[i], 1, &error),
                         SIGHTLINE_ERROR_INVALID);
        assert_non_null(strstr(error.message, bad[i].name));
    }
}

#define WITH_DATABASE(test) cmocka_unit_test_setup_teardown(test, open_database, close_database)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_DATABASE(reads_values_by_type),
        WITH_DATABASE(streams_every_row_in_order),
        WITH_DATABASE(an_endless_query_can_be_dropped),
        WITH_DATABASE(a_write_holds_if_its_rows_are_not_read),
        WITH_DATABASE(errors_have_a_status_and_a_position),
        WITH_DATABASE(a_late_error_keeps_its_cause),
        WITH_DATABASE(an_interrupt_stops_one_query),
        cmocka_unit_test(quotes_and_redacts),
        cmocka_unit_test(checks_render_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
