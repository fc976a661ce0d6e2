/* The functions of GEOGRAPHY, and those that take a GEOMETRY for longitudes and latitudes. */
#include "base/array.h"
#include "geo/globe/covers.h"
#include "geo/globe/derived.h"
#include "geo/globe/flatten.h"
#include "geo/globe/measures.h"
#include "geo/globe/nearest.h"
#include "sql/geo/functions.h"
#include "sql/geo/globe_call.h"

static enum status read_both(struct globe_call *call, bool *is_either_empty)
{
    enum status status = globe_call_outline(call, &call->a);
    if (!status)
        status = globe_call_outline(call, &call->b);
    *is_either_empty = call->a.outline.path_count == 0 || call->b.outline.path_count == 0;
    return status;
}

static enum status find_nearest(struct globe_call *call, struct nearest *nearest, bool *is_none)
{
    enum status status = read_both(call, is_none);
    return status || *is_none
               ? status
               : outline_nearest(&call->a.outline, &call->b.outline, nearest, call->error);
}

static enum status give_distance(struct globe_call *call)
{
    if (call->a.is_point && call->b.is_point)
        return globe_give_number(call, globe_distance(call->earth, call->a.point, call->b.point));
    struct nearest nearest = {0};
    bool is_none = false;
    enum status status = find_nearest(call, &nearest, &is_none);
    return status    ? status
           : is_none ? globe_give_null(call)
                     : globe_give_number(call, nearest.metres);
}

static enum status give_closest_point(struct globe_call *call)
{
    struct nearest nearest = {0};
    bool is_none = false;
    enum status status = find_nearest(call, &nearest, &is_none);
    return status ? status : is_none ? globe_give_null(call) : globe_give_point(call, nearest.on_a);
}

static enum status give_whether_within(struct globe_call *call, double metres)
{
    if (call->a.is_point && call->b.is_point)
        return globe_give_bool(call,
                               globe_within(call->earth, call->a.point, call->b.point, metres));
    bool is_empty = false;
    bool is_within = false;
    enum status status = read_both(call, &is_empty);
    if (!status && !is_empty)
        status =
            outline_within(&call->a.outline, &call->b.outline, metres, &is_within, call->error);
    return status ? status : globe_give_bool(call, is_within);
}

static enum status give_within(struct globe_call *call)
{
    return call->numbers[0] < 0
               ? error_set(call->error, STATUS_INVALID, "%s's distance cannot be negative",
                           call->function->name)
               : give_whether_within(call, call->numbers[0]);
}

static enum status give_intersects(struct globe_call *call)
{
    return give_whether_within(call, GLOBE_TOUCHING);
}

static enum status give_cover(struct globe_call *call, struct globe_argument *outer,
                              struct globe_argument *inner)
{
    bool is_empty = false;
    bool covers = false;
    enum status status = read_both(call, &is_empty);
    if (!status && !is_empty)
        status =
            outline_covers(&call->context, &outer->outline, &inner->outline, &covers, call->error);
    return status ? status : globe_give_bool(call, covers);
}

static enum status give_covers(struct globe_call *call)
{
    return give_cover(call, &call->a, &call->b);
}

static enum status give_covered_by(struct globe_call *call)
{
    return give_cover(call, &call->b, &call->a);
}

static enum status give_length(struct globe_call *call)
{
    enum status status = globe_call_outline(call, &call->a);
    return status ? status : globe_give_number(call, outline_length(&call->a.outline));
}

static enum status give_perimeter(struct globe_call *call)
{
    double metres = 0;
    enum status status = globe_call_outline(call, &call->a);
    if (!status)
        status = outline_perimeter(&call->a.outline, &metres, call->error);
    return status ? status : globe_give_number(call, metres);
}

/* PostGIS's ST_LengthSpheroid counts rings too. */
static enum status give_length_with_rings(struct globe_call *call)
{
    enum status status = give_perimeter(call);
    if (!status)
        ((double *)call->result.data)[call->row] += outline_length(&call->a.outline);
    return status;
}

static enum status give_area(struct globe_call *call)
{
    enum status status = globe_call_outline(call, &call->a);
    return status ? status : globe_give_number(call, outline_area(&call->a.outline));
}

static enum status give_centroid(struct globe_call *call)
{
    struct xy centroid;
    enum status status = globe_call_outline(call, &call->a);
    if (status)
        return status;
    if (call->a.outline.path_count == 0)
        return globe_give_point(call, (struct xy){NAN, NAN}); /* WKB's empty point */
    return outline_centroid(&call->a.outline, &centroid) ? globe_give_point(call, centroid)
                                                         : globe_give_null(call);
}

