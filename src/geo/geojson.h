/* GeoJSON's geometries (RFC 7946), to and from ISO's WKB with the lowest byte first. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <jansson.h>

enum {
    GEOJSON_ALL_DIGITS = -1,
};

struct geojson_style {
    int digits;   /* after the point, or GEOJSON_ALL_DIGITS */
    bool rewinds; /* outer rings run anticlockwise, and holes clockwise */
};

#define GEOJSON_STANDARD ((struct geojson_style){GEOJSON_ALL_DIGITS, true})

/* By WKB's code, from 1 to 7. */
extern const char *const geojson_types[8];

/* M values are dropped. After a failure, `json` ends with part of the geometry. */
enum status geojson_from_wkb(const char *wkb, size_t length, struct geojson_style style,
                             struct text *json, struct error *error);

/* Adds a geometry to `wkb`. Its structure is checked, but not its validity or its range. */
enum status geojson_to_wkb(const json_t *geometry, bool closes_rings, struct text *wkb,
                           struct error *error);

/* Whether the object's `type` is that, in any letter case. */
bool geojson_is(const json_t *object, const char *type);

/* The caller frees `*object`, which is the text's JSON. */
enum status geojson_parse(const char *text, size_t length, json_t **object, struct error *error);

/* That of a Feature, which is NULL if it has none; or else `object` itself. Borrowed. */
const json_t *geojson_geometry_of(const json_t *object);
