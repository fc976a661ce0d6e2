#include "geo/topology.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum part {
    INTERIOR,
    BOUNDARY,
    EXTERIOR,
    PART_COUNT,
};

enum {
    NOTHING = -1, /* as a dimension */
    GEOS_FAILED = 2,
};

enum status topology_relate(struct geo_context *context, const GEOSGeometry *a,
                            const GEOSGeometry *b, struct topology_matrix *matrix,
                            struct error *error)
{
    char *cells = GEOSRelate_r(context->geos, a, b);
    if (!cells)
        return geo_failure(context, error);
    snprintf(matrix->cells, sizeof matrix->cells, "%s", cells);
    GEOSFree_r(context->geos, cells);
    return STATUS_OK;
}

struct extent {
    double low, high;
};

/* An extent of no length is all interior, as a point is. */
static enum part part_at(struct extent extent, double place)
{
    if (place < extent.low || place > extent.high)
        return EXTERIOR;
    return (place == extent.low) != (place == extent.high) ? BOUNDARY : INTERIOR;
}

static enum part part_just_after(struct extent extent, double place)
{
    return extent.low <= place && place < extent.high ? INTERIOR : EXTERIOR;
}

/* Along one axis, the four ends cut the line into points and the stretches after them. */
struct piece {
    enum part a, b;
    int dimension;
};

enum {
    PIECES = 8,
};

static void cut_axis(struct extent a, struct extent b, struct piece pieces[PIECES])
{
    const double ends[] = {a.low, a.high, b.low, b.high};
    for (size_t i = 0; i < PIECES / 2; i++) {
        pieces[2 * i] = (struct piece){part_at(a, ends[i]), part_at(b, ends[i]), 0};
        pieces[2 * i + 1] =
            (struct piece){part_just_after(a, ends[i]), part_just_after(b, ends[i]), 1};
    }
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static bool share_no_end(struct extent a, struct extent b)
{
    return a.low < a.high && b.low < b.high && a.low != b.low && a.low != b.high &&
           a.high != b.low && a.high != b.high;
}

static bool are_apart(struct extent a, struct extent b)
{
    return a.high < b.low || b.high < a.low;
}

static bool surrounds(struct extent a, struct extent b)
{
    return a.low < b.low && b.high < a.high;
}

/* A box is a product of two extents, and a cell of the plane is in the outer of its two parts. */
static struct topology_matrix relate_by_pieces(struct extent ax, struct extent ay, struct extent bx,
                                               struct extent by)
{
    struct piece across[PIECES];
    struct piece down[PIECES];
    cut_axis(ax, bx, across);
    cut_axis(ay, by, down);
    int dimensions[TOPOLOGY_CELLS];
    for (size_t i = 0; i < TOPOLOGY_CELLS; i++)
        dimensions[i] = NOTHING;
    for (const struct piece *x = across; x < across + PIECES; x++)
        for (const struct piece *y = down; y < down + PIECES; y++) {
            int cell = PART_COUNT * larger(x->a, y->a) + larger(x->b, y->b);
            dimensions[cell] = larger(dimensions[cell], x->dimension + y->dimension);
        }
    struct topology_matrix matrix = {0};
    for (size_t i = 0; i < TOPOLOGY_CELLS; i++)
        matrix.cells[i] = "F012"[dimensions[i] - NOTHING];
    return matrix;
}

struct topology_matrix topology_relate_boxes(struct xywh a, struct xywh b)
{
    struct extent ax = {a.x, a.x + a.w};
    struct extent ay = {a.y, a.y + a.h};
    struct extent bx = {b.x, b.x + b.w};
    struct extent by = {b.y, b.y + b.h};
    if (!share_no_end(ax, bx) || !share_no_end(ay, by))
        return relate_by_pieces(ax, ay, bx, by);
    if (are_apart(ax, bx) || are_apart(ay, by))
        return (struct topology_matrix){"FF2FF1212"};
    if (surrounds(ax, bx) && surrounds(ay, by))
        return (struct topology_matrix){"212FF1FF2"};
    if (surrounds(bx, ax) && surrounds(by, ay))
        return (struct topology_matrix){"2FF1FF212"};
    return (struct topology_matrix){"212101212"};
}

static int shared(const struct topology_matrix *matrix, enum part a, enum part b)
{
    char cell = matrix->cells[PART_COUNT * a + b];
    return cell == 'F' ? NOTHING : cell - '0';
}

const char *topology_name(const struct topology_matrix *matrix)
{
    int common = shared(matrix, INTERIOR, INTERIOR);
    int borders = shared(matrix, BOUNDARY, BOUNDARY);
    bool meets_border_of_a = larger(borders, shared(matrix, BOUNDARY, INTERIOR)) != NOTHING;
    bool meets_border_of_b = larger(borders, shared(matrix, INTERIOR, BOUNDARY)) != NOTHING;
    if (common == NOTHING)
        return meets_border_of_a || meets_border_of_b ? "touches" : "disjoint";
    int only_a = larger(shared(matrix, INTERIOR, EXTERIOR), shared(matrix, BOUNDARY, EXTERIOR));
    int only_b = larger(shared(matrix, EXTERIOR, INTERIOR), shared(matrix, EXTERIOR, BOUNDARY));
    if (only_a == NOTHING && only_b == NOTHING)
        return "equals";
    if (only_a == NOTHING)
        return meets_border_of_b ? "covered_by" : "inside";
    if (only_b == NOTHING)
        return meets_border_of_a ? "covers" : "contains";
    return common >= only_a && common >= only_b ? "overlaps" : "crosses";
}

enum status topology_read_pattern(const char *text, size_t length, struct topology_matrix *pattern,
                                  struct error *error)
{
    *pattern = (struct topology_matrix){0};
    for (size_t i = 0; length == TOPOLOGY_CELLS && i < length; i++)
        pattern->cells[i] = (char)toupper((unsigned char)text[i]);
    return strspn(pattern->cells, "TF*012") == TOPOLOGY_CELLS
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "a DE-9IM pattern is nine of T, F, *, 0, 1 and 2, such as 'T*F**F***'");
}

