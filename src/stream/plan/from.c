/* A FROM clause with streams in it. Joins with tables stay in the flow's query, and each filter
 * goes as near to its stream as it can, so that joins of streams hold only the rows that matter. */
#include "stream/plan/select.h"

static bool is_one_of(const char *type, const char *first, const char *second)
{
    return strcmp(type, first) == 0 || strcmp(type, second) == 0;
}

static const char *join_sql(struct planner *p, const struct from_item *join, const char *left,
                            const char *right, bool right_is_join)
{
    const char *condition = conditions_sql(p, join->conditions);
    if (right_is_join)
        right = fmt(p, "(%s)", right);
    if (!*condition && strcmp(join->type, "INNER") == 0)
        return fmt(p, "%s CROSS JOIN %s", left, right);
    return fmt(p, "%s %s%s JOIN %s ON %s", left, join->as_of ? "ASOF " : "", join->type, right,
               *condition ? condition : "true");
}

static void refuse_changing(struct planner *p, const json_t *tree)
{
    if (reads_relation(p, tree))
        refuse(p, "give the aggregate a window, and join on its bounds",
               "a stream is joined with rows that change in place, which needs unbounded state");
}

static const char *tables_sql(struct planner *p, const struct from_item *item)
{
    if (!item->table) {
        refuse_changing(p, item->conditions);
        return join_sql(p, item, tables_sql(p, item->left), tables_sql(p, item->right),
                        !item->right->table);
    }
    refuse_changing(p, item->table);
    json_t *table = tree_copy(p, item->table);
    tree_set_text(p, table, "alias", fmt(p, "table of %s", text_at(item->names, 0)));
    tree_set(p, table, "column_name_alias", item->names);
    return table_sql(p, table);
}

static json_t *tables_trees(struct planner *p, const struct from_item *item)
{
    if (item->table)
        return item->table;
    return tree_pair(p, item->conditions,
                     tree_pair(p, tables_trees(p, item->left), tables_trees(p, item->right)));
}

static void add_table_columns(struct planner *p, struct flow *flow, const json_t *names)
{
    struct flow_column *columns = scratch(p, flow->count + json_array_size(names), sizeof *columns);
    if (!columns)
        return;
    for (size_t i = 0; i < flow->count; i++)
        columns[i] = flow->columns[i];
    for (size_t i = 0; i < json_array_size(names); i++)
        columns[flow->count++].name = text_at(names, i);
    flow->columns = columns;
}

static struct flow join_with_tables(struct planner *p, const struct from_item *join,
                                    json_t *conditions, json_t *uses)
{
    bool stream_is_left = join->left->has_stream;
    const struct from_item *tables = stream_is_left ? join->right : join->left;
    bool follows_stream = stream_is_left ? !is_one_of(join->type, "RIGHT", "FULL")
                                         : is_one_of(join->type, "INNER", "RIGHT") && !join->as_of;
    if (!follows_stream)
        refuse(p, "make the stream the side that is kept, or aggregate it first",
               "later rows of the stream would change what this %s JOIN has given for the table's "
               "rows, which needs unbounded state",
               join->as_of ? "ASOF" : join->type);
    refuse_changing(p, join->conditions);
    json_t *own = tree_pair(p, join->conditions, tables_trees(p, tables));
    struct flow flow = plan_from(p, stream_is_left ? join->left : join->right, conditions,
                                 tree_pair(p, uses, own));
    const char *other = tables_sql(p, tables);
    if (flow.pane_from && (mentions(own, flow.start_name) || mentions(own, flow.end_name)))
        flow.pane_from = NULL;
    const char **texts[] = {&flow.from, &flow.pane_from};
    for (size_t i = 0; i < 2 && *texts[i]; i++)
        *texts[i] = stream_is_left ? join_sql(p, join, *texts[i], other, !tables->table)
                                   : join_sql(p, join, other, *texts[i], flow.is_join);
    if (!is_one_of(join->type, "SEMI", "ANTI"))
        add_table_columns(p, &flow, tables->names);
    flow.bare = false;
    flow.is_join = flow.reads_tables = true;
    return flow;
}

static bool mentions_any(const json_t *tree, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (mentions(tree, text_at(names, i)))
            return true;
    return false;
}

struct name_search {
    const json_t *names;
};

