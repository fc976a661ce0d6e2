/* The blocks that an answer is drawn from, and what is usual in them. */
#pragma once

#include "geo/sketch/block.h"

/* Oldest first. It borrows the blocks, all of which have the rhythm's slots. */
struct history {
    const struct rhythm *rhythm;
    struct block *const *blocks;
    size_t count;
};

static inline struct moment history_start(struct history history, size_t block)
{
    return rhythm_moment(history.rhythm, history.blocks[block]->head.wall_us);
}

/* One sensor on one kind of day. Each array has a number for each slot, which is NaN if it is not
 * known. */
struct profile {
    float *usual;
    float *spread; /* how far readings are from that, as a rule */
};

/* A sensor's past, to learn from: arrays with all slots of each block from `first` on. */
struct recollection {
    size_t first;
    float *values;
    float *usual; /* by the other blocks alone, as it will be for readings that are yet to come */
    double jitter, residual; /* those of the blocks, squared and added to these */
};

/* `past` may be NULL; only the blocks of that kind are filled in it. False when out of memory. */
bool history_profile(struct history history, struct sensor_name sensor, enum day_kind kind,
                     struct profile profile, struct recollection *past);

/* For each block and slot, the mean of those sensors or NaN, for the caller to free. NULL when out
 * of memory. */
double *history_means(struct history history, const struct sensor_name *sensors, size_t count);

/* Of the blocks of other periods than that of `last`, the one whose mean over the `length` slots up
 * to that moment is closest to `mean`. It is of the same kind of day if one such has readings then.
 * -1 if there is none. */
ptrdiff_t history_closest(struct history history, const double *means, struct moment last,
                          size_t length, double mean);
