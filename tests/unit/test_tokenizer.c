#include "../fuzz/sql_properties.h"
#include "base/array.h"
#include "db/query.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static enum status read_text(const char *text, size_t length, struct error *error)
{
    struct tokens tokens;
    enum status status = tokens_read(text, length, &tokens, error);
    tokens_free(&tokens);
    return status;
}

static void splits_only_at_real_semicolons(void **state)
{
    (void)state;
    static const char *const firsts[] = {
        "SELECT 1;",
        "SELECT 'a;''b;';",
        "SELECT \"a;\"\"b;\";",
        "SELECT '\\';",
        "SELECT E'\\';';",
        "SELECT E'a'\n'\\';';",
        "SELECT E'a' '\\';",
        "SELECT name'\\';",
        "SELECT $$;$$, $a$ $$; $b$; $a$;",
        "SELECT a$b$, $1;",
        "SELECT 1 -- ;\n;",
        "SELECT 1 -- ;\r;",
        "SELECT /* ; /* ; */ ; */ 1;",
        "SELECT 1 +-- ;\n 2;",
    };
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        char text[128];
        snprintf(text, sizeof text, "%s SELECT ';';", firsts[i]);
        assert_int_equal(sql_statement_length(text, strlen(text)), strlen(firsts[i]));
    }
}

static void waits_for_the_rest(void **state)
{
    (void)state;
    static const char *const texts[] = {"SELECT 1", "';", "\";", "$a$;$", "/* /* */;", "E'\\';"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_int_equal(sql_statement_length(texts[i], strlen(texts[i])), 0);
        assert_false(sql_is_blank(texts[i], strlen(texts[i])));
    }
    const char *blank = "\xEF\xBB\xBF \r\n-- a\n/* b */\xC2\xA0";
    assert_true(sql_is_blank(blank, strlen(blank)));
}

static void points_at_bytes_that_are_not_text(void **state)
{
    (void)state;
    static const char *const bad[] = {"'é\xFF'",         "'é\xC0\x80'",         "'é\xE0\x80\x80'",
                                      "'é\xED\xA0\x80'", "'é\xF4\x90\x80\x80'", "'é\xE2\x82"};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(read_text(bad[i], strlen(bad[i]), &error), STATUS_SQL);
        assert_int_equal(error.position, 3);
    }
    assert_int_equal(read_text("a\0b", 3, &error), STATUS_SQL);
    assert_int_equal(error.position, 1);
    assert_int_equal(read_text("'é日🦆'", strlen("'é日🦆'"), &error), STATUS_OK);
}

static void holds_to_its_limits(void **state)
{
    (void)state;
    struct error error;
    char *text = malloc(SQL_MAX_BYTES + 1);
    assert_non_null(text);
    memset(text, 'a', SQL_MAX_BYTES + 1);
    assert_int_equal(read_text(text, SQL_MAX_BYTES, &error), STATUS_OK);
    assert_int_equal(read_text(text, SQL_MAX_BYTES + 1, &error), STATUS_LIMIT);
    memset(text, '(', SQL_MAX_DEPTH + 1);
    assert_null(check_script(text, SQL_MAX_DEPTH));
    assert_int_equal(read_text(text, SQL_MAX_DEPTH, &error), STATUS_OK);
    assert_int_equal(read_text(text, SQL_MAX_DEPTH + 1, &error), STATUS_LIMIT);
    assert_int_equal(error.position, SQL_MAX_DEPTH);
    free(text);
}

static size_t next_random(uint64_t *seed, size_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % below;
}

static void add_pieces(char *text, size_t size, const char *const *pieces, size_t piece_count,
                       size_t most, uint64_t *seed)
{
    for (size_t left = next_random(seed, most); left > 0; left--) {
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s", pieces[next_random(seed, piece_count)]);
    }
}

static void random_text_keeps_the_properties(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        " FROM ",
        " JOIN ",
        "SELECT ",
        "COPY ",
        " TO ",
        "track(",
        "FROM track(",
        "t",
        "read_mot(",
        "(",
        ")",
        ")",
        "]",
        ",",
        ",fps:=1",
        ".",
        "'a.mp4'",
        "'",
        "\"",
        "$$",
        "/*",
        "*/",
        "(FORMAT mot)",
        "--",
        "\n",
        ";",
        ":",
        "\xC2\xA0",
        "\xE2\x80",
        " AS ",
        "E'\\",
        " ",
        " ORDERING ON ",
        " GROUP BY ",
        "session(t,t.t,1",
        ",partition_by:=[",
    };
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        char text[512] = "";
        add_pieces(text, sizeof text, pieces, COUNT_OF(pieces), 20, &seed);
        const char *broken = check_script(text, strlen(text));
        if (broken)
            fail_msg("no longer true: %s, for %s", broken, text);
    }
}

static size_t count_statements(const char *text)
{
    size_t count = 0;
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        length = sql_statement_length(text, left);
        count += !sql_is_blank(text, length ? length - 1 : left);
        length = length ? length : left;
    }
    return count;
}

static void random_text_splits_as_in_duckdb(void **state)
{
    (void)state;
    static const char *const pieces[] = {"'",   "'",  "\"", "E'",         "\\",      "$$",
                                         "$a$", "/*", "*/", "--",         "\n",      " ",
                                         "a",   "1",  ";",  ";SELECT 1 ", ";SELECT "};
    struct db *db = NULL;
    struct error error;
    assert_int_equal(db_open(NULL, &db, &error), STATUS_OK);
    uint64_t seed = 2;
    int compared = 0;
    for (int round = 0; round < 30000; round++) {
        char text[256] = "SELECT ";
        add_pieces(text, sizeof text, pieces, COUNT_OF(pieces), 10, &seed);
        struct db_query *query = NULL;
        if (db_query_parse(db, text, &query, &error))
            continue;
        compared++;
        if (db_query_step_count(query) != count_statements(text))
            fail_msg("DuckDB finds %zu statements in %s", db_query_step_count(query), text);
        db_query_free(query);
    }
    assert_true(compared > 1000);
    db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_only_at_real_semicolons),
        cmocka_unit_test(waits_for_the_rest),
        cmocka_unit_test(points_at_bytes_that_are_not_text),
        cmocka_unit_test(holds_to_its_limits),
        cmocka_unit_test(random_text_keeps_the_properties),
        cmocka_unit_test(random_text_splits_as_in_duckdb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
