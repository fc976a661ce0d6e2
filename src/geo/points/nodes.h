/* A k-d tree with buckets. Each node has a box around its points, which only grows, and never past
 * a split above it. */
#pragma once

#include "geo/points/point_tree.h"

enum {
    LEAF_POINTS = 16,
};

/* A struct xyz whose axes have numbers. */
struct triple {
    double at[3];
};

struct tree_point {
    struct triple where;
    double reach;
    uint32_t node; /* its leaf's, while the tree is built */
    bool is_in;
};

struct entry {
    struct triple where;
    uint32_t id;
};

struct tree_leaf {
    struct entry entries[LEAF_POINTS];
};

struct tree_node {
    struct triple low, high;
    double reach, split;
    uint32_t parent;
    uint32_t child; /* the first of two side by side, or 0 */
    uint32_t leaf;
    uint8_t axis, count;
};

/* It must have a point. False when out of memory. */
bool point_tree_build(struct point_tree *tree);

static inline struct triple triple_of(struct xyz place)
{
    return (struct triple){{place.x, place.y, place.z}};
}

static inline double square_distance(const struct triple *a, const struct triple *b)
{
    struct xyz step = {a->at[0] - b->at[0], a->at[1] - b->at[1], a->at[2] - b->at[2]};
    return xyz_dot(step, step);
}

static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double greater(double a, double b)
{
    return a > b ? a : b;
}

static inline double square_to_box(const struct tree_node *node, const struct triple *where)
{
    struct triple nearest;
    for (int axis = 0; axis < 3; axis++)
        nearest.at[axis] =
            lesser(greater(where->at[axis], node->low.at[axis]), node->high.at[axis]);
    return square_distance(&nearest, where);
}
