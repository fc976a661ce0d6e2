/* Shapes as files and feeds have them, to checked ones as DuckDB's GEOMETRY holds them. A shape
 * whose coordinate system is known comes out in longitude and latitude; any other is left as it is.
 */
#pragma once

#include "geo/shape.h"

#include <jansson.h>

#define CRS_DEGREES "OGC:CRS84"
#define SHAPE_COLUMN "geom" /* the name of a shape that has none, as in DuckDB */

enum {
    CRS_NAME_SIZE = 96,
};

enum invalid_shapes {
    INVALID_REJECT,
    INVALID_REPAIR,
    INVALID_KEEP,
};

/* The choices of the option invalid_shapes. */
extern const char *const invalid_shapes_names[];

struct shape_rules {
    int invalid; /* of enum invalid_shapes */
    char *crs;   /* overrules what the shapes say of themselves; "none" for a plane; or NULL */
};

/* For one thread at a time. */
struct shape_reader;

/* `rules.crs` outlives it. */
enum status shape_reader_open(struct shape_rules rules, struct shape_reader **reader,
                              struct error *error);
void shape_reader_close(struct shape_reader *reader); /* it may be NULL */

/* Each of these sets `*wkb` to what the reader keeps until its next call. It is empty for a Feature
 * with no geometry. `crs` is that of a shape that names none of its own, or NULL. */

/* WKT or WKB in hex, either with PostGIS's SRID; or GeoJSON. */
enum status shape_read_text(struct shape_reader *reader, const char *text, size_t length,
                            const char *crs, const struct text **wkb, struct error *error);
/* In either byte order, and as ISO or PostGIS has it. */
enum status shape_read_wkb(struct shape_reader *reader, const char *bytes, size_t length,
                           const char *crs, const struct text **wkb, struct error *error);
/* Whichever of those two it is. */
enum status shape_read_bytes(struct shape_reader *reader, const char *bytes, size_t length,
                             const char *crs, const struct text **wkb, struct error *error);
/* A geometry or a Feature. */
enum status shape_read_geojson(struct shape_reader *reader, const json_t *object, const char *crs,
                               const struct text **wkb, struct error *error);

/* Whether text starts as one of those forms does. */
bool text_looks_like_shape(const char *text, size_t length);

/* Reads the member `crs` that GeoJSON had before RFC 7946. Leaves `name` as it is if there is none.
 */
enum status geojson_read_crs(const json_t *object, char name[CRS_NAME_SIZE], struct error *error);

/* Whether it is a usual name for the longitude and latitude of WGS 84. */
bool crs_is_degrees(const char *name);
