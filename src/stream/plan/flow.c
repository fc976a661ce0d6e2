/* Streams on their way through the planner. Work that needs no state is gathered into one query,
 * and becomes a node only where it must, so DuckDB's optimiser sees as much as possible. */
#include "stream/plan/tree.h"

#include <strings.h>

struct flow flow_of_node(struct planner *p, size_t node)
{
    const struct db_schema *schema = node_schema(p, node);
    struct flow flow = {.node = node, .from = MAP_INPUT, .bare = true};
    flow.columns = scratch(p, schema->count, sizeof *flow.columns);
    for (; flow.columns && flow.count < schema->count; flow.count++)
        flow.columns[flow.count].name = schema->columns[flow.count].name;
    return flow;
}

static void find_clocks(struct planner *p, const struct relation *relation, struct flow *flow)
{
    const struct plan *plan = relation->view ? p->request->plan_of(relation) : NULL;
    int first_family = p->family_count;
    for (size_t i = 0; i < flow->count; i++) {
        if (plan ? !plan->column_clocks[i] : (ptrdiff_t)i != relation->time_column)
            continue;
        const struct db_column *column = &relation->schema.columns[i];
        flow->columns[i].clock = clock_add(p, (struct plan_clock){.kind = CLOCK_INPUT,
                                                                  .node = flow->node,
                                                                  .column = i,
                                                                  .time_kind = column->time_kind,
                                                                  .time_type = column->time_type});
        if (!plan)
            continue;
        flow->columns[i].bound = (enum window_bound)plan->column_bounds[i];
        if (plan->column_families[i])
            flow->columns[i].family = first_family + plan->column_families[i];
        if (flow->columns[i].family > p->family_count)
            p->family_count = flow->columns[i].family;
    }
}

struct flow flow_of_relation(struct planner *p, const struct relation *relation)
{
    struct plan_node *node = node_begin(p, fmt(p, "read %s", relation->definition.name), NULL);
    node->relation = relation->definition.id;
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node->buffers[node->output].schema = &relation->schema;
    struct flow flow = flow_of_node(p, node_end(p, node));
    find_clocks(p, relation, &flow);
    return flow;
}

struct flow_column *flow_find(const struct flow *flow, const char *name)
{
    for (size_t i = 0; name && i < flow->count; i++)
        if (strcasecmp(flow->columns[i].name, name) == 0)
            return &flow->columns[i];
    return NULL;
}

struct flow flow_renamed(struct planner *p, struct flow flow, json_t *names)
{
    struct flow_column *columns = scratch(p, flow.count, sizeof *columns);
    const char *list = "";
    bool same = true;
    for (size_t i = 0; columns && i < flow.count; i++) {
        columns[i] = flow.columns[i];
        columns[i].name = text_at(names, i);
        same &= strcmp(columns[i].name, flow.columns[i].name) == 0;
        list = listed(p, list, quoted(p, columns[i].name));
    }
    if (same)
        return flow;
    flow.from = fmt(p, "(FROM %s) AS sightline_stream(%s)", flow.from, list);
    flow.is_join = false;
    flow.columns = columns;
    return flow;
}

const char *flow_select(struct planner *p, const struct flow *flow, const char *list,
                        json_t *conditions, const char *tail)
{
    const char *select = fmt(p, "SELECT %s FROM %s", list, flow->from);
    return joined(p, joined(p, select, " WHERE ", conditions_sql(p, conditions)), " ", tail);
}

const char *flow_lend(struct planner *p, const struct flow *flow, const char *select)
{
    db_worker_lend(p->request->worker, 0, (struct db_loan){.schema = node_schema(p, flow->node)});
    /* It is planned for each run, so a join can put its hash table on whichever side is less. */
    const char *size = flow->reads_tables ? ", size := 0" : "";
    return fmt(p, "WITH " MAP_INPUT " AS NOT MATERIALIZED (FROM sightline_rows(0%s)) %s", size,
               select);
}

const struct db_schema *flow_describe(struct planner *p, const struct flow *flow, const char *list)
{
    return describe(p, flow_lend(p, flow, flow_select(p, flow, list, NULL, "")));
}

static enum visit find_call(const json_t *object, void *name)
{
    return is_call(object, name) ? VISIT_FOUND : VISIT_ON;
}

