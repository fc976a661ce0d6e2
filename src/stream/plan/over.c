/* Window functions with OVER. Those that share a partition and an order become one operator, which
 * either waits for a whole window's rows or looks back as far as their frames reach. */
#include "stream/plan/select.h"

#include <inttypes.h>
#include <stdlib.h>

struct stage {
    struct select *select;
    json_t *model; /* the first of its calls */
    json_t *calls;
    size_t first_name; /* the number in the name of its first result */
    struct hoisted columns;
    const char *results;         /* "call AS name, ...", over the hoisted columns */
    json_t *partitions, *orders; /* hoisted */
};

/* How far a stage's frames reach from their row. */
struct reach {
    int64_t rows_back, rows_ahead, groups_back;
    json_t *back, *ahead; /* lengths of time, as SQL */
};

static json_t *take_call(struct planner *p, json_t *object, void *context)
{
    struct stage *stage = context;
    if (member(object, "node"))
        return object;
    if (!has_text(object, "class", "WINDOW") ||
        !json_equal(member(object, "partitions"), member(stage->model, "partitions")) ||
        !json_equal(member(object, "orders"), member(stage->model, "orders")))
        return NULL;
    tree_add(p, stage->calls, object);
    return column_reference(
        p, fmt(p, "sightline_over_%zu", stage->first_name + json_array_size(stage->calls)));
}

bool counts_rows(const json_t *call)
{
    static const char *const positional[] = {"WINDOW_LAG", "WINDOW_LEAD", "WINDOW_ROW_NUMBER",
                                             "WINDOW_NTILE", NULL};
    static const char *const of_peers[] = {"WINDOW_RANK", "WINDOW_RANK_DENSE",
                                           "WINDOW_PERCENT_RANK", "WINDOW_CUME_DIST", NULL};
    if (is_among(text_of(call, "type"), positional))
        return true;
    return !is_among(text_of(call, "type"), of_peers) &&
           has_text(call, "exclude_clause", "NO_OTHER") &&
           (strstr(text_of(call, "start"), "_ROWS") || strstr(text_of(call, "end"), "_ROWS"));
}

json_t *by_arrival(struct planner *p, json_t *orders)
{
    json_t *longer = tree_copy(p, orders);
    tree_add(
        p, longer,
        tree_keep(p, json_pack("{ss ss sO}", "type", "ORDER_DEFAULT", "null_order", "ORDER_DEFAULT",
                               "expression", column_reference(p, "sightline_order"))));
    return longer;
}

static void hoist_calls(struct planner *p, struct stage *stage)
{
    static const char *const singles[] = {"filter_expr", "default_expr", "offset_expr",
                                          "start_expr", "end_expr"};
    const struct flow *flow = &stage->select->flow;
    json_t *later = select_trees(p, stage->select);
    stage->columns = hoisted_create(p, fmt(p, "sightline_over_%zu_input", stage->first_name));
    for (size_t i = 0; i < flow->count; i++)
        if (mentions(later, flow->columns[i].name))
            hoist(p, &stage->columns, column_reference(p, flow->columns[i].name));
    stage->results = name_list(p, stage->columns.names);
    stage->partitions = hoist_all(p, &stage->columns, member(stage->model, "partitions"));
    stage->orders = hoist_orders(p, &stage->columns, member(stage->model, "orders"));
    for (size_t i = 0; i < json_array_size(stage->calls); i++) {
        json_t *call = tree_copy(p, json_array_get(stage->calls, i));
        tree_set(p, call, "partitions", stage->partitions);
        tree_set(p, call, "orders",
                 counts_rows(call) ? by_arrival(p, stage->orders) : stage->orders);
        tree_set(p, call, "children", hoist_all(p, &stage->columns, member(call, "children")));
        tree_set(p, call, "arg_orders",
                 hoist_orders(p, &stage->columns, member(call, "arg_orders")));
        for (size_t j = 0; j < sizeof singles / sizeof *singles; j++)
            tree_set(p, call, singles[j], hoist(p, &stage->columns, member(call, singles[j])));
        stage->results = listed(
            p, stage->results,
            fmt(p, "%s AS sightline_over_%zu", expression_sql(p, call), stage->first_name + i + 1));
    }
}

/* Begins a node whose buffer 1 keeps the stage's input. `extra` is one more column, or "". */
static struct plan_node *begin_stage(struct planner *p, const struct stage *stage,
                                     const char *look_back, const char *extra)
{
    struct select *select = stage->select;
    select->flow.reads_tables |= find_class(stage->calls, "SUBQUERY") != NULL;
    const char *list = listed(p, hoisted_list(p, &stage->columns), extra);
    size_t map = flow_map(p, &select->flow, list, select->where);
    struct plan_node *node = node_begin(p, "OVER", look_back);
    node->detail = lasting(p, list_sql(p, stage->calls));
    size_t input = node_input(p, node, map);
    size_t kept = node_buffer_like(p, node, BUFFER_STATE, input);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = input, .to = kept});
    return node;
}

