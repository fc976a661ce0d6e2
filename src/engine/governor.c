#include "engine/governor.h"

#include "base/background.h"
#include "base/clock.h"
#include "engine/engine.h"

#include <stdlib.h>

/* DuckDB forgets an interrupt that comes between two of its statements. */
static const int64_t interrupt_again_us = SECOND_US / 50;

struct governor {
    struct db *db;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool has_thread, stopping;
    struct sightline *watched; /* linked by `governed.next` */
    int64_t wakes_at_us;
};

/* One whose rows are not being read would keep its memory and its snapshot until they were. */
static void stop(struct sightline *db)
{
    sightline_interrupt(db);
    if (pthread_mutex_trylock(&db->governed.in_use) != 0)
        return;
    engine_abandon_result(db);
    pthread_mutex_unlock(&db->governed.in_use);
}

/* Gives the time at which to look again. */
static int64_t enforce(struct governor *governor, int64_t now_us)
{
    int64_t next_us = INT64_MAX;
    for (struct sightline *db = governor->watched; db; db = db->governed.next) {
        struct governed *governed = &db->governed;
        if (!governed->breach && now_us >= governed->deadline_us)
            governed->breach = BREACH_TIME;
        if (governed->breach)
            stop(db);
        int64_t due_us = governed->breach ? now_us + interrupt_again_us : governed->deadline_us;
        next_us = due_us < next_us ? due_us : next_us;
    }
    return next_us;
}

static void *govern(void *context)
{
    struct governor *governor = context;
    pthread_mutex_lock(&governor->lock);
    while (!governor->stopping) {
        governor->wakes_at_us = enforce(governor, clock_monotonic_us());
        condition_wait_until(&governor->changed, &governor->lock, governor->wakes_at_us);
    }
    pthread_mutex_unlock(&governor->lock);
    return NULL;
}

enum status governor_create(struct db *db, struct governor **governor, struct error *error)
{
    *governor = calloc(1, sizeof **governor);
    if (!*governor)
        return error_no_memory(error);
    (*governor)->db = db;
    pthread_mutex_init(&(*governor)->lock, NULL);
    condition_init(&(*governor)->changed);
    return STATUS_OK;
}

void governor_destroy(struct governor *governor)
{
    if (!governor)
        return;
    pthread_mutex_lock(&governor->lock);
    governor->stopping = true;
    pthread_cond_signal(&governor->changed);
    pthread_mutex_unlock(&governor->lock);
    if (governor->has_thread)
        pthread_join(governor->thread, NULL);
    pthread_cond_destroy(&governor->changed);
    pthread_mutex_destroy(&governor->lock);
    free(governor);
}

enum status governor_watch(struct sightline *db, struct error *error)
{
    struct governor *governor = db->governor;
    struct governed *governed = &db->governed;
    governed->breach = BREACH_NONE;
    if (!governed->time_limit_us)
        return STATUS_OK;
    pthread_mutex_lock(&governor->lock);
    enum status status = governor->has_thread
                             ? STATUS_OK
                             : background_start(&governor->thread, govern, governor, error);
    if (!status) {
        governor->has_thread = governed->is_watched = true;
        governed->started_us = clock_monotonic_us();
        governed->deadline_us = governed->started_us + governed->time_limit_us;
        governed->next = governor->watched;
        governor->watched = db;
        if (governed->deadline_us < governor->wakes_at_us)
            pthread_cond_signal(&governor->changed);
    }
    pthread_mutex_unlock(&governor->lock);
    return status;
}

void governor_release(struct sightline *db)
{
    struct governor *governor = db->governor;
    if (!db->governed.is_watched)
        return;
    db->governed.is_watched = false;
    pthread_mutex_lock(&governor->lock);
    struct sightline **link = &governor->watched;
    while (*link != db)
        link = &(*link)->governed.next;
    *link = db->governed.next;
    pthread_mutex_unlock(&governor->lock);
}

enum status governor_explain(const struct sightline *db, enum status status, struct error *error)
{
    const struct governed *governed = &db->governed;
    if (status != STATUS_INTERRUPTED || !governed->breach)
        return status;
    int64_t limit_us = governed->deadline_us - governed->started_us;
    bool is_whole = limit_us % SECOND_US == 0;
    return error_set(error, STATUS_LIMIT, "the statement was stopped at its time limit of %lld %s",
                     (long long)(is_whole ? limit_us / SECOND_US : (limit_us + 999) / 1000),
                     is_whole ? "s" : "ms");
}
