#include "geo/index/cell_mask.h"

#include <stdlib.h>

/* In cells, and far more than any rounding of a place on the grid. */
static const double margin = 1e-6;

static void mark_piece(struct cell_mask *mask, struct xy a, struct xy b)
{
    unsigned left = cell_mask_step((a.x < b.x ? a.x : b.x) - margin);
    unsigned right = cell_mask_step((a.x < b.x ? b.x : a.x) + margin);
    unsigned bottom = cell_mask_step((a.y < b.y ? b.y : a.y) + margin);
    uint64_t columns = (UINT64_MAX << left) & (UINT64_MAX >> (MASK_SIDE - 1 - right));
    for (unsigned row = cell_mask_step((a.y < b.y ? a.y : b.y) - margin); row <= bottom; row++)
        mask->near_edge[row] |= columns;
}

/* In pieces less than a cell high, whose boxes hold little else. */
static void mark_edge(struct cell_mask *mask, struct xy from, struct xy to)
{
    struct xy step = xy_minus(to, from);
    int pieces = (int)(2 * fabs(step.y)) + 1;
    step = (struct xy){step.x / pieces, step.y / pieces};
    for (int i = 0; i < pieces; i++)
        mark_piece(mask, (struct xy){from.x + step.x * i, from.y + step.y * i},
                   (struct xy){from.x + step.x * (i + 1), from.y + step.y * (i + 1)});
}

static bool mark_ring(struct geo_context *context, struct cell_mask *mask, const GEOSGeometry *ring)
{
    int count = ring ? GEOSGeomGetNumPoints_r(context->geos, ring) : -1;
    if (count <= 0)
        return count == 0;
    struct xy *points = calloc((size_t)count, sizeof *points);
    bool copied = points && GEOSCoordSeq_copyToBuffer_r(context->geos,
                                                        GEOSGeom_getCoordSeq_r(context->geos, ring),
                                                        (double *)points, 0, 0);
    for (int i = 0; copied && i < count; i++) {
        points[i] = (struct xy){(points[i].x - mask->origin.x) * mask->scale.x,
                                (points[i].y - mask->origin.y) * mask->scale.y};
        if (i > 0)
            mark_edge(mask, points[i - 1], points[i]);
    }
    free(points);
    return copied;
}

struct cell_mask *cell_mask_create(struct geo_context *context, const GEOSGeometry *polygons,
                                   struct bounds box)
{
    GEOSContextHandle_t geos = context->geos;
    struct xy scale = {MASK_SIDE / (box.right - box.left), MASK_SIDE / (box.bottom - box.top)};
    struct cell_mask *mask =
        isnormal(scale.x) && isnormal(scale.y) ? calloc(1, sizeof *mask) : NULL;
    if (!mask)
        return NULL;
    mask->origin = (struct xy){box.left, box.top};
    mask->scale = scale;
    bool marked = true;
    for (int i = 0; marked && i < GEOSGetNumGeometries_r(geos, polygons); i++) {
        const GEOSGeometry *polygon = GEOSGetGeometryN_r(geos, polygons, i);
        marked = mark_ring(context, mask, GEOSGetExteriorRing_r(geos, polygon));
        for (int j = 0; marked && j < GEOSGetNumInteriorRings_r(geos, polygon); j++)
            marked = mark_ring(context, mask, GEOSGetInteriorRingN_r(geos, polygon, j));
    }
    if (marked)
        return mask;
    free(mask);
    return NULL;
}

/* The runs of `open` that hold a bit of `seeds`. */
static uint64_t widen(uint64_t seeds, uint64_t open)
{
    uint64_t up = seeds & open;
    uint64_t down = up;
    uint64_t open_up = open;
    uint64_t open_down = open;
    for (unsigned shift = 1; shift < MASK_SIDE; shift *= 2) {
        up |= open_up & (up << shift);
        open_up &= open_up << shift;
        down |= open_down & (down >> shift);
        open_down &= open_down >> shift;
    }
    return up | down;
}

static void flood(const struct cell_mask *mask, uint64_t region[MASK_SIDE], unsigned row,
                  uint64_t seeds)
{
    /* Rows whose neighbours have yet to hear of what they have gained. */
    uint64_t waiting = UINT64_C(1) << row;
    region[row] = widen(seeds, ~mask->near_edge[row]);
    while (waiting) {
        row = (unsigned)__builtin_ctzll(waiting);
        waiting &= waiting - 1;
        for (unsigned next = row ? row - 1 : 1; next <= row + 1 && next < MASK_SIDE; next += 2) {
            uint64_t gained = region[row] & ~mask->near_edge[next] & ~region[next];
            if (!gained)
                continue;
            region[next] |= widen(gained, ~mask->near_edge[next]);
            waiting |= UINT64_C(1) << next;
        }
    }
}

void cell_mask_teach(struct cell_mask *mask, struct xy point, bool is_inside)
{
    uint64_t cell = UINT64_C(1) << cell_mask_step((point.x - mask->origin.x) * mask->scale.x);
    unsigned row = cell_mask_step((point.y - mask->origin.y) * mask->scale.y);
    if (mask->near_edge[row] & cell)
        return;
    uint64_t region[MASK_SIDE] = {0};
    flood(mask, region, row, cell);
    for (size_t i = 0; i < MASK_SIDE; i++) {
        _Atomic uint64_t *known = is_inside ? &mask->rows[i].inside : &mask->rows[i].outside;
        if (region[i])
            atomic_store_explicit(known,
                                  atomic_load_explicit(known, memory_order_relaxed) | region[i],
                                  memory_order_relaxed);
    }
}
