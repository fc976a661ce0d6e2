#include "db/json_value.h"

#include "base/array.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The length of the string, number, word or punctuation mark at `at`. */
static size_t piece_length(struct db_text text, size_t at)
{
    static const char separators[] = "[]{},: \t\r\n";
    size_t end = at + 1;
    if (text.bytes[at] == '"') {
        while (end < text.length && text.bytes[end] != '"')
            end += text.bytes[end] == '\\' ? 2 : 1;
        return (end < text.length ? end + 1 : text.length) - at;
    }
    while (!is_one_of(text.bytes[at], separators) && end < text.length &&
           !is_one_of(text.bytes[end], separators))
        end++;
    return end - at;
}

/* The strings are those that PostgreSQL's to_json gives. */
static const char *name_if_not_finite(const char *piece, size_t length)
{
    size_t sign = piece[0] == '-' || piece[0] == '+';
    if (length < sign + 3)
        return NULL;
    if (strncasecmp(piece + sign, "nan", 3) == 0)
        return "\"NaN\"";
    if (strncasecmp(piece + sign, "inf", 3) == 0)
        return piece[0] == '-' ? "\"-Infinity\"" : "\"Infinity\"";
    return NULL;
}

/* Most values are one string or one number. */
static bool is_plain(struct db_text loose)
{
    if (loose.length == 0 || loose.bytes[0] <= ' ')
        return false;
    char last = loose.bytes[loose.length - 1];
    return last == '"' || (last >= '0' && last <= '9');
}

void text_add_strict_json(struct text *json, struct db_text loose)
{
    if (is_plain(loose)) {
        text_add_bytes(json, loose.bytes, loose.length);
        return;
    }
    size_t start = json->length;
    for (size_t at = 0, length = 0; at < loose.length; at += length) {
        const char *piece = loose.bytes + at;
        length = piece_length(loose, at);
        if (is_one_of(*piece, " \t\r\n"))
            continue;
        if (is_one_of(*piece, "]}") && json->length > start && json->bytes[json->length - 1] == ',')
            json->length--;
        const char *name = name_if_not_finite(piece, length);
        text_add_bytes(json, name ? name : piece, name ? strlen(name) : length);
    }
}

enum status json_made_strict(struct db_text loose, char **json, struct error *error)
{
    struct text strict = {0};
    text_add_strict_json(&strict, loose);
    *json = text_take(&strict);
    return *json ? STATUS_OK : error_no_memory(error);
}

enum wkb_type {
    WKB_POINT = 1,
    WKB_POLYGON = 3,
    WKB_COLLECTION = 7,
};

enum {
    WKB_MAX_DEPTH = 32,
};

struct wkb {
    struct db_text rest;
    bool failed;
    int fewest_digits; /* that write every coordinate so far exactly */
};

/* Gives zeros past the end. */
static uint64_t take(struct wkb *wkb, size_t size)
{
    wkb->failed |= wkb->rest.length < size;
    if (wkb->failed)
        return 0;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)(unsigned char)wkb->rest.bytes[i] << (8 * i);
    wkb->rest = (struct db_text){wkb->rest.bytes + size, wkb->rest.length - size};
    return value;
}

static double take_coordinate(struct wkb *wkb)
{
    uint64_t bits = take(wkb, sizeof bits);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    for (; isfinite(value) && wkb->fewest_digits < 17; wkb->fewest_digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", wkb->fewest_digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return value;
}

/* `flavour` is the thousands of the type's code: 1 adds Z, 2 adds M, and 3 both. */
static json_t *read_position(struct wkb *wkb, uint64_t flavour)
{
    json_t *position = json_array();
    double values[3] = {0};
    size_t count = 2 + (flavour & 1);
    for (size_t i = 0; i < count; i++)
        values[i] = take_coordinate(wkb);
    if (flavour & 2)
        take(wkb, sizeof(double));
    bool empty = isnan(values[0]) && isnan(values[1]);
    for (size_t i = 0; !empty && i < count; i++)
        wkb->failed |= json_array_append_new(position, json_real(values[i])) != 0;
    return position;
}

/* A position inside `nesting` levels of counted lists. */
static json_t *read_coordinates(struct wkb *wkb, uint64_t nesting, uint64_t flavour)
{
    if (nesting == 0)
        return read_position(wkb, flavour);
    json_t *list = json_array();
    for (uint64_t left = take(wkb, 4); left > 0 && !wkb->failed; left--)
        wkb->failed |=
            json_array_append_new(list, read_coordinates(wkb, nesting - 1, flavour)) != 0;
    return list;
}

static json_t *read_geometry(struct wkb *wkb, int depth)
{
    static const char *const names[] = {
        "",           "Point",           "LineString",   "Polygon",
        "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};
    bool little_endian = take(wkb, 1) == 1;
    uint64_t code = take(wkb, 4);
    uint64_t type = code % 1000;
    wkb->failed |= !little_endian || type < WKB_POINT || type >= COUNT_OF(names) || code > 3999 ||
                   depth > WKB_MAX_DEPTH;
    if (wkb->failed)
        return NULL;
    json_t *parts =
        type <= WKB_POLYGON ? read_coordinates(wkb, type - WKB_POINT, code / 1000) : json_array();
    for (uint64_t left = type <= WKB_POLYGON ? 0 : take(wkb, 4); left > 0 && !wkb->failed; left--) {
        json_t *part = read_geometry(wkb, depth + 1);
        json_t *kept = type == WKB_COLLECTION ? part : json_object_get(part, "coordinates");
        wkb->failed |= json_array_append(parts, kept) != 0;
        json_decref(part);
    }
    return json_pack("{ss so}", "type", names[type],
                     type == WKB_COLLECTION ? "geometries" : "coordinates", parts);
}

enum status json_from_wkb(struct db_text wkb, char **json, struct error *error)
{
    struct wkb reader = {.rest = wkb, .fewest_digits = 15};
    json_t *geometry = read_geometry(&reader, 0);
    size_t flags = JSON_COMPACT | JSON_REAL_PRECISION((size_t)reader.fewest_digits);
    *json = reader.failed ? NULL : json_dumps(geometry, flags);
    json_decref(geometry);
    if (reader.failed)
        return error_set(error, STATUS_INVALID,
                         "GeoJSON cannot hold this geometry: its coordinates must be finite, and "
                         "its collections at most %d deep",
                         WKB_MAX_DEPTH);
    return *json ? STATUS_OK : error_no_memory(error);
}
