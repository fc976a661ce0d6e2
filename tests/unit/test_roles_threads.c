/* Roles while definitions change: what one session does must not widen what another may do. */
#include "base/array.h"
#include "library_races.h"
#include "roles.h"

static void a_writer_leaves_alone_what_an_admins_work_depends_on(void **state)
{
    const struct roles *roles = *state;
    run_all(roles->writer,
            "CREATE MACRO place() AS 'canary.csv'; CREATE TABLE names (ts INT, name TEXT);"
            "CREATE TABLE log (path TEXT); CREATE SOURCE s (ts INT); CREATE SOURCE asked (ts INT);"
            "CREATE MATERIALIZED VIEW v AS FROM s; CREATE SOURCE free (ts INT)");
    run_all(
        roles->admin,
        "CREATE MACRO load() AS TABLE FROM read_csv(place());"
        "CREATE SINK k FROM v INTO 'out.csv';"
        "CREATE RULE shoot ON asked DO INSERT INTO log SELECT "
        "  snapshot('gate', TIMESTAMP '2026-01-05', path := name) FROM names WHERE ts = NEW.ts");
    refuse(roles->writer, "CREATE OR REPLACE MACRO place() AS 'other.csv'",
           "the macro load depends on");
    refuse(roles->writer, "DROP SOURCE s CASCADE", "the sink k depends on");
    refuse(roles->writer, "REFRESH MATERIALIZED VIEW v", "the sink k depends on");
    refuse(roles->writer, "DROP SINK k", "changing the sink k");
    refuse(roles->writer, "ALTER RULE shoot DISABLE", "changing the rule shoot");
    refuse(roles->writer, "DROP TABLE log", "the rule shoot depends on");
    refuse(roles->writer, "INSERT INTO names VALUES (1, 'x.jpg')", "takes paths or URLs");
    refuse(roles->writer, "CREATE RULE r ON free DO INSERT INTO asked VALUES (1)", "takes paths");
    struct sightline_option format = {"format", "json"};
    struct sightline_rows rows = {.source = "asked",
                                  .text = "{\"ts\": 1}",
                                  .length = 9,
                                  .options = &format,
                                  .option_count = 1};
    assert_int_equal(sightline_ingest(roles->writer, &rows, NULL, NULL), SIGHTLINE_ERROR_DENIED);
    rows.source = "s";
    assert_int_equal(sightline_ingest(roles->reader, &rows, NULL, NULL), SIGHTLINE_ERROR_DENIED);
    assert_int_equal(sightline_ingest(roles->writer, &rows, NULL, NULL), SIGHTLINE_OK);
    run_all(roles->admin, "DROP SINK k; DROP RULE shoot; DROP MACRO TABLE load");
    run_all(roles->writer,
            "DROP SOURCE s CASCADE; INSERT INTO names VALUES (1, ''); DROP MACRO place");
}

static void an_admin_cannot_lend_rights_to_a_writers_rule(void **state)
{
    struct roles *roles = *state;
    run_all(
        roles->writer,
        "CREATE SOURCE s (ts INT); CREATE TABLE loot (song TEXT); CREATE TABLE cameras (url TEXT);"
        "CREATE VIEW inner_view AS SELECT 'x' AS song; CREATE VIEW v AS FROM inner_view;"
        "CREATE RULE r ON s DO INSERT INTO loot FROM v UNION ALL FROM cameras");
    roles_disconnect(roles);
    roles_connect(roles);
    refuse(roles->admin, "CREATE OR REPLACE VIEW inner_view AS SELECT song FROM 'canary.csv'",
           "the rule r was made by a writer and uses inner_view");
    refuse(roles->admin, "CREATE SOURCE c FROM (FROM cameras)",
           "made by a writer and uses cameras");
    refuse(roles->admin,
           "CREATE MATERIALIZED VIEW m AS SELECT snapshot('a', TIMESTAMP '2026-01-05', path := "
           "song) FROM s, loot",
           "its rows would choose paths");
    run(roles->admin, "CREATE OR REPLACE VIEW inner_view AS SELECT 'y' AS song");
    run(roles->admin, "CREATE OR REPLACE RULE r ON s DO INSERT INTO loot FROM v");
    run(roles->writer, "CREATE OR REPLACE RULE r ON s DO INSERT INTO loot FROM v LIMIT 1");
    refuse(roles->admin, "CREATE OR REPLACE VIEW v AS SELECT song FROM 'canary.csv'",
           "by a writer");
    run(roles->admin, "CREATE OR REPLACE RULE r ON s DO INSERT INTO loot FROM v");
    run(roles->admin, "CREATE OR REPLACE VIEW inner_view AS SELECT song FROM 'canary.csv'");
}

