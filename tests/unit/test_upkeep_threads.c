/* Health is asked for, and backups are taken, while rows come and definitions change. */
#include "handles.h"
#include "library_races.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUNDS = 4,
};

struct load {
    struct sightline *db;
    pthread_t thread;
    atomic_bool stopping;
    atomic_int done, failures;
};

static void *ask_for_health(void *context)
{
    struct load *load = context;
    for (json_int_t seen = 0; !load->stopping; nap()) {
        char *text = NULL;
        json_t *health = sightline_health(load->db, &text, NULL) ? NULL : json_loads(text, 0, NULL);
        json_t *source = json_array_get(json_object_get(health, "sources"), 0);
        json_int_t rows = json_integer_value(json_object_get(source, "rows"));
        load->failures += !health || rows < seen || sightline_is_paused(load->db);
        seen = rows;
        json_decref(health);
        free(text);
        load->done++;
    }
    return NULL;
}

static void *insert_rows(void *context)
{
    struct load *load = context;
    for (char sql[64]; !load->stopping; nap()) {
        snprintf(sql, sizeof sql, "INSERT INTO s VALUES (%d)", load->done);
        load->failures += try_sql(load->db, sql).error.status != SIGHTLINE_OK;
        load->done++;
    }
    return NULL;
}

static void start(struct load *load, struct sightline *db, void *(*work)(void *))
{
    *load = (struct load){.db = db};
    assert_int_equal(pthread_create(&load->thread, NULL, work, load), 0);
    while (load->done == 0)
        nap();
}

static void finish(struct load *load)
{
    load->stopping = true;
    pthread_join(load->thread, NULL);
    assert_int_equal(load->failures, 0);
}

static void change_everything(struct sightline *db, const char *folder, int round)
{
    char sql[1024];
    snprintf(sql, sizeof sql,
             "DEPLOY $$ CREATE SOURCE s (ts BIGINT) WITH (retention = %d);"
             "CREATE MATERIALIZED VIEW v AS SELECT count(*) + %d AS n FROM s;"
             "CREATE RULE r ON s WHEN NEW.ts > -%d DO INSERT INTO seen VALUES (NEW.ts);"
             "CREATE SINK k FROM s INTO '%s/k.csv' WITH (batch_rows = %d) $$",
             1000000 + round, round, round, folder, round);
    assert_string_equal(try_sql(db, sql).error.message, "");
    snprintf(sql, sizeof sql, "BACKUP TO '%s/copy.db' WITH (overwrite = true)", folder);
    assert_string_equal(try_sql(db, sql).error.message, "");
}

static void test_changes_under_load(void **state)
{
    (void)state;
    char folder[] = "/tmp/sightline-upkeep-XXXXXX";
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/site.db", folder);
    struct sightline *db = NULL;
    struct load askers[2];
    struct load writer;
    assert_int_equal(sightline_open(path, &db, NULL), SIGHTLINE_OK);
    assert_int_equal(sightline_set_disk_reserve(db, "1 KB", NULL), SIGHTLINE_OK);
    start(&askers[0], db, ask_for_health);
    start(&askers[1], db, ask_for_health);
    run(db, "CREATE TABLE seen (ts BIGINT)");
    change_everything(db, folder, 1);
    start(&writer, connect_to(db), insert_rows);
    for (int round = 2; round <= ROUNDS; round++)
        change_everything(db, folder, round);
    finish(&writer);
    sightline_close(writer.db);

    char rows[64];
    snprintf(rows, sizeof rows, "%d,%d,%d", writer.done, writer.done, writer.done + ROUNDS);
    await_rows(db, "SELECT count(*), count(DISTINCT ts), (FROM v) FROM seen", rows);
    finish(&askers[0]);
    finish(&askers[1]);
    sightline_close(db);
    const char *const names[] = {"site.db", "copy.db", "k.csv"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        assert_int_equal(unlink(path), 0);
    }
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_changes_under_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
