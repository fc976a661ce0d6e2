/* The window functions of FROM, from the SQL that sql/windows.c expands them to. That same SQL runs
 * here: over each batch for tumble and hop, and for the others over the rows that they look back
 * on, from which the windows that have just closed are taken. */
#include "stream/plan/scope.h"
#include "stream/plan/select.h"

#include <stdlib.h>
#include <strings.h>

bool is_window(const json_t *query)
{
    return cte_query(query, "sightline_window") && cte_query(query, "sightline_input");
}

static json_t *argument(const json_t *arguments, const char *name)
{
    for (size_t i = 0; i < json_array_size(arguments); i++)
        if (has_text(json_array_get(arguments, i), "alias", name))
            return json_array_get(arguments, i);
    return NULL;
}

static const char *length_sql(struct planner *p, const json_t *arguments, const char *name)
{
    json_t *length = argument(arguments, name);
    if (!is_constant(length))
        refuse(p, "use a constant", "the %s of a continuous window cannot vary", name);
    return expression_sql(p, length);
}

static struct window_call *read_call(struct planner *p, const json_t *query,
                                     const struct flow *input)
{
    json_t *arguments = member(cte_query(query, "sightline_window"), "select_list");
    struct window_call *call = scratch(p, 1, sizeof *call);
    if (!call)
        return NULL;
    *call = (struct window_call){
        .kind = text_of(member(argument(arguments, "kind"), "value"), "value"),
        .time = argument(arguments, "time"),
        .keys = tree_list(p),
        .reads_tables = find_class(arguments, "SUBQUERY"),
        .slide = length_sql(p, arguments, "slide"),
        .size = length_sql(p, arguments, "size"),
        .offset = length_sql(p, arguments, "offset"),
        .zone = length_sql(p, arguments, "time_zone"),
        .opens = expression_sql(p, argument(arguments, "opens")),
        .closes = expression_sql(p, argument(arguments, "closes")),
    };
    for (size_t i = 0; i < json_array_size(arguments); i++)
        if (has_text(json_array_get(arguments, i), "alias", "key"))
            tree_add(p, call->keys, json_array_get(arguments, i));
    call->time_sql = expression_sql(p, call->time);
    call->clock = clock_of(p, input, call->time);
    return call;
}

/* The function's own SQL, over other rows. */
static const char *body_over(struct planner *p, const json_t *query, const char *rows)
{
    json_t *body = tree_copy(p, query);
    json_t *ctes = tree_copy(p, member(member(query, "cte_map"), "map"));
    for (size_t i = json_array_size(ctes); i-- > 0;)
        if (has_text(json_array_get(ctes, i), "key", "sightline_input") ||
            has_text(json_array_get(ctes, i), "key", "sightline_window"))
            json_array_remove(ctes, i);
    tree_set(p, body, "cte_map", tree_keep(p, json_pack("{sO}", "map", ctes)));
    return fmt(p, "(WITH sightline_input AS NOT MATERIALIZED (FROM %s) FROM (%s))", rows,
               query_sql(p, body));
}

static bool is_bound(const char *name)
{
    return strcasecmp(name, "window_start") == 0 || strcasecmp(name, "window_end") == 0;
}

/* The input's columns, or those in `only`, and then the bounds. */
static void set_columns(struct planner *p, struct flow *flow, const struct flow *input,
                        const struct db_schema *only)
{
    flow->columns = scratch(p, input->count + 2, sizeof *flow->columns);
    flow->count = 0;
    if (!flow->columns)
        return;
    for (size_t i = 0; i < input->count; i++)
        if (!is_bound(input->columns[i].name) &&
            (!only || db_schema_find(only, input->columns[i].name) >= 0))
            flow->columns[flow->count++] = input->columns[i];
    flow->columns[flow->count++] = (struct flow_column){"window_start", NULL, BOUND_START, 0};
    flow->columns[flow->count++] = (struct flow_column){"window_end", NULL, BOUND_END, 0};
}

