/* Which role each statement needs. */
#include "base/array.h"
#include "roles.h"
#include "stream/access/functions.h"

#ifdef __linux__
#include <sys/inotify.h>
#endif

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long statements take two lines */
static const char site[] =
    "CREATE TABLE t AS SELECT 1 AS a, 'x.y' AS b, DATE '2026-01-05' AS day, {f: 1} AS s;"
    "CREATE SEQUENCE numbers; CREATE SCHEMA other; CREATE TABLE other.u (a INT);"
    "CREATE SOURCE seen (camera TEXT, ts TIMESTAMP, track_id BIGINT, label TEXT,"
    "  box STRUCT(x DOUBLE, y DOUBLE, w DOUBLE, h DOUBLE));"
    "INSERT INTO seen VALUES ('gate', '2026-01-05', 1, 'car', {x: 1, y: 1, w: 2, h: 2});"
    "CREATE ZONE door AS 'LINESTRING(0 0, 9 9)';"
    "CREATE VIEW plain AS SELECT a FROM t; CREATE VIEW numbered AS SELECT nextval('numbers');"
    "CREATE VIEW of_file AS FROM 'canary.csv'; CREATE VIEW over_file AS FROM of_file;"
    "CREATE VIEW other.deep AS FROM read_csv('canary.csv');"
    "CREATE MACRO twice(x) AS 2 * x; CREATE MACRO song() AS (SELECT song FROM over_file);"
    "CREATE MACRO either(x) AS x, (x, y) AS (SELECT song FROM 'canary.csv');"
    "CREATE MACRO lines(path) AS TABLE FROM read_text(path);"
    "CREATE MACRO all_of(rel) AS TABLE FROM query_table(rel);"
    "CREATE MACRO again(n, r) AS TABLE FROM all_of(r);"
    "CREATE MACRO usual(rel := 'canary.csv') AS TABLE FROM query_table(rel);"
    "CREATE MACRO built(x) AS TABLE FROM all_of(x || '.csv');"
    "CREATE MACRO hourly(rel) AS TABLE FROM tumble(rel, ts, INTERVAL 1 HOUR);"
    "CREATE TABLE defaulted (a INT, b TEXT DEFAULT current_setting('threads'));"
    "CREATE TABLE checked (a INT CHECK (a < current_setting('threads')));"
    "CREATE TABLE computed (a INT, b AS (current_setting('threads')));"
    "CREATE SOURCE stamped (ts INT, b TEXT DEFAULT current_setting('threads'));"
    "CREATE SOURCE from_file FROM 'canary.csv' WITH (time = 'n');"
    "CREATE MATERIALIZED VIEW urgent WITH (priority = 5) AS FROM from_file;"
    "ATTACH ':memory:' AS spare; CREATE TABLE spare.kept (a INT)";

