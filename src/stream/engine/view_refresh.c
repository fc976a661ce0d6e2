/* Computing views anew, and resuming those that have stopped. */
#include "stream/engine/engine.h"

#include <stdlib.h>

static enum status replan(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    struct plan *plan = NULL;
    enum status status =
        view_plan(streams, view->definition.query, &view->schema, state->unbounded, &plan, error);
    if (!status && view->in_place != (plan->form != FORM_STREAM))
        status = error_set(error, STATUS_SQL,
                           "what %s reads has changed too much: drop it and make it anew",
                           view->definition.name);
    if (status) {
        plan_free(plan);
        return status;
    }
    view_detach(streams, view);
    plan_free(state->plan);
    state->plan = plan;
    return STATUS_OK;
}

static enum status empty(struct streams *streams, struct relation *view, struct error *error)
{
    if (view->view->plan->form == FORM_RECOMPUTED)
        return STATUS_OK;
    if (view->in_place)
        return store_assign(streams, view, &(struct db_rows){0}, error);
    view->stored->first_id = view->refreshed_id = view->next_id;
    view->stored->touched = view->stored->changed = true;
    return db_worker_runf(streams->engine->writer, NULL, error, "DELETE FROM %s", view->table);
}

static size_t find_dependents(const struct streams *streams, struct relation *view,
                              struct relation **views)
{
    size_t count = 0;
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *other = streams->relations[i];
        bool depends = other == view;
        for (size_t j = 0; other->view && j < count; j++)
            depends |= streams_depends(streams, other->definition.id, views[j]->definition.id);
        if (depends)
            views[count++] = other;
    }
    return count;
}

static enum status rebuild(struct streams *streams, struct relation **views, size_t count,
                           struct error *error)
{
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    /* A rule must pass over the rows that are computed anew, and over no others. */
    bool may_start_behind = !views[0]->stored->feeds_rule;
    for (size_t i = 0; !status && i < count; i++)
        status = view_drop_operators(streams, views[i], error);
    for (size_t i = 0; !status && i < count; i++) {
        status = empty(streams, views[i], error);
        status = status ? status : view_build(streams, views[i], may_start_behind, error);
    }
    if (!status)
        status = rules_follow_refresh(streams, views, count, error);
    return transaction_end(streams, status, error);
}

enum status views_recompute_all(struct streams *streams, struct relation *view, struct error *error)
{
    struct relation **views = (struct relation **)calloc(streams->relation_count, sizeof *views);
    if (!views)
        return error_no_memory(error);
    size_t count = find_dependents(streams, view, views);
    enum status status = rules_allow_refresh(streams, views, count, error);
    for (size_t i = 0; !status && i < count; i++)
        status = replan(streams, views[i], error);
    if (!status)
        status = rebuild(streams, views, count, error);
    free((void *)views);
    return status;
}

void views_restore_all(struct streams *streams, struct relation *view)
{
    struct relation **views = (struct relation **)calloc(streams->relation_count, sizeof *views);
    if (!views) {
        error_no_memory(&streams->engine->broken);
        return;
    }
    size_t count = find_dependents(streams, view, views);
    for (size_t i = 0; i < count; i++) {
        view_detach(streams, views[i]);
        plan_free(views[i]->view->plan);
        views[i]->view->plan = NULL;
    }
    for (size_t i = 0; i < count; i++)
        view_restore_quietly(streams, views[i]);
    free((void *)views);
}

enum status streams_refresh(struct streams *streams, struct relation *view, struct error *error)
{
    enum status status = views_recompute_all(streams, view, error);
    if (status)
        views_restore_all(streams, view);
    urgency_spread(streams);
    return status;
}

static enum status try_resuming(struct streams *streams, struct relation *view, struct error *error)
{
    enum status status = replan(streams, view, error);
    if (!status)
        status = transaction_begin(streams, error);
    if (!status)
        status =
            transaction_end(streams, view_run_to_present(streams, view, false, true, error), error);
    struct relation *failed = streams->engine->failed_view;
    int64_t node = streams->engine->failed_node;
    if (status)
        view_restore_quietly(streams, view);
    streams->engine->failed_view = failed;
    streams->engine->failed_node = node;
    return status;
}

enum status streams_resume(struct streams *streams, struct relation *view, bool skip_errors,
                           struct error *error)
{
    struct engine *engine = streams->engine;
    if (!view->failure)
        return STATUS_OK;
    int64_t rejected = view->rejected;
    view->view->skips_errors = skip_errors;
    engine->failed_view = NULL;
    enum status status = try_resuming(streams, view, error);
    /* A view further on may fail on the rows that this one now gives. */
    while (status && engine->failed_view && engine->failed_view != view) {
        struct error cause = *error;
        status = views_stop(streams, &cause, error);
        if (status)
            break;
        status = try_resuming(streams, view, error);
    }
    view->view->skips_errors &= view->view->behind; /* until it has caught up */
    if (status && engine->failed_view && !error->hint[0])
        error_hint(error, skip_errors ? "this failure comes from no single row: drop the view, and "
                                        "make it anew with a query that cannot fail so"
                                      : "RESUME SKIP ERRORS passes over the rows that fail");
    if (!status && view->rejected > rejected)
        monitor_warn(&streams->monitor, WARNING_DAMAGED,
                     "%s skipped %" PRId64 " of its rows; see sightline.rejected",
                     view->definition.name, view->rejected - rejected);
    return status;
}
