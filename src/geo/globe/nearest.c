/* A search through two trees of boxes in space, on the sphere. On the spheroid a second search then
 * measures each pair that is near enough on the sphere to be the nearest. */
#include "geo/globe/nearest.h"

#include "base/array.h"

#include <geodesic.h>

enum {
    LEAF_EDGES = 8,
    MOST_REFINEMENTS = 12,
};

struct outline_bounds {
    struct xyz low, high;
    double west, east; /* of the edges' longitudes; all of them, if one crosses the antimeridian */
};

/* Node n has the children 2n and 2n + 1. A path's last vertex counts as an edge of no length. */
struct branch {
    size_t node, first, count;
};

static struct branch root_of(const struct outline *outline)
{
    return (struct branch){1, 0, outline->vertex_count};
}

static struct branch child_of(struct branch branch, size_t side)
{
    size_t half = branch.count / 2;
    return side ? (struct branch){2 * branch.node + 1, branch.first + half, branch.count - half}
                : (struct branch){2 * branch.node, branch.first, half};
}

static const struct outline_vertex *end_of(const struct outline_vertex *edge)
{
    return edge + !edge->is_last;
}

/* fmin and fmax are calls, since they must mind NaN. */
static double least(double a, double b)
{
    return a < b ? a : b;
}

static double most(double a, double b)
{
    return a > b ? a : b;
}

static struct outline_bounds joined(struct outline_bounds a, struct outline_bounds b)
{
    return (struct outline_bounds){
        {least(a.low.x, b.low.x), least(a.low.y, b.low.y), least(a.low.z, b.low.z)},
        {most(a.high.x, b.high.x), most(a.high.y, b.high.y), most(a.high.z, b.high.z)},
        least(a.west, b.west),
        most(a.east, b.east),
    };
}

static struct outline_bounds bounds_of_vertex(const struct outline_vertex *vertex, double margin)
{
    const struct xyz ones = {1, 1, 1};
    return (struct outline_bounds){xyz_add(vertex->unit, ones, -margin),
                                   xyz_add(vertex->unit, ones, margin), vertex->degrees.x,
                                   vertex->degrees.x};
}

static struct outline_bounds bounds_of_edge(const struct outline_vertex *edge)
{
    struct xyz chord = xyz_minus(end_of(edge)->unit, edge->unit);
    double bulge = xyz_dot(chord, chord) / 7;
    struct outline_bounds bounds =
        joined(bounds_of_vertex(edge, bulge), bounds_of_vertex(end_of(edge), bulge));
    if (end_of(edge)->turns != edge->turns) {
        bounds.west = -180;
        bounds.east = 180;
    }
    return bounds;
}

static struct outline_bounds grow(struct outline *outline, struct branch branch)
{
    struct outline_bounds bounds;
    if (branch.count > LEAF_EDGES) {
        bounds = joined(grow(outline, child_of(branch, 0)), grow(outline, child_of(branch, 1)));
    } else {
        bounds = bounds_of_edge(&outline->vertices[branch.first]);
        for (size_t i = 1; i < branch.count; i++)
            bounds = joined(bounds, bounds_of_edge(&outline->vertices[branch.first + i]));
    }
    outline->tree[branch.node] = bounds;
    return bounds;
}

static bool make_tree(struct outline *outline)
{
    if (!outline->has_tree && ARRAY_RESERVE(outline->tree, outline->tree_capacity,
                                            4 * (outline->vertex_count / LEAF_EDGES + 1))) {
        grow(outline, root_of(outline));
        outline->has_tree = true;
    }
    return outline->has_tree;
}

/* Whether an odd number of a ring's edges cross the meridian to the north of a place. */
static bool is_under_odd(const struct outline *outline, const struct outline_path *ring,
                         struct branch branch, const struct outline_vertex *place)
{
    double x = place->degrees.x == 180 ? -180 : place->degrees.x;
    const struct outline_bounds *bounds = &outline->tree[branch.node];
    size_t first = branch.first > ring->first ? branch.first : ring->first;
    size_t end = branch.first + branch.count;
    end = end < ring->first + ring->count ? end : ring->first + ring->count;
    if (first >= end || x < bounds->west || x > bounds->east)
        return false;
    if (branch.count > LEAF_EDGES)
        return is_under_odd(outline, ring, child_of(branch, 0), place) !=
               is_under_odd(outline, ring, child_of(branch, 1), place);
    bool is_odd = false;
    for (const struct outline_vertex *a = outline->vertices + first; a < outline->vertices + end;
         a++) {
        const struct outline_vertex *b = end_of(a);
        int eastwards = b->turns + (b->degrees.x > x) - a->turns - (a->degrees.x > x);
        if (eastwards == 0)
            continue;
        double left = xyz_dot(xyz_normal(a->unit, b->unit), xyz_minus(place->unit, a->unit));
        is_odd ^= outline_is_along_pole(a) ? a->degrees.y > 0 : left * eastwards < 0;
    }
    return is_odd;
}

