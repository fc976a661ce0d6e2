/* From one coordinate system to another, through PROJ. The longitude or easting always comes first.
 * PROJ reads no file but its own database, and never the network, so a system's definition is safe
 * to take from anyone, and gives the same numbers on every machine. */
#pragma once

#include "geo/plane.h"
#include "geo/shape.h"

enum {
    TRANSFORM_MAX_DEFINITION = 16384, /* bytes */
};

struct transform;

/* Each system is a code such as EPSG:4326 or 4326, a PROJ string, WKT or PROJJSON. The transform is
 * the caller's alone until it is given back. Making one takes milliseconds, so some are kept. */
enum status transform_borrow(const char *from, const char *to, struct transform **transform,
                             struct error *error);
void transform_give_back(struct transform *transform); /* or NULL */

enum status transform_point(struct transform *transform, struct xy *point, struct error *error);

/* The caller frees it with shape_free. */
enum status transform_shape(struct transform *transform, struct geo_context *context,
                            const GEOSGeometry *shape, GEOSGeometry **moved, struct error *error);