static const char *const for_readers[] = {
    "SELECT t.a, t.s.f, 'canary.csv', (t.a), [t.a, t.a] FROM t, other.u AS v, main.plain p ORDER "
    "BY t.a, t.b",
    "FROM site.main.t JOIN plain USING (a) WHERE b IN ('a.csv', 'b/c') AND t.a IS NOT DISTINCT "
    "FROM t.a",
    "SELECT extract(year FROM t.day), trim('x' FROM t.b), substring(t.b FROM t.a) FROM t",
    "WITH frames(n) AS (VALUES (1)), query(m) AS (SELECT 2) FROM frames, query, (VALUES ('a.csv'), "
    "('b.csv')) v(x)",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r",
    "SELECT a::DECIMAL(4, 1), CAST(s AS STRUCT(f INT)), b.upper(), if(a > 0, 1, 2), ifnull(a, 1), "
    "date(day) FROM t",
    "SELECT list_transform([1], lambda x: twice(x)), list_filter([1], x -> x > t.a), COLUMNS('a') "
    "FROM t",
    "SELECT * EXCLUDE (b) REPLACE (a + 1 AS a), sum(a) FILTER (a > 0) OVER (ORDER BY a) FROM t",
    "SELECT histogram(a), percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM t GROUP BY ROLLUP "
    "(b)",
    "FROM range(2) r(i), unnest([1]) u(j), LATERAL (SELECT r.i), x: t",
    "PIVOT t ON b USING sum(a)",
    "FROM (UNPIVOT (SELECT 1 AS \"1/2\", 2 AS \"3/4\") ON \"1/2\", \"3/4\")",
    "(SELECT 1) UNION (SELECT 2)",
    "TABLE t",
    "VALUES (1)",
    "SUMMARIZE t",
    "DESCRIBE t",
    "DESCRIBE seen",
    "DESCRIBE SELECT 1",
    "SHOW t",
    "SHOW TABLES",
    "SHOW ALL TABLES",
    "SHOW TABLES FROM other",
    "SHOW SOURCES",
    "SHOW MATERIALIZED VIEWS",
    "SHOW SINKS",
    "SHOW RULES",
    "SHOW ZONES",
    "SHOW CONCEPTS",
    "SHOW MODELS",
    "SHOW CAMERAS",
    "FROM cameras()",
    "SHOW LIBRARY",
    "SHOW CREATE MACRO heatmap",
    "SHOW CREATE SOURCE from_file",
    "EXPLAIN ANALYZE FROM seen",
    "EXPLAIN (FORMAT json) FROM t",
    "EXPLAIN MATERIALIZED VIEW urgent",
    "FROM from_file, urgent, defaulted, checked, stamped, sightline.rejected",
    "FROM information_schema.columns, duckdb_views(), duckdb_keywords() LIMIT 1",
    "FROM tumble(seen, ts, INTERVAL 1 MINUTE)",
    "FROM crossings(seen, 'door') WHERE is_a(label, 'vehicle')",
    "FROM heatmap((FROM seen WHERE false), radius := 3)",
    "SELECT snapshot(camera, ts, width := 99, blur := true), clip(camera, ts, ts) FROM seen "
    "WHERE false",
    "FROM seen MATCH_RECOGNIZE (ORDER BY ts MEASURES count(*) AS n PATTERN (a b) DEFINE b AS "
    "b.track_id > twice(a.track_id))",
    "FROM all_of(t)",
    "FROM again(1, 'other.u')",
    "FROM usual(rel := t)",
    "FROM hourly((FROM seen))",
    "FROM histogram(t, a)",
    "BEGIN",
    "FROM t",
    "COMMIT",
    "PREPARE p AS SELECT $1::INT FROM t",
    "EXECUTE p(1)",
    "DEALLOCATE p",
};