/* An empty shape of any type passes. */
static enum status read_only(struct globe_call *call, struct globe_argument *argument,
                             enum path_kind kind, bool *is_empty)
{
    enum status status = globe_call_outline(call, argument);
    const struct outline *outline = &argument->outline;
    *is_empty |= outline->path_count == 0;
    if (status || outline->path_count == 0 ||
        (outline->path_count == 1 && outline->paths->kind == kind))
        return status;
    return error_set(call->error, STATUS_INVALID, "%s takes one %s as its %s argument",
                     call->function->name, kind == PATH_POINT ? "point" : "line",
                     argument == &call->a ? "first" : "second");
}

static struct xy place_of(const struct globe_argument *point)
{
    return point->outline.vertices->degrees;
}

static enum status read_points(struct globe_call *call, bool *is_empty)
{
    enum status status = read_only(call, &call->a, PATH_POINT, is_empty);
    return status ? status : read_only(call, &call->b, PATH_POINT, is_empty);
}

static enum status give_azimuth(struct globe_call *call)
{
    bool is_empty = false;
    double azimuth = 0;
    enum status status = read_points(call, &is_empty);
    if (status)
        return status;
    return !is_empty && globe_azimuth(place_of(&call->a), place_of(&call->b), &azimuth)
               ? globe_give_number(call, azimuth)
               : globe_give_null(call);
}

/* Along an azimuth, or towards a second point. */
static enum status give_projected(struct globe_call *call)
{
    bool is_none = false;
    bool is_towards = call->number_count == 1;
    double azimuth = call->numbers[1];
    enum status status =
        is_towards ? read_points(call, &is_none) : read_only(call, &call->a, PATH_POINT, &is_none);
    if (status)
        return status;
    if (!is_none && is_towards)
        is_none = !globe_azimuth(place_of(&call->a), place_of(&call->b), &azimuth) &&
                  call->numbers[0] != 0;
    return is_none ? globe_give_null(call)
                   : globe_give_point(call,
                                      globe_project(place_of(&call->a), call->numbers[0], azimuth));
}

static enum status give_interpolated(struct globe_call *call)
{
    double fraction = call->numbers[0];
    if (fraction < 0 || fraction > 1)
        return error_set(call->error, STATUS_INVALID, "%s's fraction is %.10g, outside 0 to 1",
                         call->function->name, fraction);
    bool is_empty = false;
    enum status status = read_only(call, &call->a, PATH_LINE, &is_empty);
    if (status)
        return status;
    return is_empty ? globe_give_null(call)
                    : globe_give_point(call, outline_interpolate(&call->a.outline, fraction));
}

static enum status give_located(struct globe_call *call)
{
    bool is_empty = false;
    struct nearest nearest = {0};
    enum status status = read_only(call, &call->a, PATH_LINE, &is_empty);
    if (!status)
        status = read_only(call, &call->b, PATH_POINT, &is_empty);
    if (!status)
        status = find_nearest(call, &nearest, &is_empty);
    if (status)
        return status;
    return is_empty ? globe_give_null(call)
                    : globe_give_number(
                          call, outline_locate(&call->a.outline, nearest.edge_of_a, nearest.on_a));
}

static enum status give_buffer(struct globe_call *call)
{
    const int64_t usual_segments = 8;
    const double most = 1e15;
    int64_t segments =
        call->number_count > 1 ? (int64_t)fmin(call->numbers[1], most) : usual_segments;
    GEOSGeometry *buffer = NULL;
    enum status status = globe_call_outline(call, &call->a);
    if (!status)
        status = outline_buffer(&call->context, &call->a.outline, call->numbers[0], segments,
                                &buffer, call->error);
    return status ? status : globe_give_shape(call, buffer);
}

static enum status give_segmentized(struct globe_call *call)
{
    GEOSGeometry *divided = NULL;
    enum status status = globe_call_outline(call, &call->a);
    if (!status)
        status = globe_call_shape(call, &call->a);
    if (!status)
        status = outline_segmentize(&call->context, call->a.shape, &call->a.outline,
                                    call->numbers[0], &divided, call->error);
    return status ? status : globe_give_shape(call, divided);
}

static enum status give_made(struct globe_call *call,
                             enum status (*make)(struct geo_context *, const GEOSGeometry *,
                                                 GEOSGeometry **, struct error *))
{
    GEOSGeometry *made = NULL;
    enum status status = globe_call_shape(call, &call->a);
    if (!status)
        status = make(&call->context, call->a.shape, &made, call->error);
    return status ? status : globe_give_shape(call, made);
}

static enum status give_shifted(struct globe_call *call)
{
    return give_made(call, globe_shift_longitude);
}

static enum status give_cut(struct globe_call *call)
{
    return give_made(call, globe_flatten);
}