static bool ring_holds(const struct outline *outline, const struct outline_path *ring,
                       const struct outline_vertex *place)
{
    return is_under_odd(outline, ring, root_of(outline), place) != (ring->pole > 0);
}

/* On an edge, the answer may be either. */
static bool holds(const struct outline *outline, const struct outline_vertex *place)
{
    bool is_inside = false;
    for (size_t i = 0; i < outline->path_count; i++) {
        const struct outline_path *path = &outline->paths[i];
        if (path->kind == PATH_HOLE)
            is_inside = is_inside && !ring_holds(outline, path, place);
        else if (is_inside)
            break;
        else if (path->kind == PATH_SHELL)
            is_inside = ring_holds(outline, path, place);
    }
    return is_inside;
}

/* Unless their edges cross, a path is inside a polygon if its first vertex is. */
static bool holds_a_path(const struct outline *outer, const struct outline *inner, struct xy *place)
{
    bool has_area = false;
    for (size_t i = 0; !has_area && i < outer->path_count; i++)
        has_area = outer->paths[i].kind == PATH_SHELL;
    for (size_t i = 0; has_area && i < inner->path_count; i++) {
        const struct outline_vertex *first = &inner->vertices[inner->paths[i].first];
        if (holds(outer, first)) {
            *place = first->degrees;
            return true;
        }
    }
    return false;
}

/* A vertex of one outline, and the place nearest to it on an edge of the other. */
struct pair {
    const struct outline_vertex *vertex, *edge;
    struct xyz foot;
    bool is_edge_of_a;
};

struct search {
    const struct outline *a, *b;
    double reach; /* the square of the longest chord that is still of interest */
    bool is_measuring;
    struct pair closest; /* on the sphere; found while not measuring */
    struct nearest best;
};

static double reach_of(double metres)
{
    double angle = (metres + 2 * OUTLINE_SLACK) / GLOBE_LEAST_RADIUS;
    return angle < M_PI ? 4 * sin(angle / 2) * sin(angle / 2) + 1e-15 * angle : INFINITY;
}

static double squared_chord(struct xyz a, struct xyz b)
{
    struct xyz chord = xyz_minus(a, b);
    return xyz_dot(chord, chord);
}

static struct xyz foot_on_edge(struct xyz place, const struct outline_vertex *edge)
{
    struct xyz a = edge->unit;
    struct xyz b = end_of(edge)->unit;
    struct xyz normal = xyz_normal(a, b);
    struct xyz from_a = xyz_minus(place, a);
    if (xyz_dot(xyz_cross(normal, a), from_a) > 0 &&
        xyz_dot(xyz_cross(normal, b), xyz_minus(place, b)) < 0) {
        struct xyz foot =
            xyz_add(place, normal, -xyz_dot(normal, from_a) / xyz_dot(normal, normal));
        double length = xyz_length(foot);
        if (length > 1e-9) /* or else the whole edge is a quarter of the way round from it */
            return xyz_add((struct xyz){0}, foot, 1 / length);
    }
    return squared_chord(place, a) <= squared_chord(place, b) ? a : b;
}

static struct xy degrees_on_edge(struct xyz foot, const struct outline_vertex *edge)
{
    if (squared_chord(foot, edge->unit) == 0)
        return edge->degrees;
    return squared_chord(foot, end_of(edge)->unit) == 0 ? end_of(edge)->degrees : xyz_degrees(foot);
}

