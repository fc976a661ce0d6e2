/* Each path is unrolled into a plane that repeats every 360 degrees, and GEOS clips each repeat. */
#include "geo/globe/flatten.h"

#include "base/array.h"
#include "geo/globe/assembly.h"

#include <geodesic.h>
#include <stdlib.h>

enum {
    MOST_HALVINGS = 24,
};

struct unrolled {
    struct xy degrees;
    int turns;
};

struct flattening {
    struct assembly assembly;
    const struct outline *outline;
    double tolerance;
    bool is_strict; /* refuses what is not valid, where it would mend it */
    struct unrolled *points;
    size_t count, capacity;
};

static void add_point(struct flattening *work, struct unrolled point)
{
    if (work->assembly.status)
        return;
    if (work->count == OUTLINE_MAX_VERTICES)
        work->assembly.status = error_set(
            work->assembly.error, STATUS_LIMIT,
            "the shape needs more than %d vertices to follow the Earth", OUTLINE_MAX_VERTICES);
    else if (!ARRAY_RESERVE(work->points, work->capacity, work->count + 1))
        work->assembly.status = error_no_memory(work->assembly.error);
    else
        work->points[work->count++] = point;
}

static double x_of(struct unrolled point, int repeat)
{
    return point.degrees.x + 360.0 * (point.turns - repeat);
}

/* Adds what lies between the two, which are a piece of an outline's edge. */
static void add_curve(struct flattening *work, struct unrolled from, struct unrolled to,
                      int halvings)
{
    struct xy step = {x_of(to, from.turns) - from.degrees.x, to.degrees.y - from.degrees.y};
    double narrowing = cos(fmax(fabs(from.degrees.y), fabs(to.degrees.y)) * DEGREE);
    if (step.x == 0 || halvings == MOST_HALVINGS || work->assembly.status ||
        fabs(step.x) * xy_length(step) * DEGREE < work->tolerance * narrowing)
        return;
    struct geod_geodesicline line;
    geod_inverseline(&line, globe_geodesic(outline_earth(work->outline)), from.degrees.y,
                     from.degrees.x, to.degrees.y, to.degrees.x, 0);
    struct unrolled middle = from;
    geod_position(&line, line.s13 / 2, &middle.degrees.y, &middle.degrees.x, NULL);
    double east = middle.degrees.x - from.degrees.x;
    middle.turns += (east < -180) - (east > 180);
    struct xy half = {x_of(middle, from.turns) - from.degrees.x, middle.degrees.y - from.degrees.y};
    /* An edge across the equator bends both ways, so its middle tells nothing. */
    if (fabs(xy_cross(step, half)) < work->tolerance * xy_length(step) &&
        from.degrees.y * to.degrees.y >= 0)
        return;
    add_curve(work, from, middle, halvings + 1);
    add_point(work, middle);
    add_curve(work, middle, to, halvings + 1);
}

static void add_edge(struct flattening *work, const struct outline_vertex *edge)
{
    const struct outline_vertex *end = outline_next_corner(edge);
    struct unrolled to = {end->degrees, end->turns};
    if (work->outline->edges != EDGES_STRAIGHT && !outline_is_along_pole(edge))
        add_curve(work, (struct unrolled){edge->degrees, edge->turns}, to, 0);
    add_point(work, to);
}

/* Of a ring's points that follow each other along a pole, only the first and last matter. */
static void drop_spikes_along_poles(struct flattening *work)
{
    size_t corners = work->count - 1;
    size_t kept = 0;
    double before = work->points[corners - 1].degrees.y;
    double first = work->points[0].degrees.y;
    for (size_t i = 0; i < corners; i++) {
        double y = work->points[i].degrees.y;
        double after = i + 1 < corners ? work->points[i + 1].degrees.y : first;
        if (fabs(y) != 90 || before != y || after != y)
            work->points[kept++] = work->points[i];
        before = y;
    }
    work->points[kept] = work->points[0];
    work->count = kept + 1;
}

/* Goes once round from the point that is nearest to the pole, since nothing is in the way from
 * there, and then back along the pole. */
