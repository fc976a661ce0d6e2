/* Shapes on the globe as valid planar ones, within -180 to 180 and -90 to 90: cut at the
 * antimeridian, and closed along the top or bottom of the map where they hold a pole. outline.h
 * says how a shape is read. The caller frees each with shape_free. */
#pragma once

#include "geo/globe/outline.h"

/* Edges stay straight in longitude and latitude. A shape that needs no cut comes back as it is, and
 * any other without Z and M. Refuses one that is out of range, or not valid once it is unrolled. */
enum status globe_flatten(struct geo_context *context, const GEOSGeometry *shape,
                          GEOSGeometry **flat, struct error *error);

/* Curved edges are divided until they stray by less than `tolerance` degrees. */
enum status outline_flatten(struct geo_context *context, const struct outline *outline,
                            double tolerance, GEOSGeometry **flat, struct error *error);

/* Refuses invalid polygons of a shape, whose curved edges the outline has. They may overlap.
 */
enum status outline_check_valid(struct geo_context *context, const GEOSGeometry *shape,
                                const struct outline *outline, struct error *error);
