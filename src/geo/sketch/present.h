/* The last steps of a stream, seen against what its history teaches. */
#pragma once

#include "geo/sketch/dynamics.h"
#include "geo/sketch/frame.h"

enum {
    PRESENT_STEPS = SKETCH_LOOK_BACK + 1, /* the last is now */
};

struct present {
    const struct dynamics *dynamics;
    struct moment now;
    struct series series;
    double *raw;               /* now, for each sensor of the dynamics */
    struct reading *strangers; /* now, of sensors that it does not know */
    size_t stranger_count, stranger_capacity;
    bool *is_heard; /* at any of the steps */
    float *ahead;
    bool failed;
};

/* Any of these is NaN where it is not known. */
struct refined {
    double raw, usual, filled, smoothed, anomaly;
};

/* Each step has its moment, and a frame or NULL. False when out of memory. Close it either way. */
bool present_open(struct present *present, const struct dynamics *dynamics,
                  const struct moment moments[PRESENT_STEPS],
                  const struct frame_of_readings *const frames[PRESENT_STEPS]);
void present_close(struct present *present);

struct refined present_refine(const struct present *present, size_t sensor);

/* Before forecasts, and after any refining: puts estimates in the gaps. */
void present_complete(struct present *present);

/* Each sensor's value that many steps on, which is at that moment; or NaN. */
void present_forecast(struct present *present, size_t steps, struct moment then, double *values);

/* NaN if it cannot be said. */
double anomaly_score(struct profile profile, size_t slot, double value);
