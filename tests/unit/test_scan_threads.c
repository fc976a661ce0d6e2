/* Scans with real threads, files and cache. */
#include "base/clock.h"
#include "base/files.h"
#include "canvas.h"
#include "red_network.h"
#include "vision/scan/scan_set.h"

#include <cmocka.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FPS = 5,
    FRAMES = 150,
};

/* Someone paces up and down until `leaves_at`. */
static void write_clip(const char *path, int leaves_at)
{
    static struct canvas canvas;
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F%d:1 C444 XCOLORRANGE=FULL\n", CANVAS_WIDTH, CANVAS_HEIGHT,
            FPS);
    for (int frame = 0; frame < FRAMES; frame++) {
        canvas_clear(&canvas);
        if (frame < leaves_at)
            canvas_paint(&canvas, (struct box){140 + 100 * sinf((float)frame / 15), 60, 40, 70},
                         RED);
        fputs("FRAME\n", file);
        fwrite(&canvas, sizeof canvas, 1, file);
    }
    assert_int_equal(fclose(file), 0);
}

static int enter_scratch_folder(void **state)
{
    *state = path_format("%s/scans-XXXXXX", temporary_folder());
    if (!mkdtemp(*state) || chdir(*state) != 0)
        return -1;
    write_clip("a.y4m", FRAMES);
    write_clip("b.y4m", 100);
    write_clip("c.y4m", 0);
    return setenv("SIGHTLINE_MODEL", "a.y4m", 1) || setenv("SIGHTLINE_CACHE_SIZE", "1GB", 1);
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static int remove_scratch_folder(void **state)
{
    int result = nftw(*state, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

struct reading {
    struct scan_cursor *cursor;
    const struct attribute *attributes;
    size_t attribute_count;
    int frames, objects, reds;
    double digest, embedding_digest;
    enum status status;
};

static void note_values(struct reading *reading, const struct scan_frame *frame)
{
    for (size_t i = 0; i < frame->object_count * reading->attribute_count; i++) {
        const struct attribute_value *value = &frame->values[i];
        if (reading->attributes[i % reading->attribute_count].kind == ATTRIBUTE_COLOR)
            reading->reds += value->text && strcmp(value->text, "red") == 0;
        else if (value->length == 3)
            reading->embedding_digest += value->vector[1];
    }
}

static void *read_all(void *context)
{
    struct reading *reading = context;
    struct error error;
    for (;;) {
        struct scan_frame frame;
        enum scan_step step;
        reading->status = scan_cursor_next(reading->cursor, true, &frame, &step, &error);
        if (reading->status || step == SCAN_END)
            return NULL;
        reading->frames++;
        note_values(reading, &frame);
        for (size_t i = 0; i < frame.object_count; i++, reading->objects++)
            reading->digest += (double)(frame.number * frame.objects[i].track_id) *
                               frame.objects[i].box.x * reading->frames;
    }
}

static struct reading request_with(struct scan_set *set, struct scan_options options,
                                   int64_t from_s, int64_t to_s)
{
    struct scan_filter filter = {.time_us = {from_s * SECOND_US, to_s * SECOND_US},
                                 .ts_us = SCAN_UNBOUNDED,
                                 .frame = SCAN_UNBOUNDED,
                                 .uses_frame_numbers = true,
                                 .uses_objects = true};
    struct reading reading = {.attributes = options.attributes,
                              .attribute_count = options.attribute_count};
    struct error error;
    assert_int_equal(scan_set_add(set, &options, &filter, &reading.cursor, &error), 0);
    return reading;
}

static struct reading request(struct scan_set *set, const char *path, int64_t from_s, int64_t to_s)
{
    return request_with(set, (struct scan_options){.path = path}, from_s, to_s);
}

static struct scan_set *new_set(const char *cache, int threads, const atomic_bool *cancelled)
{
    struct scan_set *set = NULL;
    struct error error;
    setenv("SIGHTLINE_CACHE_DIR", cache, 1);
    runs = embedder_runs = 0;
    assert_int_equal(
        scan_set_create(threads, &(struct monitor){.cancelled = cancelled}, &set, &error),
        STATUS_OK);
    return set;
}

static struct reading scan(const char *cache, int threads, const char *path, int64_t from_s,
                           int64_t to_s)
{
    struct scan_set *set = new_set(cache, threads, NULL);
    struct reading reading = request(set, path, from_s, to_s);
    read_all(&reading);
    scan_set_destroy(set);
    assert_int_equal(reading.status, STATUS_OK);
    return reading;
}

static void rows_depend_on_neither_threads_nor_cache(void **state)
{
    (void)state;
    struct reading alone = scan("one", 1, "*.y4m", 0, 99);
    assert_int_equal(alone.frames, 3 * FRAMES);
    assert_true(abs(alone.objects - FRAMES - 100) <= 2);
    assert_true(runs > 0 && runs < 3 * FRAMES / 2);
    assert_true(scan("many", 8, "*.y4m", 0, 99).digest == alone.digest);
    assert_true(scan("many", 2, "*.y4m", 0, 99).digest == alone.digest);
    assert_int_equal(runs, 0);
}

static void readers_on_several_threads_share_one_scan(void **state)
{
    (void)state;
    struct reading alone = scan("alone", 2, "a.y4m", 0, 99);
    int runs_alone = runs;
    struct scan_set *set = new_set("shared", 4, NULL);
    struct reading readings[] = {request(set, "a.y4m", 20, 25), request(set, "a.y4m", 0, 99),
                                 request(set, "./a.y4m", 0, 99)};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_all, &readings[i]), 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    scan_set_destroy(set);
    assert_int_equal(runs, runs_alone);
    assert_int_equal(readings[0].frames, 5 * FPS + 1);
    assert_true(readings[1].digest == alone.digest && readings[2].digest == alone.digest);
}

static void a_cached_beginning_serves_and_is_outgrown(void **state)
{
    (void)state;
    struct reading whole = scan("whole", 2, "a.y4m", 0, 99);
    struct reading start = scan("whole", 2, "a.y4m", 0, 3);
    assert_true(scan("growing", 2, "a.y4m", 0, 3).digest == start.digest);
    assert_true(scan("growing", 2, "a.y4m", 0, 3).digest == start.digest);
    assert_int_equal(runs, 0);
    assert_true(scan("growing", 2, "a.y4m", 0, 99).digest == whole.digest);
}

static void a_late_start_and_an_empty_scene_cost_few_looks(void **state)
{
    (void)state;
    scan("costs", 1, "a.y4m", 0, 99);
    int runs_for_all = runs;
    assert_int_equal(scan("costs", 1, "a.y4m", 25, 99).objects, 5 * FPS);
    assert_true(runs > 0 && runs < runs_for_all / 3);
    scan("costs", 1, "c.y4m", 0, 99);
    assert_true(runs <= 5);
}

static void a_cancelled_scan_stops_and_spoils_nothing(void **state)
{
    (void)state;
    atomic_bool cancelled = false;
    struct scan_set *set = new_set("cancelled", 4, &cancelled);
    struct reading reading = request(set, "*.y4m", 0, 99);
    struct scan_frame frame;
    enum scan_step step;
    struct error error;
    assert_int_equal(scan_cursor_next(reading.cursor, true, &frame, &step, &error), STATUS_OK);
    cancelled = true;
    read_all(&reading);
    assert_int_equal(reading.status, STATUS_INTERRUPTED);
    scan_set_destroy(set);
    assert_true(scan("cancelled", 2, "*.y4m", 0, 99).digest ==
                scan("one", 1, "*.y4m", 0, 99).digest);
}

/* Three readers on threads of their own: of colours, of both attributes, and of none. */
static void read_attributes(const char *cache, int threads, struct reading readings[3])
{
    static const struct attribute both[] = {{ATTRIBUTE_EMBEDDING, (char *)EMBEDDER, NULL},
                                            {ATTRIBUTE_COLOR, NULL, NULL}};
    struct scan_set *set = new_set(cache, threads, NULL);
    struct scan_options options = {
        .path = "[ab].y4m", .attributes = both + 1, .attribute_count = 1};
    readings[0] = request_with(set, options, 0, 99);
    options.attributes = both;
    options.attribute_count = 2;
    readings[1] = request_with(set, options, 0, 99);
    readings[2] = request(set, options.path, 0, 99);
    pthread_t readers[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, read_all, &readings[i]), 0);
    for (int i = 0; i < 3; i++)
        pthread_join(readers[i], NULL);
    scan_set_destroy(set);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(readings[i].status, STATUS_OK);
        assert_int_equal(readings[i].reds, i < 2 ? readings[i].objects : 0);
    }
}

