/* Decides how much each camera sheds, from how long cameras wait and how busy the workers are. */
#pragma once

#include "vision/live/shedding.h"

#include <stddef.h>

#define RATIONING_PERIOD_US (SECOND_US / 4)

/* What is known of a camera. */
struct claim {
    int priority;
    bool running;
    /* In the last period: its longest wait for a worker, as a share of what it can afford; and the
     * share of one worker that it took, looks aside. */
    double lateness, decoding;
    enum shed_level level;
    int64_t changed_us;
};

/* Zero it to start. */
struct rationing {
    double busy, usually_busy; /* over about a second, and over a few */
    double lateness;           /* the worst of the last period */
    int late_periods;          /* in a row */
    int64_t raised_us, lowered_us, turned_us;
    int64_t edge, edge_until_us; /* the least sum of the levels that is safe, as far as is known */
};

/* Once in each period. `busy` is the share of the workers' time that went to work in it. */
void rationing_review(struct rationing *rationing, struct claim *const *claims, size_t count,
                      double busy, int64_t now_us);
