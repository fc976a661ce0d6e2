#include "base/clock.h"

#include <time.h>

int64_t clock_monotonic_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t clock_wall_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

void clock_sleep_us(int64_t length_us)
{
    struct timespec length = {.tv_sec = length_us / SECOND_US,
                              .tv_nsec = length_us % SECOND_US * 1000};
    nanosleep(&length, NULL);
}