/* Slides along the geodesic, each time to where the foot would be if the Earth were a sphere. */
static double refine_foot(const struct pair *pair, struct xy *foot)
{
    const struct geod_geodesic *earth = globe_geodesic(EARTH_SPHEROID);
    struct xy from = pair->edge->degrees;
    struct xy to = end_of(pair->edge)->degrees;
    struct xy place = pair->vertex->degrees;
    struct geod_geodesicline line;
    geod_inverseline(&line, earth, from.y, from.x, to.y, to.x, 0);
    double along = line.s13 * sqrt(squared_chord(pair->foot, pair->edge->unit) /
                                   squared_chord(end_of(pair->edge)->unit, pair->edge->unit));
    double best = INFINITY;
    for (int i = 0; i < MOST_REFINEMENTS; i++) {
        struct xy at;
        double heading = 0;
        double metres = 0;
        double bearing = 0;
        geod_position(&line, along, &at.y, &at.x, &heading);
        at = along == 0 ? from : along == line.s13 ? to : at;
        geod_inverse(earth, at.y, at.x, place.y, place.x, &metres, &bearing, NULL);
        if (metres > best + 1e-8)
            break;
        best = metres;
        *foot = at;
        double angle = metres / GLOBE_MEAN_RADIUS;
        double slide = atan2(sin(angle) * cos((bearing - heading) * DEGREE), cos(angle));
        double next = least(most(along + slide * GLOBE_MEAN_RADIUS, 0), line.s13);
        if (fabs(next - along) < 1e-7)
            break;
        along = next;
    }
    return best;
}

/* Metres from the Earth's centre. */
static struct xyz on_spheroid(struct xyz unit)
{
    const double squashing = (1 - GLOBE_FLATTENING) * (1 - GLOBE_FLATTENING);
    double radius = GLOBE_EQUATOR_RADIUS / sqrt(1 - (1 - squashing) * unit.z * unit.z);
    return (struct xyz){radius * unit.x, radius * unit.y, radius * squashing * unit.z};
}

/* No more than the distance on the spheroid, and over some kilometres hardly less. */
static double distance_through_ground(const struct pair *pair)
{
    struct xyz start = on_spheroid(pair->edge->unit);
    struct xyz chord = xyz_minus(on_spheroid(end_of(pair->edge)->unit), start);
    struct xyz place = xyz_minus(on_spheroid(pair->vertex->unit), start);
    double squared = xyz_dot(chord, chord);
    double part = squared > 0 ? least(most(xyz_dot(place, chord) / squared, 0), 1) : 0;
    return xyz_length(xyz_add(place, chord, -part)) - squared / (7 * GLOBE_LEAST_RADIUS) - 1e-6;
}

static void measure(struct search *search, const struct pair *pair)
{
    enum earth earth = outline_earth(search->a);
    struct xy foot = degrees_on_edge(pair->foot, pair->edge);
    bool has_length = squared_chord(pair->edge->unit, end_of(pair->edge)->unit) > 0;
    double metres = earth == EARTH_SPHEROID && has_length
                        ? refine_foot(pair, &foot)
                        : globe_distance(earth, pair->vertex->degrees, foot);
    if (metres < search->best.metres)
        search->best = (struct nearest){
            metres, pair->is_edge_of_a ? foot : pair->vertex->degrees,
            (size_t)((pair->is_edge_of_a ? pair->edge : pair->vertex) - search->a->vertices)};
}

static void try_pair(struct search *search, const struct outline_vertex *vertex,
                     const struct outline_vertex *edge, bool is_edge_of_a)
{
    struct pair pair = {vertex, edge, foot_on_edge(vertex->unit, edge), is_edge_of_a};
    double squared = squared_chord(vertex->unit, pair.foot);
    if (squared > search->reach)
        return;
    if (search->is_measuring) {
        if ((vertex != search->closest.vertex || edge != search->closest.edge) &&
            distance_through_ground(&pair) < search->best.metres)
            measure(search, &pair);
    } else if (squared < search->reach || !search->closest.edge) {
        search->reach = squared;
        search->closest = pair;
    }
}

/* Each has its ends strictly on both sides of the other. */
static bool find_crossing(const struct outline_vertex *a, const struct outline_vertex *b,
                          struct xyz *crossing)
{
    const double noise = 1e-15; /* or edges on one great circle could seem to cross */
    struct xyz normal = xyz_normal(b->unit, b[1].unit);
    double before = xyz_dot(normal, xyz_minus(a->unit, b->unit));
    double after = xyz_dot(normal, xyz_minus(a[1].unit, b->unit));
    if (before * after >= 0 || least(fabs(before), fabs(after)) < noise * xyz_length(normal))
        return false;
    *crossing = xyz_add(a->unit, xyz_minus(a[1].unit, a->unit), before / (before - after));
    return xyz_dot(xyz_cross(normal, b->unit), *crossing) > 0 &&
           xyz_dot(xyz_cross(normal, b[1].unit), *crossing) < 0;
}

