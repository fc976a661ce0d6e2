/* What CREATE RULE refuses, and where it points, through the public API. */
#include "base/array.h"
#include "base/files.h"
#include "sightline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LOG "DO INSERT INTO log VALUES (NEW.ts, NEW.k)"

static const char *const setting[] = {
    "CREATE SOURCE s (ts INT, k TEXT, v INT)",
    "CREATE SOURCE t (ts TIMESTAMP, name TEXT COLLATE NOCASE)",
    "CREATE TABLE log (ts INT, k TEXT)",
    "CREATE TABLE keyed (k TEXT PRIMARY KEY, n INT)",
    "CREATE TEMP TABLE scratch (ts INT)",
    "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM s",
    "CREATE MATERIALIZED VIEW timeless AS SELECT k FROM s",
    "CREATE MACRO chosen() AS getvariable('x')",
    "ATTACH ':memory:' AS other",
    "CREATE TABLE other.o (n INT)",
};

/* The error belongs at the ^. */
static const struct {
    const char *rule, *message;
} refusals[] = {
    {"ON ^nothing " LOG, "there is no source or materialized view nothing"},
    {"ON ^log " LOG, "there is no source or materialized view log"},
    {"ON ^total " LOG, "total is kept in place"},
    {"ON s WHEN ^" LOG, "expected a condition"},
    {"ON s WHEN NEW.v > 1^) OR (true " LOG, "expected DO"},
    {"ON s WHEN 'é' = NEW.k AND ^NEW.author = 'x' " LOG, "column named \"author\""},
    {"ON s WHEN ^NEW.k " LOG, "must be true or false, and its type is VARCHAR"},
    {"ON s WHEN NEW.v > ^sum(NEW.v) " LOG, "cannot contain aggregates"},
    {"ON s WHEN NEW.v = 1 ^1 " LOG, "syntax error"},
    {"ON s WHEN NEW.v = ^$1 " LOG, "no value is given for the parameter"},
    {"ON s WHEN NEW.v IN (FROM ^missing) " LOG, "missing does not exist"},
    {"ON s WHEN NEW.v IN (FROM ^scratch) " LOG, "cannot read scratch, which is temporary"},
    {"ON s WHEN NEW.v = ^chosen() " LOG, "cannot read a variable"},
    {"ON s WHEN EXISTS (FROM ^'clip.mp4') " LOG, "cannot read a video"},
    {"ON s COOLDOWN ^INTERVAL 5 MINUTES " LOG, "ts, a number, so COOLDOWN takes a number"},
    {"ON s COOLDOWN ^0 " LOG, "a number above 0"},
    {"ON s COOLDOWN ^NEW.v " LOG, "must be a constant"},
    {"ON s COOLDOWN 5 PER (k, ^nope) " LOG, "\"nope\" not found"},
    {"ON s COOLDOWN 5 PER ^k " LOG, "keys in parentheses"},
    {"ON t COOLDOWN ^5 DO NOTIFY 'stdout'", "ts, a timestamp, so COOLDOWN takes a length"},
    {"ON t COOLDOWN '1 hour' PER (ts, ^name) DO NOTIFY 'stdout'", "cannot have a collation"},
    {"ON timeless ^COOLDOWN 5 DO NOTIFY 'stdout'", "timeless has none"},
    {"ON s WITH (^priority = 0.5) " LOG, "priority must be a whole number"},
    {"ON s WITH (^format = 'csv') " LOG, "has no option format"},
    {"ON s DO ^DELETE FROM log", "expected INSERT, NOTIFY or SAVE CLIP"},
    {"ON s DO SAVE CLIP INTO ^''", "a folder on this machine"},
    {"ON s DO INSERT INTO ^missing VALUES (1)", "there is no table or source missing"},
    {"ON s DO INSERT INTO ^timeless VALUES (1)", "cannot insert into the materialized view"},
    {"ON s DO INSERT INTO ^scratch VALUES (1)", "which is temporary"},
    {"ON s DO INSERT INTO ^other.o VALUES (1)", "other.o in this database"},
    {"ON s DO INSERT INTO ^sightline_store.objects VALUES (1, '')", "the schema sightline_store"},
    {"ON s DO INSERT INTO log (ts, ^nope) VALUES (1, 2)", "log has no column nope"},
    {"ON s DO INSERT INTO log (ts, ^TS) VALUES (1, 2)", "given twice"},
    {"ON s DO INSERT INTO log VALUES (1, 'a'), ^(2)", "1 value is given for 2 columns of log"},
    {"ON s DO INSERT INTO log ^SELECT NEW.*", "3 values are given for 2 columns"},
    {"ON s DO INSERT INTO log VALUES (1, ^NEW.nope)", "column named \"nope\""},
    {"ON s DO INSERT INTO log SELECT count(*), ^nope FROM s", "\"nope\" not found"},
    {"ON s DO INSERT INTO log VALUES (1, 'a') ^RETURNING *", "cannot have RETURNING"},
    {"ON s DO INSERT INTO log VALUES (1, 'a') ^ON CONFLICT DO NOTHING", "no UNIQUE/PRIMARY KEY"},
    {"ON s DO INSERT INTO keyed VALUES ('', 1) ^ON CONFLICT DO UPDATE SET n = nope", "\"nope\""},
    {"ON s DO INSERT ^OR IGNORE INTO t (ts) VALUES (now())", "a source has no key"},
    {"ON s DO INSERT INTO ^s SELECT NEW.*", "cycle: rule r -> source s -> rule r"},
    {"ON s DO NOTIFY ^'gopher://127.0.0.1'", "cannot write to"},
    {"ON s DO NOTIFY 'stdout' WITH (^start = 'earliest')", "start is not for a rule"},
    {"ON s DO NOTIFY 'stdout' WITH (^colour = 1)", "has no option colour"},
};

static enum sightline_status run(struct sightline *db, const char *sql,
                                 struct sightline_error *error)
{
    struct sightline_result *result = NULL;
    enum sightline_status status = sightline_query(db, sql, strlen(sql), &result, error);
    sightline_result_free(result);
    return status;
}

static void errors_point_at_the_place_and_leave_nothing(void **state)
{
    (void)state;
    struct sightline *db = NULL;
    struct sightline_error error;
    int wrong = 0;
    assert_int_equal(sightline_open(NULL, &db, NULL), SIGHTLINE_OK);
    for (size_t i = 0; i < COUNT_OF(setting); i++)
        assert_int_equal(run(db, setting[i], NULL), SIGHTLINE_OK);
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        char *sql = path_format("/* first */ CREATE RULE r %s", refusals[i].rule);
        assert_non_null(sql);
        char *caret = strchr(sql, '^');
        memmove(caret, caret + 1, strlen(caret));
        assert_int_not_equal(run(db, sql, &error), SIGHTLINE_OK);
        if (!strstr(error.message, refusals[i].message) || error.position != caret - sql) {
            print_error("%s\n  at %td, not %td: %s\n", sql, error.position, caret - sql,
                        error.message);
            wrong++;
        }
        free(sql);
    }
    assert_int_equal(run(db, "CREATE RULE r ON s " LOG, NULL), SIGHTLINE_OK);
    sightline_close(db);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_point_at_the_place_and_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
