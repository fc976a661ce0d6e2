#include "base/turn.h"

#include "base/background.h"
#include "base/clock.h"

/* A signal handler may set `cancelled`, and cannot signal a condition. */
static const int64_t cancel_check_us = SECOND_US / 50;

struct turn_waiter {
    pthread_cond_t woken;
    bool has_turn;
    struct turn_waiter *next;
};

void turn_init(struct turn_lock *turn)
{
    *turn = (struct turn_lock){0};
    pthread_mutex_init(&turn->lock, NULL);
}

void turn_destroy(struct turn_lock *turn)
{
    pthread_mutex_destroy(&turn->lock);
}

/* NULL finds the end of the queue. */
static struct turn_waiter **link_to(struct turn_lock *turn, const struct turn_waiter *waiter)
{
    struct turn_waiter **link = &turn->waiters;
    while (*link && *link != waiter)
        link = &(*link)->next;
    return link;
}

static bool wait_in_line(struct turn_lock *turn, const atomic_bool *cancelled, int64_t deadline_us)
{
    struct turn_waiter waiter = {0};
    condition_init(&waiter.woken);
    *link_to(turn, NULL) = &waiter;
    while (!waiter.has_turn && !(cancelled && atomic_load(cancelled))) {
        int64_t now_us = clock_monotonic_us();
        if (now_us >= deadline_us)
            break;
        bool checks = cancelled && deadline_us - now_us > cancel_check_us;
        condition_wait_until(&waiter.woken, &turn->lock,
                             checks ? now_us + cancel_check_us : deadline_us);
    }
    *link_to(turn, &waiter) = waiter.next;
    pthread_cond_destroy(&waiter.woken);
    return waiter.has_turn;
}

bool turn_take(struct turn_lock *turn, const atomic_bool *cancelled, int64_t deadline_us)
{
    pthread_mutex_lock(&turn->lock);
    bool has_turn = !turn->taken || wait_in_line(turn, cancelled, deadline_us);
    turn->taken |= has_turn;
    pthread_mutex_unlock(&turn->lock);
    return has_turn;
}

void turn_end(struct turn_lock *turn)
{
    pthread_mutex_lock(&turn->lock);
    turn->taken = turn->waiters != NULL;
    if (turn->waiters) {
        turn->waiters->has_turn = true;
        pthread_cond_signal(&turn->waiters->woken);
    }
    pthread_mutex_unlock(&turn->lock);
}
