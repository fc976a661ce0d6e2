/* Shapes that GEOS derives from one shape. */
#include "geo/operations/operation.h"

#include <stdlib.h>

enum derived {
    CENTROID,
    POINT_ON_SURFACE,
    CONVEX_HULL,
};

static enum status derive(struct operation_call *call)
{
    static const struct {
        GEOSGeometry *(*make)(GEOSContextHandle_t, const GEOSGeometry *);
        unsigned kept;
    } ways[] = {
        [CENTROID] = {GEOSGetCentroid_r, 0},
        [POINT_ON_SURFACE] = {GEOSPointOnSurface_r, 0},
        [CONVEX_HULL] = {GEOSConvexHull_r, WKB_Z},
    };
    if (call->variant == CONVEX_HULL && call->shapes[0].held->vertex_count == 0)
        return operation_give_copy(call, &call->shapes[0].wkb);
    return operation_give_made(
        call, ways[call->variant].make(call->context.geos, operation_shape(call, 0)),
        ways[call->variant].kept);
}

/* That of polygons must hold them whole, and not only their vertices. */
static enum status concave_hull(struct operation_call *call)
{
    struct operand *shape = &call->shapes[0];
    double ratio = call->numbers[0];
    unsigned has_holes = operation_number_or(call, 1, false) != 0;
    bool is_area = shape->wkb.type == WKB_POLYGON || shape->wkb.type == WKB_MULTIPOLYGON;
    enum status status = operation_need_range(call, ratio, 0, 1, "the ratio");
    if (!status && is_area)
        status = operand_hold(&call->context, shape, OPERAND_VALID, call->error);
    if (status)
        return status;
    GEOSContextHandle_t geos = call->context.geos;
    return operation_give_made(
        call,
        is_area ? GEOSConcaveHullOfPolygons_r(geos, shape->held->shape, ratio, false, has_holes)
                : GEOSConcaveHull_r(geos, shape->held->shape, ratio, has_holes),
        WKB_Z);
}

static enum status need_tolerance(struct operation_call *call)
{
    return operation_need_range(call, operation_number_or(call, 0, 0), 0, INFINITY,
                                "the tolerance");
}

static enum status add_simplified(struct operation_call *call, const GEOSGeometry *shape,
                                  unsigned kept, struct text *out)
{
    bool keeps_topology = call->variant;
    GEOSGeometry *made = (keeps_topology ? GEOSTopologyPreserveSimplify_r : GEOSSimplify_r)(
        call->context.geos, shape, call->numbers[0]);
    if (!made)
        return geo_failure(&call->context, call->error);
    call->is_null = GEOSisEmpty_r(call->context.geos, made) == 1;
    enum status status = shape_write(&call->context, made, kept, out, call->error);
    shape_free(&call->context, made);
    return status;
}

/* The vertices of a shape, which a copy of it names by their numbers. */
struct originals {
    struct wkb_vertex *vertices;
    size_t count;
};

static void add_numbered(const struct wkb_edit *edit, const struct wkb_path *path, struct text *out)
{
    struct originals *originals = (struct originals *)edit->context;
    for (size_t i = 0; i < path->count; i++) {
        struct wkb_vertex at = wkb_vertex_at(path, i);
        originals->vertices[originals->count] = at;
        at.z = (double)originals->count++;
        wkb_add_vertex(out, WKB_Z, at);
    }
}

/* A vertex that GEOS has made, where a ring came to cross itself, gets zeros. */
static void add_restored(const struct wkb_edit *edit, const struct wkb_path *path, struct text *out)
{
    const struct originals *originals = edit->context;
    for (size_t i = 0; i < path->count; i++) {
        struct wkb_vertex at = wkb_vertex_at(path, i);
        bool is_known = at.z >= 0 && at.z < (double)originals->count;
        struct wkb_vertex was = originals->vertices[is_known ? (size_t)at.z : 0];
        wkb_add_vertex(out, edit->extras,
                       was.x == at.x && was.y == at.y ? was
                                                      : (struct wkb_vertex){.x = at.x, .y = at.y});
    }
}

/* GEOS carries only a Z along, so that holds each vertex's number meanwhile. */
static enum status simplify_with_m(struct operation_call *call)
{
    const struct operand *given = &call->shapes[0];
    struct originals originals = {calloc(given->held->vertex_count, sizeof(struct wkb_vertex)), 0};
    if (!originals.vertices)
        return error_no_memory(call->error);
    struct text copy = {0};
    wkb_add_edited(&copy, &given->wkb, &(struct wkb_edit){WKB_Z, add_numbered, &originals, false});
    GEOSGeometry *numbered = NULL;
    enum status status = copy.failed ? error_no_memory(call->error)
                                     : shape_from_wkb(&call->context, copy.bytes, copy.length,
                                                      &numbered, call->error);
    copy.length = 0;
    struct wkb fewer;
    if (!status)
        status = add_simplified(call, numbered, WKB_Z, &copy);
    if (!status)
        status = wkb_open(copy.bytes, copy.length, &fewer, call->error);
    if (!status)
        wkb_add_edited(&call->out, &fewer,
                       &(struct wkb_edit){given->wkb.extras, add_restored, &originals, false});
    shape_free(&call->context, numbered);
    text_free(&copy);
    free(originals.vertices);
    return status;
}

