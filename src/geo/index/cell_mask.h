/* A grid over one polygon's box that remembers where points were found to be. Cells that no edge
 * comes near are all on one side as far as they adjoin, so one answer from GEOS serves them all. */
#pragma once

#include "geo/figure.h"
#include "geo/topology.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    MASK_SIDE = 64,
};

struct cell_mask {
    struct xy origin, scale;
    struct mask_row {
        _Atomic uint64_t inside, outside;
    } rows[MASK_SIDE];
    uint64_t near_edge[MASK_SIDE];
};

/* For a polygon or several, with that box. The caller frees it. NULL if there can be none. */
struct cell_mask *cell_mask_create(struct geo_context *context, const GEOSGeometry *polygons,
                                   struct bounds box);

static inline unsigned cell_mask_step(double cells)
{
    return cells >= MASK_SIDE ? MASK_SIDE - 1 : cells > 0 ? (unsigned)cells : 0;
}

/* For a point in the box: an enum topology_place, or 0 if that is not known. Any thread may ask,
 * even while another teaches. */
static inline unsigned cell_mask_locate(const struct cell_mask *mask, struct xy point)
{
    unsigned column = cell_mask_step((point.x - mask->origin.x) * mask->scale.x);
    const struct mask_row *row =
        &mask->rows[cell_mask_step((point.y - mask->origin.y) * mask->scale.y)];
    uint64_t inside = atomic_load_explicit(&row->inside, memory_order_relaxed) >> column & 1;
    uint64_t outside = atomic_load_explicit(&row->outside, memory_order_relaxed) >> column & 1;
    return (unsigned)(inside * PLACE_INSIDE + outside * PLACE_OUTSIDE);
}

/* For a point in the box, and one thread at a time. */
void cell_mask_teach(struct cell_mask *mask, struct xy point, bool is_inside);
