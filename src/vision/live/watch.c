#include "vision/gate/gate.h"
#include "vision/live/watch_pool.h"

#include <stdlib.h>
#include <string.h>

static void watch_free(struct watch *watch)
{
    inbox_free(&watch->inbox);
    outbox_free(&watch->outbox);
    sentry_free(&watch->sentry);
    model_shelf_return(&watch->pool->shelf, &watch->sentry.outfit);
    if (watch->sentry.viewfinder)
        viewfinder_darken(watch->sentry.viewfinder);
    viewfinder_release(watch->sentry.viewfinder);
    free(watch->failure);
    free(watch->camera);
    free(watch);
}

/* Cameras should not drop the same stretches. */
static uint64_t seed_of(const char *camera)
{
    uint64_t seed = 0;
    for (; *camera; camera++)
        seed = seed * 31 + (unsigned char)*camera;
    return seed;
}

enum status watch_open(struct watch_pool *pool, const struct watch_settings *settings,
                       struct watch **watch, struct error *error)
{
    struct watch *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->pool = pool;
    made->camera = strdup(settings->camera);
    made->ready = settings->ready;
    made->claim.priority = settings->priority;
    made->floor_us = made->release_us = INT64_MAX;
    made->on_beat = settings->look_ahead_us >= MIN_BEAT_LOOK_AHEAD_US;
    made->sentry =
        (struct sentry){.camera = made->camera,
                        .viewfinder = viewfinder_create(settings->look_ahead_us),
                        .exact = settings->scan.accuracy == ACCURACY_EXACT,
                        .look_ahead_us = settings->look_ahead_us - (made->on_beat ? BEAT_US : 0),
                        .latency_us = settings->latency_us,
                        .last_number = settings->last_number,
                        .last_id = settings->last_id,
                        .random = seed_of(settings->camera)};
    enum status status = made->camera && made->sentry.viewfinder
                             ? model_shelf_lend(&pool->shelf, &settings->scan, made->camera,
                                                &settings->monitor, &made->sentry.outfit, error)
                             : error_no_memory(error);
    pthread_mutex_lock(&pool->lock);
    status = status ? status : pool_admit(pool, made, settings->threads, error);
    pthread_mutex_unlock(&pool->lock);
    if (status)
        watch_free(made);
    else
        *watch = made;
    return status;
}

void watch_close(struct watch *watch)
{
    if (!watch)
        return;
    pthread_mutex_lock(&watch->pool->lock);
    pool_dismiss(watch->pool, watch);
    pthread_mutex_unlock(&watch->pool->lock);
    watch_free(watch);
}

/* With the lock. */
static enum status tell_failure(const struct watch *watch, struct error *error)
{
    if (!watch->failure)
        return error_no_memory(error);
    *error = *watch->failure;
    return error->status;
}

enum status watch_begin(struct watch *watch, const AVCodecParameters *codec, struct error *error)
{
    struct live_decoder *decoder = NULL;
    if (live_decoder_create(watch->camera, codec, watch->sentry.exact ? 0 : GATE_GLANCE_US,
                            &decoder, error))
        return error->status;
    struct watch_pool *pool = watch->pool;
    pthread_mutex_lock(&pool->lock);
    int64_t now_us = pool_now_us(pool);
    enum status status = STATUS_OK;
    if (watch->failed) {
        live_decoder_destroy(decoder);
        status = tell_failure(watch, error);
    } else if (!inbox_add_mark(&watch->inbox, ARRIVAL_BEGIN, decoder, now_us)) {
        status = error_set(error, STATUS_LIMIT, "the detector is too far behind to take up '%s'",
                           watch->camera);
    }
    watch->claim.running = !status;
    pool_notice(pool, watch, now_us);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void watch_push(struct watch *watch, const AVPacket *packet)
{
    struct watch_pool *pool = watch->pool;
    pthread_mutex_lock(&pool->lock);
    if (watch->claim.running) {
        int64_t now_us = pool_now_us(pool);
        watch->status.frames++;
        inbox_add_packet(&watch->inbox, packet, now_us);
        pool_notice(pool, watch, now_us);
    }
    pthread_mutex_unlock(&pool->lock);
}

void watch_end(struct watch *watch)
{
    struct watch_pool *pool = watch->pool;
    pthread_mutex_lock(&pool->lock);
    if (watch->claim.running) {
        int64_t now_us = pool_now_us(pool);
        watch->claim.running = false;
        /* Without it, the clock releases the frames, and the next run ends this one. */
        inbox_add_mark(&watch->inbox, ARRIVAL_END, NULL, now_us);
        pool_notice(pool, watch, now_us);
    }
    pthread_mutex_unlock(&pool->lock);
}

enum status watch_peek(struct watch *watch, struct watch_item *item, struct error *error)
{
    pthread_mutex_lock(&watch->pool->lock);
    const struct parcel *first = watch->outbox.first;
    *item = first ? first->item : (struct watch_item){.step = WATCH_NOTHING};
    enum status status = !first && watch->failed ? tell_failure(watch, error) : STATUS_OK;
    pthread_mutex_unlock(&watch->pool->lock);
    return status;
}

void watch_take(struct watch *watch)
{
    pthread_mutex_lock(&watch->pool->lock);
    outbox_drop_first(&watch->outbox);
    pthread_mutex_unlock(&watch->pool->lock);
}

int64_t watch_floor(struct watch *watch)
{
    pthread_mutex_lock(&watch->pool->lock);
    int64_t floor_us = FFMIN(outbox_floor(&watch->outbox), watch->floor_us);
    /* Each frame is shown no earlier than it is decoded. */
    for (const struct arrival *arrival = watch->inbox.first; arrival && arrival->dts < floor_us;
         arrival = arrival->next)
        if (arrival->packet)
            floor_us = FFMIN(floor_us, arrival->pts);
    pthread_mutex_unlock(&watch->pool->lock);
    return floor_us;
}

struct watch_status watch_status(struct watch *watch)
{
    pthread_mutex_lock(&watch->pool->lock);
    struct watch_status status = watch->status;
    status.shedding = shedding_at(watch->claim.level).name;
    pthread_mutex_unlock(&watch->pool->lock);
    return status;
}

enum status watch_pool_frame(struct watch_pool *pool, const char *camera, int max_width,
                             char **json, struct error *error)
{
    struct viewfinder *finder = NULL;
    *json = NULL;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < pool->count && !finder; i++)
        if (pool->watches[i]->claim.running && strcmp(pool->watches[i]->camera, camera) == 0)
            finder = pool->watches[i]->sentry.viewfinder;
    if (finder)
        viewfinder_hold(finder);
    pthread_mutex_unlock(&pool->lock);
    enum status status = finder ? viewfinder_read(finder, max_width, json, error) : STATUS_OK;
    viewfinder_release(finder);
    return status;
}
