/* Where on the globe a shape is, for an index of longitudes and latitudes. */
#pragma once

#include "geo/globe/outline.h"

/* As globe_boxes_around, for any shape, with its edges as they run on that Earth. */
enum status globe_boxes_around_shape(struct geo_context *context, const GEOSGeometry *shape,
                                     enum earth earth, double metres, struct globe_boxes *boxes,
                                     struct error *error);
