/* Our own statements as they are parsed, and what DuckDB's would write to. */
#include "base/array.h"
#include "base/text.h"
#include "sql/command.h"
#include "sql/secrets.h"
#include "sql/write_target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static enum status parse(const char *sql, struct command *command, struct error *error)
{
    struct tokens tokens;
    assert_int_equal(tokens_read(sql, strlen(sql), &tokens, error), STATUS_OK);
    enum status status = command_parse(&tokens, command, error);
    tokens_free(&tokens);
    return status;
}

static struct command parsed(const char *sql)
{
    struct command command;
    struct error error;
    if (parse(sql, &command, &error))
        fail_msg("%s: %s", sql, error.message);
    return command;
}

static void assert_span(const char *sql, struct span span, const char *expected)
{
    assert_int_equal(span.length, strlen(expected));
    assert_memory_equal(sql + span.start, expected, span.length);
}

static void test_source(void **state)
{
    (void)state;
    const char *sql = "/* a */ create source if not exists main.\"My \"\"s\"\"\" (ts INT, v "
                      "DECIMAL(4, 1) -- b\n) from 'it''s.csv';";
    struct command command = parsed(sql);
    assert_int_equal(command.verb, COMMAND_CREATE);
    assert_int_equal(command.noun, NOUN_SOURCE);
    assert_true(command.conditional);
    assert_string_equal(command.name.schema, "main");
    assert_string_equal(command.name.name, "My \"s\"");
    assert_span(sql, command.columns, "ts INT, v DECIMAL(4, 1)");
    assert_string_equal(command.url, "it's.csv");
    assert_int_equal(command.whole.start, strlen("/* a */ "));
    command_free(&command);
}

static void test_option_values(void **state)
{
    (void)state;
    struct command command = parsed(
        "CREATE SINK k FROM v INTO $$a'b$$ WITH (A = 'x', b = -1_000.5, c := true, d => .5, "
        "e = INTERVAL 5 SECONDS, f = INTERVAL '1' HOUR, g = interval '2 days', h = ['p', 3], "
        "'i.j' = ('q'), k = \"Col\", l = '',)");
    struct text all = {0};
    for (size_t i = 0; i < command.options.names.count; i++)
        text_add(&all, "%s=%s;", command.options.names.items[i], command.options.values.items[i]);
    assert_string_equal(all.bytes, "a=x;b=-1000.5;c=true;d=0.5;e=5 SECONDS;f=1 HOUR;g=2 days;h=p;"
                                   "h=3;i.j=q;k=Col;l=;");
    assert_string_equal(command.url, "a'b");
    text_free(&all);
    command_free(&command);
}

static void test_limits_of_emit(void **state)
{
    (void)state;
    static const struct {
        const char *sql, *query;
        int64_t limit;
    } cases[] = {
        {"FROM s EMIT CHANGES", "FROM s", INT64_MAX},
        {"FROM s LIMIT 1_0 EMIT CHANGES", "FROM s", 10},
        {"FROM s LIMIT 0 EMIT CHANGES", "FROM s", 0},
        {"FROM s EMIT CHANGES LIMIT 3", "FROM s", 3},
        {"FROM s LIMIT 2 EMIT CHANGES LIMIT 3", "FROM s", 2},
        {"FROM s ORDER BY v LIMIT 2 EMIT CHANGES", "FROM s ORDER BY v LIMIT 2", INT64_MAX},
        {"FROM s ORDER BY v LIMIT 2 EMIT CHANGES LIMIT 9", "FROM s ORDER BY v LIMIT 2", 9},
        {"SELECT lag(v) OVER (ORDER BY ts) FROM s LIMIT 2 EMIT CHANGES",
         "SELECT lag(v) OVER (ORDER BY ts) FROM s", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command command = parsed(cases[i].sql);
        assert_int_equal(command.verb, COMMAND_EMIT);
        assert_span(cases[i].sql, command.query, cases[i].query);
        assert_int_equal(command.limit, cases[i].limit);
        command_free(&command);
    }
}

static void test_statements_that_are_not_ours(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "CREATE TABLE source (wait INT, sink INT)",
        "CREATE OR REPLACE TEMP VIEW materialized AS SELECT 1",
        "SELECT emit, changes FROM wait",
        "SELECT 'EMIT CHANGES'",
        "DROP TABLE source",
        "ALTER TABLE sink RENAME TO source",
        "SHOW TABLES",
        "SHOW sources.t",
        "DESCRIBE SELECT 1",
        "DESCRIBE 'a.csv'",
        "EXPLAIN SELECT 1",
        "EXPLAIN CREATE TABLE t (a INT)",
        "EXPLAIN",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command command = parsed(cases[i]);
        assert_int_equal(command.verb, COMMAND_NONE);
        command_free(&command);
    }
}

