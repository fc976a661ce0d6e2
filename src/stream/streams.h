/* The continuous engine of one database: its sources and views, and the commits that move them.
 *
 * Whoever brings rows takes the lock, runs the views over them and
 * commits. Every function here but open, close, lock, interrupt and the list's needs the lock. One
 * that fails has changed nothing, in memory or on disk. */
#pragma once

#include "connect/source.h"

#include <pthread.h>

/* Holds the stored rows and the state. Only `sightline` is for users. */
#define STORE_SCHEMA "sightline_store"

/* The last column of a sketch, which its name in SQL does not show. */
#define SKETCH_BLOCK_COLUMN "sightline_block"

enum object_kind {
    OBJECT_SOURCE,
    OBJECT_VIEW,
    OBJECT_SINK,
    OBJECT_CHANGES, /* a stream of what happens to an in-place view; it has no name in SQL */
    OBJECT_RULE,    /* a stream of the rows that it fired on, kept only for a sink of its own */
};

/* What the catalog keeps of an object. It owns its strings; any but the name may be NULL. */
struct definition {
    int64_t id; /* never reused in a database */
    enum object_kind kind;
    char *name;
    char *text;    /* the user's statement, credentials and all */
    char *columns; /* of a source, as in CREATE TABLE */
    bool inferred; /* the user gave no columns */
    char *url;
    char *query;    /* of a view, or a source's FROM (...), as plain DuckDB SQL */
    char *target;   /* what a rule inserts into, if that is in the schema main */
    int64_t parent; /* what a sink, rule or stream of changes reads; a companion's source; or 0 */
    struct option_list options;
    bool temporary;  /* dropped when the database is next opened, if it is still there */
    bool is_sketch;  /* a view whose rows are also kept on the shelf */
    bool is_writers; /* no admin made it, so it must never do more than a writer may */
};

/* What messages call a view. */
static inline const char *view_noun(const struct definition *view)
{
    return view->is_sketch ? "sketch" : "materialized view";
}

bool definition_copy(struct definition *to, const struct definition *from);
void definition_free(struct definition *definition);

/* Whether they have retention = 0. */
bool options_keep_nothing(const struct option_list *options);

/* Whether they have a retention or a max_size. */
bool options_limit_rows(const struct option_list *options);

/* Whether it is a source without FROM. */
bool definition_takes_inserts(const struct definition *definition);

/* Someone who still needs a stream's rows from this id on, so that they are stored and kept. */
struct hold {
    _Atomic int64_t from_id;
    struct hold *next;
};

/* How soon a relation's rows are wanted. A higher priority comes first, then a shorter latency. */
struct urgency {
    int64_t priority, latency_us;
};

struct relation;

/* Someone who follows one relation's commits. Each is called with the lock, and must be quick. */
struct watcher {
    /* For an in-place view, before the commit: rows as a stream of changes has them. */
    void (*on_changes)(struct watcher *watcher, const struct db_rows *changes);
    /* A transaction that touched the relation has ended. The watcher may take itself away. */
    void (*on_end)(struct watcher *watcher, struct relation *relation, bool committed);
    /* The relation is dropped, or the database is being closed. */
    void (*on_removal)(struct watcher *watcher);
};

/* A source, view, rule or stream of changes. It stays at its address until it is dropped. */
struct relation {
    struct definition definition;
    struct db_schema schema; /* without ID_COLUMN */
    char table[48];          /* where its rows are stored, for use in SQL */
    bool in_place;           /* a view whose rows change, rather than a stream */
    ptrdiff_t time_column;   /* of a view, the first column that has a watermark; or -1 */
    bool keeps_nothing;      /* retention = 0: rows are stored only while someone holds them */

    uint64_t revision; /* rises when its definition changes */

    int64_t next_id;                 /* of the next row */
    _Atomic int64_t committed_id;    /* all rows under it are on disk; readable without the lock */
    _Atomic int64_t first_stored_id; /* rows under it are gone */
    struct hold *holds;
    struct watcher *watcher; /* or NULL */
    int64_t refreshed_id;    /* of a view: the first id since the last REFRESH, or 0 */

    /* Its own, or what it inherits; readable without the lock. */
    _Atomic int64_t priority, latency_us;

    /* Of a source. */
    int64_t watermark, greatest; /* ticks */
    int64_t rejected;            /* rows, ever */
    int64_t shed_rows;           /* ever */
    int64_t delivered_us;        /* by the monotonic clock: when a delivery last brought news */
    char *position;              /* or NULL */
    /* What is being stored in it, which other connections cannot see yet; or NULL. */
    const struct arrival *arriving;
    int64_t backlog_until_us; /* see run/alignment.h */