static enum status give_cut_curves(struct globe_call *call)
{
    const double tolerance = 1e-5; /* degrees, or about a metre */
    GEOSGeometry *flat = NULL;
    enum status status = globe_call_outline(call, &call->a);
    if (!status && call->a.outline.vertex_count <= 1)
        return give_cut(call);
    if (!status)
        status = outline_flatten(&call->context, &call->a.outline, tolerance, &flat, call->error);
    return status ? status : globe_give_shape(call, flat);
}

static enum status give_ordinate(struct globe_call *call, bool is_y)
{
    bool is_empty = false;
    enum status status = read_only(call, &call->a, PATH_POINT, &is_empty);
    if (status)
        return status;
    return is_empty ? globe_give_null(call)
                    : globe_give_number(call, is_y ? place_of(&call->a).y : place_of(&call->a).x);
}

static enum status give_x(struct globe_call *call)
{
    return give_ordinate(call, false);
}

static enum status give_y(struct globe_call *call)
{
    return give_ordinate(call, true);
}

static const struct globe_function functions[] = {
    {"ST_Distance", "GG GGu", DB_DOUBLE, EARTH_SPHEROID, give_distance},
    {"<->", "GG", DB_DOUBLE, EARTH_SPHERE, give_distance},
    {"ST_DWithin", "GGd GGdu", DB_BOOLEAN, EARTH_SPHEROID, give_within},
    {"ST_Intersects", "GG", DB_BOOLEAN, EARTH_SPHEROID, give_intersects},
    {"ST_Covers", "GG", DB_BOOLEAN, EARTH_SPHEROID, give_covers},
    {"ST_CoveredBy", "GG", DB_BOOLEAN, EARTH_SPHEROID, give_covered_by},
    {"ST_Length", "G Gu", DB_DOUBLE, EARTH_SPHEROID, give_length},
    {"ST_Perimeter", "G Gu", DB_DOUBLE, EARTH_SPHEROID, give_perimeter},
    {"ST_Area", "G Gu", DB_DOUBLE, EARTH_SPHEROID, give_area},
    {"ST_Azimuth", "GG", DB_DOUBLE, EARTH_SPHEROID, give_azimuth},
    {"ST_X", "G", DB_DOUBLE, EARTH_SPHEROID, give_x},
    {"ST_Y", "G", DB_DOUBLE, EARTH_SPHEROID, give_y},
    {"ST_LineLocatePoint", "GG GGu", DB_DOUBLE, EARTH_SPHEROID, give_located},
    {"ST_LineInterpolatePoint", "Gd Gdu", DB_GEOGRAPHY, EARTH_SPHEROID, give_interpolated},
    {"ST_ClosestPoint", "GG GGu", DB_GEOGRAPHY, EARTH_SPHEROID, give_closest_point},
    {"ST_Centroid", "G Gu", DB_GEOGRAPHY, EARTH_SPHEROID, give_centroid},
    {"ST_Project", "Gdd GGd", DB_GEOGRAPHY, EARTH_SPHEROID, give_projected},
    {"ST_Buffer", "Gd Gdi", DB_GEOGRAPHY, EARTH_SPHEROID, give_buffer},
    {"ST_Segmentize", "Gd", DB_GEOGRAPHY, EARTH_SPHEROID, give_segmentized},

    {"ST_DistanceSphere", "gg GG", DB_DOUBLE, EARTH_SPHERE, give_distance},
    {"ST_DistanceSpheroid", "gg ggs GG", DB_DOUBLE, EARTH_SPHEROID, give_distance},
    {"ST_LengthSpheroid", "g gs", DB_DOUBLE, EARTH_SPHEROID, give_length_with_rings},
    {"ST_ShiftLongitude", "g", DB_GEOMETRY, EARTH_SPHEROID, give_shifted},
    {"ST_CutAtAntimeridian", "g", DB_GEOMETRY, EARTH_SPHEROID, give_cut},
    {"ST_CutAtAntimeridian", "G", DB_GEOMETRY, EARTH_SPHEROID, give_cut_curves},

    /* The names of DuckDB's spatial extension. */
    {"ST_Distance_Sphere", "gg", DB_DOUBLE, EARTH_SPHERE, give_distance},
    {"ST_Distance_Spheroid", "gg", DB_DOUBLE, EARTH_SPHEROID, give_distance},
    {"ST_DWithin_Spheroid", "ggd", DB_BOOLEAN, EARTH_SPHEROID, give_within},
    {"ST_Length_Spheroid", "g", DB_DOUBLE, EARTH_SPHEROID, give_length},
    {"ST_Perimeter_Spheroid", "g", DB_DOUBLE, EARTH_SPHEROID, give_perimeter},
    {"ST_Area_Spheroid", "g", DB_DOUBLE, EARTH_SPHEROID, give_area},
};

enum status globe_functions_register(struct db *db, struct error *error)
{
    return globe_functions_add(db, functions, COUNT_OF(functions), error);
}
