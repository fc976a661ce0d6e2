/* The sensors that go with each sensor. They are found from the readings alone, so a road that only
 * passes nearby does not count, and one far upstream does. */
#pragma once

#include "geo/sketch/series.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    KIN_COUNT = 8,
    LEADER_COUNT = 3,
};

/* What a sensor's kin say of it, by least squares. */
struct kin_regression {
    float weights[KIN_COUNT];
    float precision[KIN_COUNT][KIN_COUNT]; /* the inverse of their covariance */
};

struct kin_group {
    size_t count;
    uint32_t sensors[KIN_COUNT];
    float shares[KIN_COUNT]; /* of a mean in which the closest count most */
};

struct kin {
    struct kin_group alike;   /* whose departures from the usual are like its own */
    struct kin_group leaders; /* whose changes come before its own */
    struct kin_regression departures, levels;
    float mean;
};

/* One for each sensor. False when out of memory. */
bool kin_find(const struct series *series, struct kin *kin);

/* From those of its kin that have a value at that step: how far the sensor is from its usual value,
 * and its value. */
float kin_departure(const struct kin *all, size_t sensor, const struct series *series, size_t step);
float kin_level(const struct kin *all, size_t sensor, const struct series *series, size_t step);
