#include "geo/globe/outline.h"

#include "base/array.h"

#include <geodesic.h>
#include <stdlib.h>

enum {
    STEPS_ROUND_THE_WORLD = 3600, /* great circles then stay within 1.3 m of a parallel */
};

/* After a failure, adding does nothing. */
struct reading {
    struct geo_context *context;
    struct outline *outline;
    struct xy *given; /* the path that is being read */
    size_t given_capacity;
    enum status status;
    struct error *error;
};

void outline_free(struct outline *outline)
{
    free(outline->vertices);
    free(outline->paths);
    free(outline->tree);
    *outline = (struct outline){0};
}

static const struct outline_vertex *last_vertex(const struct reading *reading)
{
    return &reading->outline->vertices[reading->outline->vertex_count - 1];
}

static void add_vertex(struct reading *reading, struct xy degrees, int turns)
{
    struct outline *outline = reading->outline;
    if (reading->status)
        return;
    if (outline->vertex_count == OUTLINE_MAX_VERTICES)
        reading->status = error_set(reading->error, STATUS_LIMIT,
                                    "the shape has more than %d vertices, once its long edges are "
                                    "divided to follow the Earth",
                                    OUTLINE_MAX_VERTICES);
    else if (!ARRAY_RESERVE(outline->vertices, outline->vertex_capacity, outline->vertex_count + 1))
        reading->status = error_no_memory(reading->error);
    else
        outline->vertices[outline->vertex_count++] = (struct outline_vertex){
            .degrees = degrees,
            .unit = outline->edges == EDGES_STRAIGHT ? (struct xyz){0} : xyz_of_degrees(degrees),
            .turns = turns,
        };
}

/* The short way. */
static void step_to(struct reading *reading, struct xy to)
{
    const struct outline_vertex *from = last_vertex(reading);
    double east = to.x - from->degrees.x;
    if (east != 0 || to.y != from->degrees.y)
        add_vertex(reading, to, from->turns + (east < -180) - (east > 180));
}

static void follow_geodesic(struct reading *reading, struct xy to)
{
    struct xy from = last_vertex(reading)->degrees;
    /* A geodesic of 10 km is within OUTLINE_SLACK of the great circle between its ends. */
    double longest = reading->outline->edges == EDGES_GEODESICS ? 10000 : 2000000;
    if ((fabs(to.x - from.x) + fabs(to.y - from.y)) * DEGREE * GLOBE_MOST_RADIUS > longest) {
        struct geod_geodesicline line;
        geod_inverseline(&line, globe_geodesic(outline_earth(reading->outline)), from.y, from.x,
                         to.y, to.x, 0);
        int pieces = (int)ceil(line.s13 / longest);
        for (int i = 1; i < pieces; i++) {
            struct xy at;
            geod_position(&line, line.s13 * i / pieces, &at.y, &at.x, NULL);
            step_to(reading, (struct xy){from.x == to.x ? to.x : at.x, at.y});
            reading->outline->vertices[reading->outline->vertex_count - 1].is_divider = true;
        }
    }
    step_to(reading, to);
}

static bool is_pole(struct xy degrees)
{
    return fabs(degrees.y) == 90;
}

static void go_round_the_world(struct reading *reading, struct xy from, struct xy to)
{
    step_to(reading, from);
    int turns = last_vertex(reading)->turns;
    int steps =
        reading->outline->edges == EDGES_STRAIGHT || is_pole(from) ? 1 : STEPS_ROUND_THE_WORLD;
    for (int i = 1; i < steps; i++) {
        double part = (double)i / steps;
        add_vertex(reading,
                   (struct xy){from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part},
                   turns);
    }
    add_vertex(reading, to, turns);
}

