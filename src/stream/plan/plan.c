/* From a view's query to its plan. */
#include "stream/plan/select.h"

#include <stdlib.h>

static void keep_clocks(struct planner *p, const struct flow *flow)
{
    struct plan *plan = p->plan;
    const struct db_schema *schema = p->request->schema;
    const struct plan_clock **clocks = arena_alloc(plan->arena, schema->count, sizeof(void *));
    int *bounds = arena_alloc(plan->arena, schema->count, sizeof *bounds);
    int *families = arena_alloc(plan->arena, schema->count, sizeof *families);
    if (!clocks || !bounds || !families) {
        fail_no_memory(p);
        return;
    }
    for (size_t i = 0; i < schema->count && i < flow->count; i++) {
        const struct flow_column *column = &flow->columns[i];
        if (!column->clock || column->clock->time_kind != schema->columns[i].time_kind)
            continue;
        clocks[i] = column->clock;
        bounds[i] = (int)column->bound;
        families[i] = column->family;
    }
    plan->column_clocks = clocks;
    plan->column_bounds = bounds;
    plan->column_families = families;
}

static void finish_stream(struct planner *p, struct flow flow)
{
    struct plan *plan = p->plan;
    struct db_schema target = {0};
    bool regrouped = plan->form == FORM_REGROUPED;
    if (!db_schema_copy(&target, p->request->schema) ||
        (regrouped && !p->status &&
         !db_schema_add(&target, ID_COLUMN, describe(p, "SELECT 0::BIGINT")->columns)))
        fail_no_memory(p);
    if (!regrouped)
        keep_clocks(p, &flow);
    flow = flow_settled(p, flow);
    plan->root = flow.node;
    if (!db_schema_same_types(node_schema(p, flow.node), &target)) {
        flow = flow_of_node(p, flow.node);
        const char *casts = casts_to(p, &target);
        plan->root = flow_map(p, &flow, casts, NULL);
    }
    db_schema_free(&target);
}

static void finish_recomputed(struct planner *p, const char *sql)
{
    struct plan *plan = p->plan;
    for (size_t i = 0; i < plan->holding_count; i++) {
        const struct plan_holding *held = &plan->holdings[i];
        db_worker_lend(
            p->request->worker, i,
            (struct db_loan){.schema = plan->nodes[held->node]->buffers[held->buffer].schema});
    }
    plan->form = FORM_RECOMPUTED;
    sql = index_shape_tables(p, "", sql, &plan->whole_shape_tables);
    plan->whole_sql = lasting(p, conformed(p, sql, p->request->schema));
}

/* Names and roles, but no SQL, so that a later version may compute the same states another way. */
static uint64_t layout_of(const struct plan *plan)
{
    uint64_t hash = hash_number(plan->form, plan->node_count);
    for (size_t i = 0; i < plan->node_count; i++)
        for (size_t j = 0; j < plan->nodes[i]->buffer_count; j++) {
            const struct plan_buffer *buffer = &plan->nodes[i]->buffers[j];
            for (size_t k = 0; buffer->role == BUFFER_STATE && k < buffer->schema->count; k++)
                hash = hash_text(hash_number(hash, i * PLAN_MAX_BUFFERS + j),
                                 buffer->schema->columns[k].name);
        }
    return hash;
}

/* A query that runs again over the stored rows would change its past answers as they are deleted.
 */
static void require_whole_inputs(struct planner *p)
{
    p->plan->heeds_limits = true;
    for (size_t i = 0; !p->status && i < p->plan->input_count; i++) {
        const struct definition *input =
            &streams_find_id(p->request->streams, p->plan->inputs[i])->definition;
        if (options_limit_rows(&input->options))
            p->status = error_set(p->error, STATUS_SQL,
                                  "the query needs all rows of %s, which keeps only some: it has a "
                                  "retention or max_size",
                                  input->name);
    }
}

static void build(struct planner *p)
{
    json_t *query = repeat_rank_limits(p, inline_definitions(p, parse_query(p, p->request->query)));
    struct outcome outcome = plan_query(p, feed_states_edges(p, query), true);
    if (p->refused && p->request->unbounded) {
        p->status = STATUS_OK;
        p->plan->node_count = p->plan->holding_count = p->plan->shape_table_count = 0;
        outcome = (struct outcome){.sql = p->request->query};
        require_whole_inputs(p);
    }
    if (outcome.is_stream)
        finish_stream(p, outcome.flow);
    else if (!p->status)
        finish_recomputed(p, outcome.sql);
    if (p->status)
        return;
    prune_nodes(p);
    p->plan->layout = layout_of(p->plan);
}

enum status plan_build(const struct plan_request *request, struct plan **plan, struct error *error)
{
    struct planner p = {.request = request,
                        .plan = calloc(1, sizeof *p.plan),
                        .scratch = arena_create(),
                        .error = error};
    if (p.plan)
        p.plan->arena = arena_create();
    if (p.plan && p.plan->arena && p.scratch)
        build(&p);
    else
        fail_no_memory(&p);
    for (size_t i = 0; i < DB_MAX_LOANS; i++)
        db_worker_lend(request->worker, i, (struct db_loan){0});
    arena_free(p.scratch);
    if (p.status)
        plan_free(p.plan);
    else
        *plan = p.plan;
    return p.status;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    text_list_free(&plan->names);
    arena_free(plan->arena);
    free(plan);
}
