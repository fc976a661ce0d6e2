#include "base/array.h"
#include "geo/points/nodes.h"

enum {
    FEW_NEAREST = 8,
};

struct search {
    const struct point_tree *tree;
    struct triple where;
    double bound; /* a square, with slack */
    struct point_hits *hits;
    uint32_t except;
    size_t wanted, best_count;
    double *best; /* the least squares so far, in order */
};

static double square_with_slack(double distance)
{
    distance += point_tree_slack(distance);
    return distance * distance;
}

static bool begin(struct point_tree *tree, struct point_hits *hits)
{
    hits->count = 0;
    hits->failed |= !tree->is_built && tree->count > 0 && !point_tree_build(tree);
    return !hits->failed && tree->count > 0;
}

static inline bool make_room(struct point_hits *hits, size_t more)
{
    if (hits->count + more > hits->capacity)
        hits->failed |= !ARRAY_RESERVE(hits->items, hits->capacity, hits->count + more);
    return !hits->failed;
}

static inline void note_best(struct search *search, double square)
{
    if (search->wanted <= FEW_NEAREST) {
        /* With no branch, since none could be predicted. */
        for (size_t i = 0; i < search->wanted; i++) {
            double kept = lesser(search->best[i], square);
            square = greater(search->best[i], square);
            search->best[i] = kept;
        }
        search->best_count += search->best_count < search->wanted;
        return;
    }
    if (search->best_count == search->wanted && square >= search->best[search->wanted - 1])
        return;
    search->best_count += search->best_count < search->wanted;
    size_t place = search->best_count - 1;
    for (; place > 0 && search->best[place - 1] > square; place--)
        search->best[place] = search->best[place - 1];
    search->best[place] = square;
}

static void scan_leaf(struct search *search, const struct tree_node *node)
{
    struct point_hits *hits = search->hits;
    const struct entry *entries = search->tree->leaves[node->leaf].entries;
    size_t first = hits->count;
    if (!make_room(hits, LEAF_POINTS))
        return;
    size_t end = first;
    for (size_t i = 0; i < node->count; i++) {
        double square = square_distance(&entries[i].where, &search->where);
        hits->items[end] = (struct point_hit){square, entries[i].id};
        end += square <= search->bound && entries[i].id != search->except;
    }
    hits->count = end;
    if (!search->wanted || end == first)
        return;
    for (size_t i = first; i < end; i++)
        note_best(search, hits->items[i].square);
    if (search->best_count == search->wanted)
        search->bound =
            lesser(search->bound, square_with_slack(sqrt(search->best[search->wanted - 1])));
}

static void descend(struct search *search, const struct tree_node *node)
{
    while (node->child) {
        const struct tree_node *children = &search->tree->nodes[node->child];
        double beyond = search->where.at[node->axis] - node->split;
        descend(search, &children[beyond >= 0]);
        node = &children[beyond < 0];
        if (beyond * beyond > search->bound || square_to_box(node, &search->where) > search->bound)
            return;
    }
    scan_leaf(search, node);
}

void point_tree_within(struct point_tree *tree, struct xyz where, double radius,
                       struct point_hits *hits)
{
    struct search search = {tree, triple_of(where), square_with_slack(radius), hits,
                            .except = UINT32_MAX};
    if (begin(tree, hits))
        descend(&search, tree->nodes);
}

double point_tree_nearest(struct point_tree *tree, struct xyz where, double radius, size_t count,
                          uint32_t except, struct point_hits *hits)
{
    double best[POINT_TREE_MAX_NEAREST];
    struct search search = {
        tree, triple_of(where), square_with_slack(radius), hits, except, count, 0, best};
    for (size_t i = 0; i < FEW_NEAREST; i++)
        best[i] = INFINITY;
    if (begin(tree, hits))
        descend(&search, tree->nodes);
    if (search.best_count == 0 || search.best_count < count)
        return radius;
    size_t kept = 0;
    for (size_t i = 0; i < hits->count; i++) {
        hits->items[kept] = hits->items[i];
        kept += hits->items[i].square <= search.bound;
    }
    hits->count = kept;
    return sqrt(search.bound);
}

static void gather_reaching(const struct point_tree *tree, const struct tree_node *node,
                            const struct triple *where, struct point_hits *hits)
{
    if (square_to_box(node, where) > node->reach * node->reach)
        return;
    if (node->child) {
        gather_reaching(tree, &tree->nodes[node->child], where, hits);
        gather_reaching(tree, &tree->nodes[node->child + 1], where, hits);
        return;
    }
    for (size_t i = 0; i < node->count && make_room(hits, 1); i++) {
        const struct entry *entry = &tree->leaves[node->leaf].entries[i];
        double square = square_distance(&entry->where, where);
        if (square > node->reach * node->reach)
            continue;
        double reach = tree->points[entry->id].reach;
        if (square <= reach * reach)
            hits->items[hits->count++] = (struct point_hit){square, entry->id};
    }
}

void point_tree_reaching(struct point_tree *tree, struct xyz place, struct point_hits *hits)
{
    struct triple where = triple_of(place);
    if (begin(tree, hits))
        gather_reaching(tree, tree->nodes, &where, hits);
}

void point_tree_all(struct point_tree *tree, struct point_hits *hits)
{
    if (!begin(tree, hits) || !make_room(hits, tree->count))
        return;
    for (const struct tree_node *node = tree->nodes; node < tree->nodes + tree->node_count; node++)
        for (size_t i = 0; i < node->count; i++)
            hits->items[hits->count++].id = tree->leaves[node->leaf].entries[i].id;
}
