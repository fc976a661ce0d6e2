/* SQL functions on shapes of longitudes and latitudes, written a row at a time. */
#pragma once

#include "db/batch_function.h"
#include "geo/globe/outline.h"

/* An argument keeps its last shape, so a constant is read and indexed once. */
struct globe_argument {
    struct db_text wkb;
    bool is_point; /* one that is not empty, and is in range */
    struct xy point;
    GEOSGeometry *shape; /* NULL for a point, until it is asked for */
    struct outline outline;
    bool has_outline;
    struct text source; /* of those two, unless it is a point */
};

struct globe_call {
    const struct globe_function *function;
    struct geo_context context;
    struct globe_argument a, b;
    double numbers[2]; /* finite; 0 where left out */
    size_t number_count;
    enum earth earth;
    size_t row;
    struct db_text_writer result;
    struct error *error;
};

struct globe_function {
    const char *name; /* as it is shown */
    /* Overloads, with spaces between. A letter for each parameter, with the shapes first:
     *   G  GEOGRAPHY   d  DOUBLE   u  use_spheroid
     *   g  GEOMETRY    i  BIGINT   s  a spheroid as PostGIS writes it */
    const char *forms;
    enum db_type gives;
    enum earth earth; /* unless use_spheroid says otherwise */
    /* For a row with no NULL. */
    enum status (*give)(struct globe_call *call);
};

/* Keeps the pointer. */
enum status globe_functions_add(struct db *db, const struct globe_function *functions, size_t count,
                                struct error *error);

/* Sets `argument->shape`. */
enum status globe_call_shape(struct globe_call *call, struct globe_argument *argument);

/* Sets `argument->outline`, with the edges of the call's Earth, and refuses invalid polygons. */
enum status globe_call_outline(struct globe_call *call, struct globe_argument *argument);

/* Each gives STATUS_OK. */
enum status globe_give_null(struct globe_call *call);
enum status globe_give_bool(struct globe_call *call, bool value);
enum status globe_give_number(struct globe_call *call, double value);
enum status globe_give_point(struct globe_call *call, struct xy point);

/* Takes the shape. It has Z or M only if the first argument has. */
enum status globe_give_shape(struct globe_call *call, GEOSGeometry *shape);

/* The same for any row, after the WKB that it was made from. GEOS gives an empty point a Z. */
enum status globe_write_like(struct geo_context *context, const GEOSGeometry *shape,
                             struct db_text model, struct db_text_writer *result, size_t row,
                             struct error *error);