/* In an order in which each works. */
static const char *const for_writers[] = {
    "SELECT nextval('numbers')",
    "FROM numbered",
    "CREATE TABLE frames (a INT PRIMARY KEY, price DECIMAL(5, 2) DEFAULT 1 CHECK (price > 0))",
    "INSERT INTO frames (a) VALUES (1) ON CONFLICT DO UPDATE SET price = excluded.price",
    "WITH n AS (SELECT 2) INSERT INTO frames (a) FROM n",
    "UPDATE frames f SET price = t.a FROM t WHERE t.a = f.a",
    "MERGE INTO frames f USING t ON f.a = t.a WHEN MATCHED THEN UPDATE SET price = 3",
    "DELETE FROM frames USING t WHERE frames.a = t.a",
    "EXPLAIN ANALYZE DELETE FROM frames",
    "TRUNCATE frames",
    "PREPARE add AS INSERT INTO other.u VALUES ($1)",
    "ALTER TABLE frames ADD COLUMN c INT",
    "ALTER TABLE frames RENAME TO mine",
    "CREATE INDEX by_c ON mine (c)",
    "DROP INDEX by_c",
    "DROP TABLE mine",
    "CREATE OR REPLACE VIEW mine(x) AS SELECT twice(a) FROM all_of(t)",
    "DROP VIEW mine",
    "CREATE MACRO thrice(x, y := 3) AS x * y",
    "DROP MACRO thrice",
    "CREATE ZONE yard AS 'POLYGON((0 0, 9 0, 9 9, 0 0))'",
    "DROP ZONE yard",
    "CREATE CONCEPT big AS (bus) WHERE box.w > twice(5)",
    "ALTER CONCEPT big ADD (truck)",
    "DROP CONCEPT big",
    "CREATE SOURCE fed (ts INT, v TEXT DEFAULT 'a') WITH (lateness = 1, priority = -1)",
    "CREATE MATERIALIZED VIEW counts WITH (latency = '1 second') AS FROM crossings(seen, 'door')",
    "CREATE RULE keep ON fed WHEN NEW.ts > 0 COOLDOWN 5 PER (v) DO INSERT INTO other.u (a) VALUES "
    "(NEW.ts)",
    "INSERT INTO fed (ts) VALUES (1)",
    "ALTER SOURCE fed ADVANCE TO 5",
    "FROM fed EMIT CHANGES LIMIT 1",
    "ALTER SOURCE fed SET (shed_first = 'twice(ts) > 4')",
    "ALTER SOURCE fed RESET (priority)",
    "CREATE OR REPLACE MATERIALIZED VIEW counts AS FROM crossings(seen)",
    "CREATE RULE tell ON seen DO NOTIFY 'console'",
    "DROP RULE tell",
    "ALTER RULE keep DISABLE",
    "REFRESH MATERIALIZED VIEW counts",
    "DELETE FROM sightline.rejected",
    "DROP MATERIALIZED VIEW counts",
    "DROP SOURCE fed CASCADE",
};

/* Each of these gives an admin the canary, so none is refused for being nonsense. */
static const char *const reading_the_canary[] = {
    "FROM 'canary.csv'",
    "FROM \"canary.csv\"",
    "FROM canary.csv",
    "FROM canary . /* */ \"csv\"",
    "FROM $$canary.csv$$",
    "FROM e'canary\\x2ecsv'",
    "FROM 'canary'\n'.csv'",
    "FROM 'c*.csv'",
    "TABLE canary.csv",
    "FROM ONLY (canary.csv)",
    "FROM x: canary.csv",
    "FROM t, canary.csv",
    "FROM (canary.csv CROSS JOIN t)",
    "FROM t JOIN plain ON (SELECT true), canary.csv",
    "FROM t AS \"where\", canary.csv",
    "FROM t JOIN plain ON NULL::UNION(a INT) IS NULL, canary.csv",
    "FROM t JOIN plain ON ({\"where\": true}).where, canary.csv",
    "SELECT 1 AS case, song FROM canary.csv",
    "SELECT DISTINCT song FROM canary.csv",
    "SELECT trim((SELECT song FROM canary.csv))",
    "SUMMARIZE canary.csv",
    "PIVOT canary.csv ON n",
    "FROM (UNPIVOT canary.csv ON n)",
    "WITH t AS (FROM 'canary.csv') FROM t",
    "FROM (WITH of_file AS (SELECT 1) FROM of_file), of_file",
    "FROM read_csv('canary.csv')",
    "FROM system.main.\"READ_TEXT\" ('canary.csv')",
    "FROM t, LATERAL read_blob('canary.csv')",
    "FROM query('FROM canary.csv')",
    "FROM query_table('canary.csv')",
    "FROM json_execute_serialized_sql(json_serialize_sql('FROM canary.csv'))",
    "FROM histogram('canary.csv', song)",
    "FROM tumble('canary.csv', n, 1)",
    "FROM of_file",
    "FROM OVER_FILE",
    "FROM site.main.over_file",
    "FROM other.deep",
    "SELECT song()",
    "SELECT either(1, 2)",
    "SELECT (1).either(2)",
    "FROM lines('canary.csv')",
    "FROM all_of('canary.csv')",
    "FROM all_of(canary.csv)",
    "FROM all_of(of_file)",
    "FROM all_of('canary' || '.csv')",
    "FROM all_of(['canary.csv'])",
    "FROM all_of('\"canary.csv\"')",
    "FROM all_of((FROM 'canary.csv'))",
    "FROM again(r := 'canary.csv', n := 1)",
    "FROM usual()",
    "FROM built('canary')",
};

