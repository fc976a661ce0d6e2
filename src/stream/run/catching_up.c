#include "stream/run/catching_up.h"

#include "base/clock.h"
#include "stream/backlogs.h"
#include "stream/run/idleness.h"

#include <inttypes.h>

enum {
    ROUNDS_IN_TURNS = 4,
};

static const int64_t owed_rows_patience_us = 10 * SECOND_US;

static const char stored_row_hint[] =
    "a stored row may make it fail: leave that out with WHERE, try_cast or CASE";

static enum status await(struct runtime *runtime, struct catching_up wait, int64_t deadline_us,
                         struct error *error)
{
    if (!runtime->sinks || !(wait.creates || streams_any_behind(runtime->streams)))
        return STATUS_OK;
    enum status status = STATUS_OK;
    size_t turns = session_yield_turn(runtime->session);
    while (!status && !wait.is_done && clock_monotonic_us() < deadline_us) {
        runtime_lock(runtime);
        status = streams_catch_up(runtime->streams, &wait, error);
        runtime_unlock(runtime);
    }
    session_resume_turn(runtime->session, turns);
    return status;
}

enum status wait_for_views(struct runtime *runtime, int64_t origin, int64_t deadline_us,
                           struct error *error)
{
    return await(runtime, (struct catching_up){.origin = origin}, deadline_us, error);
}

enum status wait_until_current(struct runtime *runtime, int64_t view, struct error *error)
{
    return await(runtime, (struct catching_up){.origin = view, .upstream = true}, INT64_MAX, error);
}

enum status script_waits_for_views(struct runtime *runtime, struct error *error)
{
    return runtime->origin == ORIGIN_TERMINAL ? STATUS_OK
                                              : wait_for_views(runtime, 0, INT64_MAX, error);
}

void wait_after_insert(struct runtime *runtime, int64_t source)
{
    struct error error;
    if (wait_for_views(runtime, source, INT64_MAX, &error))
        monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                     "the rows are stored, but some views are still behind: %s", error.message);
}

/* With the lock. */
static enum status check_view(const struct relation *view, const char *hint, struct error *error)
{
    if (!view)
        return error_set(error, STATUS_SQL, "another session has dropped the materialized view");
    if (!view->failure)
        return STATUS_OK;
    error_format(error, STATUS_SQL, "%s", view->failure);
    error_hint(error, "%s", hint);
    return STATUS_SQL;
}

enum status finish_new_view(struct runtime *runtime, int64_t id, struct error *error)
{
    struct streams *streams = runtime->streams;
    if (!streams_is_unfinished(streams_find_id(streams, id)))
        return STATUS_OK;
    enum status status =
        await(runtime, (struct catching_up){.origin = id, .creates = true}, INT64_MAX, error);
    streams_lock(streams, NULL); /* undoing it cannot be cancelled */
    struct relation *view = streams_find_id(streams, id);
    if (!status)
        status = check_view(view, stored_row_hint, error);
    if (!status)
        status = streams_finish_view(streams, view, error);
    struct error ignored;
    if (status && view)
        streams_drop(streams, &id, 1, &ignored);
    idleness_reconsider(runtime->shared->idleness);
    streams_unlock(streams);
    return status;
}

enum status finish_altered_view(struct runtime *runtime, int64_t id, int64_t rejected,
                                struct error *error)
{
    enum status status = wait_for_views(runtime, id, INT64_MAX, error);
    if (status) {
        monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                     "the view goes on catching up; see SHOW MATERIALIZED VIEWS");
        return status;
    }
    runtime_lock(runtime);
    const struct relation *view = streams_find_id(runtime->streams, id);
    status = check_view(
        view, "the view has stopped at that row; RESUME SKIP ERRORS passes over the rows that fail",
        error);
    if (!status && view->rejected > rejected)
        monitor_warn(&runtime->session->monitor, WARNING_DAMAGED,
                     "%s skipped %" PRId64 " of its rows; see sightline.rejected",
                     view->definition.name, view->rejected - rejected);
    runtime_unlock(runtime);
    return status;
}

/* With the lock, which it lets others have between the slices of the first rounds. The rows of the
 * last round are few, and no more may come before the view is computed anew. */
static enum status take_round(struct runtime *runtime, struct catching_up wait, int round,
                              int64_t deadline_us, struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && !wait.is_done && clock_monotonic_us() < deadline_us) {
        if (round < ROUNDS_IN_TURNS) {
            runtime_unlock(runtime);
            runtime_lock(runtime);
        }
        status = streams_catch_up(runtime->streams, &wait, error);
    }
    return status;
}

/* Rules pass over all that is computed anew, so they must first have the rows that views which are
 * behind still owe them. But a view may be replaced just because it cannot catch up. */
enum status rehearse_view(struct runtime *runtime, struct relation *view,
                          const struct definition *definition, int64_t *understudy,
                          struct error *error)
{
    struct streams *streams = runtime->streams;
    const struct catching_up owed = {.origin = view->definition.id, .for_rules = true};
    int64_t patience_us = owed_rows_patience_us;
    struct relation *made = NULL;
    enum status status = streams_start_understudy(streams, view, definition, &made, error);
    *understudy = made ? made->definition.id : 0;
    for (int round = 0; !status && ((made && streams_is_behind(made)) ||
                                    (patience_us > 0 && streams_must_catch_up(streams, &owed)));
         round++) {
        if (made)
            status = take_round(runtime, (struct catching_up){.origin = *understudy}, round,
                                INT64_MAX, error);
        int64_t deadline_us = clock_monotonic_us() + patience_us;
        status = status ? status : take_round(runtime, owed, round, deadline_us, error);
        patience_us = deadline_us - clock_monotonic_us();
    }
    if (status)
        return status;
    if (streams_must_catch_up(streams, &owed))
        monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                     "%s, or a view on it, is too far behind to wait for; rules pass over the rows "
                     "that it has not reached",
                     view->definition.name);
    rules_follow(runtime->rules);
    return made ? check_view(made, stored_row_hint, error) : STATUS_OK;
}

/* What a cancelled statement cannot drop is dropped without it. */
void dismiss_understudy(struct runtime *runtime, int64_t understudy)
{
    struct error ignored;
    if (!understudy || !streams_drop(runtime->streams, &understudy, 1, &ignored))
        return;
    runtime_unlock(runtime);
    streams_lock(runtime->streams, NULL);
    streams_drop(runtime->streams, &understudy, 1, &ignored);
    streams_unlock(runtime->streams);
    runtime_lock(runtime);
}