static enum status answer(const struct geo_context *context, char outcome, bool *holds,
                          struct error *error)
{
    *holds = outcome == 1;
    return outcome == GEOS_FAILED ? geo_failure(context, error) : STATUS_OK;
}

enum status topology_matches(struct geo_context *context, const struct topology_matrix *matrix,
                             const struct topology_matrix *pattern, bool *matches,
                             struct error *error)
{
    return answer(context, GEOSRelatePatternMatch_r(context->geos, matrix->cells, pattern->cells),
                  matches, error);
}

static char contains_properly(GEOSContextHandle_t geos, const GEOSGeometry *a,
                              const GEOSGeometry *b)
{
    return GEOSRelatePattern_r(geos, a, b, "T**FF*FF*");
}

#define BOTH_WAYS(x) {x, x}

enum {
    PLACE_COVERED = PLACE_INSIDE | PLACE_ON_BORDER,
};

const struct topology_predicate topology_predicates[] = {
    {"st_contains",
     GEOSContains_r,
     {GEOSPreparedContains_r, GEOSPreparedWithin_r},
     {0, PLACE_INSIDE},
     true},
    {"st_containsproperly",
     contains_properly,
     {GEOSPreparedContainsProperly_r, NULL},
     {0, PLACE_INSIDE},
     true},
    {"st_coveredby",
     GEOSCoveredBy_r,
     {GEOSPreparedCoveredBy_r, GEOSPreparedCovers_r},
     {PLACE_COVERED, 0},
     true},
    {"st_covers",
     GEOSCovers_r,
     {GEOSPreparedCovers_r, GEOSPreparedCoveredBy_r},
     {0, PLACE_COVERED},
     true},
    {"st_crosses", GEOSCrosses_r, BOTH_WAYS(GEOSPreparedCrosses_r), {0}, false},
    {"st_disjoint", GEOSDisjoint_r, BOTH_WAYS(GEOSPreparedDisjoint_r), BOTH_WAYS(PLACE_OUTSIDE),
     false},
    {"st_equals", GEOSEquals_r, {NULL}, {0}, true},
    {"st_intersects", GEOSIntersects_r, BOTH_WAYS(GEOSPreparedIntersects_r),
     BOTH_WAYS(PLACE_COVERED), true},
    {"st_overlaps", GEOSOverlaps_r, BOTH_WAYS(GEOSPreparedOverlaps_r), {0}, false},
    {"st_touches", GEOSTouches_r, BOTH_WAYS(GEOSPreparedTouches_r), BOTH_WAYS(PLACE_ON_BORDER),
     false},
    {"st_within",
     GEOSWithin_r,
     {GEOSPreparedWithin_r, GEOSPreparedContains_r},
     {PLACE_INSIDE, 0},
     true},
    {0},
};

enum status topology_test(struct geo_context *context, const struct topology_predicate *predicate,
                          const GEOSGeometry *a, const GEOSGeometry *b, bool *holds,
                          struct error *error)
{
    return answer(context, predicate->test(context->geos, a, b), holds, error);
}
