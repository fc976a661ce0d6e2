/* GROUP BY over a session, with aggregates that merge. Rows that are surely in one session are
 * aggregated at once into a piece of it, and pieces that overlap are put together, so the state has
 * a row for each open session and not for each of its rows. */
#include "stream/plan/grouping.h"

bool suits_pieces(struct planner *p, const struct grouping *grouping, const struct flow_column *key)
{
    const struct select *select = grouping->select;
    const struct flow *flow = &select->flow;
    /* A filter or a join hides rows from the aggregates, but they still hold a session together. */
    if (!flow->window || !flow->window->rows || flow->is_join ||
        json_array_size(select->where) > 0 ||
        key->clock != flow_find(flow, flow->end_name)->clock || !keeps_bounds_apart(grouping))
        return false;
    struct grouping trial = *grouping;
    trial.mixes_order = true;
    split_aggregates(p, &trial);
    return trial.merges;
}

/* The pieces, each with the bounds of its session. */
static const char *with_sessions(struct planner *p, const char *partition, const char *pieces)
{
    const char *order =
        fmt(p, "%s%s ORDER BY sightline_start", *partition ? "PARTITION BY " : "", partition);
    const char *marked =
        fmt(p,
            "SELECT *, coalesce(max(sightline_end) OVER (%s ROWS BETWEEN UNBOUNDED PRECEDING AND 1 "
            "PRECEDING) <= sightline_start, true) AS sightline_opens FROM %s",
            order, pieces);
    const char *begun = fmt(
        p,
        "SELECT * REPLACE (max(CASE WHEN sightline_opens THEN sightline_start END) OVER (%s) AS "
        "sightline_start) FROM (%s)",
        order, marked);
    return fmt(p,
               "(SELECT * REPLACE (max(sightline_end) OVER w AS sightline_end, max(sightline_due) "
               "OVER w AS sightline_due) "
               "FROM (%s) WINDOW w AS (PARTITION BY %s))",
               begun, listed(p, partition, "sightline_start"));
}

static size_t piece_map(struct planner *p, const struct grouping *grouping, const char *groups)
{
    const struct window_call *call = grouping->select->flow.window;
    const char *time = expression_sql(p, call->time);
    const char *list = fmt(p,
                           "sightline_session_cell(%s, %s) AS sightline_cell, min(%s) AS "
                           "sightline_start, max(%s) AS sightline_end",
                           time, call->size, time, time);
    json_t *timed = tree_pair(p, parse_expression(p, fmt(p, "%s IS NOT NULL", time)), NULL);
    struct flow rows = *call->rows;
    rows.reads_tables = grouping->select->flow.reads_tables || call->reads_tables;
    const char *cells =
        flow_select(p, &rows, listed(p, listed(p, groups, partials_list(p, grouping)), list), timed,
                    "GROUP BY ALL");
    const char *end =
        fmt(p, "(sightline_session_window(sightline_end, %s)).window_end", call->size);
    return flow_map_query(
        p, &rows, "aggregate each batch by piece of a session",
        fmt(p,
            "SELECT * EXCLUDE (sightline_cell) REPLACE ((sightline_session_window(sightline_start, "
            "%s)).window_start "
            "AS sightline_start, %s AS sightline_end), %s - 1 AS sightline_due FROM (%s)",
            call->size, end, tick_for(p, call->clock.clock, end), cells),
        NULL);
}

struct flow plan_pieces(struct planner *p, struct grouping *grouping)
{
    const struct flow *input = &grouping->select->flow;
    const struct window_call *call = input->window;
    struct parted_keys keys = part_keys(p, grouping);
    const char *partition = "";
    for (size_t i = 0; i < json_array_size(call->keys); i++) {
        const char *name = fmt(p, "sightline_partition_%zu", i);
        keys.items =
            listed(p, keys.items,
                   fmt(p, "%s AS %s", storable_sql(p, json_array_get(call->keys, i)), name));
        partition = listed(p, partition, name);
    }
    size_t map = piece_map(p, grouping, keys.items);
    struct plan_node *node =
        begin_keeping(p, grouping, map, "aggregate by session", "open sessions");
    node->clocks[0] = call->clock.clock;
    const char *closing = "sightline_due >= " SQL_BEFORE " AND sightline_due < " SQL_NOW;
    const char *near_end =
        *partition && flow_can_hash(p, call->rows, call->keys)
            ? fmt(p,
                  "sightline_rows(1, size := 1000000) WHERE hash(%s) IN (SELECT hash(%s) FROM "
                  "sightline_rows(1) WHERE %s)",
                  partition, partition, closing)
            : "sightline_rows(1)";
    const char *closed =
        fmt(p, "SELECT *, sightline_start AS %s, sightline_end AS %s FROM %s WHERE %s",
            quoted(p, input->start_name), quoted(p, input->end_name),
            with_sessions(p, partition, near_end), closing);
    node_step(p, node,
              (struct plan_step){.trigger = WHEN_ADVANCED,
                                 .from = 1,
                                 .to = node->output,
                                 .sql = final_sql(p, grouping,
                                                  fmt(p, "(SELECT %s FROM (%s))",
                                                      listed(p, "*", keys.of_window), closed))});
    const char *open = fmt(p, "%s WHERE sightline_due >= " SQL_NOW,
                           with_sessions(p, partition, "sightline_rows(1)"));
    const char *list = listed(p, listed(p, keys.names, partition), mergers_list(p, grouping, NULL));
    node_step(
        p, node,
        (struct plan_step){
            .action = ACTION_REPLACE,
            .trigger = WHEN_GROWN,
            .from = 1,
            .to = 1,
            .sql = fmt(p, "SELECT %s FROM %s GROUP BY ALL",
                       listed(p, list, "sightline_start, sightline_end, sightline_due"), open)});
    struct flow flow = flow_of_node(p, node_end(p, node));
    for (size_t i = 0; i < json_array_size(grouping->keys.names) && i < flow.count; i++) {
        const char *name = bare_name(json_array_get(grouping->keys.expressions, i));
        struct flow_column *column = &flow.columns[i];
        if (grouping->key_columns[i].bound == BOUND_END)
            *column = grouping->key_columns[i];
        if (name && strcmp(name, input->start_name) == 0 && !p->status) {
            column->bound = BOUND_START;
            column->clock = clock_held(
                p,
                clock_mapped(p, &(struct flow_column){.name = "t", .clock = call->clock.clock},
                             fmt(p, "t::%s", node_schema(p, flow.node)->columns[i].time_type)),
                flow.node, "sightline_start", open);
        }
    }
    return flow;
}
