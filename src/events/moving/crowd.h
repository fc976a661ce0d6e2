/* Things that report where they are. Reports pile up between the moments at which answers are
 * wanted, so each member has a latest spot, and a settled one from the last moment. */
#pragma once

#include "events/key_map.h"
#include "events/states/holding.h"
#include "geo/plane.h"
#include "geo/points/point_tree.h"

struct spot {
    struct xyz where; /* for the tree */
    struct xy at;     /* as it was reported */
    bool is_there;
};

struct member {
    struct spot settled, latest;
    uint32_t settled_row;
    bool is_pending;
    bool has_moved; /* during a moment: its two spots differ */
};

/* How to read a row. */
struct crowd_fields {
    const struct field *key, *x, *y;
    bool is_planar;
};

/* Set `fields`, and `heard.output` to OUTPUT_NOTHING, and zero the rest, to start. */
struct crowd {
    struct crowd_fields fields;
    struct key_map keys;
    struct member *members; /* by id, which is the number of the key */
    size_t capacity;
    struct holding heard; /* all but those that are gone, by their latest reports */
    uint32_t *pending;    /* those that something has happened to since the last moment */
    size_t pending_count, pending_capacity;
    size_t moved_count;
    struct point_tree tree; /* of the settled spots */
};

void crowd_free(struct crowd *crowd);

static inline uint32_t crowd_row(const struct crowd *crowd, uint32_t id)
{
    return crowd->heard.keys[id].since.row;
}

/* These two are false when out of memory. A report with no position takes its member away. */
bool crowd_report(struct crowd *crowd, struct event event);
/* Gives an empty crowd one member for good, which has no row. */
bool crowd_fix(struct crowd *crowd, struct xy at);

/* The time of the oldest of the members' latest reports, or TICK_END. */
int64_t crowd_oldest(const struct crowd *crowd);

/* Takes away those that have been silent for `gap` at `now`. */
void crowd_expire(struct crowd *crowd, struct time_scale scale, struct length gap, int64_t now);
void crowd_dismiss(struct crowd *crowd);

/* A moment has three steps. The first finds who has moved, the second puts the latest spots in the
 * tree, and the third makes them the settled ones. */
void crowd_begin_moment(struct crowd *crowd);
void crowd_move(struct crowd *crowd);
void crowd_end_moment(struct crowd *crowd);

void crowd_save(const struct crowd *crowd, struct saving *saving);
bool crowd_load(struct crowd *crowd, struct loading *loading);
