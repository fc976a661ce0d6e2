/* The workers that all live cameras share, and whom they serve next. */
#pragma once

#include "vision/live/rationing.h"
#include "vision/live/sentry.h"

/* Cameras with time to spare are served together, on a beat, which saves wake-ups and commits. The
 * wait for it comes out of their look-ahead. */
#define BEAT_US (SECOND_US / 10)
#define MIN_BEAT_LOOK_AHEAD_US (5 * BEAT_US)

/* The pool's lock guards all but `sentry`, which is the worker's while `busy`. Its settings are
 * constant. */
struct watch {
    struct watch_pool *pool;
    char *camera;
    struct waker *ready;
    bool on_beat;
    struct sentry sentry;

    struct inbox inbox;
    struct outbox outbox;
    struct claim claim;
    struct watch_status status;
    struct error *failure; /* NULL if it has none, or no memory for one */
    bool failed, busy, closing;
    bool slow;           /* its looks keep a worker for long */
    int64_t floor_us;    /* of the frames in the sentry */
    int64_t release_us;  /* when the clock lets one of them go */
    int64_t served_us;   /* the end of its last turn */
    int64_t decoding_us; /* since the last review */
    int64_t waited_us;   /* at most, since the last review */
};

struct worker {
    struct watch_pool *pool;
    pthread_t thread;
    struct detector detector;
    int64_t since_us; /* its work is not yet counted from then on; 0 while it has none */
};

enum {
    MAX_WORKERS = 256,
};

struct watch_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, turn_ended;
    struct time_source clock;
    bool driven, stopping;
    struct model_shelf shelf;
    struct watch **watches;
    struct claim **claims; /* theirs */
    size_t count, watch_capacity, claim_capacity;
    struct worker *workers[MAX_WORKERS];
    size_t worker_count;
    int64_t alarm_us; /* when a waiting worker will look for work by itself */
    struct rationing rationing;
    int64_t reviewed_us, worked_us; /* the last review, and the work since */
};

static inline int64_t pool_now_us(const struct watch_pool *pool)
{
    return pool->clock.now_us(pool->clock.context);
}

/* With the lock. The pool gets a worker for each watch, up to `threads`. */
enum status pool_admit(struct watch_pool *pool, struct watch *watch, int threads,
                       struct error *error);

/* With the lock. Waits for the watch's turn to end. */
void pool_dismiss(struct watch_pool *pool, struct watch *watch);

/* With the lock, after something has come to the watch's inbox. */
void pool_notice(struct watch_pool *pool, struct watch *watch, int64_t now_us);

/* For simulations: a pool with that clock and no threads, whose owner is its one worker. */
struct watch_pool *watch_pool_create_driven(struct time_source clock);

/* Serves the most urgent watch. If none is due, gives false, and when one will be. */
bool watch_pool_drive(struct watch_pool *pool, int64_t *next_us);