static void close_round_pole(struct flattening *work, int pole)
{
    size_t corners = work->count - 1;
    size_t top = 0;
    for (size_t i = 1; i < corners; i++)
        if (work->points[i].degrees.y * pole > work->points[top].degrees.y * pole)
            top = i;
    int turns = work->points[corners].turns;
    for (size_t i = 1; i <= top; i++)
        add_point(work, (struct unrolled){work->points[i].degrees, work->points[i].turns + turns});
    struct unrolled start = work->points[top];
    add_point(work, (struct unrolled){{start.degrees.x, 90 * pole}, start.turns + turns});
    add_point(work, (struct unrolled){{start.degrees.x, 90 * pole}, start.turns});
    add_point(work, start);
    work->count -= top;
    for (size_t i = 0; i < work->count; i++)
        work->points[i] = work->points[top + i];
}

static void unroll(struct flattening *work, const struct outline_path *path)
{
    const struct outline_vertex *first = &work->outline->vertices[path->first];
    work->count = 0;
    add_point(work, (struct unrolled){first->degrees, 0});
    for (const struct outline_vertex *edge = first; !edge->is_last;
         edge = outline_next_corner(edge))
        add_edge(work, edge);
    if (!work->assembly.status && path->pole)
        close_round_pole(work, path->pole);
    if (!work->assembly.status && path->kind >= PATH_SHELL && work->count > 1)
        drop_spikes_along_poles(work);
}

/* Takes the polygon. */
static GEOSGeometry *made_valid(struct flattening *work, GEOSGeometry *polygon)
{
    GEOSContextHandle_t geos = work->assembly.context->geos;
    if (!work->assembly.status && work->is_strict)
        work->assembly.status =
            shape_check_valid(work->assembly.context, polygon, work->assembly.error);
    if (!work->assembly.status && (work->is_strict || GEOSisValid_r(geos, polygon) == 1))
        return polygon;
    GEOSGeometry *mended = work->assembly.status
                               ? NULL
                               : assembly_check(&work->assembly, GEOSBuffer_r(geos, polygon, 0, 1));
    shape_free(work->assembly.context, polygon);
    return mended;
}

/* The unrolled path, moved so that one repeat of the map has its very coordinates. */
static GEOSGeometry *make_repeat(struct flattening *work, enum path_kind kind, int repeat)
{
    struct assembly_points points = {0};
    for (size_t i = 0; i < work->count; i++) {
        struct xy at = {x_of(work->points[i], repeat), work->points[i].degrees.y};
        double back = i > 0 ? x_of(work->points[i - 1], repeat) - at.x : 0;
        /* An overlay may divide an edge along a pole, and a piece of more than 180 degrees would
         * then be read as going the other way. */
        for (int third = 2; third > 0 && fabs(back) > 180 && fabs(at.y) == 90 &&
                            work->points[i - 1].degrees.y == at.y;
             third--)
            assembly_add_point(&work->assembly, &points,
                               (struct xy){at.x + back * third / 3, at.y});
        assembly_add_point(&work->assembly, &points, at);
    }
    GEOSGeometry *path = assembly_path(&work->assembly, &points, kind);
    if (!path || kind < PATH_SHELL)
        return path;
    GEOSGeometry *polygon = GEOSGeom_createPolygon_r(work->assembly.context->geos, path, NULL, 0);
    return made_valid(work, assembly_check(&work->assembly, polygon));
}

static GEOSGeometry *flatten_ring(struct flattening *work, const struct outline_path *ring)
{
    unroll(work, ring);
    if (work->assembly.status)
        return NULL;
    double west = INFINITY;
    double east = -INFINITY;
    for (size_t i = 0; i < work->count; i++) {
        west = fmin(west, x_of(work->points[i], 0));
        east = fmax(east, x_of(work->points[i], 0));
    }
    int first = (int)floor((west + 180) / 360);
    int last = (int)ceil((east - 180) / 360);
    GEOSGeometry *whole = make_repeat(work, ring->kind, first);
    for (int repeat = first; !work->assembly.status && first < last && repeat <= last; repeat++) {
        GEOSGeometry *unclipped = repeat == first ? whole : make_repeat(work, ring->kind, repeat);
        GEOSGeometry *map =
            assembly_check(&work->assembly, GEOSGeom_createRectangle_r(work->assembly.context->geos,
                                                                       -180, -90, 180, 90));
        struct assembly_parts pieces = {0};
        assembly_add_parts(&work->assembly, &pieces,
                           assembly_overlay(&work->assembly, GEOSIntersection_r, unclipped, map),
                           GEOS_POLYGON);
        GEOSGeometry *clipped = assembly_gather(&work->assembly, &pieces, GEOS_MULTIPOLYGON);
        if (clipped && repeat > first && work->is_strict &&
            GEOSRelatePattern_r(work->assembly.context->geos, whole, clipped, "2********") == 1)
            work->assembly.status =
                error_set(work->assembly.error, STATUS_INVALID,
                          "the shape is not valid: a ring overlaps itself, round the Earth");
        whole = repeat == first ? clipped
                                : assembly_overlay(&work->assembly, GEOSUnion_r, whole, clipped);
    }
    return whole;
}

