#include "geo/index/cell_mask.h"

#include <stdlib.h>
#include <string.h>

enum {
    AND_NEXT_EDGE = 1 << 14, /* a bit: the cell has a corner, or both its sides */
    SEVERAL_EDGES = UINT16_MAX,
    MAX_KEPT_VERTICES = 2000, /* with more, few cells have only one edge */
};

/* In cells, and far more than any rounding of a place on the grid. */
static const double margin = 1e-6;

struct drawing {
    struct mask_frame frame;
    struct xy *vertices;
    size_t count;
    bool keeps_vertices;
    uint64_t near_edge[MASK_SIDE];
    uint16_t edges[MASK_SIDE][MASK_SIDE]; /* set only where near one */
};

static struct xy on_grid(struct mask_frame frame, struct xy point)
{
    return (struct xy){(point.x - frame.origin.x) * frame.scale.x,
                       (point.y - frame.origin.y) * frame.scale.y};
}

static void draw_run(struct drawing *drawing, unsigned row, double from, double to, uint16_t edge)
{
    unsigned last = cell_mask_step((from < to ? to : from) + margin);
    for (unsigned column = cell_mask_step((from < to ? from : to) - margin); column <= last;
         column++) {
        uint16_t *known = &drawing->edges[row][column];
        if (!(drawing->near_edge[row] >> column & 1))
            *known = edge;
        else
            *known = *known + 1 == edge && edge != SEVERAL_EDGES ? *known | AND_NEXT_EDGE
                                                                 : SEVERAL_EDGES;
        drawing->near_edge[row] |= UINT64_C(1) << column;
    }
}

/* Marks the cells that it comes within the margin of. */
static void draw_edge(struct drawing *drawing, size_t start)
{
    struct xy a = on_grid(drawing->frame, drawing->vertices[start]);
    struct xy b = on_grid(drawing->frame, drawing->vertices[start + 1]);
    struct xy low = a.y < b.y ? a : b;
    struct xy high = a.y < b.y ? b : a;
    double height = high.y - low.y;
    uint16_t edge = drawing->keeps_vertices ? (uint16_t)start : SEVERAL_EDGES;
    unsigned last = cell_mask_step(high.y + margin);
    for (unsigned row = cell_mask_step(low.y - margin); row <= last; row++) {
        double before = row - margin - low.y;
        double through = row + 1 + margin - low.y;
        double from = before > 0 && height > 0 ? fmin(before / height, 1) : 0;
        double to = through < height && height > 0 ? through / height : 1;
        draw_run(drawing, row, low.x + (high.x - low.x) * from, low.x + (high.x - low.x) * to,
                 edge);
    }
}

static bool draw_ring(struct geo_context *context, struct drawing *drawing,
                      const GEOSGeometry *ring, bool is_hole)
{
    int count = ring ? GEOSGeomGetNumPoints_r(context->geos, ring) : -1;
    if (count <= 0)
        return count == 0;
    const GEOSCoordSequence *sequence = GEOSGeom_getCoordSeq_r(context->geos, ring);
    struct xy *points = drawing->vertices + drawing->count;
    char turns_left = 0;
    if (!GEOSCoordSeq_copyToBuffer_r(context->geos, sequence, (double *)points, 0, 0) ||
        !GEOSCoordSeq_isCCW_r(context->geos, sequence, &turns_left))
        return false;
    for (int i = 0; (turns_left != 0) == is_hole && i < count / 2; i++) {
        struct xy first = points[i];
        points[i] = points[count - 1 - i];
        points[count - 1 - i] = first;
    }
    for (size_t i = 0; i + 1 < (size_t)count; i++)
        draw_edge(drawing, drawing->count + i);
    drawing->count += (size_t)count;
    return true;
}

static struct cell_mask *pack(const struct drawing *drawing)
{
    size_t cells = 0;
    for (size_t row = 0; row < MASK_SIDE; row++)
        cells += (size_t)__builtin_popcountll(drawing->near_edge[row]);
    size_t head = sizeof(struct cell_mask) + cells * sizeof(uint16_t);
    head += -head % sizeof(struct xy);
    size_t tail = drawing->keeps_vertices ? drawing->count * sizeof(struct xy) : 0;
    struct cell_mask *mask = malloc(head + tail);
    if (!mask)
        return NULL;
    mask->vertices = memcpy((char *)mask + head, drawing->vertices, tail);
    uint16_t at = 0;
    for (size_t row = 0; row < MASK_SIDE; row++) {
        atomic_init(&mask->rows[row].inside, drawing->near_edge[row]);
        atomic_init(&mask->rows[row].outside, drawing->near_edge[row]);
        mask->row_starts[row] = at;
        for (uint64_t rest = drawing->near_edge[row]; rest; rest &= rest - 1)
            mask->edges[at++] = drawing->edges[row][__builtin_ctzll(rest)];
    }
    return mask;
}

