/* What the files behind stream/streams.h share.
 *
 * Operators run on one connection and results are written on another, so that a failing expression
 * need not abort the transaction. Memory runs ahead of the disk until the commit; if that does not
 * come, whatever was touched is read back. */
#pragma once

#include "stream/engine/buffer.h"
#include "stream/engine/lag.h"
#include "stream/engine/watchdog.h"
#include "stream/plan/plan.h"
#include "stream/rule_engine.h"

/* An operator's state. Views whose plans have equal nodes share one, and it runs once in a step. */
struct node {
    int64_t id; /* 0 for an input, which is never shared */
    size_t users;
    struct buffer buffers[PLAN_MAX_BUFFERS];
    struct db_statement *queries[PLAN_MAX_STEPS][2]; /* each is prepared on first use */
    struct db_statement *inserts[PLAN_MAX_BUFFERS];
    struct runner *runner; /* of a machine; NULL until it is needed */
    int64_t before, counter;
    bool moved;                         /* one of those two has */
    uint64_t ran_in;                    /* the step */
    const struct plan_node *touched_as; /* while memory is ahead of the disk; else NULL */
};

/* What the catalog keeps of a view's node. */
struct operator_record {
    int64_t id;
    uint64_t key;    /* equal for nodes that compute the same from the same rows */
    uint32_t states; /* a bit for each buffer that has a table */
};

struct clock_value {
    uint64_t step;
    int64_t input, value;
    struct db_statement *query;
};

/* Stored rows that stand in for an input while a view catches up. */
struct feed {
    struct db_rows rows;
    char *table;     /* the same as SQL, which DuckDB can filter as it reads; or NULL */
    int64_t *clocks; /* for each column */
};

/* What a sketch's view was when its rows were last put on the shelf. */
struct shelving {
    bool is_shelved;
    uint64_t revision;
    int64_t founded, first_id, next_id;
};

struct view_state {
    struct plan *plan; /* NULL if it cannot be planned now */
    int64_t max_state;
    size_t max_partial_matches;
    bool unbounded;

    struct operator_record *operators;
    size_t operator_count;
    uint64_t layout;
    int64_t *input_ids;
    struct hold *cursors; /* how far it had read each input, while it is stopped or behind */
    bool holds_inputs;
    size_t input_count;

    struct node **nodes; /* by the plan's indexes; NULL unless it runs */
    struct relation **inputs;
    struct clock_value *clocks;
    struct feed *feeds; /* by input, while it catches up */
    bool skips_errors;
    bool stale; /* it is to be recomputed before the commit */

    int64_t max_step_us; /* 0 if it was not given */
    int64_t
        yields_to_us; /* the tightest latency of all that are more urgent; 0 if it never yields */
    int64_t cost_us;  /* in the last turn that brought rows */
    bool is_new;      /* within the first transaction of its CREATE */
    bool behind, unfinished;
    struct lag lag;
    int64_t understudy; /* the id of its last one, or 0 */

    int64_t founded; /* of a sketch: its input's watermark when it was last computed anew */
    struct shelving shelving;
    bool has_warned_of_shelf;
};

/* What there is to tell of some arrivals, once they have committed. */
struct tally {
    size_t ignored, rejected;
    char first_reject[256];
};

struct source_state {
    int64_t lateness, max_leap; /* ticks, or for fractions the bits of a double */
    bool limits_leaps;
    int64_t leaps, leap_start; /* rows in a run that were far ahead, and the least of their ticks */
    int64_t untold, told_at_us; /* rejects that no warning has counted yet */
    char first_untold[256];
    int64_t leap_told_at_us;
    struct tally fed;        /* by rules, in this transaction */
    bool has_keys;           /* its table of delivery keys is known to exist */
    struct shedder *shedder; /* or NULL */
};

/* Which of its input's rows a rule has still to see. */
struct rule_cursor {
    /* The ids at which it starts and stops seeing rows, in turn: an odd count while it is enabled.
     */
    int64_t *bounds;
    size_t count, capacity;
    struct hold hold;
    bool holds;
    int64_t passed_id; /* see streams_rule_pass */
    bool unsaved;
};

struct stored {
    struct db_rows fresh;  /* of this step */
    uint64_t moved_in;     /* the last step that brought rows or moved the watermark */
    bool touched, changed; /* in this transaction: its progress, and its rows */
    int64_t first_id;      /* what `first_stored_id` will be once it commits */
    bool feeds_rule;       /* directly, or through views */
    struct db_statement *insert;

