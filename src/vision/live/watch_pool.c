#include "vision/live/watch_pool.h"

#include "base/array.h"
#include "base/background.h"
#include "vision/live/hold.h"

#include <stdlib.h>

#ifdef __linux__
#include <unistd.h>
#endif

/* Packets wait for twice the camera's latency, within these bounds, and are then dropped. */
#define MIN_PATIENCE_US (3 * SECOND_US)
#define MAX_PATIENCE_US (120 * SECOND_US)
#define SLOW_LOOK_US (SECOND_US / 5)
#define DECODING_SMOOTHING 0.25

enum {
    PACKETS_IN_TURN = 8, /* after which a more urgent camera gets the worker */
    WORKER_NICENESS = 3,
};

static int64_t monotonic_us(void *context)
{
    (void)context;
    return clock_monotonic_us();
}

struct watch_pool *watch_pool_create(void)
{
    struct watch_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    condition_init(&pool->has_work);
    condition_init(&pool->turn_ended);
    model_shelf_init(&pool->shelf);
    pool->clock.now_us = monotonic_us;
    pool->alarm_us = INT64_MAX;
    return pool;
}

struct watch_pool *watch_pool_create_driven(struct time_source clock)
{
    struct watch_pool *pool = watch_pool_create();
    if (pool) {
        pool->clock = clock;
        pool->driven = true;
    }
    return pool;
}

void watch_pool_destroy(struct watch_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count && !pool->driven; i++)
        pthread_join(pool->workers[i]->thread, NULL);
    for (size_t i = 0; i < pool->worker_count; i++) {
        detector_free(&pool->workers[i]->detector);
        free(pool->workers[i]);
    }
    model_shelf_destroy(&pool->shelf);
    pthread_cond_destroy(&pool->turn_ended);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free((void *)pool->watches);
    free((void *)pool->claims);
    free(pool);
}

static int64_t patience_us(const struct watch *watch)
{
    return av_clip64(2 * watch->sentry.latency_us, MIN_PATIENCE_US, MAX_PATIENCE_US);
}

/* When it next has work; INT64_MAX if it has none. */
static int64_t due_us(const struct watch *watch)
{
    if (watch->busy || watch->closing || watch->failed)
        return INT64_MAX;
    int64_t time_us = watch->release_us;
    if (watch->inbox.first)
        time_us = FFMIN(time_us, watch->inbox.first->arrived_us);
    return watch->on_beat && time_us < INT64_MAX ? (time_us + BEAT_US - 1) / BEAT_US * BEAT_US
                                                 : time_us;
}

/* Since when its oldest work has been waiting. */
static int64_t waiting_since_us(const struct watch *watch)
{
    return watch->inbox.first ? watch->inbox.first->paced_us : watch->release_us;
}

static bool is_more_urgent(const struct watch *a, const struct watch *b, int64_t now_us)
{
    /* Even the least of them must be let to say what it has lost. */
    bool a_starves = now_us - FFMAX(waiting_since_us(a), a->served_us) > patience_us(a);
    bool b_starves = now_us - FFMAX(waiting_since_us(b), b->served_us) > patience_us(b);
    if (a_starves != b_starves)
        return a_starves;
    if (a->claim.priority != b->claim.priority)
        return a->claim.priority > b->claim.priority;
    return waiting_since_us(a) + sentry_slack_us(&a->sentry) <
           waiting_since_us(b) + sentry_slack_us(&b->sentry);
}

/* A look cannot be interrupted, so slow ones leave a worker for the top priority. Gives the least
 * priority at which a slow camera may be served now. */
static int slow_threshold(const struct watch_pool *pool)
{
    int top = INT_MIN;
    for (size_t i = 0; i < pool->count; i++)
        if (pool->watches[i]->claim.running)
            top = FFMAX(top, pool->watches[i]->claim.priority);
    size_t taken = 0;
    for (size_t i = 0; i < pool->count; i++)
        taken += pool->watches[i]->busy && pool->watches[i]->slow &&
                 pool->watches[i]->claim.priority < top;
    return taken > 0 && taken + 1 >= pool->worker_count ? top : INT_MIN;
}

