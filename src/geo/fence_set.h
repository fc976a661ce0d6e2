/* Fences, ready to say which of them hold a point or are within a margin of it. A set never
 * changes, and any thread may search it. */
#pragma once

#include "geo/index/shape_index.h"

struct fence_shape {
    const char *wkb;
    size_t length;
};

/* Unless they are planar, fences are degrees as globe_flatten reads them, and the margin is metres
 * on the sphere. */
struct fence_rules {
    double margin; /* finite, and not negative */
    bool is_planar;
};

struct fence_set;

/* Copies what it needs. Shapes that `earlier` has too stay prepared; it may be NULL. If a fence is
 * at fault, `*culprit` is set to its place. */
enum status fence_set_open(struct fence_rules rules, const struct fence_shape *fences, size_t count,
                           const struct fence_set *earlier, struct fence_set **set, size_t *culprit,
                           struct error *error);

/* `set` may be NULL. */
void fence_set_close(struct fence_set *set);

/* The one that says which fences hold a point. */
struct shape_index *fence_set_index(const struct fence_set *set);

struct sought_point {
    struct xy at; /* unless the set is planar, one that the globe holds */
    bool is_null;
    /* Are set to places among the search's numbers: the fences that hold it, and then those within
     * the margin. */
    size_t first, first_near, end;
};

/* For up to SEARCH_GROUP points. Replaces the search's numbers, which count fences from 1 and may
 * repeat. */
enum status fence_set_search(struct fence_set *set, struct shape_search *search,
                             struct sought_point *points, size_t count, struct error *error);
