#include "stream/run/catching_up.h"

#include "base/clock.h"
#include "stream/backlogs.h"
#include "stream/run/idleness.h"

#include <inttypes.h>

enum {
    ROUNDS_IN_TURNS = 4,
};

static const char stored_row_hint[] =
    "a stored row may make it fail: leave that out with WHERE, try_cast or CASE";

enum status wait_for_views(struct runtime *runtime, int64_t origin, int64_t deadline_us,
                           struct error *error)
{
    if (!runtime->sinks || !streams_any_behind(runtime->streams))
        return STATUS_OK;
    struct catching_up wait = {.origin = origin};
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
    enum status status = wait_for_views(runtime, id, INT64_MAX, error);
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

enum status rehearse_view(struct runtime *runtime, struct relation *view,
                          const struct definition *definition, int64_t *understudy,
                          struct error *error)
{
    struct relation *made = NULL;
    enum status status = streams_start_understudy(runtime->streams, view, definition, &made, error);
    if (!made)
        return status;
    *understudy = made->definition.id;
    /* The rows of the last round are few, and no more may come before it hands over. */
    for (int round = 0; !status && streams_is_behind(made); round++)
        for (struct catching_up wait = {.origin = *understudy}; !status && !wait.is_done;) {
            if (round < ROUNDS_IN_TURNS) {
                runtime_unlock(runtime);
                runtime_lock(runtime);
            }
            status = streams_catch_up(runtime->streams, &wait, error);
        }
    return status ? status : check_view(made, stored_row_hint, error);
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