struct cell_mask *cell_mask_create(struct geo_context *context, const GEOSGeometry *polygons,
                                   struct mask_frame frame)
{
    GEOSContextHandle_t geos = context->geos;
    int count = GEOSGetNumCoordinates_r(geos, polygons);
    if (count <= 0 || !isnormal(frame.scale.x) || !isnormal(frame.scale.y))
        return NULL;
    struct drawing drawing = {.frame = frame,
                              .vertices = calloc((size_t)count, sizeof(struct xy)),
                              .keeps_vertices = count <= MAX_KEPT_VERTICES};
    bool drawn = drawing.vertices != NULL;
    for (int i = 0; drawn && i < GEOSGetNumGeometries_r(geos, polygons); i++) {
        const GEOSGeometry *polygon = GEOSGetGeometryN_r(geos, polygons, i);
        drawn = draw_ring(context, &drawing, GEOSGetExteriorRing_r(geos, polygon), false);
        for (int j = 0; drawn && j < GEOSGetNumInteriorRings_r(geos, polygon); j++)
            drawn = draw_ring(context, &drawing, GEOSGetInteriorRingN_r(geos, polygon, j), true);
    }
    struct cell_mask *mask = drawn ? pack(&drawing) : NULL;
    free(drawing.vertices);
    return mask;
}

static uint64_t near_edge(const struct cell_mask *mask, unsigned row)
{
    return atomic_load_explicit(&mask->rows[row].inside, memory_order_relaxed) &
           atomic_load_explicit(&mask->rows[row].outside, memory_order_relaxed);
}

/* PLACE_INSIDE to the left of the edge's line, PLACE_OUTSIDE to its right, and 0 on it. */
static unsigned side_of(struct geo_context *context, const struct xy ends[2], struct xy point)
{
    int turn = GEOSOrientationIndex_r(context->geos, ends[0].x, ends[0].y, ends[1].x, ends[1].y,
                                      point.x, point.y);
    /* 1 is to the left, though the comment in geos_c.h has it the other way round. */
    return turn == 1 ? PLACE_INSIDE : turn == -1 ? PLACE_OUTSIDE : 0;
}

void cell_mask_summarise(const struct cell_mask *mask, struct mask_summary *summary)
{
    for (size_t row = 0; row < SUMMARY_SIDE; row++) {
        uint64_t inside = UINT64_MAX;
        uint64_t outside = UINT64_MAX;
        for (size_t i = row * SUMMARY_STEP; i < (row + 1) * SUMMARY_STEP; i++) {
            uint64_t in = atomic_load_explicit(&mask->rows[i].inside, memory_order_relaxed);
            uint64_t out = atomic_load_explicit(&mask->rows[i].outside, memory_order_relaxed);
            inside &= in & ~out;
            outside &= out & ~in;
        }
        const uint64_t block = (1U << SUMMARY_STEP) - 1;
        uint32_t bits = 0;
        for (size_t column = 0; column < SUMMARY_SIDE; column++)
            bits |= (uint32_t)((inside >> column * SUMMARY_STEP & block) == block) << column |
                    (uint32_t)((outside >> column * SUMMARY_STEP & block) == block)
                        << (SUMMARY_SIDE + column);
        atomic_store_explicit(&summary->rows[row], bits, memory_order_relaxed);
    }
}

unsigned cell_mask_locate(struct geo_context *context, const struct cell_mask *mask,
                          struct mask_cell cell, struct xy point)
{
    unsigned place = cell_mask_read(mask, cell);
    if (place != MASK_NEAR_EDGE)
        return place;
    uint64_t before = near_edge(mask, cell.row) & ((UINT64_C(1) << cell.column) - 1);
    uint16_t edge = mask->edges[mask->row_starts[cell.row] + __builtin_popcountll(before)];
    if (edge == SEVERAL_EDGES)
        return 0;
    const struct xy *ends = &mask->vertices[edge & ~AND_NEXT_EDGE];
    unsigned side = side_of(context, ends, point);
    unsigned next_side = edge & AND_NEXT_EDGE ? side_of(context, ends + 1, point) : side;
    if (side == next_side || !side || !next_side)
        return side & next_side;
    /* Between the two edges' lines is outside a convex corner, and inside any other. */
    unsigned corner = side_of(context, ends, ends[2]);
    return corner ? corner ^ MASK_NEAR_EDGE : 0;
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
    region[row] = widen(seeds, ~near_edge(mask, row));
    while (waiting) {
        row = (unsigned)__builtin_ctzll(waiting);
        waiting &= waiting - 1;
        for (unsigned next = row ? row - 1 : 1; next <= row + 1 && next < MASK_SIDE; next += 2) {
            uint64_t gained = region[row] & ~near_edge(mask, next) & ~region[next];
            if (!gained)
                continue;
            region[next] |= widen(gained, ~near_edge(mask, next));
            waiting |= UINT64_C(1) << next;
        }
    }
}

void cell_mask_teach(struct cell_mask *mask, struct mask_cell cell, bool is_inside)
{
    uint64_t bit = UINT64_C(1) << cell.column;
    if (cell_mask_read(mask, cell))
        return;
    uint64_t region[MASK_SIDE] = {0};
    flood(mask, region, cell.row, bit);
    for (size_t i = 0; i < MASK_SIDE; i++) {
        _Atomic uint64_t *known = is_inside ? &mask->rows[i].inside : &mask->rows[i].outside;
        if (region[i])
            atomic_store_explicit(known,
                                  atomic_load_explicit(known, memory_order_relaxed) | region[i],
                                  memory_order_relaxed);
    }
}