static const char *grid_call(struct planner *p, const char *function, const char *time,
                             const struct window_call *call)
{
    return fmt(p, "%s(%s, %s, %s, %s, %s)", function, time, call->slide, call->size, call->offset,
               call->zone);
}

static const char *pane_from(struct planner *p, struct window_call *call, const struct flow *input,
                             const struct flow *flow)
{
    const char *sample = call->clock.clock->time_kind == TIME_TIMESTAMP ? "'1970-01-01'" : "0";
    const char *time = fmt(p, "%s::%s", sample, call->clock.clock->time_type);
    const char *span =
        select_text(p, fmt(p, "SELECT (n.last - n.first)::VARCHAR FROM (SELECT %s AS n)",
                           grid_call(p, "sightline_window_numbers", time, call)));
    call->overlap = strtoll(span, NULL, 10);
    if (call->overlap < 1)
        return NULL;
    const char *list = "";
    for (size_t i = 0; i + 2 < flow->count; i++)
        list = listed(p, list, quoted(p, flow->columns[i].name));
    return fmt(
        p, "(SELECT %s FROM (SELECT *, %s AS sightline_pane FROM %s WHERE %s IS NOT NULL))",
        listed(p, list, "sightline_pane.first AS window_start, sightline_pane.last AS window_end"),
        grid_call(p, "sightline_window_numbers", call->time_sql, call), input->from,
        call->time_sql);
}

static struct flow plan_grid(struct planner *p, json_t *query, struct window_call *call,
                             const struct flow *input)
{
    struct flow flow = {.node = input->node,
                        .from = body_over(p, query, input->from),
                        .reads_tables = call->reads_tables};
    set_columns(p, &flow, input, NULL);
    if (!call->clock.clock || p->status)
        return flow;
    struct flow_column time = {.name = "t", .clock = call->clock.clock};
    int family = ++p->family_count;
    for (size_t i = flow.count - 2; i < flow.count; i++) {
        flow.columns[i].family = family;
        flow.columns[i].clock = clock_mapped(
            p, &time,
            fmt(p, "%s.%s", fmt(p, "(%s)", grid_call(p, "sightline_first_window", "t", call)),
                flow.columns[i].name));
    }
    if (strcmp(call->kind, "hop") == 0)
        flow.pane_from = pane_from(p, call, input, &flow);
    return flow;
}

/* The rows of `rows`, numbered as sightline_order, that later windows may need. */
static const char *needed_rows(struct planner *p, const struct window_call *call, const char *rows)
{
    const char *keys =
        joined(p, json_array_size(call->keys) ? "PARTITION BY" : "", " ", list_sql(p, call->keys));
    const char *settled = fmt(p, "sightline_tick(%s) < " SQL_NOW, call->time_sql);
    const char *order = fmt(p, "%s ORDER BY %s, sightline_order", keys, call->time_sql);
    if (strcmp(call->kind, "window_between") == 0)
        return fmt(p,
                   "FROM (FROM %s QUALIFY count(CASE WHEN %s AND %s THEN 1 END) OVER (%s ROWS "
                   "BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) = 0) QUALIFY NOT (%s) OR "
                   "count(CASE WHEN %s THEN 1 END) OVER (%s ROWS UNBOUNDED PRECEDING) > 0",
                   rows, settled, call->closes, order, settled, call->opens, order);
    /* Only whole slides go, so that the windows of those that stay start where they did. */
    const char *count = fmt(p, "count(CASE WHEN %s THEN 1 END) OVER (%s)", settled, keys);
    return fmt(p,
               "FROM %s QUALIFY row_number() OVER (%s) > (%s) * least(%s // (%s), "
               "greatest(%s - (%s) + (%s), 0) // (%s))",
               rows, order, call->slide, count, call->slide, count, call->size, call->slide,
               call->slide);
}