static GEOSGeometry *flatten_polygon(struct flattening *work, const struct outline_path *shell)
{
    GEOSGeometry *whole = flatten_ring(work, shell);
    const struct outline_path *end = outline_next_part(work->outline, shell);
    if (end == shell + 1)
        return whole;
    struct assembly_parts pieces = {0};
    for (const struct outline_path *hole = shell + 1; !work->assembly.status && hole < end; hole++)
        assembly_add_parts(&work->assembly, &pieces, flatten_ring(work, hole), GEOS_POLYGON);
    GEOSGeometry *holes = assembly_gather(&work->assembly, &pieces, GEOS_MULTIPOLYGON);
    if (!work->assembly.status && work->is_strict &&
        GEOSCovers_r(work->assembly.context->geos, whole, holes) != 1)
        work->assembly.status = error_set(work->assembly.error, STATUS_INVALID,
                                          "the shape is not valid: a hole lies outside its shell");
    return assembly_overlay(&work->assembly, GEOSDifference_r, whole, made_valid(work, holes));
}

/* An overlay would also cut a line wherever it crosses itself, and lose its order. */
static void flatten_line(struct flattening *work, const struct outline_path *line,
                         struct assembly_parts *pieces)
{
    unroll(work, line);
    struct unrolled *points = work->points;
    size_t count = work->count;
    work->points = NULL;
    work->count = work->capacity = 0;
    int repeat = 0;
    size_t pieces_before = pieces->count;
    for (size_t i = 0; !work->assembly.status && i < count; i++) {
        double x = x_of(points[i], repeat);
        if (fabs(x) > 180) {
            struct unrolled from = points[i - 1];
            double side = copysign(180, x);
            double part = (side - x_of(from, repeat)) / (x - x_of(from, repeat));
            struct unrolled cut = {
                {side, from.degrees.y + part * (points[i].degrees.y - from.degrees.y)}, repeat};
            if (part > 0)
                add_point(work, cut);
            if (!work->assembly.status && work->count > 1)
                assembly_add(&work->assembly, pieces, make_repeat(work, PATH_LINE, repeat));
            work->count = 0;
            add_point(work, cut);
            repeat += x > 0 ? 1 : -1;
        }
        add_point(work, points[i]);
    }
    if (!work->assembly.status && (work->count > 1 || pieces->count == pieces_before))
        assembly_add(&work->assembly, pieces, make_repeat(work, line->kind, repeat));
    free(points);
}

/* Takes the list. Polygons that were apart may now share an edge. */
static GEOSGeometry *merge_polygons(struct flattening *work, struct assembly_parts *polygons)
{
    size_t count = polygons->count;
    GEOSGeometry *all = assembly_gather(&work->assembly, polygons, GEOS_MULTIPOLYGON);
    if (work->assembly.status || count == 1 ||
        GEOSisValid_r(work->assembly.context->geos, all) == 1)
        return all;
    GEOSGeometry *merged =
        assembly_check(&work->assembly, GEOSUnaryUnion_r(work->assembly.context->geos, all));
    shape_free(work->assembly.context, all);
    return merged;
}

