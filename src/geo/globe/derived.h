/* Shapes that are made from others on the globe. The caller frees each with shape_free. Only
 * globe_shift_longitude keeps Z and M. */
#pragma once

#include "geo/globe/outline.h"

#include <stdint.h>

enum {
    BUFFER_MOST_METRES = 9000000,
    BUFFER_MOST_SEGMENTS = 1000,
};

/* All that is within `metres` of an outline of geodesics, or for a negative distance, farther than
 * that inside. It is cut as by outline_flatten, so it is right on the globe and on the map. */
enum status outline_buffer(struct geo_context *context, const struct outline *outline,
                           double metres, int64_t segments_per_quarter, GEOSGeometry **buffer,
                           struct error *error);

/* The shape, which the outline was read from, with each edge in the fewest equal pieces that are no
 * longer than `metres`. */
enum status outline_segmentize(struct geo_context *context, const GEOSGeometry *shape,
                               const struct outline *outline, double metres, GEOSGeometry **divided,
                               struct error *error);

/* Longitudes below 0 gain 360, and those above 180 lose it. */
enum status globe_shift_longitude(struct geo_context *context, const GEOSGeometry *shape,
                                  GEOSGeometry **shifted, struct error *error);