static const char *const for_admins[] = {
    "FROM films",
    "FROM 'films/'",
    "FROM detect('films')",
    "FROM frames('films')",
    "FROM glob('*')",
    "FROM read_mot('canary.csv')",
    "FROM crossings('films/canary.mp4')",
    "DESCRIBE 'canary.csv'",
    "DESCRIBE canary.csv",
    "DESCRIBE of_file",
    "SHOW of_file",
    "EXPLAIN FROM 'canary.csv'",
    "EXPLAIN (FROM 'canary.csv')",
    "EXPLAIN (ANALYZE) COPY t TO 'made.csv'",
    "EXPLAIN SELECT * FROM seen, 'canary.csv' EMIT CHANGES",
    "SELECT embed('canary.csv')",
    "SELECT embed(b) FROM t",
    "INSERT INTO embed('canary.csv') VALUES (1)",
    "SELECT snapshot('gate', now(), recording := 'films/canary.mp4')",
    "SELECT clip('gate', now(), now(), path := 'made.mp4')",
    "SELECT crop('gate', now(), 1, folder := b) FROM t",
    "FROM heatmap(seen, path := 'made.png')",
    "FROM heatmap(seen, NULL, NULL, 'films/canary.mp4')",
    "SELECT sightline_snapshot('gate', now(), 1, 1, NULL, ['rec' || 'ording', 'films'])",
    "SELECT sightline_machine('{}', [], 1, 1)",
    "FROM sightline_rows(0)",
    "FROM seen MATCH_RECOGNIZE (ORDER BY ts MEASURES 1 AS n PATTERN (a b) DEFINE b AS b.label = "
    "a.label || song())",
    "SELECT list_transform([1], x -> current_setting('threads'))",
    "SELECT DISTINCT ON (a) current_setting('threads') FROM t",
    "SELECT 'threads'.current_setting()",
    "SELECT json_serialize_plan('FROM canary.csv')",
    "FROM computed",
    "INSERT INTO defaulted (a) VALUES (1)",
    "UPDATE checked SET a = 0",
    "INSERT INTO stamped (ts) VALUES (1)",
    "INSERT INTO other.u (FROM canary.csv SELECT n)",
    "INSERT INTO other.u AS trim (SELECT n FROM canary.csv)",
    "DELETE FROM other.u USING canary.csv",
    "UPDATE other.u SET a = n FROM canary.csv",
    "WITH x AS (SELECT 1) MERGE INTO other.u USING canary.csv ON a = n WHEN MATCHED THEN DELETE",
    "CREATE TABLE c AS FROM 'canary.csv'",
    "CREATE VIEW c AS FROM of_file",
    "CREATE MACRO c() AS song()",
    "CREATE MACRO c(x := current_setting('threads')) AS x",
    "CREATE MACRO c(r) AS TABLE FROM all_of(r)",
    "CREATE MACRO c(r) AS TABLE FROM query_table(r)",
    "CREATE TABLE c (a TEXT DEFAULT current_setting('threads'))",
    "ALTER TABLE other.u ADD COLUMN b TEXT DEFAULT song()",
    "CREATE CONCEPT c AS (car) WHERE label = song()",
    "PREPARE p AS FROM 'canary.csv'",
    "CREATE MATERIALIZED VIEW c AS FROM seen, of_file",
    "CREATE MATERIALIZED VIEW c AS SELECT snapshot(camera, ts, folder := 'made') FROM seen",
    "CREATE MATERIALIZED VIEW c WITH (priority = 1) AS FROM seen",
    "FROM seen, 'canary.csv' EMIT CHANGES",
    "CREATE SOURCE c FROM 'canary.csv'",
    "CREATE SOURCE c FROM (SELECT 'films' AS url)",
    "CREATE SOURCE c (ts INT, b TEXT DEFAULT song())",
    "CREATE SOURCE c (ts INT) WITH (shed_first = 'song() = 1')",
    "CREATE SOURCE c (ts INT) WITH (record = 'made')",
    "ALTER SOURCE seen ADVANCE TO (SELECT n FROM canary.csv)",
    "CREATE SINK c FROM seen INTO 'made.csv'",
    "CREATE RULE c ON seen DO NOTIFY 'made.csv'",
    "CREATE RULE c ON seen WHEN song() = label DO INSERT INTO other.u VALUES (1)",
    "CREATE RULE c ON seen COOLDOWN INTERVAL 1 SECOND PER (song()) DO INSERT INTO other.u VALUES "
    "(1)",
    "CREATE RULE c ON seen DO INSERT INTO other.u SELECT n FROM 'canary.csv'",
    "CREATE RULE c ON seen DO INSERT INTO defaulted (a) VALUES (1)",
    "DROP SOURCE from_file CASCADE",
    "ALTER SOURCE from_file ADVANCE TO 9",
    "DROP MATERIALIZED VIEW urgent",
    "ALTER SOURCE seen SET (priority = 1)",
    "ALTER SOURCE seen FROM 'canary.csv'",
    "ALTER SOURCE from_file RELOAD",
    "ALTER MATERIALIZED VIEW urgent RESET (priority)",
    "CREATE OR REPLACE SOURCE from_file (n INT)",
    "CREATE MATERIALIZED VIEW c WITH (max_step_time = '1 day') AS FROM seen",
    "BACKUP TO 'made.db'",
    "DEPLOY 'CREATE TABLE c (a INT)'",
    "CREATE RULE c ON seen DO SAVE CLIP INTO 'made'",
    "CREATE RULE c ON seen DO SAVE CLIP",
    "UPDATE sightline.alerts SET clip = 'canary.csv'",
    "CREATE RULE c ON seen DO INSERT INTO sightline.alerts (clip) VALUES ('canary.csv')",
    "CREATE RULE c ON seen DO INSERT INTO other.u (a) canary.csv CROSS JOIN t",
    "CREATE RULE c ON seen DO INSERT INTO other.u (a) (canary.csv CROSS JOIN t)",
    "COMMIT embed('canary.csv')",
    "DEALLOCATE embed('canary.csv')",
    "CREATE MATERIALIZED VIEW c AS DROP ZONE z, embed('canary.csv')",
    "EXPLAIN ANALYZE PREPARE p AS SELECT 1",
    "DROP VIEW of_file",
    "DROP MACRO song",
    "DROP TABLE t CASCADE",
    "COPY t TO 'made.csv'",
    "COPY other.u FROM 'canary.csv'",
    "EXPORT DATABASE 'made'",
    "IMPORT DATABASE 'films'",
    "IMPORT CONCEPTS FROM 'canary.csv'",
    "EXPORT CONCEPTS TO 'made.ttl'",
    "ATTACH 'made.db'",
    "DETACH spare",
    "USE other",
    "FROM spare.kept",
    "CREATE TABLE spare.c (a INT)",
    "INSTALL json",
    "LOAD json",
    "SET threads = 1",
    "RESET threads",
    "SET VARIABLE v = 1",
    "PRAGMA version",
    "CALL range(1)",
    "CHECKPOINT",
    "VACUUM",
    "CREATE SECRET (TYPE http)",
    "CREATE SCHEMA c",
    "CREATE TEMP TABLE c (a INT)",
    "CREATE TABLE temp.c (a INT)",
    "COMMENT ON TABLE t IS 'x'",
    "CREATE MODEL c FROM 'canary.csv'",
    "DROP MODEL c",
    "CREATE TOKEN c ROLE reader",
    "DROP TOKEN c",
    "SHOW TOKENS",
    "FROM duckdb_settings()",
    "FROM pg_settings",
    "FROM duckdb_logs",
    "FROM duckdb_secrets()",
    "FROM pragma_storage_info('t')",
    "FROM sightline_store.objects",
    "FROM site.\"SIGHTLINE_STORE\".progress",
    "FROM all_of('sightline_store.objects')",
    "FROM sightline.site",
    "DELETE FROM sightline.site",
    "INSERT INTO sightline.format VALUES (9)",
    "CREATE TABLE sightline.c (a INT)",
    "CREATE TABLE \"canary.csv\" (a INT)",
    "CREATE TABLE films (a INT)",
    "ALTER TABLE other.u RENAME TO csv_or.csv",
    "CREATE MACRO lower(x) AS x",
    "CREATE MACRO \"+\"(x, y) AS x",
    "CREATE MACRO heatmap(x) AS TABLE SELECT 1",
    "CREATE VIEW duckdb_tables AS SELECT 1",
    "SOMETHING NEW",
};

