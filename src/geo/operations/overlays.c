/* Shapes as sets of points: what they share, and what they do not. */
#include "geo/operations/operation.h"

#include <stdlib.h>

enum overlay {
    INTERSECTION,
    UNION,
    DIFFERENCE,
    SYMMETRIC_DIFFERENCE,
};

static const struct {
    GEOSGeometry *(*exact)(GEOSContextHandle_t, const GEOSGeometry *, const GEOSGeometry *);
    GEOSGeometry *(*on_grid)(GEOSContextHandle_t, const GEOSGeometry *, const GEOSGeometry *,
                             double);
} overlays[] = {
    [INTERSECTION] = {GEOSIntersection_r, GEOSIntersectionPrec_r},
    [UNION] = {GEOSUnion_r, GEOSUnionPrec_r},
    [DIFFERENCE] = {GEOSDifference_r, GEOSDifferencePrec_r},
    [SYMMETRIC_DIFFERENCE] = {GEOSSymDifference_r, GEOSSymDifferencePrec_r},
};

/* What an overlay with an empty shape is, as PostGIS has it; NULL if neither is empty. */
static const struct wkb *trivial_result(const struct operation_call *call)
{
    const struct operand *a = &call->shapes[0];
    const struct operand *b = &call->shapes[1];
    if (b->held->vertex_count == 0)
        return call->variant == INTERSECTION ? &b->wkb : &a->wkb;
    if (a->held->vertex_count == 0)
        return call->variant == INTERSECTION || call->variant == DIFFERENCE ? &a->wkb : &b->wkb;
    return NULL;
}

static enum status overlay(struct operation_call *call)
{
    double grid = operation_number_or(call, 0, 0);
    enum status status = operation_need_grid(call, grid);
    const struct wkb *trivial = trivial_result(call);
    if (status || trivial)
        return status ? status : operation_give_copy(call, trivial);
    GEOSContextHandle_t geos = call->context.geos;
    const GEOSGeometry *a = operation_shape(call, 0);
    const GEOSGeometry *b = operation_shape(call, 1);
    return operation_give_made(call,
                               grid > 0 ? overlays[call->variant].on_grid(geos, a, b, grid)
                                        : overlays[call->variant].exact(geos, a, b),
                               WKB_Z);
}

static enum status unary_union(struct operation_call *call)
{
    double grid = operation_number_or(call, 0, 0);
    enum status status = operation_need_grid(call, grid);
    if (status || call->shapes[0].held->vertex_count == 0)
        return status ? status : operation_give_copy(call, &call->shapes[0].wkb);
    GEOSContextHandle_t geos = call->context.geos;
    const GEOSGeometry *shape = operation_shape(call, 0);
    return operation_give_made(
        call, grid > 0 ? GEOSUnaryUnionPrec_r(geos, shape, grid) : GEOSUnaryUnion_r(geos, shape),
        WKB_Z);
}

static int by_bytes(const void *one, const void *other)
{
    const struct wkb *a = one;
    const struct wkb *b = other;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->length);
}

/* Sorted, so that not even the last digit of an aggregate depends on the order of its rows. */
static enum status union_of_list(struct operation_call *call)
{
    if (call->list_count == 0)
        return operation_give_null(call);
    qsort(call->list, call->list_count, sizeof *call->list, by_bytes);
    GEOSGeometry *all = NULL;
    enum status status =
        shape_build_collection(&call->context, call->list, call->list_count, &all, call->error);
    if (!status)
        status = operand_check(&call->context, all, OPERAND_VALID_PARTS, call->error);
    if (!status)
        status = operation_give_made(call, GEOSUnaryUnion_r(call->context.geos, all), WKB_Z);
    shape_free(&call->context, all);
    return status;
}

static enum status union_of(struct operation_call *call)
{
    return call->shape_count ? overlay(call) : union_of_list(call);
}

const struct operation overlay_operations[] = {
    {"ST_Intersection", "vv vvd", GIVES_SHAPE, INTERSECTION, overlay},
    {"ST_Union", "vv vvd l", GIVES_SHAPE, UNION, union_of},
    {"ST_Difference", "vv vvd", GIVES_SHAPE, DIFFERENCE, overlay},
    {"ST_SymDifference", "vv vvd", GIVES_SHAPE, SYMMETRIC_DIFFERENCE, overlay},
    {"ST_UnaryUnion", "p pd", GIVES_SHAPE, 0, unary_union},
    {0},
};
