/* A join of two streams. Each side keeps its rows until they can meet no more of the other's, and
 * new rows are joined with what the other side keeps. A side whose rows count even without a match
 * numbers them, and notes those that have had one. */
#include "stream/plan/select.h"

struct side {
    const struct join_side *side;
    const char *alias;
    size_t index; /* of its clock, which is the other side's time */
    struct expiry expiry;
    bool tracked;
    size_t fresh, kept, matched;
};

static bool is_type(const struct join *join, const char *type)
{
    return strcmp(join->type, type) == 0;
}

static void add_side(struct planner *p, struct plan_node *node, struct side *side)
{
    node->clocks[side->index] = side->expiry.clock;
    if (side->tracked) {
        size_t input = side->fresh;
        side->fresh = node_buffer(p, node, BUFFER_SCRATCH);
        node_step(
            p, node,
            (struct plan_step){
                .from = input,
                .to = side->fresh,
                .sql = fmt(p, "FROM sightline_rows(%zu, number := 'sightline_number')", input),
                .numbered = true});
        side->matched = node_buffer(p, node, BUFFER_STATE);
    }
    side->kept = node_buffer_like(p, node, BUFFER_STATE, side->fresh);
}

/* `few` is the buffer that DuckDB should take for the smaller. */
static const char *pairs_sql(struct planner *p, const struct join *join, const char *list,
                             size_t left, size_t right, size_t few)
{
    const char *condition = conditions_sql(p, join->conditions);
    return fmt(p,
               "SELECT %s FROM sightline_rows(%zu, size := %d) l JOIN sightline_rows(%zu, size := "
               "%d) r ON %s",
               list, left, left == few ? 1000 : 1000000, right, right == few ? 1000 : 1000000,
               *condition ? condition : "true");
}

static void add_pairing(struct planner *p, struct plan_node *node, const struct join *join,
                        const struct side *side, const struct side *other, const char *list,
                        size_t pairs)
{
    size_t left = side->index == 0 ? side->fresh : other->kept;
    size_t right = side->index == 0 ? other->kept : side->fresh;
    node_step(p, node,
              (struct plan_step){.from = side->fresh,
                                 .to = pairs,
                                 .sql = pairs_sql(p, join, list, left, right, side->fresh),
                                 .swapped_sql = pairs_sql(p, join, list, left, right, other->kept),
                                 .against = other->kept,
                                 .by_row = true});
    node_step(p, node,
              (struct plan_step){.action = ACTION_APPEND, .from = side->fresh, .to = side->kept});
}

static const char *tracking_columns(struct planner *p, const struct side *side)
{
    const char *alias = side->alias;
    return side->tracked
               ? fmt(p, "%s.sightline_number AS sightline_%s, %s.sightline_due AS sightline_%s_due",
                     alias, alias, alias, alias)
               : "";
}

static void note_matches(struct planner *p, struct plan_node *node, const struct side *side,
                         size_t pairs)
{
    if (side->tracked)
        node_step(p, node,
                  (struct plan_step){
                      .from = pairs,
                      .to = side->matched,
                      .sql = fmt(p,
                                 "SELECT DISTINCT sightline_%s, sightline_%s_due AS sightline_due "
                                 "FROM sightline_rows(%zu)",
                                 side->alias, side->alias, pairs)});
}

/* `list` has the output's columns, with NULL for those of the other side. */
static void expire(struct planner *p, struct plan_node *node, const struct side *side,
                   const char *list)
{
    struct plan_step step = {.action = ACTION_EVICT, .from = side->kept, .clock = side->index};
    if (list) {
        step.action = ACTION_RELEASE;
        step.to = node_buffer(p, node, BUFFER_SCRATCH);
    }
    node_step(p, node, step);
    if (list)
        node_step(p, node,
                  (struct plan_step){.from = step.to,
                                     .to = node->output,
                                     .sql = fmt(p,
                                                "SELECT %s FROM sightline_rows(%zu) sightline_gone "
                                                "ANTI JOIN sightline_rows(%zu) "
                                                "ON sightline_number = sightline_%s",
                                                list, step.to, side->matched, side->alias)});
    if (side->tracked)
        node_step(p, node,
                  (struct plan_step){
                      .action = ACTION_EVICT, .from = side->matched, .clock = side->index});
}

static const char *padded_list(struct planner *p, const struct plan_node *node,
                               const struct side *side)
{
    const struct db_schema *output = node->buffers[node->output].schema;
    const char *list = "";
    for (size_t i = 0; i < output->count; i++) {
        const char *name = output->columns[i].name;
        list = listed(p, list, flow_find(&side->side->flow, name) ? quoted(p, name) : "NULL");
    }
    return list;
}