    char *failure;     /* of a view: why it has stopped, or NULL */
    bool just_stopped; /* since the database was opened */

    struct stored *stored; /* the rest is the engine's own */
    struct source_state *source;
    struct view_state *view;
    struct rule_cursor *cursor;
};

struct shape_store;

struct streams {
    struct db *db;
    struct site *site; /* for sources; its owner sets it */
    struct shelf *shelf;
    struct live_parts *live;
    struct monitor monitor;
    struct relation **relations; /* each after all that it reads */
    size_t relation_count;
    struct definition *sinks; /* which the engine only keeps */
    size_t sink_count;

    /* Called after each commit, with the lock held. It must be quick. May be NULL. */
    void (*on_commit)(void *context);
    /* Called as the lock is about to be released. It may commit. May be NULL. */
    void (*on_unlock)(void *context);
    void *context;

    _Atomic int64_t subscriber_count;

    /* When the lock was last taken or a step ended, by the monotonic clock. It needs no lock. */
    _Atomic int64_t headway_us;

    struct engine *engine;
};

/* The options of CREATE SOURCE and CREATE MATERIALIZED VIEW that the engine itself takes. Both
 * have `retention` and `max_size`, which stream/retention.c enforces, and a source has `idle`. */
extern const struct option_def source_options[];
extern const struct option_def view_options[];

/* Loads the catalog and the views' state. Writes nothing to a database that has no streams. The
 * monitor's callbacks may be called on any thread; its `cancelled` is not used. */
enum status streams_open(struct db *db, struct shelf *shelf, struct shape_store *shapes,
                         const struct monitor *monitor, struct streams **streams,
                         struct error *error);
void streams_close(struct streams *streams);

/* While the lock is held with a `cancelled`, long work heeds it. It may be NULL. */
void streams_lock(struct streams *streams, const atomic_bool *cancelled);
void streams_unlock(struct streams *streams);

/* The lock goes to the most urgent of those who wait; streams_lock waits as a relation with no
 * priority or latency does. A look at the catalog takes no time, so that goes before all. */
void streams_lock_for(struct streams *streams, const atomic_bool *cancelled,
                      struct urgency urgency);
void streams_lock_briefly(struct streams *streams);

/* It needs no lock. */
struct urgency streams_urgency(const struct relation *relation);

/* Whether one holder has had the lock for long. On any thread. */
bool streams_is_held_up(struct streams *streams);

/* Stops the statement that runs for a holder of the lock who has a `cancelled`. Set that first.
 * Safe in a signal handler. */
void streams_interrupt(struct streams *streams);

/* Whether views and rules run on that connection. If so, whoever calls from its statement acts for
 * the holder of the lock, and gets their `cancelled`. */
bool streams_runs_on(const struct streams *streams, const struct db_worker *worker,
                     const atomic_bool **cancelled);

/* A source or view by its name in any letter case; a relation by its id. NULL if there is none. */
struct relation *streams_find(const struct streams *streams, const char *name);
struct relation *streams_find_id(const struct streams *streams, int64_t id);

/* On any thread, with no lock and no waiting: a copy of the list as it was when the lock was last
 * released, for streams_find and the like. Its relations have only `definition`, `schema`, `table`,
 * `in_place`, `time_column` and `keeps_nothing`. It has the sinks too, and is empty if `streams` is
 * NULL. */
const struct streams *streams_borrow_list(struct streams *streams);
void streams_return_list(const struct streams *list);

/* ---- Objects. Each copies the definition, and sets its id. ---- */

/* The definition has its columns. Companions may be NULL; each becomes a source of its own, whose
 * parent is this one. */
enum status streams_create_source(struct streams *streams, struct definition *definition,
                                  const struct companion_def *companions, struct error *error);

/* Runs the query over the stored rows before it returns. */
enum status streams_create_view(struct streams *streams, struct definition *definition,
                                struct error *error);

/* The changes of the in-place view `parent`, starting with its present rows. Its first column,
 * `change`, is 'insert' or 'delete'; a row that changes is deleted and then inserted. */
enum status streams_create_changes(struct streams *streams, struct definition *definition,
                                   struct error *error);

enum status streams_create_sink(struct streams *streams, struct definition *definition,
                                struct error *error);

/* Gives a source or view that definition's text, input and options. A view with another query,
 * which must fit, is refreshed. */
enum status streams_redefine(struct streams *streams, struct relation *relation,
                             const struct definition *definition, struct error *error);