/* `waiting` is a table of the rows that are not given out yet; `settled` needs no holding back. */
static void end_stage(struct planner *p, const struct stage *stage, struct plan_node *node,
                      const struct flow_column *settled, const char *waiting)
{
    struct select *select = stage->select;
    struct flow flow = flow_of_node(p, node_end(p, node));
    for (size_t i = 0; i < flow.count; i++) {
        const struct flow_column *column = flow_find(&select->flow, flow.columns[i].name);
        if (!column)
            continue;
        flow.columns[i] = *column;
        bool follows = settled && (column->clock == settled->clock ||
                                   (settled->family && column->family == settled->family));
        if (waiting && !follows)
            flow.columns[i].clock = clock_held(p, column->clock, flow.node, column->name, waiting);
    }
    select->flow = flow;
    select->where = tree_list(p);
}

static void plan_whole_windows(struct planner *p, const struct stage *stage, json_t *key)
{
    struct flow_column time = clock_of(p, &stage->select->flow, key);
    struct plan_node *node =
        begin_stage(p, stage, "the rows of open windows",
                    fmt(p, "coalesce(sightline_tick(%s), " DUE_AT_END ") AS sightline_due",
                        expression_sql(p, key)));
    node->clocks[0] = time.clock;
    size_t closed = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node, (struct plan_step){.action = ACTION_RELEASE, .from = 1, .to = closed});
    node_step(p, node,
              (struct plan_step){
                  .from = closed,
                  .to = node->output,
                  .sql = fmt(p, "SELECT %s FROM sightline_rows(%zu, number := 'sightline_order')",
                             stage->results, closed)});
    end_stage(p, stage, node, &time, "sightline_rows(1)");
}

static int64_t whole_constant(struct planner *p, json_t *expression)
{
    if (!is_constant(expression))
        refuse(p, "use a constant", "a frame or offset of %s needs unbounded state",
               expression_sql(p, expression));
    return strtoll(
        select_text(p, fmt(p, "SELECT (%s)::BIGINT::VARCHAR", expression_sql(p, expression))), NULL,
        10);
}

static void reach_rows(struct reach *reach, int64_t ahead)
{
    if (ahead > reach->rows_ahead)
        reach->rows_ahead = ahead;
    if (ahead < -reach->rows_back)
        reach->rows_back = ahead == INT64_MIN ? INT64_MAX : -ahead;
}

static bool reach_bound(struct planner *p, struct reach *reach, const char *kind, json_t *length)
{
    bool ahead = strstr(kind, "FOLLOWING");
    if (strstr(kind, "UNBOUNDED") || strstr(kind, "FOLLOWING_GROUPS") || !is_constant(length))
        return false;
    int64_t groups = length && strstr(kind, "GROUPS") ? whole_constant(p, length) : -1;
    if (groups >= 0)
        reach->groups_back = groups > reach->groups_back ? groups : reach->groups_back;
    else if (length && strstr(kind, "_ROWS"))
        reach_rows(reach, ahead ? whole_constant(p, length) : -whole_constant(p, length));
    else if (length)
        tree_add_text(p, ahead ? reach->ahead : reach->back, expression_sql(p, length));
    return true;
}

static void extend_reach(struct planner *p, struct reach *reach, json_t *call)
{
    static const char *const framed[] = {"WINDOW_AGGREGATE", "WINDOW_FIRST_VALUE",
                                         "WINDOW_LAST_VALUE", "WINDOW_NTH_VALUE", NULL};
    bool lags = has_text(call, "type", "WINDOW_LAG");
    if ((lags || has_text(call, "type", "WINDOW_LEAD")) &&
        !json_is_true(member(call, "ignore_nulls")) &&
        json_array_size(member(call, "arg_orders")) == 0) {
        int64_t offset =
            member(call, "offset_expr") ? whole_constant(p, member(call, "offset_expr")) : 1;
        reach_rows(reach, lags && offset != INT64_MIN ? -offset : offset);
    } else if (!is_among(text_of(call, "type"), framed) ||
               !reach_bound(p, reach, text_of(call, "start"), member(call, "start_expr")) ||
               !reach_bound(p, reach, text_of(call, "end"), member(call, "end_expr"))) {
        refuse(p,
               "give it a frame such as ROWS 100 PRECEDING or RANGE INTERVAL 1 HOUR PRECEDING, "
               "partition it by a window's bounds, or use GROUP BY for a running total",
               "%s needs unbounded state", expression_sql(p, call));
    }
}

