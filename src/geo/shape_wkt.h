#pragma once

#include "geo/shape.h"

/* Adds a shape to `wkt`, with each number in the shortest form that reads back the same. */
enum status shape_to_wkt(struct geo_context *context, const GEOSGeometry *shape, struct text *wkt,
                         struct error *error);