/* What a view would be with another definition. */
struct view_fit {
    const char *misfit; /* why it cannot stay the same relation, or NULL */
    bool in_place;
    enum time_kind time_kind;
};

enum status streams_fit_view(struct streams *streams, const struct relation *view,
                             const struct definition *definition, struct view_fit *fit,
                             struct error *error);

/* Drops a view that nothing reads and creates another of its name, in one commit. */
enum status streams_remake_view(struct streams *streams, struct relation *old,
                                struct definition *definition, struct error *error);

/* Whether the object `id` reads the relation `input` directly, inserts into it, or is its
 * companion. */
bool streams_depends(const struct streams *streams, int64_t id, int64_t input);

/* The first view that reads a table, plain view or macro of that name, or NULL. */
const struct relation *streams_find_user_of(const struct streams *streams, const char *name);

/* Drops objects of any kinds in one commit. Refuses if another depends on one of them. */
enum status streams_drop(struct streams *streams, const int64_t *ids, size_t count,
                         struct error *error);

/* ---- Rows ---- */

/* Stores the rows that are neither late nor without a time, runs the views, and commits. A view
 * that fails is stopped, with a warning; that is no failure of the arrival. */
enum status streams_ingest(struct streams *streams, struct relation *source,
                           const struct arrival *arrival, struct error *error);

enum {
    RECEIPT_REASONS = 10,
};

/* What became of an arrival's rows. */
struct row_receipt {
    int64_t accepted, rejected, shed;
    bool repeated; /* its key was known, so nothing was stored, and the counts are the first's */
    struct text_list
        reasons; /* of the first rejects, if they were asked for; the caller's to free */
};

/* Hashes of the name that a sender gave to its rows, and of the rows. */
struct delivery_key {
    int64_t name[2], content;
};

/* An arrival from a sender that does not wait for us, so its source's latency is at stake. */
struct delivery {
    int64_t source_id;
    const struct arrival *arrival;
    const struct delivery_key *key; /* or NULL */
    struct urgency urgency;         /* the source's */
    int64_t began_us;               /* by the monotonic clock, when the rows were ready */
    bool wants_reasons;
    struct row_receipt receipt;
};

/* As streams_ingest, but it may shed rows, and let views fall behind. */
enum status streams_take_delivery(struct streams *streams, struct delivery *delivery,
                                  struct error *error);

/* The same without the lock, which it takes. Small deliveries that wait together share a commit. */
enum status streams_deliver(struct streams *streams, struct delivery *delivery,
                            struct error *error);

/* The same as streams_ingest for one INSERT: a query that gives the source's columns, and the same
 * rows each time that it is started. Its worker must not be the engine's. */
enum status streams_insert(struct streams *streams, struct relation *source,
                           struct db_statement *query, struct error *error);

/* Empties a view and all views on it, and runs them again over the stored rows. The new rows get
 * new ids, so sinks send them again; rules pass over them. */
enum status streams_refresh(struct streams *streams, struct relation *view, struct error *error);

/* Runs a stopped view on from where it stopped. With `skip_errors`, rows that make it fail go to
 * sightline.rejected; without, the first one fails this call. */
enum status streams_resume(struct streams *streams, struct relation *view, bool skip_errors,
                           struct error *error);

void streams_add_hold(struct relation *relation, struct hold *hold);
void streams_remove_hold(struct relation *relation, struct hold *hold);

/* Deletes a stream's stored rows under that id, but none that a hold or a stopped view needs. */
enum status streams_forget(struct streams *streams, struct relation *relation, int64_t under_id,
                           struct error *error);

/* sightline.rejected, for use in SQL. It needs no lock. */
const char *streams_rejected_table(const struct streams *streams);

/* The watermark of a relation's `time_column`, as a tick. */
int64_t streams_watermark(struct streams *streams, struct relation *relation);

struct flow_status {
    int64_t priority;
    int64_t latency_us;   /* 0 if it neither has a goal nor inherits one */
    int64_t lag_us;       /* how long its latest rows took, or its oldest have waited */
    int64_t pending_rows; /* of its inputs, that a view has still to read */
    int64_t shed_rows;
    bool behind, shedding;
};

/* How a source or view keeps up. */
void streams_flow(const struct streams *streams, const struct relation *relation,
                  struct flow_status *status);

/* How many rows a view's operators hold. */
size_t streams_state_rows(const struct relation *view);

/* Lines that show the operators, look-back and state of a view; or, if `view` is NULL, those that
 * `query` would have. The caller frees them. */
enum status streams_explain(struct streams *streams, const struct relation *view, const char *query,
                            const struct option_list *options, char **text, struct error *error);
