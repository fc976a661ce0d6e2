/* GROUP BY over a hop. Rows that are in the same windows make a pane, known by the numbers of its
 * first and last window, and each row is aggregated once, into its pane.
 *
 * A short window is then merged from its panes. A long one would need too many, so the numbers are
 * cut into blocks no longer than a window, and each pane counts in two parts: for the windows up to
 * the next block's start, and for those from there on. Within a block the first parts only pile up,
 * and the second only drop out, so running totals of each give any window from two rows. */
#include "stream/plan/grouping.h"

#include <inttypes.h>

enum {
    LONG_OVERLAP = 24, /* from which running totals cost less than merging every pane */
};

struct panes {
    struct grouping *grouping;
    const struct window_call *call;
    const char *groups;      /* the names of the keys that are not the window's, and of arguments */
    const char *window_keys; /* "expression AS name" for those that are, over the bounds */
    struct plan_node *node;
    size_t kept;
};

bool suits_panes(const struct grouping *grouping)
{
    const struct flow *flow = &grouping->select->flow;
    if (!flow->pane_from || !keeps_bounds_apart(grouping))
        return false;
    int family = flow_find(flow, flow->start_name)->family;
    bool by_window = false;
    for (size_t i = 0; i < json_array_size(grouping->keys.names); i++)
        by_window |= grouping->key_columns[i].family == family;
    return by_window;
}

static size_t pane_map(struct planner *p, struct panes *panes)
{
    const struct grouping *grouping = panes->grouping;
    struct flow flow = grouping->select->flow;
    struct parted_keys keys = part_keys(p, grouping);
    const char *list = keys.items;
    panes->groups = keys.names;
    panes->window_keys = keys.of_window;
    /* A short window's pane is due after its last window; a long one's is taken up at its first. */
    bool is_long = grouping->merges && panes->call->overlap >= LONG_OVERLAP;
    list = listed(p, list,
                  fmt(p, "%s AS sightline_first, %s AS sightline_last, %s AS sightline_due",
                      quoted(p, flow.start_name), quoted(p, flow.end_name),
                      quoted(p, is_long ? flow.start_name : flow.end_name)));
    flow.from = flow.pane_from;
    return flow_map_query(p, &flow, grouping->merges ? "aggregate each batch by pane" : "compute",
                          flow_select(p, &flow, listed(p, list, partials_list(p, grouping)),
                                      grouping->select->where,
                                      grouping->merges ? "GROUP BY ALL" : ""),
                          grouping->select->where);
}

static const char *merged_panes(struct planner *p, const struct panes *panes, size_t buffer)
{
    const char *list = listed(p, panes->groups, "sightline_first, sightline_last, sightline_due");
    return fmt(p, "SELECT %s FROM sightline_rows(%zu) GROUP BY ALL",
               listed(p, list, mergers_list(p, panes->grouping, NULL)), buffer);
}

/* Finishes the windows that have just closed, from rows that each count for a range of them. */
static void add_finishing(struct planner *p, const struct panes *panes, size_t buffer)
{
    const struct window_call *call = panes->call;
    const struct flow *flow = &panes->grouping->select->flow;
    const char *spread =
        fmt(p,
            "SELECT *, unnest(range(greatest(sightline_first, " SQL_BEFORE
            "), least(sightline_last + 1, " SQL_NOW
            "))) AS sightline_window FROM sightline_rows(%zu) WHERE sightline_first < " SQL_NOW
            " AND sightline_last >= " SQL_BEFORE,
            buffer);
    const char *bounded =
        fmt(p,
            "SELECT *, sightline_bounds.window_start AS %s, sightline_bounds.window_end AS %s FROM "
            "(SELECT *, "
            "sightline_numbered_window(sightline_window, NULL::%s, %s, %s, %s) AS sightline_bounds "
            "FROM (%s))",
            quoted(p, flow->start_name), quoted(p, flow->end_name), call->clock.clock->time_type,
            call->slide, call->size, call->offset, spread);
    const char *rows = fmt(p, "(SELECT %s FROM (%s))", listed(p, "*", panes->window_keys), bounded);
    node_step(p, panes->node,
              (struct plan_step){.trigger = WHEN_ADVANCED,
                                 .from = buffer,
                                 .to = panes->node->output,
                                 .sql = final_sql(p, panes->grouping, rows)});
}

