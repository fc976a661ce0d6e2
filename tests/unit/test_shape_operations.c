/* Every planar function and predicate, on odd shapes and on damaged ones. Whatever they are given,
 * they must end with a sound result or with a message. */
#include "base/array.h"
#include "geo/operand_predicates.h"
#include "geo/operations/operation.h"
#include "seeded.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#ifndef ROUNDS
#define ROUNDS 300
#endif

static const char *const shapes[] = {
    "POINT(1 1)",
    "POINT ZM (2 0 3 4)",
    "POINT EMPTY",
    "LINESTRING(0 0, 2 2, 4 0)",
    "LINESTRING M (0 0 1, 4 0 2, 4 4 3, 0 0 4)",
    "LINESTRING(1 1, 1 1)",
    "LINESTRING EMPTY",
    "POLYGON((0 0, 4 0, 4 4, 0 4, 0 0))",
    "POLYGON((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 1 2, 2 2, 1 1))",
    "POLYGON Z ((0 0 1, 4 0 2, 0 4 3, 0 0 1))",
    "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))",
    "POLYGON EMPTY",
    "MULTIPOINT((1 1), (2 0), (4 4), (1 1))",
    "MULTIPOINT(EMPTY, (2 2))",
    "MULTILINESTRING((0 0, 2 2), (2 2, 4 0))",
    "MULTILINESTRING(EMPTY, (1 1, 1 1), (0 0, 0 4))",
    "MULTIPOLYGON(((0 0, 2 0, 0 2, 0 0)), ((4 4, 2 4, 4 2, 4 4)))",
    "MULTIPOLYGON(EMPTY, ((0 0, 2 0, 0 2, 0 0)))",
    "GEOMETRYCOLLECTION(POINT(1 1), LINESTRING(0 0, 4 4), POLYGON((0 0, 2 0, 0 2, 0 0)))",
    "GEOMETRYCOLLECTION(GEOMETRYCOLLECTION(POLYGON EMPTY, POINT(4 0)), POINT EMPTY)",
    "GEOMETRYCOLLECTION EMPTY",
};
static const double numbers[] = {0, 1, 1, 0.5, 0.5, 2, 3, -1, 1e-300, 1e18, 1e300, -1e300};
static const char *const texts[] = {"", "join=mitre", "side=left endcap=flat", "9q5", "FF0FFF212"};

#define ANY_OF(seed, array) (array)[random_below(seed, COUNT_OF(array))]

/* In memory of just its size, so that a read past its end is noticed. */
static struct operation_text draw_shape(struct geo_context *context, const char *wkt,
                                        uint64_t *seed)
{
    struct text wkb = {0};
    struct error error;
    assert_int_equal(shape_wkt_to_wkb(context, wkt, strlen(wkt), &wkb, &error), STATUS_OK);
    static const unsigned char odd_bytes[] = {0, 1, 2, 3, 7, 0x40, 0x7f, 0xff};
    for (int damage = seed ? random_below(seed, 5) - 2 : 0; damage > 0; damage--)
        wkb.bytes[random_below(seed, (int)wkb.length)] = (char)ANY_OF(seed, odd_bytes);
    if (seed && random_below(seed, 20) == 0)
        wkb.length = 1 + (size_t)random_below(seed, (int)wkb.length);
    char *bytes = malloc(wkb.length);
    assert_non_null(bytes);
    struct operation_text drawn = {memcpy(bytes, wkb.bytes, wkb.length), wkb.length};
    text_free(&wkb);
    return drawn;
}

