/* A view's plan and operators in memory, and how they follow the catalog. */
#include "sql/machine/runner.h"
#include "stream/engine/engine.h"

#include <stdlib.h>

struct view_settings {
    double max_state, max_partial_matches;
    int64_t max_step_us;
    bool unbounded;
    char *retention, *max_size, *compression, *priority,
        *latency; /* each is read where it is used */
};

const struct option_def view_options[] = {
    {.name = "max_state",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct view_settings, max_state),
     .min = 1,
     .max = 1e15},
    {.name = "max_partial_matches",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct view_settings, max_partial_matches),
     .min = 1,
     .max = 1e9},
    {.name = "max_step_time",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct view_settings, max_step_us)},
    {.name = "unbounded",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(struct view_settings, unbounded)},
    {.name = "retention", .offset = offsetof(struct view_settings, retention)},
    {.name = "max_size", .offset = offsetof(struct view_settings, max_size)},
    {.name = "compression", .offset = offsetof(struct view_settings, compression)},
    {.name = "priority", .offset = offsetof(struct view_settings, priority)},
    {.name = "latency", .offset = offsetof(struct view_settings, latency)},
    {0},
};

enum status view_configure(struct view_state *view, const struct option_list *options,
                           struct error *error)
{
    struct view_settings settings = {.max_state = 1e7, .max_partial_matches = RUNNER_VIEW_PARTIAL};
    enum status status = options_take(view_options, options, &settings, error);
    view->max_state = (int64_t)settings.max_state;
    view->max_partial_matches = (size_t)settings.max_partial_matches;
    view->unbounded = settings.unbounded;
    view->max_step_us = settings.max_step_us;
    options_free(view_options, &settings);
    if (!status && option_list_get(options, "max_step_time") &&
        (view->max_step_us < SECOND_US / 100 || view->max_step_us > 366 * 86400 * SECOND_US))
        return error_set(error, STATUS_INVALID,
                         "max_step_time must be from 10 milliseconds to a year");
    return status;
}

bool view_size_records(struct view_state *view, size_t operators, size_t inputs)
{
    free(view->operators);
    free(view->input_ids);
    free(view->cursors);
    view->operators = calloc(operators + 1, sizeof *view->operators);
    view->input_ids = calloc(inputs + 1, sizeof *view->input_ids);
    view->cursors = calloc(inputs + 1, sizeof *view->cursors);
    bool fits = view->operators && view->input_ids && view->cursors;
    view->operator_count = fits ? operators : 0;
    view->input_count = fits ? inputs : 0;
    return fits;
}

static const struct plan *plan_of(const struct relation *view)
{
    return view->view->plan && view->view->plan->column_clocks ? view->view->plan : NULL;
}

enum status view_plan(struct streams *streams, const char *query, const struct db_schema *schema,
                      bool unbounded, struct plan **plan, struct error *error)
{
    struct engine *engine = streams->engine;
    const struct plan_request request = {
        streams, engine->compute, &engine->functions, query, schema, unbounded, plan_of};
    return plan_build(&request, plan, error);
}

bool view_fits_plan(const struct view_state *view, const struct plan *plan)
{
    return plan->layout == view->layout && plan->node_count == view->operator_count &&
           plan->input_count == view->input_count &&
           memcmp(plan->inputs, view->input_ids, plan->input_count * sizeof *plan->inputs) == 0;
}

enum status view_attach(struct streams *streams, struct relation *view, bool create,
                        struct error *error)
{
    struct view_state *state = view->view;
    const struct plan *plan = state->plan;
    if (!view_fits_plan(state, plan)) {
        error_format(
            error, STATUS_SQL,
            "its stored state does not suit its query, since something that it reads has changed");
        error_hint(error, "REFRESH MATERIALIZED VIEW computes it anew from the stored rows");
        return STATUS_SQL;
    }
    state->nodes = (struct node **)calloc(plan->node_count + 1, sizeof *state->nodes);
    state->inputs = (struct relation **)calloc(plan->input_count + 1, sizeof *state->inputs);
    state->clocks = calloc(plan->clock_count + 1, sizeof *state->clocks);
    enum status status =
        state->nodes && state->inputs && state->clocks ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < plan->input_count; i++)
        state->inputs[i] = streams_find_id(streams, plan->inputs[i]);
    for (size_t i = 0; !status && i < plan->clock_count; i++)
        state->clocks[i] = (struct clock_value){.input = TICK_START, .value = TICK_START};
    for (size_t i = 0; !status && i < plan->node_count; i++)
        status = node_acquire(streams, state->operators[i].id, plan->nodes[i], create,
                              &state->nodes[i], error);
    if (status)
        view_detach(streams, view);
    return status;
}

