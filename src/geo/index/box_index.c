/* GEOS's STRtree suits any boxes. A search of it takes longer than all the rest of a point's join,
 * so an even grid answers in its place wherever the boxes are not crowded. */
#include "geo/index/box_index.h"

#include "base/array.h"

#include <float.h>
#include <stdlib.h>

enum {
    TREE_NODE_SIZE = 10,
    CELLS_PER_BOX = 4,
    MAX_CELLS = 1 << 22,
    MAX_LISTINGS_PER_BOX = 24, /* on average; a coarser grid has fewer */
    CROWDED_CELL = 96,
    MAX_SEARCHED_CELLS = 16,
    MAX_INSERTION_SORT = 24,
};

struct axis {
    double start, scale;
    size_t cells;
};

struct box_index {
    struct indexed_box *boxes;
    size_t count;
    struct bounds extent;
    GEOSSTRtree *tree;
    struct axis across, down;
    uint32_t *cell_starts, *listings;
};

struct cell_range {
    size_t left, top, right, bottom; /* inclusive */
};

/* It never falls as `place` rises, so boxes that meet share a cell whatever the rounding. */
static size_t cell_at(struct axis axis, double place)
{
    double cell = (place - axis.start) * axis.scale;
    return cell >= (double)axis.cells ? axis.cells - 1 : cell > 0 ? (size_t)(int64_t)cell : 0;
}

static struct cell_range cells_of(const struct box_index *index, struct bounds box)
{
    return (struct cell_range){cell_at(index->across, box.left), cell_at(index->down, box.top),
                               cell_at(index->across, box.right), cell_at(index->down, box.bottom)};
}

static size_t cell_count(struct cell_range range)
{
    return (range.right - range.left + 1) * (range.bottom - range.top + 1);
}

static struct axis make_axis(double low, double high, double cells)
{
    cells = floor(cells);
    double scale = cells / (high - low);
    return cells > 1 && isnormal(scale) ? (struct axis){low, scale, (size_t)cells}
                                        : (struct axis){0, 0, 1};
}

/* Gives how many listings its cells would have. */
static size_t lay_out_grid(struct box_index *index, double cells)
{
    struct bounds all = index->extent;
    double aspect = (all.right - all.left) / (all.bottom - all.top);
    double columns = fmax(1, fmin(cells, sqrt(cells * aspect)));
    index->across = make_axis(all.left, all.right, columns);
    index->down = make_axis(all.top, all.bottom, cells / columns);
    size_t listings = 0;
    for (size_t i = 0; i < index->count; i++)
        listings += cell_count(cells_of(index, index->boxes[i].bounds));
    return listings;
}

static bool build_grid(struct box_index *index)
{
    size_t wanted =
        index->count * CELLS_PER_BOX < MAX_CELLS ? index->count * CELLS_PER_BOX : MAX_CELLS;
    size_t listings = lay_out_grid(index, (double)wanted);
    while (listings > index->count * MAX_LISTINGS_PER_BOX || listings > UINT32_MAX) {
        wanted /= 2;
        listings = lay_out_grid(index, (double)wanted);
    }
    size_t cells = index->across.cells * index->down.cells;
    uint32_t *starts = calloc(cells + 1, sizeof *starts);
    index->cell_starts = starts;
    index->listings = calloc(listings + 1, sizeof *index->listings);
    if (!starts || !index->listings)
        return false;
    for (size_t i = 0; i < index->count; i++) {
        struct cell_range range = cells_of(index, index->boxes[i].bounds);
        for (size_t y = range.top; y <= range.bottom; y++)
            for (size_t x = range.left; x <= range.right; x++)
                starts[y * index->across.cells + x]++;
    }
    for (size_t cell = 1; cell <= cells; cell++)
        starts[cell] += starts[cell - 1];
    for (size_t i = index->count; i-- > 0;) {
        struct cell_range range = cells_of(index, index->boxes[i].bounds);
        for (size_t y = range.top; y <= range.bottom; y++)
            for (size_t x = range.left; x <= range.right; x++)
                index->listings[--starts[y * index->across.cells + x]] = (uint32_t)i;
    }
    return true;
}

/* The tree takes only a shape's box, and copies it. */
static GEOSGeometry *make_diagonal(struct geo_context *context, struct bounds box)
{
    const double ends[] = {box.left, box.top, box.right, box.bottom};
    GEOSCoordSequence *points = GEOSCoordSeq_copyFromBuffer_r(context->geos, ends, 2, 0, 0);
    return points ? GEOSGeom_createLineString_r(context->geos, points) : NULL;
}

static bool build_tree(struct geo_context *context, struct box_index *index)
{
    context->message[0] = '\0'; /* a failed addition leaves only that */
    index->tree = GEOSSTRtree_create_r(context->geos, TREE_NODE_SIZE);
    for (size_t i = 0; index->tree && !*context->message && i < index->count; i++) {
        GEOSGeometry *diagonal = make_diagonal(context, index->boxes[i].bounds);
        if (diagonal)
            GEOSSTRtree_insert_r(context->geos, index->tree, diagonal, &index->boxes[i]);
        shape_free(context, diagonal);
    }
    /* Or else the first search would build it, perhaps beside another. */
    return index->tree && GEOSSTRtree_build_r(context->geos, index->tree) && !*context->message;
}

