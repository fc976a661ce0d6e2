/* What the files of the machine `nearby` share. A watch looks at its objects at certain moments,
 * and does only the work that the moves since the last one call for. */
#pragma once

#include "events/moving/crowd.h"
#include "events/moving/machines.h"

enum {
    WATCH_MAX_PAIRS = 10 * 1000 * 1000, /* in the answers, or the changes, of one moment */
};

struct watch_plan {
    struct crowd_fields object_fields, place_fields;
    const struct field *is_place;
    enum place_kind places;
    struct xy place;
    bool gives_changes;
    size_t k;      /* 0 for all within the range */
    double within; /* may be INFINITY */
    double radius; /* the same as a straight line in the tree */
    struct time_scale scale;
    struct length gap, every; /* `every` is zero if each report is a moment */
};

struct neighbour_found {
    double distance;
    uint32_t id, row;
    const struct field *key; /* which orders those that are equally far */
};

struct answer {
    struct neighbour_found *items; /* nearest first */
    uint32_t count;
    bool is_stale;
};

struct change {
    const struct watch_plan *plan;
    uint32_t place_row, object_row;
    enum moving_event event;
    double distance; /* NAN if either is gone */
};

struct watch {
    const struct watch_plan *plan;
    struct crowd objects, own_places;
    struct crowd *places; /* either of those */
    int64_t due;          /* the first time that needs a look, silence aside; or TICK_END */
    int64_t edition;      /* the time of the latest rows of a table of places */

    /* These are not saved, but made again. */
    struct beats *beats;
    struct answer *answers; /* by place */
    size_t answer_capacity, pair_count;
    bool has_answers; /* to the settled spots */

    /* For one moment. */
    const struct turn *turn;
    int64_t now;
    struct point_hits hits, stale;
    struct neighbour_found *found;
    size_t found_capacity;
    bool *was_near; /* by object; all false between uses */
    size_t was_near_capacity;
    struct change *changes;
    size_t change_count, change_capacity;
    enum status status; /* after a failure, the rest does little */
    struct error *error;
};

static inline bool watch_goes_on(struct watch *watch)
{
    if (!watch->status && (watch->hits.failed || watch->stale.failed || watch->turn->found->failed))
        watch->status = error_no_memory(watch->error);
    if (!watch->status && monitor_cancelled(watch->turn->monitor))
        watch->status = error_interrupted(watch->error);
    return !watch->status;
}

/* The object that a place is, or a number that none has. */
static inline uint32_t watch_self(const struct watch *watch, uint32_t place)
{
    return watch->places == &watch->objects ? place : UINT32_MAX;
}

/* Calls one step of a moment on the objects, and on the places if they are others. */
static inline void watch_step(struct watch *watch, void (*step)(struct crowd *crowd))
{
    step(&watch->objects);
    if (watch->places != &watch->objects)
        step(watch->places);
}

/* ---- changes.c ---- */

/* In metres, or in the plane's unit. Both must be there. */
double watch_distance(const struct watch_plan *plan, const struct spot *a, const struct spot *b);

/* Fails for WATCH_MAX_PAIRS. */
void watch_refuse_pairs(struct watch *watch);

void watch_note_change(struct watch *watch, uint32_t place, uint32_t object,
                       enum moving_event event);
void watch_emit_changes(struct watch *watch);

/* Notes the changes of a range with no k. Like watch_renew_answers and watch_answer_reports, it
 * includes the moment's crowd_move. */
void watch_find_range_changes(struct watch *watch);

/* ---- answers.c ---- */

/* Brings the kept answers up to date, and notes their changes if those are wanted. */
void watch_renew_answers(struct watch *watch);
void watch_emit_answers(struct watch *watch);

/* Emits the answers of the places that have reported at this very moment. */
void watch_answer_reports(struct watch *watch);
