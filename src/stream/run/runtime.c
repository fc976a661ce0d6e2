#include "stream/run/runtime.h"

#include "base/clock.h"
#include "connect/video/sources.h"
#include "sql/site/site.h"
#include "stream/health.h"
#include "stream/index/shortcut.h"
#include "stream/run/idleness.h"
#include "stream/run/inlets.h"
#include "stream/run/source_footage.h"
#include "stream/run/waiting.h"

#include <stdlib.h>

static const int64_t last_delivery_us = 5 * SECOND_US;

static void on_commit(void *context)
{
    struct runtime *runtime = context;
    rules_note_commit(runtime->rules);
    sinks_wake(runtime->sinks);
    retention_wake(runtime->retention);
    if (atomic_load(&runtime->wants_commits))
        waker_wake(&runtime->news);
}

static void on_unlock(void *context)
{
    rules_follow(((struct runtime *)context)->rules);
}

static void on_feed(void *context, const struct relation *source)
{
    struct inlet *inlet = inlet_of(context, source);
    if (inlet)
        atomic_store(&inlet->link.heard_us, clock_monotonic_us());
}

static enum status open_rules(struct runtime *runtime, struct error *error)
{
    return runtime->rules
               ? STATUS_OK
               : rules_open(runtime->streams, runtime->session->site,
                            (struct feed_listener){on_feed, runtime}, &runtime->rules, error);
}

static void listen_to_commits(struct runtime *runtime, bool listen)
{
    streams_lock(runtime->streams, NULL);
    runtime->streams->on_commit = listen ? on_commit : NULL;
    runtime->streams->on_unlock = listen ? on_unlock : NULL;
    runtime->streams->context = runtime;
    streams_unlock(runtime->streams);
}

enum status runtime_open_streams(struct runtime *runtime, struct error *error)
{
    struct session *session = runtime->session;
    if (runtime->streams)
        return STATUS_OK;
    if (streams_open(session->db, &session->monitor, &runtime->streams, error))
        return error->status;
    runtime->streams->site = session->site;
    for (size_t i = 0; i < runtime->streams->relation_count; i++)
        if (!video_source_note_pictures(runtime->streams->relations[i]->position, session->site))
            return error_no_memory(error);
    return STATUS_OK;
}

static enum status start_parts(struct runtime *runtime, struct error *error)
{
    enum status status = runtime_open_streams(runtime, error);
    if (!status && !runtime->user)
        status = db_worker_borrow(runtime->session->db, &runtime->user, error);
    if (!status && !runtime->retention)
        status = retention_open(runtime->streams, &runtime->retention, error);
    if (!status)
        status = open_rules(runtime, error);
    if (status || runtime->sinks)
        return status;
    status = sinks_open(runtime->streams, runtime->retention, &runtime->sinks, error);
    if (status)
        return status;
    sinks_report_to(runtime->sinks, &runtime->news);
    listen_to_commits(runtime, true);
    health_attach(runtime->health, runtime);
    return STATUS_OK;
}

static enum status load(struct runtime *runtime, struct error *error)
{
    enum status status = runtime_open_streams(runtime, error);
    if (status || !runtime_has_streams(runtime))
        return status;
    for (size_t i = 0; i < runtime->streams->relation_count; i++)
        runtime->had_stopped_views |= runtime->streams->relations[i]->failure != NULL;
    if (runtime->read_only) {
        status = open_rules(runtime, error);
        health_attach(runtime->health, status ? NULL : runtime);
        return status;
    }
    status = start_parts(runtime, error);
    if (!status)
        status = inlets_restore(runtime, error);
    if (status)
        return status;
    streams_lock(runtime->streams, NULL);
    rules_start(runtime->rules);
    streams_unlock(runtime->streams);
    return STATUS_OK;
}

/* Only the user's thread adds and drops relations, so it needs no lock. */
static char *find_time_column(void *context, const char *name)
{
    const struct runtime *runtime = context;
    const struct relation *relation =
        runtime->streams ? streams_find(runtime->streams, name) : NULL;
    if (!relation || relation->time_column < 0)
        return NULL;
    /* A view has no time column by declaration, so the usual one comes first. */
    if (relation->view && db_schema_find(&relation->schema, "ts") >= 0)
        return NULL;
    return strdup(relation->schema.columns[relation->time_column].name);
}

enum status runtime_open(struct runtime *runtime, struct session *session, bool in_memory,
                         struct error *error)
{
    runtime->session = session;
    runtime->in_memory = in_memory;
    pictures_use_sources(session->pictures, source_footage_of(runtime));
    session->shortcut = (struct shortcut){index_shortcut, runtime};
    session->catalog.time_column = find_time_column;
    session->catalog.context = runtime;
    enum status status = waker_open(&runtime->news, error);
    runtime->health = health_create(session->db);
    if (!status && !runtime->health)
        status = error_no_memory(error);
    if (status || in_memory)
        return status;
    runtime->read_only = db_setting_is(session->db, "access_mode", "read_only");
    return db_had_our_tables(session->db) ? load(runtime, error) : STATUS_OK;
}