/* A session is closed once the watermark reaches its end; the others, once it has passed it. */
static const char *add_look_back(struct planner *p, struct plan_node *node, json_t *query,
                                 const struct window_call *call, size_t kept)
{
    const char *rows = fmt(p, "sightline_rows(%zu)", kept);
    struct plan_step emit = {.trigger = WHEN_ADVANCED, .from = kept, .to = node->output};
    struct plan_step prune = {
        .action = ACTION_REPLACE, .trigger = WHEN_GROWN, .from = kept, .to = kept};
    const char *waiting = NULL;
    if (strcmp(call->kind, "session") == 0) {
        size_t all = node_buffer(p, node, BUFFER_SCRATCH);
        node_step(p, node,
                  (struct plan_step){.trigger = WHEN_ADVANCED,
                                     .from = kept,
                                     .to = all,
                                     .sql = fmt(p, "FROM %s", body_over(p, query, rows))});
        const char *due = fmt(p, "%s - 1", tick_for(p, call->clock.clock, "window_end"));
        emit.from = prune.from = all;
        emit.sql = fmt(p, "FROM sightline_rows(%zu) WHERE %s >= " SQL_BEFORE " AND %s < " SQL_NOW,
                       all, due, due);
        prune.sql = fmt(p,
                        "SELECT * EXCLUDE (window_start, window_end) FROM sightline_rows(%zu) "
                        "WHERE %s >= " SQL_NOW,
                        all, due);
        waiting = fmt(p, "%s WHERE %s >= " SQL_NOW, body_over(p, query, rows), due);
    } else {
        emit.sql = fmt(p,
                       "FROM %s WHERE sightline_tick(window_end) >= " SQL_BEFORE
                       " AND sightline_tick(window_end) < " SQL_NOW,
                       body_over(p, query, rows));
        const char *numbered = fmt(p, "sightline_rows(%zu, number := 'sightline_order')", kept);
        waiting = fmt(p, "(%s)", needed_rows(p, call, numbered));
        prune.sql =
            fmt(p, "SELECT * EXCLUDE (sightline_order) FROM %s ORDER BY sightline_order", waiting);
    }
    node_step(p, node, emit);
    node_step(p, node, prune);
    return waiting;
}

static struct flow plan_look_back(struct planner *p, json_t *query, struct window_call *call,
                                  struct flow input, json_t *used)
{
    if (!call->clock.clock)
        refuse(p, "use the stream's time column",
               "%s needs unbounded state, since %s has no watermark", call->kind, call->time_sql);
    for (size_t i = 0; i < input.count; i++)
        if (is_bound(input.columns[i].name) &&
            mentions(cte_query(query, "sightline_window"), input.columns[i].name))
            refuse(p, "rename it in a subquery", "%s replaces %s, which it also reads", call->kind,
                   input.columns[i].name);
    const char *list =
        flow_used(p, &input, tree_pair(p, used, cte_query(query, "sightline_window")));
    json_t *timed =
        tree_pair(p, parse_expression(p, fmt(p, "%s IS NOT NULL", call->time_sql)), NULL);
    size_t map = flow_map(p, &input, list, timed);
    struct plan_node *node = node_begin(p, call->kind, "the rows of windows that are still open");
    node->clocks[0] = call->clock.clock;
    node->reads_tables = call->reads_tables;
    size_t fresh = node_input(p, node, map);
    size_t kept = node_buffer_like(p, node, BUFFER_STATE, fresh);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = fresh, .to = kept});
    if (p->status)
        return input;
    const char *waiting = add_look_back(p, node, query, call, kept);

    struct flow flow = flow_of_node(p, node_end(p, node));
    set_columns(p, &flow, &input, node_schema(p, map));
    if (p->status)
        return flow;
    for (size_t i = 0; i + 2 < flow.count; i++)
        flow.columns[i].clock =
            clock_held(p, flow.columns[i].clock, flow.node, flow.columns[i].name, waiting);
    /* The bounds may be of a wider type than the time. */
    struct flow_column time = {.name = "t", .clock = call->clock.clock};
    const char *as_bound =
        fmt(p, "t::%s", node_schema(p, flow.node)->columns[flow.count - 1].time_type);
    struct flow_column *end = &flow.columns[flow.count - 1];
    end->clock = clock_mapped(p, &time, as_bound);
    if (end->clock && strcmp(call->kind, "session") == 0)
        end->clock = clock_add(p, (struct plan_clock){.kind = CLOCK_AFTER, .first = end->clock});
    time.clock = clock_held(p, time.clock, flow.node, "t",
                            fmt(p, "(SELECT %s AS t FROM %s)", call->time_sql, waiting));
    flow.columns[flow.count - 2].clock = clock_mapped(p, &time, as_bound);
    return flow;
}

