/* A sketch as it is at one time: its blocks, and what has been worked out from them. It is shared
 * by count, and may be used on any thread. A change makes a new one with the same blocks in it. */
#pragma once

#include "geo/sketch/history.h"

/* Which blocks an answer for some time may use. Those are the ones that were sure to be there when
 * a row of that time came, so the answer is the same live and afterwards. */
struct sketch_reach {
    int64_t founded_us;  /* those that end by then were there from the start */
    int64_t lateness_us; /* any other comes this long after its end, at the latest */
    int64_t history_us;  /* of all those, only the last count */
};

struct sketch;

/* It shares the blocks, which may be in any order. NULL when out of memory. */
struct sketch *sketch_create(struct rhythm rhythm, struct sketch_reach reach,
                             struct block *const *blocks, size_t count);
void sketch_destroy(struct sketch *sketch);

struct history sketch_all(const struct sketch *sketch);

/* What a time in UTC may use, and the times for which that is the same. */
struct sketch_window {
    struct history history;
    int64_t from_us, until_us;
};
struct sketch_window sketch_window_at(const struct sketch *sketch, int64_t time_us);

/* The block that has that time, or NULL. */
const struct block *sketch_block_at(const struct sketch *sketch, int64_t time_us);

/* Around the next two, which remember their answers. Each is valid until the next call. */
void sketch_lock(struct sketch *sketch);
void sketch_unlock(struct sketch *sketch);

/* False when out of memory. */
bool sketch_profile(struct sketch *sketch, struct history history, struct sensor_name sensor,
                    enum day_kind kind, struct profile *profile);

/* As history_means. It counts each sensor once, and may reorder them. */
const double *sketch_means(struct sketch *sketch, struct history history,
                           struct sensor_name *sensors, size_t count);

/* Gives what has been learned from that history, and keeps others from it until it is given back.
 * NULL when out of memory, and there is then nothing to give back. */
struct dynamics *sketch_take_dynamics(struct sketch *sketch, struct history history);
void sketch_give_back_dynamics(struct sketch *sketch);

struct sketch_facts {
    size_t sensors, bytes, rank;
    int64_t readings;
    double squared_error;
};

/* False when out of memory. */
bool sketch_find_facts(const struct sketch *sketch, struct sketch_facts *facts);
