#include "geo/plain_polygon.h"

enum {
    MAX_PAIRED_EDGES = 64, /* beyond which GEOS's index is faster than trying each pair */
};

/* 1 or -1 for the side of the line from `a` to `b` that has `c`; 0 if rounding could change it. */
static inline int sure_side(struct xy a, struct xy b, struct xy c)
{
    double left = (a.x - c.x) * (b.y - c.y);
    double right = (a.y - c.y) * (b.x - c.x);
    double doubt = 1e-14 * (fabs(left) + fabs(right)) + 1e-290;
    return (left - right > doubt) - (right - left > doubt);
}

/* Well inside the limits at which shape_build refuses or rounds. */
static inline bool is_ordinary(double number)
{
    return fabs(number) < 1e100 && (fabs(number) > 1e-100 || number == 0);
}

/* A ring that goes round a place once, and never turns back, cannot meet itself. */
static bool circles_once(const struct wkb_path *ring, struct xy centre)
{
    struct xy from = wkb_xy_at(ring, 0);
    int64_t turns = 0;
    size_t laps = 0;
    for (size_t i = 1; i < ring->count; i++) {
        struct xy to = wkb_xy_at(ring, i);
        turns += sure_side(from, to, centre);
        laps += from.y <= centre.y && to.y > centre.y;
        from = to;
    }
    return laps == 1 && (size_t)(turns < 0 ? -turns : turns) == ring->count - 1;
}

static inline bool is_before(double a, double b, double c, double d)
{
    return a < c && a < d && b < c && b < d;
}

static bool are_apart(struct xy a, struct xy b, struct xy c, struct xy d)
{
    return is_before(a.x, b.x, c.x, d.x) || is_before(c.x, d.x, a.x, b.x) ||
           is_before(a.y, b.y, c.y, d.y) || is_before(c.y, d.y, a.y, b.y) ||
           sure_side(a, b, c) * sure_side(a, b, d) > 0 ||
           sure_side(c, d, a) * sure_side(c, d, b) > 0;
}

/* Neighbours need no test: where one folds back on the other, an end lies on a third edge. */
static bool has_edges_apart(const struct wkb_path *ring)
{
    size_t edges = ring->count - 1;
    if (edges < 4 || edges > MAX_PAIRED_EDGES)
        return false;
    for (size_t i = 0; i < edges; i++)
        for (size_t k = i + 2; k < edges - (i == 0); k++)
            if (!are_apart(wkb_xy_at(ring, i), wkb_xy_at(ring, i + 1), wkb_xy_at(ring, k),
                           wkb_xy_at(ring, k + 1)))
                return false;
    return true;
}

static bool is_plain_ring(const struct wkb_path *ring)
{
    if (ring->count < 4 || !wkb_path_is_closed(ring))
        return false;
    struct xy sum = {0};
    for (size_t i = 1; i < ring->count; i++) {
        struct xy at = wkb_xy_at(ring, i);
        if (!is_ordinary(at.x) || !is_ordinary(at.y))
            return false;
        sum = (struct xy){sum.x + at.x, sum.y + at.y};
    }
    double corners = (double)(ring->count - 1);
    return circles_once(ring, (struct xy){sum.x / corners, sum.y / corners}) ||
           has_edges_apart(ring);
}

bool polygons_are_plain(const struct wkb *shape)
{
    if (shape->type != WKB_POLYGON && shape->type != WKB_MULTIPOLYGON)
        return false;
    for (struct wkb polygon = {0}; wkb_next_simple(shape, &polygon);) {
        struct wkb_path ring = wkb_path_at(&polygon, 0);
        if (wkb_count(&polygon) != 1 || !is_plain_ring(&ring))
            return false;
    }
    return true;
}

double plain_polygons_area(const struct wkb *shape)
{
    double area = 0;
    for (struct wkb_walk walk = {0}; wkb_walk_on(shape, &walk);) {
        const struct wkb_path *ring = &walk.path;
        double origin = wkb_xy_at(ring, 0).x; /* so that a far place loses no digits */
        double twice = 0;
        for (size_t i = 1; i + 1 < ring->count; i++)
            twice += (wkb_xy_at(ring, i).x - origin) *
                     (wkb_xy_at(ring, i - 1).y - wkb_xy_at(ring, i + 1).y);
        area += fabs(twice / 2);
    }
    return area;
}
