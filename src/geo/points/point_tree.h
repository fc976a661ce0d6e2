/* Numbered points in space that come, move and go. A place on the globe is its unit vector, so the
 * antimeridian and the poles are like anywhere else; one on a plane has a z of 0. The squares of
 * their distances must be finite.
 *
 * Each point also has a reach, for asking which points care about a place. Searches give a little
 * too much rather than too little, so the caller settles what is on the edge with its own measure.
 */
#pragma once

#include "geo/globe/space.h"

#include <stddef.h>
#include <stdint.h>

enum {
    POINT_TREE_MAX_NEAREST = 1000,
};

/* More than rounding can add to a straight distance, or take from it. On the globe, 6 µm. */
static inline double point_tree_slack(double distance)
{
    return 1e-12 * (1 + distance);
}

struct point_hit {
    double square; /* of the distance */
    uint32_t id;
};

/* What a search found, in no order. All zeros is empty; free `items`. */
struct point_hits {
    struct point_hit *items;
    size_t count, capacity;
    bool failed; /* out of memory */
};

/* All zeros is an empty tree. */
struct point_tree {
    struct tree_point *points; /* by id */
    struct tree_node *nodes;
    struct tree_leaf *leaves;
    size_t point_capacity, node_count, node_capacity, leaf_count, leaf_capacity;
    size_t count;
    size_t wear;   /* the steps that changes have cost since it was built */
    bool is_built; /* if not, changes are only noted */
};

void point_tree_free(struct point_tree *tree);

/* Room for the ids under `count`. False when out of memory. */
bool point_tree_reserve(struct point_tree *tree, size_t count);

/* Says that this many changes are coming, in case building anew would be less work. */
void point_tree_expect(struct point_tree *tree, size_t changes);

/* Adds a point, or moves it. Its reach stays, and is 0 at first. */
void point_tree_put(struct point_tree *tree, uint32_t id, struct xyz place);
void point_tree_remove(struct point_tree *tree, uint32_t id);
void point_tree_set_reach(struct point_tree *tree, uint32_t id, double reach);

/* Each search replaces the hits. Any may build the tree first. */

/* Those within `radius`, which may be INFINITY. */
void point_tree_within(struct point_tree *tree, struct xyz where, double radius,
                       struct point_hits *hits);

/* Of those, the nearest `count` and any that tie with the last. Gives the distance of that last,
 * or `radius` if there are too few. The point `except` does not count. */
double point_tree_nearest(struct point_tree *tree, struct xyz where, double radius, size_t count,
                          uint32_t except, struct point_hits *hits);

/* Those that have the place within their reach. */
void point_tree_reaching(struct point_tree *tree, struct xyz place, struct point_hits *hits);

/* The ids of all, with those that are close together side by side. */
void point_tree_all(struct point_tree *tree, struct point_hits *hits);
