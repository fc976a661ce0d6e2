#include "engine/governor.h"

#include "base/background.h"
#include "base/clock.h"
#include "db/ration.h"
#include "db/room.h"
#include "db/threads.h"
#include "engine/engine.h"

#include <stdlib.h>

/* Between looks at memory; and between interrupts, since DuckDB forgets one that comes between two
 * of its statements. */
static const int64_t tick_us = SECOND_US / 50;
/* A statement that has been stopped gets this long to free its memory before another is. */
static const int64_t longest_relief_us = 5 * SECOND_US;
/* One with less than this part of its allowance is never to blame. */
static const double least_blamed_share = 0.125;

struct governor {
    struct db *db;
    pthread_t thread;
    struct db_worker *worker; /* the thread's own, as is the next */
    bool has_baseline;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed, has_looked;
    bool has_thread, stopping;
    struct sightline *watched; /* linked by `governed.next`, newest first */
    int64_t wakes_at_us;
    struct memory_sample sample; /* the last */
    bool sample_is_wanted;       /* although nobody works: the limit may have changed since */
    int64_t relief_ends_us;
};

static bool has_joined(const struct sightline *db)
{
    return db != db->first;
}

/* One whose rows are not being read would keep its memory and its snapshot until they were. */
static void stop(struct sightline *db)
{
    if (db->governed.is_abandoned)
        return;
    sightline_interrupt(db);
    if (pthread_mutex_trylock(&db->governed.in_use) != 0)
        return;
    engine_abandon_result(db);
    db->governed.is_abandoned = true;
    pthread_mutex_unlock(&db->governed.in_use);
}

/* Rather than waiting for a lock, for news or for its reader. */
static bool is_working(struct sightline *db)
{
    if (pthread_mutex_trylock(&db->governed.in_use) == 0) {
        pthread_mutex_unlock(&db->governed.in_use);
        return false;
    }
    return db_has_statement(db->session.db) || atomic_load(&db->runtime.has_lock);
}

static double share_of(const struct governor *governor, const struct sightline *db)
{
    return db->governed.breach ? 0 : appetite_share(&db->governed.appetite, &governor->sample);
}

static bool awaits_relief(const struct governor *governor)
{
    bool any = false;
    for (const struct sightline *db = governor->watched; db; db = db->governed.next)
        any |= db->governed.breach == BREACH_MEMORY && !db->governed.is_abandoned;
    return any && clock_monotonic_us() < governor->relief_ends_us;
}

/* A statement that began before the glutton has been charged as much, so the newest of those with
 * about the greatest share is taken. */
static void stop_hungriest(struct governor *governor, double least_share)
{
    double greatest = 0;
    for (const struct sightline *db = governor->watched; db; db = db->governed.next)
        greatest = share_of(governor, db) > greatest ? share_of(governor, db) : greatest;
    if (greatest < least_share || awaits_relief(governor))
        return;
    struct sightline *db = governor->watched;
    while (db && share_of(governor, db) < greatest * 0.8)
        db = db->governed.next;
    if (db)
        db->governed.breach = BREACH_MEMORY;
    governor->relief_ends_us = clock_monotonic_us() + longest_relief_us;
}

static void charge(struct governor *governor, const struct memory_sample *sample, bool disk_is_full)
{
    for (struct sightline *db = governor->watched; db; db = db->governed.next) {
        struct governed *governed = &db->governed;
        if (governor->has_baseline && governed->has_worked)
            appetite_charge(&governed->appetite, &governor->sample, sample);
        if (disk_is_full && governed->appetite.spilled > 0 && !governed->breach)
            governed->breach = BREACH_DISK;
    }
    governor->sample = *sample;
}

/* It gives up the lock meanwhile. */
static void watch_memory(struct governor *governor)
{
    bool was_wanted = governor->sample_is_wanted;
    bool any = was_wanted;
    for (struct sightline *db = governor->watched; db; db = db->governed.next) {
        bool was_working = db->governed.is_working;
        db->governed.is_working = has_joined(db) && is_working(db);
        db->governed.has_worked = was_working || db->governed.is_working;
        any |= db->governed.has_worked;
    }
    struct memory_sample sample = {0};
    struct db_room_status room = {0};
    struct error ignored; /* the next look may fare better */
    pthread_mutex_unlock(&governor->lock);
    bool measured =
        any && (governor->worker || !db_worker_open(governor->db, &governor->worker, &ignored)) &&
        !memory_sample_take(governor->worker, &sample, &ignored);
    if (measured && sample.db.spilled > 0)
        db_room_status(governor->db, &room);
    pthread_mutex_lock(&governor->lock);
    if (measured) {
        charge(governor, &sample, room.full);
        stop_hungriest(governor, memory_is_short(&sample) ? least_blamed_share : 1);
    }
    governor->sample_is_wanted &= !was_wanted;
    governor->has_baseline = measured || (any && governor->has_baseline);
}

/* What it has been charged may be another's, so only one that is to blame gets next to nothing. */
static void set_ration(const struct sightline *db)
{
    const struct governed *governed = &db->governed;
    int64_t left = governed->allowance - governed->appetite.resident;
    int64_t least = governed->breach == BREACH_MEMORY
                        ? 1
                        : (int64_t)((double)governed->allowance * least_blamed_share);
    if (governed->allowance)
        db_set_ration(db->session.db, governed->is_abandoned ? 0 : left > least ? left : least);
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
        set_ration(db);
        if (governed->is_abandoned)
            continue;
        if (governed->breach || has_joined(db))
            next_us = now_us + tick_us < next_us ? now_us + tick_us : next_us;
        if (!governed->breach && governed->deadline_us < next_us)
            next_us = governed->deadline_us;
    }
    return next_us;
}

