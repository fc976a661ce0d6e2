/* A shape of longitudes and latitudes, as paths that go on across the antimeridian.
 *
 * - An edge goes the short way round. But one between -180 and 180 goes all the way, as in a box,
 *   unless its path is only passing over the antimeridian there.
 * - A ring that goes round the Earth's axis holds the pole on its smaller side. Any other ring
 * holds the side that has no pole. Its direction never matters. */
#pragma once

#include "geo/globe.h"
#include "geo/globe/space.h"
#include "geo/shape.h"

enum {
    OUTLINE_MAX_VERTICES = 4000000, /* with those that divide long edges */
};

enum outline_edges {
    EDGES_GREAT_CIRCLES = EARTH_SPHERE,
    EDGES_GEODESICS = EARTH_SPHEROID, /* divided until a great circle is within OUTLINE_SLACK */
    EDGES_STRAIGHT = 2,               /* in longitude and latitude */
};

#define OUTLINE_SLACK 0.02 /* metres */

struct outline_vertex {
    struct xy degrees;
    struct xyz unit;
    int turns; /* crossings of the antimeridian eastwards since its path began */
    bool is_last;
    bool is_divider; /* only divides a long edge */
};

enum path_kind {
    PATH_POINT,
    PATH_LINE,
    PATH_SHELL,
    PATH_HOLE, /* of the shell before it */
};

/* Unless edges are straight, one that meets a pole runs along a meridian, and a path turns there by
 * an edge of no length. */
struct outline_path {
    enum path_kind kind;
    size_t first, count; /* never empty */
    int pole;            /* that a ring goes round: 1 for north, -1 for south, or 0 */
};

/* All zeros is an empty one. */
struct outline {
    enum outline_edges edges;
    struct outline_vertex *vertices;
    size_t vertex_count, vertex_capacity;
    struct outline_path *paths;
    size_t path_count, path_capacity;
    struct outline_bounds *tree; /* nearest.c's, made at its first use */
    size_t tree_capacity;
    bool has_tree;
};

/* Both replace what `outline` held, and refuse coordinates that are out of range. Neither asks
 * whether the shape is valid. */
enum status outline_read(struct geo_context *context, const GEOSGeometry *shape,
                         enum outline_edges edges, struct outline *outline, struct error *error);
enum status outline_of_point(struct xy degrees, enum outline_edges edges, struct outline *outline,
                             struct error *error);
void outline_free(struct outline *outline);

static inline enum earth outline_earth(const struct outline *outline)
{
    return outline->edges == EDGES_GEODESICS ? EARTH_SPHEROID : EARTH_SPHERE;
}

/* The degrees of longitude that the edge from a vertex goes eastwards. */
static inline double outline_step(const struct outline_vertex *from)
{
    return from[1].degrees.x - from->degrees.x + 360.0 * (from[1].turns - from->turns);
}

static inline bool outline_is_along_pole(const struct outline_vertex *from)
{
    return fabs(from->degrees.y) == 90 && from[1].degrees.y == from->degrees.y;
}

/* The end of the whole edge that starts at a vertex which is not the last. */
static inline const struct outline_vertex *outline_next_corner(const struct outline_vertex *from)
{
    for (from++; from->is_divider; from++)
        continue;
    return from;
}

/* The path after a shell's last hole, or after any other path. */
static inline const struct outline_path *outline_next_part(const struct outline *outline,
                                                           const struct outline_path *path)
{
    for (path++; path < outline->paths + outline->path_count && path->kind == PATH_HOLE; path++)
        continue;
    return path;
}
