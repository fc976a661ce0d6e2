/* Statements about concepts and models that must fail, in one database: each would cost a process
 * in an end-to-end test. */
#include "base/array.h"
#include "sightline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* A statement, and part of its error or hint; or NULL if it must succeed. */
typedef const char *const step[2];

static void run(struct sightline *db, const char *sql, const char *cause)
{
    struct sightline_error error;
    struct sightline_result *result = NULL;
    enum sightline_status status = sightline_query(db, sql, strlen(sql), &result, &error);
    for (bool has_row = true; status == SIGHTLINE_OK && result && has_row;)
        status = sightline_next(result, &has_row, &error);
    sightline_result_free(result);
    if (status == SIGHTLINE_OK
            ? cause != NULL
            : !cause || (!strstr(error.message, cause) && !strstr(error.hint, cause)))
        fail_msg("%s\ngave: %s", sql, status == SIGHTLINE_OK ? "no error" : error.message);
}

static void run_all(struct sightline *db, const step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        run(db, steps[i][0], steps[i][1]);
}

static void bad_concepts(void **state)
{
    static const step steps[] = {
        {"CREATE CONCEPT c1 AS (c0)"},
        {"CREATE CONCEPT c2 AS (c1)"},
        {"CREATE CONCEPT c0 AS (c2)", "a cycle of concepts: c1 -> c0 -> c2 -> c1"},
        {"ALTER CONCEPT c0 ADD (c1)", "a cycle of concepts: c1 -> c0 -> c1"},
        {"CREATE CONCEPT a AS (A)", "a cycle of concepts: a -> a"},
        {"CREATE CONCEPT car AS (vehicle)", "road vehicle -> motor vehicle -> car -> vehicle"},
        {"CREATE CONCEPT one SAME AS other"},
        {"CREATE CONCEPT other SAME AS one", "a cycle of synonyms: one -> other -> one"},
        {"CREATE CONCEPT a AS (b, '_')", "'_' is no name"},
        {"CREATE CONCEPT a AS (traffic light)", "expected a comma"},
        {"CREATE CONCEPT 'O ne' AS ()", "exists already"},
        {"ALTER CONCEPT vehicel ADD (a)", "there is no concept vehicel"},
        {"DROP CONCEPT vehicle", "is built in"},
        {"CREATE CONCEPT a AS (b) WHERE x) OR (true", "a bracket without its partner"},
        {"CREATE CONCEPT a AS (b) WHERE x IN (FROM t)", "a subquery"},
        {"CREATE CONCEPT a AS (b) WHERE x > lag(x) OVER ()", "more than one row"},
        {"CREATE CONCEPT a AS (b) WHERE x = $1", "the parameter $1"},
        {"CREATE CONCEPT a AS (b) WHERE x = = 1", "syntax error"},
    };
    run_all(*state, steps, COUNT_OF(steps));
    for (int level = 3; level <= 100; level++) {
        char sql[64];
        snprintf(sql, sizeof sql, "CREATE CONCEPT c%d AS (c%d)", level, level - 1);
        run(*state, sql, level == 100 ? "more than 100 levels deep" : NULL);
    }
}

static void conditions_that_cannot_be_tested(void **state)
{
    static const step steps[] = {
        {"CREATE TABLE t AS SELECT 'car' AS label, 'car' AS other_label, 'black' AS color"},
        {"CREATE CONCEPT black_car AS (car) WHERE color = 'black'"},
        {"SELECT is_a(other_label, 'black_car') FROM t", "other_label has no columns of its own"},
        {"SELECT is_a('car', 'black_car') FROM t", "'car' has no columns of its own"},
        {"CREATE MACRO m(label) AS is_a(label, 'black_car')", "parameter label has no columns"},
        {"CREATE MACRO m(color) AS is_a(label, 'black_car')", "the parameter color would hide"},
        {"SELECT [is_a(label, 'black_car') FOR label IN ['car']] FROM t", "the parameter label"},
        {"SELECT list_filter(['x'], color -> is_a(label, 'black_car')) FROM t", "hides the column"},
        {"SELECT is_a(label, color || '_car') FROM t", "black_car has a condition"},
        {"SELECT is_a(label, 'black_car') FROM (SELECT label FROM t)", "\"color\" not found"},
        {"CREATE VIEW v AS FROM t WHERE is_a(label, 'black_car')"},
        {"CREATE MACRO m() AS TABLE FROM t WHERE is_a(label, 'red_car')"},
        {"CREATE OR REPLACE CONCEPT black_car AS (car) WHERE color = 'gray'"},
        {"CREATE CONCEPT red_car AS (car) WHERE color = 'red'"},
        {"FROM v", "older than the condition"},
        {"FROM m()", "red_car has a condition"},
        {"CREATE CONCEPT p AS (car) WHERE is_a(label, 'q')"},
        {"CREATE CONCEPT q AS (car) WHERE NOT is_a(label, 'p')"},
        {"SELECT is_a(label, 'p') FROM t", "a cycle of concepts: p -> q -> p"},
        {"SELECT sightline_is_a('car', 'red_car', ['color = ''red''', NULL], [])", "a condition"},
    };
    run_all(*state, steps, COUNT_OF(steps));
}

