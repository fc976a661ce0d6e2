/* The passes of retention, and the thread that makes them. */
#include "stream/retention.h"

#include "base/array.h"
#include "base/background.h"
#include "base/clock.h"
#include "db/room.h"
#include "stream/retention/limits.h"
#include "stream/retention/shrink.h"

#include <stdlib.h>
#include <time.h>

enum {
    MAX_REJECTED_ROWS = 100000,
    /* The most that one turn with the engine's lock deletes, or moves while rows may be coming. */
    STEP_ROWS = 122880,
    MOVED_ROWS = 2 * STEP_ROWS,
    MOVED_ROWS_AT_CLOSE = 10000000,
    /* The file is shrunk at once if the store loses this many rows, and a third of its peak. */
    BACKLOG_ROWS = 100000,
};

static const int64_t pass_interval_us = SECOND_US;
static const int64_t shrink_interval_us = 30 * SECOND_US;

struct watched {
    struct limited limited;
    uint64_t revision; /* of the definition that it was made from */
    int64_t held_id;   /* the least of its holds */
    bool due;          /* something has moved since its last pass */
    bool seen;
};

struct retention {
    struct streams *streams;

    pthread_mutex_t lock; /* for the next four; taken last */
    pthread_cond_t woken;
    bool finished, has_thread;
    pthread_t thread;
    atomic_bool wanted;

    pthread_mutex_t pass_lock; /* for the rest; taken before the engine's */
    struct db_worker *worker;  /* opened when first needed */
    struct watched *watched;
    size_t watched_count, watched_capacity;
    int64_t rejected, rejected_at_trim; /* rows, ever */
    int64_t stored_rows, peak_rows;
    size_t relation_count;
    bool has_freed; /* since the database was opened */
    int64_t next_shrink_us;
    bool warned;
};

enum occasion {
    IN_BACKGROUND,
    AFTER_STATEMENT,
    AT_CLOSE,
};

static bool stores_only_for_holds(const struct relation *relation)
{
    return relation->keeps_nothing || relation->definition.kind == OBJECT_CHANGES;
}

/* A companion has its source's options. */
static const struct relation *owner_of(const struct streams *streams,
                                       const struct relation *relation)
{
    const struct definition *definition = &relation->definition;
    bool is_companion = definition->kind == OBJECT_SOURCE && definition->parent;
    return is_companion ? streams_find_id(streams, definition->parent) : relation;
}

static enum status find_watched(struct retention *retention, const struct relation *relation,
                                struct watched **found, struct error *error)
{
    static const struct option_list no_options;
    const struct relation *owner = owner_of(retention->streams, relation);
    const struct option_list *options = &owner->definition.options;
    *found = NULL;
    if (relation->in_place || !(stores_only_for_holds(relation) || options_limit_rows(options)))
        return STATUS_OK;
    for (size_t i = 0; !*found && i < retention->watched_count; i++)
        if (retention->watched[i].limited.id == relation->definition.id &&
            retention->watched[i].revision == owner->revision)
            *found = &retention->watched[i];
    if (*found)
        return STATUS_OK;
    if (!ARRAY_RESERVE(retention->watched, retention->watched_capacity,
                       retention->watched_count + 1))
        return error_no_memory(error);
    struct watched *added = &retention->watched[retention->watched_count++];
    *added = (struct watched){.revision = owner->revision};
    enum status status = limited_init(
        &added->limited, relation, stores_only_for_holds(relation) ? &no_options : options, error);
    *found = status ? NULL : added;
    return status;
}

static int64_t least_held_id(const struct relation *relation)
{
    int64_t least = INT64_MAX;
    for (const struct hold *hold = relation->holds; hold; hold = hold->next) {
        int64_t id = atomic_load(&hold->from_id);
        least = id < least ? id : least;
    }
    return least;
}

static void observe(struct streams *streams, struct relation *relation, struct watched *watched)
{
    struct limited *limited = &watched->limited;
    int64_t end_id = atomic_load(&relation->committed_id);
    int64_t now = limited->tick ? streams_watermark(streams, relation) : TICK_START;
    if (now == TICK_END && relation->definition.kind == OBJECT_SOURCE)
        now = relation->greatest;
    watched->due |= end_id != limited->end_id || now != limited->now;
    watched->held_id = least_held_id(relation);
    watched->seen = true;
    limited->first_id = atomic_load(&relation->first_stored_id);
    limited->end_id = end_id;
    limited->now = now;
    limited->horizon = limited->tick ? limits_horizon(streams, relation) : TICK_END;
    if (stores_only_for_holds(relation))
        limited->keep_id = end_id;
}

