#include "stream/run/emission.h"

#include "base/files.h"
#include "stream/backlogs.h"
#include "stream/run/idleness.h"
#include "stream/run/inlets.h"
#include "stream/run/lineage.h"

#include <inttypes.h>
#include <stdlib.h>

/* Rows that have been given out are deleted in lots of this many, since each lot is a commit. */
enum {
    FORGOTTEN_ROWS = ARRIVAL_ROWS,
};

struct emission {
    struct runtime *runtime;
    int64_t made[2]; /* the ids of the view, and of its changes if it is kept in place */
    size_t made_count;
    struct relation *stream; /* the last of those; find it again with each turn */
    struct hold hold;
    int64_t next_id, end_id; /* of the rows that are still to be given */
};

/* With the lock. */
static enum status create_stream(struct emission *emission, char *query, struct error *error)
{
    struct streams *streams = emission->runtime->streams;
    char name[] = "EMIT CHANGES"; /* warnings show it */
    struct definition view = {.kind = OBJECT_VIEW, .name = name, .query = query, .temporary = true};
    enum status status = streams_create_view(streams, &view, error);
    if (status)
        return status;
    emission->made[emission->made_count++] = view.id;
    if (!streams_find_id(streams, view.id)->in_place)
        return STATUS_OK;
    char changes_name[] = "changes of EMIT CHANGES";
    struct definition changes = {
        .kind = OBJECT_CHANGES, .name = changes_name, .parent = view.id, .temporary = true};
    status = streams_create_changes(streams, &changes, error);
    if (!status)
        emission->made[emission->made_count++] = changes.id;
    return status;
}

/* With the lock. */
static void follow_stream(struct emission *emission, int64_t limit)
{
    struct streams *streams = emission->runtime->streams;
    emission->stream = streams_find_id(streams, emission->made[emission->made_count - 1]);
    emission->next_id = atomic_load(&emission->stream->first_stored_id);
    emission->end_id =
        limit < INT64_MAX - emission->next_id ? emission->next_id + limit : INT64_MAX;
    atomic_store(&emission->hold.from_id, emission->next_id);
    streams_add_hold(emission->stream, &emission->hold);
}

/* Also those that rules feed them from. */
static enum status start_inputs(const struct emission *emission, struct error *error)
{
    struct runtime *runtime = emission->runtime;
    runtime_lock(runtime);
    bool *feeders = lineage_start(runtime->streams, emission->stream);
    if (feeders)
        lineage_mark_feeders(runtime->streams, feeders);
    runtime_unlock(runtime);
    if (!feeders)
        return error_no_memory(error);
    for (size_t i = 0; i < runtime->streams->relation_count; i++) {
        struct inlet *inlet = feeders[i] ? inlet_of(runtime, runtime->streams->relations[i]) : NULL;
        if (inlet) {
            inlet->waited_for = true;
            inlet_start(runtime, inlet);
        }
    }
    free(feeders);
    return STATUS_OK;
}

static enum status select_up_to(struct emission *emission, int64_t end_id, char **sql,
                                struct error *error)
{
    *sql = path_format("SELECT * EXCLUDE (" ID_COLUMN ") FROM %s WHERE " ID_COLUMN " >= %" PRId64
                       " AND " ID_COLUMN " < %" PRId64 " ORDER BY " ID_COLUMN,
                       emission->stream->table, emission->next_id, end_id);
    emission->next_id = end_id;
    return *sql ? STATUS_OK : error_no_memory(error);
}

enum status emission_open(const struct request *request, struct emission **emission, char **sql)
{
    struct runtime *runtime = request->runtime;
    struct error *error = request->error;
    char *query = NULL;
    enum status status = request_bind_query(request, &query);
    struct emission *opened = status ? NULL : calloc(1, sizeof *opened);
    if (!opened) {
        free(query);
        return status ? status : error_no_memory(error);
    }
    opened->runtime = runtime;
    atomic_fetch_add(&runtime->shared->emissions, 1);
    runtime_lock(runtime);
    status = request_place_in_query(request, create_stream(opened, query, error));
    if (!status)
        follow_stream(opened, request->command->limit);
    idleness_reconsider(runtime->shared->idleness);
    runtime_unlock(runtime);
    free(query);
    if (!status)
        status = start_inputs(opened, error);
    if (!status)
        status = select_up_to(opened, opened->next_id, sql, error);
    if (status) {
        emission_close(opened);
        return status;
    }
    *emission = opened;
    return STATUS_OK;
}

