#include "geo/geojson.h"
#include "geo/shape.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
    POINT = 1,
    LINE = 2,
    POLYGON = 3,
    COLLECTION = 7,
    EXACT_DIGITS = 20, /* 17, and the zeros of 0.0001, below which GEOS writes an exponent */
};

const char *const geojson_types[8] = {
    "",           "Point",           "LineString",   "Polygon",
    "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};

struct writer {
    const char *at, *end;
    struct geojson_style style;
    struct text *json;
    bool failed;
    size_t stride, written; /* numbers in each of the present shape's points */
};

static void add(struct writer *writer, const char *text)
{
    text_add_bytes(writer->json, text, strlen(text));
}

/* NULL past the end. */
static const char *take(struct writer *writer, size_t size)
{
    writer->failed |= (size_t)(writer->end - writer->at) < size;
    if (writer->failed)
        return NULL;
    writer->at += size;
    return writer->at - size;
}

static uint32_t take_word(struct writer *writer)
{
    uint32_t word = 0;
    const char *bytes = take(writer, sizeof word);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word;
}

static double number_at(const char *numbers, size_t index)
{
    double number;
    memcpy(&number, numbers + index * sizeof number, sizeof number);
    return number;
}

static size_t print_number(double number, int digits, char *text)
{
    const double least_with_exponent = 1e17;
    bool is_exact = digits < 0 || digits >= EXACT_DIGITS || fabs(number) >= least_with_exponent;
    if (!is_exact && fabs(number) < 1) {
        /* GEOS would keep further digits, rather than round a small number to zero. */
        double scale = pow(10, digits);
        number = nearbyint(number * scale) / scale + 0.0;
    }
    return (size_t)GEOS_printDouble(number, is_exact ? EXACT_DIGITS : (unsigned)digits, text);
}

static void add_position(struct writer *writer, const char *points, size_t index)
{
    char text[128];
    size_t length = 0;
    for (size_t i = 0; i < writer->written; i++) {
        double number = number_at(points, index * writer->stride + i);
        writer->failed |= !isfinite(number);
        text[length++] = i ? ',' : '[';
        length += print_number(isfinite(number) ? number : 0, writer->style.digits, text + length);
    }
    text[length++] = ']';
    text_add_bytes(writer->json, text, length);
}

/* Twice the area; positive if the ring runs anticlockwise. */
static double signed_area(const char *points, size_t count, size_t stride)
{
    double sum = 0;
    for (size_t i = 1; i + 1 < count; i++)
        sum += (number_at(points, i * stride) - number_at(points, 0)) *
               (number_at(points, (i + 1) * stride + 1) - number_at(points, (i - 1) * stride + 1));
    return sum;
}

/* `turn` is the sign that a ring's area should have, or 0. */
static void add_path(struct writer *writer, int turn)
{
    size_t count = take_word(writer);
    const char *points = take(writer, count * writer->stride * sizeof(double));
    if (!points)
        return;
    bool reverses = turn && turn * signed_area(points, count, writer->stride) < 0;
    add(writer, "[");
    for (size_t i = 0; i < count; i++) {
        text_add_bytes(writer->json, ",", i > 0);
        add_position(writer, points, reverses ? count - 1 - i : i);
    }
    add(writer, "]");
}

static uint32_t take_head(struct writer *writer)
{
    const char *order = take(writer, 1);
    uint32_t code = take_word(writer), type = code % 1000, more = code / 1000;
    writer->failed |= !order || *order != 1 || type < POINT || type > COLLECTION || more > 3;
    writer->written = 2 + (more & 1);
    writer->stride = writer->written + (more >> 1 & 1);
    return type;
}

/* False, with nothing added, for an empty point, which no MultiPoint can have among its own. */
static bool add_simple(struct writer *writer, uint32_t type, const char *before)
{
    const char *point = type == POINT ? take(writer, writer->stride * sizeof(double)) : NULL;
    if (type == POINT && (!point || (isnan(number_at(point, 0)) && isnan(number_at(point, 1)))))
        return false;
    add(writer, before);
    if (type == POINT) {
        add_position(writer, point, 0);
    } else if (type == LINE) {
        add_path(writer, 0);
    } else {
        add(writer, "[");
        for (uint32_t i = 0, count = take_word(writer); i < count && !writer->failed; i++) {
            text_add_bytes(writer->json, ",", i > 0);
            add_path(writer, writer->style.rewinds * (i == 0 ? 1 : -1));
        }
        add(writer, "]");
    }
    return true;
}

static void add_geometry(struct writer *writer, int depth)
{
    uint32_t type = take_head(writer);
    writer->failed |= depth > SHAPE_MAX_DEPTH;
    if (writer->failed)
        return;
    add(writer, "{\"type\":\"");
    add(writer, geojson_types[type]);
    add(writer, type == COLLECTION ? "\",\"geometries\":" : "\",\"coordinates\":");
    if (type <= POLYGON) {
        add(writer, add_simple(writer, type, "") ? "}" : "[]}");
        return;
    }
    add(writer, "[");
    bool has_parts = false;
    for (uint32_t left = take_word(writer); left > 0 && !writer->failed; left--) {
        if (type == COLLECTION) {
            text_add_bytes(writer->json, ",", has_parts);
            add_geometry(writer, depth + 1);
            has_parts = true;
        } else if (take_head(writer) == type - POLYGON) {
            has_parts |= add_simple(writer, type - POLYGON, has_parts ? "," : "");
        } else {
            writer->failed = true;
        }
    }
    add(writer, "]}");
}

enum status geojson_from_wkb(const char *wkb, size_t length, struct geojson_style style,
                             struct text *json, struct error *error)
{
    struct writer writer = {.at = wkb, .end = wkb + length, .style = style, .json = json};
    add_geometry(&writer, 0);
    if (writer.failed)
        return error_set(error, STATUS_INVALID,
                         "GeoJSON cannot hold this geometry: its coordinates must be finite, and "
                         "its collections at most %d deep",
                         SHAPE_MAX_DEPTH);
    return json->failed ? error_no_memory(error) : STATUS_OK;
}
