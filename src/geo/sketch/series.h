/* Sensors' readings side by side in time, to learn from or to judge. Each is on its sensor's scale,
 * so that one model suits all; NaN is a number that is not known. */
#pragma once

#include <stddef.h>

enum {
    SKETCH_LOOK_BACK = 24, /* steps before the present one that an estimate may use */
};

struct series {
    float *values, *usual; /* by sensor and step */
    size_t sensors, steps;
};

static inline float *series_values(const struct series *series, size_t sensor)
{
    return series->values + sensor * series->steps;
}

static inline float *series_usual(const struct series *series, size_t sensor)
{
    return series->usual + sensor * series->steps;
}