/* The longitude that is written for a pole counts only in an edge from one pole to another. */
static void add_curved_edge(struct reading *reading, struct xy from, struct xy to)
{
    bool is_over_pole = fabs(to.x - from.x) == 180 && !is_pole(from) && !is_pole(to);
    if (from.y == -to.y && (is_over_pole || (is_pole(from) && from.x != to.x))) {
        reading->status = error_set(reading->error, STATUS_INVALID,
                                    "the edge from (%.10g %.10g) to (%.10g %.10g) joins opposite "
                                    "sides of the Earth, so it could go any way",
                                    from.x, from.y, to.x, to.y);
        error_hint(reading->error, "add a point between them");
    } else if (is_pole(from) && to.y == from.y) {
        step_to(reading, from);
        step_to(reading, to);
    } else if (is_pole(from) || is_over_pole) {
        double pole = is_over_pole ? copysign(90, from.y + to.y) : from.y;
        if (is_over_pole)
            follow_geodesic(reading, (struct xy){from.x, pole});
        step_to(reading, (struct xy){to.x, pole});
        follow_geodesic(reading, to);
    } else {
        follow_geodesic(reading, is_pole(to) ? (struct xy){from.x, to.y} : to);
    }
}

/* Of the edge from point `at`. */
static bool goes_round_the_world(const struct reading *reading, size_t at, size_t count,
                                 bool is_ring)
{
    const struct xy *given = reading->given;
    if (fabs(given[at].x) != 180 || given[at + 1].x != -given[at].x)
        return false;
    if (is_pole(given[at]) || is_pole(given[at + 1]))
        return given[at].y == given[at + 1].y || reading->outline->edges == EDGES_STRAIGHT;
    const struct xy *before = at > 0 ? &given[at - 1] : is_ring ? &given[count - 2] : NULL;
    const struct xy *after = at + 2 < count ? &given[at + 2] : is_ring ? &given[1] : NULL;
    int sides = (before && before->x == given[at].x) + (after && after->x == given[at + 1].x);
    return count == 2 || sides == 2 || (sides == 1 && given[at].y == given[at + 1].y);
}

/* Over the longitudes that a ring goes round, which tells on which side of it there is more. */
static double mean_sine_of_latitude(const struct outline *outline, const struct outline_path *ring)
{
    const struct outline_vertex *at = &outline->vertices[ring->first];
    double sum = 0;
    for (; !at->is_last; at++) {
        double a = tan(at->degrees.y * (DEGREE / 2));
        double b = tan(at[1].degrees.y * (DEGREE / 2));
        double step = outline_step(at) * DEGREE;
        if (outline->edges == EDGES_STRAIGHT || outline_is_along_pole(at))
            sum += step * sin((at->degrees.y + at[1].degrees.y) * (DEGREE / 2));
        else
            sum += 2 * atan2(tan(step / 2) * (a + b), 1 + a * b);
    }
    return sum / (2 * M_PI * at->turns);
}

static void choose_pole(struct reading *reading, struct outline_path *ring)
{
    int turns = last_vertex(reading)->turns;
    if (abs(turns) > 1)
        reading->status =
            error_set(reading->error, STATUS_INVALID,
                      "the shape is not valid: a ring goes round the Earth %d times", abs(turns));
    if (abs(turns) != 1)
        return;
    double height = mean_sine_of_latitude(reading->outline, ring);
    ring->pole = height >= 0 ? 1 : -1;
    struct outline_path *shell = ring;
    while (shell->kind == PATH_HOLE)
        shell--;
    /* Two such rings bound the belt between them. */
    if (shell != ring && shell->pole) {
        ring->pole = height >= mean_sine_of_latitude(reading->outline, shell) ? 1 : -1;
        shell->pole = ring->pole;
    }
}