const char *shown_conditions(struct planner *p, const char *earlier, json_t *conditions)
{
    json_t *shown = tree_list(p);
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        json_t *condition = json_array_get(conditions, i);
        bool is_check =
            (has_text(condition, "type", "OPERATOR_IS_NOT_NULL") &&
             is_call(child(condition, 0), "typeof")) ||
            (tree_find(condition, find_call, "typeof") && tree_find(condition, find_call, "error"));
        if (!is_check)
            tree_add(p, shown, condition);
    }
    return joined(p, earlier ? earlier : "", " AND ", conditions_sql(p, shown));
}

static const char *describe_map(struct planner *p, const struct flow *flow,
                                const struct db_schema *output, json_t *conditions)
{
    const char *columns = "";
    for (size_t i = 0; i < output->count; i++)
        if (strncmp(output->columns[i].name, "sightline_", strlen("sightline_")) != 0)
            columns = listed(p, columns, output->columns[i].name);
    const char *filters = shown_conditions(p, flow->filters, conditions);
    return joined(p, *columns ? fmt(p, "columns %s", columns) : "", "; ",
                  *filters ? fmt(p, "where %s", filters) : "");
}

size_t flow_map_query(struct planner *p, const struct flow *flow, const char *title,
                      const char *select, json_t *conditions)
{
    struct plan_node *node =
        node_begin(p, flow->reads_tables ? fmt(p, "%s, with tables", title) : title, NULL);
    size_t input = node_input(p, node, flow->node);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node->reads_tables = flow->reads_tables;
    select = index_shape_tables(p, flow_lend(p, flow, ""), select, &node->shape_tables);
    node->only_kept_tables = node->shape_tables && reads_only_loans(p, select);
    node->reads_tables |= node->shape_tables != 0;
    node->body = lasting(p, select);

    node_step(
        p, node,
        (struct plan_step){
            .from = input, .to = node->output, .sql = flow_lend(p, flow, select), .by_row = true});
    if (node->shape_tables && !p->status)
        node->steps[0].few_rows_sql = lasting(p, for_few_rows(p, node->steps[0].sql));
    node->detail =
        lasting(p, describe_map(p, flow, node->buffers[node->output].schema, conditions));
    return node_end(p, node);
}

size_t flow_map(struct planner *p, const struct flow *flow, const char *list, json_t *conditions)
{
    struct flow reader = *flow;
    reader.reads_tables |= find_class(conditions, "SUBQUERY") != NULL;
    return flow_map_query(p, &reader, "compute", flow_select(p, flow, list, conditions, ""),
                          conditions);
}

struct flow flow_settled(struct planner *p, struct flow flow)
{
    if (flow.bare)
        return flow;
    struct flow settled = flow_of_node(p, flow_map(p, &flow, "*", NULL));
    if (settled.count == flow.count)
        settled.columns = flow.columns;
    return settled;
}

const char *flow_used(struct planner *p, const struct flow *flow, json_t *trees)
{
    const char *list = "";
    for (size_t i = 0; i < flow->count; i++)
        if (mentions(trees, flow->columns[i].name))
            list = listed(p, list, quoted(p, flow->columns[i].name));
    return list;
}

bool flow_can_hash(struct planner *p, const struct flow *flow, json_t *keys)
{
    /* The C API does not give a type's collation, so it is tried on letters that only one tells
     * apart. */
    static const char letters[] = "UNION ALL VALUES ('a'), ('A'), (chr(225)), ('a' || chr(769))";
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = expression_sql(p, json_array_get(keys, i));
        const struct db_schema *type = flow_describe(p, flow, key);
        if (type->count == 0 || !db_column_is_text(&type->columns[0]))
            continue;
        const char *sql = fmt(p,
                              "SELECT count(*)::VARCHAR FROM (SELECT k FROM (SELECT %s AS k FROM "
                              "%s WHERE false %s) GROUP BY k)",
                              key, flow->from, letters);
        if (strcmp(select_text(p, flow_lend(p, flow, sql)), "4") != 0)
            return false;
    }
    return true;
}

bool holds_by_types(struct planner *p, const struct flow *flow, const char *condition)
{
    const char *sql = fmt(p,
                          "SELECT 'yes' FROM (SELECT 1 AS sightline_one) LEFT JOIN (FROM %s WHERE "
                          "false) ON true WHERE %s",
                          flow->from, condition);
    return *select_text(p, flow_lend(p, flow, sql));
}
