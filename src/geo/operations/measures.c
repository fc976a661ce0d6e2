/* Sizes and distances, in the units of the coordinates. */
#include "geo/operations/operation.h"
#include "geo/plain_polygon.h"

enum {
    /* Whether a shape is indexed goes by its size alone. If it went by how often it is used, the
     * last digit of a distance could depend on the batch. */
    INDEXED_VERTICES = 32,
    MAX_PAIRS = 100000000,
};

static enum status measured(struct operation_call *call, int succeeded)
{
    return succeeded ? STATUS_OK : geo_failure(&call->context, call->error);
}

static enum status area(struct operation_call *call)
{
    struct operand *shape = &call->shapes[0];
    if (!shape->held && polygons_are_plain(&shape->wkb))
        return operation_give_number(call, plain_polygons_area(&shape->wkb));
    enum status status = operand_hold(&call->context, shape, OPERAND_VALID_PARTS, call->error);
    return status ? status
                  : measured(call, GEOSArea_r(call->context.geos, operation_shape(call, 0),
                                              &call->number));
}

static enum status length_of_type(struct operation_call *call)
{
    double sum = 0;
    for (struct wkb_walk walk = {0}; wkb_walk_on(&call->shapes[0].wkb, &walk);)
        if ((int)walk.simple.type == call->variant)
            sum += wkb_path_length(&walk.path);
    return operation_give_number(call, sum);
}

static enum status hold_both(struct operation_call *call)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < 2; i++)
        status = operand_hold(&call->context, &call->shapes[i], OPERAND_VALID_PARTS, call->error);
    return status;
}

static bool either_is_empty(const struct operation_call *call)
{
    return call->shapes[0].held->vertex_count == 0 || call->shapes[1].held->vertex_count == 0;
}

static enum status distance(struct operation_call *call)
{
    struct operand *a = &call->shapes[0];
    struct operand *b = &call->shapes[1];
    if (a->is_point && b->is_point)
        return operation_give_number(call, xy_length(xy_minus(a->point, b->point)));
    enum status status = hold_both(call);
    if (status || either_is_empty(call))
        return status ? status : operation_give_null(call);
    struct operand *larger = a->held->vertex_count >= b->held->vertex_count ? a : b;
    const GEOSGeometry *other = (larger == a ? b : a)->held->shape;
    /* The index would take a place within two overlapping polygons to be outside both. */
    bool may_overlap = larger->wkb.type == WKB_COLLECTION || larger->wkb.type == WKB_MULTIPOLYGON;
    if (larger->held->vertex_count < INDEXED_VERTICES || may_overlap ||
        !(a->is_point || b->is_point))
        return measured(call, GEOSDistance_r(call->context.geos, a->held->shape, b->held->shape,
                                             &call->number));
    status = operand_prepare(&call->context, larger, call->error);
    return status
               ? status
               : measured(call, GEOSPreparedDistance_r(call->context.geos, larger->held->prepared,
                                                       other, &call->number));
}

static enum status bounds_of(struct operation_call *call, struct operand *operand,
                             struct wkb_bounds *bounds)
{
    *bounds = (struct wkb_bounds){operand->point, operand->point};
    if (operand->is_point)
        return STATUS_OK;
    enum status status = operand_hold(&call->context, operand, OPERAND_VALID_PARTS, call->error);
    if (!status)
        *bounds = operand->held->bounds;
    return status;
}

static enum status is_within(struct operation_call *call)
{
    const double slack = 1 + 1e-9; /* so that rounding never sets this against ST_Distance */
    double limit = call->numbers[0];
    struct wkb_bounds a;
    struct wkb_bounds b;
    enum status status = operation_need_range(call, limit, 0, INFINITY, "the distance");
    if (!status)
        status = bounds_of(call, &call->shapes[0], &a);
    if (!status)
        status = bounds_of(call, &call->shapes[1], &b);
    if (status)
        return status;
    double far = limit * slack;
    if (a.low.x - b.high.x > far || b.low.x - a.high.x > far || a.low.y - b.high.y > far ||
        b.low.y - a.high.y > far)
        return operation_give_number(call, false);
    status = distance(call);
    call->number = !call->is_null && call->number <= limit;
    call->is_null = false;
    return status;
}

static enum status need_few_pairs(struct operation_call *call, double pairs)
{
    if (pairs <= MAX_PAIRS)
        return STATUS_OK;
    error_format(call->error, STATUS_LIMIT,
                 "it would compare %.3g pairs of points, and the most is %d", pairs, MAX_PAIRS);
    error_hint(call->error, "ST_Simplify gives a shape with fewer");
    return STATUS_LIMIT;
}

static double farthest_between(const struct wkb_path *a, const struct wkb_path *b)
{
    double most = 0;
    for (size_t i = 0; i < a->count; i++)
        for (size_t k = 0; k < b->count; k++) {
            struct xy step = xy_minus(wkb_xy_at(a, i), wkb_xy_at(b, k));
            most = xy_dot(step, step) > most ? xy_dot(step, step) : most;
        }
    return sqrt(most);
}