void view_set_holding(struct streams *streams, struct view_state *view, bool holds)
{
    for (size_t i = 0; holds != view->holds_inputs && i < view->input_count; i++) {
        struct relation *input = streams_find_id(streams, view->input_ids[i]);
        if (input)
            (holds ? streams_add_hold : streams_remove_hold)(input, &view->cursors[i]);
    }
    view->holds_inputs = holds;
}

void view_detach(struct streams *streams, struct relation *view)
{
    struct view_state *state = view->view;
    lag_end(streams, state);
    view_set_holding(streams, state, false);
    for (size_t i = 0; state->nodes && i < state->plan->node_count; i++)
        node_release(streams->engine, state->nodes[i]);
    for (size_t i = 0; state->clocks && i < state->plan->clock_count; i++)
        db_statement_free(state->clocks[i].query);
    free((void *)state->nodes);
    free((void *)state->inputs);
    free(state->clocks);
    state->nodes = NULL;
    state->inputs = NULL;
    state->clocks = NULL;
}

enum status view_restore(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    view_detach(streams, view);
    enum status status = catalog_read_view(streams, view, error);
    if (status)
        return status;
    shelving_follow_all(streams, false);
    if (!state->plan)
        status = view_plan(streams, view->definition.query, &view->schema, state->unbounded,
                           &state->plan, error);
    if (view->failure) {
        view_set_holding(streams, state, true);
        return STATUS_OK;
    }
    if (!status)
        status = view_attach(streams, view, false, error);
    if (!status)
        lag_follow(streams, view);
    if (status != STATUS_SQL && status != STATUS_INVALID && status != STATUS_IO)
        return status;
    if (streams->engine->read_only)
        return STATUS_OK; /* its rows can be read all the same */
    struct error cause = *error;
    streams->engine->failed_view = view;
    streams->engine->failed_node = 0;
    return views_stop(streams, &cause, error);
}

void view_restore_quietly(struct streams *streams, struct relation *view)
{
    struct error error;
    if (!streams->engine->broken.status && view_restore(streams, view, &error))
        streams->engine->broken = error;
}

bool view_reads_tables(const struct view_state *view)
{
    for (size_t i = 0; view->plan && i < view->plan->node_count; i++)
        if (view->plan->nodes[i]->reads_tables)
            return true;
    return false;
}

enum status view_copy_shared(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < state->operator_count; i++)
        if (state->operators[i].id && views_with_node(streams, state->operators[i].id) > 1)
            status = node_copy_tables(streams->engine, &state->operators[i], error);
    return status;
}

size_t views_with_node(const struct streams *streams, int64_t id)
{
    size_t count = 0;
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct view_state *view = streams->relations[i]->view;
        for (size_t j = 0; view && j < view->operator_count; j++)
            count += view->operators[j].id == id;
    }
    return count;
}

enum status view_drop_operators(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    enum status status = STATUS_OK;
    view_detach(streams, view);
    for (size_t i = 0; !status && i < state->operator_count; i++)
        if (state->operators[i].id && views_with_node(streams, state->operators[i].id) == 1)
            status = node_drop_tables(streams->engine, &state->operators[i], error);
    state->operator_count = 0;
    return status;
}

void view_free(struct streams *streams, struct relation *view)
{
    struct view_state *state = view->view;
    if (!state)
        return;
    view_detach(streams, view);
    plan_free(state->plan);
    free(state->operators);
    free(state->input_ids);
    free(state->cursors);
    free(state);
    view->view = NULL;
}
