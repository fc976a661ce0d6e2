/* A lock that is given in the order of asking, and for which one can stop waiting. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct turn_lock {
    pthread_mutex_t lock;
    struct turn_waiter *waiters; /* oldest first */
    bool taken;
};

void turn_init(struct turn_lock *turn);
void turn_destroy(struct turn_lock *turn);

/* False if `cancelled` is set or clock_monotonic_us reaches `deadline_us` while another has it.
 * They may be NULL and INT64_MAX. */
bool turn_take(struct turn_lock *turn, const atomic_bool *cancelled, int64_t deadline_us);

/* On any thread. */
void turn_end(struct turn_lock *turn);
