/* How a sketch cuts time into periods and those into steps. Times here are those of a wall clock,
 * in microseconds since its 1970. */
#pragma once

#include "base/clock.h"
#include "base/division.h"

#include <stdbool.h>
#include <stddef.h>

#define DAY_US (86400 * SECOND_US)

enum {
    SKETCH_MAX_SLOTS = 2016, /* a week of five minutes */
    SKETCH_LANES = 16,       /* a loop of a fixed length is one that compilers vectorise */
    SKETCH_MAX_SENSORS = 50000,
    SKETCH_MAX_CELLS = 50 * 1000 * 1000, /* sensors times slots */
};

enum day_kind {
    WORKING_DAY,
    WEEKEND_DAY,
    DAY_KINDS,
};

struct rhythm {
    int64_t period_us, step_us;
    unsigned weekend; /* a bit for each day, from Monday on */
};

struct moment {
    int64_t period;
    size_t slot;
    enum day_kind kind;
};

static inline size_t rhythm_slots(const struct rhythm *rhythm)
{
    return (size_t)(rhythm->period_us / rhythm->step_us);
}

/* Weeks start on Monday, and 1970 began on a Thursday. */
static inline int64_t rhythm_offset_us(const struct rhythm *rhythm)
{
    return rhythm->period_us > DAY_US ? 4 * DAY_US : 0;
}

static inline struct moment rhythm_moment(const struct rhythm *rhythm, int64_t wall_us)
{
    int64_t since_us = wall_us - rhythm_offset_us(rhythm);
    int64_t weekday = floor_remainder(floor_divide(wall_us, DAY_US) + 3, 7);
    bool is_weekend = rhythm->period_us <= DAY_US && (rhythm->weekend >> weekday & 1);
    return (struct moment){floor_divide(since_us, rhythm->period_us),
                           (size_t)(floor_remainder(since_us, rhythm->period_us) / rhythm->step_us),
                           is_weekend ? WEEKEND_DAY : WORKING_DAY};
}
