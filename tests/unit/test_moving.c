/* The tree of moving points against a plain list, and packs of fences that have been damaged. */
#include "geo/points/point_tree.h"
#include "seeded.h"
#include "sql/moving/fence_shelf.h"
#include "sql/spatial/store.h"

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

enum {
    POINTS = 600,
    CHANGES = 12000,
    NEAREST = 11,
};

struct listed {
    struct xyz where;
    double reach;
    bool is_in;
};

static size_t pick(uint64_t *seed, size_t limit)
{
    return (size_t)random_below(seed, (int)limit);
}

/* Whole numbers, so that distances tie. Some are in a heap, and some along a growing line. */
static struct xyz draw_place(uint64_t *seed, size_t step)
{
    switch (pick(seed, 4)) {
    case 0:
        return (struct xyz){5, 5, 0};
    case 1:
        return (struct xyz){(double)step, 0, 0};
    default:
        return (struct xyz){(double)pick(seed, 30), (double)pick(seed, 30), (double)pick(seed, 2)};
    }
}

static double away(const struct listed *point, struct xyz from)
{
    return point->is_in ? xyz_length(xyz_minus(point->where, from)) : INFINITY;
}

/* A radius of NAN stands for each point's own reach. */
static void check_hits(const struct point_hits *hits, const struct listed *points, struct xyz from,
                       double radius)
{
    bool is_hit[POINTS] = {0};
    assert_false(hits->failed);
    for (size_t i = 0; i < hits->count; i++) {
        assert_false(is_hit[hits->items[i].id]);
        is_hit[hits->items[i].id] = true;
    }
    for (size_t id = 0; id < POINTS; id++) {
        double limit = isnan(radius) ? points[id].reach : radius;
        assert_int_equal(is_hit[id], points[id].is_in && away(&points[id], from) <= limit);
    }
}

static int compare_distances(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void searches_equal_a_plain_list(void **state)
{
    (void)state;
    uint64_t seed = 1;
    struct listed points[POINTS] = {0};
    struct point_tree tree = {0};
    struct point_hits hits = {0};
    assert_true(point_tree_reserve(&tree, POINTS));
    for (size_t step = 0; step < CHANGES; step++) {
        uint32_t id = (uint32_t)pick(&seed, POINTS);
        /* The tree fills and all but empties, in turns. */
        points[id].is_in = pick(&seed, 100) < (step / 3000 % 2 ? 1 : 90);
        points[id].where = draw_place(&seed, step);
        points[id].reach = (double)pick(&seed, 9);
        if (points[id].is_in)
            point_tree_put(&tree, id, points[id].where);
        else
            point_tree_remove(&tree, id);
        point_tree_set_reach(&tree, id, points[id].reach);
        if (step % 23)
            continue;
        struct xyz from = draw_place(&seed, step);
        point_tree_within(&tree, from, 5, &hits);
        check_hits(&hits, points, from, 5);
        point_tree_reaching(&tree, from, &hits);
        check_hits(&hits, points, from, NAN);
        double distances[POINTS];
        for (size_t i = 0; i < POINTS; i++)
            distances[i] = away(&points[i], from);
        qsort(distances, POINTS, sizeof *distances, compare_distances);
        size_t count = 1 + pick(&seed, NEAREST);
        point_tree_nearest(&tree, from, INFINITY, count, UINT32_MAX, &hits);
        check_hits(&hits, points, from, distances[count - 1]);
    }
    free(hits.items);
    point_tree_free(&tree);
}

static struct text pack_of_two(void)
{
    static const char *const shapes[] = {"POLYGON((179 0, -179 0, -179 1, 179 0))",
                                         "POLYGON((0 80, 120 80, -120 80, 0 80))"};
    struct error error;
    struct geo_context context;
    struct text pack = {0};
    assert_int_equal(geo_context_open(&context, &error), STATUS_OK);
    fence_pack_begin(&pack, (struct fence_rules){0});
    for (size_t i = 0; i < 2; i++) {
        GEOSGeometry *shape = NULL;
        struct text wkb = {0};
        assert_int_equal(shape_from_wkt(&context, shapes[i], strlen(shapes[i]), &shape, &error), 0);
        assert_int_equal(shape_to_wkb(&context, shape, &wkb, &error), STATUS_OK);
        fence_pack_add(&pack, (struct db_text){"name", i}, (struct db_text){wkb.bytes, wkb.length});
        shape_free(&context, shape);
        text_free(&wkb);
    }
    geo_context_close(&context);
    fence_pack_seal(&pack);
    return pack;
}

static void damaged_packs_are_refused_or_sound(void **state)
{
    (void)state;
    uint64_t seed = 2;
    struct error error;
    struct shape_store *store = shape_store_create();
    struct fence_shelf *shelf = fence_shelf_create(store);
    struct text whole = pack_of_two();
    struct shape_search search = {0};
    assert_int_equal(geo_context_open(&search.context, &error), STATUS_OK);
    size_t accepted = 0;
    for (size_t i = 0; i < 1000; i++) {
        struct text pack = {0};
        text_add_bytes(&pack, whole.bytes, whole.length - (i % 4 ? 0 : pick(&seed, 100)));
        size_t place = FENCE_HASH_BYTES + pick(&seed, pack.length - FENCE_HASH_BYTES);
        pack.bytes[place] = (char)(pack.bytes[place] ^ 1 << pick(&seed, 8));
        struct db_text bytes = {pack.bytes, pack.length};
        struct named_fences *fences = NULL;
        /* Or one user's pack could pass for another's. */
        assert_int_not_equal(fence_shelf_borrow(shelf, bytes, &fences, &error), STATUS_OK);
        fence_pack_seal(&pack);
        if (!fence_shelf_borrow(shelf, bytes, &fences, &error)) {
            struct sought_point pole = {.at = {0, 90}};
            assert_int_equal(fence_set_search(fences->set, &search, &pole, 1, &error), 0);
            accepted += pole.end > pole.first;
        }
        named_fences_release(fences);
        text_free(&pack);
    }
    assert_uint_in_range(accepted, 100, 900);
    shape_search_close(&search);
    text_free(&whole);
    fence_shelf_destroy(shelf);
    shape_store_destroy(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_equal_a_plain_list),
        cmocka_unit_test(damaged_packs_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