static void forget_unseen(struct retention *retention)
{
    size_t kept = 0;
    for (size_t i = 0; i < retention->watched_count; i++)
        if (retention->watched[i].seen)
            retention->watched[kept++] = retention->watched[i];
        else
            limited_free(&retention->watched[i].limited);
    retention->watched_count = kept;
}

/* With the engine's lock. */
static void count_rows(struct retention *retention)
{
    const struct streams *streams = retention->streams;
    int64_t rows = 0;
    retention->rejected = 0;
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct relation *relation = streams->relations[i];
        retention->rejected += relation->rejected;
        if (!relation->in_place)
            rows += atomic_load(&relation->committed_id) - atomic_load(&relation->first_stored_id);
    }
    retention->has_freed |=
        rows < retention->stored_rows || streams->relation_count < retention->relation_count;
    retention->relation_count = streams->relation_count;
    retention->stored_rows = rows;
    retention->peak_rows = rows > retention->peak_rows ? rows : retention->peak_rows;
}

/* Notes all that a pass needs to know of the engine. */
static enum status survey(struct retention *retention, struct error *error)
{
    struct streams *streams = retention->streams;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < retention->watched_count; i++)
        retention->watched[i].seen = false;
    streams_lock(streams, NULL);
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct watched *watched = NULL;
        if (find_watched(retention, streams->relations[i], &watched, error))
            status = error_set(error, error->status, "%s: %s",
                               streams->relations[i]->definition.name, error->message);
        if (watched)
            observe(streams, streams->relations[i], watched);
    }
    count_rows(retention);
    streams_unlock(streams);
    forget_unseen(retention);
    return status;
}

static enum status need_worker(struct retention *retention, struct error *error)
{
    return retention->worker ? STATUS_OK
                             : db_worker_open(retention->streams->db, &retention->worker, error);
}

/* Leaves `first_id` as it was if nothing could be deleted. */
static enum status delete_step(struct retention *retention, struct watched *watched,
                               struct error *error)
{
    struct limited *limited = &watched->limited;
    struct streams *streams = retention->streams;
    enum status status = STATUS_OK;
    streams_lock(streams, NULL);
    struct relation *relation = streams_find_id(streams, limited->id);
    /* A retention that has just been made longer must cost no more rows. */
    if (relation && owner_of(streams, relation)->revision == watched->revision) {
        int64_t step_id = limited->first_id + STEP_ROWS;
        /* Rows that came meanwhile may not have been stored, and no gap must be left. */
        if (stores_only_for_holds(relation))
            limited->keep_id = relation->next_id;
        status = streams_forget(streams, relation,
                                step_id < limited->keep_id ? step_id : limited->keep_id, error);
        limited->first_id = atomic_load(&relation->first_stored_id);
        count_rows(retention);
    }
    streams_unlock(streams);
    return status;
}

static bool is_dropped(struct streams *streams, int64_t id)
{
    streams_lock(streams, NULL);
    bool dropped = !streams_find_id(streams, id);
    streams_unlock(streams);
    return dropped;
}

static enum status enforce(struct retention *retention, struct watched *watched,
                           struct error *error)
{
    struct limited *limited = &watched->limited;
    enum status status = STATUS_OK;
    if (watched->due && (limited->tick || limited->size)) {
        status = need_worker(retention, error);
        if (!status)
            status = limited_update(limited, retention->worker, error);
        if (status)
            return is_dropped(retention->streams, limited->id) ? STATUS_OK : status;
        watched->due = false;
    }
    for (int64_t before = 0; !status && before < limited->first_id &&
                             limited->first_id < limited->keep_id &&
                             limited->first_id < watched->held_id;) {
        /* A lock that is taken again at once would keep those who wait for it waiting. */
        if (before)
            clock_sleep_us(1000);
        before = limited->first_id;
        status = delete_step(retention, watched, error);
    }
    return status;
}

static enum status trim_rejected(struct retention *retention, struct error *error)
{
    if (retention->rejected == retention->rejected_at_trim)
        return STATUS_OK;
    enum status status = need_worker(retention, error);
    const char *table = streams_rejected_table(retention->streams);
    if (!status)
        status = db_worker_runf(retention->worker, NULL, error,
                                "DELETE FROM %s WHERE rowid <= "
                                "(SELECT rowid FROM %s ORDER BY rowid DESC LIMIT 1 OFFSET %d)",
                                table, table, MAX_REJECTED_ROWS);
    if (!status)
        retention->rejected_at_trim = retention->rejected;
    return status;
}

static bool should_shrink(const struct retention *retention, enum occasion occasion)
{
    int64_t lost = retention->peak_rows - retention->stored_rows;
    if (occasion == AT_CLOSE)
        return retention->has_freed && !db_is_in_memory(retention->streams->db);
    return lost >= BACKLOG_ROWS && lost >= retention->peak_rows / 3 &&
           (occasion == AFTER_STATEMENT || clock_monotonic_us() >= retention->next_shrink_us);
}

