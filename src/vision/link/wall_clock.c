#include "vision/link/wall_clock.h"

#include "base/clock.h"

/* A smaller difference is made up for as time passes, by one part in SLEW_PARTS. */
#define LEAP_US (2 * SECOND_US)

enum {
    SLEW_PARTS = 50,
};

/* A thread that is put aside between reading the two would seem to see a step. */
static void read_both(int64_t *monotonic_us, int64_t *system_us)
{
    const int64_t tolerance_us = 1000;
    do {
        *monotonic_us = clock_monotonic_us();
        *system_us = clock_wall_us();
    } while (clock_monotonic_us() - *monotonic_us > tolerance_us);
}

void wall_clock_init(struct wall_clock *clock)
{
    *clock = (struct wall_clock){0};
    pthread_mutex_init(&clock->lock, NULL);
    read_both(&clock->time.monotonic_us, &clock->time.now_us);
}

void wall_clock_skip_to(struct wall_clock *clock, int64_t earliest_us)
{
    if (wall_clock_read(clock).now_us < earliest_us)
        clock->time.now_us = earliest_us;
}

void wall_clock_destroy(struct wall_clock *clock)
{
    pthread_mutex_destroy(&clock->lock);
}

void wall_clock_advance(struct wall_clock *clock, int64_t monotonic_us, int64_t system_us)
{
    struct wall_time *time = &clock->time;
    int64_t passed_us = monotonic_us - time->monotonic_us;
    time->monotonic_us = monotonic_us;
    time->now_us += passed_us;
    int64_t most_us = (clock->owed_us + passed_us) / SLEW_PARTS;
    clock->owed_us = (clock->owed_us + passed_us) % SLEW_PARTS;
    int64_t behind_us = system_us - time->now_us;
    if (behind_us > LEAP_US) {
        time->leaps++;
        time->leapt_from_us = time->now_us;
        most_us = behind_us;
    }
    if (behind_us > most_us)
        behind_us = most_us;
    time->now_us += behind_us < -most_us ? -most_us : behind_us;
    time->ahead_us = time->now_us - system_us;
}

struct wall_time wall_clock_read(struct wall_clock *clock)
{
    int64_t monotonic_us = 0;
    int64_t system_us = 0;
    pthread_mutex_lock(&clock->lock);
    read_both(&monotonic_us, &system_us);
    wall_clock_advance(clock, monotonic_us, system_us);
    struct wall_time time = clock->time;
    pthread_mutex_unlock(&clock->lock);
    return time;
}
