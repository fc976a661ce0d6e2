/* No one projection keeps distances over a large shape. So each stretch of each path is buffered in
 * an azimuthal equidistant projection of its own, and the results are joined on the map. */
#include "geo/globe/assembly.h"
#include "geo/globe/derived.h"
#include "geo/globe/flatten.h"

#include <geodesic.h>
#include <inttypes.h>

enum {
    STRETCH_METRES = 150000, /* from its start, within which the scale is right to 1 in 10,000 */
};

struct buffering {
    struct assembly assembly;
    const struct outline *outline;
    double radius;
    int segments;
    double tolerance; /* degrees */
    struct outline piece;
    struct assembly_parts pieces;
};

static struct xy project(struct xy centre, struct xy place)
{
    double metres = 0;
    double azimuth = 0;
    geod_inverse(globe_geodesic(EARTH_SPHEROID), centre.y, centre.x, place.y, place.x, &metres,
                 &azimuth, NULL);
    return (struct xy){metres * sin(azimuth * DEGREE), metres * cos(azimuth * DEGREE)};
}

static int unproject(double *x, double *y, void *centre)
{
    const struct xy *from = centre;
    geod_direct(globe_geodesic(EARTH_SPHEROID), from->y, from->x, atan2(*x, *y) / DEGREE,
                hypot(*x, *y), y, x, NULL);
    return 1;
}

/* Takes the points. */
static void add_stretch(struct buffering *work, struct xy centre, struct assembly_points *points)
{
    struct assembly *assembly = &work->assembly;
    GEOSContextHandle_t geos = assembly->context->geos;
    GEOSGeometry *path =
        assembly_path(assembly, points, points->count > 1 ? PATH_LINE : PATH_POINT);
    GEOSGeometry *band = path ? GEOSBuffer_r(geos, path, work->radius, work->segments) : NULL;
    GEOSGeometry *on_globe = band ? GEOSGeom_transformXY_r(geos, band, unproject, &centre) : NULL;
    if (assembly_check(assembly, on_globe))
        assembly->status = outline_read(assembly->context, on_globe, EDGES_GEODESICS, &work->piece,
                                        assembly->error);
    GEOSGeometry *flat = NULL;
    if (!assembly->status)
        assembly->status = outline_flatten(assembly->context, &work->piece, work->tolerance, &flat,
                                           assembly->error);
    assembly_add_parts(assembly, &work->pieces, flat, GEOS_POLYGON);
    shape_free(assembly->context, path);
    shape_free(assembly->context, band);
    shape_free(assembly->context, on_globe);
}

static void add_path(struct buffering *work, const struct outline_vertex *at)
{
    do {
        struct xy centre = at->degrees;
        struct assembly_points points = {0};
        assembly_add_point(&work->assembly, &points, (struct xy){0, 0});
        for (bool is_far = false; !is_far && !at->is_last;) {
            at++;
            struct xy place = project(centre, at->degrees);
            is_far = xy_length(place) > STRETCH_METRES;
            if (is_far || !at->is_divider)
                assembly_add_point(&work->assembly, &points, place);
        }
        add_stretch(work, centre, &points);
    } while (!work->assembly.status && !at->is_last);
}

/* The border of a flat polygon, as lines: its boundary, less the cut where the polygon goes on at
 * the other side of the map, and less what runs along a pole. */
static GEOSGeometry *border_of(struct assembly *assembly, const GEOSGeometry *flat)
{
    GEOSContextHandle_t geos = assembly->context->geos;
    GEOSGeometry *border = assembly_check(assembly, GEOSBoundary_r(geos, flat));
    for (int side = -1; !assembly->status && side <= 1; side += 2) {
        border = assembly_overlay(assembly, GEOSDifference_r, border,
                                  assembly_repeat(assembly, flat, side));
        struct assembly_points ends = {0};
        assembly_add_point(assembly, &ends, (struct xy){-180, 90 * side});
        assembly_add_point(assembly, &ends, (struct xy){180, 90 * side});
        border = assembly_overlay(assembly, GEOSDifference_r, border,
                                  assembly_path(assembly, &ends, PATH_LINE));
    }
    return border;
}

static bool reaches_antimeridian(const struct outline *outline)
{
    for (size_t i = 0; i < outline->vertex_count; i++)
        if (fabs(outline->vertices[i].degrees.x) == 180)
            return true;
    return false;
}