static void *govern(void *context)
{
    struct governor *governor = context;
    pthread_mutex_lock(&governor->lock);
    while (!governor->stopping) {
        watch_memory(governor);
        governor->wakes_at_us = enforce(governor, clock_monotonic_us());
        pthread_cond_broadcast(&governor->has_looked);
        if (!governor->stopping && !governor->sample_is_wanted)
            condition_wait_until(&governor->changed, &governor->lock, governor->wakes_at_us);
    }
    pthread_mutex_unlock(&governor->lock);
    db_worker_close(governor->worker);
    return NULL;
}

/* The engine may be running for a statement, and would then wait for itself. */
static bool awaits_engine(const struct governor *governor)
{
    for (const struct sightline *db = governor->watched; db; db = db->governed.next)
        if (db->governed.breach == BREACH_MEMORY && atomic_load(&db->runtime.has_lock))
            return true;
    return false;
}

static void relieve(void *context)
{
    struct governor *governor = context;
    pthread_mutex_lock(&governor->lock);
    int64_t deadline_us = clock_monotonic_us() + longest_relief_us;
    governor->sample_is_wanted = governor->watched != NULL;
    pthread_cond_signal(&governor->changed);
    while (governor->sample_is_wanted && clock_monotonic_us() < deadline_us)
        condition_wait_until(&governor->has_looked, &governor->lock, deadline_us);
    stop_hungriest(governor, least_blamed_share);
    pthread_cond_signal(&governor->changed);
    while (awaits_relief(governor) && !awaits_engine(governor))
        condition_wait_until(&governor->has_looked, &governor->lock, governor->relief_ends_us);
    pthread_mutex_unlock(&governor->lock);
}

enum status governor_create(struct db *db, struct governor **governor, struct error *error)
{
    *governor = calloc(1, sizeof **governor);
    if (!*governor)
        return error_no_memory(error);
    (*governor)->db = db;
    pthread_mutex_init(&(*governor)->lock, NULL);
    condition_init(&(*governor)->changed);
    condition_init(&(*governor)->has_looked);
    db_set_relief(db, (struct db_relief){relieve, *governor});
    return STATUS_OK;
}

void governor_destroy(struct governor *governor)
{
    if (!governor)
        return;
    background_stop(governor->has_thread ? &governor->thread : NULL, &governor->lock,
                    &governor->changed, &governor->stopping);
    pthread_cond_destroy(&governor->changed);
    pthread_cond_destroy(&governor->has_looked);
    pthread_mutex_destroy(&governor->lock);
    free(governor);
}

enum status governor_watch(struct sightline *db, struct error *error)
{
    struct governor *governor = db->governor;
    struct governed *governed = &db->governed;
    governed->breach = BREACH_NONE;
    if (!governed->time_limit_us && !has_joined(db))
        return STATUS_OK;
    governed->allowance = has_joined(db) ? resident_allowance(db_memory_limit(db->session.db)) : 0;
    if (governed->allowance)
        db_set_workers_ration(db->session.db, governed->allowance);
    db_take_refusal(db->session.db);
    pthread_mutex_lock(&governor->lock);
    enum status status = governor->has_thread
                             ? STATUS_OK
                             : background_start(&governor->thread, govern, governor, error);
    if (!status) {
        governor->has_thread = governed->is_watched = true;
        governed->started_us = clock_monotonic_us();
        governed->deadline_us =
            governed->time_limit_us ? governed->started_us + governed->time_limit_us : INT64_MAX;
        governed->is_working = governed->has_worked = governed->is_abandoned = false;
        governed->appetite = (struct appetite){0};
        set_ration(db);
        governed->next = governor->watched;
        governor->watched = db;
        if (governed->deadline_us < governor->wakes_at_us ||
            (has_joined(db) && governed->started_us + tick_us < governor->wakes_at_us))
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
    db_set_ration(db->session.db, 0);
    pthread_mutex_unlock(&governor->lock);
}

enum status governor_explain(const struct sightline *db, enum status status, struct error *error)
{
    const struct governed *governed = &db->governed;
    bool was_refused = status == STATUS_NO_MEMORY && db_take_refusal(db->session.db);
    enum breach breach = was_refused ? BREACH_MEMORY : governed->breach;
    if (!was_refused && (status != STATUS_INTERRUPTED || !breach))
        return status;
    if (breach == BREACH_DISK)
        return error_set(
            error, STATUS_LIMIT,
            "the statement was stopped, since the disk has no room for what it spills");
    if (breach == BREACH_MEMORY) {
        error_format(error, STATUS_LIMIT,
                     "the statement was stopped, since it took memory that streams need");
        error_hint(error, "a statement may take half of the setting memory_limit");
        return STATUS_LIMIT;
    }
    int64_t limit_us = governed->deadline_us - governed->started_us;
    bool is_whole = limit_us % SECOND_US == 0;
    return error_set(error, STATUS_LIMIT, "the statement was stopped at its time limit of %lld %s",
                     (long long)(is_whole ? limit_us / SECOND_US : (limit_us + 999) / 1000),
                     is_whole ? "s" : "ms");
}
