/* Cuts short a view's work once it passes a deadline. Its thread starts when it is first armed. */
#pragma once

#include "db/worker.h"

#include <pthread.h>
#include <stdatomic.h>

struct watchdog {
    atomic_bool has_bitten; /* since it was armed; for work in C to heed */

    pthread_mutex_t lock; /* for the rest; taken last */
    pthread_cond_t woken;
    pthread_t thread;
    bool has_thread, stopping;
    struct db_worker *workers[2];
    int64_t deadline_us, wakes_at_us; /* INT64_MAX for never */
};

void watchdog_init(struct watchdog *watchdog);
void watchdog_destroy(struct watchdog *watchdog);

/* From the deadline on it interrupts both workers, again and again. */
void watchdog_arm(struct watchdog *watchdog, struct db_worker *one, struct db_worker *other,
                  int64_t deadline_us);

/* Whether it has bitten. No interrupt of its comes afterwards. */
bool watchdog_disarm(struct watchdog *watchdog);
