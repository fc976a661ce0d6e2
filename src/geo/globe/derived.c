#include "geo/globe/derived.h"

#include "geo/globe/assembly.h"

#include <geodesic.h>

static GEOSGeometry *divide_path(struct assembly *assembly, const struct outline *outline,
                                 const struct outline_path *path, double metres)
{
    struct assembly_points points = {0};
    const struct outline_vertex *at = &outline->vertices[path->first];
    assembly_add_point(assembly, &points, at->degrees);
    for (; !assembly->status && !at->is_last; at = outline_next_corner(at)) {
        struct xy to = outline_next_corner(at)->degrees;
        struct geod_geodesicline line;
        geod_inverseline(&line, globe_geodesic(outline_earth(outline)), at->degrees.y,
                         at->degrees.x, to.y, to.x, 0);
        int pieces = (int)fmin(ceil(line.s13 / metres), OUTLINE_MAX_VERTICES + 1);
        for (int i = 1; !assembly->status && i < pieces; i++) {
            struct xy place;
            geod_position(&line, line.s13 * i / pieces, &place.y, &place.x, NULL);
            assembly_add_point(assembly, &points,
                               (struct xy){at->degrees.x == to.x ? to.x : place.x, place.y});
        }
        assembly_add_point(assembly, &points, to);
    }
    return assembly_path(assembly, &points, path->kind);
}

/* Walks the shape as it was read, and moves `*path` past those that came from it. */
static GEOSGeometry *divide(struct assembly *assembly, const GEOSGeometry *shape,
                            const struct outline *outline, const struct outline_path **path,
                            double metres)
{
    GEOSContextHandle_t geos = assembly->context->geos;
    int type = GEOSGeomTypeId_r(geos, shape);
    if (GEOSisEmpty_r(geos, shape))
        return assembly_check(assembly, GEOSGeom_clone_r(geos, shape));
    if (type < GEOS_POLYGON)
        return divide_path(assembly, outline, (*path)++, metres);
    struct assembly_parts parts = {0};
    if (type == GEOS_POLYGON)
        for (const struct outline_path *end = outline_next_part(outline, *path); *path < end;)
            assembly_add(assembly, &parts, divide_path(assembly, outline, (*path)++, metres));
    else
        for (int i = 0; i < GEOSGetNumGeometries_r(geos, shape); i++)
            assembly_add(
                assembly, &parts,
                divide(assembly, GEOSGetGeometryN_r(geos, shape, i), outline, path, metres));
    return assembly_collect(assembly, &parts, type);
}

enum status outline_segmentize(struct geo_context *context, const GEOSGeometry *shape,
                               const struct outline *outline, double metres, GEOSGeometry **divided,
                               struct error *error)
{
    *divided = NULL;
    if (!(metres > 0))
        return error_set(error, STATUS_INVALID, "the longest piece must be more than 0 metres");
    double angles = 0;
    for (const struct outline_vertex *at = outline->vertices;
         at < outline->vertices + outline->vertex_count; at++)
        angles += at->is_last ? 0 : xyz_angle(at->unit, at[1].unit);
    if (angles * GLOBE_LEAST_RADIUS / metres > OUTLINE_MAX_VERTICES)
        return error_set(error, STATUS_LIMIT,
                         "pieces of %.10g metres would give more than %d vertices", metres,
                         OUTLINE_MAX_VERTICES);
    struct assembly assembly = {context, error, STATUS_OK};
    const struct outline_path *path = outline->paths;
    *divided = divide(&assembly, shape, outline, &path, metres);
    return assembly.status;
}

// NOLINTNEXTLINE(readability-non-const-parameter): GEOS fixes the signature
static int shift(double *x, double *y, void *unused)
{
    (void)y;
    (void)unused;
    *x += *x < 0 ? 360 : *x > 180 ? -360 : 0;
    return 1;
}

enum status globe_shift_longitude(struct geo_context *context, const GEOSGeometry *shape,
                                  GEOSGeometry **shifted, struct error *error)
{
    *shifted = GEOSGeom_transformXY_r(context->geos, shape, shift, NULL);
    return *shifted ? STATUS_OK : geo_failure(context, error);
}
