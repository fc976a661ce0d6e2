/* What can be read off a shape, valid or not. */
#include "geo/operations/operation.h"

enum ordinate {
    X,
    Y,
    Z,
    M,
};

static enum status ordinate(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    enum status status = operation_need_type(call, shape, WKB_POINT, "the shape");
    if (status)
        return status;
    struct wkb_path path = wkb_path_at(shape, 0);
    const unsigned needed[] = {[Z] = WKB_Z, [M] = WKB_M};
    if (path.count == 0 || (needed[call->variant] & ~shape->extras))
        return operation_give_null(call);
    struct wkb_vertex at = wkb_vertex_at(&path, 0);
    double value = (const double[]){at.x, at.y, at.z, at.m}[call->variant];
    /* Files mark a missing height or measure with NaN. */
    return call->variant >= Z && isnan(value) ? operation_give_null(call)
                                              : operation_give_number(call, value);
}

static enum status bound(struct operation_call *call)
{
    struct wkb_bounds bounds = wkb_bounds_of(&call->shapes[0].wkb);
    const double sides[] = {bounds.low.x, bounds.low.y, bounds.high.x, bounds.high.y};
    return bounds.low.x > bounds.high.x ? operation_give_null(call)
                                        : operation_give_number(call, sides[call->variant]);
}

static enum status envelope(struct operation_call *call)
{
    struct wkb_bounds bounds = wkb_bounds_of(&call->shapes[0].wkb);
    if (bounds.low.x > bounds.high.x)
        return operation_give_copy(call, &call->shapes[0].wkb);
    wkb_add_envelope(&call->out, bounds);
    return STATUS_OK;
}

static enum status expand(struct operation_call *call)
{
    struct wkb_bounds bounds = wkb_bounds_of(&call->shapes[0].wkb);
    if (bounds.low.x > bounds.high.x)
        return operation_give_copy(call, &call->shapes[0].wkb);
    struct xy by = {call->numbers[0], operation_number_or(call, 1, call->numbers[0])};
    bounds =
        (struct wkb_bounds){xy_minus(bounds.low, by), {bounds.high.x + by.x, bounds.high.y + by.y}};
    if (bounds.low.x > bounds.high.x || bounds.low.y > bounds.high.y)
        wkb_add_empty(&call->out, WKB_POLYGON, 0);
    else
        wkb_add_rectangle(&call->out, bounds);
    return STATUS_OK;
}

static enum status sql_mm_type(struct operation_call *call)
{
    static const char *const names[] = {
        "Point",           "LineString",   "Polygon",           "MultiPoint",
        "MultiLineString", "MultiPolygon", "GeometryCollection"};
    text_add(&call->out, "ST_%s", names[call->shapes[0].wkb.type - WKB_POINT]);
    return STATUS_OK;
}

static enum status ogc_type(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    text_add(&call->out, "%s%s", wkb_type_name(shape->type), shape->extras == WKB_M ? "M" : "");
    return STATUS_OK;
}

static int dimension_of(const struct wkb *shape)
{
    if (shape->type != WKB_COLLECTION)
        return (int)(shape->type - WKB_POINT) % WKB_TO_MULTI;
    int most = 0;
    for (struct wkb part = {0}; wkb_next_part(shape, &part);) {
        int own = dimension_of(&part);
        most = own > most ? own : most;
    }
    return most;
}

static enum status dimension(struct operation_call *call)
{
    return operation_give_number(call, dimension_of(&call->shapes[0].wkb));
}

static enum status all_vertices(struct operation_call *call)
{
    return operation_give_number(call, (double)wkb_vertex_count(&call->shapes[0].wkb));
}

static enum status line_vertices(struct operation_call *call)
{
    return call->shapes[0].wkb.type == WKB_LINE ? all_vertices(call) : operation_give_null(call);
}

static enum status is_empty(struct operation_call *call)
{
    return operation_give_number(call, wkb_vertex_count(&call->shapes[0].wkb) == 0);
}

static enum status is_closed(struct operation_call *call)
{
    bool closed = wkb_vertex_count(&call->shapes[0].wkb) > 0;
    for (struct wkb_walk walk = {0}; closed && wkb_walk_on(&call->shapes[0].wkb, &walk);)
        closed = wkb_path_is_closed(&walk.path) &&
                 (walk.path.count == 1 || wkb_vertex_at(&walk.path, 0).z ==
                                              wkb_vertex_at(&walk.path, walk.path.count - 1).z);
    return operation_give_number(call, closed);
}

