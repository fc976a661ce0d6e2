/* GROUP BY. A group whose key includes a time is final once the watermark passes that time, and is
 * then given out. Other groups stay, and the view is kept in place. */
#include "stream/plan/grouping.h"
#include "stream/plan/scope.h"

static json_t *lift(struct planner *p, json_t *object, void *context)
{
    struct grouping *grouping = context;
    if (member(object, "node"))
        return object;
    if (!member(object, "class"))
        return NULL;
    for (size_t i = 0; i < json_array_size(grouping->keys.expressions); i++)
        if (same_expression(p, json_array_get(grouping->keys.expressions, i), object))
            return column_reference(p, text_at(grouping->keys.names, i));
    if (is_aggregate_call(p, object)) {
        size_t index = 0;
        while (index < json_array_size(grouping->calls) &&
               !same_expression(p, json_array_get(grouping->calls, index), object))
            index++;
        if (index == json_array_size(grouping->calls))
            tree_add(p, grouping->calls, object);
        return column_reference(p, fmt(p, "sightline_result_%zu", index));
    }
    /* A column that is not grouped gives way to an item with its name. */
    const char *name = bare_name(object) ? lower_case(p, bare_name(object)) : "";
    json_t *item = member(grouping->select->aliases, name);
    return item && has_aggregate(p, item) ? tree_rewrite(p, item, lift, context) : NULL;
}

static const char *add_key(struct planner *p, struct grouping *grouping, json_t *key)
{
    if (is_constant(key)) /* which would otherwise stand for itself */
        key = parse_expression(p, fmt(p, "(SELECT %s)", expression_sql(p, key)));
    const char *name = bare_name(hoist(p, &grouping->keys, key));
    return name ? name : "";
}

/* The start of a session and its partition decide its end, which closes sooner. */
static json_t *implied_key(struct planner *p, const struct select *select)
{
    const struct window_call *call = select->flow.window;
    if (!call || strcmp(call->kind, "session") != 0)
        return NULL;
    json_t *needed = tree_copy(p, call->keys);
    tree_add(p, needed, column_reference(p, select->flow.start_name));
    for (size_t i = 0; i < json_array_size(needed); i++) {
        bool found = false;
        for (size_t j = 0; j < json_array_size(select->keys); j++)
            found |= same_expression(p, json_array_get(select->keys, j), json_array_get(needed, i));
        if (!found)
            return NULL;
    }
    return column_reference(p, select->flow.end_name);
}

static void read_keys(struct planner *p, struct grouping *grouping)
{
    const struct select *select = grouping->select;
    json_t *names = tree_list(p);
    for (size_t i = 0; i < json_array_size(select->keys); i++)
        tree_add_text(p, names, add_key(p, grouping, json_array_get(select->keys, i)));
    bool one_set = json_array_size(select->key_sets) < 2;
    if (one_set && implied_key(p, select))
        add_key(p, grouping, implied_key(p, select));
    grouping->key_sets = tree_pair(p, one_set ? grouping->keys.names : NULL, NULL);
    for (size_t i = 0; !one_set && i < json_array_size(select->key_sets); i++) {
        json_t *indexes = json_array_get(select->key_sets, i);
        json_t *set = tree_list(p);
        for (size_t j = 0; j < json_array_size(indexes); j++)
            tree_add(p, set,
                     json_array_get(names, (size_t)json_integer_value(json_array_get(indexes, j))));
        tree_add(p, grouping->key_sets, set);
    }
    size_t count = json_array_size(grouping->keys.names);
    grouping->key_columns = scratch(p, count, sizeof *grouping->key_columns);
    for (size_t i = 0; grouping->key_columns && i < count; i++) {
        grouping->key_columns[i] =
            clock_of(p, &select->flow, json_array_get(grouping->keys.expressions, i));
        grouping->key_columns[i].name = text_at(grouping->keys.names, i);
    }
}

static void find_call_types(struct planner *p, struct grouping *grouping)
{
    const struct flow *flow = &grouping->select->flow;
    const char *list = "0";
    for (size_t i = 0; i < json_array_size(grouping->calls); i++) {
        json_t *call = json_array_get(grouping->calls, i);
        list = listed(p, list, has_text(call, "class", "FUNCTION") ? expression_sql(p, call) : "0");
    }
    grouping->call_types = type_names(p, flow_lend(p, flow, flow_select(p, flow, list, NULL, "")));
    json_array_remove(grouping->call_types, 0);
}

static bool is_in_every_set(const struct grouping *grouping, const char *name)
{
    for (size_t i = 0; i < json_array_size(grouping->key_sets); i++) {
        json_t *set = json_array_get(grouping->key_sets, i);
        size_t j = 0;
        while (j < json_array_size(set) && strcmp(text_at(set, j), name) != 0)
            j++;
        if (j == json_array_size(set))
            return false;
    }
    return true;
}