/* Takes the polygons, and gives them in one valid shape. */
static GEOSGeometry *joined(struct assembly *assembly, struct assembly_parts *polygons)
{
    size_t count = polygons->count;
    GEOSGeometry *all = assembly_gather(assembly, polygons, GEOS_MULTIPOLYGON);
    if (!all || count < 2)
        return all;
    GEOSGeometry *one = assembly_check(assembly, GEOSUnaryUnion_r(assembly->context->geos, all));
    shape_free(assembly->context, all);
    return one;
}

static GEOSGeometry *flat_polygons(struct buffering *work)
{
    struct assembly *assembly = &work->assembly;
    struct assembly_parts polygons = {0};
    const struct outline *outline = work->outline;
    for (size_t i = 0; !assembly->status && i < outline->path_count; i++) {
        struct outline one = *outline;
        one.paths += i;
        if (one.paths->kind != PATH_SHELL)
            continue;
        one.path_count = (size_t)(outline_next_part(outline, one.paths) - one.paths);
        GEOSGeometry *flat = NULL;
        assembly->status =
            outline_flatten(assembly->context, &one, work->tolerance, &flat, assembly->error);
        assembly_add_parts(assembly, &polygons, flat, GEOS_POLYGON);
    }
    return joined(assembly, &polygons);
}

static GEOSGeometry *shrunk(struct buffering *work, GEOSGeometry *polygons)
{
    struct assembly *assembly = &work->assembly;
    struct outline border = {0};
    const struct outline *edges = work->outline;
    if (!assembly->status && reaches_antimeridian(edges)) {
        GEOSGeometry *lines = border_of(assembly, polygons);
        if (lines)
            assembly->status =
                outline_read(assembly->context, lines, EDGES_GEODESICS, &border, assembly->error);
        shape_free(assembly->context, lines);
        edges = &border;
    }
    for (size_t i = 0; !assembly->status && i < edges->path_count; i++)
        if (edges == &border || edges->paths[i].kind >= PATH_SHELL)
            add_path(work, &edges->vertices[edges->paths[i].first]);
    outline_free(&border);
    return assembly_overlay(assembly, GEOSDifference_r, polygons, joined(assembly, &work->pieces));
}

static GEOSGeometry *grown(struct buffering *work, GEOSGeometry *polygons)
{
    const struct outline *outline = work->outline;
    for (size_t i = 0; !work->assembly.status && i < outline->path_count; i++)
        add_path(work, &outline->vertices[outline->paths[i].first]);
    assembly_add_parts(&work->assembly, &work->pieces, polygons, GEOS_POLYGON);
    return joined(&work->assembly, &work->pieces);
}

enum status outline_buffer(struct geo_context *context, const struct outline *outline,
                           double metres, int64_t segments_per_quarter, GEOSGeometry **buffer,
                           struct error *error)
{
    *buffer = NULL;
    if (!(fabs(metres) <= BUFFER_MOST_METRES))
        return error_set(error, STATUS_LIMIT,
                         "a buffer on the globe is at most %d metres wide, not %.10g",
                         BUFFER_MOST_METRES, metres);
    if (segments_per_quarter < 1 || segments_per_quarter > BUFFER_MOST_SEGMENTS)
        return error_set(error, STATUS_INVALID,
                         "a quarter of a circle takes from 1 to %d segments, not %" PRId64,
                         BUFFER_MOST_SEGMENTS, segments_per_quarter);
    /* A thousandth of the width, from 0.1 mm to 100 m. */
    double tolerance = metres == 0 ? 0.01 : fmin(fmax(fabs(metres) / 1000, 1e-4), 100);
    struct buffering work = {
        .assembly = {context, error, STATUS_OK},
        .outline = outline,
        .radius = fabs(metres),
        .segments = (int)segments_per_quarter,
        .tolerance = tolerance / GLOBE_MOST_RADIUS / DEGREE,
    };
    GEOSGeometry *made = flat_polygons(&work);
    if (metres != 0)
        made = metres > 0 ? grown(&work, made) : shrunk(&work, made);
    outline_free(&work.piece);
    if (made && GEOSisEmpty_r(context->geos, made)) {
        shape_free(context, made);
        made = assembly_check(&work.assembly, GEOSGeom_createEmptyPolygon_r(context->geos));
    }
    *buffer = made;
    return work.assembly.status;
}
