#include "connect/camera/camera_memory.h"

#include <cmocka.h>
#include <stdlib.h>

#define NOW_US (1800000000 * SECOND_US)

enum {
    CAMERAS = 120,
    OBJECTS = 5,
};

/* Five objects have been in view for four seconds. */
static void fill(struct camera_memory *memory, struct ledger *ledger, int number)
{
    json_t *objects = json_array();
    json_t *ages = json_array();
    json_t *tracks = json_array();
    int64_t last_us = NOW_US + 611 * (int64_t)number;
    for (int64_t i = 0; i < OBJECTS; i++) {
        const char *label = i % 2 ? "person" : "car";
        json_array_append_new(objects, json_pack("[I b s]", 70000 + i, true, label));
        json_array_append_new(tracks, json_pack("[I s I I i i i i [[s s]]]", 70000 + i, label,
                                                last_us - 9 * SECOND_US, last_us, 8999865, 9000000,
                                                136, 120000, "red", ""));
    }
    for (int64_t i = 59; i >= 0; i--)
        json_array_append_new(ages, json_integer(i * 66667 + i % 3));
    json_t *span = json_pack("{sb si sI so so}", "started", true, "frame", 9000000, "ts", last_us,
                             "objects", objects, "ages", ages);
    assert_true(frame_log_load(&memory->log.frames, ledger, span));
    assert_true(track_log_load(&memory->log.tracks, ledger, tracks));
    memory->log.picture = (struct picture_size){1280, 720};
    memory->last_id = 70000 + OBJECTS;
    memory->origin_us = NOW_US - 600000 * SECOND_US;
    memory->gaps.covered_us = last_us;
    if (number == 0)
        memory->gaps.open = (struct gap_cause){GAP_STALLED, 0, "no video"};
    json_decref(span);
    json_decref(tracks);
}

static json_t *save_site(struct camera_memories *memories, struct ledger *ledger, int count)
{
    for (int i = 0; i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "camera%d", i);
        fill(camera_memories_find(memories, name), ledger, i);
    }
    return camera_memories_save(memories);
}

static void assert_same(json_t *a, json_t *b)
{
    assert_true(json_equal(a, b));
    json_decref(a);
    json_decref(b);
}

static void a_busy_site_is_small_and_comes_back_whole(void **state)
{
    (void)state;
    struct ledger ledger = {.labels = json_object()};
    struct camera_memories memories = {0};
    struct camera_memories loaded = {0};
    struct error error;
    json_t *saved = save_site(&memories, &ledger, CAMERAS);
    assert_int_in_range(json_string_length(saved), 1, 300 * CAMERAS);
    assert_int_equal(camera_memories_load(&loaded, json_string_value(saved), &ledger, &error), 0);
    assert_int_equal(loaded.count, CAMERAS);
    for (size_t i = 0; i < CAMERAS; i++) {
        const struct camera_memory *a = memories.items[i];
        const struct camera_memory *b = loaded.items[i];
        assert_string_equal(a->name, b->name);
        assert_string_equal(a->gaps.open.detail, b->gaps.open.detail);
        assert_int_equal(a->origin_us, b->origin_us);
        assert_same(frame_log_save(&a->log.frames), frame_log_save(&b->log.frames));
        assert_same(track_log_save(&a->log.tracks), track_log_save(&b->log.tracks));
    }
    assert_same(saved, camera_memories_save(&loaded));
    camera_memories_free(&memories);
    camera_memories_free(&loaded);
    ledger_close(&ledger);
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    struct ledger ledger = {.labels = json_object()};
    struct camera_memories memories = {0};
    json_t *saved = save_site(&memories, &ledger, 2);
    size_t refused = 0;
    for (size_t i = 0; i < 4 * json_string_length(saved); i++) {
        char *damaged = strdup(json_string_value(saved));
        damaged[i / 4] = "A/g"[i % 4];
        struct camera_memories loaded = {0};
        struct error error;
        refused += camera_memories_load(&loaded, damaged, &ledger, &error) == STATUS_INVALID;
        camera_memories_free(&loaded);
        free(damaged);
    }
    assert_true(refused > json_string_length(saved));
    json_decref(saved);
    camera_memories_free(&memories);
    ledger_close(&ledger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_site_is_small_and_comes_back_whole),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
