/* Top-k without a window: only the best rows so far are kept. */
#include "stream/plan/select.h"

/* Whether a comparison, with `rank` for its left side, keeps only the first rows. */
static bool limits_a_rank(const json_t *comparison, const json_t *rank)
{
    static const char *const ranks[] = {"WINDOW_ROW_NUMBER", "WINDOW_RANK", "WINDOW_RANK_DENSE",
                                        NULL};
    static const char *const limits[] = {"COMPARE_EQUAL", "COMPARE_LESSTHAN",
                                         "COMPARE_LESSTHANOREQUALTO", NULL};
    return is_among(text_of(comparison, "type"), limits) &&
           is_among(text_of(rank, "type"), ranks) && is_constant(member(comparison, "right")) &&
           json_array_size(member(rank, "arg_orders")) == 0;
}

static json_t *find_item(const json_t *query, const json_t *reference)
{
    json_t *names = member(reference, "column_names");
    json_t *items = member(query, "select_list");
    const char *name = text_at(names, json_array_size(names) - 1);
    for (size_t i = 0; *name && i < json_array_size(items); i++)
        if (has_text(json_array_get(items, i), "alias", name))
            return json_array_get(items, i);
    return NULL;
}

/* Or a star may give an earlier column of the rank's name, which is then the one that is meant. */
static bool is_only_of_its_name(struct planner *p, json_t *query, const json_t *item)
{
    const struct db_schema *columns = try_describe(p, query_sql(p, query));
    size_t count = 0;
    for (size_t i = 0; columns && i < columns->count; i++)
        count += has_text(item, "alias", columns->columns[i].name);
    return count == 1;
}

static json_t *repeat_limit(struct planner *p, json_t *object, void *context)
{
    json_t *table = member(object, "from_table");
    json_t *inner = inner_query(table);
    if (!inner || member(inner, "qualify") || json_array_size(member(inner, "modifiers")) > 0 ||
        json_array_size(member(table, "column_name_alias")) > 0)
        return NULL;
    json_t *conditions = tree_list(p);
    add_conjuncts(p, conditions, member(object, "where_clause"));
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        json_t *limit = tree_copy(p, json_array_get(conditions, i));
        json_t *names = member(member(limit, "left"), "column_names");
        json_t *rank = find_item(inner, member(limit, "left"));
        if (!limits_a_rank(limit, rank) ||
            (json_array_size(names) > 1 && !has_text(table, "alias", text_at(names, 0))) ||
            json_array_size(names) > 2 || !is_only_of_its_name(p, inner, rank))
            continue;
        json_t *query = tree_copy(p, object);
        rank = tree_copy(p, rank);
        inner = tree_copy(p, inner);
        tree_set_text(p, rank, "alias", "");
        tree_set(p, limit, "left", rank);
        tree_set(p, inner, "qualify", limit);
        tree_set(p, query, "from_table", subquery_table(p, inner, text_of(table, "alias")));
        tree_set(p, member(query, "from_table"), "sample", member(table, "sample"));
        return tree_rewrite_members(p, query, repeat_limit, context);
    }
    return NULL;
}

/* The usual way to write one is a rank in a subquery and a limit on it outside. Only as QUALIFY
 * does the planner see that the other rows are not needed, so the limit is repeated there. */
json_t *repeat_rank_limits(struct planner *p, json_t *query)
{
    return tree_rewrite(p, query, repeat_limit, NULL);
}

static json_t *hide(struct planner *p, json_t *object, void *call)
{
    return same_expression(p, object, call) ? column_reference(p, "hidden") : NULL;
}

/* QUALIFY rank <= n, with no window: a row that drops out of the best n never comes back. */
bool keeps_best(struct planner *p, struct select *select)
{
    for (size_t i = 0; i < json_array_size(select->qualify); i++) {
        json_t *condition = json_array_get(select->qualify, i);
        json_t *rank = member(condition, "left");
        if (!limits_a_rank(condition, rank) || closing_partition(p, &select->flow, rank) ||
            find_class(tree_rewrite(p, select_trees(p, select), hide, rank), "WINDOW"))
            continue;
        json_t *stable = tree_copy(p, rank);
        if (counts_rows(rank))
            tree_set(p, stable, "orders", by_arrival(p, member(rank, "orders")));
        plan_best_rows(p, select,
                       fmt(p, "%s <= %s", expression_sql(p, stable),
                           expression_sql(p, member(condition, "right"))));
        return true;
    }
    return false;
}

void plan_best_rows(struct planner *p, struct select *select, const char *qualify)
{
    const char *list = flow_used(p, &select->flow, select_trees(p, select));

    size_t map = flow_map(p, &select->flow, *list ? list : "true", select->where);
    struct plan_node *node = node_begin(p, "keep the best rows", "the best rows so far");
    node->detail = lasting(p, qualify);
    node->reads_tables = find_class(select_trees(p, select), "SUBQUERY");
    size_t input = node_input(p, node, map);
    size_t kept = node_buffer_like(p, node, BUFFER_STATE, input);
    node->output = node_buffer_like(p, node, BUFFER_SCRATCH, input);
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = input, .to = kept});
    const char *best =
        "SELECT * EXCLUDE (sightline_order) FROM %s QUALIFY %s ORDER BY sightline_order";
    node_step(p, node,
              (struct plan_step){
                  .action = ACTION_REPLACE,
                  .trigger = WHEN_GROWN,
                  .from = kept,
                  .to = kept,
                  .sql = fmt(p, best, "sightline_rows(1, number := 'sightline_order')", qualify)});
    select->whole_from = fmt(p, "(%s)", fmt(p, best, holding(p, node_end(p, node), kept), qualify));
    select->where = tree_list(p);
}
