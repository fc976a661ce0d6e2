#include "stream/engine/pacing.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Views that together take less of a goal than this are not why it is missed. */
    NOTICED_SHARE = 16,
    SLICE_GROWTH = 4,
    /* One slow commit, as at a checkpoint, is no overload. */
    MISSES_BEFORE_SHEDDING = 2,
};

static const double aimed_share_of_goal = 0.75;
static const double least_kept = 0.01;

static int compare_contenders(const void *one, const void *other)
{
    const struct contender *a = one;
    const struct contender *b = other;
    int order = urgency_compare(b->urgency, a->urgency);
    return order ? order : (a->cost_us < b->cost_us) - (a->cost_us > b->cost_us);
}

size_t pacing_choose_laggards(struct contender *contenders, size_t count, int64_t turn_us)
{
    qsort(contenders, count, sizeof *contenders, compare_contenders);
    int64_t left_us = 0;
    for (size_t i = 0; i < count; i++)
        left_us += contenders[i].cost_us;
    size_t chosen = 0;
    for (; chosen < count; chosen++) {
        const struct contender *next = &contenders[chosen];
        if (turn_us <= next->goal_us / TURN_SHARE || left_us < next->goal_us / NOTICED_SHARE)
            break;
        turn_us -= next->cost_us;
        left_us -= next->cost_us;
    }
    return chosen;
}

/* By deadline while there is time for all, since a view of high priority always has a few rows
 * more.
 */
bool pacing_goes_first(struct urgency a, int64_t a_lag_us, struct urgency b, int64_t b_lag_us)
{
    if (a.priority > b.priority && a_lag_us > a.latency_us / 2)
        return true;
    if (b.priority > a.priority && b_lag_us > b.latency_us / 2)
        return false;
    return a.latency_us - a_lag_us < b.latency_us - b_lag_us;
}

int64_t pacing_slice_rows(const struct slice_size *size)
{
    return size->rows > 0 ? size->rows : 1;
}

/* At least half of a slice's time goes to its rows, or a view with a high fixed cost would take
 * them one by one. */
void pacing_note_slice(struct slice_size *size, int64_t rows, int64_t took_us, int64_t target_us,
                       int64_t most_rows)
{
    int64_t before = pacing_slice_rows(size);
    took_us = took_us > 0 ? took_us : 1;
    if (rows <= 1 || size->fixed_us == 0 || took_us < size->fixed_us)
        size->fixed_us = took_us;
    if (target_us < 2 * size->fixed_us)
        target_us = 2 * size->fixed_us;
    double factor = fmin((double)target_us / (double)took_us, SLICE_GROWTH);
    int64_t fitting = (int64_t)((double)rows * factor);
    /* A slice that was not full says nothing against a larger one. */
    size->rows = factor >= 1 && fitting < before ? before : fitting;
    if (size->rows > most_rows)
        size->rows = most_rows;
}

double pacing_share_to_shed(const struct throttle *throttle, int64_t goal_us, int64_t now_us)
{
    bool is_stale = now_us - throttle->noted_us > 2 * goal_us + SECOND_US;
    return is_stale ? 0 : throttle->shed;
}

void pacing_note_delivery(struct throttle *throttle, int64_t lag_us, int64_t goal_us,
                          int64_t now_us)
{
    if (now_us - lag_us - throttle->noted_us > 2 * goal_us + SECOND_US)
        *throttle = (struct throttle){0};
    throttle->noted_us = now_us;
    bool is_late = lag_us > goal_us;
    if (!is_late)
        throttle->misses = 0;
    else if (throttle->misses < MISSES_BEFORE_SHEDDING)
        throttle->misses++;
    if (throttle->shed == 0 && throttle->misses < MISSES_BEFORE_SHEDDING)
        return;
    double factor = aimed_share_of_goal * (double)goal_us / (double)(lag_us > 0 ? lag_us : 1);
    if (!is_late && factor < 1)
        return;
    double kept = (1 - throttle->shed) * fmin(fmax(factor, 0.25), 2);
    throttle->shed = 1 - fmin(fmax(kept, least_kept), 1);
}

struct shed_odds pacing_shed_odds(double share_to_shed, double share_first, bool at_random)
{
    if (share_to_shed <= share_first)
        return (struct shed_odds){share_to_shed > 0 ? share_to_shed / share_first : 0, 0};
    return (struct shed_odds){1, at_random ? (share_to_shed - share_first) / (1 - share_first) : 0};
}
