/* Distances settle most cases. Where edges touch or cross, GEOS compares the two on the map. */
#include "geo/globe/covers.h"

#include "geo/globe/assembly.h"
#include "geo/globe/flatten.h"
#include "geo/globe/nearest.h"

#define TOLERANCE 1e-7 /* degrees, or about a centimetre */
#define MARGIN 0.05    /* metres */

static enum status covers_corners(struct outline *a, const struct outline *b, bool *covers,
                                  struct error *error)
{
    struct outline corner = {0};
    enum status status = STATUS_OK;
    *covers = true;
    for (const struct outline_path *path = b->paths; path < b->paths + b->path_count; path++)
        for (size_t i = path->first; !status && *covers && i < path->first + path->count; i++) {
            status = outline_of_point(b->vertices[i].degrees, a->edges, &corner, error);
            if (!status)
                status = outline_within(a, &corner, path->count == 1 ? GLOBE_TOUCHING : MARGIN,
                                        covers, error);
        }
    outline_free(&corner);
    return status;
}

/* With what is beside it across the antimeridian, and with all of a pole that it touches. */
static GEOSGeometry *widened(struct assembly *assembly, struct outline *outline)
{
    GEOSContextHandle_t geos = assembly->context->geos;
    struct assembly_parts parts = {0};
    GEOSGeometry *flat = NULL;
    assembly->status =
        outline_flatten(assembly->context, outline, TOLERANCE, &flat, assembly->error);
    struct globe_box box = {0};
    if (flat)
        GEOSGeom_getExtent_r(geos, flat, &box.west, &box.south, &box.east, &box.north);
    for (int side = -1; side <= 1; side += 2) {
        if ((side > 0 ? box.west : box.east) == -180 * side)
            assembly_add(assembly, &parts, assembly_repeat(assembly, flat, side));
        if ((side > 0 ? box.north : box.south) == 90 * side) {
            GEOSGeometry *pole = NULL;
            if (!assembly->status)
                assembly->status = shape_from_corners(assembly->context, -180, 90 * side, 180,
                                                      90 * side, &pole, assembly->error);
            assembly_add(assembly, &parts, pole);
        }
    }
    assembly_add(assembly, &parts, flat);
    GEOSGeometry *all = assembly_gather(assembly, &parts, GEOS_GEOMETRYCOLLECTION);
    GEOSGeometry *wide = all ? GEOSBuffer_r(geos, all, 4 * TOLERANCE, 2) : NULL;
    shape_free(assembly->context, all);
    return assembly_check(assembly, wide);
}

enum status outline_covers(struct geo_context *context, struct outline *a, struct outline *b,
                           bool *covers, struct error *error)
{
    if (b->vertex_count == 1)
        return outline_within(a, b, GLOBE_TOUCHING, covers, error);
    enum status status = outline_clear_inside(a, b, MARGIN, covers, error);
    if (status || *covers)
        return status;
    status = covers_corners(a, b, covers, error);
    if (status || !*covers || b->vertex_count == b->path_count)
        return status;
    struct assembly assembly = {context, error, STATUS_OK};
    GEOSGeometry *outer = widened(&assembly, a);
    GEOSGeometry *inner = NULL;
    status =
        assembly.status ? assembly.status : outline_flatten(context, b, TOLERANCE, &inner, error);
    char answer = status ? 0 : GEOSCovers_r(context->geos, outer, inner);
    *covers = answer == 1;
    shape_free(context, outer);
    shape_free(context, inner);
    return answer > 1 ? geo_failure(context, error) : status;
}
