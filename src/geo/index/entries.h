/* What building an index and searching it share. */
#pragma once

#include "geo/index/shape_index.h"

enum {
    MAX_REACH_BOXES = 2,
};

struct shared_shape {
    struct kept_shape kept;
    atomic_size_t owners;
    uint64_t hash;
    size_t length;
    char wkb[];
};

struct entry {
    struct shared_shape *shape; /* or NULL */
    int64_t number;
    double reach;
    /* The shape's, once it is seen to have one. Most points need nothing else of it. */
    const struct cell_mask *_Atomic mask;
    struct mask_frame frame;
    _Alignas(sizeof(struct mask_summary)) struct mask_summary summary; /* a line of the cache */
};

struct shape_index {
    atomic_size_t owners;
    struct geo_context context; /* for building and freeing it */
    struct shape_question question;
    struct entry *entries;
    size_t count;
    size_t placed;           /* of those, how many have a shape that is not empty */
    struct box_index *boxes; /* whose items are entries */
    struct shape_index_counts counts;
};

/* ---- surface.c: all that differs between the plane and the globe ---- */

struct reach_boxes {
    size_t count;
    struct bounds boxes[MAX_REACH_BOXES];
};

/* Any other is left to SQL's own function, which may well refuse it. */
static inline bool reach_is_sound(double reach)
{
    return reach >= 0 && isfinite(reach);
}

/* Boxes that hold all within `reach` of a shape, which is ignored unless the question has one. */
enum status reach_boxes_find(struct geo_context *context, struct shape_question question,
                             struct kept_shape *shape, double reach, struct reach_boxes *boxes,
                             struct error *error);

/* As kept_shape_distance. */
enum status surface_distance(struct geo_context *context, enum surface surface,
                             struct kept_shape *shared, struct kept_shape *own, double *distance,
                             struct error *error);

/* More than any rounding of a distance of about `reach` from that box. */
double surface_slack(enum surface surface, struct bounds box, double reach);

/* No more than the distance between any shapes with these boxes. */
double surface_gap(enum surface surface, struct bounds a, struct bounds b);

/* About the reach of a step of 1 in the coordinates. */
double surface_unit(enum surface surface);

/* Reads a shape, and refuses one of which the question cannot be asked. */
enum status entry_shape_open(struct geo_context *context, struct shape_question question,
                             const char *wkb, size_t length, struct kept_shape *shape,
                             struct error *error);

/* ---- point_search.c ---- */

/* As shape_index_search_group, for a predicate in the plane. False, with nothing done, unless all
 * the shapes that there are are points. */
bool search_for_points(const struct shape_index *index, struct shape_search *search,
                       struct sought_shape *shapes, size_t count, enum status *status,
                       struct error *error);
