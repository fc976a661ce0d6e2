/* Times and durations are microseconds in an int64_t, named with _us. */
#pragma once

#include <stdint.h>

#define SECOND_US INT64_C(1000000)

static inline double to_seconds(int64_t time_us)
{
    return (double)time_us / (double)SECOND_US;
}

/* For progress and time-outs only: no row may depend on it. */
int64_t clock_monotonic_us(void);

/* Since 1970. It may be stepped either way. */
int64_t clock_wall_us(void);

/* A signal may cut it short. */
void clock_sleep_us(int64_t length_us);