static void add_path(struct reading *reading, enum path_kind kind, size_t count)
{
    struct outline *outline = reading->outline;
    const struct xy *given = reading->given;
    size_t first = outline->vertex_count;
    bool is_curved = outline->edges != EDGES_STRAIGHT;
    struct xy start = given[0];
    if (is_curved && count > 1 && is_pole(start) && !is_pole(given[1]))
        start.x = given[1].x;
    add_vertex(reading, start, 0);
    for (size_t i = 0; !reading->status && i + 1 < count; i++) {
        if (goes_round_the_world(reading, i, count, kind >= PATH_SHELL))
            go_round_the_world(reading, given[i], given[i + 1]);
        else if (is_curved)
            add_curved_edge(reading, given[i], given[i + 1]);
        else
            step_to(reading, given[i + 1]);
    }
    if (!reading->status && kind >= PATH_SHELL)
        step_to(reading, start);
    if (!reading->status &&
        !ARRAY_RESERVE(outline->paths, outline->path_capacity, outline->path_count + 1))
        reading->status = error_no_memory(reading->error);
    if (reading->status)
        return;
    outline->vertices[outline->vertex_count - 1].is_last = true;
    struct outline_path *path = &outline->paths[outline->path_count++];
    *path = (struct outline_path){kind, first, outline->vertex_count - first, 0};
    if (kind >= PATH_SHELL)
        choose_pole(reading, path);
}

static void read_path(struct reading *reading, const GEOSGeometry *path, enum path_kind kind)
{
    GEOSContextHandle_t geos = reading->context->geos;
    const GEOSCoordSequence *points = GEOSGeom_getCoordSeq_r(geos, path);
    unsigned count = 0;
    if (!points || !GEOSCoordSeq_getSize_r(geos, points, &count))
        reading->status = geo_failure(reading->context, reading->error);
    else if (!ARRAY_RESERVE(reading->given, reading->given_capacity, count))
        reading->status = error_no_memory(reading->error);
    size_t kept = 0;
    for (unsigned i = 0; !reading->status && i < count; i++) {
        struct xy *at = &reading->given[kept];
        GEOSCoordSeq_getXY_r(geos, points, i, &at->x, &at->y);
        reading->status = globe_check(*at, NULL, reading->error);
        kept += kept == 0 || at->x != at[-1].x || at->y != at[-1].y;
    }
    if (!reading->status && kept > 0)
        add_path(reading, kind, kept);
}

static void read_shape(struct reading *reading, const GEOSGeometry *shape)
{
    GEOSContextHandle_t geos = reading->context->geos;
    int type = GEOSGeomTypeId_r(geos, shape);
    if (GEOSisEmpty_r(geos, shape))
        return;
    if (type < GEOS_POLYGON) {
        read_path(reading, shape, type == GEOS_POINT ? PATH_POINT : PATH_LINE);
    } else if (type == GEOS_POLYGON) {
        read_path(reading, GEOSGetExteriorRing_r(geos, shape), PATH_SHELL);
        for (int i = 0; !reading->status && i < GEOSGetNumInteriorRings_r(geos, shape); i++)
            read_path(reading, GEOSGetInteriorRingN_r(geos, shape, i), PATH_HOLE);
    } else {
        for (int i = 0; !reading->status && i < GEOSGetNumGeometries_r(geos, shape); i++)
            read_shape(reading, GEOSGetGeometryN_r(geos, shape, i));
    }
}

static void start_again(struct outline *outline, enum outline_edges edges)
{
    outline->edges = edges;
    outline->vertex_count = 0;
    outline->path_count = 0;
    outline->has_tree = false;
}

enum status outline_read(struct geo_context *context, const GEOSGeometry *shape,
                         enum outline_edges edges, struct outline *outline, struct error *error)
{
    struct reading reading = {.context = context, .outline = outline, .error = error};
    start_again(outline, edges);
    read_shape(&reading, shape);
    free(reading.given);
    if (reading.status)
        start_again(outline, edges);
    return reading.status;
}

enum status outline_of_point(struct xy degrees, enum outline_edges edges, struct outline *outline,
                             struct error *error)
{
    struct reading reading = {.outline = outline, .given = &degrees, .error = error};
    start_again(outline, edges);
    reading.status = globe_check(degrees, NULL, error);
    add_path(&reading, PATH_POINT, 1);
    return reading.status;
}
