/* ASOF JOIN of two streams. A left row waits until no nearer right row can come. Of right rows with
 * equal times, the latest to arrive is the match. */
#include "stream/plan/select.h"

struct as_of {
    struct join *join;
    const char *left_time, *right_time, *right_keys, *condition;
    const struct plan_clock *left_clock, *right_clock;
    bool backward, strict;
    const char *list, *latest;
};

static void read_conditions(struct planner *p, struct as_of *as_of)
{
    const struct join *join = as_of->join;
    as_of->right_keys = "";
    for (size_t i = 0; i < json_array_size(join->conditions); i++) {
        json_t *condition = json_array_get(join->conditions, i);
        bool flipped = !only_of(join, &join->left, member(condition, "left"));
        json_t *left = member(condition, flipped ? "right" : "left");
        json_t *right = member(condition, flipped ? "left" : "right");
        const char *type = text_of(condition, "type");
        bool orders = strstr(type, "THAN");
        if (!left || !only_of(join, &join->left, left) || !only_of(join, &join->right, right) ||
            (!orders && strcmp(type, "COMPARE_EQUAL") != 0 && !strstr(type, "NOT_DISTINCT"))) {
            refuse(p, "filter in a subquery or in WHERE",
                   "an ASOF JOIN of streams takes only equal keys and one order, not %s",
                   expression_sql(p, condition));
        } else if (orders) {
            as_of->backward = (strstr(type, "GREATER") != NULL) != flipped;
            as_of->strict = !strstr(type, "OREQUALTO");
            as_of->left_time = expression_sql(p, left);
            as_of->right_time = expression_sql(p, right);
            as_of->left_clock = clock_of(p, &join->left.flow, left).clock;
            as_of->right_clock = clock_of(p, &join->right.flow, right).clock;
        } else {
            as_of->right_keys = listed(p, as_of->right_keys, expression_sql(p, right));
        }
    }
    if (!as_of->left_clock || !as_of->right_clock ||
        as_of->left_clock->time_kind != as_of->right_clock->time_kind)
        refuse(p, "order it by the time columns of both streams",
               "the ASOF JOIN needs unbounded state, as it does not compare two times of one kind");
    if (strcmp(join->type, "INNER") != 0 && strcmp(join->type, "LEFT") != 0)
        refuse(p, "use ASOF JOIN or ASOF LEFT JOIN", "an ASOF %s JOIN needs unbounded state",
               join->type);
}

static const char *matches_sql(struct planner *p, const struct as_of *as_of, const char *list,
                               const char *type, size_t left)
{
    return fmt(p, "SELECT %s FROM sightline_rows(%zu) l ASOF %s JOIN (%s) r ON %s", list, left,
               type, as_of->latest, conditions_sql(p, as_of->join->conditions));
}

static void add_backward_steps(struct planner *p, struct plan_node *node, const struct as_of *as_of,
                               size_t waiting, size_t kept)
{
    size_t ready = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node, (struct plan_step){.action = ACTION_RELEASE, .from = waiting, .to = ready});
    node_step(
        p, node,
        (struct plan_step){.from = ready,
                           .to = node->output,
                           .sql = matches_sql(p, as_of, as_of->list, as_of->join->type, ready)});
    /* Left rows that wait are at or past the first clock, and those to come, the second. */
    const char *old = "sightline_due < least(" SQL_NOW ", " SQL_OTHER ")";
    const char *sql =
        fmt(p,
            "SELECT * EXCLUDE (sightline_order) FROM sightline_rows(%zu, number := "
            "'sightline_order') QUALIFY NOT (%s) OR row_number() OVER (PARTITION BY %s ORDER BY "
            "%s DESC, sightline_order DESC) = 1 ORDER BY sightline_order",
            kept, old, listed(p, as_of->right_keys, old), as_of->right_time);
    node_step(
        p, node,
        (struct plan_step){
            .action = ACTION_REPLACE, .trigger = WHEN_GROWN, .from = kept, .to = kept, .sql = sql});
}