static void test_errors_point_at_the_fault(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"CREATE SOURCE s", "", "columns in parentheses, or FROM"},
        {"CREATE SOURCE s (", "", "a closing parenthesis"},
        {"CREATE SOURCE s ()", ")", "a column"},
        {"CREATE SOURCE s FROM x", "x", "in quotes"},
        {"CREATE SOURCE s FROM 'x", "'x", "never closed"},
        {"CREATE SOURCE \"\" (a INT)", "\"\" (a INT)", "a name"},
        {"CREATE SOURCE s FROM 'x' WITH (a = 1, A = 2)", "A = 2)", "given twice"},
        {"CREATE SOURCE s FROM 'x' WITH (a = 1 + 1)", "+ 1)", "a comma"},
        {"CREATE SOURCE s FROM 'x' WITH (a = NULL)", "NULL)", "a string"},
        {"CREATE SOURCE s FROM 'x' WITH (a = [])", "])", "a string"},
        {"CREATE SOURCE s FROM E'x'", "E'x'", "plain quotes"},
        {"CREATE TEMP MATERIALIZED VIEW v", "TEMP MATERIALIZED VIEW v", "temporary"},
        {"ALTER SOURCE s RESET (a = 1)", "= 1)", "a comma"},
        {"BACKUP 'x'", "'x'", "TO"},
        {"CREATE MATERIALIZED VIEW v SELECT 1", "SELECT 1", "AS"},
        {"CREATE SINK k FROM v TO 'x'", "TO 'x'", "INTO"},
        {"ALTER SOURCE s ADVANCE TO", "", "a time"},
        {"ALTER SOURCE s RESUME SKIP ERRORS", "SKIP ERRORS", "the end"},
        {"DROP SINK a, b", ", b", "the end"},
        {"WAIT FOR 5", "5", "a length of time"},
        {"WAIT FOR '-5 seconds'", "'-5 seconds'", "a length of time"},
        {"EMIT CHANGES", "EMIT CHANGES", "a query"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command command;
        struct error error;
        assert_int_equal(parse(cases[i][0], &command, &error), STATUS_SQL);
        assert_true(error.position >= 0);
        assert_string_equal(cases[i][0] + error.position, cases[i][1]);
        if (!strstr(error.message, cases[i][2]))
            fail_msg("%s: %s", cases[i][0], error.message);
        command_free(&command);
    }
}

static void test_write_targets(void **state)
{
    (void)state;
    static const struct {
        const char *sql;
        enum write_kind kind;
        const char *name;
    } cases[] = {
        {"INSERT INTO a.b.c VALUES (1)", WRITE_INSERT, "c"},
        {"WITH x(a) AS (SELECT 1), y AS MATERIALIZED (FROM x) INSERT INTO t FROM y", WRITE_INSERT,
         "t"},
        {"WITH x AS (SELECT 1) SELECT 1 AS update", WRITE_NONE, NULL},
        {"COPY t (a, b) FROM 'f'", WRITE_INSERT, "t"},
        {"COPY t TO 'f'", WRITE_NONE, NULL},
        {"COPY (FROM t) TO 'f'", WRITE_NONE, NULL},
        {"COPY FROM DATABASE a TO b", WRITE_NONE, NULL},
        {"PREPARE p AS DELETE FROM t", WRITE_ROWS, "t"},
        {"EXPLAIN (ANALYZE) UPDATE t SET a = 1", WRITE_ROWS, "t"},
        {"DROP MACRO TABLE IF EXISTS m", WRITE_DROP, "m"},
        {"CREATE UNIQUE INDEX i ON t (a)", WRITE_CREATE, "t"},
        {"CREATE INDEX", WRITE_NONE, NULL},
        {"CREATE OR REPLACE TEMP TABLE t (a INT)", WRITE_NONE, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tokens tokens;
        struct error error;
        struct write_target target;
        assert_int_equal(tokens_read(cases[i].sql, strlen(cases[i].sql), &tokens, &error), 0);
        assert_int_equal(write_target_find(&tokens, &target, &error), STATUS_OK);
        assert_int_equal(target.kind, cases[i].kind);
        if (cases[i].name)
            assert_string_equal(target.name.name, cases[i].name);
        qualified_name_free(&target.name);
        tokens_free(&tokens);
    }
}

static void test_secrets_are_masked(void **state)
{
    (void)state;
    char *masked = NULL;
    struct error error;
    assert_int_equal(mask_secrets("CREATE SINK k FROM v INTO 'mqtt://me:pw@h/t' WITH (key = 'id', "
                                  "Password = 'a,b)', headers = ['A: b',\n'C: d'], token := 7)",
                                  &masked, &error),
                     STATUS_OK);
    assert_string_equal(masked, "CREATE SINK k FROM v INTO 'mqtt://***@h/t' WITH (key = 'id', "
                                "Password = '***', headers = '***', token := '***')");
    free(masked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_source),
        cmocka_unit_test(test_option_values),
        cmocka_unit_test(test_limits_of_emit),
        cmocka_unit_test(test_statements_that_are_not_ours),
        cmocka_unit_test(test_errors_point_at_the_fault),
        cmocka_unit_test(test_write_targets),
        cmocka_unit_test(test_secrets_are_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