static void attributes_cost_a_few_runs_for_each_track_and_no_look(void **state)
{
    (void)state;
    const int tracks = 2;
    struct reading plain = scan("plain", 2, "[ab].y4m", 0, 99);
    int plain_runs = runs;
    assert_int_equal(embedder_runs, 0);
    struct reading fresh[3];
    read_attributes("fresh", 4, fresh);
    assert_int_equal(runs, plain_runs);
    assert_int_in_range(embedder_runs, 2 * tracks, 1 + 4 * tracks); /* one is as it opens */
    assert_true(fresh[1].embedding_digest != 0);
    assert_true(scan("fresh", 2, "[ab].y4m", 0, 99).digest == plain.digest);
    assert_int_equal(runs, 0);
    for (int repeated = 0; repeated < 2; repeated++) {
        struct reading cached[3];
        read_attributes("plain", 1 + repeated, cached);
        assert_int_equal(runs, 0);
        assert_int_equal(embedder_runs == 0, repeated);
        assert_true(cached[1].embedding_digest == fresh[1].embedding_digest);
        for (int i = 0; i < 3; i++)
            assert_true(cached[i].digest == plain.digest && fresh[i].digest == plain.digest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_depend_on_neither_threads_nor_cache),
        cmocka_unit_test(readers_on_several_threads_share_one_scan),
        cmocka_unit_test(a_cached_beginning_serves_and_is_outgrown),
        cmocka_unit_test(a_late_start_and_an_empty_scene_cost_few_looks),
        cmocka_unit_test(attributes_cost_a_few_runs_for_each_track_and_no_look),
        cmocka_unit_test(a_cancelled_scan_stops_and_spoils_nothing)};
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
