/* The thread that takes the slices of views that are behind. It waits for the lock as the view
 * would, so it runs when nothing more urgent does. */
#include "base/background.h"
#include "db/room.h"
#include "stream/engine/engine.h"

static const int64_t retry_us = SECOND_US;

void catcher_init(struct catcher *catcher)
{
    *catcher = (struct catcher){0};
    pthread_mutex_init(&catcher->lock, NULL);
    condition_init(&catcher->woken);
}

/* The view that is to have the next slice. If none is, `*due_us` is when one will be. */
static struct relation *choose_view(const struct streams *streams, int64_t *due_us)
{
    int64_t now_us = clock_monotonic_us();
    struct relation *best = NULL;
    *due_us = INT64_MAX;
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *view = streams->relations[i];
        if (!view->view || !view->view->behind || view->view->unfinished)
            continue;
        const struct lag *lag = &view->view->lag;
        if (!streams_is_behind(view) && now_us < lag->rejoin_us)
            *due_us = lag->rejoin_us < *due_us ? lag->rejoin_us : *due_us;
        else if (!best ||
                 pacing_goes_first(streams_urgency(view), now_us - lag->seen_us,
                                   streams_urgency(best), now_us - best->view->lag.seen_us))
            best = view;
    }
    return best;
}

/* False once it is to stop. After a failure, it sleeps on through news. */
static bool rest(struct catcher *catcher, int64_t until_us, bool heeds_news)
{
    pthread_mutex_lock(&catcher->lock);
    while (!catcher->stopping && !(heeds_news && catcher->wanted) &&
           clock_monotonic_us() < until_us)
        condition_wait_until(&catcher->woken, &catcher->lock, until_us);
    catcher->wanted = false;
    bool goes_on = !catcher->stopping;
    pthread_mutex_unlock(&catcher->lock);
    return goes_on;
}

static void *catch_up(void *context)
{
    struct streams *streams = context;
    struct urgency urgency = USUAL_URGENCY;
    int64_t due_us = 0;
    for (bool failing = false; rest(&streams->engine->catcher, due_us, !failing);) {
        struct error error;
        streams_lock_for(streams, NULL, urgency);
        struct relation *view = choose_view(streams, &due_us);
        bool has_room = !view || !db_check_room(streams->db, &error);
        bool fails = !has_room || (view && slice_take(streams, view, &error));
        if (fails && has_room && !failing)
            monitor_warn(&streams->monitor, WARNING_NOTICE,
                         "the materialized view %s cannot catch up for now: %s",
                         view->definition.name, error.message);
        failing = fails;
        struct relation *next = choose_view(streams, &due_us);
        if (next || view)
            urgency = streams_urgency(next ? next : view);
        if (next || failing)
            due_us = failing ? clock_monotonic_us() + retry_us : 0;
        streams_unlock(streams);
    }
    return NULL;
}

/* If the thread cannot start, the next news tries again. */
void catcher_wake(struct streams *streams)
{
    struct catcher *catcher = &streams->engine->catcher;
    struct error ignored;
    pthread_mutex_lock(&catcher->lock);
    catcher->wanted = true;
    if (catcher->allowed && !catcher->has_thread && !catcher->stopping)
        catcher->has_thread = !background_start(&catcher->thread, catch_up, streams, &ignored);
    pthread_cond_signal(&catcher->woken);
    pthread_mutex_unlock(&catcher->lock);
}

void streams_start_catching_up(struct streams *streams)
{
    struct catcher *catcher = &streams->engine->catcher;
    pthread_mutex_lock(&catcher->lock);
    catcher->allowed = !streams->engine->read_only;
    pthread_mutex_unlock(&catcher->lock);
    if (streams_any_behind(streams))
        catcher_wake(streams);
}

void streams_stop_catching_up(struct streams *streams)
{
    struct catcher *catcher = &streams->engine->catcher;
    pthread_mutex_lock(&catcher->lock);
    bool had_thread = catcher->has_thread;
    catcher->has_thread = false;
    catcher->stopping = true;
    pthread_cond_signal(&catcher->woken);
    pthread_mutex_unlock(&catcher->lock);
    if (had_thread)
        pthread_join(catcher->thread, NULL);
}

void catcher_destroy(struct streams *streams)
{
    streams_stop_catching_up(streams);
    pthread_cond_destroy(&streams->engine->catcher.woken);
    pthread_mutex_destroy(&streams->engine->catcher.lock);
}
