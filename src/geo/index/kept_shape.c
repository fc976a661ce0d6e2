#include "geo/index/kept_shape.h"

#include "geo/wkb_point.h"

#include <stdlib.h>

enum {
    GEOS_FAILED = 2,
    POINTS_WORTH_A_MASK = 2,
    POINTS_WORTH_AN_INDEX = 32, /* of a shape, for distances */
};

enum status kept_shape_open(struct geo_context *context, const char *wkb, size_t length,
                            struct kept_shape *shape, struct error *error)
{
    *shape = (struct kept_shape){.lock = PTHREAD_MUTEX_INITIALIZER};
    struct xy point;
    if (wkb_point_read(wkb, length, &point)) {
        shape->kind = KEPT_POINT;
        shape->box = (struct bounds){point.x, point.y, point.x, point.y};
        return STATUS_OK;
    }
    struct wkb read;
    if (wkb_open(wkb, length, &read, error) ||
        shape_build(context, &read, SHAPE_TIDIED, &shape->geometry, error))
        return error->status;
    if (wkb_vertex_count(&read) == 0)
        return STATUS_OK;
    struct wkb_bounds box = wkb_bounds_of(&read);
    shape->box = (struct bounds){box.low.x, box.low.y, box.high.x, box.high.y};
    shape->frame = mask_frame_of(shape->box);
    shape->kind =
        read.type == WKB_POLYGON || read.type == WKB_MULTIPOLYGON ? KEPT_POLYGONS : KEPT_OTHER;
    shape->suits_preparing = read.type != WKB_COLLECTION && !operand_has_collapsed_line(&read);
    return STATUS_OK;
}

void kept_shape_close(struct geo_context *context, struct kept_shape *shape)
{
    if (!shape->geometry)
        return;
    if (shape->prepared)
        GEOSPreparedGeom_destroy_r(context->geos, shape->prepared);
    shape_free(context, shape->geometry);
    if (shape->outline)
        outline_free(shape->outline);
    free(shape->outline);
    free(shape->mask);
    pthread_mutex_destroy(&shape->lock);
}

enum status kept_shape_check(struct geo_context *context, struct kept_shape *shape,
                             enum operand_need need, struct error *error)
{
    if (!shape->geometry || !operand_check(context, shape->geometry, OPERAND_VALID, error))
        return STATUS_OK;
    /* Once prepared, polygons that overlap would cancel each other. */
    shape->kind = KEPT_OTHER;
    shape->suits_preparing = false;
    return need == OPERAND_VALID ? error->status
                                 : operand_check(context, shape->geometry, need, error);
}

/* With the lock. NULL on failure. */
static const GEOSPreparedGeometry *prepared(struct geo_context *context, struct kept_shape *shape)
{
    if (!shape->prepared)
        shape->prepared = GEOSPrepare_r(context->geos, shape->geometry);
    return shape->prepared;
}

/* As kept_shape_locate, with the lock. */
static unsigned ask_geos(struct geo_context *context, struct kept_shape *polygons, struct xy point,
                         unsigned wanted)
{
    const GEOSPreparedGeometry *shape = prepared(context, polygons);
    if (!shape)
        return 0;
    char is_in = (wanted == PLACE_INSIDE ? GEOSPreparedContainsXY_r : GEOSPreparedIntersectsXY_r)(
        context->geos, shape, point.x, point.y);
    if (is_in != 1)
        return is_in ? 0 : PLACE_OUTSIDE;
    if (wanted == PLACE_ON_BORDER)
        is_in = GEOSPreparedContainsXY_r(context->geos, shape, point.x, point.y);
    return is_in == GEOS_FAILED ? 0 : is_in ? PLACE_INSIDE : PLACE_ON_BORDER;
}

unsigned kept_shape_locate(struct geo_context *context, struct kept_shape *polygons,
                           struct xy point, unsigned wanted)
{
    struct cell_mask *mask = atomic_load_explicit(&polygons->mask, memory_order_acquire);
    struct mask_cell cell = mask_cell_at(polygons->frame, point);
    unsigned place = mask ? cell_mask_locate(context, mask, cell, point) : 0;
    if (place)
        return place;
    pthread_mutex_lock(&polygons->lock);
    place = ask_geos(context, polygons, point, wanted);
    polygons->points_located++;
    if (polygons->points_located == POINTS_WORTH_A_MASK) {
        mask = cell_mask_create(context, polygons->geometry, polygons->frame);
        atomic_store_explicit(&polygons->mask, mask, memory_order_release);
    }
    if (mask && place)
        cell_mask_teach(mask, cell, place == PLACE_INSIDE);
    pthread_mutex_unlock(&polygons->lock);
    return place;
}