/* References to those of the input's columns whose new names are mentioned. */
static json_t *used_columns(struct planner *p, const struct flow *input, const json_t *names,
                            const json_t *uses, json_t *new_names)
{
    json_t *used = tree_list(p);
    size_t position = 0;
    for (size_t i = 0; i < input->count; i++) {
        const char *name = input->columns[i].name;
        if (is_bound(name))
            continue;
        const char *new_name = names ? text_at(names, position++) : name;
        tree_set_text(p, new_names, lower_case(p, name), new_name);
        if (!uses || mentions(uses, new_name))
            tree_add(p, used, column_reference(p, name));
    }
    tree_set_text(p, new_names, "window_start", names ? text_at(names, position) : "window_start");
    tree_set_text(p, new_names, "window_end", names ? text_at(names, position + 1) : "window_end");
    return used;
}

static json_t *rename_column(struct planner *p, json_t *object, void *new_names)
{
    json_t *path = tree_copy(p, member(object, "column_names"));
    const char *name = text_of(new_names, lower_case(p, text_at(path, 0)));
    if (!*name)
        return NULL;
    json_t *renamed = tree_copy(p, object);
    if (json_array_set_new(path, 0, json_string_nocheck(name)))
        fail_no_memory(p);
    tree_set(p, renamed, "column_names", path);
    return renamed;
}

/* NULL if it has bounds of its own, which the result does not. */
static const struct flow *renamed_input(struct planner *p, struct flow input,
                                        const json_t *new_names)
{
    struct flow *renamed = scratch(p, 1, sizeof *renamed);
    json_t *names = tree_list(p);
    for (size_t i = 0; i < input.count; i++) {
        if (is_bound(input.columns[i].name))
            return NULL;
        tree_add(p, names, member(new_names, lower_case(p, input.columns[i].name)));
    }
    if (renamed)
        *renamed = flow_renamed(p, input, names);
    return renamed;
}

struct flow plan_window(struct planner *p, json_t *query, json_t *names, json_t *uses)
{
    struct flow input =
        flow_settled(p, plan_query(p, cte_query(query, "sightline_input"), false).flow);
    if (reads_relation(p, cte_query(query, "sightline_window")))
        refuse(p, "join first", "the arguments of a continuous window cannot read a stream");
    struct window_call *call = read_call(p, query, &input);
    json_t *new_names = tree_keep(p, json_object());
    json_t *used = used_columns(p, &input, names, uses, new_names);
    if (p->status)
        return input;
    bool on_grid = strcmp(call->kind, "tumble") == 0 || strcmp(call->kind, "hop") == 0;
    struct flow flow =
        on_grid ? plan_grid(p, query, call, &input) : plan_look_back(p, query, call, input, used);
    json_t *ordered = tree_list(p);
    for (size_t i = 0; i < flow.count; i++)
        tree_add(p, ordered, member(new_names, lower_case(p, flow.columns[i].name)));
    struct flow panes = flow;
    panes.from = flow.pane_from;
    flow = flow_renamed(p, flow, ordered);
    flow.pane_from = panes.from ? flow_renamed(p, panes, ordered).from : NULL;
    flow.window = call;
    flow.start_name = text_of(new_names, "window_start");
    flow.end_name = text_of(new_names, "window_end");
    call->keys = tree_rewrite(p, call->keys, rename_column, new_names);
    call->time = tree_rewrite(p, call->time, rename_column, new_names);
    if (strcmp(call->kind, "session") == 0)
        call->rows = renamed_input(p, input, new_names);
    return flow;
}
