/* The steps by which a camera gives up work, from the least harmful on. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

enum shed_level {
    SHED_NOTHING,
    SHED_DOZE,       /* while nothing moves, only key frames are decoded */
    SHED_SOME_LOOKS, /* and no deblocking, which is a fifth of decoding and little to a detector */
    SHED_MORE_LOOKS,
    SHED_UNREFERENCED,
    SHED_ALL_BUT_KEYS,
    SHED_HALF,
    SHED_THREE_QUARTERS,
    SHED_MOST,
};

struct shedding {
    const char *name;
    /* Looks are this far apart, and so many times as long as one takes. */
    int64_t look_gap_us;
    int look_gap_in_looks;
    double dropped_share; /* of the stretches from one key frame to the next */
};

static inline struct shedding shedding_at(enum shed_level level)
{
    static const struct shedding steps[] = {
        [SHED_NOTHING] = {"nothing", 0, 0, 0},
        [SHED_DOZE] = {"still frames", 0, 0, 0},
        [SHED_SOME_LOOKS] = {"looks", 39 * SECOND_US / 100, 2, 0},
        [SHED_MORE_LOOKS] = {"looks", 79 * SECOND_US / 100, 4, 0},
        [SHED_UNREFERENCED] = {"decoding", 99 * SECOND_US / 100, 8, 0},
        [SHED_ALL_BUT_KEYS] = {"decoding", 0, 8, 0},
        [SHED_HALF] = {"stretches", 0, 8, 0.5},
        [SHED_THREE_QUARTERS] = {"stretches", 0, 8, 0.75},
        [SHED_MOST] = {"stretches", 0, 8, 0.9375},
    };
    return steps[level];
}