static void add_query(struct planner *p, const struct panes *panes, size_t from, size_t to,
                      const char *sql)
{
    node_step(p, panes->node, (struct plan_step){.from = from, .to = to, .sql = sql});
}

static size_t add_release(struct planner *p, const struct panes *panes, size_t from)
{
    size_t to = node_buffer(p, panes->node, BUFFER_SCRATCH);
    node_step(p, panes->node, (struct plan_step){.action = ACTION_RELEASE, .from = from, .to = to});
    return to;
}

/* Rows like the panes, with another range and due. `partials` is NULL to leave them as they are. */
static const char *ranged(struct planner *p, const struct panes *panes, const char *first,
                          const char *last, const char *due, const char *partials)
{
    const char *kept = "";
    for (size_t i = 0; i < json_array_size(panes->grouping->partials); i++)
        kept = listed(p, kept, fmt(p, "sightline_part_%zu", i));
    const char *range = fmt(p, "%s AS sightline_first, %s AS sightline_last, %s AS sightline_due",
                            first, last, due);
    return fmt(p, "SELECT %s",
               listed(p, listed(p, panes->groups, range), partials ? partials : kept));
}

/* A query for the running totals of a buffer's rows, within each key and block. Each total counts
 * for the windows up to the next. `rising` totals run from the first window on, and the others from
 * the last window back. */
static const char *totals_sql(struct planner *p, const struct panes *panes, size_t *buffer,
                              bool rising)
{
    struct plan_node *node = panes->node;
    const char *moving = rising ? "sightline_first" : "sightline_last";
    const char *fixed = rising ? "sightline_last" : "sightline_first";
    const char *partition = listed(p, panes->groups, fixed);
    const char *order = fmt(p, "%s%s", moving, rising ? "" : " DESC");
    const char *partials =
        running_list(p, panes->grouping, node->buffers[*buffer].schema, "sightline_restarts");
    const char *rows = NULL;
    const char *next = "sightline_next";
    if (partials) {
        size_t sorted = node_buffer(p, node, BUFFER_SCRATCH);
        add_query(p, panes, *buffer, sorted,
                  fmt(p, "FROM sightline_rows(%zu) ORDER BY %s, %s", *buffer, partition, order));
        *buffer = sorted;
        rows = fmt(p,
                   "(SELECT *, lag(row(%s)) OVER () IS DISTINCT FROM row(%s) AS "
                   "sightline_restarts, CASE WHEN "
                   "lead(row(%s)) OVER () IS NOT DISTINCT FROM row(%s) THEN lead(%s) OVER () END "
                   "AS sightline_next "
                   "FROM sightline_rows(%zu)) p",
                   partition, partition, partition, partition, moving, sorted);
    } else {
        partials = mergers_list(p, panes->grouping, "(w ROWS UNBOUNDED PRECEDING)");
        next = fmt(p, "lead(p.%s) OVER w", moving);
        rows = fmt(p, "sightline_rows(%zu) p WINDOW w AS (PARTITION BY %s ORDER BY p.%s)", *buffer,
                   listed(p, panes->groups, fmt(p, "p.%s", fixed)), order);
    }
    const char *end = fmt(p, "coalesce(%s %s 1, p.%s)", next, rising ? "-" : "+", fixed);
    const char *first = rising ? "p.sightline_first" : end;
    return fmt(p, "%s FROM %s",
               ranged(p, panes, first, rising ? end : "p.sightline_last", first, partials), rows);
}

/* Puts back what still counts for open windows. */
static void add_leftovers(struct planner *p, const struct panes *panes, size_t from, size_t to)
{
    add_query(p, panes, from, to,
              fmt(p, "%s FROM sightline_rows(%zu) p WHERE p.sightline_last >= " SQL_NOW,
                  ranged(p, panes, SQL_NOW, "p.sightline_last", SQL_NOW, NULL), from));
}

