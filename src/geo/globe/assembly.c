#include "geo/globe/assembly.h"

#include "base/array.h"

#include <stdlib.h>

GEOSGeometry *assembly_check(struct assembly *assembly, GEOSGeometry *made)
{
    if (!made && !assembly->status)
        assembly->status = geo_failure(assembly->context, assembly->error);
    return made;
}

void assembly_add_point(struct assembly *assembly, struct assembly_points *points, struct xy point)
{
    if (assembly->status)
        return;
    if (points->count == OUTLINE_MAX_VERTICES)
        assembly->status =
            error_set(assembly->error, STATUS_LIMIT, "the result would have more than %d vertices",
                      OUTLINE_MAX_VERTICES);
    else if (!ARRAY_RESERVE(points->items, points->capacity, points->count + 1))
        assembly->status = error_no_memory(assembly->error);
    else
        points->items[points->count++] = point;
}

GEOSGeometry *assembly_path(struct assembly *assembly, struct assembly_points *points,
                            enum path_kind kind)
{
    GEOSContextHandle_t geos = assembly->context->geos;
    /* Repeated points have been dropped, and GEOS cannot make a path that is too short. */
    size_t fewest = kind >= PATH_SHELL ? 4 : kind == PATH_LINE ? 2 : 1;
    while (!assembly->status && points->count > 0 && points->count < fewest)
        assembly_add_point(assembly, points, points->items[0]);
    GEOSCoordSequence *sequence =
        assembly->status ? NULL
                         : GEOSCoordSeq_copyFromBuffer_r(geos, (const double *)points->items,
                                                         (unsigned)points->count, 0, 0);
    free(points->items);
    *points = (struct assembly_points){0};
    GEOSGeometry *(*make)(GEOSContextHandle_t, GEOSCoordSequence *) =
        kind == PATH_POINT  ? GEOSGeom_createPoint_r
        : kind == PATH_LINE ? GEOSGeom_createLineString_r
                            : GEOSGeom_createLinearRing_r;
    return assembly_check(assembly, sequence ? make(geos, sequence) : NULL);
}

void assembly_add(struct assembly *assembly, struct assembly_parts *parts, GEOSGeometry *shape)
{
    if (!assembly->status && !ARRAY_RESERVE(parts->items, parts->capacity, parts->count + 1))
        assembly->status = error_no_memory(assembly->error);
    if (assembly->status)
        shape_free(assembly->context, shape);
    else
        parts->items[parts->count++] = shape;
}

void assembly_add_parts(struct assembly *assembly, struct assembly_parts *parts,
                        GEOSGeometry *shape, int type)
{
    GEOSContextHandle_t geos = assembly->context->geos;
    for (int i = 0; !assembly->status && i < GEOSGetNumGeometries_r(geos, shape); i++) {
        const GEOSGeometry *part = GEOSGetGeometryN_r(geos, shape, i);
        if (GEOSGeomTypeId_r(geos, part) == type && !GEOSisEmpty_r(geos, part))
            assembly_add(assembly, parts, assembly_check(assembly, GEOSGeom_clone_r(geos, part)));
    }
    shape_free(assembly->context, shape);
}

GEOSGeometry *assembly_collect(struct assembly *assembly, struct assembly_parts *parts, int type)
{
    GEOSContextHandle_t geos = assembly->context->geos;
    unsigned count = (unsigned)parts->count;
    GEOSGeometry *whole = NULL;
    if (assembly->status)
        for (size_t i = 0; i < count; i++)
            shape_free(assembly->context, parts->items[i]);
    else if (type == GEOS_POLYGON)
        whole = count ? GEOSGeom_createPolygon_r(geos, parts->items[0], parts->items + 1, count - 1)
                      : GEOSGeom_createEmptyPolygon_r(geos);
    else
        whole = GEOSGeom_createCollection_r(geos, type, parts->items, count);
    free(parts->items);
    *parts = (struct assembly_parts){0};
    return assembly_check(assembly, whole);
}

GEOSGeometry *assembly_gather(struct assembly *assembly, struct assembly_parts *parts, int type)
{
    if (assembly->status || parts->count != 1)
        return assembly_collect(assembly, parts, type);
    GEOSGeometry *only = parts->items[0];
    free(parts->items);
    *parts = (struct assembly_parts){0};
    return only;
}

GEOSGeometry *assembly_overlay(struct assembly *assembly,
                               GEOSGeometry *(*operation)(GEOSContextHandle_t, const GEOSGeometry *,
                                                          const GEOSGeometry *),
                               GEOSGeometry *a, GEOSGeometry *b)
{
    GEOSGeometry *made = assembly->status ? NULL : operation(assembly->context->geos, a, b);
    shape_free(assembly->context, a);
    shape_free(assembly->context, b);
    return assembly_check(assembly, made);
}

// NOLINTNEXTLINE(readability-non-const-parameter): GEOS fixes the signature
static int move_east(double *x, double *y, void *turns)
{
    (void)y;
    *x += 360.0 * *(int *)turns;
    return 1;
}

GEOSGeometry *assembly_repeat(struct assembly *assembly, const GEOSGeometry *shape, int turns)
{
    if (assembly->status)
        return NULL;
    return assembly_check(
        assembly, GEOSGeom_transformXY_r(assembly->context->geos, shape, move_east, &turns));
}
