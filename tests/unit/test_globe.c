/* Shapes whose vertices are drawn from the worst places there are. Each is refused, or else its
 * measures agree with one another. */
#include "base/array.h"
#include "geo/globe/extent.h"
#include "geo/globe/flatten.h"
#include "geo/globe/measures.h"
#include "geo/globe/nearest.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    SHAPES = 200,
};

struct trial {
    struct geo_context context;
    struct error error;
    unsigned seed;
    struct text wkt;
    GEOSGeometry *shape;
    struct outline outline, point;
};

#define CHECK(trial, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s, for %s (%s)", #condition, (trial)->wkt.bytes, (trial)->error.message);   \
    } while (0)

static struct xy draw_vertex(struct trial *trial)
{
    static const double xs[] = {-180, -180, -179.5, -120, -90, -1, 0, 60, 90, 179, 180, 180};
    static const double ys[] = {-90, -89.5, -45, -1, 0, 0, 1, 30, 45, 89, 90, 90};
    double x = xs[rand_r(&trial->seed) % COUNT_OF(xs)];
    return (struct xy){x, ys[rand_r(&trial->seed) % COUNT_OF(ys)]};
}

static void draw_shape(struct trial *trial)
{
    bool is_polygon = rand_r(&trial->seed) % 4;
    struct xy first = draw_vertex(trial);
    trial->wkt.length = 0;
    text_add(&trial->wkt, "%s%g %g", is_polygon ? "POLYGON((" : "LINESTRING(", first.x, first.y);
    for (int left = 2 + rand_r(&trial->seed) % 3; left > 0; left--) {
        struct xy next = draw_vertex(trial);
        text_add(&trial->wkt, ", %g %g", next.x, next.y);
    }
    text_add(&trial->wkt, ", %g %g%s", first.x, first.y, is_polygon ? "))" : ")");
    CHECK(trial, !shape_from_wkt(&trial->context, trial->wkt.bytes, trial->wkt.length,
                                 &trial->shape, &trial->error));
}

static void check_on_map(struct trial *trial, const GEOSGeometry *flat)
{
    GEOSContextHandle_t geos = trial->context.geos;
    struct globe_box box = {0};
    if (!GEOSisEmpty_r(geos, flat))
        GEOSGeom_getExtent_r(geos, flat, &box.west, &box.south, &box.east, &box.north);
    CHECK(trial, box.west >= -180 && box.east <= 180 && box.south >= -90 && box.north <= 90);
    CHECK(trial, GEOSGeom_getDimensions_r(geos, flat) < 2 || GEOSisValid_r(geos, flat) == 1);
}

static bool boxes_hold(const struct globe_boxes *boxes, struct xy place)
{
    for (const struct globe_box *box = boxes->boxes; box < boxes->boxes + boxes->count; box++)
        if (box->west <= place.x && place.x <= box->east && box->south <= place.y &&
            place.y <= box->north)
            return true;
    return false;
}

static void check_place(struct trial *trial, const GEOSGeometry *flat, struct xy place)
{
    struct nearest nearest, back;
    struct globe_boxes boxes;
    CHECK(trial, !outline_of_point(place, trial->outline.edges, &trial->point, &trial->error));
    CHECK(trial, !outline_nearest(&trial->outline, &trial->point, &nearest, &trial->error));
    CHECK(trial, !outline_nearest(&trial->point, &trial->outline, &back, &trial->error));
    CHECK(trial, nearest.metres < 2.1e7 && fabs(nearest.metres - back.metres) < 1e-3);
    CHECK(trial,
          !globe_boxes_around_shape(&trial->context, trial->shape, outline_earth(&trial->outline),
                                    nearest.metres, &boxes, &trial->error));
    CHECK(trial, boxes_hold(&boxes, place));
    if (fabs(place.x) == 180 || fabs(place.y) == 90 || (nearest.metres > 0 && nearest.metres < 1e4))
        return;
    GEOSGeometry *point = GEOSGeom_createPointFromXY_r(trial->context.geos, place.x, place.y);
    double degrees = 0;
    GEOSDistance_r(trial->context.geos, flat, point, &degrees);
    /* A spike of no width is on the globe, but not on the map. */
    bool is_inside = false;
    CHECK(trial,
          !outline_clear_inside(&trial->outline, &trial->point, 1e4, &is_inside, &trial->error));
    CHECK(trial, is_inside ? degrees == 0
                           : nearest.metres == 0 || degrees > 0 ||
                                 GEOSisEmpty_r(trial->context.geos, flat));
    shape_free(&trial->context, point);
}

static void check_measures(struct trial *trial)
{
    GEOSGeometry *flat = NULL;
    struct outline again = {0};
    double perimeter = 0;
    double area = outline_area(&trial->outline);
    CHECK(trial, !outline_perimeter(&trial->outline, &perimeter, &trial->error) && perimeter >= 0);
    CHECK(trial, !outline_flatten(&trial->context, &trial->outline, 0.01, &flat, &trial->error));
    check_on_map(trial, flat);
    CHECK(trial, !outline_read(&trial->context, flat, trial->outline.edges, &again, &trial->error));
    CHECK(trial, fabs(outline_area(&again) - area) <= 1e6 + 2000 * perimeter);
    struct xy centroid;
    CHECK(trial, !outline_centroid(&trial->outline, &centroid) || globe_holds(centroid));
    for (int i = 0; i < 4; i++) {
        struct xy place = draw_vertex(trial);
        check_place(trial, flat,
                    i % 2 ? place : (struct xy){place.x * 0.93 + 3, place.y * 0.91 + 2});
    }
    outline_free(&again);
    shape_free(&trial->context, flat);
}

static void test_awkward_shapes(void **state)
{
    (void)state;
    struct trial trial = {.seed = 1};
    int measured = 0;
    assert_int_equal(geo_context_open(&trial.context, &trial.error), STATUS_OK);
    for (int i = 0; i < SHAPES; i++) {
        draw_shape(&trial);
        GEOSGeometry *flat = NULL;
        if (!globe_flatten(&trial.context, trial.shape, &flat, &trial.error))
            check_on_map(&trial, flat);
        enum outline_edges edges = i % 8 ? EDGES_GREAT_CIRCLES : EDGES_GEODESICS;
        if (!outline_read(&trial.context, trial.shape, edges, &trial.outline, &trial.error) &&
            !outline_check_valid(&trial.context, trial.shape, &trial.outline, &trial.error)) {
            check_measures(&trial);
            measured++;
        }
        shape_free(&trial.context, flat);
        shape_free(&trial.context, trial.shape);
    }
    assert_int_in_range(measured, SHAPES / 2, SHAPES - 10);
    outline_free(&trial.outline);
    outline_free(&trial.point);
    text_free(&trial.wkt);
    geo_context_close(&trial.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_awkward_shapes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
