/* The watermarks of a view's columns. Each is found only when an operator asks for it, once in a
 * step, and never goes back. */
#include "sql/machine/runner.h"
#include "stream/engine/engine.h"

int64_t first_whole(const struct db_rows *rows, int64_t fallback)
{
    struct db_vector *column = rows->count ? db_batch_column(rows->batches[0], 0) : NULL;
    return column && !db_vector_is_null(column, 0) ? db_vector_int64(column, 0) : fallback;
}

static enum status read_input(struct streams *streams, const struct view_state *view,
                              const struct plan_clock *clock, int64_t *tick, struct error *error)
{
    size_t input = view_input_of(view, clock->node);
    if (!view->feeds && !view->behind)
        return relation_clock(streams, view->inputs[input], clock->column, tick, error);
    /* Between its slices, a view that is behind stays at the watermarks that it has had. */
    *tick = view->feeds ? view->feeds[input].clocks[clock->column] : TICK_START;
    return STATUS_OK;
}

static enum status run_query(struct engine *engine, const struct plan_clock *clock,
                             struct clock_value *value, int64_t *tick, struct error *error)
{
    struct db_rows rows = {0};
    enum status status =
        value->query ? STATUS_OK
                     : db_statement_prepare(engine->compute, clock->sql, &value->query, error);
    if (!status)
        status = db_statement_run(value->query, &rows, error);
    *tick = first_whole(&rows, *tick);
    db_rows_free(&rows);
    return status;
}

static enum status read_mapped(struct engine *engine, const struct plan_clock *clock,
                               struct clock_value *value, int64_t *tick, struct error *error)
{
    int64_t input = *tick;
    if (input == TICK_START || input == TICK_END)
        return STATUS_OK;
    *tick = value->value;
    if (input == value->input)
        return STATUS_OK;
    db_worker_set_mark(engine->compute, MARK_NOW, input);
    enum status status = run_query(engine, clock, value, tick, error);
    /* The watermark is no row, so an expression that overflows on it is no fault of the view's. */
    if (status && status != STATUS_SQL && status != STATUS_INVALID)
        return status;
    value->input = input;
    return STATUS_OK;
}

static enum status read_held(struct streams *streams, struct relation *view,
                             const struct plan_clock *clock, int64_t *tick, struct error *error)
{
    int64_t clocks[PLAN_MAX_CLOCKS];
    int64_t least = TICK_END;
    enum status status = node_lend(streams, view, clock->node, clocks, error);
    /* Rows that no window needs may linger, and must not hold up the end. */
    if (status || (*tick == TICK_END && clocks[0] == TICK_END &&
                   (!view->view->plan->nodes[clock->node]->clocks[1] || clocks[1] == TICK_END)))
        return status;
    status = run_query(streams->engine, clock, &view->view->clocks[clock->index], &least, error);
    *tick = least < *tick ? least : *tick;
    return status;
}

static enum status read_horizon(struct streams *streams, const struct view_state *view,
                                const struct plan_clock *clock, int64_t *tick, struct error *error)
{
    enum status status = node_machine_open(streams, view, clock->node, error);
    if (status)
        return status;
    int64_t horizon = runner_horizon(view->nodes[clock->node]->runner, (enum horizon)clock->column);
    *tick = horizon < *tick ? horizon : *tick;
    return STATUS_OK;
}

static enum status find_value(struct streams *streams, struct relation *view,
                              const struct plan_clock *clock, int64_t *tick, struct error *error)
{
    if (clock->kind == CLOCK_INPUT)
        return read_input(streams, view->view, clock, tick, error);
    enum status status = clock_read(streams, view, clock->first, tick, error);
    if (status || *tick == TICK_START)
        return status;
    if (clock->kind == CLOCK_MAPPED)
        return read_mapped(streams->engine, clock, &view->view->clocks[clock->index], tick, error);
    if (clock->kind == CLOCK_HELD)
        return read_held(streams, view, clock, tick, error);
    if (clock->kind == CLOCK_MACHINE)
        return read_horizon(streams, view->view, clock, tick, error);
    if (clock->kind == CLOCK_AFTER) {
        *tick += *tick < TICK_END - 1;
        return STATUS_OK;
    }
    int64_t second = TICK_START;
    status = clock_read(streams, view, clock->second, &second, error);
    *tick = second < *tick ? second : *tick;
    return status;
}

enum status clock_read(struct streams *streams, struct relation *view,
                       const struct plan_clock *clock, int64_t *tick, struct error *error)
{
    *tick = TICK_START;
    if (!clock)
        return STATUS_OK;
    struct clock_value *value = &view->view->clocks[clock->index];
    if (value->step != streams->engine->step) {
        enum status status = find_value(streams, view, clock, tick, error);
        if (status)
            return status;
        value->step = streams->engine->step;
        value->value = *tick > value->value ? *tick : value->value;
    }
    *tick = value->value;
    return STATUS_OK;
}
