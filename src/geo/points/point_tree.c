/* Changes wear the tree, and once they have cost as much as building does, it is built anew. */
#include "geo/points/nodes.h"

#include "base/array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUILT_LEAF_POINTS = 12, /* which leaves room for newcomers */
    MAX_DEPTH = 200,
    STEPS_TO_BUILD = 12, /* for each point */
    STEPS_TO_CHANGE = 24,
};

void point_tree_free(struct point_tree *tree)
{
    free(tree->points);
    free(tree->nodes);
    free(tree->leaves);
    *tree = (struct point_tree){0};
}

bool point_tree_reserve(struct point_tree *tree, size_t count)
{
    return ARRAY_RESERVE_ZEROED(tree->points, tree->point_capacity, count);
}

static inline void enclose(struct tree_node *node, const struct triple *where)
{
    for (int axis = 0; axis < 3; axis++) {
        node->low.at[axis] = lesser(node->low.at[axis], where->at[axis]);
        node->high.at[axis] = greater(node->high.at[axis], where->at[axis]);
    }
}

/* Moves those under `limit` to the front, with no branch, and counts them. */
static size_t partition(struct entry *entries, size_t count, int axis, double limit)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        struct entry moved = entries[i];
        bool is_under = entries[i].where.at[axis] < limit;
        entries[i] = entries[front];
        entries[front] = moved;
        front += is_under;
    }
    return front;
}

/* Sets the node's split, and gives how many are before it: from a third to two thirds. Those at
 * the split may be on both sides. */
static size_t divide(struct tree_node *node, struct entry *entries, size_t count)
{
    size_t least = count / 3;
    size_t first = 0;
    size_t end = count;
    /* Later pivots are scattered, since the order of ids may follow that of places. */
    uint64_t scatter = count;
    node->split = (node->low.at[node->axis] + node->high.at[node->axis]) / 2;
    while (true) {
        size_t under = first + partition(entries + first, end - first, node->axis, node->split);
        size_t up_to = under >= least ? under
                                      : under + partition(entries + under, end - under, node->axis,
                                                          nextafter(node->split, INFINITY));
        if (under > count - least)
            end = under;
        else if (up_to < least)
            first = up_to;
        else
            return up_to < count - least ? up_to : count - least;
        scatter = scatter * 6364136223846793005U + 1442695040888963407U;
        node->split = entries[first + ((scatter >> 32) * (end - first) >> 32)].where.at[node->axis];
    }
}

static void fill_leaf(struct point_tree *tree, uint32_t index, const struct entry *entries,
                      size_t count)
{
    struct tree_node *node = &tree->nodes[index];
    node->count = (uint8_t)count;
    for (size_t i = 0; i < count; i++) {
        tree->leaves[node->leaf].entries[i] = entries[i];
        tree->points[entries[i].id].node = index;
        node->reach = greater(node->reach, tree->points[entries[i].id].reach);
    }
}

/* Makes a subtree of the node `index`, whose `parent` and `leaf` are set. There must be room. */
static void build_node(struct point_tree *tree, uint32_t index, struct entry *entries, size_t count)
{
    struct tree_node made = {.low = {{INFINITY, INFINITY, INFINITY}},
                             .high = {{-INFINITY, -INFINITY, -INFINITY}},
                             .parent = tree->nodes[index].parent,
                             .leaf = tree->nodes[index].leaf};
    for (size_t i = 0; i < count; i++)
        enclose(&made, &entries[i].where);
    struct tree_node *node = memcpy(&tree->nodes[index], &made, sizeof made);
    if (count <= BUILT_LEAF_POINTS) {
        fill_leaf(tree, index, entries, count);
        return;
    }
    for (uint8_t axis = 1; axis < 3; axis++)
        if (node->high.at[axis] - node->low.at[axis] >
            node->high.at[node->axis] - node->low.at[node->axis])
            node->axis = axis;
    size_t middle = divide(node, entries, count);
    node->child = (uint32_t)tree->node_count;
    tree->node_count += 2;
    struct tree_node *children = &tree->nodes[node->child];
    children[0] = (struct tree_node){.parent = index, .leaf = node->leaf};
    children[1] = (struct tree_node){.parent = index, .leaf = (uint32_t)tree->leaf_count++};
    build_node(tree, node->child, entries, middle);
    build_node(tree, node->child + 1, entries + middle, count - middle);
    node->reach = greater(children[0].reach, children[1].reach);
}