/* The farthest pair are corners of the two hulls. */
static enum status max_distance(struct operation_call *call)
{
    if (either_is_empty(call))
        return operation_give_null(call);
    size_t ends[3] = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < 2; i++) {
        status = operation_give_made(
            call, GEOSConvexHull_r(call->context.geos, operation_shape(call, i)), 0);
        ends[i + 1] = call->out.length;
    }
    struct wkb_path corners[2] = {0};
    for (size_t i = 0; !status && i < 2; i++) {
        struct wkb hull;
        status = wkb_open(call->out.bytes + ends[i], ends[i + 1] - ends[i], &hull, call->error);
        if (!status)
            corners[i] = wkb_path_at(&hull, 0);
    }
    if (!status)
        status = need_few_pairs(call, (double)corners[0].count * (double)corners[1].count);
    return status ? status : operation_give_number(call, farthest_between(corners, corners + 1));
}

enum likeness {
    HAUSDORFF,
    FRECHET,
};

static enum status likeness(struct operation_call *call)
{
    if (either_is_empty(call))
        return operation_give_null(call);
    GEOSContextHandle_t geos = call->context.geos;
    const GEOSGeometry *a = operation_shape(call, 0);
    const GEOSGeometry *b = operation_shape(call, 1);
    bool is_frechet = call->variant == FRECHET;
    double fraction = operation_number_or(call, 0, 1);
    fraction = is_frechet && fraction <= 0 ? 1 : fraction;
    enum status status = operation_need_range(call, fraction, 1e-6, 1, "the fraction");
    if (!status)
        status = need_few_pairs(call, (double)call->shapes[0].held->vertex_count *
                                          (double)call->shapes[1].held->vertex_count /
                                          (is_frechet ? fraction * fraction : fraction));
    if (status)
        return status;
    if (fraction == 1)
        return measured(call, (is_frechet ? GEOSFrechetDistance_r
                                          : GEOSHausdorffDistance_r)(geos, a, b, &call->number));
    return measured(call,
                    (is_frechet ? GEOSFrechetDistanceDensify_r : GEOSHausdorffDistanceDensify_r)(
                        geos, a, b, fraction, &call->number));
}

static enum status azimuth(struct operation_call *call)
{
    const struct operand *from = &call->shapes[0];
    const struct operand *to = &call->shapes[1];
    enum status status = operation_need_type(call, &from->wkb, WKB_POINT, "the origin");
    if (!status)
        status = operation_need_type(call, &to->wkb, WKB_POINT, "the target");
    if (status)
        return status;
    struct xy step = xy_minus(to->point, from->point);
    if (!from->is_point || !to->is_point || (step.x == 0 && step.y == 0))
        return operation_give_null(call);
    return operation_give_number(call, fmod(2 * M_PI + atan2(step.x, step.y), 2 * M_PI));
}

/* Along an azimuth, or towards a second point. */
static enum status project(struct operation_call *call)
{
    const struct operand *from = &call->shapes[0];
    double reach = call->numbers[0];
    enum status status = call->shape_count > 1
                             ? azimuth(call)
                             : operation_need_type(call, &from->wkb, WKB_POINT, "the origin");
    if (status || call->is_null || !from->is_point)
        return status ? status : operation_give_null(call);
    double angle = call->shape_count > 1 ? call->number : call->numbers[1];
    wkb_add_point(&call->out, 0,
                  (struct wkb_vertex){.x = from->point.x + reach * sin(angle),
                                      .y = from->point.y + reach * cos(angle)});
    return STATUS_OK;
}

enum nearest {
    NEAREST_POINT,
    NEAREST_LINE,
};

static enum status nearest(struct operation_call *call)
{
    if (either_is_empty(call))
        return operation_give_null(call);
    GEOSContextHandle_t geos = call->context.geos;
    GEOSCoordSequence *pair =
        GEOSNearestPoints_r(geos, operation_shape(call, 0), operation_shape(call, 1));
    struct xy ends[2] = {0};
    int found = pair && GEOSCoordSeq_getXY_r(geos, pair, 0, &ends[0].x, &ends[0].y) &&
                GEOSCoordSeq_getXY_r(geos, pair, 1, &ends[1].x, &ends[1].y);
    if (pair)
        GEOSCoordSeq_destroy_r(geos, pair);
    if (call->variant == NEAREST_LINE)
        wkb_add_segment(&call->out, ends[0], ends[1]);
    else
        wkb_add_point(&call->out, 0, (struct wkb_vertex){.x = ends[0].x, .y = ends[0].y});
    return measured(call, found);
}

const struct operation measure_operations[] = {
    {"ST_Area", "a", GIVES_NUMBER, 0, area},
    {"ST_Length", "f", GIVES_NUMBER, WKB_LINE, length_of_type},
    {"ST_Perimeter", "f", GIVES_NUMBER, WKB_POLYGON, length_of_type},
    {"ST_Distance", "aa", GIVES_NUMBER, 0, distance},
    {"<->", "aa", GIVES_NUMBER, 0, distance},
    {"ST_DWithin", "aad", GIVES_TRUTH, 0, is_within},
    {"ST_MaxDistance", "gg", GIVES_NUMBER, 0, max_distance},
    {"ST_HausdorffDistance", "gg ggd", GIVES_NUMBER, HAUSDORFF, likeness},
    {"ST_FrechetDistance", "gg ggd", GIVES_NUMBER, FRECHET, likeness},
    {"ST_Azimuth", "ff", GIVES_NUMBER, 0, azimuth},
    {"ST_Project", "fdd ffd", GIVES_SHAPE, 0, project},
    {"ST_ClosestPoint", "pp", GIVES_SHAPE, NEAREST_POINT, nearest},
    {"ST_ShortestLine", "pp", GIVES_SHAPE, NEAREST_LINE, nearest},
    {0},
};
