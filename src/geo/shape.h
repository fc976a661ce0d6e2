/* Shapes in a plane, through GEOS. Only src/geo calls GEOS itself. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdbool.h>

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

enum {
    SHAPE_MAX_DEPTH = 32, /* of brackets: GEOS reads them by recursion */
    GEO_MESSAGE_SIZE = 256,
};

/* For one thread at a time, and it must not move while it is open. A shape may outlive the context
 * that made it, and be used and freed with another. */
struct geo_context {
    GEOSContextHandle_t geos;
    char message[GEO_MESSAGE_SIZE]; /* GEOS's last complaint */
    bool closes_rings;              /* of WKT, which is otherwise refused for an open one */
};

/* Close it afterwards, whatever the outcome. */
enum status geo_context_open(struct geo_context *context, struct error *error);
void geo_context_close(struct geo_context *context);

/* The error of the call of GEOS that has just failed. */
enum status geo_failure(const struct geo_context *context, struct error *error);

/* The caller frees each shape with shape_free. All coordinates are finite, and no side is curved. A
 * shape may still be empty or invalid. */
enum status shape_from_wkt(struct geo_context *context, const char *text, size_t length,
                           GEOSGeometry **shape, struct error *error);

/* The same from ISO's WKB with the lowest byte first, as in DuckDB's GEOMETRY. */
enum status shape_from_wkb(struct geo_context *context, const char *bytes, size_t length,
                           GEOSGeometry **shape, struct error *error);

/* Adds that to `wkb`. */
enum status shape_to_wkb(struct geo_context *context, const GEOSGeometry *shape, struct text *wkb,
                         struct error *error);

/* A rectangle with these corners, in any order; a line or a point if it has no area. */
enum status shape_from_corners(struct geo_context *context, double x1, double y1, double x2,
                               double y2, GEOSGeometry **shape, struct error *error);

/* An error that gives the cause and its place, if the shape breaks the OGC's rules. */
enum status shape_check_valid(struct geo_context *context, const GEOSGeometry *shape,
                              struct error *error);

/* That error. */
enum status shape_invalid_at(const char *cause, double x, double y, struct error *error);

/* `shape` may be NULL. */
void shape_free(struct geo_context *context, GEOSGeometry *shape);
