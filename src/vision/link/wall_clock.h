/* This machine's clock, made so that it never goes back. */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct wall_time {
    int64_t now_us;        /* since 1970 */
    int64_t monotonic_us;  /* at the same moment */
    int64_t ahead_us;      /* of the system's clock, which was set back */
    int leaps;             /* how often it has followed that forward by a step */
    int64_t leapt_from_us; /* the last time that it did; or 0 */
};

#define LEAP_DETAIL "this machine's clock was set ahead"

struct wall_clock {
    pthread_mutex_t lock;
    struct wall_time time;
    int64_t owed_us; /* time that has passed and not yet been slewed for */
};

void wall_clock_init(struct wall_clock *clock);
void wall_clock_destroy(struct wall_clock *clock);

/* Before other threads use it: it goes on from `earliest_us`, if it is before that. */
void wall_clock_skip_to(struct wall_clock *clock, int64_t earliest_us);

/* From any thread. */
struct wall_time wall_clock_read(struct wall_clock *clock);

/* What that does, given the two clocks of the system. */
void wall_clock_advance(struct wall_clock *clock, int64_t monotonic_us, int64_t system_us);
