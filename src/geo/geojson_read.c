/* GEOS's own reader parses the text a second time, and names neither a ring nor a position. */
#include "geo/geojson.h"
#include "geo/wkb.h"
#include "geo/wkb_rewrite.h"

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

enum {
    POSITIONS_DEPTH = 3, /* of the arrays around a MultiPolygon's positions */
};

struct reader {
    struct text *wkb;
    bool has_z, closes_rings;
    const char *type; /* of the present geometry */
    struct error *error;
};

bool geojson_is(const json_t *object, const char *type)
{
    const char *own = json_string_value(json_object_get(object, "type"));
    return own && strcasecmp(own, type) == 0;
}

enum status geojson_parse(const char *text, size_t length, json_t **object, struct error *error)
{
    json_error_t problem;
    *object = json_loadb(text, length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    if (*object)
        return STATUS_OK;
    /* It quotes the text, and may be cut within a character. */
    for (char *at = problem.text; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    return error_set(error, STATUS_INVALID, "the text is not valid JSON: %s", problem.text);
}

const json_t *geojson_geometry_of(const json_t *object)
{
    const json_t *geometry =
        geojson_is(object, "Feature") ? json_object_get(object, "geometry") : object;
    return json_is_null(geometry) ? NULL : geometry;
}

static bool coordinates_have_z(const json_t *array, int depth)
{
    if (!json_is_array(json_array_get(array, 0)))
        return json_array_size(array) > 2;
    for (size_t i = 0; depth < POSITIONS_DEPTH && i < json_array_size(array); i++)
        if (coordinates_have_z(json_array_get(array, i), depth + 1))
            return true;
    return false;
}

static bool has_z(const json_t *geometry, int depth)
{
    const json_t *parts = json_object_get(geometry, "geometries");
    for (size_t i = 0; depth <= WKB_MAX_DEPTH && i < json_array_size(parts); i++)
        if (has_z(json_array_get(parts, i), depth + 1))
            return true;
    return coordinates_have_z(json_object_get(geometry, "coordinates"), 0);
}

static void add_numbers(struct reader *reader, const double numbers[3])
{
    text_add_bytes(reader->wkb, (const char *)numbers, (2 + reader->has_z) * sizeof *numbers);
}

static enum status refuse_nesting(const struct reader *reader)
{
    static const char *const forms[] = {"[x, y]", "[[x, y], ...]", "[[[x, y], ...], ...]",
                                        "[[[[x, y], ...], ...], ...]"};
    bool is_multi = strncmp(reader->type, "Multi", strlen("Multi")) == 0;
    size_t depth = strstr(reader->type, "Polygon") ? 2 : strstr(reader->type, "Line") != NULL;
    return error_set(reader->error, STATUS_INVALID,
                     "the coordinates of a %s must be numbers, as in %s", reader->type,
                     forms[depth + is_multi]);
}

/* A position without Z, among others that have one, is at 0. */
static enum status read_position(const struct reader *reader, const json_t *position,
                                 double numbers[3])
{
    size_t size = json_array_size(position);
    numbers[0] = numbers[1] = numbers[2] = 0;
    for (size_t i = 0; i < (size > 2 ? 3 : 2); i++) {
        const json_t *number = json_array_get(position, i);
        if (!json_is_number(number))
            return refuse_nesting(reader);
        numbers[i] = json_number_value(number);
    }
    return STATUS_OK;
}

static enum status add_path(struct reader *reader, const json_t *path, bool is_ring)
{
    size_t count = json_array_size(path);
    double first[3] = {0}, last[3] = {0};
    if (!json_is_array(path))
        return refuse_nesting(reader);
    if (count > 0 && (read_position(reader, json_array_get(path, 0), first) ||
                      read_position(reader, json_array_get(path, count - 1), last)))
        return STATUS_INVALID;
    bool is_open = is_ring && (first[0] != last[0] || first[1] != last[1]);
    if (is_open && !reader->closes_rings)
        return ring_refuse_open((struct xy){first[0], first[1]}, (struct xy){last[0], last[1]},
                                reader->error);
    if (count > 0 && count + is_open < (is_ring ? 4 : 2))
        return error_set(reader->error, STATUS_INVALID,
                         "the %s at (%.15g %.15g) has fewer than %d positions",
                         is_ring ? "ring" : "line", first[0], first[1], is_ring ? 4 : 2);
    wkb_add_count(reader->wkb, count + is_open);
    for (size_t i = 0; i < count; i++) {
        if (read_position(reader, json_array_get(path, i), last))
            return STATUS_INVALID;
        add_numbers(reader, last);
    }
    if (is_open)
        add_numbers(reader, first);
    return STATUS_OK;
}

static enum status add_coordinates(struct reader *reader, size_t type, const json_t *coordinates)
{
    size_t count = json_array_size(coordinates);
    if (!json_is_array(coordinates))
        return refuse_nesting(reader);
    wkb_add_head(reader->wkb, (enum wkb_type)type, reader->has_z ? WKB_Z : 0);
    if (type == WKB_LINE)
        return add_path(reader, coordinates, false);
    enum status status = STATUS_OK;
    if (type == WKB_POINT) {
        double numbers[3] = {NAN, NAN, NAN}; /* which is how WKB has an empty point */
        status = count > 0 ? read_position(reader, coordinates, numbers) : STATUS_OK;
        add_numbers(reader, numbers);
        return status;
    }
    wkb_add_count(reader->wkb, count);
    for (size_t i = 0; !status && i < count; i++) {
        const json_t *part = json_array_get(coordinates, i);
        status = type == WKB_POLYGON ? add_path(reader, part, true)
                                     : add_coordinates(reader, type - WKB_TO_MULTI, part);
    }
    return status;
}

static enum status refuse_type(const json_t *geometry, struct error *error)
{
    const json_t *type = json_object_get(geometry, "type");
    if (!json_is_string(type) || json_string_length(type) > 80)
        return error_set(error, STATUS_INVALID,
                         "a GeoJSON geometry must be an object with a type, such as \"Point\"");
    if (geojson_is(geometry, "FeatureCollection") &&
        !json_is_array(json_object_get(geometry, "features")))
        return error_set(error, STATUS_INVALID,
                         "a FeatureCollection must have an array of features");
    return error_set(error, STATUS_INVALID, "\"%s\" is not a type of GeoJSON geometry",
                     json_string_value(type));
}

static enum status add_geometry(struct reader *reader, const json_t *geometry, int depth)
{
    size_t type = WKB_POINT;
    while (type <= WKB_COLLECTION && !geojson_is(geometry, geojson_types[type]))
        type++;
    if (type > WKB_COLLECTION)
        return refuse_type(geometry, reader->error);
    if (depth + 1 >= WKB_MAX_DEPTH)
        return error_set(reader->error, STATUS_LIMIT, "the shape is nested more than %d deep",
                         WKB_MAX_DEPTH);
    const char *name = type == WKB_COLLECTION ? "geometries" : "coordinates";
    const json_t *parts = json_object_get(geometry, name);
    reader->type = geojson_types[type];
    if (!json_is_array(parts))
        return error_set(reader->error, STATUS_INVALID, "a %s must have an array of %s",
                         reader->type, name);
    if (type != WKB_COLLECTION)
        return add_coordinates(reader, type, parts);
    wkb_add_head(reader->wkb, (enum wkb_type)type, reader->has_z ? WKB_Z : 0);
    wkb_add_count(reader->wkb, json_array_size(parts));
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < json_array_size(parts); i++)
        status = add_geometry(reader, json_array_get(parts, i), depth + 1);
    return status;
}

enum status geojson_to_wkb(const json_t *geometry, bool closes_rings, struct text *wkb,
                           struct error *error)
{
    struct reader reader = {
        .wkb = wkb, .has_z = has_z(geometry, 0), .closes_rings = closes_rings, .error = error};
    enum status status = add_geometry(&reader, geometry, 0);
    return !status && wkb->failed ? error_no_memory(error) : status;
}
