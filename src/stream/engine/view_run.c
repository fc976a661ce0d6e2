/* One view's part in a step, and in a commit. */
#include "stream/engine/engine.h"
#include "stream/engine/kept_tables.h"

#include <inttypes.h>

static const int64_t usual_max_step_us = 30 * SECOND_US;
static const int64_t new_max_step_us = 5 * SECOND_US;
/* Undoing a step takes time too. */
static const int64_t earliest_cut_off_us = 20000;

typedef enum status view_work(struct streams *streams, struct relation *view, struct error *error);

static const struct db_rows *output_of(const struct view_state *view, size_t node)
{
    return &view->nodes[node]->buffers[view->plan->nodes[node]->output].rows;
}

static struct db_loan loan_of(const struct view_state *view, size_t node)
{
    const struct plan_node *spec = view->plan->nodes[node];
    return (struct db_loan){spec->buffers[spec->output].schema, output_of(view, node), 0};
}

size_t streams_state_rows(const struct relation *view)
{
    return count_state_rows(view->view);
}

size_t count_state_rows(const struct view_state *view)
{
    size_t rows = 0;
    for (size_t i = 0; view && view->nodes && i < view->plan->node_count; i++)
        rows += node_state_rows(view->plan->nodes[i], view->nodes[i]);
    return rows;
}

/* A failure to store, which is not passed through here, fails the whole arrival instead. */
static enum status blame(struct engine *engine, struct relation *view, int64_t node,
                         enum status status)
{
    if (status && status != STATUS_INTERRUPTED) {
        engine->failed_view = view;
        engine->failed_node = node;
    }
    return status;
}

size_t view_input_of(const struct view_state *view, size_t node)
{
    size_t input = 0;
    while (input < view->input_count && view->input_ids[input] != view->plan->nodes[node]->relation)
        input++;
    return input;
}

static enum status take_input(struct view_state *view, size_t node, struct error *error)
{
    size_t input = view_input_of(view, node);
    const struct db_rows *rows =
        view->feeds ? &view->feeds[input].rows : &view->inputs[input]->stored->fresh;
    return db_rows_share(&view->nodes[node]->buffers[0].rows, rows) ? STATUS_OK
                                                                    : error_no_memory(error);
}

static enum status check_state(const struct relation *view, struct error *error)
{
    if (streams_state_rows(view) <= (size_t)view->view->max_state)
        return STATUS_OK;
    error_format(error, STATUS_LIMIT, "its state would pass max_state, %" PRId64 " rows",
                 view->view->max_state);
    error_hint(error, "check that the watermark of every input moves, or make the view anew with a "
                      "larger max_state");
    return STATUS_LIMIT;
}

/* Nothing depends on it yet, so it is better refused than let to hold up live sources. */
static bool is_on_trial(const struct engine *engine, const struct view_state *view)
{
    return engine->has_deliveries && !view->max_step_us && (view->is_new || view->unfinished);
}

/* A statement can be cancelled, and takes stored rows in large steps. */
static int64_t step_limit_us(const struct engine *engine, const struct view_state *view)
{
    if (view->feeds && !view->behind)
        return INT64_MAX;
    if (view->max_step_us)
        return view->max_step_us;
    if (is_on_trial(engine, view))
        return new_max_step_us;
    return !engine->cancelled || view->behind ? usual_max_step_us : INT64_MAX;
}

static int64_t cut_off_us(const struct engine *engine, const struct view_state *view)
{
    int64_t share_us = view->yields_to_us / CUT_OFF_SHARE;
    if (!engine->may_cut_off || !view->yields_to_us)
        return INT64_MAX;
    return share_us > earliest_cut_off_us ? share_us : earliest_cut_off_us;
}