static void try_edges(struct search *search, const struct outline_vertex *a,
                      const struct outline_vertex *b)
{
    struct xyz crossing;
    if (!a->is_last && !b->is_last && find_crossing(a, b, &crossing)) {
        search->best =
            (struct nearest){0, xyz_degrees(crossing), (size_t)(a - search->a->vertices)};
        return;
    }
    if (!a->is_last || b->is_last)
        try_pair(search, b, a, true);
    if (!b->is_last)
        try_pair(search, a, b, false);
}

static double squared_gap(const struct search *search, struct branch a, struct branch b)
{
    const struct outline_bounds *p = &search->a->tree[a.node];
    const struct outline_bounds *q = &search->b->tree[b.node];
    struct xyz gap = {most(0, most(p->low.x - q->high.x, q->low.x - p->high.x)),
                      most(0, most(p->low.y - q->high.y, q->low.y - p->high.y)),
                      most(0, most(p->low.z - q->high.z, q->low.z - p->high.z))};
    return xyz_dot(gap, gap);
}

static void descend(struct search *search, struct branch a, struct branch b, double gap)
{
    if (gap > search->reach || search->best.metres == 0)
        return;
    if (a.count <= LEAF_EDGES && b.count <= LEAF_EDGES) {
        for (size_t i = 0; i < a.count; i++)
            for (size_t j = 0; j < b.count && search->best.metres > 0; j++)
                try_edges(search, &search->a->vertices[a.first + i],
                          &search->b->vertices[b.first + j]);
        return;
    }
    struct branch of_a[2] = {a, a};
    struct branch of_b[2] = {b, b};
    double gaps[2];
    for (size_t side = 0; side < 2; side++) {
        if (a.count >= b.count)
            of_a[side] = child_of(a, side);
        else
            of_b[side] = child_of(b, side);
        gaps[side] = squared_gap(search, of_a[side], of_b[side]);
    }
    size_t nearer = gaps[1] < gaps[0];
    descend(search, of_a[nearer], of_b[nearer], gaps[nearer]);
    descend(search, of_a[!nearer], of_b[!nearer], gaps[!nearer]);
}

/* Looks no farther than `limit`, and stops at any distance up to `enough`. */
static enum status find(struct outline *a, struct outline *b, double limit, double enough,
                        struct nearest *nearest, struct error *error)
{
    if (!make_tree(a) || !make_tree(b))
        return error_no_memory(error);
    *nearest = (struct nearest){0};
    if (holds_a_path(a, b, &nearest->on_a) || holds_a_path(b, a, &nearest->on_a))
        return STATUS_OK;
    struct search search = {a, b, reach_of(limit), .best.metres = INFINITY};
    double gap = squared_gap(&search, root_of(a), root_of(b));
    descend(&search, root_of(a), root_of(b), gap);
    if (search.closest.vertex)
        measure(&search, &search.closest);
    if (search.closest.vertex && outline_earth(a) == EARTH_SPHEROID &&
        search.best.metres > enough) {
        search.is_measuring = true;
        search.reach = reach_of(least(search.best.metres, limit));
        descend(&search, root_of(a), root_of(b), gap);
    }
    *nearest = search.best;
    /* What is left of a place on an edge, after rounding. */
    if (nearest->metres < 1e-8)
        nearest->metres = 0;
    return STATUS_OK;
}

enum status outline_nearest(struct outline *a, struct outline *b, struct nearest *nearest,
                            struct error *error)
{
    return find(a, b, INFINITY, 0, nearest, error);
}

enum status outline_within(struct outline *a, struct outline *b, double metres, bool *is_within,
                           struct error *error)
{
    struct nearest nearest;
    enum status status = find(a, b, most(metres, 0), metres, &nearest, error);
    *is_within = !status && nearest.metres <= metres;
    return status;
}

enum status outline_clear_inside(struct outline *a, struct outline *b, double margin,
                                 bool *is_clear, struct error *error)
{
    if (!make_tree(a) || !make_tree(b))
        return error_no_memory(error);
    struct search search = {a, b, reach_of(margin), .best.metres = INFINITY};
    descend(&search, root_of(a), root_of(b), 0);
    struct xy place;
    *is_clear = !search.closest.vertex && search.best.metres > 0 && !holds_a_path(b, a, &place);
    for (size_t i = 0; *is_clear && i < b->path_count; i++)
        *is_clear = holds(a, &b->vertices[b->paths[i].first]);
    return STATUS_OK;
}
