/* Threads that share an index, and prepare its shapes as they go, find what GEOS finds alone. */
#include "geo/index/shape_index.h"
#include "geo/wkb_point.h"
#include "seeded.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    SHAPES = 12,
    CORNERS = 9,
    SIDE = 640, /* so that places often fall on the lines of a mask */
    PLACES = 4000,
    THREADS = 3,
};

struct scene {
    struct shape_row rows[SHAPES];
    struct text wkbs[SHAPES];
    struct xy places[PLACES];
    unsigned covering[PLACES]; /* a bit for each shape */
    struct shape_index *index;
    atomic_size_t mistakes;
};

/* A hull, with a hole or a notch if the two overlap. */
static GEOSGeometry *draw_shape(struct geo_context *context, uint64_t *seed)
{
    GEOSGeometry *hulls[2];
    for (size_t i = 0; i < 2; i++) {
        GEOSCoordSequence *corners = GEOSCoordSeq_create_r(context->geos, CORNERS, 2);
        int side = i ? SIDE / 4 : SIDE;
        for (unsigned j = 0; j < CORNERS; j++) {
            int x = random_below(seed, side / 10) * 10 + (SIDE - side) / 2;
            int y = random_below(seed, side / 10) * 10 + (SIDE - side) / 2;
            GEOSCoordSeq_setXY_r(context->geos, corners, j, x, y);
        }
        GEOSGeometry *line = GEOSGeom_createLineString_r(context->geos, corners);
        hulls[i] = GEOSConvexHull_r(context->geos, line);
        shape_free(context, line);
    }
    GEOSGeometry *shape = GEOSDifference_r(context->geos, hulls[0], hulls[1]);
    shape_free(context, hulls[0]);
    shape_free(context, hulls[1]);
    return shape;
}

static void draw_scene(struct scene *scene)
{
    uint64_t seed = 1;
    struct geo_context context;
    struct error error;
    assert_int_equal(geo_context_open(&context, &error), STATUS_OK);
    for (size_t i = 0; i < PLACES; i++) {
        int step = i % 2 ? 1 : 10;
        scene->places[i].x = random_below(&seed, SIDE / step) * step;
        scene->places[i].y = random_below(&seed, SIDE / step) * step;
    }
    for (size_t n = 0; n < SHAPES; n++) {
        GEOSGeometry *shape = draw_shape(&context, &seed);
        assert_int_equal(shape_to_wkb(&context, shape, &scene->wkbs[n], &error), STATUS_OK);
        scene->rows[n] =
            (struct shape_row){(int64_t)n + 1, scene->wkbs[n].bytes, scene->wkbs[n].length, 0};
        for (size_t i = 0; i < PLACES; i++) {
            GEOSGeometry *point =
                GEOSGeom_createPointFromXY_r(context.geos, scene->places[i].x, scene->places[i].y);
            scene->covering[i] |= (unsigned)GEOSIntersects_r(context.geos, shape, point) << n;
            shape_free(&context, point);
        }
        shape_free(&context, shape);
    }
    geo_context_close(&context);
}

static void *search_all(void *shared)
{
    struct scene *scene = shared;
    struct shape_search search = {0};
    struct error error;
    enum status status = geo_context_open(&search.context, &error);
    for (size_t i = 0; !status && i < PLACES; i++) {
        char wkb[WKB_POINT_SIZE];
        wkb_point_write(scene->places[i], wkb);
        search.count = 0;
        status = shape_index_search(scene->index, &search, wkb, sizeof wkb, 0, &error);
        unsigned found = 0;
        for (size_t j = 0; j < search.count; j++)
            found |= 1U << (search.numbers[j] - 1);
        scene->mistakes += found != scene->covering[i];
    }
    scene->mistakes += status != STATUS_OK;
    shape_search_close(&search);
    return NULL;
}

static void search_on_threads(struct scene *scene)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, search_all, scene), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(scene->mistakes, 0);
}

static void shapes_are_shared_by_threads_and_outlive_their_index(void **state)
{
    (void)state;
    struct scene *scene = calloc(1, sizeof *scene);
    assert_non_null(scene);
    draw_scene(scene);
    struct shape_question question = {.predicate = topology_predicates};
    while (question.predicate->test != GEOSCovers_r)
        question.predicate++;
    struct error error;
    size_t culprit = 0;
    assert_int_equal(
        shape_index_open(question, scene->rows, SHAPES, NULL, &scene->index, &culprit, &error),
        STATUS_OK);
    search_on_threads(scene);

    struct shape_index *earlier = scene->index;
    assert_int_equal(shape_index_open(question, scene->rows + 1, SHAPES - 1, earlier, &scene->index,
                                      &culprit, &error),
                     STATUS_OK);
    shape_index_release(earlier);
    assert_int_equal(shape_index_counts(scene->index).reused, SHAPES - 1);
    for (size_t i = 0; i < PLACES; i++)
        scene->covering[i] &= ~1U;
    search_on_threads(scene);

    shape_index_release(scene->index);
    for (size_t n = 0; n < SHAPES; n++)
        text_free(&scene->wkbs[n]);
    free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_are_shared_by_threads_and_outlive_their_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
