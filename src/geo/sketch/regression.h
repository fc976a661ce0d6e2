/* Ridge regression, with as much of a ridge as each half of the examples needs to predict the
 * other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    REGRESSION_MAX_FEATURES = 128,
};

struct regression;

/* NULL when out of memory. */
struct regression *regression_create(size_t feature_count);
void regression_destroy(struct regression *regression);

/* One with a number that is not finite is passed over. */
void regression_add(struct regression *regression, bool half, const float *features, float target);

/* False if there were too few examples. */
bool regression_solve(struct regression *regression, float *weights);

float regression_apply(const float *weights, const float *features, size_t count);
