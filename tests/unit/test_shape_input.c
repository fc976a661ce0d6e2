/* The readers of GeoJSON, WKT and WKB, on input that is cut anywhere or damaged. */
#include "base/array.h"
#include "decoded_text.h"
#include "geo/geojson.h"
#include "geo/shape_reader.h"
#include "geo/shape_wkb.h"
#include "seeded.h"

#define COLUMNS "ts BIGINT, id VARCHAR, g GEOMETRY"
#define FEATURE(ts, geometry)                                                                      \
    "{\"type\":\"Feature\",\"id\":\"a\\\"]}\\\\\",\"geometry\":" geometry                          \
    ",\"properties\":{\"ts\":" ts "}}"
#define POINT "{\"type\":\"Point\",\"coordinates\":[1,2]}"
#define LONG_LINE "{\"type\":\"LineString\",\"coordinates\":[" PAIRS PAIRS PAIRS PAIRS "[0,0]]}"
#define PAIRS "[1,2],[3,4],[5,6],[7,8],[9,0],"

// clang-format off
static const char features[] =
    "\xef\xbb\xbf{\"type\": \"FeatureCollection\",\r\n \"features\" : [\n"
    FEATURE("1", POINT) ",\n"
    FEATURE("2", LONG_LINE) ", null,\n"
    FEATURE("3", "null") "\n], \"bbox\": [0, 0, 9, 9]}\n"
    "{\"type\":\"Feature\",\"geometry\":{\"type\":\"Point\",\"coordinates\":[\n"
    FEATURE("4", POINT) "\n"
    "\x1e" FEATURE("5", POINT);
// clang-format on

static void open_features(struct trial *trial, void **state)
{
    assert_int_equal(0, trial_open(trial, *state, NULL, "format=geojson"));
    decoder_close(trial->decoder);
    text_list_add(&trial->options.names, "max_line");
    text_list_add(&trial->options.values, "160 B");
    trial_set_columns(trial, COLUMNS);
    trial->spec.schema = &trial->schema;
    assert_int_equal(0, decoder_open(&trial->spec, &trial->decoder, &trial->error));
    assert_int_equal(0, decoder_start(trial->decoder, &trial->intake, &trial->error));
}

static void features_are_the_same_wherever_they_are_cut(void **state)
{
    struct trial trial;
    open_features(&trial, state);
    trial_feed(&trial, features, strlen(features), 0);
    char *whole = trial_take(&trial);
    const char rows[] = "f:3 1|a\"]}\\|POINT (1 2)\nf:5 3|a\"]}\\|NULL\nf:8 4|a\"]}\\|POINT (1 2)\n"
                        "f:9 5|a\"]}\\|POINT (1 2)\nf:4 ! the feature is longer than max_line";
    assert_memory_equal(whole, rows, strlen(rows));
    assert_non_null(strstr(whole, "f:4 ! the line is not a JSON object ! null\n"));
    assert_non_null(strstr(whole, "f:7 ! the line is not valid JSON"));
    for (size_t cut = 1; cut < strlen(features); cut += 2) {
        trial_feed(&trial, features, strlen(features), cut);
        trial_expect(&trial, whole);
    }
    free(whole);
    trial_close(&trial);
}

static size_t damage(char *bytes, size_t length, uint64_t *seed)
{
    static const char likely[] = "[]{}()\",:\\\n -9e\0\1\7\xff";
    for (int left = 1 + random_below(seed, 3); left > 0; left--)
        bytes[random_below(seed, (int)length)] = likely[random_below(seed, sizeof likely - 1)];
    return random_below(seed, 4) ? length : 1 + (size_t)random_below(seed, (int)length);
}

static void damaged_features_are_all_consumed(void **state)
{
    struct trial trial;
    uint64_t seed = 1;
    open_features(&trial, state);
    for (int i = 0; i < 200; i++) {
        char copy[sizeof features];
        memcpy(copy, features, sizeof copy);
        size_t length = damage(copy, strlen(features), &seed);
        trial_feed(&trial, copy, length, (size_t)random_below(&seed, (int)length));
        free(trial_take(&trial));
    }
    trial_close(&trial);
}

/* Whatever is accepted is a valid shape, which GeoJSON can hold. */
static bool read_and_check(struct shape_reader *reader, struct geo_context *context,
                           const char *bytes, size_t length)
{
    const struct text *wkb = NULL;
    struct text json = {0};
    struct error error;
    GEOSGeometry *shape = NULL;
    text_looks_like_shape(bytes, length);
    bool accepted = !shape_read_bytes(reader, bytes, length, NULL, &wkb, &error);
    if (accepted && !wkb_point_read(wkb->bytes, wkb->length, &(struct xy){0})) {
        struct wkb opened;
        assert_int_equal(0, wkb_open(wkb->bytes, wkb->length, &opened, &error));
        assert_int_equal(0, shape_build(context, &opened, SHAPE_TIDIED, &shape, &error));
        assert_int_equal(0, shape_check_valid(context, shape, &error));
        assert_int_equal(
            0, geojson_from_wkb(wkb->bytes, wkb->length, GEOJSON_STANDARD, &json, &error));
    }
    geojson_from_wkb(bytes, length, GEOJSON_STANDARD, &json, &error);
    shape_free(context, shape);
    text_free(&json);
    return accepted;
}

static void damaged_shapes_are_refused_or_sound(void **state)
{
    (void)state;
    static const char *const samples[] = {
        "POINT(1.5 -2e3)",
        "SRID=4326;GEOMETRYCOLLECTION(MULTIPOINT((1 2)),POLYGON((0 0,9 0,9 9,0 0),(5 1,6 1,6 2,5 "
        "1)))",
        "{\"type\":\"MultiPolygon\",\"coordinates\":[[[[0,0,1],[9,0],[9,9],[0,0,1]]]]}",
        "0020000004000010E60000000100000000013FF00000000000004000000000000000",
    };
    struct shape_reader *reader = NULL;
    struct geo_context context;
    struct error error;
    uint64_t seed = 2;
    assert_int_equal(0, geo_context_open(&context, &error));
    assert_int_equal(
        0, shape_reader_open((struct shape_rules){INVALID_REPAIR, "none"}, &reader, &error));
    for (size_t i = 0; i < 2 * COUNT_OF(samples); i++) {
        struct text sample = {0};
        const struct text *wkb = NULL;
        assert_int_equal(
            0, shape_read_text(reader, samples[i / 2], strlen(samples[i / 2]), NULL, &wkb, &error));
        text_add_bytes(&sample, i % 2 ? wkb->bytes : samples[i / 2],
                       i % 2 ? wkb->length : strlen(samples[i / 2]));
        int refused = 0;
        for (int round = 0; round < 500; round++) {
            char *copy = malloc(sample.length); /* with no room to spare, for the sanitizer */
            assert_non_null(copy);
            memcpy(copy, sample.bytes, sample.length);
            refused += !read_and_check(reader, &context, copy, damage(copy, sample.length, &seed));
            free(copy);
        }
        assert_true(refused > 50);
        text_free(&sample);
    }
    shape_reader_close(reader);
    geo_context_close(&context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_are_the_same_wherever_they_are_cut),
        cmocka_unit_test(damaged_features_are_all_consumed),
        cmocka_unit_test(damaged_shapes_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
