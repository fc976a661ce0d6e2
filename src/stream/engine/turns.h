/* The engine's lock. Its holder hands it straight to the most urgent waiter, and may first take
 * over the deliveries of those who are as urgent as itself. */
#pragma once

#include "base/clock.h"
#include "stream/streams.h"

/* Of whatever has neither a priority nor a latency. */
#define USUAL_URGENCY ((struct urgency){.latency_us = SECOND_US})

enum {
    /* Whoever has waited this long gets at least every other turn, however little urgent. */
    TURN_PATIENCE_US = 50000,
    /* Past these, sharing a commit saves little, and makes the first in the group wait. */
    GROUP_DELIVERIES = 256,
    GROUP_ROWS = 16384,
};

enum waiter_state {
    WAITER_WAITING,
    WAITER_HOLDS,
    WAITER_SERVED, /* another has made its delivery */
};

struct waiter {
    struct urgency urgency;
    struct delivery *delivery; /* which the holder may make for it; or NULL */
    struct error *error;
    enum status status; /* of the delivery */

    int64_t since_us;
    enum waiter_state state;
    pthread_cond_t woken;
    struct waiter *next;
};

struct turns {
    pthread_mutex_t lock; /* for the rest, and the waiters' states; taken last */
    bool held;
    struct waiter *first; /* the one that has waited longest */
    bool passed_over;     /* the last turn went to one who was not the most urgent */
};

/* Negative if `a` is the more urgent. */
int urgency_compare(struct urgency a, struct urgency b);

void turns_init(struct turns *turns);
void turns_destroy(struct turns *turns);

/* True once the caller holds the lock; false once another has made its delivery. */
bool turns_wait(struct turns *turns, struct waiter *waiter);
void turns_pass(struct turns *turns);

bool turns_are_held(struct turns *turns);

/* Takes the next holder off the list, or gives NULL. */
struct waiter *turns_choose(struct turns *turns, int64_t now_us);

/* For a holder that has a delivery: takes those that can share its commit off the list, and chains
 * them behind it in the order that they came. They sleep on until turns_dismiss. */
void turns_gather(struct turns *turns, struct waiter *holder);
void turns_dismiss(struct turns *turns, struct waiter *first);