static const char *reach_text(struct planner *p, const struct reach *reach)
{
    const char *text = reach->rows_back ? fmt(p, "%" PRId64 " rows", reach->rows_back) : "";
    if (reach->groups_back)
        text = joined(p, text, " and ", fmt(p, "%" PRId64 " times", reach->groups_back));
    for (size_t i = 0; i < json_array_size(reach->back); i++)
        text = joined(p, text, " and ", text_at(reach->back, i));
    text = *text ? fmt(p, "%s for each partition", text) : "rows ahead of the watermark";
    return reach->rows_ahead || json_array_size(reach->ahead)
               ? listed(p, text, "and rows that wait for later ones")
               : text;
}

/* A row is due once every row in its frames is behind the watermark. */
static const char *due_sql(struct planner *p, const struct reach *reach,
                           const struct plan_clock *clock, const char *time, const char *window)
{
    const char *due = fmt(p, "coalesce(sightline_tick(%s), " DUE_AT_END ")", time);
    if (reach->rows_ahead)
        due = listed(
            p, due,
            fmt(p, "coalesce(sightline_tick(lead(%s, %" PRId64 ") OVER (%s)), " DUE_AT_END ")",
                time, reach->rows_ahead, window));
    for (size_t i = 0; i < json_array_size(reach->ahead); i++)
        due = listed(p, due, tick_for(p, clock, fmt(p, "%s + %s", time, text_at(reach->ahead, i))));
    return fmt(p, "greatest(%s)", due);
}

/* A little more than the length, since adding and taking away differ for months and fractions. The
 * types are wide, to do without try(), which DuckDB 1.5.1 gets wrong inside OR, AND and CASE. */
static const char *reach_end(struct planner *p, const struct plan_clock *clock, const char *time,
                             const char *length)
{
    if (clock->time_kind == TIME_WHOLE)
        return fmt(p, "%s::HUGEINT + %s", time, length);
    return fmt(p, "%s%s + %s + %s / 8", time, clock->time_kind == TIME_FRACTION ? "::DOUBLE" : "",
               length, length);
}

static const char *prune_sql(struct planner *p, const struct stage *stage,
                             const struct reach *reach, const struct plan_clock *clock,
                             const char *time, const char *rows)
{
    const char *keys = list_sql(p, stage->partitions);
    const char *waits = "sightline_ready >= " SQL_NOW;
    const char *needed =
        fmt(p,
            "%s OR count(*) OVER (PARTITION BY %s ORDER BY %s ROWS BETWEEN 1 FOLLOWING AND "
            "UNBOUNDED FOLLOWING) < %" PRId64,
            waits, listed(p, keys, waits), orders_sql(p, by_arrival(p, stage->orders)),
            reach->rows_back);
    if (reach->groups_back)
        needed = fmt(p, "%s OR dense_rank() OVER (PARTITION BY %s ORDER BY %s DESC) <= %" PRId64,
                     needed, listed(p, keys, waits), time, reach->groups_back);
    for (size_t i = 0; i < json_array_size(reach->back); i++) {
        const char *end = reach_end(p, clock, time, text_at(reach->back, i));
        needed =
            fmt(p,
                "%s OR coalesce(%s, " DUE_AT_END ") >= least(" SQL_NOW ", min(CASE WHEN %s THEN "
                "sightline_tick(%s) END) OVER (%s))",
                needed, tick_for(p, clock, end), waits, time,
                joined(p, *keys ? "PARTITION BY" : "", " ", keys));
    }
    return fmt(p,
               "SELECT * EXCLUDE (sightline_order, sightline_ready) FROM %s QUALIFY %s ORDER BY "
               "sightline_order",
               rows, needed);
}