static void give_clocks(struct planner *p, struct flow *flow, const struct side *side)
{
    const char *live = fmt(p, "sightline_rows(%zu) WHERE sightline_due >= %s", side->kept,
                           side->index == 0 ? SQL_NOW : SQL_OTHER);
    for (size_t i = 0; i < flow->count; i++) {
        const struct flow_column *column = flow_find(&side->side->flow, flow->columns[i].name);
        if (!column)
            continue;
        flow->columns[i] = *column;
        flow->columns[i].clock = clock_held(p, column->clock, flow->node, column->name, live);
    }
}

static void add_outer_steps(struct planner *p, struct plan_node *node, const struct join *join,
                            const struct side *sides, const char *list, size_t pairs)
{
    const char *from = fmt(p, "sightline_rows(%zu)", pairs);
    if (is_type(join, "SEMI")) {
        /* Its columns must be known before a query can read it. */
        node->buffers[sides[0].matched].schema =
            describe(p, "SELECT 0::BIGINT AS sightline_l, 0::BIGINT AS sightline_due");
        node->buffers[sides[0].matched].due = 1;
        from = fmt(p,
                   "%s p ANTI JOIN sightline_rows(%zu) USING (sightline_l) QUALIFY row_number() "
                   "OVER (PARTITION BY sightline_l) = 1",
                   from, sides[0].matched);
    }
    if (!is_type(join, "ANTI"))
        node_step(p, node,
                  (struct plan_step){.from = pairs,
                                     .to = node->output,
                                     .sql = fmt(p, "SELECT %s FROM %s", list, from)});
    note_matches(p, node, &sides[0], pairs);
    note_matches(p, node, &sides[1], pairs);
}

static void check_bounded(struct planner *p, const struct side *sides)
{
    if ((!sides[0].expiry.clock || !sides[1].expiry.clock) && !p->request->unbounded)
        refuse(p,
               "bound each side's time by the other's, as in b.ts BETWEEN a.ts AND a.ts + "
               "INTERVAL 1 MINUTE, or join windows on their bounds, or use ASOF JOIN",
               "the join needs unbounded state: no condition says for how long a row of its %s "
               "side can find a match",
               sides[0].expiry.clock ? "right" : "left");
    /* Recomputing shows the rows that have no match so far, where waiting would show none. */
    for (size_t i = 0; i < 2; i++)
        if (sides[i].tracked && !sides[i].expiry.clock)
            refuse(p, "bound the time", "the outer join needs unbounded state");
}

struct flow plan_join(struct planner *p, struct join *join)
{
    struct side sides[] = {
        {&join->left, "l", 0, find_expiry(p, join, &join->left),
         !is_type(join, "INNER") && !is_type(join, "RIGHT"), 0, 0, 0},
        {&join->right, "r", 1, find_expiry(p, join, &join->right),
         is_type(join, "RIGHT") || is_type(join, "FULL"), 0, 0, 0},
    };
    check_bounded(p, sides);
    size_t inputs[] = {side_map(p, &join->left, sides[0].expiry.due),
                       side_map(p, &join->right, sides[1].expiry.due)};
    struct plan_node *node = node_begin(
        p, fmt(p, "%s JOIN", join->type),
        fmt(p, "left rows %s; right rows %s", sides[0].expiry.reason, sides[1].expiry.reason));
    node->detail = lasting(p, conditions_sql(p, join->conditions));
    node->reads_tables = find_class(join->conditions, "SUBQUERY");
    for (size_t i = 0; i < 2; i++)
        sides[i].fresh = node_input(p, node, inputs[i]);
    add_side(p, node, &sides[0]);
    add_side(p, node, &sides[1]);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);

    bool filters = is_type(join, "SEMI") || is_type(join, "ANTI");
    const char *list = listed(p, join->left.passed, filters ? "" : join->right.passed);
    list = *list ? list : "true AS sightline_row";
    bool inner = is_type(join, "INNER");
    size_t pairs = inner ? node->output : node_buffer(p, node, BUFFER_SCRATCH);
    const char *paired =
        listed(p, list, listed(p, tracking_columns(p, &sides[0]), tracking_columns(p, &sides[1])));
    add_pairing(p, node, join, &sides[0], &sides[1], paired, pairs);
    add_pairing(p, node, join, &sides[1], &sides[0], paired, pairs);
    if (!inner)
        add_outer_steps(p, node, join, sides, list, pairs);
    if (is_type(join, "ANTI"))
        expire(p, node, &sides[0], list);
    else
        expire(p, node, &sides[0],
               sides[0].tracked && !filters ? padded_list(p, node, &sides[0]) : NULL);
    expire(p, node, &sides[1], sides[1].tracked ? padded_list(p, node, &sides[1]) : NULL);

    struct flow flow = flow_of_node(p, node_end(p, node));
    give_clocks(p, &flow, &sides[0]);
    give_clocks(p, &flow, &sides[1]);
    return flow;
}
