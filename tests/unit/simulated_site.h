/* Cameras on a pool that runs by a simulated clock, in which only the detector takes time. */
#pragma once

#include "base/array.h"
#include "red_network.h"
#include "staged_camera.h"
#include "vision/live/watch_pool.h"

#define START_US (100 * SECOND_US)

struct simulated_camera {
    struct watch *watch;
    const struct clip *clip; /* NULL while it sends nothing */
    int64_t next, phase_us;
    bool has_color, is_ignored;
    void (*tamper)(AVPacket *packet, int64_t index); /* may empty it, and then it is not sent */
    struct tally tally;
    int64_t worst_lag_us;
};

static struct {
    struct watch_pool *pool;
    int64_t now_us, run_cost_us;
    int forced_level; /* -1 to leave it to the pool */
    struct simulated_camera cameras[32];
    size_t count;
} site;

static inline int64_t site_now_us(void *context)
{
    (void)context;
    return site.now_us;
}

static inline int64_t sent_at_us(const struct simulated_camera *camera, int64_t index)
{
    return START_US + camera->phase_us + index * FRAME_US;
}

/* Packets keep coming while the detector runs. */
static inline void send_until(int64_t time_us)
{
    for (;;) {
        struct simulated_camera *first = NULL;
        for (struct simulated_camera *camera = site.cameras; camera < site.cameras + site.count;
             camera++)
            if (camera->clip &&
                (!first || sent_at_us(camera, camera->next) < sent_at_us(first, first->next)))
                first = camera;
        if (!first || sent_at_us(first, first->next) > time_us)
            break;
        site.now_us = FFMAX(site.now_us, sent_at_us(first, first->next));
        AVPacket *packet = clip_packet(first->clip, first->next);
        if (first->tamper)
            first->tamper(packet, first->next);
        if (packet->size > 0)
            watch_push(first->watch, packet);
        av_packet_free(&packet);
        first->next++;
    }
    site.now_us = FFMAX(site.now_us, time_us);
}

static inline enum status take_time(struct error *error)
{
    (void)error;
    send_until(site.now_us + site.run_cost_us);
    return STATUS_OK;
}

static inline int open_site(void **state)
{
    (void)state;
    memset(&site, 0, sizeof site);
    site.pool = watch_pool_create_driven((struct time_source){site_now_us, NULL});
    site.now_us = START_US;
    site.forced_level = -1;
    on_detector_run = take_time;
    return 0;
}

static inline int close_site(void **state)
{
    (void)state;
    for (size_t i = 0; i < site.count; i++)
        watch_close(site.cameras[i].watch);
    watch_pool_destroy(site.pool);
    return networks_open;
}

static inline void start_camera(struct simulated_camera *camera, const struct clip *clip)
{
    struct error error;
    assert_int_equal(watch_begin(camera->watch, clip->codec, &error), STATUS_OK);
    camera->clip = clip;
}

static inline void stop_camera(struct simulated_camera *camera)
{
    camera->clip = NULL;
    watch_end(camera->watch);
}

static inline struct simulated_camera *add_camera(const struct clip *clip,
                                                  struct watch_settings settings)
{
    struct simulated_camera *camera = &site.cameras[site.count];
    char name[32];
    snprintf(name, sizeof name, "c%zu", site.count);
    settings.camera = name;
    settings.latency_us = settings.latency_us ? settings.latency_us : 3 * SECOND_US / 2;
    struct error error;
    assert_int_equal(watch_open(site.pool, &settings, &camera->watch, &error), STATUS_OK);
    camera->has_color = settings.scan.attribute_count > 0;
    camera->tally =
        (struct tally){.last_number = settings.last_number, .last_id = settings.last_id};
    camera->phase_us = site.now_us - START_US + (int64_t)site.count * 1370000 % CLIP_US;
    site.count++;
    start_camera(camera, clip);
    return camera;
}

static inline void take_items(struct simulated_camera *camera)
{
    while (!camera->is_ignored) {
        struct error error;
        struct watch_item item;
        int64_t floor_us = watch_floor(camera->watch);
        assert_int_equal(watch_peek(camera->watch, &item, &error), STATUS_OK);
        if (item.step == WATCH_NOTHING)
            return;
        if (item.step == WATCH_FRAME) {
            assert_true(item.frame.ts_us >= floor_us);
            int64_t sent_us = sent_at_us(camera, (item.frame.ts_us - EPOCH_US) / FRAME_US);
            camera->worst_lag_us = FFMAX(camera->worst_lag_us, site.now_us - sent_us);
        }
        tally_item(&camera->tally, &item, camera->has_color);
        watch_take(camera->watch);
    }
}

static inline void run_site(int64_t length_us)
{
    const int64_t step_us = SECOND_US / 200;
    for (int64_t end_us = site.now_us + length_us, next_us = 0; site.now_us < end_us;) {
        for (size_t i = 0; i < site.count && site.forced_level >= 0; i++) {
            site.cameras[i].watch->claim.level = (enum shed_level)site.forced_level;
            site.cameras[i].watch->claim.changed_us = site.now_us;
        }
        if (!watch_pool_drive(site.pool, &next_us))
            send_until(FFMIN(site.now_us + step_us, end_us));
        for (size_t i = 0; i < site.count; i++)
            take_items(&site.cameras[i]);
    }
}

/* Ends the run, and checks that each frame has rows or is in a gap. */
static inline void finish_camera(struct simulated_camera *camera)
{
    stop_camera(camera);
    run_site(5 * SECOND_US);
    struct watch_status status = watch_status(camera->watch);
    assert_int_equal(camera->tally.frames + camera->tally.shed + camera->tally.damaged,
                     status.frames);
    assert_int_equal(camera->tally.shed, status.shed_frames);
    assert_int_equal(watch_floor(camera->watch), INT64_MAX);
}

/* Until it has sent that many packets in all. */
static inline void play_until(const struct simulated_camera *camera, int64_t packets)
{
    run_site(sent_at_us(camera, packets - 1) - site.now_us);
}
