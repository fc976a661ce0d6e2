/* A grid over one polygon's box that remembers where points were found to be. Cells that no edge
 * comes near are all on one side as far as they adjoin, so one answer from GEOS serves them all. A
 * cell with just one edge or corner has an inside and an outside part, which GEOS tells apart. */
#pragma once

#include "geo/figure.h"
#include "geo/topology.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    MASK_SIDE = 64,
    SUMMARY_SIDE = 16,
    SUMMARY_STEP = MASK_SIDE / SUMMARY_SIDE,
    MASK_NEAR_EDGE = PLACE_INSIDE | PLACE_OUTSIDE,
};

/* Apart from the mask, so that one fetch from memory finds a point's cell and the next reads it. */
struct mask_frame {
    struct xy origin, scale;
};

struct cell_mask {
    struct mask_row {
        _Atomic uint64_t inside, outside; /* a cell near an edge has both */
    } rows[MASK_SIDE];
    const struct xy *vertices;      /* of the rings, with the inside to the left of each edge */
    uint16_t row_starts[MASK_SIDE]; /* in `edges` */
    uint16_t edges[];               /* for each cell near any, where its first edge starts */
};

/* What a mask knew of larger cells, in few enough bytes to stay in the processor's cache. All zeros
 * knows nothing. */
struct mask_summary {
    _Atomic uint32_t rows[SUMMARY_SIDE]; /* a bit for each that is inside, then for each outside */
};

struct mask_cell {
    unsigned column, row;
};

static inline struct mask_frame mask_frame_of(struct bounds box)
{
    struct xy scale = {MASK_SIDE / (box.right - box.left), MASK_SIDE / (box.bottom - box.top)};
    return (struct mask_frame){{box.left, box.top}, scale};
}

/* For a valid polygon or multipolygon. The caller frees it. NULL if there can be none. */
struct cell_mask *cell_mask_create(struct geo_context *context, const GEOSGeometry *polygons,
                                   struct mask_frame frame);

static inline unsigned cell_mask_step(double cells)
{
    cells = cells < MASK_SIDE - 1 ? cells : MASK_SIDE - 1;
    return (unsigned)(cells > 0 ? cells : 0);
}

/* For a point in the box. */
static inline struct mask_cell mask_cell_at(struct mask_frame frame, struct xy point)
{
    return (struct mask_cell){cell_mask_step((point.x - frame.origin.x) * frame.scale.x),
                              cell_mask_step((point.y - frame.origin.y) * frame.scale.y)};
}

/* PLACE_INSIDE, PLACE_OUTSIDE, MASK_NEAR_EDGE, or 0 if it is not known yet. Any thread may ask this
 * and the next, even while another teaches. */
static inline unsigned cell_mask_read(const struct cell_mask *mask, struct mask_cell cell)
{
    const struct mask_row *row = &mask->rows[cell.row];
    uint64_t inside = atomic_load_explicit(&row->inside, memory_order_relaxed) >> cell.column & 1;
    uint64_t outside = atomic_load_explicit(&row->outside, memory_order_relaxed) >> cell.column & 1;
    return (unsigned)(inside * PLACE_INSIDE + outside * PLACE_OUTSIDE);
}

/* The enum topology_place of a point of that cell, or 0 if the mask cannot tell. */
unsigned cell_mask_locate(struct geo_context *context, const struct cell_mask *mask,
                          struct mask_cell cell, struct xy point);

/* On any thread. */
void cell_mask_summarise(const struct cell_mask *mask, struct mask_summary *summary);

/* As cell_mask_locate. */
static inline unsigned mask_summary_read(const struct mask_summary *summary, struct mask_cell cell)
{
    uint32_t row =
        atomic_load_explicit(&summary->rows[cell.row / SUMMARY_STEP], memory_order_relaxed);
    row >>= cell.column / SUMMARY_STEP;
    return (row & 1) * PLACE_INSIDE + (row >> SUMMARY_SIDE & 1) * PLACE_OUTSIDE;
}

/* Where some point of that cell is. For one thread at a time. */
void cell_mask_teach(struct cell_mask *mask, struct mask_cell cell, bool is_inside);