static void a_bad_file_changes_nothing(void **state)
{
    static const step texts[] = {
        {":a r:subClassOf :b\n:c :d :e .", ", line 3: expected a dot"},
        {":a r:subClassOf :b . :b r:subClassOf :a .", "a cycle of concepts: "},
        {":a s:member :b ; s:condition 'true) OR (true' .", "line 2: a condition cannot have"},
        {":a s:member :b ; s:condition '1; DROP TABLE t' .", ", line 2: "},
        {":a s:member :b ; s:condition 'x.not(1)' .", "calls a function"},
        {"<u:%20> r:subClassOf :b .", "needs an rdfs:label"},
    };
    char path[] = "/tmp/concepts-XXXXXX";
    close(mkstemp(path));
    char sql[64];
    snprintf(sql, sizeof sql, "IMPORT CONCEPTS FROM '%s'", path);
    run(*state, sql, "has no classes");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        FILE *file = fopen(path, "w");
        assert_non_null(file);
        fprintf(file,
                "PREFIX r: <http://www.w3.org/2000/01/rdf-schema#> PREFIX : <u:> "
                "PREFIX s: <urn:sightline:vocabulary:> :new r:subClassOf :vehicle .\n%s",
                texts[i][0]);
        assert_int_equal(fclose(file), 0);
        run(*state, sql, texts[i][1]);
        run(*state, "ALTER CONCEPT new ADD (a)", "there is no concept new");
    }
    unlink(path);
}

static void places_that_cannot_be_used(void **state)
{
    static const step steps[] = {
        {"EXPORT CONCEPTS TO 'no/such/folder.ttl'", "no/such/folder.ttl"},
        {"IMPORT CONCEPTS FROM 'no/such/file.ttl'", "no/such/file.ttl"},
        {"CREATE MODEL m FROM 'no/such/file.onnx'", "no/such/file.onnx"},
        {"CREATE MODEL m FROM 'x://host/m.onnx'", "and no other URL"},
        {"CREATE MODEL m FROM 'hf://a/b/../../m.onnx'", "not that of an ONNX file"},
        {"CREATE MODEL m FROM 'hf://a/b/model.pkl'", "not that of an ONNX file"},
        {"CREATE MODEL m FROM 'm.onnx' WITH (knd = 'x')", "knd"},
        {"SET enable_external_access = false"},
        {"EXPORT CONCEPTS TO 'out.ttl'", "enable_external_access"},
        {"CREATE MODEL m FROM 'm.onnx'", "enable_external_access"},
    };
    assert_int_equal(setenv("HF_ENDPOINT", "none://", 1), 0);
    run_all(*state, steps, COUNT_OF(steps));
}

static int open_database(void **state)
{
    struct sightline_error error;
    return sightline_open(NULL, (struct sightline **)state, &error) != SIGHTLINE_OK;
}

static int close_database(void **state)
{
    sightline_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_concepts),
        cmocka_unit_test(conditions_that_cannot_be_tested),
        cmocka_unit_test(a_bad_file_changes_nothing),
        cmocka_unit_test(places_that_cannot_be_used),
    };
    return cmocka_run_group_tests(tests, open_database, close_database);
}
