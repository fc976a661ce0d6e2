/* The running side of each source but the companions: its reader, if it has an input, and what
 * statements must remember of it. All of these need the turn, but for the three that only look,
 * for which the engine's lock will do. Call none with that lock, unless it says so. */
#pragma once

#include "stream/run/reader.h"
#include "stream/run/runtime.h"

struct inlet {
    struct relation *source; /* NULL unless it is in the list */
    struct reader_link link;
    /* These three change only with the engine's lock. */
    struct reader *reader; /* NULL if it is fed by INSERT, has ended, or has not been opened */
    bool paused;           /* it reads nothing until inlet_start */
    struct error *refusal; /* why it could not be given a reader, or NULL */

    size_t holders; /* see inlet_hold */
    bool dropped;
    const struct runtime *owner; /* that created or resumed it, until that closes; or NULL */
    bool deferred;               /* a session that joined has left it paused until a query comes */
    bool waited_for;             /* by WAIT or EMIT CHANGES */
    bool failure_told;           /* as the error of a statement */

    /* For stream/run/idleness.c. */
    int64_t idle_us; /* 0 if it is never idle */
    struct silence {
        int64_t since_us, watermark; /* at its start */
        int64_t due_us;
    } silence;
};

/* Makes the inlets of a database that has just been opened, and starts them. */
enum status inlets_restore(struct runtime *runtime, struct error *error);

/* Stops every reader. Those that have not ended or failed can be started again. */
void inlets_pause(struct runtime *runtime);
void inlets_free(struct runtime *runtime);

/* Makes this session its owner; and makes it no longer the owner of any. */
void inlet_adopt(struct runtime *runtime, struct inlet *inlet);
void inlets_disown(struct runtime *runtime);

/* The failure of a reader of this session's, if no statement has yet reported it. */
enum status inlets_take_failure(struct runtime *runtime, struct error *error);

/* One with no source yet, for which there is room in the list. NULL when out of memory. */
struct inlet *inlet_new(struct runtime *runtime);

/* With the lock: puts it in the list, and takes it out again. */
void inlet_enlist(struct runtime *runtime, struct inlet *inlet, struct relation *source);
void inlet_unlist(struct runtime *runtime, struct inlet *inlet);

/* Of one that is not in the list. `inlet` may be NULL. */
void inlet_free(struct runtime *runtime, struct inlet *inlet);

/* Keeps one in memory while others have the turn. If one of them has dropped its source, letting go
 * gives false, and it has gone. */
void inlet_hold(struct inlet *inlet);
bool inlet_let_go(struct inlet *inlet);
enum status inlet_refuse_dropped(struct error *error);

/* NULL for a companion or a view, and in a read-only database. The lock may be held. */
struct inlet *inlet_of(const struct runtime *runtime, const struct relation *source);

/* Lets a paused one read, from its last position. Does nothing to any other. */
void inlet_start(struct runtime *runtime, struct inlet *inlet);

/* Closes its reader, forgets its failure, and leaves it paused unless it has ended. */
void inlet_pause(struct runtime *runtime, struct inlet *inlet);

/* Whether it has been started, and has neither ended nor failed. The lock may be held. */
bool inlet_is_reading(const struct inlet *inlet);

/* NULL if it has not failed. The lock may be held. */
const struct error *inlet_failure(const struct inlet *inlet);

/* Makes its failure a statement's error. */
enum status inlet_tell_failure(struct inlet *inlet, struct error *error);

/* Whether a source has FROM, and whether that is standard input. */
bool source_has_input(const struct definition *definition);
bool source_reads_stdin(const struct definition *definition);

/* Refuses to give standard input to a source if the statements or another source have it. */
enum status inlets_check_stdin(const struct runtime *runtime, struct error *error);
