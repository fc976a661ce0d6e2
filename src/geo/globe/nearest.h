/* Distances between shapes on the globe. Outlines must have the same curved edges, and must not be
 * empty. Their first use adds an index to them, so each is for one thread. */
#pragma once

#include "geo/globe/outline.h"

#define GLOBE_TOUCHING 1e-5 /* metres within which shapes intersect, as in PostGIS */

struct nearest {
    double metres;    /* 0 if they meet, or one is inside the other */
    struct xy on_a;   /* the nearest place of the first */
    size_t edge_of_a; /* the vertex at which its edge starts, unless it is inside a polygon */
};

enum status outline_nearest(struct outline *a, struct outline *b, struct nearest *nearest,
                            struct error *error);

/* Whether that distance is at most `metres`, which is quicker to tell. */
enum status outline_within(struct outline *a, struct outline *b, double metres, bool *is_within,
                           struct error *error);

/* Whether `b` is inside `a`'s polygons, and farther than `margin` metres from all of its paths. */
enum status outline_clear_inside(struct outline *a, struct outline *b, double margin,
                                 bool *is_clear, struct error *error);