static enum status flatten(struct flattening *work, GEOSGeometry **flat)
{
    const struct outline *outline = work->outline;
    struct assembly_parts of_kind[PATH_SHELL + 1] = {0};
    for (size_t i = 0; !work->assembly.status && i < outline->path_count; i++) {
        const struct outline_path *path = &outline->paths[i];
        if (path->kind == PATH_SHELL)
            assembly_add_parts(&work->assembly, &of_kind[PATH_SHELL], flatten_polygon(work, path),
                               GEOS_POLYGON);
        else if (path->kind != PATH_HOLE)
            flatten_line(work, path, &of_kind[path->kind == PATH_LINE ? PATH_LINE : PATH_POINT]);
    }
    struct assembly_parts parts = {0};
    for (enum path_kind kind = PATH_POINT; kind <= PATH_SHELL; kind++) {
        if (of_kind[kind].count == 0)
            continue;
        int type = kind == PATH_POINT ? GEOS_MULTIPOINT : GEOS_MULTILINESTRING;
        assembly_add(&work->assembly, &parts,
                     kind == PATH_SHELL ? merge_polygons(work, &of_kind[kind])
                                        : assembly_gather(&work->assembly, &of_kind[kind], type));
    }
    *flat = assembly_gather(&work->assembly, &parts, GEOS_GEOMETRYCOLLECTION);
    free(work->points);
    return work->assembly.status;
}

enum status outline_flatten(struct geo_context *context, const struct outline *outline,
                            double tolerance, GEOSGeometry **flat, struct error *error)
{
    struct flattening work = {
        {context, error, STATUS_OK}, .outline = outline, .tolerance = tolerance};
    return flatten(&work, flat);
}

static bool crosses_antimeridian(const struct outline *outline)
{
    for (size_t i = 0; i < outline->vertex_count; i++)
        if (outline->vertices[i].turns)
            return true;
    return false;
}

enum status globe_flatten(struct geo_context *context, const GEOSGeometry *shape,
                          GEOSGeometry **flat, struct error *error)
{
    *flat = NULL;
    struct outline outline = {0};
    struct flattening work = {{context, error, STATUS_OK}, &outline, .is_strict = true};
    work.assembly.status = outline_read(context, shape, EDGES_STRAIGHT, &outline, error);
    if (!work.assembly.status && crosses_antimeridian(&outline)) {
        flatten(&work, flat);
    } else if (!work.assembly.status) {
        /* A line of no length, as of something that stands still, will do. */
        if (GEOSGeom_getDimensions_r(context->geos, shape) == 2)
            work.assembly.status = shape_check_valid(context, shape, error);
        *flat = work.assembly.status
                    ? NULL
                    : assembly_check(&work.assembly, GEOSGeom_clone_r(context->geos, shape));
    }
    outline_free(&outline);
    return work.assembly.status;
}

/* Whether a ring has an edge that is far from straight on the map. */
static bool is_bent(const struct outline *outline)
{
    for (const struct outline_path *ring = outline->paths;
         ring < outline->paths + outline->path_count; ring++)
        for (const struct outline_vertex *at = &outline->vertices[ring->first];
             ring->kind >= PATH_SHELL && !at->is_last; at = outline_next_corner(at))
            if (fabs(outline_next_corner(at)->degrees.x - at->degrees.x) > 1)
                return true;
    return false;
}

/* Coarse chords may cross where the curves do not, so they only ever acquit. */
static enum status check_curved(struct geo_context *context, const struct outline *outline,
                                struct error *error)
{
    static const double tolerances[] = {1e-2, 1e-6};
    enum status status = STATUS_INVALID;
    for (size_t i = 0; status == STATUS_INVALID && i < COUNT_OF(tolerances); i++) {
        struct flattening work = {
            {context, error, STATUS_OK}, outline, tolerances[i], .is_strict = true};
        GEOSGeometry *flat = NULL;
        status = flatten(&work, &flat);
        shape_free(context, flat);
    }
    return status;
}

enum status outline_check_valid(struct geo_context *context, const GEOSGeometry *shape,
                                const struct outline *outline, struct error *error)
{
    if (GEOSGeom_getDimensions_r(context->geos, shape) < 2)
        return STATUS_OK;
    bool is_sound_on_map =
        !crosses_antimeridian(outline) && GEOSisValid_r(context->geos, shape) == 1;
    if (is_sound_on_map && !is_bent(outline))
        return STATUS_OK;
    enum status status = check_curved(context, outline, error);
    if (status == STATUS_INVALID && is_sound_on_map)
        error_hint(error, "long edges curve on the globe; to keep them as on the map, divide the "
                          "GEOMETRY's first, as with ST_Segmentize(shape, 0.1)");
    return status;
}
