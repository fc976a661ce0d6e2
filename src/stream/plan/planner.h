/* What the files of the planner share. The first failure sticks, and after it every function here
 * does nothing and gives something harmless: an empty string, NULL trees, empty schemas. */
#pragma once

#include "base/arena.h"
#include "stream/plan/hash.h"
#include "stream/plan/plan.h"

#include <jansson.h>

/* Ticks for rows that any watermark frees, and that only the end of the input does. */
#define DUE_AT_ONCE "-9223372036854775807"
#define DUE_AT_END "9223372036854775806"
#define SQL_BEFORE "sightline_mark(0)"
#define SQL_NOW "sightline_mark(1)"
#define SQL_OTHER "sightline_mark(2)"

struct planner {
    const struct plan_request *request;
    struct plan *plan;
    struct arena *scratch; /* lasts while planning; the plan has its own */
    struct error *error;
    enum status status;
    bool refused; /* the query is right, but cannot run in steps */
    int family_count;
    struct plan_clock *clocks;       /* the latest */
    size_t inlined;                  /* definitions so far, which could multiply without end */
    const struct named_query *named; /* see column_names.c */
    const struct planned *planned;   /* the queries that are done */
    json_t *doubtful_functions;      /* see repeatable.c; NULL until they are needed */
    json_t *macros;                  /* see inline.c; likewise */
    struct plan_node spare;          /* written to in place of a node, after a failure */
};

/* ---- planner.c ---- */