/* With the lock. Fails if no more rows can come for a reason other than the end of the input. */
static enum status check_marked(const struct emission *emission, const bool *inputs, bool *ended,
                                struct error *error)
{
    const struct streams *streams = emission->runtime->streams;
    *ended = true;
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct relation *input = streams->relations[i];
        struct inlet *inlet = inputs[i] ? inlet_of(emission->runtime, input) : NULL;
        if (inputs[i] && input->failure)
            return input->definition.temporary
                       ? error_set(error, STATUS_SQL, "%s", input->failure)
                       : error_set(error, STATUS_SQL, "the materialized view %s has stopped: %s",
                                   input->definition.name, input->failure);
        if (inlet && inlet_failure(inlet))
            return inlet_tell_failure(inlet, error);
        *ended &= !inlet || input->watermark == TICK_END;
        *ended &= !inputs[i] || !streams_is_behind(input);
    }
    return STATUS_OK;
}

static enum status check_inputs(const struct emission *emission, bool *ended, struct error *error)
{
    const struct streams *streams = emission->runtime->streams;
    bool *inputs = lineage_start(streams, emission->stream);
    if (!inputs)
        return error_no_memory(error);
    lineage_mark_inputs(streams, inputs);
    enum status status = check_marked(emission, inputs, ended, error);
    free(inputs);
    return status;
}

static enum status refuse_dropped(struct error *error)
{
    return error_set(error, STATUS_SQL,
                     "EMIT CHANGES has ended, since another session has dropped what it reads");
}

static enum status find_stream(struct emission *emission, struct error *error)
{
    emission->stream =
        streams_find_id(emission->runtime->streams, emission->made[emission->made_count - 1]);
    return emission->stream ? STATUS_OK : refuse_dropped(error);
}

enum status emission_check(struct emission *emission, struct error *error)
{
    struct session *session = emission->runtime->session;
    if (session_take_turn(session, error))
        return error->status;
    enum status status = find_stream(emission, error);
    session_end_turn(session);
    return status;
}

static bool has_rows(const struct emission *emission)
{
    return atomic_load(&emission->stream->committed_id) > emission->next_id;
}

static enum status await_rows(struct emission *emission, struct error *error)
{
    struct runtime *runtime = emission->runtime;
    enum status status = STATUS_OK;
    for (bool ended = false; !status && !ended && !has_rows(emission);) {
        runtime_lock(runtime);
        bool has_come = has_rows(emission);
        if (!has_come)
            status = check_inputs(emission, &ended, error);
        runtime_unlock(runtime);
        if (!status && !ended && !has_come)
            status = runtime_sleep(runtime, INT64_MAX, error);
        if (!status)
            status = find_stream(emission, error);
    }
    return status;
}

static enum status forget_given(struct emission *emission, struct error *error)
{
    struct runtime *runtime = emission->runtime;
    if (emission->next_id - atomic_load(&emission->hold.from_id) < FORGOTTEN_ROWS)
        return STATUS_OK;
    atomic_store(&emission->hold.from_id, emission->next_id);
    runtime_lock(runtime);
    enum status status =
        streams_forget(runtime->streams, emission->stream, emission->next_id, error);
    runtime_unlock(runtime);
    return status;
}

static enum status select_next(struct emission *emission, char **sql, struct error *error)
{
    enum status status = find_stream(emission, error);
    if (!status)
        status = forget_given(emission, error);
    if (!status)
        status = await_rows(emission, error);
    if (status || !has_rows(emission))
        return status;
    int64_t end_id = atomic_load(&emission->stream->committed_id);
    if (end_id > emission->end_id)
        end_id = emission->end_id;
    if (end_id - emission->next_id > ARRIVAL_ROWS)
        end_id = emission->next_id + ARRIVAL_ROWS;
    return select_up_to(emission, end_id, sql, error);
}

enum status emission_next(struct emission *emission, char **sql, struct error *error)
{
    struct session *session = emission->runtime->session;
    *sql = NULL;
    if (emission->next_id == emission->end_id)
        return STATUS_OK;
    if (session_take_turn(session, error))
        return error->status;
    enum status status = select_next(emission, sql, error);
    session_end_turn(session);
    return status;
}

void emission_close(struct emission *emission)
{
    if (!emission)
        return;
    struct runtime *runtime = emission->runtime;
    struct error error;
    atomic_fetch_sub(&runtime->shared->emissions, 1);
    session_insist_on_turn(runtime->session);
    streams_lock(runtime->streams, NULL);
    if (emission->stream && !find_stream(emission, &error))
        streams_remove_hold(emission->stream, &emission->hold);
    if (emission->made_count && streams_find_id(runtime->streams, emission->made[0]) &&
        streams_drop(runtime->streams, emission->made, emission->made_count, &error))
        monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                     "the view of EMIT CHANGES stays until the database is next opened: %s",
                     error.message);
    idleness_reconsider(runtime->shared->idleness);
    streams_unlock(runtime->streams);
    session_end_turn(runtime->session);
    free(emission);
}
