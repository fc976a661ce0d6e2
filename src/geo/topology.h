/* How two shapes meet, by the dimensionally extended nine-intersection model (DE-9IM). */
#pragma once

#include "geo/plane.h"
#include "geo/shape.h"

enum {
    TOPOLOGY_CELLS = 9,
};

/* For the interior, boundary and exterior of one shape, and then of the other: F, or the dimension
 * of what they share. */
struct topology_matrix {
    char cells[TOPOLOGY_CELLS + 1];
};

enum status topology_relate(struct geo_context *context, const GEOSGeometry *a,
                            const GEOSGeometry *b, struct topology_matrix *matrix,
                            struct error *error);

/* The same for sound boxes, taken as shape_from_corners takes them, and many times as fast. */
struct topology_matrix topology_relate_boxes(struct xywh a, struct xywh b);

/* The one name that fits: disjoint, touches, crosses, overlaps, equals, inside, covered_by,
 * contains or covers. */
const char *topology_name(const struct topology_matrix *matrix);

/* Nine of T, F, *, 0, 1 and 2, in either letter case. */
enum status topology_read_pattern(const char *text, size_t length, struct topology_matrix *pattern,
                                  struct error *error);
enum status topology_matches(struct geo_context *context, const struct topology_matrix *matrix,
                             const struct topology_matrix *pattern, bool *matches,
                             struct error *error);

/* Where a point is, as bits. */
enum topology_place {
    PLACE_INSIDE = 1,
    PLACE_ON_BORDER = 2,
    PLACE_OUTSIDE = 4,
};

struct topology_predicate {
    const char *name; /* PostGIS's */
    char (*test)(GEOSContextHandle_t geos, const GEOSGeometry *a, const GEOSGeometry *b);
    /* The same with a prepared; and with b prepared, which then comes first. Or NULL. */
    char (*prepared[2])(GEOSContextHandle_t geos, const GEOSPreparedGeometry *prepared,
                        const GEOSGeometry *other);
    /* Where a must be, if it is a point and b an area; and the other way round. */
    unsigned places[2];
    bool holds_for_same_point;
};

/* Ends with one that has no name. */
extern const struct topology_predicate topology_predicates[];

enum status topology_test(struct geo_context *context, const struct topology_predicate *predicate,
                          const GEOSGeometry *a, const GEOSGeometry *b, bool *holds,
                          struct error *error);