/* Also gives when another will be due. */
static struct watch *choose(const struct watch_pool *pool, int64_t now_us, int64_t *next_us)
{
    int threshold = slow_threshold(pool);
    struct watch *best = NULL;
    *next_us = INT64_MAX;
    for (size_t i = 0; i < pool->count; i++) {
        struct watch *watch = pool->watches[i];
        int64_t time_us = due_us(watch);
        if (watch->slow && watch->claim.priority < threshold)
            continue;
        if (time_us > now_us || best)
            *next_us = FFMIN(*next_us, time_us);
        if (time_us <= now_us && (!best || is_more_urgent(watch, best, now_us)))
            best = watch;
    }
    return best;
}

/* A wait behind its own slow look is no sign that others are in its way. */
static void note_wait(struct watch *watch, int64_t now_us)
{
    int64_t since_us = FFMAX(waiting_since_us(watch), watch->slow ? watch->served_us : 0);
    if (watch->inbox.first && !watch->busy)
        watch->waited_us = FFMAX(watch->waited_us, now_us - since_us);
}

static void review(struct watch_pool *pool, int64_t now_us)
{
    double period_us = (double)(now_us - pool->reviewed_us);
    if (period_us < (double)RATIONING_PERIOD_US)
        return;
    for (size_t i = 0; i < pool->worker_count; i++) {
        struct worker *worker = pool->workers[i];
        pool->worked_us += worker->since_us ? now_us - worker->since_us : 0;
        worker->since_us = worker->since_us ? now_us : 0;
    }
    for (size_t i = 0; i < pool->count; i++) {
        struct watch *watch = pool->watches[i];
        struct claim *claim = &watch->claim;
        note_wait(watch, now_us);
        claim->lateness = (double)watch->waited_us / (double)sentry_slack_us(&watch->sentry);
        claim->decoding +=
            ((double)watch->decoding_us / period_us - claim->decoding) * DECODING_SMOOTHING;
        watch->waited_us = watch->decoding_us = 0;
    }
    double busy = (double)pool->worked_us / period_us / (double)pool->worker_count;
    rationing_review(&pool->rationing, pool->claims, pool->count, fmin(busy, 1), now_us);
    pool->reviewed_us = now_us;
    pool->worked_us = 0;
}

static void collect(struct watch *watch, enum status status, const struct error *error)
{
    struct sentry *sentry = &watch->sentry;
    int64_t floor_us = watch->floor_us;
    bool has_news = sentry->made.first || status;
    outbox_move(&watch->outbox, &sentry->made);
    sentry->status.frames = watch->status.frames;
    watch->status = sentry->status;
    watch->floor_us = sentry->held_count > 0 ? sentry->held->time_us : INT64_MAX;
    watch->release_us = hold_deadline_us(sentry);
    watch->slow = sentry->look_cost_us > SLOW_LOOK_US;
    if (status) {
        watch->failed = true;
        watch->claim.running = false;
        watch->floor_us = INT64_MAX;
        watch->failure = malloc(sizeof *watch->failure);
        if (watch->failure)
            *watch->failure = *error;
        inbox_free(&watch->inbox);
        watch->inbox = (struct inbox){0};
    }
    if (watch->ready && (has_news || watch->floor_us > floor_us))
        waker_wake(watch->ready);
}

/* Lets go of the lock while it works. */
static void serve(struct worker *worker, struct watch *watch, int64_t now_us)
{
    struct watch_pool *pool = worker->pool;
    note_wait(watch, now_us);
    inbox_drop_before(&watch->inbox, now_us - patience_us(watch));
    struct arrival *arrivals = inbox_take(&watch->inbox, PACKETS_IN_TURN);
    for (const struct arrival *arrival = arrivals; arrival; arrival = arrival->next)
        if (arrival->kind == ARRIVAL_PACKET)
            watch->floor_us = FFMIN(watch->floor_us, arrival->pts);
    struct turn turn = {.clock = pool->clock,
                        .detector = &worker->detector,
                        .level = watch->claim.level,
                        .no_room = outbox_is_full(&watch->outbox),
                        .caught_up = !watch->inbox.first,
                        .newest_dts = watch->inbox.newest_dts};
    watch->busy = true;
    worker->since_us = now_us;
    pthread_mutex_unlock(&pool->lock);
    struct error error;
    int64_t looking_us = watch->sentry.looking_us;
    enum status status = sentry_work(&watch->sentry, &turn, arrivals, &error);
    pthread_mutex_lock(&pool->lock);
    watch->served_us = pool_now_us(pool);
    watch->decoding_us += watch->served_us - now_us - (watch->sentry.looking_us - looking_us);
    pool->worked_us += watch->served_us - worker->since_us;
    worker->since_us = 0;
    watch->busy = false;
    collect(watch, status, &error);
    if (watch->closing)
        pthread_cond_broadcast(&pool->turn_ended);
}