/* NOLINTEND(bugprone-suspicious-missing-comma) */

static int open_site(void **state)
{
    open_roles(state);
    run_all(((struct roles *)*state)->admin, site);
    return 0;
}

static void readers_can_query(void **state)
{
    const struct roles *roles = *state;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(for_readers); i++)
        failures += count_failure(roles->reader, for_readers[i]);
    assert_int_equal(failures, 0);
}

static void readers_can_use_all_the_library(void **state)
{
    const struct roles *roles = *state;
    struct outcome names = {0};
    struct sightline_result *result = NULL;
    bool has_row = true;
    assert_int_equal(sightline_query(roles->admin, "SHOW LIBRARY", 12, &result, NULL), 0);
    int count = 0;
    while (!sightline_next(result, &has_row, &names.error) && has_row) {
        const char *usage = NULL;
        sightline_get_text(result, 1, &usage, NULL, NULL);
        /* The check comes first, so a table that is missing shows that it has been passed. */
        char sql[300];
        int length = (int)strcspn(usage, ":");
        while (usage[length] && usage[length] != ',')
            length--;
        snprintf(sql, sizeof sql, "FROM %.*s%s", length, usage, usage[length] ? ")" : "");
        assert_failure(try_sql(roles->reader, sql), SIGHTLINE_ERROR_SQL, "does not exist");
        count++;
    }
    sightline_result_free(result);
    assert_true(count > 20);
}

