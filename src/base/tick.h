/* A stream's time is a whole number, a fraction or a timestamp. A tick is any of them as an int64_t
 * with the same order, so that watermarks compare alike. Only timestamps and whole numbers can be
 * added as ticks. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The watermarks before any row and after the last. Every row's tick is strictly between. */
#define TICK_START INT64_MIN
#define TICK_END INT64_MAX

enum time_kind {
    TIME_NONE,      /* the type cannot be a time */
    TIME_WHOLE,     /* the tick is the number */
    TIME_FRACTION,  /* FLOAT, DOUBLE and DECIMAL, as a double */
    TIME_TIMESTAMP, /* and DATE: microseconds since 1970 */
};

static inline int64_t tick_from_fraction(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits < 0 ? INT64_MIN - bits : bits;
}

static inline double tick_to_fraction(int64_t tick)
{
    int64_t bits = tick < 0 ? INT64_MIN - tick : tick;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
