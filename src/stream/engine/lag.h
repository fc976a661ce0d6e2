/* How the engine lets a view be behind; see stream/backlogs.h.
 *
 * Its cursors are its `position` in the progress log, so they commit with each slice. */
#pragma once

#include "stream/backlogs.h"
#include "stream/engine/pacing.h"

struct round;

enum {
    /* A view that has just been too slow would likely be so again. */
    REJOIN_PAUSE_US = 2000000,
};

/* A view's part. */
struct lag {
    struct round *round;            /* or NULL */
    bool stirred;                   /* an input has moved since the last round was opened */
    uint64_t round_step, seen_step; /* when the open round, and the last finished one, opened */
    int64_t round_us, seen_us;      /* the same by the monotonic clock */
    int64_t round_slices;
    int64_t rejoin_us; /* before this it stays behind, also with nothing to read */
    struct slice_size size;
    bool may_share; /* it has operators of its own only since it has not caught up yet */
    int64_t warned_us;
};

/* The thread that takes slices. */
struct catcher {
    pthread_mutex_t lock; /* for the rest; taken last */
    pthread_cond_t woken;
    pthread_t thread;
    bool has_thread, allowed, stopping, wanted;
};

/* ---- lag.c ---- */

/* In a transaction: makes the view's cursors its position, or takes that away. */
enum status lag_save(struct relation *view, struct error *error);
void lag_unsave(struct relation *view);

/* Sets its cursors from its position. False if that says that it is not behind. */
bool lag_read_cursors(struct relation *view);

/* Makes a running view's memory follow its position. */
void lag_follow(struct streams *streams, struct relation *view);

/* In memory only, as it is detached or has caught up. */
void lag_end(struct streams *streams, struct view_state *view);

/* Only the statement that is creating an unfinished view takes its slices, so that they end with
 * that statement's time limit, and nobody else waits for a view that they cannot read. */
void lag_set_unfinished(struct streams *streams, struct relation *view, bool unfinished);

/* An input of a view that is behind has moved. */
void lag_stir(struct streams *streams, struct view_state *view);

/* In a transaction of its own: these running views fall behind, from where their inputs are. */
enum status lag_begin(struct streams *streams, const struct contender *views, size_t count,
                      struct error *error);

/* As a transaction that brings rows begins: views that must yield are timed, and cut off. That is
 * so only once there have been deliveries, since nobody else has a latency to keep. */
void lag_time_views(struct streams *streams);

/* After it has committed in a turn of that length: lets views fall behind, if need be. */
void lag_review(struct streams *streams, int64_t turn_us);

/* Whether a view should take the stored rows from its cursors on in slices. */
bool lag_suits_backlog(const struct streams *streams, const struct view_state *view);

/* ---- slices.c ---- */

/* A view that fails is stopped, which is no failure of the slice. */
enum status slice_take(struct streams *streams, struct relation *view, struct error *error);

/* ---- understudy.c ---- */

/* That of a view which has been planned anew, if it is ready; else NULL. */
const struct relation *understudy_find(const struct streams *streams, const struct relation *view);

/* In a transaction, to a view that is empty, detached and has its records. */
enum status understudy_hand_over(struct streams *streams, const struct relation *understudy,
                                 struct relation *view, struct error *error);

/* ---- catcher.c ---- */

void catcher_init(struct catcher *catcher);
void catcher_destroy(struct streams *streams);
void catcher_wake(struct streams *streams);
