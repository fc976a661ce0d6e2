/* Between WKB and GEOS's shapes. GEOS's own reader and writer are slower; the one refuses what
 * ST_MakeValid must take, and the other mixes parts with and without Z, which DuckDB refuses. */
#pragma once

#include "geo/shape.h"
#include "geo/wkb.h"

enum shape_building {
    SHAPE_AS_IT_IS,
    /* Without empty parts, and with 0 for numbers under 1e-150. Some of GEOS's algorithms crash on
     * the first, and never end on the second. */
    SHAPE_TIDIED,
    SHAPE_WITH_RINGS_CLOSED, /* and tidied; otherwise an open ring is an error */
};

/* The caller frees the shape. A line's only vertex is doubled, and a ring of under 4 is filled up
 * in the same way. */
enum status shape_build(struct geo_context *context, const struct wkb *wkb, enum shape_building how,
                        GEOSGeometry **shape, struct error *error);

/* A GEOMETRYCOLLECTION of them, each tidied. */
enum status shape_build_collection(struct geo_context *context, const struct wkb *parts,
                                   size_t count, GEOSGeometry **shape, struct error *error);

/* Adds it to `out`, with those of the extras in `kept` that it has. Any that a vertex lacks is 0.
 */
enum status shape_write(struct geo_context *context, const GEOSGeometry *shape, unsigned kept,
                        struct text *out, struct error *error);

/* Adds it to `out`. It fails as shape_from_wkt does. */
enum status shape_wkt_to_wkb(struct geo_context *context, const char *text, size_t length,
                             struct text *out, struct error *error);

/* The first ring of a polygon that does not end where it starts. False if there is none. */
bool shape_find_open_ring(const struct wkb *wkb, struct xy *start);