static void set_alarm(struct watch_pool *pool, int64_t time_us)
{
    if (time_us >= pool->alarm_us)
        return;
    pool->alarm_us = time_us;
    pthread_cond_signal(&pool->has_work);
}

static bool serve_next(struct worker *worker, int64_t *next_us)
{
    struct watch_pool *pool = worker->pool;
    int64_t now_us = pool_now_us(pool);
    review(pool, now_us);
    struct watch *watch = choose(pool, now_us, next_us);
    if (!watch)
        return false;
    /* The alarm may have been this worker's, so another takes it over. */
    pool->alarm_us = INT64_MAX;
    set_alarm(pool, *next_us);
    serve(worker, watch, now_us);
    return true;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct watch_pool *pool = worker->pool;
    /* Commits and requests are short, and should not queue behind the detector. */
    background_yield(WORKER_NICENESS);
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        int64_t next_us = INT64_MAX;
        if (serve_next(worker, &next_us))
            continue;
        pool->alarm_us = next_us;
        condition_wait_until(&pool->has_work, &pool->lock, next_us);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

bool watch_pool_drive(struct watch_pool *pool, int64_t *next_us)
{
    pthread_mutex_lock(&pool->lock);
    *next_us = INT64_MAX;
    bool served = pool->worker_count > 0 && serve_next(pool->workers[0], next_us);
    pthread_mutex_unlock(&pool->lock);
    return served;
}

static enum status hire(struct watch_pool *pool, struct error *error)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return error_no_memory(error);
    worker->pool = pool;
    if (!pool->driven && background_start(&worker->thread, work, worker, error)) {
        free(worker);
        return error->status;
    }
    pool->workers[pool->worker_count++] = worker;
    return STATUS_OK;
}

enum status pool_admit(struct watch_pool *pool, struct watch *watch, int threads,
                       struct error *error)
{
    if (!ARRAY_RESERVE(pool->watches, pool->watch_capacity, pool->count + 1) ||
        !ARRAY_RESERVE(pool->claims, pool->claim_capacity, pool->count + 1))
        return error_no_memory(error);
    size_t most = pool->driven ? 1 : (size_t)av_clip(threads, 1, MAX_WORKERS);
    if (pool->worker_count < FFMIN(most, pool->count + 1) && hire(pool, error))
        return error->status;
    pool->claims[pool->count] = &watch->claim;
    pool->watches[pool->count++] = watch;
    return STATUS_OK;
}

void pool_dismiss(struct watch_pool *pool, struct watch *watch)
{
    watch->closing = true;
    while (watch->busy)
        pthread_cond_wait(&pool->turn_ended, &pool->lock);
    for (size_t i = 0; i < pool->count; i++) {
        if (pool->watches[i] != watch)
            continue;
        pool->watches[i] = pool->watches[--pool->count];
        pool->claims[i] = pool->claims[pool->count];
        return;
    }
}

void pool_notice(struct watch_pool *pool, struct watch *watch, int64_t now_us)
{
    inbox_drop_before(&watch->inbox, now_us - patience_us(watch));
    set_alarm(pool, due_us(watch));
}

struct watch_pool_status watch_pool_status(struct watch_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->worker_count > 0)
        review(pool, pool_now_us(pool));
    struct watch_pool_status status = {(int)pool->worker_count, pool->rationing.busy};
    pthread_mutex_unlock(&pool->lock);
    return status;
}