    bool has_priority, has_latency; /* among its options */
    bool has_goal;                  /* a latency of its own, or one that it inherits */
    struct urgency declared, inherited;
    bool is_marked;               /* for a search through the list */
    int64_t lag_us, lag_noted_us; /* of the last delivery that reached it */
};

struct engine {
    struct turns turns;
    struct watchdog watchdog;
    struct catcher catcher;
    atomic_size_t behind_count; /* of views, but for unfinished ones */
    bool has_ranks;             /* some relations are more urgent than others */
    int64_t tightest_us;        /* of all latencies */
    bool has_deliveries;        /* since it was opened */
    bool may_cut_off;           /* in this transaction, a view that is too slow falls behind */
    struct db_worker *compute, *writer;
    struct db_statement *begin, *commit, *insert_progress;
    struct db_schema progress_schema;
    struct function_names *functions;
    struct shape_store *shapes;
    struct kept_table *kept_tables;
    struct text_list written; /* the tables that rules have inserted into in this transaction */
    bool wrote_any;           /* and others, which there was no memory to list */
    char *rejected_table;     /* NULL until the store exists */
    bool read_only;
    struct error broken; /* set if memory and disk may differ */
    const atomic_bool *cancelled;
    atomic_bool interruptible;
    size_t step_rows;

    int64_t next_id, saved_next_id, serial, progress_rows;
    uint64_t step;
    size_t relation_capacity, sink_capacity;
    struct node **nodes; /* that have an id */
    size_t node_count, node_capacity;
    struct node **touched;
    size_t touched_count, touched_capacity;

    struct relation *failed_view; /* whose query gave the last error, if one did */
    int64_t failed_node;
    int shortages;   /* transactions in a run that lacked memory, and may be tried again */
    bool must_yield; /* that view was only too slow for a more urgent one */

    pthread_mutex_t list_lock; /* of `list`; it is taken last */
    struct list_copy *list;
    bool list_is_stale;
};

/* ---- list_copy.c ---- */

/* Makes a new copy if the list has changed. If memory runs out, the next call tries again. */
void list_copy_refresh(struct streams *streams);
void list_copy_close(struct engine *engine);

/* ---- transaction.c ---- */

enum status transaction_begin(struct streams *streams, struct error *error);

/* Commits if `status` is STATUS_OK, and otherwise, or if that fails, puts memory back as it was. */
enum status transaction_end(struct streams *streams, enum status status, struct error *error);

/* Runs the views whose inputs have moved in this step, and starts the next. */
enum status run_step(struct streams *streams, struct error *error);

/* Whether work that has failed can be done again, since a view was at fault and is now stopped or
 * behind, or since memory has been freed. */
bool transaction_can_repeat(struct streams *streams, enum status *status, struct error *error);

/* ---- catalog.c ---- */

enum status catalog_load(struct streams *streams, struct error *error);

/* Creates the store's tables, in a transaction of its own, unless they are there. */
enum status catalog_ensure(struct streams *streams, struct error *error);

/* `relation` is NULL for a sink. */
enum status catalog_write(struct streams *streams, const struct definition *definition,
                          const struct relation *relation, struct error *error);

/* Reads a view's operators, cursors and failure. */
enum status catalog_read_view(struct streams *streams, struct relation *view, struct error *error);

/* ---- progress.c: the numbers of relations and nodes, as a log ---- */

enum status progress_open(struct engine *engine, struct error *error);
enum status progress_write(struct streams *streams, struct error *error);

/* Of the engine and all relations and loaded nodes; or, if `node` is given, of that alone. */
enum status progress_read(struct streams *streams, struct node *node, struct error *error);

/* ---- relation.c ---- */

/* Adds one, with no columns yet, at the end of the list. */
enum status relation_add(struct streams *streams, const struct definition *definition,
                         struct relation **relation, struct error *error);
enum status relation_read_columns(struct streams *streams, struct relation *relation,
                                  struct error *error);
enum status sink_add(struct streams *streams, const struct definition *definition,
                     struct error *error);
void relation_remove(struct streams *streams, struct relation *relation);

/* Its table, its name in SQL and its entry in the catalog. */
enum status relation_create(struct streams *streams, struct relation *relation,
                            struct error *error);
enum status relation_create_name(struct streams *streams, const struct relation *relation,
                                 struct error *error);
enum status check_name_free(const struct streams *streams, const char *name, struct error *error);

/* Whether SQL can read it by its name. */
bool relation_is_named(const struct relation *relation);

/* The quoted names of its columns; the caller frees them. */
char *relation_columns(const struct relation *relation);

/* The watermark of a column, which is TICK_START if it has none. */
enum status relation_clock(struct streams *streams, struct relation *relation, size_t column,
                           int64_t *tick, struct error *error);

