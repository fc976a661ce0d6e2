#include "stream/run/runtime.h"

#include "base/clock.h"
#include "connect/video/sources.h"
#include "sql/site/site.h"
#include "stream/backlogs.h"
#include "stream/health.h"
#include "stream/index/shortcut.h"
#include "stream/run/camera_listing.h"
#include "stream/run/catching_up.h"
#include "stream/run/file_functions.h"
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
    if (atomic_load(&runtime->shared->emissions) > 0)
        news_tell(&runtime->shared->news);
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
    struct rules *rules = runtime->rules;
    enum status status = rules
                             ? STATUS_OK
                             : rules_open(runtime->streams, runtime->session->site,
                                          (struct feed_listener){on_feed, runtime}, &rules, error);
    if (!status)
        runtime->rules = rules;
    return status;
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
    struct streams *streams = NULL;
    if (streams_open(session->db, session->shared->shelf, session->shared->shapes,
                     &session->monitor, &streams, error))
        return error->status;
    streams->site = session->site;
    runtime->streams = streams;
    for (size_t i = 0; i < streams->relation_count; i++)
        if (!cameras_recall(streams->relations[i]->definition.name, streams->relations[i]->position,
                            session->site, streams->live))
            return error_no_memory(error);
    return STATUS_OK;
}

/* Of the first runtime, but on any thread that has the turn. */
static enum status start_parts(struct runtime *runtime, struct error *error)
{
    enum status status = runtime_open_streams(runtime, error);
    struct retention *retention = runtime->retention;
    if (!status && !retention && !runtime->read_only)
        status = retention_open(runtime->streams, &retention, error);
    if (!status) {
        runtime->retention = retention;
        status = open_rules(runtime, error);
    }
    if (!status && runtime->read_only)
        health_attach(runtime->health, runtime);
    if (status || runtime->sinks || runtime->read_only)
        return status;
    struct sinks *sinks = NULL;
    status = sinks_open(runtime->streams, retention, &sinks, error);
    if (status)
        return status;
    sinks_report_to(sinks, &runtime->shared->news);
    runtime->sinks = sinks;
    listen_to_commits(runtime, true);
    streams_start_catching_up(runtime->streams);
    health_attach(runtime->health, runtime);
    return STATUS_OK;
}

static enum status load(struct runtime *runtime, struct error *error)
{
    enum status status = runtime_open_streams(runtime, error);
    if (status || !runtime_has_streams(runtime))
        return status;
    for (size_t i = 0; i < runtime->streams->relation_count; i++)
        if (runtime->streams->relations[i]->failure)
            runtime->shared->had_stopped_views = true;
    status = start_parts(runtime, error);
    if (status || runtime->read_only)
        return status;
    status = inlets_restore(runtime, error);
    if (status)
        return status;
    streams_lock(runtime->streams, NULL);
    rules_start(runtime->rules);
    streams_unlock(runtime->streams);
    return STATUS_OK;
}

static char *find_time_column(void *context, const char *name)
{
    const struct streams *list = streams_borrow_list(((struct runtime *)context)->streams);
    const struct relation *relation = streams_find(list, name);
    char *column = NULL;
    /* A view has no time column by declaration, so the usual one comes first. */
    if (relation && relation->time_column >= 0 &&
        (relation->definition.kind != OBJECT_VIEW || db_schema_find(&relation->schema, "ts") < 0))
        column = strdup(relation->schema.columns[relation->time_column].name);
    streams_return_list(list);
    return column;
}

static void serve_session(struct runtime *runtime, struct session *session)
{
    runtime->session = session;
    pictures_use_sources(session->pictures, source_footage_of(runtime));
    session->shortcut = (struct shortcut){index_shortcut, runtime};
    session->catalog.time_column = find_time_column;
    session->catalog.context = runtime;
}

enum status runtime_open(struct runtime *runtime, struct session *session, bool in_memory,
                         struct error *error)
{
    runtime->shared = calloc(1, sizeof *runtime->shared);
    if (!runtime->shared)
        return error_no_memory(error);
    runtime->shared->first = runtime;
    news_init(&runtime->shared->news);
    access_shared_init(&runtime->shared->access);
    serve_session(runtime, session);
    runtime->in_memory = in_memory;
    runtime->health = health_create(session->db);
    if (!runtime->health)
        return error_no_memory(error);
    if (camera_listing_register(runtime, error) || file_functions_register(session->db, error))
        return error->status;
    if (in_memory)
        return STATUS_OK;
    runtime->read_only = db_setting_is(session->db, "access_mode", "read_only");
    return db_had_our_tables(session->db) ? load(runtime, error) : STATUS_OK;
}

