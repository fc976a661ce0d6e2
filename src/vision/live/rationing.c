#include "vision/live/rationing.h"

#include <math.h>

/* Between these shares of the workers' time nothing changes, which keeps the levels steady. */
#define FULL 0.85
#define ROOMY 0.7
#define IDLE 0.4
#define BUSY_SMOOTHING 0.25
#define USUAL_SMOOTHING 0.08

/* Steps past this one cost answers. They are for load that lasts, or waits that are about to cost
 * frames; and they are given back as soon as there is any room. */
#define LAST_MILD_LEVEL SHED_SOME_LOOKS
#define SATURATED 0.93
#define HARDLY_ROOMY 0.83
#define VERY_LATE 4.0

#define LATE 0.5
#define DRAINING 0.9 /* waits that shrink by this share each period need no more help */

/* Nothing is given back this soon after it was taken. */
#define CALM_US (2 * SECOND_US)
/* If what was given back is soon needed again, the edge has been found. It is not tried again for a
 * while, unless the workers' load falls to the last share. */
#define RELAPSE_US (15 * SECOND_US)
#define EDGE_MEMORY_US (60 * SECOND_US)
#define WELL_CLEAR 0.55
#define GIVE_BACK_EVERY_US SECOND_US
/* A step shows its effect by the next key frame. */
#define SETTLING_US SECOND_US
#define TAKE_TURNS_EVERY_US (5 * SECOND_US)

enum {
    LATE_PERIODS = 2,
    LONG_LATE_PERIODS = 4,
    /* So large a part of the cameras moves by one step at once. */
    LARGE_PART = 4,
    SMALL_PART = 16,
};

/* Whether `a` should shed before `b`: the lower priority; then the one that sheds less; then the
 * one that has been left alone longer. */
static bool sheds_before(const struct claim *a, const struct claim *b)
{
    if (a->priority != b->priority)
        return a->priority < b->priority;
    return a->level != b->level ? a->level < b->level : a->changed_us < b->changed_us;
}

static bool recovers_before(const struct claim *a, const struct claim *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->level != b->level ? a->level > b->level : a->changed_us < b->changed_us;
}

static struct claim *next_to_shed(struct claim *const *claims, size_t count)
{
    struct claim *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (claims[i]->running && claims[i]->level < SHED_MOST &&
            (!best || sheds_before(claims[i], best)))
            best = claims[i];
    return best;
}

static struct claim *next_to_recover(struct claim *const *claims, size_t count)
{
    struct claim *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (claims[i]->level > SHED_NOTHING && claims[i]->decoding < IDLE &&
            (!best || recovers_before(claims[i], best)))
            best = claims[i];
    return best;
}

static void move(struct claim *claim, int steps, int64_t now_us)
{
    claim->level = (enum shed_level)((int)claim->level + steps); // NOLINT(*EnumCastOutOfRange)
    claim->changed_us = now_us;
}

static int64_t sum_of_levels(struct claim *const *claims, size_t count)
{
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += claims[i]->level;
    return sum;
}

static void note_raise(struct rationing *rationing, struct claim *const *claims, size_t count,
                       int64_t now_us)
{
    if (rationing->lowered_us > rationing->raised_us &&
        now_us - rationing->lowered_us < RELAPSE_US) {
        rationing->edge = sum_of_levels(claims, count) + (int64_t)(count / LARGE_PART);
        rationing->edge_until_us = now_us + EDGE_MEMORY_US;
    }
    rationing->raised_us = now_us;
}

static void shed_more(struct rationing *rationing, struct claim *const *claims, size_t count,
                      int64_t now_us)
{
    size_t part = rationing->late_periods < LONG_LATE_PERIODS ? SMALL_PART : LARGE_PART;
    for (size_t i = 0; i < (count + part - 1) / part; i++) {
        struct claim *claim = next_to_shed(claims, count);
        if (!claim || now_us - claim->changed_us < SETTLING_US ||
            (claim->level >= LAST_MILD_LEVEL && rationing->usually_busy < SATURATED &&
             rationing->lateness < VERY_LATE))
            return;
        move(claim, 1, now_us);
        note_raise(rationing, claims, count, now_us);
    }
}