/* The key that closes groups soonest, or NULL. */
static const struct flow_column *closing_key(const struct grouping *grouping)
{
    const struct flow_column *best = NULL;
    for (size_t i = 0; i < json_array_size(grouping->keys.names); i++) {
        const struct flow_column *key = &grouping->key_columns[i];
        if (key->clock && is_in_every_set(grouping, key->name) &&
            (!best || key->bound > best->bound))
            best = key;
    }
    return best;
}

static const char *due_sql(struct planner *p, const struct flow_column *key)
{
    return fmt(p, "coalesce(sightline_tick(%s), " DUE_AT_END ")", quoted(p, key->name));
}

/* `mark` is one more column, computed from the keys; or "". */
static size_t partial_map(struct planner *p, const struct grouping *grouping, const char *mark)
{
    const struct select *select = grouping->select;
    const char *groups =
        listed(p, hoisted_list(p, &grouping->keys), hoisted_list(p, &grouping->arguments));
    const char *list = listed(p, groups, partials_list(p, grouping));
    const char *sql = flow_select(p, &select->flow, *list ? list : "true AS sightline_row",
                                  select->where, grouping->merges ? "GROUP BY ALL" : "");
    if (*mark)
        sql = fmt(p, "SELECT *, %s FROM (%s)", mark, sql);
    size_t node =
        flow_map_query(p, &select->flow, grouping->merges ? "aggregate each batch" : "compute", sql,
                       select->where);
    if (!p->status && grouping->follows_order)
        p->plan->nodes[node]->body = NULL;
    return node;
}

struct plan_node *begin_keeping(struct planner *p, const struct grouping *grouping, size_t map,
                                const char *title, const char *which)
{
    const char *kept = !grouping->merges ? "the aggregates' arguments for every row"
                       : json_array_size(grouping->arguments.names) > 0 ? "the distinct values"
                                                                        : "partial aggregates";
    struct plan_node *node = node_begin(p, title, fmt(p, "%s of %s", kept, which));
    size_t input = node_input(p, node, map);
    size_t state = node_buffer_like(p, node, BUFFER_STATE, input);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node->detail = lasting(p, joined(p, list_sql(p, grouping->calls), " by ",
                                     list_sql(p, grouping->keys.expressions)));
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = input, .to = state});
    return node;
}

static void add_merging(struct planner *p, struct plan_node *node, const struct grouping *grouping,
                        const char *mark)
{
    const char *groups =
        listed(p, name_list(p, grouping->keys.names), name_list(p, grouping->arguments.names));
    const char *list = listed(p, listed(p, groups, mergers_list(p, grouping, NULL)), mark);
    if (grouping->merges)
        node_step(p, node,
                  (struct plan_step){.action = ACTION_REPLACE,
                                     .trigger = WHEN_GROWN,
                                     .from = 1,
                                     .to = 1,
                                     .sql = fmt(p, "SELECT %s FROM sightline_rows(1) GROUP BY ALL",
                                                *list ? list : "sightline_row")});
}

/* The earliest or latest time of a group is no earlier than any that it holds so far. */
static void give_extremes_clocks(struct planner *p, const struct grouping *grouping,
                                 struct flow *flow)
{
    for (size_t i = 0; i < json_array_size(grouping->calls); i++) {
        json_t *call = json_array_get(grouping->calls, i);
        struct flow_column *column = flow_find(flow, fmt(p, "sightline_result_%zu", i));
        if (column && (is_call(call, "min") || is_call(call, "max")) &&
            *text_at(grouping->first_partials, i))
            column->clock =
                clock_held(p, clock_of(p, &grouping->select->flow, child(call, 0)).clock,
                           flow->node, text_at(grouping->first_partials, i), "sightline_rows(1)");
    }
}

