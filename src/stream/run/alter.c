/* ALTER SOURCE, ALTER MATERIALIZED VIEW and REFRESH. */
#include "base/clock.h"
#include "stream/backlogs.h"
#include "stream/run/catching_up.h"
#include "stream/run/redefine.h"
#include "stream/run/staging.h"
#include "stream/run/waiting.h"

#include <stdlib.h>

/* The cast is made of a value that is not infinity, so that whole numbers can end a source too. */
static enum status read_staged_tick(struct runtime *runtime, const struct db_column *time,
                                    int64_t *tick, struct error *error)
{
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(runtime->user, &rows, error,
                       "SELECT CASE WHEN lower(t::VARCHAR) IN ('inf', 'infinity') THEN %lld "
                       "ELSE sightline_tick(t::%s) END FROM " STAGING_TABLE,
                       (long long)TICK_END, time->time_type);
    struct db_vector *ticks = rows.count == 1 ? db_batch_column(rows.batches[0], 0) : NULL;
    if (!status && ticks && !db_vector_is_null(ticks, 0))
        *tick = db_vector_int64(ticks, 0);
    else if (!status)
        status = error_set(error, STATUS_SQL, "ADVANCE TO takes one time, which is not NULL");
    db_rows_free(&rows);
    return status;
}

static enum status evaluate_tick(const struct request *request, struct inlet *inlet, int64_t *tick)
{
    struct error *error = request->error;
    struct span time = request->command->query;
    struct session *session = request->runtime->session;
    inlet_hold(inlet);
    size_t turns = session_yield_turn(session);
    enum status status = request_run_around(request, STAGING_CREATE " AS SELECT (", time, ") AS t");
    session_resume_turn(session, turns);
    if (!inlet_let_go(inlet))
        return staging_end(request->runtime, "", inlet_refuse_dropped(error), error);
    const struct relation *source = inlet->source;
    if (!status)
        status = read_staged_tick(request->runtime, &source->schema.columns[source->time_column],
                                  tick, error);
    if (status && error->position < 0)
        error->position = (ptrdiff_t)time.start;
    return staging_end(request->runtime, source->definition.name, status, error);
}

static enum status advance(const struct request *request, struct inlet *inlet)
{
    struct runtime *runtime = request->runtime;
    struct arrival arrival = {.advances = true};
    int64_t source_id = inlet->source->definition.id;
    enum status status = evaluate_tick(request, inlet, &arrival.advance_to);
    if (status)
        return status;
    runtime_lock(runtime);
    status = streams_ingest(runtime->streams, inlet->source, &arrival, request->error);
    atomic_store(&inlet->link.heard_us, clock_monotonic_us());
    runtime_unlock(runtime);
    if (!status && arrival.advance_to == TICK_END)
        inlet_pause(runtime, inlet);
    if (!status)
        wait_after_insert(runtime, source_id);
    return status;
}

static enum status resume_source(const struct request *request, struct inlet *inlet)
{
    if (inlet_failure(inlet))
        inlet_pause(request->runtime, inlet);
    if (!inlet->paused)
        return STATUS_OK;
    inlet_adopt(request->runtime, inlet);
    enum status status = start_and_wait(request->runtime, inlet, request->error);
    return !status && inlet_failure(inlet) ? inlet_tell_failure(inlet, request->error) : status;
}

static enum status alter_source(const struct request *request, const struct relation *source)
{
    struct inlet *inlet = inlet_of(request->runtime, source);
    if (!inlet) {
        error_format(request->error, STATUS_SQL, "%s is kept by another source, and moves with it",
                     source->definition.name);
        return request_blame(request, request->command->name.first);
    }
    return request->command->verb == COMMAND_ADVANCE ? advance(request, inlet)
                                                     : resume_source(request, inlet);
}

static enum status alter_view(const struct request *request, struct relation *view)
{
    struct runtime *runtime = request->runtime;
    enum status status = STATUS_OK;
    int64_t understudy = 0;
    runtime_lock(runtime);
    if (request->command->verb == COMMAND_REFRESH) {
        status = check_sketch_loses_nothing(runtime->streams, view, request->error);
        if (!status)
            status = rehearse_view(runtime, view, &view->definition, &understudy, request->error);
        status = status ? status : streams_refresh(runtime->streams, view, request->error);
        dismiss_understudy(runtime, understudy);
    } else if (view->failure) {
        status =
            streams_resume(runtime->streams, view, request->command->skip_errors, request->error);
    }
    bool is_behind = streams_is_behind(view);
    int64_t rejected = view->rejected;
    runtime_unlock(runtime);
    return status || !is_behind
               ? status
               : finish_altered_view(runtime, view->definition.id, rejected, request->error);
}

enum status run_alter(const struct request *request)
{
    struct object object;
    enum status status = request_find(request, &object);
    if (status)
        return status;
    enum command_verb verb = request->command->verb;
    if (verb == COMMAND_SET || verb == COMMAND_RESET)
        return run_set(request, object);
    if (verb == COMMAND_RELOAD)
        return reload_source(request, object.relation);
    if (object.definition->kind == OBJECT_RULE)
        return alter_rule(request, object.definition);
    return object.definition->kind == OBJECT_SOURCE ? alter_source(request, object.relation)
                                                    : alter_view(request, object.relation);
}