enum status runtime_join(struct runtime *runtime, struct session *session,
                         const struct runtime *other, struct error *error)
{
    struct runtime *first = other->shared->first;
    if (!atomic_load(&other->shared->parts_stay)) {
        if (session_take_turn(session, error))
            return error->status;
        enum status status = start_parts(first, error);
        atomic_store(&other->shared->parts_stay, !status);
        session_end_turn(session);
        if (status)
            return status;
    }
    runtime->shared = other->shared;
    runtime->origin = ORIGIN_TERMINAL;
    runtime->in_memory = first->in_memory;
    runtime->read_only = first->read_only;
    runtime->health = first->health;
    runtime->streams = first->streams;
    runtime->retention = first->retention;
    runtime->rules = first->rules;
    runtime->sinks = first->sinks;
    serve_session(runtime, session);
    return STATUS_OK;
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
    idleness_close(runtime->shared->idleness);
    if (runtime->streams)
        streams_stop_catching_up(runtime->streams);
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
    runtime->shared->idleness = NULL;
    runtime->rules = NULL;
    runtime->sinks = NULL;
    runtime->retention = NULL;
    runtime->streams = NULL;
}

void runtime_close(struct runtime *runtime)
{
    if (!runtime->session)
        return;
    if (runtime == runtime->shared->first) {
        unload(runtime);
        health_destroy(runtime->health);
        news_destroy(&runtime->shared->news);
        access_shared_free(&runtime->shared->access);
        free(runtime->shared);
    } else if (runtime->owns_inlets) {
        session_insist_on_turn(runtime->session);
        inlets_disown(runtime);
        session_end_turn(runtime->session);
    }
    db_worker_close(runtime->user);
    access_session_free(&runtime->access);
    free(runtime->catalog);
    if (atomic_load(&runtime->has_waker))
        waker_close(&runtime->listener.waker);
}

static enum status finish_script(struct runtime *runtime, struct error *error)
{
    enum status status = wait_at_end(runtime, error);
    if (status)
        return status;
    if (runtime != runtime->shared->first)
        return inlets_take_failure(runtime, error);
    inlets_pause(runtime);
    status = script_waits_for_views(runtime, error);
    if (status)
        return status;
    runtime->finished = true;
    retry_rules(runtime);
    status = sinks_drain(runtime->sinks, DRAIN_BRIEFLY, runtime->session->monitor.cancelled,
                         INT64_MAX, error);
    if (!status)
        status = inlets_take_failure(runtime, error);
    return status || runtime->origin == ORIGIN_TERMINAL ? status
                                                        : check_outlets(runtime, true, error);
}

enum status runtime_finish(struct runtime *runtime, struct error *error)
{
    if (!runtime->sinks)
        return STATUS_OK;
    if (session_take_turn(runtime->session, error))
        return error->status;
    enum status status = finish_script(runtime, error);
    session_end_turn(runtime->session);
    runtime_stop_listening(runtime);
    return status;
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
static enum status load_imported(struct runtime *runtime, struct error *error)
{
    enum status status = site_reload(runtime->session->site, error);
    if (status || runtime_has_streams(runtime))
        return status;
    if (atomic_load(&runtime->shared->parts_stay))
        return error_set(error, STATUS_INVALID,
                         "another handle connected during an import; open the database again");
    unload(runtime);
    return load(runtime, error);
}

enum status runtime_refresh(struct runtime *runtime, struct error *error)
{
    if (!runtime->imported || check_transaction(runtime, error) || runtime->may_be_in_transaction)
        return STATUS_OK;
    if (session_take_turn(runtime->session, error))
        return error->status;
    runtime->imported = false;
    enum status status = load_imported(runtime, error);
    session_end_turn(runtime->session);
    return status;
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
    if (!status && !runtime->user)
        status = db_worker_borrow(runtime->session->db, &runtime->user, error);
    return status || runtime->sinks ? status : start_parts(runtime, error);
}

bool runtime_has_streams(const struct runtime *runtime)
{
    const struct streams *list = streams_borrow_list(runtime->streams);
    bool has_any = list->relation_count > 0;
    streams_return_list(list);
    return has_any;
}