static enum status run_in_time(struct streams *streams, struct relation *view, view_work *work,
                               struct error *error)
{
    struct engine *engine = streams->engine;
    struct view_state *state = view->view;
    int64_t limit_us = step_limit_us(engine, state);
    int64_t yield_us = cut_off_us(engine, state);
    if (limit_us == INT64_MAX && yield_us == INT64_MAX)
        return work(streams, view, error);
    const atomic_bool *cancelled = engine->cancelled;
    int64_t began_us = clock_monotonic_us();
    engine->cancelled = cancelled ? cancelled : &engine->watchdog.has_bitten;
    watchdog_arm(&engine->watchdog, engine->compute, engine->writer,
                 began_us + (yield_us < limit_us ? yield_us : limit_us));
    enum status status = work(streams, view, error);
    bool overran = watchdog_disarm(&engine->watchdog);
    engine->cancelled = cancelled;
    state->cost_us += clock_monotonic_us() - began_us + 1;
    if (!status || !overran || streams_is_cancelled(streams))
        return status;
    engine->must_yield = yield_us < limit_us;
    if (is_on_trial(engine, state)) {
        error_format(error, STATUS_LIMIT,
                     "a step kept live sources waiting for %g seconds, which only max_step_time "
                     "allows a new view",
                     to_seconds(limit_us));
        return blame(engine, view, 0, STATUS_LIMIT);
    }
    error_format(error, STATUS_LIMIT, "a step took longer than max_step_time, %g seconds",
                 to_seconds(limit_us));
    error_hint(error, "ALTER MATERIALIZED VIEW ... RESUME tries again; or make the view anew with "
                      "a cheaper query or a longer max_step_time");
    return blame(engine, view, 0, STATUS_LIMIT);
}

static enum status step(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    const struct plan *plan = state->plan;
    view->stored->moved_in = streams->engine->step;
    for (size_t i = 0; i < plan->node_count; i++) {
        enum status status = plan->nodes[i]->relation ? take_input(state, i, error)
                                                      : node_run(streams, view, i, error);
        if (status)
            return blame(streams->engine, view, state->nodes[i]->id, status);
        state->stale |= plan->form == FORM_RECOMPUTED && output_of(state, i)->count > 0;
    }
    if (check_state(view, error))
        return blame(streams->engine, view, 0, STATUS_LIMIT);
    if (plan->form == FORM_STREAM) {
        enum status status = store_append(streams, view, output_of(state, plan->root), error);
        return status || !view->definition.is_sketch || output_of(state, plan->root)->count == 0
                   ? status
                   : blame(streams->engine, view, 0, shelving_follow(streams, view, error));
    }
    if (plan->form == FORM_REGROUPED && output_of(state, plan->touched)->count > 0)
        return store_replace(streams, view, loan_of(state, plan->touched),
                             loan_of(state, plan->root), error);
    return STATUS_OK;
}

enum status view_step(struct streams *streams, struct relation *view, struct error *error)
{
    return run_in_time(streams, view, step, error);
}

static enum status recompute(struct streams *streams, struct relation *view, struct error *error)
{
    const struct view_state *state = view->view;
    const struct plan *plan = state->plan;
    struct db_worker *writer = streams->engine->writer;
    for (size_t i = 0; i < plan->holding_count; i++) {
        struct plan_holding held = plan->holdings[i];
        db_worker_lend(writer, i,
                       (struct db_loan){plan->nodes[held.node]->buffers[held.buffer].schema,
                                        &state->nodes[held.node]->buffers[held.buffer].rows, 0});
    }
    /* On the writer, which alone sees what this transaction has done to the views that it reads. */
    struct db_rows rows = {0};
    enum status status = kept_tables_lend(streams, plan, plan->whole_shape_tables, error);
    if (!status)
        status = db_worker_run(writer, plan->whole_sql, NULL, &rows, error);
    if (!status && !db_rows_fit(&rows, &view->schema))
        status = error_set(error, STATUS_SQL,
                           "the types of a table or macro that it reads have changed");
    status = status ? blame(streams->engine, view, 0, status)
                    : store_assign(streams, view, &rows, error);
    db_rows_free(&rows);
    return status;
}

enum status view_recompute(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    const struct plan *plan = state->plan;
    bool stale = state->stale;
    state->stale = false;
    /* A stream that operators read has its say through them. */
    for (size_t i = 0; i < state->input_count; i++)
        stale |= state->inputs[i]->stored->changed &&
                 (state->inputs[i]->in_place || plan->node_count == 0);
    return plan->form == FORM_RECOMPUTED && stale ? run_in_time(streams, view, recompute, error)
                                                  : STATUS_OK;
}
