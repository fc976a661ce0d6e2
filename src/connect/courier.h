/* Delivers a large arrival on a thread of its own, so that the next can be decoded meanwhile. All
 * zeros is an idle one. */
#pragma once

#include "connect/decode/harvest.h"

#include <pthread.h>

struct courier {
    const struct intake *intake;
    pthread_t thread;
    bool is_out;
    atomic_bool is_back; /* courier_wait will not wait */
    struct arrival arrival;
    struct harvest harvest;
    char *position;
    enum status status;
    struct error error;
};

/* For an idle courier, and an arrival whose `context` is its harvest. Takes what that holds, and
 * the position. */
enum status courier_send(struct courier *courier, const struct intake *intake,
                         const struct arrival *arrival, char *position, struct error *error);

/* Gives the outcome of what was sent, if anything was. Call it before any other delivery. */
enum status courier_wait(struct courier *courier, struct error *error);

/* For an idle one. */
void courier_free(struct courier *courier);