static void plan_look_back(struct planner *p, const struct stage *stage)
{
    json_t *order = json_array_get(member(stage->model, "orders"), 0);
    struct flow_column column = clock_of(p, &stage->select->flow, member(order, "expression"));
    if (!column.clock || has_text(order, "type", "DESCENDING"))
        refuse(p, "order it by the stream's time, rising, or partition it by a window's bounds",
               "%s needs unbounded state", expression_sql(p, stage->model));
    struct reach reach = {.back = tree_list(p), .ahead = tree_list(p)};
    for (size_t i = 0; i < json_array_size(stage->calls); i++)
        extend_reach(p, &reach, json_array_get(stage->calls, i));
    if (p->status)
        return;
    bool looks_ahead = reach.rows_ahead || json_array_size(reach.ahead) > 0;
    const char *time = expression_sql(p, member(json_array_get(stage->orders, 0), "expression"));
    const char *keys = list_sql(p, stage->partitions);
    const char *window = fmt(p, "%s%s ORDER BY %s", *keys ? "PARTITION BY " : "", keys,
                             orders_sql(p, by_arrival(p, stage->orders)));
    const char *due = due_sql(p, &reach, column.clock, time, window);
    const char *all = "sightline_rows(1, number := 'sightline_order')";
    const char *rows = all;
    /* Only partitions with rows that are due need be sorted. */
    if (*keys && !looks_ahead &&
        flow_can_hash(p, &stage->select->flow, member(stage->model, "partitions")))
        rows = fmt(p,
                   "(FROM %s WHERE hash(%s) IN (SELECT hash(%s) FROM sightline_rows(1) WHERE %s "
                   ">= " SQL_BEFORE " AND %s < " SQL_NOW "))",
                   all, keys, keys, due, due);
    struct plan_node *node = begin_stage(p, stage, reach_text(p, &reach), "");
    node->clocks[0] = column.clock;
    node_step(p, node,
              (struct plan_step){
                  .trigger = WHEN_ADVANCED,
                  .from = 1,
                  .to = node->output,
                  .sql = fmt(p,
                             "SELECT * EXCLUDE (sightline_order, sightline_ready) FROM (SELECT %s, "
                             "sightline_order, %s AS "
                             "sightline_ready FROM %s) WHERE sightline_ready >= " SQL_BEFORE
                             " AND sightline_ready < " SQL_NOW " ORDER BY sightline_order",
                             stage->results, due, rows)});
    const char *timed = fmt(p, "(SELECT *, %s AS sightline_ready FROM %s)", due, all);
    node_step(p, node,
              (struct plan_step){.action = ACTION_REPLACE,
                                 .trigger = WHEN_GROWN,
                                 .from = 1,
                                 .to = 1,
                                 .sql = prune_sql(p, stage, &reach, column.clock, time, timed)});
    end_stage(p, stage, node, looks_ahead ? NULL : &column,
              fmt(p, "%s WHERE sightline_ready >= " SQL_NOW, timed));
}

/* row_number() OVER () counts the rows as they come. */
static void plan_numbering(struct planner *p, const struct stage *stage)
{
    struct select *select = stage->select;
    const char *passed = name_list(p, stage->columns.names);
    size_t map = flow_map(p, &select->flow, *passed ? passed : "true", select->where);
    struct plan_node *node = node_begin(p, "number the rows", NULL);
    size_t input = node_input(p, node, map);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    for (size_t i = 0; i < json_array_size(stage->calls); i++)
        passed =
            listed(p, passed,
                   fmt(p, "sightline_order + 1 AS sightline_over_%zu", stage->first_name + i + 1));
    node_step(p, node,
              (struct plan_step){
                  .from = input,
                  .to = node->output,
                  .numbered = true,
                  .sql = fmt(p, "SELECT %s FROM sightline_rows(0, number := 'sightline_order')",
                             passed)});
    end_stage(p, stage, node, NULL, NULL);
}

static bool only_numbers(const struct stage *stage)
{
    bool only = json_array_size(stage->partitions) == 0 && json_array_size(stage->orders) == 0;
    for (size_t i = 0; i < json_array_size(stage->calls); i++)
        only &= has_text(json_array_get(stage->calls, i), "type", "WINDOW_ROW_NUMBER");
    return only;
}

json_t *closing_partition(struct planner *p, const struct flow *flow, const json_t *call)
{
    json_t *keys = member(call, "partitions");
    json_t *best = NULL;
    int best_bound = -1;
    for (size_t i = 0; i < json_array_size(keys); i++) {
        struct flow_column key = clock_of(p, flow, json_array_get(keys, i));
        if (key.clock && (int)key.bound > best_bound) {
            best = json_array_get(keys, i);
            best_bound = (int)key.bound;
        }
    }
    return best;
}

void plan_over(struct planner *p, struct select *select)
{
    if (keeps_best(p, select))
        return;
    size_t named = 0;
    for (json_t *call; !p->status && (call = find_class(select_trees(p, select), "WINDOW"));) {
        struct stage stage = {
            .select = select, .model = call, .calls = tree_list(p), .first_name = named};
        select_rewrite(p, select, take_call, &stage);
        named += json_array_size(stage.calls);
        hoist_calls(p, &stage);
        json_t *key = closing_partition(p, &select->flow, call);
        if (key)
            plan_whole_windows(p, &stage, key);
        else if (only_numbers(&stage))
            plan_numbering(p, &stage);
        else
            plan_look_back(p, &stage);
    }
    for (size_t i = 0; i < json_array_size(select->qualify); i++)
        tree_add(p, select->where, json_array_get(select->qualify, i));
    select->qualify = tree_list(p);
}