/* ---- store.c ---- */

/* Creates an empty table with the columns of `like`, which is a table too. */
enum status store_create(struct engine *engine, const char *table, const char *like,
                         bool compressed, struct error *error);

/* Stores a stream's new rows, and makes them its fresh ones. */
enum status store_append(struct streams *streams, struct relation *relation,
                         const struct db_rows *rows, struct error *error);

/* In an in-place view, replaces the rows whose ids are in the last column of `touched`. */
enum status store_replace(struct streams *streams, struct relation *view, struct db_loan touched,
                          struct db_loan added, struct error *error);

/* Makes `rows` all the rows of an in-place view. */
enum status store_assign(struct streams *streams, struct relation *view, const struct db_rows *rows,
                         struct error *error);

/* ---- rejects.c ---- */

enum status rejects_store(struct streams *streams, const char *name, const struct reject *rejects,
                          size_t count, struct error *error);

/* Each row as JSON, for a reject. */
enum status rows_as_text(struct engine *engine, const struct db_schema *schema,
                         const struct db_rows *rows, struct text_list *texts, struct error *error);

/* Warns of a source's new rejects, at most now and then unless `at_once`. */
void rejects_tell(struct streams *streams, struct relation *source, bool at_once);

/* ---- rule_cursor.c, rule_inputs.c ---- */

/* For the progress log, and the caller frees it; and back from the rule's `position`. */
char *rule_cursor_text(const struct rule_cursor *cursor);
bool rule_cursor_restore(struct streams *streams, struct relation *rule);
void rule_cursor_free(struct streams *streams, struct relation *rule);

/* The source that a rule inserts into, or NULL. */
struct relation *rule_target(const struct streams *streams, const struct relation *rule);

/* Refuses, with the path, a rule whose rows would come back to it. */
enum status rules_refuse_cycles(const struct streams *streams, struct error *error);

/* Before and after these views are computed anew; the second in their transaction. */
enum status rules_allow_refresh(const struct streams *streams, struct relation *const *views,
                                size_t count, struct error *error);
enum status rules_follow_refresh(struct streams *streams, struct relation *const *views,
                                 size_t count, struct error *error);

/* Sets `feeds_rule` in every relation. */
void rules_mark_inputs(struct streams *streams);

/* Puts the rows of one step of a view in the order that a rule must see them in. Leaves `ordered`
 * empty if they may stay as they are. */
enum status rules_order_rows(struct streams *streams, const struct relation *view,
                             const struct db_rows *rows, struct db_rows *ordered,
                             struct error *error);

/* ---- urgency.c ---- */

/* Reads its options `priority` and `latency`. */
enum status urgency_configure(struct relation *relation, struct error *error);

/* Sets what each relation inherits, after the catalog has changed. */
void urgency_spread(struct streams *streams);

/* ---- delivery_keys.c ---- */

/* A format for the source's id. */
#define KEYS_TABLE STORE_SCHEMA ".keys_%" PRId64

struct key_entry {
    int64_t serial; /* the last that the source has given */
    bool found;
    int64_t content, accepted, rejected, shed;
};

/* Both are for use in a transaction. `entry` is what the first has found. */
enum status keys_look_up(struct engine *engine, struct relation *source,
                         const struct delivery_key *key, struct key_entry *entry,
                         struct error *error);
enum status keys_add(struct engine *engine, const struct relation *source,
                     const struct delivery *delivery, const struct key_entry *entry,
                     struct error *error);

/* ---- shelving.c ---- */

/* Sets `founded`, for a sketch that is about to run over the stored rows. */
void shelving_found(struct streams *streams, struct relation *sketch);

/* Both cost nothing if nothing has changed. The second takes a sketch that fails off the shelf. */
enum status shelving_follow(struct streams *streams, struct relation *sketch, struct error *error);
void shelving_follow_all(struct streams *streams, bool warns);

/* ---- source.c ---- */

enum status source_configure(struct relation *source, struct error *error);

/* ---- node.c, node_store.c, clock.c ---- */

enum status node_run(struct streams *streams, struct relation *view, size_t index,
                     struct error *error);

size_t node_state_rows(const struct plan_node *spec, const struct node *node);

/* Lends the node's buffers to the compute worker, and sets its marks. */
enum status node_lend(struct streams *streams, struct relation *view, size_t index,
                      int64_t clocks[PLAN_MAX_CLOCKS], struct error *error);

/* The loaded node with that id, or else a new one, which is read from its tables unless `create`.
 */
enum status node_acquire(struct streams *streams, int64_t id, const struct plan_node *spec,
                         bool create, struct node **node, struct error *error);
