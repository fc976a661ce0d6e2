#include "handles.h"

#include <stdlib.h>

#define VALUE(kind, text) {NULL, SIGHTLINE_KIND_##kind, text, sizeof(text) - 1}
#define NAMED(name, kind, text) {name, SIGHTLINE_KIND_##kind, text, sizeof(text) - 1}
#define WITH(db, sql, ...)                                                                         \
    try_with(db, sql, (struct sightline_parameter[]){__VA_ARGS__},                                 \
             sizeof((struct sightline_parameter[]){__VA_ARGS__}) /                                 \
                 sizeof(struct sightline_parameter))

static void they_go_by_place_and_by_name(void **state)
{
    assert_rows(WITH(*state, "SELECT $2, $1, $2", VALUE(TEXT, "a"), VALUE(INTEGER, "7")), "7,a,7");
    assert_rows(WITH(*state, "SELECT ?,?||'?'-- ?", VALUE(BOOLEAN, "true"), VALUE(TEXT, "b")),
                "true,b?");
    assert_rows(WITH(*state, "SELECT $Size * 2, $$ $size $$", NAMED("size", NUMBER, "1.5")),
                "3.0, $size ");
    assert_rows(WITH(*state, "SELECT $1 IS NULL", {NULL, SIGHTLINE_KIND_TEXT, NULL, 0}), "true");
}

static void each_kind_has_its_type(void **state)
{
    assert_rows(WITH(*state, "SELECT typeof(?), typeof(?), typeof(?), ?, ?", VALUE(NUMBER, "2"),
                     VALUE(TIMESTAMP, "2026-01-05 08:00"),
                     VALUE(OTHER, "{\"it's\": [1.5, null], \"b\": \"x\"}"), VALUE(NUMBER, "-inf"),
                     VALUE(TIMESTAMP, "2026-01-05T08:00:00+02:00")),
                "DOUBLE,TIMESTAMP,STRUCT(\"it's\" DOUBLE[], b VARCHAR),-inf,2026-01-05 06:00:00");
    assert_rows(WITH(*state, "SELECT TIMESTAMP '2026-01-05' > $1, 'car' IN $2",
                     VALUE(TEXT, "2026-01-04"), VALUE(OTHER, "[\"bus\", \"car\"]")),
                "true,true");
}

