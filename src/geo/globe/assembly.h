/* Puts shapes together in steps that need one check, at the end. After a failure, a step only frees
 * what it takes, and gives NULL. */
#pragma once

#include "geo/globe/outline.h"

struct assembly {
    struct geo_context *context;
    struct error *error;
    enum status status;
};

/* All zeros is an empty list, of either kind. */
struct assembly_parts {
    GEOSGeometry **items;
    size_t count, capacity;
};

struct assembly_points {
    struct xy *items;
    size_t count, capacity;
};

/* Gives what a call of GEOS gave, and notes its failure. */
GEOSGeometry *assembly_check(struct assembly *assembly, GEOSGeometry *made);

/* Up to OUTLINE_MAX_VERTICES. */
void assembly_add_point(struct assembly *assembly, struct assembly_points *points, struct xy point);

/* Takes the list, which is not empty, and gives a point, a line or a ring. */
GEOSGeometry *assembly_path(struct assembly *assembly, struct assembly_points *points,
                            enum path_kind kind);

/* Both take the shape. The second adds only its parts of that type. */
void assembly_add(struct assembly *assembly, struct assembly_parts *parts, GEOSGeometry *shape);
void assembly_add_parts(struct assembly *assembly, struct assembly_parts *parts,
                        GEOSGeometry *shape, int type);

/* Both take the list, and give a collection of that type. The first also makes rings a polygon. For
 * the second, one part stands for itself. */
GEOSGeometry *assembly_collect(struct assembly *assembly, struct assembly_parts *parts, int type);
GEOSGeometry *assembly_gather(struct assembly *assembly, struct assembly_parts *parts, int type);

/* Takes both shapes. */
GEOSGeometry *assembly_overlay(struct assembly *assembly,
                               GEOSGeometry *(*operation)(GEOSContextHandle_t, const GEOSGeometry *,
                                                          const GEOSGeometry *),
                               GEOSGeometry *a, GEOSGeometry *b);

/* A copy that is whole turns of the Earth farther east. */
GEOSGeometry *assembly_repeat(struct assembly *assembly, const GEOSGeometry *shape, int turns);