static void writers_can_write_and_readers_cannot(void **state)
{
    const struct roles *roles = *state;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(for_writers); i++)
        failures += count_unrefused(roles->reader, for_writers[i],
                                    "needs the role writer, and this session has reader") +
                    count_failure(roles->writer, for_writers[i]);
    assert_int_equal(failures, 0);
}

static int count_unrefused_of(const struct roles *roles, const char *const *statements,
                              size_t count)
{
    int failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += count_unrefused(roles->reader, statements[i], "needs the role") +
                    count_unrefused(roles->writer, statements[i], "needs the role admin");
    return failures;
}

static void only_admins_touch_files_and_settings(void **state)
{
    const struct roles *roles = *state;
#ifdef __linux__
    char events[4096];
    int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, "canary.csv", IN_OPEN) >= 0);
    assert_true(inotify_add_watch(watch, "films/canary.mp4", IN_OPEN) >= 0);
#endif
    int failures = count_unrefused_of(roles, reading_the_canary, COUNT_OF(reading_the_canary)) +
                   count_unrefused_of(roles, for_admins, COUNT_OF(for_admins));
#ifdef __linux__
    assert_int_equal(read(watch, events, sizeof events), -1);
#endif
    for (size_t i = 0; i < COUNT_OF(reading_the_canary); i++) {
        struct outcome outcome = try_sql(roles->admin, reading_the_canary[i]);
        if (!strstr(outcome.text, CANARY))
            print_error("%s\n    gave no canary: %s\n", reading_the_canary[i],
                        outcome.error.message);
        failures += !strstr(outcome.text, CANARY);
    }
#ifdef __linux__
    assert_true(read(watch, events, sizeof events) > 0);
    close(watch);
#endif
    assert_int_equal(failures, 0);
    expect(roles->admin, "FROM glob('made*')", "");
    assert_int_equal(sightline_render(roles->writer, "films/canary.mp4", "made.mp4", NULL, 0, NULL),
                     SIGHTLINE_ERROR_DENIED);
}

