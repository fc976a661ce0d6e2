/* How a statement waits for the turn, the engine's lock and news, and is interrupted meanwhile. */
#include "base/clock.h"
#include "stream/run/runtime.h"

#include <sched.h>

static const int64_t held_up_check_us = 5000;

void runtime_interrupt(struct runtime *runtime)
{
    atomic_fetch_add(&runtime->interrupters, 1);
    if (atomic_load(&runtime->has_lock))
        streams_interrupt(runtime->streams);
    else if (atomic_load(&runtime->awaits_lock))
        rules_interrupt(runtime->rules);
    atomic_fetch_sub(&runtime->interrupters, 1);
    if (atomic_load(&runtime->has_waker))
        waker_wake(&runtime->listener.waker);
}

static bool should_stand_back(struct runtime *runtime)
{
    return runtime != runtime->shared->first && runtime->session->turns == 0 &&
           streams_is_held_up(runtime->streams);
}

enum status runtime_take_turn(struct runtime *runtime, struct error *error)
{
    /* Under a load, each holder may keep it long. This one then joins the queue at a change. */
    int64_t held_since_us = should_stand_back(runtime) ? runtime->streams->headway_us : -1;
    while (should_stand_back(runtime) && runtime->streams->headway_us == held_since_us) {
        if (monitor_cancelled(&runtime->session->monitor))
            return error_interrupted(error);
        clock_sleep_us(held_up_check_us);
    }
    return session_take_turn(runtime->session, error);
}

bool runtime_try_turn(struct runtime *runtime)
{
    return !should_stand_back(runtime) && session_try_turn(runtime->session);
}

void runtime_lock(struct runtime *runtime)
{
    atomic_store(&runtime->awaits_lock, runtime->rules != NULL);
    streams_lock(runtime->streams, runtime->session->monitor.cancelled);
    atomic_store(&runtime->awaits_lock, false);
    atomic_store(&runtime->has_lock, true);
}

void runtime_unlock(struct runtime *runtime)
{
    if (runtime->streams->on_unlock)
        runtime->streams->on_unlock(
            runtime->streams->context); /* while an interrupt still reaches it */
    atomic_store(&runtime->has_lock, false);
    while (atomic_load(&runtime->interrupters) > 0) /* or one might reach the next holder */
        sched_yield();
    streams_unlock(runtime->streams);
}

/* Most sessions never wait, and so need no descriptors. */
static enum status start_listening(struct runtime *runtime, struct error *error)
{
    if (!atomic_load(&runtime->has_waker) && waker_open(&runtime->listener.waker, error))
        return error->status;
    atomic_store(&runtime->has_waker, true);
    news_join(&runtime->shared->news, &runtime->listener);
    runtime->is_listening = true;
    return STATUS_OK;
}

void runtime_stop_listening(struct runtime *runtime)
{
    if (runtime->is_listening)
        news_leave(&runtime->shared->news, &runtime->listener);
    runtime->is_listening = false;
}

enum status runtime_sleep(struct runtime *runtime, int64_t deadline_us, struct error *error)
{
    const struct monitor *monitor = &runtime->session->monitor;
    if (!runtime->is_listening)
        return start_listening(runtime, error); /* there may have been news before */
    size_t turns = session_yield_turn(runtime->session);
    if (!monitor_cancelled(monitor))
        waker_wait(&runtime->listener.waker, -1, 0, deadline_us - clock_monotonic_us());
    session_resume_turn(runtime->session, turns);
    return monitor_cancelled(monitor) ? error_interrupted(error) : STATUS_OK;
}
