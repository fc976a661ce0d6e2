/* Views that are behind their inputs. Such a view takes no part in the steps that bring rows: it
 * holds its inputs' stored rows, and reads them in slices, each of which is a short turn with the
 * lock and a commit. A view falls behind if it would delay more urgent work; and while rows are
 * coming in, one that is created, refreshed or resumed over many stored rows starts so. */
#pragma once

#include "stream/streams.h"

/* Without the lock. Start lets a thread take slices whenever there are any, those too that an
 * earlier process left. After stop, only statements do. */
void streams_start_catching_up(struct streams *streams);
void streams_stop_catching_up(struct streams *streams);

/* Unfinished views do not count. It needs no lock. */
bool streams_any_behind(const struct streams *streams);

/* The rest need the lock. */

/* Whether there are rows or watermarks of its own inputs that a relation has yet to see. */
bool streams_is_behind(const struct relation *relation);

/* A statement's wait for views to have seen all that their inputs have now. */
struct catching_up {
    int64_t origin; /* that relation and all views on it; or 0 for all views */
    bool upstream;  /* the views that it reads instead, directly or not, and itself */
    bool for_rules; /* only those of them that a rule reads, directly or not */
    bool creates;   /* the origin, which is unfinished; other waits pass over such a view */
    bool is_done;

    int64_t view_id; /* the one that it has come to */
    uint64_t since_step;
};

/* Takes one slice. Release the lock before the next. A view that fails is stopped. */
enum status streams_catch_up(struct streams *streams, struct catching_up *wait,
                             struct error *error);

/* Whether it would take a slice. */
bool streams_must_catch_up(const struct streams *streams, const struct catching_up *wait);

/* Whether streams_create_view has left the view unfinished. Until it has caught up and is finished,
 * it has no name in SQL, and does not outlast the process. */
bool streams_is_unfinished(const struct relation *view);
enum status streams_finish_view(struct streams *streams, struct relation *view,
                                struct error *error);

/* Before a view is computed anew by that definition. If a rule reads it and rows are coming in,
 * this makes a temporary view, which is else NULL. Once that has caught up, refresh or redefine the
 * view and drop the understudy, all without releasing the lock. */
enum status streams_start_understudy(struct streams *streams, struct relation *view,
                                     const struct definition *definition,
                                     struct relation **understudy, struct error *error);
