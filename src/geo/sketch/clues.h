/* What the two regressions of a sketch go by. Each predicts how far a sensor is from its usual
 * value. Their clues are multiplied by a few measures of the situation, so that one linear model
 * can treat a jam unlike a free road, and a short gap unlike a long one. */
#pragma once

#include "geo/sketch/kin.h"

enum {
    FILL_CLUES = 9 * 4,
    FORECAST_CLUES = 17 * 6,
    FORECAST_LOOK_BACK = 11, /* steps */
};

/* For a sensor's value at a step, from its kin and its own earlier values. */
void clues_to_fill(const struct kin *kin, const struct series *series, size_t sensor, size_t step,
                   float clues[FILL_CLUES]);

/* For its value some steps on. `ahead` has each sensor's usual value then, `stride` apart. */
void clues_to_forecast(const struct kin *kin, const struct series *series, size_t sensor,
                       size_t step, const float *ahead, size_t stride, float clues[FORECAST_CLUES]);
