#include "stream/engine/watchdog.h"

#include "base/background.h"
#include "base/clock.h"

/* An interrupt that comes between two statements is lost. */
static const int64_t repeat_us = 2000;
static const int64_t longest_nap_us = SECOND_US;

void watchdog_init(struct watchdog *watchdog)
{
    *watchdog = (struct watchdog){.deadline_us = INT64_MAX};
    pthread_mutex_init(&watchdog->lock, NULL);
    condition_init(&watchdog->woken);
}

void watchdog_destroy(struct watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    pthread_cond_signal(&watchdog->woken);
    pthread_mutex_unlock(&watchdog->lock);
    if (watchdog->has_thread)
        pthread_join(watchdog->thread, NULL);
    pthread_cond_destroy(&watchdog->woken);
    pthread_mutex_destroy(&watchdog->lock);
}

/* Gives the time at which to look again. */
static int64_t look(struct watchdog *watchdog)
{
    int64_t now_us = clock_monotonic_us();
    if (watchdog->deadline_us == INT64_MAX)
        return watchdog->wakes_at_us > now_us ? watchdog->wakes_at_us : INT64_MAX;
    /* The whole process has stood still, as after Ctrl-Z, which is no fault of the view's. */
    if (watchdog->wakes_at_us > 0 && now_us - watchdog->wakes_at_us > longest_nap_us)
        watchdog->deadline_us += now_us - watchdog->wakes_at_us;
    if (now_us < watchdog->deadline_us)
        return now_us + longest_nap_us < watchdog->deadline_us ? now_us + longest_nap_us
                                                               : watchdog->deadline_us;
    atomic_store(&watchdog->has_bitten, true);
    db_worker_interrupt(watchdog->workers[0]);
    db_worker_interrupt(watchdog->workers[1]);
    return now_us + repeat_us;
}

static void *keep_watch(void *context)
{
    struct watchdog *watchdog = context;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->stopping) {
        watchdog->wakes_at_us = look(watchdog);
        condition_wait_until(&watchdog->woken, &watchdog->lock, watchdog->wakes_at_us);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

/* Without a thread the work simply has no limit. */
void watchdog_arm(struct watchdog *watchdog, struct db_worker *one, struct db_worker *other,
                  int64_t deadline_us)
{
    struct error ignored;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->workers[0] = one;
    watchdog->workers[1] = other;
    watchdog->deadline_us = deadline_us;
    if (!watchdog->has_thread)
        watchdog->has_thread = !background_start(&watchdog->thread, keep_watch, watchdog, &ignored);
    if (deadline_us < watchdog->wakes_at_us) {
        /* A nap from now, so that the steps that follow need not wake it. */
        int64_t nap_end_us = clock_monotonic_us() + longest_nap_us;
        watchdog->wakes_at_us = nap_end_us < deadline_us ? nap_end_us : deadline_us;
        pthread_cond_signal(&watchdog->woken);
    }
    pthread_mutex_unlock(&watchdog->lock);
}

bool watchdog_disarm(struct watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->deadline_us = INT64_MAX;
    bool has_bitten = atomic_exchange(&watchdog->has_bitten, false);
    pthread_mutex_unlock(&watchdog->lock);
    return has_bitten;
}
