/* Publishers, subscribers and statements at once, through the public API. */
#include "handles.h"
#include "library_races.h"

#include <stdlib.h>

enum {
    PUBLISHERS = 4,
    ROWS_EACH = 40,
    ROWS = PUBLISHERS * ROWS_EACH,
    PATIENCE_S = 120,
};

struct party {
    struct sightline *db;
    const char *name;
    int number;
    pthread_t thread;
    struct sightline_subscription *subscription;
    struct sightline_error error;
    long count, sum;
};

static void *publish(void *context)
{
    struct party *party = context;
    for (int i = 0; i < 2 * ROWS_EACH && !party->error.status; i++) {
        char row[32];
        int length = snprintf(row, sizeof row, "1,%d", party->number * ROWS_EACH + i / 2);
        struct sightline_rows rows = {"s", row, (size_t)length, .key = row};
        struct sightline_receipt receipt;
        sightline_ingest(party->db, &rows, &receipt, &party->error);
        party->count += receipt.repeated;
    }
    return NULL;
}

static long value_of(const struct sightline_event *event)
{
    return strtol(strstr(event->json, "\"v\":") + strlen("\"v\":"), NULL, 10);
}

/* Until it holds ROWS rows, or fails. */
static void *listen_to(void *context)
{
    struct party *party = context;
    struct sightline_event event;
    while (party->count < ROWS &&
           !sightline_next_event(party->subscription, PATIENCE_S, &event, &party->error) &&
           event.kind != SIGHTLINE_EVENT_NONE) {
        if (event.kind == SIGHTLINE_EVENT_RESET)
            party->count = party->sum = 0;
        if (event.kind != SIGHTLINE_EVENT_ROW)
            continue;
        long sign = strstr(event.json, "delete") ? -1 : 1;
        party->count += sign;
        party->sum += sign * value_of(&event);
    }
    return NULL;
}

static void start_listening(struct party *party, struct sightline *db, const char *name)
{
    *party = (struct party){.db = db, .name = name};
    assert_int_equal(sightline_subscribe(db, name, "0", NULL, 0, &party->subscription, NULL), 0);
    assert_int_equal(pthread_create(&party->thread, NULL, listen_to, party), 0);
}

static void stop_listening(struct party *party)
{
    pthread_join(party->thread, NULL);
    sightline_subscription_free(party->subscription);
}

static void every_subscriber_gets_each_row_once_while_views_fall_behind(void **state)
{
    static const char *const names[] = {"s", "s", "urgent", "passing", "groups", "groups", "late"};
    struct sightline *db = *state;
    struct party publishers[PUBLISHERS];
    struct party listeners[sizeof names / sizeof *names];
    run(db, "CREATE SOURCE s (ts INT, v INT)");
    run(db, "CREATE MATERIALIZED VIEW urgent WITH (latency = '1 microsecond') AS FROM s");
    run(db, "CREATE MATERIALIZED VIEW passing WITH (retention = 0) AS FROM s");
    run(db, "CREATE MATERIALIZED VIEW groups AS SELECT v, count(*) FROM s GROUP BY v");
    for (size_t i = 0; i < 5; i++)
        start_listening(&listeners[i], db, names[i]);
    for (int i = 0; i < PUBLISHERS; i++) {
        publishers[i] = (struct party){.db = db, .number = i};
        assert_int_equal(pthread_create(&publishers[i].thread, NULL, publish, &publishers[i]), 0);
    }
    run(db, "CREATE MATERIALIZED VIEW late AS SELECT v FROM s");
    start_listening(&listeners[5], db, names[5]);
    start_listening(&listeners[6], db, names[6]);
    run(db, "REFRESH MATERIALIZED VIEW late");
    for (int i = 0; i < PUBLISHERS; i++) {
        pthread_join(publishers[i].thread, NULL);
        assert_string_equal(publishers[i].error.message, "");
        assert_int_equal(publishers[i].count, ROWS_EACH);
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        stop_listening(&listeners[i]);
        assert_string_equal(listeners[i].error.message, "");
        assert_int_equal(listeners[i].count, ROWS);
        assert_int_equal(listeners[i].sum, ROWS * (ROWS - 1) / 2);
    }
}

static void an_interrupt_or_a_drop_ends_the_wait(void **state)
{
    struct sightline *db = *state;
    struct party interrupted;
    struct party orphaned;
    run(db, "CREATE SOURCE s (ts INT, v INT)");
    start_listening(&interrupted, db, "s");
    start_listening(&orphaned, db, "s");
    sightline_subscription_interrupt(interrupted.subscription);
    stop_listening(&interrupted);
    assert_int_equal(interrupted.error.status, SIGHTLINE_ERROR_INTERRUPTED);
    run(db, "DROP SOURCE s");
    stop_listening(&orphaned);
    assert_string_equal(orphaned.error.message, "s has been dropped");
}

static void a_subscriber_that_retention_overtakes_is_told(void **state)
{
    struct sightline *db = *state;
    struct sightline_subscription *subscription = NULL;
    struct sightline_event event;
    struct sightline_error error;
    run(db, "CREATE SOURCE s (ts INT) WITH (retention = 10)");
    assert_int_equal(sightline_subscribe(db, "s", NULL, NULL, 0, &subscription, NULL), 0);
    assert_int_equal(sightline_next_event(subscription, 0, &event, NULL), 0);
    assert_int_equal(event.kind, SIGHTLINE_EVENT_NONE);
    run(db, "INSERT INTO s FROM range(100)");
    assert_int_equal(sightline_next_event(subscription, 0, &event, &error), SIGHTLINE_ERROR_LIMIT);
    assert_string_equal(error.message, "rows 1 to 89 of s are no longer stored");
    sightline_subscription_free(subscription);
}

static void a_database_with_no_streams(void **state)
{
    struct sightline_subscription *subscription = NULL;
    assert_int_equal(sightline_subscribe(*state, "s", NULL, NULL, 0, &subscription, NULL),
                     SIGHTLINE_ERROR_SQL);
    assert_int_equal(sightline_ingest(*state, &(struct sightline_rows){.source = "s"}, NULL, NULL),
                     SIGHTLINE_ERROR_SQL);
}

#define WITH_DATABASE(test) cmocka_unit_test_setup_teardown(test, open_in_memory, close_database)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_DATABASE(every_subscriber_gets_each_row_once_while_views_fall_behind),
        WITH_DATABASE(an_interrupt_or_a_drop_ends_the_wait),
        WITH_DATABASE(a_subscriber_that_retention_overtakes_is_told),
        WITH_DATABASE(a_database_with_no_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