static void a_refusal_names_its_cause_and_place(void **state)
{
    const struct roles *roles = *state;
    static const char *const cases[][3] = {
        {"FROM crossings(seen), read_csv('canary.csv')", "read_csv",
         "the function read_csv needs the role admin, and this session has writer"},
        {"SELECT 1 FROM over_file", "over_file",
         "reading a file or URL, \"canary.csv\", in the view of_file, needs"},
        {"CREATE MATERIALIZED VIEW v AS FROM seen, a.csv", "a.csv",
         "reading a file or URL, a.csv, needs"},
        {"SELECT snapshot('a', now(), path := 'x')", "'x'", "a picture's option path needs"},
        {"create or replace temp view v AS SELECT 1", "create",
         "CREATE OR REPLACE TEMP VIEW needs"},
        {"SELECT cuont(*) FROM t", "cuont", "there is no function cuont; did you mean count?"},
        {"FROM t, st_readosm('canary.csv')", "st_readosm", "there is no function st_readosm"},
        {"FROM canary.zip", "canary", "there is no table canary.zip"},
        {"SELECT (1]", "(", "this bracket is never closed"},
        {"SELECT /* ' */\xC2\xA0"
         "e'\\''",
         "SELECT", "no-break space"},
        {"SELECT 1e5e'\\''", "1e5", "needs a space"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = try_sql(roles->writer, cases[i][0]);
        assert_failure(outcome,
                       strstr(outcome.error.message, "role") ? SIGHTLINE_ERROR_DENIED
                                                             : SIGHTLINE_ERROR_SQL,
                       cases[i][2]);
        assert_int_equal(outcome.error.position, strstr(cases[i][0], cases[i][1]) - cases[i][0]);
    }
}

static void the_condition_of_a_concept_is_followed(void **state)
{
    const struct roles *roles = *state;
    run(roles->admin, "CREATE CONCEPT tuned AS (car) WHERE current_setting('threads') > 0");
    refuse(roles->reader, "SELECT is_a(label, 'tuned') FROM seen", "current_setting");
    run(roles->admin, "DROP CONCEPT tuned");
}

static int count_unlisted(struct sightline *db, const char *sql, json_t *list)
{
    struct sightline_result *result = NULL;
    bool has_row = true;
    int rows = 0;
    int unlisted = 0;
    assert_int_equal(sightline_query(db, sql, strlen(sql), &result, NULL), SIGHTLINE_OK);
    for (; !sightline_next(result, &has_row, NULL) && has_row; rows++) {
        const char *name = NULL;
        sightline_get_text(result, 0, &name, NULL, NULL);
        if (!builtin_class_of(list, name))
            print_error("%s is on no list in src/stream/access/functions.c\n", name);
        unlisted += !builtin_class_of(list, name);
    }
    sightline_result_free(result);
    json_decref(list);
    assert_true(rows > 0);
    return unlisted;
}

static void each_function_and_system_view_has_been_judged(void **state)
{
    struct sightline *db = ((struct roles *)*state)->admin;
    assert_int_equal(
        count_unlisted(db,
                       "SELECT DISTINCT lower(function_name) AS name FROM duckdb_functions() WHERE "
                       "database_name = 'system' AND function_type <> 'pragma' AND name ~ '\\w+'",
                       builtin_functions()) +
            count_unlisted(db, "SELECT view_name FROM duckdb_views() WHERE internal",
                           builtin_views()),
        0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_can_query),
        cmocka_unit_test(readers_can_use_all_the_library),
        cmocka_unit_test(writers_can_write_and_readers_cannot),
        cmocka_unit_test(only_admins_touch_files_and_settings),
        cmocka_unit_test(a_refusal_names_its_cause_and_place),
        cmocka_unit_test(the_condition_of_a_concept_is_followed),
        cmocka_unit_test(each_function_and_system_view_has_been_judged),
    };
    return cmocka_run_group_tests(tests, open_site, close_roles);
}