static bool reserve_leaves(struct point_tree *tree, size_t count)
{
    return ARRAY_RESERVE(tree->leaves, tree->leaf_capacity, count) &&
           ARRAY_RESERVE(tree->nodes, tree->node_capacity, 2 * count);
}

bool point_tree_build(struct point_tree *tree)
{
    struct entry *entries = malloc((tree->count + 1) * sizeof *entries);
    if (!entries || !reserve_leaves(tree, tree->count / (BUILT_LEAF_POINTS / 3) + 1)) {
        free(entries);
        return false;
    }
    size_t count = 0;
    for (uint32_t id = 0; count < tree->count; id++)
        if (tree->points[id].is_in)
            entries[count++] = (struct entry){tree->points[id].where, id};
    tree->nodes[0] = (struct tree_node){0};
    tree->node_count = tree->leaf_count = 1;
    tree->wear = 0;
    tree->is_built = true;
    build_node(tree, 0, entries, count);
    free(entries);
    return true;
}

/* In steps down the tree. Building also passes over each id that is no longer in use. */
static size_t cost_of_building(const struct point_tree *tree)
{
    return STEPS_TO_BUILD * tree->count + tree->point_capacity / STEPS_TO_BUILD + MAX_DEPTH;
}

void point_tree_expect(struct point_tree *tree, size_t changes)
{
    tree->is_built &= changes * STEPS_TO_CHANGE < cost_of_building(tree);
}

static void add_wear(struct point_tree *tree, size_t steps)
{
    tree->wear += steps;
    tree->is_built &= steps < MAX_DEPTH && tree->wear < cost_of_building(tree);
}

static void insert(struct point_tree *tree, uint32_t id)
{
    struct tree_point *point = &tree->points[id];
    tree->is_built = reserve_leaves(tree, tree->leaf_count + 1);
    struct tree_node *node = tree->nodes;
    size_t depth = 1;
    for (; tree->is_built; depth++) {
        enclose(node, &point->where);
        node->reach = greater(node->reach, point->reach);
        if (!node->child)
            break;
        node = &tree->nodes[node->child + (point->where.at[node->axis] >= node->split)];
    }
    if (!tree->is_built)
        return;
    point->node = (uint32_t)(node - tree->nodes);
    tree->leaves[node->leaf].entries[node->count++] = (struct entry){point->where, id};
    if (node->count == LEAF_POINTS) {
        struct tree_leaf full = tree->leaves[node->leaf];
        build_node(tree, point->node, full.entries, LEAF_POINTS);
    }
    add_wear(tree, depth);
}

static struct entry *entry_of(const struct point_tree *tree, uint32_t id)
{
    struct entry *entry = tree->leaves[tree->nodes[tree->points[id].node].leaf].entries;
    while (entry->id != id)
        entry++;
    return entry;
}

void point_tree_remove(struct point_tree *tree, uint32_t id)
{
    struct tree_point *point = &tree->points[id];
    if (!point->is_in)
        return;
    point->is_in = false;
    tree->count--;
    if (!tree->is_built)
        return;
    struct tree_node *node = &tree->nodes[point->node];
    struct entry *entry = entry_of(tree, id);
    *entry = tree->leaves[node->leaf].entries[--node->count];
    add_wear(tree, STEPS_TO_CHANGE / 2);
}

void point_tree_put(struct point_tree *tree, uint32_t id, struct xyz place)
{
    struct triple where = triple_of(place);
    struct tree_point *point = &tree->points[id];
    point->where = where;
    if (tree->is_built && point->is_in && square_to_box(&tree->nodes[point->node], &where) == 0) {
        entry_of(tree, id)->where = where;
        return;
    }
    point_tree_remove(tree, id);
    point->is_in = true;
    tree->count++;
    if (tree->is_built)
        insert(tree, id);
}

void point_tree_set_reach(struct point_tree *tree, uint32_t id, double reach)
{
    struct tree_point *point = &tree->points[id];
    reach += point_tree_slack(reach);
    bool is_same = point->reach == reach;
    point->reach = reach;
    if (is_same || !tree->is_built || !point->is_in)
        return;
    struct tree_node *node = &tree->nodes[point->node];
    for (size_t i = 0; i < node->count; i++)
        reach = greater(reach, tree->points[tree->leaves[node->leaf].entries[i].id].reach);
    while (node->reach != reach) {
        node->reach = reach;
        if (node == tree->nodes)
            return;
        node = &tree->nodes[node->parent];
        reach = greater(tree->nodes[node->child].reach, tree->nodes[node->child + 1].reach);
    }
}
