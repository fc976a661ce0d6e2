/* A GROUP BY, split into a part that runs over each batch and a part that finishes it. */
#pragma once

#include "stream/plan/select.h"

/* The rows between the two parts have the keys, then the arguments, then the partials. If every
 * aggregate has partials or is DISTINCT, rows that agree in keys and arguments merge. */
struct grouping {
    struct select *select;
    struct hoisted keys;
    struct flow_column *key_columns;
    json_t *key_sets;
    json_t *calls, *call_types; /* the aggregates, and the names of their types */

    bool merges;
    bool mixes_order;   /* partials meet in another order than their rows came in */
    bool follows_order; /* the result may depend on that order */
    struct hoisted arguments;
    json_t *partials, *mergers; /* SQL for each partial, over rows and over partials */
    json_t *finals;             /* SQL for each aggregate */
    json_t *first_partials;     /* the name of each aggregate's first partial, or "" */
};

/* Fills the second half from the first. */
void split_aggregates(struct planner *p, struct grouping *grouping);

/* "partial AS name, ...", over rows. */
const char *partials_list(struct planner *p, const struct grouping *grouping);

/* "merger AS name, ...". With a window, each merger is a window function over it. */
const char *mergers_list(struct planner *p, const struct grouping *grouping, const char *window);

/* The same as running totals over lent rows of those columns; or NULL if not all are plain numbers.
 */
const char *running_list(struct planner *p, const struct grouping *grouping,
                         const struct db_schema *rows, const char *restarts);

/* The keys and the aggregates, from a table of the rows between the parts. */
const char *final_sql(struct planner *p, const struct grouping *grouping, const char *rows);

/* Begins a node whose buffer 1 keeps the map's rows, which are those of `which`. */
struct plan_node *begin_keeping(struct planner *p, const struct grouping *grouping, size_t map,
                                const char *title, const char *which);

/* Whether a window's bounds are used only by keys, and by those apart from other columns. Rows can
 * then be aggregated before their windows are known. */
bool keeps_bounds_apart(const struct grouping *grouping);

struct parted_keys {
    const char *items, *names; /* of the arguments, and of the keys that are not the window's */
    const char *of_window;     /* items for those that are, other than the bounds themselves */
};

struct parted_keys part_keys(struct planner *p, const struct grouping *grouping);

/* Aggregates rows into pieces of sessions; `key` is the one that closes the groups. */
bool suits_pieces(struct planner *p, const struct grouping *grouping,
                  const struct flow_column *key);
struct flow plan_pieces(struct planner *p, struct grouping *grouping);

/* Aggregates each row once, into its pane, and gives the node that puts panes together. */
bool suits_panes(const struct grouping *grouping);
size_t plan_panes(struct planner *p, struct grouping *grouping);