enum status box_index_open(struct geo_context *context, struct indexed_box *boxes, size_t count,
                           struct box_index **index, struct error *error)
{
    struct box_index *opened = calloc(1, sizeof *opened);
    if (!opened) {
        free(boxes);
        return error_no_memory(error);
    }
    struct bounds all = {DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX};
    for (size_t i = 0; i < count; i++) {
        struct bounds box = boxes[i].bounds;
        all = (struct bounds){fmin(all.left, box.left), fmin(all.top, box.top),
                              fmax(all.right, box.right), fmax(all.bottom, box.bottom)};
    }
    *opened = (struct box_index){.boxes = boxes, .count = count, .extent = all};
    if (count > 0 && (!build_grid(opened) || !build_tree(context, opened))) {
        box_index_close(context, opened);
        return error_no_memory(error);
    }
    *index = opened;
    return STATUS_OK;
}

void box_index_close(struct geo_context *context, struct box_index *index)
{
    if (!index)
        return;
    if (index->tree)
        GEOSSTRtree_destroy_r(context->geos, index->tree);
    free(index->boxes);
    free(index->cell_starts);
    free(index->listings);
    free(index);
}

static bool make_room(struct found_items *found, size_t more)
{
    if (found->count + more > found->capacity)
        found->out_of_memory |= !ARRAY_RESERVE(found->items, found->capacity, found->count + more);
    return !found->out_of_memory;
}

static void add_from_tree(void *box, void *list)
{
    struct found_items *found = list;
    if (make_room(found, 1))
        found->items[found->count++] = ((const struct indexed_box *)box)->item;
}

static void search_tree(struct geo_context *context, const struct box_index *index,
                        struct bounds near, struct found_items *found)
{
    GEOSGeometry *diagonal = make_diagonal(context, near);
    if (diagonal)
        GEOSSTRtree_query_r(context->geos, index->tree, diagonal, add_from_tree, found);
    found->out_of_memory |= !diagonal;
    shape_free(context, diagonal);
}

/* Adds to `count` items, and gives how many there then are. It has no branch, which would be
 * guessed wrong half the time. */
static inline size_t add_listed(const struct box_index *index, size_t first, size_t end,
                                struct bounds near, uint32_t *items, size_t count)
{
    const struct indexed_box *boxes = index->boxes;
    const uint32_t *listings = index->listings;
    for (size_t i = first; i < end; i++) {
        const struct indexed_box *box = &boxes[listings[i]];
        items[count] = box->item;
        count += (size_t)((box->bounds.left <= near.right) & (near.left <= box->bounds.right) &
                          (box->bounds.top <= near.bottom) & (near.top <= box->bounds.bottom));
    }
    return count;
}

/* False if the tree would be quicker. */
static bool search_grid(const struct box_index *index, struct bounds near,
                        struct found_items *found)
{
    struct cell_range range = cells_of(index, near);
    if (cell_count(range) > MAX_SEARCHED_CELLS)
        return false;
    size_t count = found->count;
    for (size_t y = range.top; y <= range.bottom; y++) {
        const uint32_t *row = index->cell_starts + y * index->across.cells;
        size_t first = row[range.left];
        size_t end = row[range.right + 1];
        if (end - first > CROWDED_CELL || !make_room(found, count - found->count + end - first))
            return false;
        count = add_listed(index, first, end, near, found->items, count);
    }
    found->count = count;
    return true;
}

static int compare_items(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Gives how many are left. */
static size_t put_in_order(uint32_t *items, size_t count)
{
    if (count > MAX_INSERTION_SORT)
        qsort(items, count, sizeof *items, compare_items);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t item = items[i];
        size_t place = kept;
        while (place > 0 && items[place - 1] > item)
            place--;
        if (place > 0 && items[place - 1] == item)
            continue;
        for (size_t j = kept++; j > place; j--)
            items[j] = items[j - 1];
        items[place] = item;
    }
    return kept;
}

bool box_index_search(struct geo_context *context, const struct box_index *index,
                      const struct bounds *near, size_t count, struct found_items *found)
{
    size_t first = found->count;
    for (size_t i = 0; index->count > 0 && i < count; i++)
        if (bounds_meet(index->extent, near[i]) && !search_grid(index, near[i], found))
            search_tree(context, index, near[i], found);
    if (found->count > first + 1)
        found->count = first + put_in_order(found->items + first, found->count - first);
    return !found->out_of_memory;
}

bool box_index_search_points(struct geo_context *context, const struct box_index *index,
                             const struct xy *points, size_t count, struct found_items *found,
                             uint32_t *ends)
{
    const uint32_t *cells[BOX_INDEX_MAX_POINTS];
    static const uint32_t no_cell[2] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t cell = cell_at(index->down, points[i].y) * index->across.cells +
                      cell_at(index->across, points[i].x);
        cells[i] = index->count > 0 ? &index->cell_starts[cell] : no_cell;
        __builtin_prefetch(cells[i]);
    }
    for (size_t i = 0; index->count > 0 && i < count; i++)
        __builtin_prefetch(&index->listings[cells[i][0]]);
    found->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct bounds near = {points[i].x, points[i].y, points[i].x, points[i].y};
        size_t listed = cells[i][1] - cells[i][0];
        if (listed > CROWDED_CELL)
            box_index_search(context, index, &near, 1, found);
        else if (make_room(found, listed))
            found->count =
                add_listed(index, cells[i][0], cells[i][1], near, found->items, found->count);
        ends[i] = (uint32_t)found->count;
    }
    return !found->out_of_memory && found->count <= UINT32_MAX;
}

double box_index_spacing(const struct box_index *index)
{
    struct bounds all = index->extent;
    double spacing =
        fmax(all.right - all.left, all.bottom - all.top) / sqrt((double)index->count + 1);
    return isnormal(spacing) && spacing > 0 ? spacing : 1;
}