static char test_point(struct geo_context *context, struct kept_shape *polygons, struct xy point,
                       unsigned wanted)
{
    unsigned place = kept_shape_locate(context, polygons, point, wanted);
    return (char)(place ? (place & wanted) != 0 : GEOS_FAILED);
}

/* Sets `made` to what the caller must free. NULL on failure. */
static const GEOSGeometry *geometry_of(struct geo_context *context, const struct kept_shape *shape,
                                       GEOSGeometry **made)
{
    *made = shape->geometry
                ? NULL
                : GEOSGeom_createPointFromXY_r(context->geos, shape->box.left, shape->box.top);
    return shape->geometry ? shape->geometry : *made;
}

static bool suits_preparing(const struct kept_shape *shape, const struct kept_shape *other)
{
    return shape->suits_preparing && (other->suits_preparing || other->kind == KEPT_POINT);
}

/* `side` is that of `a`. `b` is a point, or no other thread has it. */
static char test_any(struct geo_context *context, struct kept_shape *a,
                     const struct topology_predicate *predicate, size_t side,
                     const struct kept_shape *b)
{
    GEOSGeometry *made[2];
    const GEOSGeometry *both[] = {geometry_of(context, a, &made[0]),
                                  geometry_of(context, b, &made[1])};
    bool is_plain = !predicate->prepared[side] || !suits_preparing(a, b);
    char outcome = GEOS_FAILED;
    pthread_mutex_lock(&a->lock);
    if (is_plain && both[0] && both[1])
        outcome = predicate->test(context->geos, both[side], both[!side]);
    else if (!is_plain && both[1] && prepared(context, a))
        outcome = predicate->prepared[side](context->geos, a->prepared, both[1]);
    pthread_mutex_unlock(&a->lock);
    shape_free(context, made[0]);
    shape_free(context, made[1]);
    return outcome;
}

enum status kept_shape_test(struct geo_context *context, struct kept_shape *shared,
                            const struct topology_predicate *predicate, size_t side,
                            struct kept_shape *own, bool *holds, struct error *error)
{
    bool turns = shared->kind == KEPT_POINT;
    struct kept_shape *a = turns ? own : shared;
    const struct kept_shape *b = turns ? shared : own;
    side ^= turns;
    char outcome = (char)predicate->holds_for_same_point;
    if (a->kind == KEPT_POLYGONS && b->kind == KEPT_POINT)
        outcome = test_point(context, a, kept_point(b), predicate->places[!side]);
    else if (a->kind != KEPT_POINT)
        outcome = test_any(context, a, predicate, side, b);
    *holds = outcome == 1;
    return outcome == GEOS_FAILED ? geo_failure(context, error) : STATUS_OK;
}

enum status kept_shape_distance(struct geo_context *context, struct kept_shape *shared,
                                struct kept_shape *own, double *distance, struct error *error)
{
    struct kept_shape *a = shared->kind == KEPT_POINT ? own : shared;
    const struct kept_shape *b = shared->kind == KEPT_POINT ? shared : own;
    *distance = 0;
    if (a->kind == KEPT_POINT) {
        *distance = xy_length(xy_minus(kept_point(a), kept_point(b)));
        return STATUS_OK;
    }
    if (a->kind == KEPT_POLYGONS && b->kind == KEPT_POINT && bounds_meet(a->box, b->box) &&
        test_point(context, a, kept_point(b), PLACE_INSIDE | PLACE_ON_BORDER) == 1)
        return STATUS_OK;
    GEOSGeometry *made = NULL;
    const GEOSGeometry *other = geometry_of(context, b, &made);
    pthread_mutex_lock(&a->lock);
    bool is_long = a->suits_preparing && b->kind == KEPT_POINT &&
                   GEOSGetNumCoordinates_r(context->geos, a->geometry) > POINTS_WORTH_AN_INDEX;
    bool measured =
        other && (is_long ? prepared(context, a) &&
                                GEOSPreparedDistance_r(context->geos, a->prepared, other, distance)
                          : GEOSDistance_r(context->geos, a->geometry, other, distance));
    pthread_mutex_unlock(&a->lock);
    shape_free(context, made);
    return measured ? STATUS_OK : geo_failure(context, error);
}