static void a_value_is_never_sql(void **state)
{
    static const char *const texts[] = {
        "'; DROP TABLE t; --", "\\' OR 1", "$1 ? $$", "a'\n'b", "/* */ \"", "''", "%s%n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_rows(
            WITH(*state, "SELECT $1", {NULL, SIGHTLINE_KIND_TEXT, texts[i], strlen(texts[i])}),
            texts[i]);
    assert_rows(WITH(*state, "SELECT strlen($1)", VALUE(TEXT, "a\0'b")), "4");
    assert_rows(WITH(*state, "SELECT 1 -$1, $1::VARCHAR", VALUE(INTEGER, "-5")), "6,-5");
    assert_rows(WITH(*state, "SELECT x FROM (VALUES (2), (1)) t(x) ORDER BY $1, x DESC LIMIT $1",
                     VALUE(INTEGER, "1")),
                "2");
    assert_failure(WITH(*state, "SELECT E'a'\n$1", VALUE(TEXT, "b\\")), SIGHTLINE_ERROR_SQL, "");
    static const char *const numbers[] = {"1 OR 1", "", "-", "1e", "1-1", "--1", "1.2.3", "0x10"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        for (int kind = SIGHTLINE_KIND_BOOLEAN; kind <= SIGHTLINE_KIND_NUMBER; kind++)
            assert_failure(WITH(*state, "SELECT $1", {NULL, kind, numbers[i], strlen(numbers[i])}),
                           SIGHTLINE_ERROR_INVALID, "the parameter $1 is not");
}

static void they_work_in_our_own_statements(void **state)
{
    struct sightline *db = *state;
    assert_rows(WITH(db, "CREATE ZONE z ON cam AS $1", VALUE(TEXT, "LINESTRING(0 0, 9 9)")), "");
    assert_rows(WITH(db, "CREATE SOURCE s (ts BIGINT, v DOUBLE) WITH (lateness = ?, priority = ?)",
                     VALUE(INTEGER, "5"), VALUE(INTEGER, "-1")),
                "");
    assert_rows(WITH(db,
                     "CREATE MATERIALIZED VIEW v AS SELECT window_start, sum(v) AS total "
                     "FROM tumble(s, ts, $size) WHERE v > $least GROUP BY ALL",
                     NAMED("size", INTEGER, "10"), NAMED("least", NUMBER, "-0.5")),
                "");
    assert_rows(
        WITH(db, "INSERT INTO s VALUES (1, $1), (2, -1), (3, $1), (15, 0)", VALUE(NUMBER, "2")),
        "");
    expect(db, "FROM v", "0,4.0");
    assert_rows(WITH(db,
                     "FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES b.ts AS t PATTERN (a? b) "
                     "DEFINE a AS v > 99, b AS v < ?)",
                     VALUE(INTEGER, "0")),
                "2");
}

static void mistakes_are_named_and_placed(void **state)
{
    struct outcome outcome = WITH(*state, "SELECT $1, $2", VALUE(TEXT, "a"));
    assert_failure(outcome, SIGHTLINE_ERROR_INVALID, "no value is given for the parameter $2");
    assert_int_equal(outcome.error.position, 11);
    outcome = WITH(*state, "SELECT $1, nothing", VALUE(TEXT, "a long text, with 'quotes'"));
    assert_failure(outcome, SIGHTLINE_ERROR_SQL, "nothing");
    assert_int_equal(outcome.error.position, 11);
    assert_failure(WITH(*state, "SELECT $a", NAMED("a", TEXT, ""), NAMED("b", TEXT, "")),
                   SIGHTLINE_ERROR_INVALID, "a value is given for $b");
    assert_failure(WITH(*state, "SELECT $a", NAMED("a", TEXT, ""), NAMED("A", TEXT, "")),
                   SIGHTLINE_ERROR_INVALID, "given twice");
    assert_failure(WITH(*state, "SELECT ?, $1", VALUE(TEXT, "")), SIGHTLINE_ERROR_SQL, "both");
    assert_failure(WITH(*state, "SELECT ?", VALUE(TEXT, "\xff")), SIGHTLINE_ERROR_INVALID, "UTF-8");
    assert_failure(WITH(*state, "SELECT ?", VALUE(OTHER, "[1,")), SIGHTLINE_ERROR_INVALID, "JSON");
    assert_failure(WITH(*state, "SELECT ?", VALUE(GEOMETRY, "")), SIGHTLINE_ERROR_INVALID, "kind");
    run(*state, "PREPARE twice AS SELECT 2 * $1");
    expect(*state, "EXECUTE twice(4)", "8");
}

static void columns_have_types_and_bytes(void **state)
{
    static const char sql[] = "SELECT [1.5::DOUBLE], '\\x00\\xFF'::BLOB, 'text', '{}'::JSON, "
                              "'POINT(1 2)'::GEOMETRY, NULL::BLOB, 1.5";
    static const char *const types[] = {"DOUBLE[]", "BLOB", "VARCHAR",     "JSON",
                                        "GEOMETRY", "BLOB", "DECIMAL(2,1)"};
    struct sightline_result *result = NULL;
    bool has_row = false;
    const void *bytes = NULL;
    size_t length = 0;
    assert_int_equal(sightline_query(*state, sql, strlen(sql), &result, NULL), SIGHTLINE_OK);
    assert_int_equal(sightline_next(result, &has_row, NULL), SIGHTLINE_OK);
    for (size_t i = 0; i < 7; i++)
        assert_string_equal(sightline_column_type(result, i), types[i]);
    assert_null(sightline_column_type(result, 7));
    assert_int_equal(sightline_get_blob(result, 1, &bytes, &length, NULL), SIGHTLINE_OK);
    assert_int_equal(length, 2);
    assert_memory_equal(bytes, "\x00\xFF", 2);
    assert_int_equal(sightline_get_blob(result, 2, &bytes, &length, NULL), SIGHTLINE_OK);
    assert_memory_equal(bytes, "text", 4);
    assert_int_equal(sightline_get_blob(result, 4, &bytes, &length, NULL), SIGHTLINE_OK);
    assert_int_equal(length, 21);
    assert_int_equal(sightline_get_blob(result, 5, &bytes, &length, NULL), SIGHTLINE_OK);
    assert_null(bytes);
    assert_int_equal(sightline_get_blob(result, 0, &bytes, &length, NULL), SIGHTLINE_ERROR_INVALID);
    sightline_result_free(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_go_by_place_and_by_name),
        cmocka_unit_test(each_kind_has_its_type),
        cmocka_unit_test(a_value_is_never_sql),
        cmocka_unit_test(they_work_in_our_own_statements),
        cmocka_unit_test(mistakes_are_named_and_placed),
        cmocka_unit_test(columns_have_types_and_bytes),
    };
    return cmocka_run_group_tests(tests, open_in_memory, close_database);
}
