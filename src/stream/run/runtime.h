/* A session's side of all that runs beside its statements: the engine, its readers, rules, sinks
 * and clocks. Every function here but runtime_interrupt is for the session's thread. */
#pragma once

#include "base/news.h"
#include "sql/statement.h"
#include "stream/access.h"
#include "stream/rules.h"
#include "stream/sinks.h"

/* Where the statements come from. */
enum statement_origin {
    ORIGIN_SCRIPT,
    ORIGIN_STDIN, /* a script, which leaves no standard input for a source */
    ORIGIN_TERMINAL,
};

/* What the runtimes of one database share. */
struct runtime_shared {
    struct runtime *first;
    struct access_shared access;
    struct news news;              /* for statements that wait */
    atomic_size_t emissions;       /* while there are any, each commit is news */
    atomic_bool parts_stay;        /* another runtime has joined */
    atomic_bool has_deferred;      /* some inlet may be `deferred` */
    atomic_bool had_stopped_views; /* when the database was opened */

    /* These change only with both the turn and the engine's lock. */
    struct idleness *idleness; /* NULL until it is needed */
    struct inlet **inlets;
    size_t inlet_count, inlet_capacity;

    /* With the turn. */
    size_t unlisted_inlets; /* for which the list keeps room */
    struct claim *claims;   /* see create.c */
};

struct runtime {
    struct session *session;
    struct runtime_shared *shared;
    struct access_session access;
    enum statement_origin origin;
    bool in_memory, read_only;
    struct health *health; /* the same in all */

    /* The first runtime owns these. They are opened, with the turn, when they are first needed or
     * another runtime joins; from then on they are the same in all, and stay. */
    struct streams *_Atomic streams;
    struct retention *_Atomic retention;
    struct rules *_Atomic rules;
    struct sinks *_Atomic sinks;

    struct db_worker *user; /* NULL until it is needed, as is the next */
    char *catalog;          /* the database's name in SQL */

    struct listener listener;
    atomic_bool has_waker;
    bool is_listening;
    atomic_bool awaits_lock;
    atomic_bool has_lock; /* a statement has the engine, so an interrupt is meant for that too */
    atomic_int interrupters;

    /* While these are false, DuckDB need not be asked. */
    bool may_be_in_transaction, may_have_temporaries;
    bool imported; /* a statement may have brought in the streams of another database */
    bool owns_inlets;
    bool finished; /* no statement has come since runtime_finish */
};

/* Starts what the database has. The runtime must not move afterwards. */
enum status runtime_open(struct runtime *runtime, struct session *session, bool in_memory,
                         struct error *error);

/* The same for a session that has joined that of `other`, from any thread. */
enum status runtime_join(struct runtime *runtime, struct session *session,
                         const struct runtime *other, struct error *error);

/* Does nothing to a runtime that is all zeros. */
void runtime_close(struct runtime *runtime);

/* Call it after setting the session's `cancelled`. Safe in a signal handler. */
void runtime_interrupt(struct runtime *runtime);

/* Ends a script: waits for its pipes and replays, stops the readers, and lets the sinks deliver.
 * One that has joined only waits, and reports the failures of its own sources. */
enum status runtime_finish(struct runtime *runtime, struct error *error);

/* ---- For the files of this folder. The first two need the turn. ---- */

/* Before a statement that changes streams, which `what` names. Refuses it where it cannot run, and
 * opens all the parts above but `idleness`. */
enum status runtime_prepare(struct runtime *runtime, const char *what, struct error *error);

/* Opens only `streams`, if that is not open. */
enum status runtime_open_streams(struct runtime *runtime, struct error *error);

/* Before each statement: starts the streams that the last one imported, if it did. */
enum status runtime_refresh(struct runtime *runtime, struct error *error);

/* Whether the database has any source or view. */
bool runtime_has_streams(const struct runtime *runtime);

/* session_take_turn, for a statement that will need the engine's lock. A wait for that lock cannot
 * be cancelled, so one that has joined first waits here while the engine is held up. */
enum status runtime_take_turn(struct runtime *runtime, struct error *error);

/* For work that can be left undone: false if the turn or the lock would be long in coming. */
bool runtime_try_turn(struct runtime *runtime);

/* The engine's lock, for work that the user can cancel. */
void runtime_lock(struct runtime *runtime);
void runtime_unlock(struct runtime *runtime);

/* Sleeps until there may be news, or the monotonic clock reaches `deadline_us`. Others have the
 * turn meanwhile. Call it in a loop, and runtime_stop_listening when the statement ends. */
enum status runtime_sleep(struct runtime *runtime, int64_t deadline_us, struct error *error);
void runtime_stop_listening(struct runtime *runtime);