static void add_forward_steps(struct planner *p, struct plan_node *node, const struct as_of *as_of,
                              size_t waiting, size_t kept)
{
    const char *settled = "coalesce(sightline_match, " DUE_AT_END ") < " SQL_NOW;
    const char *tried_list = fmt(p, "l.*, r.sightline_due AS sightline_match, %s",
                                 *as_of->join->right.passed ? as_of->join->right.passed : "true");
    size_t tried = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node,
              (struct plan_step){.from = waiting,
                                 .to = tried,
                                 .sql = matches_sql(p, as_of, tried_list, "LEFT", waiting)});
    bool inner = strcmp(as_of->join->type, "INNER") == 0;
    node_step(p, node,
              (struct plan_step){.from = tried,
                                 .to = node->output,
                                 .sql = fmt(p, "SELECT %s FROM sightline_rows(%zu) WHERE %s%s",
                                            as_of->list, tried, settled,
                                            inner ? " AND sightline_match IS NOT NULL" : "")});
    node_step(p, node,
              (struct plan_step){
                  .action = ACTION_REPLACE,
                  .from = tried,
                  .to = waiting,
                  .sql = fmt(p, "SELECT %s, sightline_due FROM sightline_rows(%zu) WHERE NOT (%s)",
                             as_of->join->left.kept, tried, settled)});
    /* A right row that a waiting row has found is at or past the first clock. */
    node_step(p, node,
              (struct plan_step){
                  .action = ACTION_REPLACE,
                  .trigger = WHEN_GROWN,
                  .from = kept,
                  .to = kept,
                  .sql = fmt(p,
                             "FROM sightline_rows(%zu) WHERE sightline_due >= least(" SQL_NOW
                             ", " SQL_OTHER ")",
                             kept)});
}

struct flow plan_as_of(struct planner *p, struct join *join)
{
    struct as_of as_of = {.join = join};
    read_conditions(p, &as_of);
    if (p->status)
        return no_flow;
    size_t left = side_map(p, &join->left,
                           fmt(p, "coalesce(sightline_tick(%s) - %d, " DUE_AT_ONCE ")",
                               as_of.left_time, as_of.strict));
    tree_add(p, join->right.filters,
             parse_expression(p, fmt(p, "%s IS NOT NULL", as_of.right_time)));
    size_t right = side_map(p, &join->right, fmt(p, "sightline_tick(%s)", as_of.right_time));
    struct plan_node *node = node_begin(
        p, fmt(p, "ASOF %s JOIN", join->type),
        as_of.backward ? "the latest right row of each key, and left rows ahead of the right side"
                       : "left rows that have no match yet, and right rows ahead of the left side");
    node->detail = lasting(p, conditions_sql(p, join->conditions));
    node->reads_tables = find_class(join->conditions, "SUBQUERY");
    node->clocks[0] = as_of.right_clock;
    node->clocks[1] = as_of.left_clock;
    left = node_input(p, node, left);
    right = node_input(p, node, right);
    size_t waiting = node_buffer_like(p, node, BUFFER_STATE, left);
    size_t kept = node_buffer_like(p, node, BUFFER_STATE, right);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = left, .to = waiting});
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = right, .to = kept});
    as_of.list = listed(p, join->left.passed, join->right.passed);
    as_of.list = *as_of.list ? as_of.list : "true AS sightline_row";
    as_of.latest = fmt(p,
                       "FROM sightline_rows(%zu, number := 'sightline_order') QUALIFY row_number() "
                       "OVER (PARTITION BY %s ORDER BY sightline_order DESC) = 1",
                       kept, listed(p, as_of.right_keys, as_of.right_time));
    (as_of.backward ? add_backward_steps : add_forward_steps)(p, node, &as_of, waiting, kept);

    struct flow flow = flow_of_node(p, node_end(p, node));
    for (size_t i = 0; i < flow.count; i++) {
        const struct flow_column *column = flow_find(&join->left.flow, flow.columns[i].name);
        if (!column)
            continue;
        flow.columns[i] = *column;
        flow.columns[i].clock = clock_held(p, column->clock, flow.node, column->name,
                                           fmt(p, "sightline_rows(%zu)", waiting));
    }
    return flow;
}
