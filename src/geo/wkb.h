/* Shapes read in place and written without GEOS, as DuckDB's GEOMETRY holds them: ISO's WKB, with
 * the lowest byte first. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "geo/wkb_point.h"

enum wkb_type {
    WKB_UNSET,
    WKB_POINT,
    WKB_LINE,
    WKB_POLYGON,
    WKB_MULTIPOINT,
    WKB_MULTILINE,
    WKB_MULTIPOLYGON,
    WKB_COLLECTION,
};

enum {
    WKB_TO_MULTI = WKB_MULTIPOINT - WKB_POINT,
    WKB_MAX_DEPTH = 32,
    /* The bits of `extras`. */
    WKB_Z = 1,
    WKB_M = 2,
    WKB_ZM = WKB_Z | WKB_M,
};

/* A shape whose structure is sound. Its coordinates may be any numbers, and its rings open. */
struct wkb {
    const char *bytes; /* borrowed */
    size_t length;
    enum wkb_type type;
    unsigned extras; /* the same in all its parts */
};

/* A line's vertices or a ring's; or a point's one, unless it is empty. */
struct wkb_path {
    const char *bytes;
    size_t count;
    unsigned extras;
};

struct wkb_vertex {
    double x, y, z, m; /* 0 where the shape has none */
};

/* `low` is beyond `high` for an empty shape. */
struct wkb_bounds {
    struct xy low, high;
};

enum status wkb_open(const char *bytes, size_t length, struct wkb *shape, struct error *error);

/* Refuses an x or a y that is NaN or infinite. */
enum status wkb_check_finite(const struct wkb *shape, struct error *error);

static inline bool wkb_has_parts(const struct wkb *shape)
{
    return shape->type > WKB_POLYGON;
}

/* Of a collection's parts, a polygon's rings, or else of vertices. */
size_t wkb_count(const struct wkb *shape);

/* Each of these steps on from a cursor that starts as zeros, and is false at the end. */
bool wkb_next_part(const struct wkb *collection, struct wkb *part);
/* The points, lines and polygons at any depth. */
bool wkb_next_simple(const struct wkb *whole, struct wkb *simple);
bool wkb_next_path(const struct wkb *simple, struct wkb_path *path);
/* All paths at any depth. */
struct wkb_walk {
    struct wkb simple;
    struct wkb_path path;
};
bool wkb_walk_on(const struct wkb *whole, struct wkb_walk *walk);

/* Of a point, a line or a polygon. Past the last, it has no vertices. */
struct wkb_path wkb_path_at(const struct wkb *simple, size_t index);

static inline size_t wkb_vertex_size(unsigned extras)
{
    return sizeof(double) * (2 + (extras & WKB_Z) + (extras >> 1));
}

static inline struct xy wkb_xy_at(const struct wkb_path *path, size_t index)
{
    struct xy place;
    memcpy(&place, path->bytes + index * wkb_vertex_size(path->extras), sizeof place);
    return place;
}

struct wkb_vertex wkb_vertex_at(const struct wkb_path *path, size_t index);

/* `part` out of `whole` of the way. */
struct wkb_vertex wkb_vertex_between(struct wkb_vertex from, struct wkb_vertex to, double part,
                                     double whole);

/* Whether it has vertices, and the last is at the x and y of the first. */
bool wkb_path_is_closed(const struct wkb_path *path);
double wkb_path_length(const struct wkb_path *path);

size_t wkb_vertex_count(const struct wkb *shape);
struct wkb_bounds wkb_bounds_of(const struct wkb *shape);

/* The largest size of a coordinate. */
static inline double wkb_reach(struct wkb_bounds bounds)
{
    return fmax(fmax(-bounds.low.x, -bounds.low.y), fmax(bounds.high.x, bounds.high.y));
}

/* As in WKT: "POINT", "LINESTRING" and so on. */
const char *wkb_type_name(enum wkb_type type);

/* Writing adds to a text, which remembers if memory ran out. */
void wkb_add_head(struct text *out, enum wkb_type type, unsigned extras);
/* Gives its offset, at which it can be set anew. */
size_t wkb_add_count(struct text *out, size_t count);
void wkb_set_count(struct text *out, size_t offset, size_t count);
void wkb_add_vertex(struct text *out, unsigned extras, struct wkb_vertex vertex);
/* Its count, and its vertices. */
void wkb_add_path(struct text *out, const struct wkb_path *path);

/* Whole shapes. */
void wkb_add_empty(struct text *out, enum wkb_type type, unsigned extras);
void wkb_add_point(struct text *out, unsigned extras, struct wkb_vertex vertex);
void wkb_add_segment(struct text *out, struct xy from, struct xy to);
/* `count` includes the last corner, which is the first again. */
void wkb_add_polygon(struct text *out, const struct xy *corners, size_t count);
/* Clockwise from `low`, with y going up, as in PostGIS. */
void wkb_add_rectangle(struct text *out, struct wkb_bounds bounds);
/* The same, but a line or a point if it has no area. */
void wkb_add_envelope(struct text *out, struct wkb_bounds bounds);

/* A shape of the same structure, with other vertices. */
struct wkb_edit {
    unsigned extras; /* of the result */
    /* Adds the new vertices of a path that has some. A point must get one. */
    void (*add_vertices)(const struct wkb_edit *edit, const struct wkb_path *path,
                         struct text *out);
    const void *context; /* for that */
    /* Lines left with under 2 vertices and rings with under 4 go, and so do empty parts. */
    bool drops_collapsed;
};
void wkb_add_edited(struct text *out, const struct wkb *shape, const struct wkb_edit *edit);