static enum status simplify(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    enum status status = need_tolerance(call);
    if (status || call->shapes[0].held->vertex_count == 0)
        return status ? status : operation_give_copy(call, shape);
    return shape->extras & WKB_M
               ? simplify_with_m(call)
               : add_simplified(call, operation_shape(call, 0), shape->extras, &call->out);
}

static enum status remove_repeated(struct operation_call *call)
{
    enum status status = need_tolerance(call);
    return status ? status
                  : operation_give_made(call,
                                        GEOSRemoveRepeatedPoints_r(call->context.geos,
                                                                   operation_shape(call, 0),
                                                                   operation_number_or(call, 0, 0)),
                                        WKB_ZM);
}

static enum status snap(struct operation_call *call)
{
    enum status status = need_tolerance(call);
    return status ? status
                  : operation_give_made(call,
                                        GEOSSnap_r(call->context.geos, operation_shape(call, 0),
                                                   operation_shape(call, 1), call->numbers[0]),
                                        WKB_Z);
}

static enum status reduce_precision(struct operation_call *call)
{
    double size = call->numbers[0];
    enum status status = operation_need_range(call, size, 0, INFINITY, "the grid's size");
    if (!status)
        status = operation_need_grid(call, size);
    return status ? status
                  : operation_give_made(call,
                                        GEOSGeom_setPrecision_r(call->context.geos,
                                                                operation_shape(call, 0), size, 0),
                                        WKB_Z);
}

static enum status line_merge(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    if (call->shapes[0].held->vertex_count == 0)
        return operation_give_copy(call, shape);
    bool is_directed = operation_number_or(call, 0, false) != 0;
    return operation_give_made(call,
                               (is_directed ? GEOSLineMergeDirected_r : GEOSLineMerge_r)(
                                   call->context.geos, operation_shape(call, 0)),
                               WKB_Z);
}

static enum status voronoi(struct operation_call *call)
{
    struct operand *frame = &call->shapes[1];
    bool has_frame = call->shape_count > 1 && frame->wkb.bytes;
    enum status status = need_tolerance(call);
    if (!status && has_frame)
        status = operand_hold(&call->context, frame, OPERAND_BUILT, call->error);
    if (status)
        return status;
    if (call->shapes[0].held->vertex_count < 2) {
        wkb_add_empty(&call->out, WKB_COLLECTION, 0);
        return STATUS_OK;
    }
    return operation_give_made(call,
                               GEOSVoronoiDiagram_r(call->context.geos, operation_shape(call, 0),
                                                    has_frame ? frame->held->shape : NULL,
                                                    operation_number_or(call, 0, 0), 0),
                               0);
}

static enum status normalize(struct operation_call *call)
{
    GEOSGeometry *copy = GEOSGeom_clone_r(call->context.geos, operation_shape(call, 0));
    if (copy && GEOSNormalize_r(call->context.geos, copy) != 0) {
        shape_free(&call->context, copy);
        copy = NULL;
    }
    return operation_give_made(call, copy, WKB_ZM);
}

const struct operation processing_operations[] = {
    {"ST_Centroid", "p", GIVES_SHAPE, CENTROID, derive},
    {"ST_PointOnSurface", "p", GIVES_SHAPE, POINT_ON_SURFACE, derive},
    {"ST_ConvexHull", "g", GIVES_SHAPE, CONVEX_HULL, derive},
    {"ST_ConcaveHull", "gd gdb", GIVES_SHAPE, 0, concave_hull},
    {"ST_Simplify", "vd", GIVES_SHAPE, false, simplify},
    {"ST_SimplifyPreserveTopology", "pd", GIVES_SHAPE, true, simplify},
    {"ST_RemoveRepeatedPoints", "g gd", GIVES_SHAPE, 0, remove_repeated},
    {"ST_Snap", "ggd", GIVES_SHAPE, 0, snap},
    {"ST_ReducePrecision", "vd", GIVES_SHAPE, 0, reduce_precision},
    {"ST_LineMerge", "g gb", GIVES_SHAPE, 0, line_merge},
    {"ST_VoronoiPolygons", "g gd gdn", GIVES_SHAPE, 0, voronoi},
    {"ST_Normalize", "g", GIVES_SHAPE, 0, normalize},
    {0},
};
