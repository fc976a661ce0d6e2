/* A view's plan: a graph of operators, each a short program of SQL over rows in memory. It is
 * read-only, and holds none of the state. */
#pragma once

#include "stream/streams.h"

enum {
    PLAN_MAX_BUFFERS = 16,
    PLAN_MAX_STEPS = 20,
    PLAN_MAX_NODES = 200,
    PLAN_MAX_CLOCKS = 2, /* of one node */
    PLAN_MAX_SHAPE_TABLES = 8,
};

/* The marks that a node's SQL can read. */
enum {
    MARK_BEFORE, /* its first clock when it last ran */
    MARK_NOW,    /* its first clock */
    MARK_OTHER,  /* its second clock */
};

/* How a map's `body` names its input. */
#define MAP_INPUT "sightline_in"

enum clock_kind {
    CLOCK_INPUT,   /* the watermark of a column of an input node */
    CLOCK_MAPPED,  /* `sql` of `first`, which it gets as MARK_NOW; it never falls as that rises */
    CLOCK_AFTER,   /* one tick past `first` */
    CLOCK_LEAST,   /* of `first` and `second` */
    CLOCK_HELD,    /* `first`, but no later than `sql` finds in the state of `node` */
    CLOCK_MACHINE, /* `first`, but no later than the horizon `column` of the machine in `node` */
};

/* The watermark of one column: no row to come has a smaller tick there. */
struct plan_clock {
    enum clock_kind kind;
    size_t index;               /* among the plan's clocks */
    struct plan_clock *earlier; /* the one made before it */
    const struct plan_clock *first, *second;
    size_t node, column;
    const char *sql;
    enum time_kind time_kind;
    const char *time_type;
    uint64_t fingerprint;
};

static inline bool clock_is_of_node(const struct plan_clock *clock)
{
    return clock->kind == CLOCK_INPUT || clock->kind == CLOCK_HELD || clock->kind == CLOCK_MACHINE;
}

enum buffer_role {
    BUFFER_INPUT,   /* the output of the node `input` */
    BUFFER_SCRATCH, /* emptied after each run; the output is one */
    BUFFER_STATE,   /* kept, and committed with the results */
};

/* A buffer's index is its number as a loan. */
struct plan_buffer {
    enum buffer_role role;
    const struct db_schema *schema;
    size_t input;
    ptrdiff_t due; /* the column of ticks that a clock must pass to free a row; or -1 */
};

enum action {
    ACTION_QUERY,   /* adds the rows of `sql` to `to` */
    ACTION_REPLACE, /* puts them in place of its rows */
    ACTION_APPEND,  /* adds the rows of `from` to `to` */
    ACTION_RELEASE, /* moves the rows of `from` that `clock` has passed to `to` */
    ACTION_EVICT,   /* drops such rows, when that is cheap; they must do no harm meanwhile */
};

enum trigger {
    WHEN_ROWS,     /* whenever `from` has rows, which the others need too */
    WHEN_ADVANCED, /* the first clock has moved */
    WHEN_GROWN,    /* `to` has doubled since it was last replaced */
};

struct plan_step {
    enum action action;
    enum trigger trigger;
    size_t from, to, clock;
    const char *sql;
    /* A join of `from` with `against`. It is skipped if that is empty, and `swapped_sql` is run
     * instead if that is the smaller, so that the hash table is always built on the fewer rows. */
    const char *swapped_sql;
    size_t against;
    const char *few_rows_sql; /* if not NULL, it is quicker than `sql` when `from` has few */
    bool by_row;              /* `from` may be cut anywhere, which is how a failing row is found */
    bool numbered;            /* the rows of `from` are numbered on from those of the last run */
};

/* The buffers of a node that runs a machine, which it does before its steps. */
enum {
    MACHINE_INPUT,
    MACHINE_KEPT,
    MACHINE_SNAPSHOT,
    MACHINE_RESULTS,
};

struct plan_machine {
    const char *spec;
    const char *const *settings;
    size_t setting_count;
    uint64_t fingerprint;
};

struct plan_node {
    const char *title, *detail, *look_back; /* for EXPLAIN; the last two may be NULL */
    int64_t relation;                       /* of an input node; else 0 */
    struct plan_buffer buffers[PLAN_MAX_BUFFERS];
    size_t buffer_count, output;
    struct plan_step steps[PLAN_MAX_STEPS];
    size_t step_count;
    const struct plan_clock *clocks[PLAN_MAX_CLOCKS];
    const struct plan_machine *machine; /* or NULL */
    const char *body;      /* of a map that DuckDB may run straight on stored rows; else NULL */
    bool remembers;        /* MARK_BEFORE or the numbering must outlast a restart */
    bool reads_tables;     /* so its rows depend on when it runs */
    bool only_kept_tables; /* it reads none but those below, so its statements can be kept */
    unsigned shape_tables; /* a bit for each of the plan's that it reads */
    uint64_t fingerprint;  /* equal for nodes that compute the same */
};

enum plan_form {
    FORM_STREAM,     /* the output of `root` is appended */
    FORM_REGROUPED,  /* it replaces the rows whose ids, its last column, are among `touched`'s */
    FORM_RECOMPUTED, /* `whole_sql` gives all of the view's rows */
};

struct plan_holding {
    size_t node, buffer;
};

/* The table in an indexed join. The engine keeps its rows, and lends them. */
struct plan_shape_table {
    int64_t name; /* of its index; equal for those that ask the same of the same table */
    size_t loan;
    const struct db_schema *schema;
    const char *title;
    const char *rows_sql;
    const char *index_sql;   /* builds the index from the loan */
    const char *reading_sql; /* never run: it mentions all that those two depend on */
};

struct plan {
    enum plan_form form;
    struct plan_node *nodes[PLAN_MAX_NODES]; /* each after its inputs */
    size_t node_count, clock_count;
    size_t root, touched;
    const struct plan_clock **column_clocks; /* of a stream; NULL where a column has none */
    const int *column_bounds;                /* enum window_bound, for the views on it */
    const int *column_families;

    const char *whole_sql;
    struct plan_holding holdings[DB_MAX_LOANS]; /* the states that it reads, by loan */
    size_t holding_count;
    unsigned whole_shape_tables; /* as in a node */

    struct plan_shape_table shape_tables[PLAN_MAX_SHAPE_TABLES];
    size_t shape_table_count;

    struct text_list names;         /* of the tables, plain views and macros that it reads */
    int64_t inputs[PLAN_MAX_NODES]; /* the relations that it reads */
    size_t input_count;
    uint64_t layout;   /* equal for plans that keep the same states */
    bool heeds_limits; /* it might be another if a retention or max_size came or went */
    struct arena *arena;
};

/* Which names are aggregates and which are DuckDB's own. Slow to find, so it is kept. */
struct function_names;
void function_names_free(struct function_names *names);

struct plan_request {
    const struct streams *streams;
    struct db_worker *worker; /* outside any transaction */
    struct function_names **functions;
    const char *query;
    const struct db_schema *schema; /* the types that the rows must have */
    bool unbounded;
    /* The plan of a view that the query reads, or NULL if it has none now. */
    const struct plan *(*plan_of)(const struct relation *view);
};

/* Refuses a query that would need unbounded state, with the reason and the fix. */
enum status plan_build(const struct plan_request *request, struct plan **plan, struct error *error);
void plan_free(struct plan *plan);
