/* ST_Split. */
#include "geo/operations/operation.h"

#include <stdlib.h>

/* Takes the parts, unless one is NULL. NULL on failure. */
static GEOSGeometry *collect(struct geo_context *context, GEOSGeometry **parts, size_t count)
{
    bool has_all = true;
    for (size_t i = 0; i < count; i++)
        has_all &= parts[i] != NULL;
    if (has_all)
        return GEOSGeom_createCollection_r(context->geos, GEOS_GEOMETRYCOLLECTION, parts,
                                           (unsigned)count);
    for (size_t i = 0; i < count; i++)
        shape_free(context, parts[i]);
    return NULL;
}

/* The parts of `whole`, which it frees; with `inside`, only those that lie in that. */
static GEOSGeometry *parts_of(struct geo_context *context, GEOSGeometry *whole,
                              const GEOSGeometry *inside)
{
    GEOSContextHandle_t geos = context->geos;
    int total = whole ? GEOSGetNumGeometries_r(geos, whole) : -1;
    GEOSGeometry **parts =
        total < 0 ? NULL : (GEOSGeometry **)calloc((size_t)total + 1, sizeof(GEOSGeometry *));
    size_t count = 0;
    for (int i = 0; parts && i < total; i++) {
        const GEOSGeometry *part = GEOSGetGeometryN_r(geos, whole, i);
        GEOSGeometry *sample = inside ? GEOSPointOnSurface_r(geos, part) : NULL;
        int is_kept = !inside ? 1 : sample ? GEOSContains_r(geos, inside, sample) : -1;
        if (is_kept)
            parts[count++] = is_kept == 1 ? GEOSGeom_clone_r(geos, part) : NULL;
        shape_free(context, sample);
    }
    GEOSGeometry *collection = parts ? collect(context, parts, count) : NULL;
    free((void *)parts);
    shape_free(context, whole);
    return collection;
}

static GEOSGeometry *split_polygons(struct geo_context *context, const GEOSGeometry *polygons,
                                    const GEOSGeometry *blade)
{
    GEOSGeometry *rings = GEOSBoundary_r(context->geos, polygons);
    GEOSGeometry *edges = rings ? GEOSUnion_r(context->geos, rings, blade) : NULL;
    GEOSGeometry *faces =
        edges ? GEOSPolygonize_r(context->geos, (const GEOSGeometry *const[]){edges}, 1) : NULL;
    shape_free(context, rings);
    shape_free(context, edges);
    return parts_of(context, faces, polygons);
}

/* A point that was computed to be on a line is seldom exactly so. */
static GEOSGeometry *split_at_point(struct geo_context *context, const GEOSGeometry *line,
                                    const GEOSGeometry *point)
{
    const double rounding = 1e-9; /* of the line's length */
    GEOSContextHandle_t geos = context->geos;
    double distance = 0;
    double length = 0;
    if (!GEOSDistance_r(geos, line, point, &distance) || !GEOSLength_r(geos, line, &length))
        return NULL;
    double at = distance <= rounding * length ? GEOSProjectNormalized_r(geos, line, point) : 0;
    if (!(at > 0 && at < 1))
        return collect(context, (GEOSGeometry *[]){GEOSGeom_clone_r(geos, line)}, 1);
    return collect(context,
                   (GEOSGeometry *[]){GEOSLineSubstring_r(geos, line, 0, at),
                                      GEOSLineSubstring_r(geos, line, at, 1)},
                   2);
}

static enum status split_lines(struct operation_call *call, const GEOSGeometry *lines,
                               const GEOSGeometry *blade)
{
    struct geo_context *context = &call->context;
    bool is_area = GEOSGeom_getDimensions_r(context->geos, blade) == 2;
    GEOSGeometry *rings = is_area ? GEOSBoundary_r(context->geos, blade) : NULL;
    const GEOSGeometry *edges = is_area ? rings : blade;
    int overlaps = edges ? GEOSRelatePattern_r(context->geos, lines, edges, "1********") : -1;
    GEOSGeometry *pieces = overlaps ? NULL : GEOSDifference_r(context->geos, lines, edges);
    shape_free(context, rings);
    return overlaps == 1 ? operation_fail(call, "the blade runs along the line")
                         : operation_give_made(call, parts_of(context, pieces, NULL), WKB_Z);
}

static enum wkb_type simple_type(enum wkb_type type)
{
    return type > WKB_POLYGON && type != WKB_COLLECTION ? type - WKB_TO_MULTI : type;
}

static enum status split(struct operation_call *call)
{
    struct geo_context *context = &call->context;
    const GEOSGeometry *shape = operation_shape(call, 0);
    const GEOSGeometry *blade = operation_shape(call, 1);
    enum wkb_type type = call->shapes[0].wkb.type;
    enum wkb_type blade_type = call->shapes[1].wkb.type;
    if (call->shapes[0].held->vertex_count == 0 || call->shapes[1].held->vertex_count == 0)
        return operation_give_made(
            call, parts_of(context, GEOSGeom_clone_r(context->geos, shape), NULL), WKB_Z);
    if (type == WKB_LINE && blade_type == WKB_POINT)
        return operation_give_made(call, split_at_point(context, shape, blade), WKB_Z);
    if (simple_type(type) == WKB_POLYGON && simple_type(blade_type) == WKB_LINE)
        return operation_give_made(call, split_polygons(context, shape, blade), WKB_Z);
    if (simple_type(type) == WKB_LINE &&
        (simple_type(blade_type) == WKB_LINE || simple_type(blade_type) == WKB_POLYGON))
        return split_lines(call, shape, blade);
    return operation_fail(call, "a %s cannot be split by a %s", wkb_type_name(type),
                          wkb_type_name(blade_type));
}

const struct operation split_operations[] = {
    {"ST_Split", "vv", GIVES_SHAPE, 0, split},
    {0},
};
