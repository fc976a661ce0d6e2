/* Most polygons can be seen to be valid at a small part of the cost of GEOS's check. */
#pragma once

#include "geo/wkb.h"

/* True only for valid polygons without holes, alone or in a multipolygon, where they may overlap.
 * False means nothing: GEOS must be asked. */
bool polygons_are_plain(const struct wkb *shape);

/* Of such a shape. */
double plain_polygons_area(const struct wkb *shape);
