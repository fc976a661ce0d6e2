/* The thread that runs rules when no rows come to do it: after a pause, or after a cancellation. */
#include "base/background.h"
#include "base/clock.h"
#include "stream/rule/rule.h"

#include <stdlib.h>

/* It then lets others have the engine's lock. */
static const int64_t longest_turn_us = SECOND_US / 20;
static const int64_t rest_us = 1000;
static const int64_t rest_after_interrupt_us = SECOND_US;
/* DuckDB forgets an interrupt that comes between two statements. */
static const int64_t interrupt_again_us = SECOND_US / 100;

struct retrier {
    pthread_mutex_t lock; /* taken last */
    pthread_cond_t changed;
    pthread_t thread;
    size_t held_back; /* by so many */
    bool has_thread, stopping;
    bool in_turn; /* or about to be */
    int64_t at_us;
    atomic_bool has_engine, cancelled;
};

/* False once it is to stop. */
static bool await_turn(struct retrier *retrier, int64_t rested_us)
{
    pthread_mutex_lock(&retrier->lock);
    retrier->in_turn = false;
    pthread_cond_broadcast(&retrier->changed);
    while (!retrier->stopping && !retrier->in_turn) {
        int64_t at_us = retrier->at_us > rested_us ? retrier->at_us : rested_us;
        retrier->in_turn = !retrier->held_back && clock_monotonic_us() >= at_us;
        if (!retrier->in_turn)
            condition_wait_until(&retrier->changed, &retrier->lock,
                                 retrier->held_back ? INT64_MAX : at_us);
    }
    atomic_store(&retrier->cancelled, false);
    bool goes_on = retrier->in_turn;
    pthread_mutex_unlock(&retrier->lock);
    return goes_on;
}

static void *run_turns(void *context)
{
    struct rules *rules = context;
    struct retrier *retrier = rules->retrier;
    for (int64_t rested_us = 0; await_turn(retrier, rested_us);) {
        streams_lock(rules->streams, &retrier->cancelled);
        atomic_store(&retrier->has_engine, true);
        rules_take_turn(rules, clock_monotonic_us() + longest_turn_us);
        pthread_mutex_lock(&retrier->lock); /* so that no interrupt is on its way */
        atomic_store(&retrier->has_engine, false);
        pthread_mutex_unlock(&retrier->lock);
        streams_unlock(rules->streams);
        rested_us = clock_monotonic_us() +
                    (atomic_load(&retrier->cancelled) ? rest_after_interrupt_us : rest_us);
    }
    return NULL;
}

bool retrier_open(struct rules *rules)
{
    struct retrier *retrier = calloc(1, sizeof *retrier);
    if (!retrier)
        return false;
    retrier->at_us = INT64_MAX;
    pthread_mutex_init(&retrier->lock, NULL);
    condition_init(&retrier->changed);
    rules->retrier = retrier;
    return true;
}

/* Without the thread, rules still try again whenever there is a commit. */
void retrier_schedule(struct rules *rules, int64_t at_us)
{
    struct retrier *retrier = rules->retrier;
    struct error ignored;
    pthread_mutex_lock(&retrier->lock);
    if (!retrier->has_thread && !retrier->stopping && at_us != INT64_MAX)
        retrier->has_thread = !background_start(&retrier->thread, run_turns, rules, &ignored);
    if (at_us != retrier->at_us)
        pthread_cond_broadcast(&retrier->changed);
    retrier->at_us = at_us;
    pthread_mutex_unlock(&retrier->lock);
}

void rules_interrupt(struct rules *rules)
{
    atomic_store(&rules->retrier->cancelled, true);
    if (atomic_load(&rules->retrier->has_engine))
        streams_interrupt(rules->streams);
}

void rules_hold_back(struct rules *rules, bool held_back)
{
    struct retrier *retrier = rules->retrier;
    pthread_mutex_lock(&retrier->lock);
    retrier->held_back = held_back ? retrier->held_back + 1 : retrier->held_back - 1;
    pthread_cond_broadcast(&retrier->changed);
    while (held_back && retrier->in_turn) {
        rules_interrupt(rules);
        condition_wait_until(&retrier->changed, &retrier->lock,
                             clock_monotonic_us() + interrupt_again_us);
    }
    pthread_mutex_unlock(&retrier->lock);
}

void rules_stop(struct rules *rules)
{
    struct retrier *retrier = rules->retrier;
    rules_hold_back(rules, true);
    streams_lock(rules->streams, NULL);
    rules_pause(rules, true);
    streams_unlock(rules->streams);
    pthread_mutex_lock(&retrier->lock);
    bool has_thread = retrier->has_thread;
    retrier->has_thread = false;
    retrier->stopping = true;
    pthread_cond_broadcast(&retrier->changed);
    pthread_mutex_unlock(&retrier->lock);
    if (has_thread)
        pthread_join(retrier->thread, NULL);
}

void retrier_close(struct rules *rules)
{
    rules_stop(rules);
    pthread_cond_destroy(&rules->retrier->changed);
    pthread_mutex_destroy(&rules->retrier->lock);
    free(rules->retrier);
}