static void add_running_totals(struct planner *p, const struct panes *panes)
{
    struct plan_node *node = panes->node;
    int64_t length = panes->call->overlap;
    const char *block = fmt(
        p, "(p.sightline_first + (%" PRId64 " - p.sightline_first %% %" PRId64 ") %% %" PRId64 ")",
        length, length, length);
    /* First parts and their total so far; second parts until their block; and then their totals. */
    size_t rising = node_buffer_like(p, node, BUFFER_STATE, panes->kept);
    size_t waiting = node_buffer_like(p, node, BUFFER_STATE, panes->kept);
    size_t falling = node_buffer_like(p, node, BUFFER_STATE, panes->kept);
    size_t merged = node_buffer_like(p, node, BUFFER_SCRATCH, panes->kept);
    size_t sums = node_buffer_like(p, node, BUFFER_SCRATCH, panes->kept);
    size_t closed = add_release(p, panes, panes->kept);
    add_query(p, panes, closed, merged, merged_panes(p, panes, closed));
    add_query(p, panes, merged, rising,
              fmt(p, "%s FROM sightline_rows(%zu) p WHERE p.sightline_first < %s",
                  ranged(p, panes, "p.sightline_first", fmt(p, "%s - 1", block),
                         "p.sightline_first", NULL),
                  merged, block));
    add_query(p, panes, merged, waiting,
              fmt(p, "%s FROM sightline_rows(%zu) p",
                  ranged(p, panes, block, "p.sightline_last", block, NULL), merged));

    size_t begun = add_release(p, panes, waiting);
    const char *sql = totals_sql(p, panes, &begun, false);
    add_query(p, panes, begun, falling, fmt(p, "FROM (%s) ORDER BY sightline_due", sql));
    size_t totals = add_release(p, panes, falling);
    add_leftovers(p, panes, totals, falling);

    size_t risen = add_release(p, panes, rising);
    sql = totals_sql(p, panes, &risen, true);
    add_query(p, panes, risen, sums, sql);
    add_leftovers(p, panes, sums, rising);
    node_step(p, node, (struct plan_step){.action = ACTION_APPEND, .from = sums, .to = totals});
    add_finishing(p, panes, totals);
}

size_t plan_panes(struct planner *p, struct grouping *grouping)
{
    const struct window_call *call = grouping->select->flow.window;
    struct panes panes = {.grouping = grouping, .call = call};
    size_t map = pane_map(p, &panes);
    bool is_long = grouping->merges && call->overlap >= LONG_OVERLAP;
    struct plan_node *node = panes.node = node_begin(
        p,
        is_long ? "aggregate by window, from running totals of panes"
                : "aggregate by window, from panes",
        fmt(p, "%s for the last %s",
            grouping->merges ? "partial aggregates by pane" : "the aggregates' arguments",
            call->size));
    node->detail = lasting(p, joined(p, list_sql(p, grouping->calls), " by ",
                                     list_sql(p, grouping->keys.expressions)));
    node->clocks[0] =
        clock_mapped(p, &(struct flow_column){.name = "t", .clock = call->clock.clock},
                     fmt(p, "(sightline_window_numbers(t, %s, %s, %s, NULL)).first", call->slide,
                         call->size, call->offset));
    size_t input = node_input(p, node, map);
    panes.kept = node_buffer_like(p, node, BUFFER_STATE, input);
    node->output = node_buffer(p, node, BUFFER_SCRATCH);
    node_step(p, node,
              (struct plan_step){.action = ACTION_APPEND, .from = input, .to = panes.kept});
    if (is_long) {
        add_running_totals(p, &panes);
    } else {
        add_finishing(p, &panes, panes.kept);
        node_step(p, node, (struct plan_step){.action = ACTION_EVICT, .from = panes.kept});
    }
    if (grouping->merges)
        node_step(p, node,
                  (struct plan_step){.action = ACTION_REPLACE,
                                     .trigger = WHEN_GROWN,
                                     .from = panes.kept,
                                     .to = panes.kept,
                                     .sql = merged_panes(p, &panes, panes.kept)});
    return node_end(p, node);
}
