/* Live cameras on real workers, with threads that send, store and ask for pictures. */
#include "base/array.h"
#include "red_network.h"
#include "staged_camera.h"
#include "vision/render/jpeg.h"

#include <jansson.h>
#include <pthread.h>

enum {
    CAMERAS = 4,
    RUNS = 2,
};

static struct clip *clip;

/* Stands in for Cairo, whose shared pools look like races to the thread sanitizer. */
enum status jpeg_encode(const struct picture *picture, int max_width, AVPacket **jpeg,
                        struct error *error)
{
    *jpeg = av_packet_alloc();
    if (av_new_packet(*jpeg, 2 * max_width) < 0)
        return error_no_memory(error);
    memset((*jpeg)->data, picture->width, (size_t)(*jpeg)->size);
    return STATUS_OK;
}

struct camera {
    char name[16];
    struct watch_pool *pool;
    struct watch *watch;
    pthread_t sender, asker;
    atomic_bool done, closed;
    atomic_int pictures, faults;
    struct tally tally;
};

static void push(struct camera *camera, int64_t index)
{
    AVPacket *packet = clip_packet(clip, index);
    watch_push(camera->watch, packet);
    av_packet_free(&packet);
}

/* Whole loops, until someone has seen a picture. */
static void *send_runs(void *argument)
{
    struct camera *camera = argument;
    struct error error;
    for (int64_t run = 0; run < RUNS || (camera->pictures == 0 && run < 1000); run++) {
        camera->faults += watch_begin(camera->watch, clip->codec, &error) != STATUS_OK;
        for (int i = 0; i < CLIP_FRAMES; i++) {
            push(camera, run * CLIP_FRAMES + i);
            clock_sleep_us(1000);
        }
        watch_end(camera->watch);
        while (watch_floor(camera->watch) < INT64_MAX)
            clock_sleep_us(1000);
    }
    camera->done = true;
    return NULL;
}

static void *ask_for_pictures(void *argument)
{
    struct camera *camera = argument;
    for (; !camera->closed; clock_sleep_us(5000)) {
        struct error error;
        char *text = NULL;
        camera->faults += watch_pool_frame(camera->pool, camera->name, 64, &text, &error);
        json_t *frame = text ? json_loads(text, 0, NULL) : NULL;
        camera->pictures += json_string_length(json_object_get(frame, "image")) > 100;
        camera->faults += text && json_integer_value(json_object_get(frame, "width")) != 160;
        json_decref(frame);
        free(text);
    }
    return NULL;
}

static void open_camera(struct camera *camera, struct watch_pool *pool, int number,
                        struct waker *ready)
{
    struct error error;
    snprintf(camera->name, sizeof camera->name, "c%d", number);
    camera->pool = pool;
    struct watch_settings settings = {.camera = camera->name,
                                      .threads = 3,
                                      .priority = number / 2,
                                      .latency_us = 3600 * SECOND_US,
                                      .look_ahead_us = number % 2 * SECOND_US,
                                      .ready = ready};
    assert_int_equal(watch_open(pool, &settings, &camera->watch, &error), STATUS_OK);
    assert_int_equal(pthread_create(&camera->asker, NULL, ask_for_pictures, camera), 0);
}

static bool take_all(struct camera *camera)
{
    bool done = camera->done;
    for (;;) {
        struct error error;
        struct watch_item item;
        assert_int_equal(watch_peek(camera->watch, &item, &error), STATUS_OK);
        if (item.step == WATCH_NOTHING)
            return done;
        tally_item(&camera->tally, &item, false);
        watch_take(camera->watch);
    }
}

static void test_cameras_share_workers_and_one_model(void **state)
{
    (void)state;
    struct error error;
    struct waker ready;
    assert_int_equal(waker_open(&ready, &error), STATUS_OK);
    struct watch_pool *pool = watch_pool_create();
    assert_int_equal(watch_pool_status(pool).workers, 0);
    static struct camera cameras[CAMERAS];
    for (int i = 0; i < CAMERAS; i++) {
        open_camera(&cameras[i], pool, i, &ready);
        assert_int_equal(pthread_create(&cameras[i].sender, NULL, send_runs, &cameras[i]), 0);
    }
    assert_int_equal(watch_pool_status(pool).workers, 3);
    assert_int_equal(networks_open, 1);
    for (bool done = false; !done; waker_wait(&ready, -1, 0, SECOND_US / 10)) {
        done = true;
        for (int i = 0; i < CAMERAS; i++)
            done &= take_all(&cameras[i]);
    }
    for (struct camera *camera = cameras; camera < cameras + CAMERAS; camera++) {
        pthread_join(camera->sender, NULL);
        assert_int_equal(camera->tally.frames, watch_status(camera->watch).frames);
        assert_true(camera->tally.right > camera->tally.missed);
        watch_close(camera->watch);
        camera->closed = true;
        pthread_join(camera->asker, NULL);
        assert_true(camera->pictures > 0);
        assert_int_equal(camera->faults, 0);
    }
    watch_pool_destroy(pool);
    waker_close(&ready);
}

static void test_a_camera_closes_in_the_middle_of_its_work(void **state)
{
    (void)state;
    struct watch_pool *pool = watch_pool_create();
    for (int round = 0; round < 20; round++) {
        struct error error;
        struct camera camera = {0};
        open_camera(&camera, pool, round, NULL);
        assert_int_equal(watch_begin(camera.watch, clip->codec, &error), STATUS_OK);
        for (int i = 0; i < CLIP_FRAMES; i++)
            push(&camera, i);
        clock_sleep_us(round * 500);
        watch_close(camera.watch);
        camera.closed = true;
        pthread_join(camera.asker, NULL);
        assert_int_equal(camera.faults, 0);
        assert_int_equal(networks_open, 0);
    }
    watch_pool_destroy(pool);
}

int main(int argc, char **argv)
{
    (void)argc;
    setenv("SIGHTLINE_MODEL", argv[0], 1); /* any file will do */
    clip = clip_make((struct clip_style){AV_CODEC_ID_MPEG4, 160, 96, 0, CLIP_FPS, false});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cameras_share_workers_and_one_model),
        cmocka_unit_test(test_a_camera_closes_in_the_middle_of_its_work),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    clip_free(clip);
    return failures;
}