/* From 1, or back from -1. */
static enum status give_vertex(struct operation_call *call, double place)
{
    const struct wkb *line = &call->shapes[0].wkb;
    if (line->type != WKB_LINE)
        return operation_give_null(call);
    struct wkb_path path = wkb_path_at(line, 0);
    double index = place < 0 ? (double)path.count + place : place - 1;
    if (index < 0 || index >= (double)path.count)
        return operation_give_null(call);
    wkb_add_point(&call->out, line->extras, wkb_vertex_at(&path, (size_t)index));
    return STATUS_OK;
}

static enum status point_n(struct operation_call *call)
{
    return give_vertex(call, call->numbers[0]);
}

static enum status end_point(struct operation_call *call)
{
    return give_vertex(call, -1);
}

/* Unlike the last, this takes any shape, as PostGIS's does. */
static enum status start_point(struct operation_call *call)
{
    for (struct wkb_walk walk = {0}; wkb_walk_on(&call->shapes[0].wkb, &walk);)
        if (walk.path.count > 0) {
            wkb_add_point(&call->out, walk.path.extras, wkb_vertex_at(&walk.path, 0));
            return STATUS_OK;
        }
    return operation_give_null(call);
}

static enum status give_ring(struct operation_call *call, size_t index)
{
    struct wkb_path ring = wkb_path_at(&call->shapes[0].wkb, index);
    wkb_add_head(&call->out, WKB_LINE, ring.extras);
    wkb_add_path(&call->out, &ring);
    return STATUS_OK;
}

static enum status exterior_ring(struct operation_call *call)
{
    return call->shapes[0].wkb.type == WKB_POLYGON ? give_ring(call, 0) : operation_give_null(call);
}

static enum status interior_ring(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    double place = call->numbers[0];
    return shape->type == WKB_POLYGON && place >= 1 && place < (double)wkb_count(shape)
               ? give_ring(call, (size_t)place)
               : operation_give_null(call);
}

static enum status hole_count(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    return shape->type == WKB_POLYGON
               ? operation_give_number(call, fmax(0, (double)wkb_count(shape) - 1))
               : operation_give_null(call);
}

const struct operation accessor_operations[] = {
    {"ST_X", "a", GIVES_NUMBER, X, ordinate},
    {"ST_Y", "a", GIVES_NUMBER, Y, ordinate},
    {"ST_Z", "a", GIVES_NUMBER, Z, ordinate},
    {"ST_M", "a", GIVES_NUMBER, M, ordinate},
    {"ST_XMin", "f", GIVES_NUMBER, 0, bound},
    {"ST_YMin", "f", GIVES_NUMBER, 1, bound},
    {"ST_XMax", "f", GIVES_NUMBER, 2, bound},
    {"ST_YMax", "f", GIVES_NUMBER, 3, bound},
    {"ST_Envelope", "f", GIVES_SHAPE, 0, envelope},
    {"ST_Expand", "fd fdd", GIVES_SHAPE, 0, expand},
    {"ST_GeometryType", "a", GIVES_TEXT, 0, sql_mm_type},
    {"GeometryType", "a", GIVES_TEXT, 0, ogc_type},
    {"ST_Dimension", "a", GIVES_INTEGER, 0, dimension},
    {"ST_NPoints", "a", GIVES_INTEGER, 0, all_vertices},
    {"ST_NumPoints", "a", GIVES_INTEGER, 0, line_vertices},
    {"ST_IsEmpty", "a", GIVES_TRUTH, 0, is_empty},
    {"ST_IsClosed", "a", GIVES_TRUTH, 0, is_closed},
    {"ST_PointN", "ai", GIVES_SHAPE, 0, point_n},
    {"ST_StartPoint", "a", GIVES_SHAPE, 0, start_point},
    {"ST_EndPoint", "a", GIVES_SHAPE, 0, end_point},
    {"ST_ExteriorRing", "a", GIVES_SHAPE, 0, exterior_ring},
    {"ST_InteriorRingN", "ai", GIVES_SHAPE, 0, interior_ring},
    {"ST_NumInteriorRings", "a", GIVES_INTEGER, 0, hole_count},
    {0},
};