static void shed_less(struct rationing *rationing, struct claim *const *claims, size_t count,
                      int64_t now_us)
{
    bool idle = rationing->usually_busy < IDLE;
    if (now_us - rationing->raised_us < CALM_US ||
        now_us - rationing->lowered_us < (idle ? RATIONING_PERIOD_US : GIVE_BACK_EVERY_US))
        return;
    /* The steps between these two save little, so many can be given back at once. */
    const struct claim *first = next_to_recover(claims, count);
    bool is_cheap = first && first->level > LAST_MILD_LEVEL && first->level < SHED_ALL_BUT_KEYS;
    size_t part = idle || is_cheap ? LARGE_PART : SMALL_PART;
    int64_t steps = (int64_t)((count + part - 1) / part);
    int64_t to_edge = sum_of_levels(claims, count) - rationing->edge;
    if (now_us < rationing->edge_until_us && rationing->usually_busy > WELL_CLEAR &&
        to_edge < steps)
        steps = to_edge;
    for (; steps > 0; steps--) {
        struct claim *claim = next_to_recover(claims, count);
        if (!claim || now_us - claim->changed_us < 2 * SETTLING_US ||
            rationing->usually_busy >= (claim->level > LAST_MILD_LEVEL ? HARDLY_ROOMY : ROOMY))
            return;
        move(claim, -1, now_us);
        rationing->lowered_us = now_us;
    }
}

/* Equals take turns at the harder step; and a camera that has just come takes its share. */
static void even_out(struct rationing *rationing, struct claim *const *claims, size_t count,
                     int64_t now_us)
{
    struct claim *spared = next_to_shed(claims, count);
    struct claim *burdened = next_to_recover(claims, count);
    if (!spared || !burdened || !burdened->running || spared->priority > burdened->priority)
        return;
    bool unjust = spared->priority < burdened->priority || spared->level + 1 < burdened->level;
    if (!unjust &&
        (spared->level >= burdened->level || now_us - rationing->turned_us < TAKE_TURNS_EVERY_US))
        return;
    move(spared, 1, now_us);
    move(burdened, -1, now_us);
    rationing->turned_us = now_us;
}

void rationing_review(struct rationing *rationing, struct claim *const *claims, size_t count,
                      double busy, int64_t now_us)
{
    rationing->busy += (busy - rationing->busy) * BUSY_SMOOTHING;
    rationing->usually_busy += (busy - rationing->usually_busy) * USUAL_SMOOTHING;
    double lateness = 0;
    for (size_t i = 0; i < count; i++) {
        struct claim *claim = claims[i];
        lateness = fmax(lateness, claim->lateness);
        /* A camera has one worker at a time, however many are free. */
        if (claim->decoding > FULL && claim->lateness > LATE && claim->level < SHED_MOST &&
            now_us - claim->changed_us >= SETTLING_US) {
            move(claim, 1, now_us);
            note_raise(rationing, claims, count, now_us);
        }
    }
    /* A short rush that makes nobody miss their goal is no overload. */
    bool overloaded = busy > FULL && lateness > (rationing->busy > FULL ? LATE : 1);
    rationing->late_periods = overloaded ? rationing->late_periods + 1 : 0;
    if (rationing->late_periods >= LATE_PERIODS && lateness > DRAINING * rationing->lateness)
        shed_more(rationing, claims, count, now_us);
    else if (rationing->busy < FULL && lateness < LATE)
        shed_less(rationing, claims, count, now_us);
    if (rationing->usually_busy >= IDLE)
        even_out(rationing, claims, count, now_us);
    rationing->lateness = lateness;
}
