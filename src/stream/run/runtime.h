/* All that runs beside a session's statements: the engine, its readers, rules, sinks and clocks.
 * Every function here but runtime_interrupt is for the user's thread. */
#pragma once

#include "base/waker.h"
#include "sql/statement.h"
#include "stream/rules.h"
#include "stream/sinks.h"

/* Where the statements come from. */
enum statement_origin {
    ORIGIN_SCRIPT,
    ORIGIN_STDIN, /* a script, which leaves no standard input for a source */
    ORIGIN_TERMINAL,
};

struct runtime {
    struct session *session;
    enum statement_origin origin;
    bool in_memory, read_only;
    struct waker news; /* for a statement that waits */
    atomic_bool wants_commits;
    atomic_bool awaits_lock;
    atomic_bool has_lock; /* a statement has the engine, so an interrupt is meant for that too */

    struct health *health;

    /* These are opened when they are first needed. */
    struct streams *streams;
    struct retention *retention;
    struct rules *rules;
    struct sinks *sinks;
    struct idleness *idleness;
    struct db_worker *user;
    char *catalog; /* the database's name in SQL */

    /* Only the user's thread changes the list, and only with the engine's lock. */
    struct inlet **inlets;
    size_t inlet_count, inlet_capacity;

    /* While these are false, DuckDB need not be asked. */
    bool may_be_in_transaction, may_have_temporaries;
    bool imported;          /* a statement may have brought in the streams of another database */
    bool had_stopped_views; /* when the database was opened */
    bool finished;          /* no statement has come since runtime_finish */
};

/* Starts what the database has. The runtime must not move afterwards. */
enum status runtime_open(struct runtime *runtime, struct session *session, bool in_memory,
                         struct error *error);

/* Does nothing to a runtime that is all zeros. */
void runtime_close(struct runtime *runtime);

/* Call it after setting the session's `cancelled`. Safe in a signal handler. */
void runtime_interrupt(struct runtime *runtime);

/* Ends a script: waits for its pipes and replays, stops the readers, and lets the sinks deliver. */
enum status runtime_finish(struct runtime *runtime, struct error *error);

/* ---- For the files of this folder ---- */

/* Before a statement that changes streams, which `what` names. Refuses it where it cannot run, and
 * opens all the parts above but `idleness`. */
enum status runtime_prepare(struct runtime *runtime, const char *what, struct error *error);

/* Before each statement: starts the streams that the last one imported, if it did. */
enum status runtime_refresh(struct runtime *runtime, struct error *error);

/* Opens only `streams`, if that is not open. */
enum status runtime_open_streams(struct runtime *runtime, struct error *error);

/* Whether the database has any source or view. */
bool runtime_has_streams(const struct runtime *runtime);

/* The engine's lock, for work that the user can cancel. */
void runtime_lock(struct runtime *runtime);
void runtime_unlock(struct runtime *runtime);

/* Sleeps until there may be news, or the monotonic clock reaches `deadline_us`. */
enum status runtime_sleep(struct runtime *runtime, int64_t deadline_us, struct error *error);
