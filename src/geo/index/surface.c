#include "geo/globe/extent.h"
#include "geo/globe/flatten.h"
#include "geo/globe/nearest.h"
#include "geo/index/entries.h"

#include <float.h>
#include <stdlib.h>

/* Past any distance on the Earth; and more than that within which shapes are said to meet. */
static const double farthest_metres = 2.1e7;
static const double spare_metres = 0.25;

static enum earth earth_of(enum surface surface)
{
    return surface == SURFACE_SPHERE ? EARTH_SPHERE : EARTH_SPHEROID;
}

static enum status put_on_globe(struct geo_context *context, enum earth earth,
                                struct kept_shape *shape, struct error *error)
{
    if (shape->kind == KEPT_POINT)
        return globe_check(kept_point(shape), NULL, error);
    shape->outline = calloc(1, sizeof *shape->outline);
    if (!shape->outline)
        return error_no_memory(error);
    enum status status =
        outline_read(context, shape->geometry, (enum outline_edges)earth, shape->outline, error);
    return status ? status : outline_check_valid(context, shape->geometry, shape->outline, error);
}

enum status entry_shape_open(struct geo_context *context, struct shape_question question,
                             const char *wkb, size_t length, struct kept_shape *shape,
                             struct error *error)
{
    enum status status = kept_shape_open(context, wkb, length, shape, error);
    if (!status && question.surface != SURFACE_PLANE)
        return put_on_globe(context, earth_of(question.surface), shape, error);
    if (status || question.kind == QUESTION_BOXES_MEET || shape->kind == KEPT_POINT)
        return status;
    return kept_shape_check(
        context, shape, question.kind == QUESTION_PREDICATE ? OPERAND_VALID : OPERAND_VALID_PARTS,
        error);
}

double surface_slack(enum surface surface, struct bounds box, double reach)
{
    const double share = 1e-9;
    const double least = 1e-150; /* whose square is about to underflow */
    double size = fabs(box.left) + fabs(box.top) + fabs(box.right) + fabs(box.bottom);
    return surface == SURFACE_PLANE ? share * (size + fabs(reach)) + least : spare_metres;
}

double surface_gap(enum surface surface, struct bounds a, struct bounds b)
{
    struct xy gap = {a.left > b.right ? a.left - b.right : b.left - a.right,
                     a.top > b.bottom ? a.top - b.bottom : b.top - a.bottom};
    /* On the globe, edges may leave the box of their ends. */
    return surface == SURFACE_PLANE
               ? xy_length((struct xy){gap.x > 0 ? gap.x : 0, gap.y > 0 ? gap.y : 0})
               : 0;
}

double surface_unit(enum surface surface)
{
    return surface == SURFACE_PLANE ? 1 : GLOBE_MEAN_RADIUS * DEGREE;
}

static enum status find_on_globe(struct geo_context *context, enum earth earth,
                                 struct kept_shape *shape, double metres, struct reach_boxes *boxes,
                                 struct error *error)
{
    struct globe_boxes found = {0};
    enum status status = STATUS_OK;
    if (shape->kind == KEPT_POINT) {
        found = globe_boxes_around(kept_point(shape), metres);
    } else {
        pthread_mutex_lock(&shape->lock);
        status = globe_boxes_around_shape(context, shape->geometry, earth, metres, &found, error);
        pthread_mutex_unlock(&shape->lock);
    }
    for (boxes->count = 0; boxes->count < found.count; boxes->count++) {
        struct globe_box box = found.boxes[boxes->count];
        boxes->boxes[boxes->count] = (struct bounds){box.west, box.south, box.east, box.north};
    }
    return status;
}

enum status reach_boxes_find(struct geo_context *context, struct shape_question question,
                             struct kept_shape *shape, double reach, struct reach_boxes *boxes,
                             struct error *error)
{
    struct bounds box = shape->box;
    bool has_reach = question.kind == QUESTION_NEAR || question.kind == QUESTION_NEAREST;
    boxes->count = shape->kind != KEPT_EMPTY;
    boxes->boxes[0] = box;
    if (boxes->count == 0 || (question.surface == SURFACE_PLANE && !has_reach))
        return STATUS_OK;
    reach = reach_is_sound(reach) ? reach : INFINITY;
    reach += surface_slack(question.surface, box, reach);
    if (question.surface != SURFACE_PLANE)
        return find_on_globe(context, earth_of(question.surface), shape,
                             fmin(reach, farthest_metres), boxes, error);
    boxes->boxes[0] =
        (struct bounds){fmax(box.left - reach, -DBL_MAX), fmax(box.top - reach, -DBL_MAX),
                        fmin(box.right + reach, DBL_MAX), fmin(box.bottom + reach, DBL_MAX)};
    return STATUS_OK;
}

enum status surface_distance(struct geo_context *context, enum surface surface,
                             struct kept_shape *shared, struct kept_shape *own, double *distance,
                             struct error *error)
{
    if (surface == SURFACE_PLANE)
        return kept_shape_distance(context, shared, own, distance, error);
    enum earth earth = earth_of(surface);
    const struct kept_shape *point = !own->outline ? own : !shared->outline ? shared : NULL;
    if (!own->outline && !shared->outline) {
        *distance = globe_distance(earth, kept_point(shared), kept_point(own));
        return STATUS_OK;
    }
    struct outline made = {0};
    struct nearest nearest = {0};
    enum status status =
        point ? outline_of_point(kept_point(point), (enum outline_edges)earth, &made, error)
              : STATUS_OK;
    pthread_mutex_lock(&shared->lock);
    if (!status)
        status = outline_nearest(shared->outline ? shared->outline : &made,
                                 own->outline ? own->outline : &made, &nearest, error);
    pthread_mutex_unlock(&shared->lock);
    outline_free(&made);
    *distance = nearest.metres;
    return status;
}