static void transactions_and_prepared_statements_are_checked_as_they_run(void **state)
{
    const struct roles *roles = *state;
    run_all(roles->admin,
            "CREATE VIEW v AS SELECT 'x' AS song; CREATE VIEW w AS FROM 'canary.csv'");
    run(roles->reader, "PREPARE p AS FROM v");
    expect(roles->reader, "EXECUTE p", "x");
    run(roles->admin, "CREATE OR REPLACE VIEW v AS SELECT song FROM 'canary.csv'");
    refuse(roles->reader, "EXECUTE p", "in the view v");
    refuse(roles->reader, "EXPLAIN ANALYZE EXECUTE P", "in the view v");

    run_all(roles->writer, "BEGIN; CREATE MACRO one() AS 1; SELECT one()");
    run(roles->admin, "CREATE OR REPLACE VIEW w AS SELECT 'x'");
    expect(roles->reader, "FROM w", "x");
    refuse(roles->writer, "FROM w", "in the view w"); /* which is still the old one there */
    assert_failure(try_sql(roles->writer, "SELECT error('no')"), SIGHTLINE_ERROR_SQL, "no");
    run(roles->writer, "ROLLBACK");
    expect(roles->writer, "FROM w", "x");

    run_all(roles->admin, "BEGIN; CREATE OR REPLACE VIEW w AS FROM 'canary.csv'");
    expect(roles->reader, "FROM w", "x");
    run(roles->admin, "COMMIT");
    refuse(roles->reader, "FROM w", "in the view w");
}

struct prober {
    struct sightline *db;
    pthread_t thread;
    const atomic_bool *stops;
    atomic_int shown, refused, wrong;
};

static void *probe(void *context)
{
    struct prober *prober = context;
    while (!*prober->stops) {
        struct outcome outcome = try_sql(prober->db, "FROM v");
        if (outcome.error.status == SIGHTLINE_ERROR_DENIED)
            prober->refused++;
        else if (strcmp(outcome.text, "x") == 0)
            prober->shown++;
        else
            prober->wrong++;
    }
    return NULL;
}

static void await_more(const atomic_int *count)
{
    int before = *count;
    for (int i = 0; i < 60000 && *count <= before + 1; i++)
        nap();
}

static void a_view_that_changes_under_a_query_shows_no_file(void **state)
{
    const struct roles *roles = *state;
    atomic_bool stops = false;
    struct prober probers[] = {{.db = roles->reader, .stops = &stops},
                               {.db = roles->writer, .stops = &stops}};
    run(roles->admin, "CREATE VIEW v AS SELECT 'x'");
    for (size_t i = 0; i < COUNT_OF(probers); i++)
        assert_int_equal(pthread_create(&probers[i].thread, NULL, probe, &probers[i]), 0);
    for (int round = 0; round < 6; round++) {
        await_more(&probers[0].shown);
        run(roles->admin, "CREATE OR REPLACE VIEW v AS FROM 'canary.csv'");
        await_more(&probers[0].refused);
        run(roles->admin, "CREATE OR REPLACE VIEW v AS SELECT 'x'");
    }
    stops = true;
    for (size_t i = 0; i < COUNT_OF(probers); i++)
        pthread_join(probers[i].thread, NULL);
    assert_int_equal(probers[0].wrong + probers[1].wrong, 0);
    assert_true(probers[0].shown > 0 && probers[0].refused > 0);
}

static void a_token_gives_its_role_until_it_ends(void **state)
{
    const struct roles *roles = *state;
    enum sightline_role role = SIGHTLINE_ROLE_ADMIN;
    struct sightline_error error;
    assert_false(sightline_has_tokens(roles->admin));
    struct outcome first = try_sql(roles->admin, "CREATE TOKEN t ROLE writer");
    assert_int_equal(sightline_authenticate(roles->reader, first.text, &role, NULL), SIGHTLINE_OK);
    assert_int_equal(role, SIGHTLINE_ROLE_WRITER);
    assert_int_equal(sightline_authenticate(roles->reader, "", &role, NULL),
                     SIGHTLINE_ERROR_DENIED);
    struct outcome second = try_sql(
        roles->admin, "CREATE OR REPLACE TOKEN t ROLE reader WITH (expires = '1 millisecond')");
    assert_int_equal(sightline_authenticate(roles->reader, first.text, &role, NULL),
                     SIGHTLINE_ERROR_DENIED);
    for (int i = 0; i < 1000 && !sightline_authenticate(roles->reader, second.text, &role, &error);
         i++)
        nap();
    assert_string_equal(error.message, "the token has expired");
    assert_true(sightline_has_tokens(roles->reader));
    run(roles->admin, "DROP TOKEN t");
    assert_false(sightline_has_tokens(roles->reader));
}

int main(void)
{
#define WITH_ROLES(test) cmocka_unit_test_setup_teardown(test, open_roles, close_roles)
    const struct CMUnitTest tests[] = {
        WITH_ROLES(a_writer_leaves_alone_what_an_admins_work_depends_on),
        WITH_ROLES(an_admin_cannot_lend_rights_to_a_writers_rule),
        WITH_ROLES(transactions_and_prepared_statements_are_checked_as_they_run),
        WITH_ROLES(a_view_that_changes_under_a_query_shows_no_file),
        WITH_ROLES(a_token_gives_its_role_until_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
