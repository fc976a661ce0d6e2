#include "geo/globe/measures.h"

#include "base/array.h"

#include <geodesic.h>
#include <stdlib.h>

static const struct outline_vertex *start_of(const struct outline *outline,
                                             const struct outline_path *path)
{
    return &outline->vertices[path->first];
}

static double edge_length(const struct outline *outline, const struct outline_vertex *edge)
{
    return globe_distance(outline_earth(outline), edge->degrees,
                          outline_next_corner(edge)->degrees);
}

static double path_length(const struct outline *outline, const struct outline_path *path)
{
    double metres = 0;
    for (const struct outline_vertex *at = start_of(outline, path); !at->is_last;
         at = outline_next_corner(at))
        metres += edge_length(outline, at);
    return metres;
}

double outline_length(const struct outline *outline)
{
    double metres = 0;
    for (size_t i = 0; i < outline->path_count; i++)
        if (outline->paths[i].kind == PATH_LINE)
            metres += path_length(outline, &outline->paths[i]);
    return metres;
}

/* An end of an edge that lies along 180 or -180. */
struct seam_end {
    double latitude;
    bool is_east;
};

static int by_latitude(const void *a, const void *b)
{
    double apart = ((const struct seam_end *)a)->latitude - ((const struct seam_end *)b)->latitude;
    return (apart > 0) - (apart < 0);
}

/* Where there is an edge on both sides of the map, neither is a border. */
static double seam_length(enum earth earth, struct seam_end *ends, size_t count)
{
    if (count > 0)
        qsort(ends, count, sizeof *ends, by_latitude);
    bool is_open[2] = {false, false};
    double metres = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_open[0] && is_open[1])
            metres += globe_distance(earth, (struct xy){0, ends[i - 1].latitude},
                                     (struct xy){0, ends[i].latitude});
        is_open[ends[i].is_east] ^= true;
    }
    return metres;
}

enum status outline_perimeter(const struct outline *outline, double *metres, struct error *error)
{
    struct seam_end *ends = NULL;
    size_t count = 0;
    size_t capacity = 0;
    *metres = 0;
    for (const struct outline_path *ring = outline->paths;
         ring < outline->paths + outline->path_count; ring++) {
        if (ring->kind < PATH_SHELL)
            continue;
        *metres += path_length(outline, ring);
        for (const struct outline_vertex *at = start_of(outline, ring); !at->is_last; at++) {
            if (fabs(at->degrees.x) != 180 || at[1].degrees.x != at->degrees.x)
                continue;
            if (!ARRAY_RESERVE(ends, capacity, count + 2)) {
                free(ends);
                return error_no_memory(error);
            }
            ends[count++] = (struct seam_end){at->degrees.y, at->degrees.x > 0};
            ends[count++] = (struct seam_end){at[1].degrees.y, at->degrees.x > 0};
        }
    }
    *metres = fmax(*metres - 2 * seam_length(outline_earth(outline), ends, count), 0);
    free(ends);
    return STATUS_OK;
}

/* Positive if the ring runs clockwise round what it holds. */
static double signed_area(const struct outline *outline, const struct outline_path *ring,
                          enum earth earth)
{
    const struct geod_geodesic *geodesic = globe_geodesic(earth);
    double pole_per_degree = geodesic->c2 * DEGREE; /* of the area between it and the equator */
    const struct outline_vertex *at = start_of(outline, ring);
    long double sum = 0;
    for (; !at->is_last; at = outline_next_corner(at)) {
        struct xy to = outline_next_corner(at)->degrees;
        double under = 0;
        if (outline_is_along_pole(at))
            under = outline_step(at) * copysign(pole_per_degree, to.y);
        else
            geod_geninverse(geodesic, at->degrees.y, at->degrees.x, to.y, to.x, NULL, NULL, NULL,
                            NULL, NULL, NULL, &under);
        sum += under;
    }
    return (double)(sum - 360.0L * at->turns * ring->pole * pole_per_degree);
}

double outline_area(const struct outline *outline)
{
    double area = 0;
    for (size_t i = 0; i < outline->path_count; i++) {
        const struct outline_path *ring = &outline->paths[i];
        if (ring->kind >= PATH_SHELL)
            area += (ring->kind == PATH_SHELL ? 1 : -1) *
                    fabs(signed_area(outline, ring, outline_earth(outline)));
    }
    return fmax(area, 0);
}

/* A sum of places, each times its weight. */
struct mass {
    struct xyz moment;
    double weight;
};

/* On a sphere, the integral of the place over a region is half that of the normal round its edge.
 */