void node_release(struct engine *engine, struct node *node);
enum status node_save(struct engine *engine, struct node *node, struct error *error);
enum status node_load(struct streams *streams, struct node *node, const struct plan_node *spec,
                      struct error *error);
enum status node_copy_tables(struct engine *engine, struct operator_record *record,
                             struct error *error);
enum status node_drop_tables(struct engine *engine, const struct operator_record *record,
                             struct error *error);

enum status clock_read(struct streams *streams, struct relation *view,
                       const struct plan_clock *clock, int64_t *tick, struct error *error);

/* ---- node_machine.c ---- */

/* Gives the node its runner, unless it has one. */
enum status node_machine_open(struct streams *streams, const struct view_state *view, size_t index,
                              struct error *error);
void node_machine_close(struct node *node);

/* Leaves what it finds in the buffer MACHINE_RESULTS. */
enum status node_machine_run(struct streams *streams, const struct view_state *view, size_t index,
                             const struct db_rows *fresh, int64_t watermark, struct error *error);

/* ---- view.c, view_stop.c, view_run.c, view_build.c, round.c ---- */

enum status view_configure(struct view_state *view, const struct option_list *options,
                           struct error *error);

/* Whether its stored state suits that plan. */
bool view_fits_plan(const struct view_state *view, const struct plan *plan);

/* Makes room for the records of its operators and inputs, all zero. */
bool view_size_records(struct view_state *view, size_t operators, size_t inputs);
enum status view_plan(struct streams *streams, const char *query, const struct db_schema *schema,
                      bool unbounded, struct plan **plan, struct error *error);

/* The same for a query whose columns are not known yet. */
enum status view_plan_query(struct streams *streams, const char *query, bool unbounded,
                            struct db_schema *schema, struct plan **plan, struct error *error);

/* Loads the nodes that its records name, or with `create` makes them. */
enum status view_attach(struct streams *streams, struct relation *view, bool create,
                        struct error *error);

/* Makes memory follow the catalog: the view runs, or holds its inputs' rows if it is stopped. */
enum status view_restore(struct streams *streams, struct relation *view, struct error *error);

/* The same after a failure, which is the one to report. */
void view_restore_quietly(struct streams *streams, struct relation *view);

/* Plans a view and all on it anew, and computes them. After a failure, put back whatever they were
 * planned from, and call the second. */
enum status views_recompute_all(struct streams *streams, struct relation *view,
                                struct error *error);
void views_restore_all(struct streams *streams, struct relation *view);

/* In a transaction: all that an object has on disk. It is objects.c's. */
enum status object_drop_tables(struct streams *streams, int64_t id, struct error *error);

/* Stops `failed_view`, and any others that share `failed_node`, where they were at the last commit.
 */
enum status views_stop(struct streams *streams, const struct error *cause, struct error *error);

/* Drops the tables of the nodes that no other view has. */
enum status view_drop_operators(struct streams *streams, struct relation *view,
                                struct error *error);
void view_detach(struct streams *streams, struct relation *view);
void view_free(struct streams *streams, struct relation *view);
void view_set_holding(struct streams *streams, struct view_state *view, bool holds);

/* In a transaction. The first gives a detached view its own copies of the operators that it shares;
 * the second has one that has caught up give up those of which another has an equal. */
enum status view_copy_shared(struct streams *streams, struct relation *view, struct error *error);
enum status view_share_operators(struct streams *streams, struct relation *view,
                                 struct error *error);

/* In a transaction. The first gives a planned view new operators, and both run it over its inputs'
 * stored rows; or leave it behind, if it may be and that suits. */
enum status view_build(struct streams *streams, struct relation *view, bool may_start_behind,
                       struct error *error);
enum status view_run_to_present(struct streams *streams, struct relation *view, bool create,
                                bool may_start_behind, struct error *error);

bool view_reads_tables(const struct view_state *view);
size_t views_with_node(const struct streams *streams, int64_t id);

/* Which of the view's inputs a node of its plan reads; `input_count` if it is no input node. */
size_t view_input_of(const struct view_state *view, size_t node);

size_t count_state_rows(const struct view_state *view);
enum status view_step(struct streams *streams, struct relation *view, struct error *error);
enum status view_recompute(struct streams *streams, struct relation *view, struct error *error);

/* Runs the view over its inputs' stored rows, from its cursors on if it has any. */
enum status view_catch_up(struct streams *streams, struct relation *view, struct error *error);

/* The first column of the first row, which is a BIGINT; or `fallback` if it is NULL or missing. */
int64_t first_whole(const struct db_rows *rows, int64_t fallback);
