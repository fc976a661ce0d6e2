/* The shapes of a table's rows, ready for one question about any other shape. An index never
 * changes, and any thread may search it. */
#pragma once

#include "geo/index/box_index.h"
#include "geo/index/kept_shape.h"

#define SHAPE_INDEX_MAX_BYTES (INT64_C(4) << 30) /* by its own estimate */

enum question_kind {
    QUESTION_PREDICATE,
    QUESTION_BOXES_MEET,
    QUESTION_NEAR,    /* within the sum of the two reaches */
    QUESTION_NEAREST, /* among as many of the nearest as the search's reach, or tied with them */
};

/* On the globe, places are in degrees and reaches in metres. */
enum surface {
    SURFACE_PLANE,
    SURFACE_SPHERE,
    SURFACE_SPHEROID,
};

struct shape_question {
    enum question_kind kind;
    const struct topology_predicate *predicate; /* that implies meeting */
    size_t side; /* 0 if the row's shape is its first argument, and 1 if the second */
    enum surface surface;
};

struct shape_row {
    int64_t number;  /* above 0 */
    const char *wkb; /* NULL for no shape */
    size_t length;
    double reach;
};

struct shape_index;

/* Shapes that `earlier` has too are shared with it, as prepared as they are; it may be NULL. If a
 * shape is at fault, `*culprit` is set to its place in `rows`. */
enum status shape_index_open(struct shape_question question, const struct shape_row *rows,
                             size_t count, struct shape_index *earlier, struct shape_index **index,
                             size_t *culprit, struct error *error);

/* An index lasts until each that opened or shared it has released it. `index` may be NULL. */
struct shape_index *shape_index_share(struct shape_index *index);
void shape_index_release(struct shape_index *index);

struct shape_index_counts {
    size_t shapes, reused; /* those of `earlier` */
    size_t bytes;
};

struct shape_index_counts shape_index_counts(const struct shape_index *index);

/* One thread's searches. Zero it, and open its context. */
struct shape_search {
    struct geo_context context;
    /* The numbers of rows, to which each search adds in their order. One is negated if its row only
     * may answer the question, as near the limit of a distance, and the caller must make sure. */
    int64_t *numbers;
    size_t count, capacity;
    struct found_items found;
    uint8_t *places; /* of points, for each that is found */
    size_t place_capacity;
    struct measured *measured;
    size_t measured_capacity;
};

enum {
    SEARCH_GROUP = BOX_INDEX_MAX_POINTS,
};

struct sought_shape {
    const char *wkb; /* NULL for no shape */
    size_t length;
    double reach;
    size_t end; /* is set to where its numbers end */
};

/* `wkb` is NULL for no shape. */
enum status shape_index_search(const struct shape_index *index, struct shape_search *search,
                               const char *wkb, size_t length, double reach, struct error *error);

/* The same for up to SEARCH_GROUP shapes, which is much quicker than for each alone. */
enum status shape_index_search_group(const struct shape_index *index, struct shape_search *search,
                                     struct sought_shape *shapes, size_t count,
                                     struct error *error);
void shape_search_close(struct shape_search *search);