static enum status run_once(const struct operation *operation, const char *takes,
                            struct operation_call *call, uint64_t *seed)
{
    struct operation_text drawn[3];
    for (size_t i = 0; i < COUNT_OF(drawn); i++)
        drawn[i] = draw_shape(&call->context, ANY_OF(seed, shapes), seed);
    operation_start(call);
    operand_clear(&call->shapes[0]);
    operand_clear(&call->shapes[1]);
    enum status status = STATUS_OK;
    for (const char *kind = takes; !status && *kind && *kind != ' '; kind++) {
        const char *text = ANY_OF(seed, texts);
        struct operation_text shape = drawn[call->shape_count];
        if (*kind == TAKES_NUMBER)
            call->numbers[call->number_count++] = ANY_OF(seed, numbers);
        else if (*kind == TAKES_INTEGER || *kind == TAKES_TRUTH)
            call->numbers[call->number_count++] = random_below(seed, 6) - 2;
        else if (*kind == TAKES_TEXT)
            call->texts[call->text_count++] = (struct operation_text){text, strlen(text)};
        else if (*kind != TAKES_SHAPES)
            status = operation_add_shape(call, *kind, shape.bytes, shape.length);
        for (size_t i = 1; !status && *kind == TAKES_SHAPES && i < COUNT_OF(drawn); i++)
            status = operation_add_to_list(call, drawn[i].bytes, drawn[i].length);
    }
    if (!status)
        status = operation_run(operation, call);
    for (size_t i = 0; i < COUNT_OF(drawn); i++)
        free((void *)drawn[i].bytes);
    return status;
}

static void check_overload(const struct operation *operation, const char *takes, uint64_t *seed)
{
    struct error error;
    struct operation_call call = {.error = &error};
    assert_int_equal(geo_context_open(&call.context, &error), STATUS_OK);
    for (int round = 0; round < ROUNDS; round++) {
        error.message[0] = '\0';
        struct wkb made = {0};
        if (run_once(operation, takes, &call, seed)) {
            assert_true(error.message[0]);
        } else if (operation->gives == GIVES_SHAPE && !call.is_null) {
            assert_int_equal(wkb_open(call.out.bytes, call.out.length, &made, &error), STATUS_OK);
            assert_int_equal(made.length, call.out.length);
        }
    }
    operation_call_free(&call);
}

static void no_argument_breaks_a_function(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (const struct operation *const *table = operation_tables; *table; table++)
        for (const struct operation *each = *table; each->name; each++)
            for (const char *takes = each->takes; *takes; takes += *takes == ' ') {
                check_overload(each, takes, &seed);
                takes += strcspn(takes, " ");
            }
}

/* Each operand comes to be prepared in turn. */
static void check_predicate(struct geo_context *context, const struct topology_predicate *predicate,
                            const struct operation_text wkb[2])
{
    struct error error;
    for (size_t repeated = 0; repeated < 2; repeated++) {
        struct operand sides[2] = {0};
        bool wanted = false;
        bool holds = false;
        if (!operand_set(&sides[0], wkb[0].bytes, wkb[0].length, &error) &&
            !operand_set(&sides[1], wkb[1].bytes, wkb[1].length, &error) &&
            !operands_hold(context, &sides[0], &sides[1], &error) &&
            !topology_test(context, predicate, sides[0].held->shape, sides[1].held->shape, &wanted,
                           &error)) {
            sides[repeated].held->uses = 9;
            assert_int_equal(operands_test(context, predicate, sides, sides + 1, &holds, &error),
                             0);
            assert_int_equal(holds, wanted);
        }
        operand_free(context, &sides[0]);
        operand_free(context, &sides[1]);
    }
}

static void shortcuts_give_the_plain_answers(void **state)
{
    (void)state;
    struct geo_context context;
    struct error error;
    assert_int_equal(geo_context_open(&context, &error), STATUS_OK);
    for (size_t pair = 0; pair < COUNT_OF(shapes) * COUNT_OF(shapes); pair++) {
        const struct operation_text wkb[] = {
            draw_shape(&context, shapes[pair / COUNT_OF(shapes)], NULL),
            draw_shape(&context, shapes[pair % COUNT_OF(shapes)], NULL)};
        for (const struct topology_predicate *each = topology_predicates; each->name; each++)
            check_predicate(&context, each, wkb);
        free((void *)wkb[0].bytes);
        free((void *)wkb[1].bytes);
    }
    geo_context_close(&context);
}

/* GEOS 3.14 loses a few bytes when a buffer fails, as some of these absurd shapes make it do. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:geos::operation::buffer::Buffer\nleak:geos::geomgraph::Node\n";
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_argument_breaks_a_function),
        cmocka_unit_test(shortcuts_give_the_plain_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