static enum visit is_foreign(const json_t *object, void *context)
{
    const struct name_search *search = context;
    if (has_text(object, "class", "SUBQUERY"))
        return VISIT_FOUND;
    return member(object, "column_names") && !mentions_any(object, search->names) ? VISIT_FOUND
                                                                                  : VISIT_ON;
}

/* Moves the conditions that mention those columns, and no others. */
static void move_conditions(struct planner *p, json_t *from, const json_t *names, json_t *to)
{
    for (size_t i = 0; i < json_array_size(from);) {
        json_t *condition = json_array_get(from, i);
        if (!mentions_any(condition, names) ||
            tree_find(condition, is_foreign, &(struct name_search){names})) {
            i++;
            continue;
        }
        tree_add(p, to, condition);
        json_array_remove(from, i);
    }
}

static void sort_conditions(struct planner *p, const struct from_item *item, json_t *where,
                            struct join *join)
{
    bool inner = strcmp(item->type, "INNER") == 0 && !item->as_of;
    if (!is_one_of(item->type, "RIGHT", "FULL"))
        move_conditions(p, where, item->left->names, join->left.filters);
    if (item->as_of)
        return;
    if (is_one_of(item->type, "INNER", "RIGHT"))
        move_conditions(p, where, item->right->names, join->right.filters);
    if (inner)
        move_conditions(p, where, item->names, join->conditions);
    if (inner || is_one_of(item->type, "RIGHT", "SEMI"))
        move_conditions(p, join->conditions, item->left->names, join->left.filters);
    if (!is_one_of(item->type, "RIGHT", "FULL"))
        move_conditions(p, join->conditions, item->right->names, join->right.filters);
}

static void plan_side(struct planner *p, const struct from_item *item, json_t *readers,
                      json_t *conditions, struct join_side *side)
{
    json_t *needed = tree_pair(p, readers, conditions);
    side->flow = plan_from(p, item, side->filters, tree_pair(p, needed, side->filters));
    side->kept = flow_used(p, &side->flow, needed);
    side->passed = flow_used(p, &side->flow, readers);
}

static struct flow join_streams(struct planner *p, const struct from_item *item, json_t *conditions,
                                json_t *uses)
{
    struct join join = {.type = item->type,
                        .conditions = tree_copy(p, item->conditions),
                        .left.filters = tree_list(p),
                        .right.filters = tree_list(p)};
    refuse_changing(p, join.conditions);
    sort_conditions(p, item, conditions, &join);
    plan_side(p, item->left, uses, join.conditions, &join.left);
    plan_side(p, item->right, uses, join.conditions, &join.right);
    return item->as_of ? plan_as_of(p, &join) : plan_join(p, &join);
}

static struct flow plan_leaf(struct planner *p, const struct from_item *leaf, json_t *uses)
{
    if (is_window(inner_query(leaf->table)) && !member(leaf->table, "sample"))
        return plan_window(p, inner_query(leaf->table), leaf->names, uses);
    struct outcome outcome = plan_table(p, leaf->table, false);
    if (!outcome.is_stream || outcome.flow.count != json_array_size(leaf->names))
        refuse(p, "put it in a materialized view of its own", "cannot follow the columns %s",
               name_list(p, leaf->names));
    return flow_renamed(p, flow_settled(p, outcome.flow), leaf->names);
}

struct flow plan_from(struct planner *p, const struct from_item *item, json_t *conditions,
                      json_t *uses)
{
    if (p->status)
        return no_flow;
    if (item->table)
        return plan_leaf(p, item, uses);
    if (item->left->has_stream && item->right->has_stream)
        return join_streams(p, item, conditions, uses);
    return join_with_tables(p, item, conditions, uses);
}

bool only_of(const struct join *join, const struct join_side *side, const json_t *tree)
{
    const struct flow *other = side == &join->left ? &join->right.flow : &join->left.flow;
    for (size_t i = 0; i < other->count; i++)
        if (mentions(tree, other->columns[i].name))
            return false;
    return true;
}

size_t side_map(struct planner *p, const struct join_side *side, const char *due)
{
    const char *list = listed(p, side->kept, fmt(p, "(%s)::BIGINT AS sightline_due", due));
    return flow_map(p, &side->flow, list, side->filters);
}
