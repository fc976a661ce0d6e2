/* The scheduler's arithmetic. It reads no clock and touches no relation. */
#pragma once

#include "stream/engine/turns.h"

enum {
    /* A turn may take this part of the tightest goal that it could delay, since an urgent waiter
     * may have to sit out two turns of others before its own. */
    TURN_SHARE = 4,
    /* A single view is cut short once it has taken this part. */
    CUT_OFF_SHARE = 2,
};

/* A view that ran in a turn, and that something is more urgent than. */
struct contender {
    struct urgency urgency;
    int64_t goal_us; /* the tightest of those that are more urgent */
    int64_t cost_us;
    struct relation *view;
};

/* Puts first those that must fall behind for such a turn to fit, and gives their count. */
size_t pacing_choose_laggards(struct contender *contenders, size_t count, int64_t turn_us);

/* Whether a view whose oldest unread rows have waited `a_lag_us` gets a slice before another. */
bool pacing_goes_first(struct urgency a, int64_t a_lag_us, struct urgency b, int64_t b_lag_us);

/* How many rows a view's next slice has. All zeros is the start. */
struct slice_size {
    int64_t rows;
    int64_t fixed_us; /* what a slice costs however few its rows */
};

int64_t pacing_slice_rows(const struct slice_size *size);
void pacing_note_slice(struct slice_size *size, int64_t rows, int64_t took_us, int64_t target_us,
                       int64_t most_rows);

/* How much of a source's rows is shed. All zeros is none. */
struct throttle {
    double shed;
    int misses; /* deliveries in a row that were late */
    int64_t noted_us;
};

double pacing_share_to_shed(const struct throttle *throttle, int64_t goal_us, int64_t now_us);
void pacing_note_delivery(struct throttle *throttle, int64_t lag_us, int64_t goal_us,
                          int64_t now_us);

/* The chances of being shed, for a row that meets the user's condition and for any other. */
struct shed_odds {
    double first, rest;
};

struct shed_odds pacing_shed_odds(double share_to_shed, double share_first, bool at_random);