void fail_no_memory(struct planner *p);
void fail_to_plan(struct planner *p, const char *fix, const char *reason, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for a query that could be recomputed from the stored rows instead. */
void refuse(struct planner *p, const char *fix, const char *reason, ...)
    __attribute__((format(printf, 3, 4)));

/* NULL when out of memory. */
void *scratch(struct planner *p, size_t count, size_t size);

const char *fmt(struct planner *p, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *quoted(struct planner *p, const char *name);
const char *literal(struct planner *p, const char *text);

/* `list` and then `item`, with the separator if neither is empty. */
const char *joined(struct planner *p, const char *list, const char *separator, const char *item);
const char *listed(struct planner *p, const char *list, const char *item);
const char *name_list(struct planner *p, const json_t *names);

/* A copy that lasts as long as the plan. NULL stays NULL. */
const char *lasting(struct planner *p, const char *text);

/* The columns of a query; they last as long as the plan. `try` gives NULL if it does not bind. */
const struct db_schema *describe(struct planner *p, const char *sql);
const struct db_schema *try_describe(struct planner *p, const char *sql);

/* The rows of a query whose columns are all text, as arrays of strings; NULL is "". */
json_t *select_texts(struct planner *p, const char *sql);
const char *select_text(struct planner *p, const char *sql);

/* The names of a query's types. */
json_t *type_names(struct planner *p, const char *sql);
json_t *schema_types(struct planner *p, const struct db_schema *schema);

/* A select list that casts a table's columns, in order, to those of `target`. */
const char *casts_to(struct planner *p, const struct db_schema *target);

/* `sql`, with casts if its types are not those of `target`. What it reads must be lent. */
const char *conformed(struct planner *p, const char *sql, const struct db_schema *target);

/* ---- nodes.c ---- */

struct plan_node *node_begin(struct planner *p, const char *title, const char *look_back);
size_t node_input(struct planner *p, struct plan_node *node, size_t input);

/* Its columns are those of the first step that writes to it. */
size_t node_buffer(struct planner *p, struct plan_node *node, enum buffer_role role);
size_t node_buffer_like(struct planner *p, struct plan_node *node, enum buffer_role role,
                        size_t like);

/* A query is cast to the types of the buffer that it writes to. */
void node_step(struct planner *p, struct plan_node *node, struct plan_step step);

/* Gives its index, which is that of an equal node if the plan has one. */
size_t node_end(struct planner *p, struct plan_node *node);

const struct db_schema *node_schema(const struct planner *p, size_t node);

/* A table that reads a node's state, for the SQL of a view that is kept in place. */
const char *holding(struct planner *p, size_t node, size_t buffer);

/* ---- prune.c ---- */

void prune_nodes(struct planner *p);

/* ---- shape_tables.c ---- */

/* The query with its spatial joins indexed. It binds after the WITH clause `prefix`. Sets a bit in
 * `tables` for each of the plan's shape tables that it then reads. */
const char *index_shape_tables(struct planner *p, const char *prefix, const char *select,
                               unsigned *tables);

/* Such a query hashes the tables' rows. This one hashes the stream's, since its tables claim to be
 * vast. */
const char *for_few_rows(struct planner *p, const char *sql);

/* Whether all its tables are loans, or a map's input. */
bool reads_only_loans(struct planner *p, const char *select);

/* ---- flow.c ---- */

enum window_bound {
    BOUND_NONE,
    BOUND_START,
    BOUND_END,
};

struct flow_column {
    const char *name;
    const struct plan_clock *clock; /* NULL if it has no watermark */
    enum window_bound bound;
    int family; /* if not 0, columns of one family determine each other and close together */
};

struct window_call;

/* A stream, as a FROM clause that reads the output of one node as MAP_INPUT. Its columns have
 * different names. */
struct flow {
    size_t node;
    const char *from;
    struct flow_column *columns;
    size_t count;
    bool bare;           /* it is just the node's rows, perhaps renamed */
    bool is_join;        /* so it needs parentheses as the right side of another */
    bool reads_tables;   /* in `from` */
    const char *filters; /* those in `from`, for EXPLAIN; may be NULL */

    /* If its bounds come straight from a hop or a session. */
    const struct window_call *window;
    const char *start_name, *end_name;
    const char *pane_from; /* of a hop: one row for each, with window numbers for bounds; or NULL */
};

/* Stands in after a failure, and for rows that are no stream. */
static const struct flow no_flow = {.from = "", .bare = true};

struct flow flow_of_relation(struct planner *p, const struct relation *relation);

/* The output of a node, with no clocks yet. */
struct flow flow_of_node(struct planner *p, size_t node);

/* NULL if there is none of that name. */
struct flow_column *flow_find(const struct flow *flow, const char *name);

/* `names` is an array with a string for each column. */
struct flow flow_renamed(struct planner *p, struct flow flow, json_t *names);

/* A query over the flow. `conditions` is an array of trees, and `tail` follows them. */
const char *flow_select(struct planner *p, const struct flow *flow, const char *list,
                        json_t *conditions, const char *tail);
const struct db_schema *flow_describe(struct planner *p, const struct flow *flow, const char *list);

/* Lends the flow's input, and makes a query over it one that can be prepared. */
const char *flow_lend(struct planner *p, const struct flow *flow, const char *select);

/* A node that runs a query over each batch of the flow. EXPLAIN shows its `conditions`. */
size_t flow_map_query(struct planner *p, const struct flow *flow, const char *title,
                      const char *select, json_t *conditions);

/* The same for a plain select list. */
size_t flow_map(struct planner *p, const struct flow *flow, const char *list, json_t *conditions);

/* For EXPLAIN: `earlier`, which may be NULL, and the conditions but for our own checks of types. */
const char *shown_conditions(struct planner *p, const char *earlier, json_t *conditions);

/* The flow as the output of a node, which others can then share. */
struct flow flow_settled(struct planner *p, struct flow flow);

/* Whether values of these expressions that are equal also have equal hashes, which under a
 * collation they need not. */
bool flow_can_hash(struct planner *p, const struct flow *flow, json_t *keys);

/* For a condition that reads only the types of the flow's columns. */
bool holds_by_types(struct planner *p, const struct flow *flow, const char *condition);

/* The quoted names of the columns that any of the trees mentions, or "". */
const char *flow_used(struct planner *p, const struct flow *flow, json_t *trees);

/* ---- clocks.c ---- */

const struct plan_clock *clock_add(struct planner *p, struct plan_clock clock);

/* The clock and bound of an expression, if it never falls as one time column rises. */
struct flow_column clock_of(struct planner *p, const struct flow *flow, json_t *expression);

/* The same for a column whose values are those of one or the other. */
struct flow_column clock_of_either(struct planner *p, struct flow_column a, struct flow_column b);

/* The clock of `sql`, an expression over `column` that is known never to fall as that rises. */
const struct plan_clock *clock_mapped(struct planner *p, const struct flow_column *column,
                                      const char *sql);

/* A clock that is held back by the column `name` of `rows`, a table over the buffers of `node`. */
const struct plan_clock *clock_held(struct planner *p, const struct plan_clock *clock, size_t node,
                                    const char *name, const char *rows);

/* SQL for the tick of `value` on that clock's scale, never rounded down. */
const char *tick_for(struct planner *p, const struct plan_clock *clock, const char *value);