static void weigh_ring(const struct outline *outline, const struct outline_path *ring,
                       struct mass *mass)
{
    double area = signed_area(outline, ring, outline_earth(outline));
    double on_sphere = signed_area(outline, ring, EARTH_SPHERE);
    if (on_sphere == 0)
        return;
    double sign = ring->kind == PATH_SHELL ? 1 : -1;
    double scale = -sign * fabs(area) / on_sphere * GLOBE_MEAN_RADIUS * GLOBE_MEAN_RADIUS / 2;
    struct xyz origin = start_of(outline, ring)->unit;
    for (const struct outline_vertex *at = start_of(outline, ring); !at->is_last; at++) {
        /* The normals nearly cancel. So sum them about a vertex, and apart from what their arcs
         * have over their chords. */
        struct xyz normal = xyz_normal(at->unit, at[1].unit);
        double sine = xyz_length(normal);
        double excess = sine < 1e-4 ? sine * sine / 6 : xyz_angle(at->unit, at[1].unit) / sine - 1;
        struct xyz triangle = xyz_cross(xyz_minus(at->unit, origin), xyz_minus(at[1].unit, origin));
        mass->moment = xyz_add(mass->moment, xyz_add(triangle, normal, excess), scale);
    }
    mass->weight += fabs(area);
}

static void weigh_line(const struct outline *outline, const struct outline_path *line,
                       struct mass *mass)
{
    for (const struct outline_vertex *at = start_of(outline, line); !at->is_last; at++) {
        double angle = xyz_angle(at->unit, at[1].unit);
        double metres = globe_distance(outline_earth(outline), at->degrees, at[1].degrees);
        if (angle > 0)
            mass->moment = xyz_add(mass->moment, xyz_add(at->unit, at[1].unit, 1),
                                   metres * tan(angle / 2) / angle);
        mass->weight += metres;
    }
}

bool outline_centroid(const struct outline *outline, struct xy *centroid)
{
    if (outline->vertex_count == 1) {
        *centroid = outline->vertices->degrees;
        return true;
    }
    struct mass of_dimension[3] = {0};
    for (size_t i = 0; i < outline->path_count; i++) {
        const struct outline_path *path = &outline->paths[i];
        if (path->kind >= PATH_SHELL)
            weigh_ring(outline, path, &of_dimension[2]);
        else
            weigh_line(outline, path, &of_dimension[1]);
        of_dimension->moment = xyz_add(of_dimension->moment, start_of(outline, path)->unit, 1);
        of_dimension->weight++;
    }
    const struct mass *mass = &of_dimension[2];
    while (mass > of_dimension && mass->weight == 0)
        mass--;
    *centroid = xyz_degrees(mass->moment);
    return xyz_length(mass->moment) > 1e-9 * mass->weight;
}

struct xy outline_interpolate(const struct outline *outline, double fraction)
{
    double left = fraction * outline_length(outline);
    const struct outline_vertex *at = outline->vertices;
    for (; !at->is_last && left > 0; at = outline_next_corner(at)) {
        double metres = edge_length(outline, at);
        if (left < metres && fraction < 1) {
            struct xy to = outline_next_corner(at)->degrees;
            struct geod_geodesicline line;
            geod_inverseline(&line, globe_geodesic(outline_earth(outline)), at->degrees.y,
                             at->degrees.x, to.y, to.x, 0);
            geod_position(&line, left, &to.y, &to.x, NULL);
            return to;
        }
        left -= metres;
    }
    return at->degrees;
}

double outline_locate(const struct outline *outline, size_t edge, struct xy place)
{
    double before = 0;
    double whole = 0;
    for (const struct outline_vertex *at = outline->vertices; !at->is_last;
         at = outline_next_corner(at)) {
        if (at <= &outline->vertices[edge])
            before = whole + globe_distance(outline_earth(outline), at->degrees, place);
        whole += edge_length(outline, at);
    }
    return whole > 0 ? fmin(before / whole, 1) : 0;
}

bool globe_azimuth(struct xy from, struct xy to, double *azimuth)
{
    double metres = 0;
    double degrees = 0;
    geod_inverse(globe_geodesic(EARTH_SPHEROID), from.y, from.x, to.y, to.x, &metres, &degrees,
                 NULL);
    *azimuth = fmod(degrees < 0 ? degrees + 360 : fabs(degrees), 360) * DEGREE;
    return metres > 0;
}

struct xy globe_project(struct xy from, double metres, double azimuth)
{
    struct xy to = from;
    if (metres != 0)
        geod_direct(globe_geodesic(EARTH_SPHEROID), from.y, from.x,
                    remainder(azimuth, 2 * M_PI) / DEGREE, metres, &to.y, &to.x, NULL);
    return to;
}