static struct flow plan_closing(struct planner *p, struct grouping *grouping,
                                const struct flow_column *key)
{
    bool by_pieces = suits_pieces(p, grouping, key);
    grouping->mixes_order = by_pieces || suits_panes(grouping);
    split_aggregates(p, grouping);
    if (by_pieces)
        return plan_pieces(p, grouping);
    struct flow flow;
    if (grouping->mixes_order) {
        flow = flow_of_node(p, plan_panes(p, grouping));
    } else {
        size_t map = partial_map(p, grouping, fmt(p, "%s AS sightline_due", due_sql(p, key)));
        struct plan_node *node =
            begin_keeping(p, grouping, map, "aggregate by window", "open windows");
        node->clocks[0] = key->clock;
        size_t closed = node_buffer(p, node, BUFFER_SCRATCH);
        node_step(p, node, (struct plan_step){.action = ACTION_RELEASE, .from = 1, .to = closed});
        node_step(p, node,
                  (struct plan_step){
                      .from = closed,
                      .to = node->output,
                      .sql = final_sql(p, grouping, fmt(p, "sightline_rows(%zu)", closed))});
        add_merging(p, node, grouping, "sightline_due");
        flow = flow_of_node(p, node_end(p, node));
        give_extremes_clocks(p, grouping, &flow);
    }
    for (size_t i = 0; i < json_array_size(grouping->keys.names) && i < flow.count; i++) {
        const struct flow_column *column = &grouping->key_columns[i];
        flow.columns[i] = *column;
        if (column != key && (!key->family || column->family != key->family))
            flow.columns[i].clock =
                grouping->mixes_order
                    ? NULL
                    : clock_held(p, column->clock, flow.node, column->name, "sightline_rows(1)");
    }
    return flow;
}

/* Whether each row of the view comes from one group, so that only touched groups need be redone. */
static bool maps_groups(struct planner *p, const struct grouping *grouping)
{
    const struct select *select = grouping->select;
    json_t *rest = select_trees(p, select);
    return select->outermost && !select->distinct && !select->limit &&
           !find_class(rest, "WINDOW") && !find_class(rest, "SUBQUERY") &&
           json_array_size(grouping->key_sets) == 1 && json_array_size(grouping->keys.names) > 0;
}

/* Groups that share an id are redone together. With a time among the keys, the id is its tick, so
 * that old groups leave the state, and stored rows are found by range. */
static void plan_regrouping(struct planner *p, struct grouping *grouping,
                            const struct flow_column *key)
{
    struct select *select = grouping->select;
    const char *id = key ? due_sql(p, key)
                         : fmt(p, "(hash(%s) >> 1)::BIGINT", name_list(p, grouping->keys.names));
    const char *mark = key ? "sightline_due" : "sightline_group";
    size_t map = partial_map(p, grouping, fmt(p, "%s AS %s", id, mark));
    struct plan_node *node = begin_keeping(p, grouping, map, "aggregate in place",
                                           key ? "groups whose time is not past" : "every group");
    const char *touched = fmt(
        p,
        "sightline_rows(1, size := 1000000) sightline_kept SEMI JOIN sightline_rows(0) USING (%s)",
        mark);
    node_step(
        p, node,
        (struct plan_step){.from = 0, .to = node->output, .sql = final_sql(p, grouping, touched)});
    if (key) {
        node->clocks[0] = key->clock;
        node_step(p, node, (struct plan_step){.action = ACTION_EVICT, .from = 1});
    }
    add_merging(p, node, grouping, mark);
    select->flow = flow_of_node(p, node_end(p, node));
    tree_add(p, select->items, parse_expression(p, id));
    tree_add_text(p, select->names, ID_COLUMN);
    p->plan->form = FORM_REGROUPED;
    p->plan->touched = map;
}

static void plan_in_place(struct planner *p, struct grouping *grouping,
                          const struct flow_column *key)
{
    struct select *select = grouping->select;
    split_aggregates(p, grouping);
    if (maps_groups(p, grouping) &&
        (key || flow_can_hash(p, &select->flow, grouping->keys.expressions))) {
        plan_regrouping(p, grouping, key);
        return;
    }
    struct plan_node *node = begin_keeping(p, grouping, partial_map(p, grouping, ""),
                                           "aggregate in place", "every group");
    node->buffers[node->output].schema = node->buffers[0].schema;
    add_merging(p, node, grouping, "");
    select->whole_from = fmt(p, "(%s)", final_sql(p, grouping, holding(p, node_end(p, node), 1)));
}

void plan_aggregate(struct planner *p, struct select *select)
{
    struct grouping grouping = {
        .select = select, .keys = hoisted_create(p, "sightline_key"), .calls = tree_list(p)};
    read_keys(p, &grouping);
    select_rewrite(p, select, lift, &grouping);
    find_call_types(p, &grouping);
    select->flow.reads_tables |=
        find_class(tree_pair(p, grouping.calls, grouping.keys.expressions), "SUBQUERY") ||
        find_class(select->where, "SUBQUERY");
    if (p->status)
        return;
    const struct flow_column *key = closing_key(&grouping);
    /* A time that is no window's bound closes groups only for the sake of a query around this. */
    if (key && (key->bound || !select->outermost))
        select->flow = plan_closing(p, &grouping, key);
    else
        plan_in_place(p, &grouping, key);
    select->where = select->having;
    select->having = tree_list(p);
    select->keys = tree_list(p);
    select->key_sets = NULL;
}