/* A failure loses nothing, and the free blocks are used again all the same. */
static void shrink(struct retention *retention, enum occasion occasion)
{
    struct error error;
    if (!db_fits_checkpoint(retention->streams->db) || need_worker(retention, &error))
        return;
    streams_lock(retention->streams, NULL);
    enum status status = shrink_file(
        retention->worker, occasion == AT_CLOSE ? MOVED_ROWS_AT_CLOSE : MOVED_ROWS, &error);
    streams_unlock(retention->streams);
    if (!status)
        retention->peak_rows = retention->stored_rows;
    retention->next_shrink_us = clock_monotonic_us() + shrink_interval_us;
}

static void pass(struct retention *retention, enum occasion occasion)
{
    struct error error;
    enum status status = STATUS_OK;
    pthread_mutex_lock(&retention->pass_lock);
    bool wanted = atomic_exchange(&retention->wanted, false);
    if (wanted) {
        status = survey(retention, &error);
        /* One failure stops none of the rest, and the last is the one that is told. */
        struct error failure;
        for (size_t i = 0; i < retention->watched_count; i++)
            if (enforce(retention, &retention->watched[i], &failure))
                status = error_set(&error, failure.status, "%s", failure.message);
        if (trim_rejected(retention, &failure))
            status = error_set(&error, failure.status, "%s", failure.message);
        if (status && !retention->warned)
            monitor_warn(&retention->streams->monitor, WARNING_NOTICE,
                         "old rows could not be deleted: %s", error.message);
        retention->warned = status != STATUS_OK;
    }
    if ((wanted || occasion == AT_CLOSE) && should_shrink(retention, occasion))
        shrink(retention, occasion);
    pthread_mutex_unlock(&retention->pass_lock);
}

/* False once it is finished. The pause comes first, so that a script's own passes come before. */
static bool await_turn(struct retention *retention)
{
    pthread_mutex_lock(&retention->lock);
    while (!retention->finished && !atomic_load(&retention->wanted))
        pthread_cond_wait(&retention->woken, &retention->lock);
    int64_t due_us = clock_monotonic_us() + pass_interval_us;
    while (!retention->finished && clock_monotonic_us() < due_us)
        condition_wait_until(&retention->woken, &retention->lock, due_us);
    bool finished = retention->finished;
    pthread_mutex_unlock(&retention->lock);
    return !finished;
}

static void *run_passes(void *retention)
{
    while (await_turn(retention))
        pass(retention, IN_BACKGROUND);
    return NULL;
}

enum status retention_open(struct streams *streams, struct retention **retention,
                           struct error *error)
{
    struct retention *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->streams = streams;
    pthread_mutex_init(&opened->lock, NULL);
    pthread_mutex_init(&opened->pass_lock, NULL);
    condition_init(&opened->woken);
    streams_lock(streams, NULL);
    count_rows(opened);
    streams_unlock(streams);
    opened->rejected_at_trim = opened->rejected;
    *retention = opened;
    return STATUS_OK;
}

void retention_wake(struct retention *retention)
{
    if (atomic_exchange(&retention->wanted, true))
        return;
    pthread_mutex_lock(&retention->lock);
    /* A database with no streams never needs the thread. Without one, statements make the passes.
     */
    struct error ignored;
    if (!retention->has_thread && !retention->finished)
        retention->has_thread =
            background_start(&retention->thread, run_passes, retention, &ignored) == STATUS_OK;
    pthread_cond_signal(&retention->woken);
    pthread_mutex_unlock(&retention->lock);
}

void retention_run(struct retention *retention)
{
    pass(retention, AFTER_STATEMENT);
}

void retention_finish(struct retention *retention)
{
    pthread_mutex_lock(&retention->lock);
    bool was_finished = retention->finished;
    retention->finished = true;
    pthread_cond_signal(&retention->woken);
    pthread_mutex_unlock(&retention->lock);
    if (was_finished)
        return;
    if (retention->has_thread)
        pthread_join(retention->thread, NULL);
    pass(retention, AT_CLOSE);
}

void retention_close(struct retention *retention)
{
    if (!retention)
        return;
    retention_finish(retention);
    for (size_t i = 0; i < retention->watched_count; i++)
        limited_free(&retention->watched[i].limited);
    free(retention->watched);
    db_worker_close(retention->worker);
    pthread_cond_destroy(&retention->woken);
    pthread_mutex_destroy(&retention->lock);
    pthread_mutex_destroy(&retention->pass_lock);
    free(retention);
}
