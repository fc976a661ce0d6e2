/* What a history teaches about the short run: which sensors go together, and how a departure from
 * the usual lasts and spreads. It is learned from the sketch alone, so it needs no storing. For one
 * thread at a time. */
#pragma once

#include "geo/sketch/clues.h"
#include "geo/sketch/history.h"

struct sensor_manner {
    float origin, unit; /* of its scale in a series */
    float least, most;  /* on that scale */
    float noise_share;  /* of a reading's distance from what it was likely to be */
};

struct horizon_weights {
    size_t steps;
    bool is_known;
    float weights[FORECAST_CLUES];
};

struct dynamics {
    struct history history;
    struct roster *roster; /* of all its sensors, which numbers them */
    size_t slots;
    float *profiles; /* see dynamics_profile */
    struct sensor_manner *manners;
    struct kin *kin;
    bool can_fill;
    float fill_weights[FILL_CLUES];
    struct horizon_weights *horizons;
    size_t horizon_count, horizon_capacity;
};

/* It borrows the history. NULL when out of memory. */
struct dynamics *dynamics_learn(struct history history);
void dynamics_destroy(struct dynamics *dynamics);

/* `dynamics` may be NULL. */
bool dynamics_is_of(const struct dynamics *dynamics, struct history history);

/* Learns to forecast those numbers of steps ahead, unless it has. False when out of memory. */
bool dynamics_learn_horizons(struct dynamics *dynamics, const size_t *steps, size_t count);

/* NULL if it has not been learned, or if there was too little history for that. */
const float *dynamics_horizon(const struct dynamics *dynamics, size_t steps);

static inline struct profile dynamics_profile(const struct dynamics *dynamics, size_t sensor,
                                              enum day_kind kind)
{
    float *usual = dynamics->profiles + (sensor * DAY_KINDS + kind) * 2 * dynamics->slots;
    return (struct profile){usual, usual + dynamics->slots};
}

/* The value that a sensor is likely to have at a step, whether or not it has one there. */
float dynamics_estimate(const struct dynamics *dynamics, const struct series *series, size_t sensor,
                        size_t step);
