/* What the files behind stream/rules.h share. */
#pragma once

#include "base/text.h"
#include "sql/command.h"
#include "stream/rule/reading.h"
#include "stream/rule/target.h"
#include "stream/rule_engine.h"
#include "stream/rules.h"

/* The SQL of a plan reads the input's rows, with their ids, under this name. A statement that
 * serves one row may read that row as a variable of the same name. */
#define NEW_ROWS "sightline_new"

/* The columns of a plan's `rows`, beside the id and the values. */
#define PART_COLUMN "sightline_part"

/* A rule as SQL, for the tables, views and macros as they were when it was made. */
struct rule_plan {
    struct db_schema schema; /* of the input, with the id */
    struct reading tested;   /* by the condition and the keys */
    struct reading acted;    /* by the action, with the defaults and foreign keys of its table */
    struct text_list writes; /* the target, and the views that follow from it */

    char *condition; /* the ids of the rows that meet it; NULL if all do */
    char *spans;     /* each row's key, id, time, and end of its cool-down; NULL without one */
    struct db_schema span_schema;

    struct target target;
    char *rows;           /* the id, the part, and for each target column n that is `covered`, cn */
    bool *covered;        /* by the target's columns */
    char *head;           /* the INSERT up to its columns */
    char *conflict;       /* what follows its rows; NULL unless it handles conflicts */
    bool is_in_order;     /* `rows` needs no sorting */
    bool is_open_ordered; /* the parts of one firing have no order of their own */
    bool reads_variable;  /* see NEW_ROWS */
    bool draws_early;     /* `rows` itself draws from a sequence */
    bool ignores_conflicts;
    bool in_rounds;                 /* rows with distinct keys can be inserted together */
    bool tests_by_row, acts_by_row; /* many rows at once would give another result */
};

struct trouble {
    int64_t row_id; /* the first pending one when it last failed; 0 if all is well */
    int64_t attempts;
    int64_t backoff_us, retry_at_us;
    char *message;
    bool can_skip;
};

struct rule {
    int64_t id;
    struct relation *relation; /* NULL while it is being created */
    struct relation *input;
    char *text;
    struct tokens tokens;
    struct command command;
    char *target_text;
    int64_t priority, max_backoff_us;

    struct rule_plan *plan; /* NULL until it is needed */
    struct trouble trouble;
    bool is_resuming, skips_errors;
    int64_t first_new_id; /* of the rows that came since the database was opened */
    /* No cool-down of its ends before this, which also lets DuckDB skip those that were deleted. */
    int64_t least_end_tick;
    bool knows_least_end; /* that is where the first does end, unless a rollback has undone it */
};

struct rules {
    struct streams *streams;
    struct site *site;
    struct db_worker *writer;
    struct feed_listener listener;
    char *catalog;      /* the database's name, once a rule has been planned */
    struct rule **list; /* by input, and then in the order that they run in */
    size_t count, capacity;
    struct definitions definitions;
    atomic_bool behind, failing;
    bool stirred;  /* by a commit, since the rules last ran */
    bool urged;    /* the user waits for them, so even work that was left behind is done */
    size_t paused; /* by so many */
    struct retrier *retrier;
};

/* ---- plan.c, plan_insert.c, plan_cooldown.c. All outside a transaction. ---- */

/* Makes `rule->plan` unless it is there. Positions in errors are in the rule's text. */
enum status rule_plan(struct rules *rules, struct rule *rule, struct error *error);
void rule_unplan(struct rule *rule);

/* What its SQL reads, as far as that can be told without its target. */
enum status rule_scan(struct rules *rules, const struct rule *rule, struct reading *tested,
                      struct reading *acted, struct error *error);

enum status rule_plan_insert(struct rules *rules, const struct rule *rule, struct rule_plan *plan,
                             struct error *error);
enum status rule_plan_cooldown(struct rules *rules, const struct rule *rule, struct rule_plan *plan,
                               struct error *error);

/* Points the error at a token of the rule, and gives its status. */
enum status rule_blame(const struct rule *rule, size_t token, struct error *error);

/* Lends the rows, and adds what makes them NEW_ROWS for a query that follows. */
void rule_add_new_rows(struct rules *rules, const struct rule_plan *plan, size_t loan,
                       const struct db_rows *rows, struct text *sql);

/* Runs `before`, the query over those rows, and `after`. */
enum status rule_run_over(struct rules *rules, const struct rule_plan *plan,
                          const struct db_rows *rows, const char *before, const char *query,
                          const char *after, struct db_rows *result, struct error *error);

/* Makes one row, or a NULL of its type, the variable NEW_ROWS. */
enum status rule_set_variable(struct rules *rules, const struct rule_plan *plan,
                              const struct db_rows *row, struct error *error);

/* ---- cooldown.c ---- */

/* The rows meet the condition. Clears `fires`, which starts at `first_id`, for those that a
 * cool-down holds back, and adds the cool-downs that the others start to `started`. */
enum status cooldown_sift(struct rules *rules, const struct rule *rule, const struct db_rows *rows,
                          bool *fires, int64_t first_id, struct db_rows *started,
                          struct error *error);

/* Within a transaction, both. */
enum status cooldown_store(struct rules *rules, struct rule *rule, const struct db_rows *started,
                           struct error *error);
enum status cooldown_free_ended(struct rules *rules, struct rule *rule, struct error *error);

/* Whether the watermark has passed one, and no pending row may still need it. */
bool cooldown_has_ended(struct rules *rules, struct rule *rule);

/* ---- insertion.c ---- */

enum {
    MAX_JOINT_FIRINGS = DB_MAX_LOANS,
};

/* The rows of its input that a rule fires on. */
struct firing {
    const struct rule *rule;
    const struct db_rows *rows;
};

/* Within a transaction. The rules have one target, and are in the order that they run in. */
enum status insertion_run(struct rules *rules, const struct firing *firings, size_t count,
                          struct error *error);

/* ---- slice.c, turn.c ---- */

/* Runs planned rules of one input over `run`, which it may cut short and which starts with the next
 * row of each, and commits. If it fails, none has done anything. */
enum status slice_run(struct rules *rules, struct rule *const *members, size_t count,
                      struct id_run *run, struct error *error);

/* Runs all rules that are due, until the monotonic clock passes `deadline_us`. */
void rules_take_turn(struct rules *rules, int64_t deadline_us);

void rule_clear_trouble(struct rule *rule);

/* ---- retrier.c: the thread ---- */

/* Starts no thread yet. False when out of memory. */
bool retrier_open(struct rules *rules);

/* Has it take a turn at that time, and not before; INT64_MAX for never. */
void retrier_schedule(struct rules *rules, int64_t at_us);

/* Without the engine's lock. */
void retrier_close(struct rules *rules);
