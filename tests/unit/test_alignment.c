#include "stream/run/alignment.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct relation *add_source(struct streams *streams, char *name, int64_t watermark)
{
    struct error error;
    struct definition definition = {.kind = OBJECT_SOURCE, .name = name, .columns = "ts INT"};
    assert_int_equal(streams_create_source(streams, &definition, NULL, &error), STATUS_OK);
    struct relation *source = streams_find(streams, name);
    const struct arrival advance = {.advances = true, .advance_to = watermark};
    assert_int_equal(streams_ingest(streams, source, &advance, &error), STATUS_OK);
    source->backlog_until_us = INT64_MAX;
    return source;
}

static void a_backlog_is_large_only_alone_and_waits_only_for_a_related_one(void **state)
{
    (void)state;
    struct db *db = NULL;
    struct streams *streams = NULL;
    struct error error;
    assert_int_equal(db_open(NULL, &db, &error), STATUS_OK);
    assert_int_equal(streams_open(db, NULL, NULL, &(struct monitor){0}, &streams, &error),
                     STATUS_OK);
    streams_lock(streams, NULL);
    struct relation *ahead = add_source(streams, "ahead", 100);
    assert_int_equal(alignment_most_rows(streams, ahead, ARRIVAL_ROWS, 1000), 4 * ARRIVAL_ROWS);
    assert_int_equal(alignment_most_rows(streams, ahead, ARRIVAL_ROWS, 2000000), ARRIVAL_ROWS);
    struct relation *behind = add_source(streams, "behind", 50);
    assert_int_equal(alignment_most_rows(streams, ahead, ARRIVAL_ROWS, 1000), ARRIVAL_ROWS);
    add_source(streams, "unrelated", 0);
    struct definition view = {
        .kind = OBJECT_VIEW, .name = "pairs", .query = "FROM ahead JOIN behind USING (ts)"};
    assert_int_equal(streams_create_view(streams, &view, &error), STATUS_OK);

    assert_true(alignment_must_wait(streams, ahead, ARRIVAL_ROWS));
    assert_false(alignment_must_wait(streams, behind, ARRIVAL_ROWS));
    assert_false(alignment_must_wait(streams, ahead, 10));
    alignment_note(behind, 10);
    assert_false(alignment_must_wait(streams, ahead, ARRIVAL_ROWS));

    streams_unlock(streams);
    streams_close(streams);
    db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_is_large_only_alone_and_waits_only_for_a_related_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