/* What a database in memory has not delivered is lost with it. */
static void deliver_before_loss(struct runtime *runtime)
{
    struct error error;
    if (runtime->in_memory && runtime->sinks && !runtime->finished &&
        sinks_drain(runtime->sinks, DRAIN_BRIEFLY, NULL, clock_monotonic_us() + last_delivery_us,
                    &error))
        monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                     "not all rows were delivered, and the database is in memory");
}

static void unload(struct runtime *runtime)
{
    if (runtime->rules)
        rules_hold_back(runtime->rules, true);
    idleness_close(runtime->idleness);
    /* Rules take the readers' last rows, and must have ended before the inlets that they feed go.
     */
    if (runtime->rules) {
        inlets_pause(runtime);
        rules_stop(runtime->rules);
    }
    if (runtime->health)
        health_attach(runtime->health, NULL);
    inlets_free(runtime);
    deliver_before_loss(runtime);
    if (runtime->streams)
        listen_to_commits(runtime, false);
    rules_close(runtime->rules);
    sinks_close(runtime->sinks);
    retention_close(runtime->retention);
    if (runtime->streams)
        streams_close(runtime->streams);
    runtime->idleness = NULL;
    runtime->rules = NULL;
    runtime->sinks = NULL;
    runtime->retention = NULL;
    runtime->streams = NULL;
}

void runtime_close(struct runtime *runtime)
{
    if (!runtime->session)
        return;
    unload(runtime);
    health_destroy(runtime->health);
    db_worker_close(runtime->user);
    free(runtime->catalog);
    waker_close(&runtime->news);
}

void runtime_interrupt(struct runtime *runtime)
{
    if (atomic_load(&runtime->has_lock))
        streams_interrupt(runtime->streams);
    else if (atomic_load(&runtime->awaits_lock))
        rules_interrupt(runtime->rules);
    waker_wake(&runtime->news);
}

enum status runtime_finish(struct runtime *runtime, struct error *error)
{
    if (!runtime->sinks)
        return STATUS_OK;
    enum status status = wait_at_end(runtime, error);
    if (status)
        return status;
    inlets_pause(runtime);
    runtime->finished = true;
    retry_rules(runtime);
    status = sinks_drain(runtime->sinks, DRAIN_BRIEFLY, runtime->session->monitor.cancelled,
                         INT64_MAX, error);
    if (!status)
        status = inlets_take_failure(runtime, error);
    return status || runtime->origin == ORIGIN_TERMINAL ? status
                                                        : check_outlets(runtime, true, error);
}

/* Afterwards `may_be_in_transaction` is exact. It fails if the transaction has been aborted. */
static enum status check_transaction(struct runtime *runtime, struct error *error)
{
    bool inside = false;
    enum status status = runtime->may_be_in_transaction
                             ? db_in_transaction(runtime->session->db, &inside, error)
                             : STATUS_OK;
    if (!status)
        runtime->may_be_in_transaction = inside;
    return status;
}

/* An import into a database that has streams fails, since their tables are there already. */
enum status runtime_refresh(struct runtime *runtime, struct error *error)
{
    if (!runtime->imported || check_transaction(runtime, error) || runtime->may_be_in_transaction)
        return STATUS_OK;
    runtime->imported = false;
    enum status status = site_reload(runtime->session->site, error);
    if (status || runtime_has_streams(runtime))
        return status;
    unload(runtime);
    return load(runtime, error);
}

static enum status refuse_transaction(struct runtime *runtime, const char *what,
                                      struct error *error)
{
    enum status status = check_transaction(runtime, error);
    if (status || !runtime->may_be_in_transaction)
        return status;
    error_format(error, STATUS_SQL, "%s cannot run inside a transaction", what);
    error_hint(error, "streams commit by themselves; COMMIT or ROLLBACK first");
    return STATUS_SQL;
}

enum status runtime_prepare(struct runtime *runtime, const char *what, struct error *error)
{
    if (runtime->read_only)
        return error_set(error, STATUS_INVALID, "%s cannot run, since the database is read-only",
                         what);
    enum status status = refuse_transaction(runtime, what, error);
    return status ? status : start_parts(runtime, error);
}

/* Only this thread adds and drops relations, so it may count them without the lock. */
bool runtime_has_streams(const struct runtime *runtime)
{
    return runtime->streams && runtime->streams->relation_count > 0;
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
        on_unlock(runtime); /* while an interrupt still reaches it */
    atomic_store(&runtime->has_lock, false);
    streams_unlock(runtime->streams);
}

enum status runtime_sleep(struct runtime *runtime, int64_t deadline_us, struct error *error)
{
    const struct monitor *monitor = &runtime->session->monitor;
    if (!monitor_cancelled(monitor))
        waker_wait(&runtime->news, -1, 0, deadline_us - clock_monotonic_us());
    return monitor_cancelled(monitor) ? error_interrupted(error) : STATUS_OK;
}
