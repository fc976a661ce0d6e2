/* A shape that is compared with many others, and so is prepared. Threads and indexes may share one.
 * GEOS's prepared shapes change as they answer, at first and for some questions always, so each has
 * a lock. */
#pragma once

#include "geo/globe/outline.h"
#include "geo/index/cell_mask.h"
#include "geo/operand.h"

#include <pthread.h>

enum kept_kind {
    KEPT_EMPTY,
    KEPT_POINT, /* which has no `geometry` */
    KEPT_POLYGONS,
    KEPT_OTHER,
};

/* Up to `lock`, any thread may read its members. */
struct kept_shape {
    enum kept_kind kind;
    bool suits_preparing; /* GEOS then gives the same answers, which for collections it need not */
    struct cell_mask *_Atomic mask; /* of polygons, once they have been asked about a few points */
    struct mask_frame frame;
    struct bounds box;
    pthread_mutex_t lock;
    GEOSGeometry *geometry;
    const GEOSPreparedGeometry *prepared; /* NULL until it is needed */
    uint64_t points_located;
    struct outline *outline; /* of a `geometry` on the globe, from malloc */
};

/* Close it afterwards, whatever the outcome. It must not move meanwhile. */
enum status kept_shape_open(struct geo_context *context, const char *wkb, size_t length,
                            struct kept_shape *shape, struct error *error);
void kept_shape_close(struct geo_context *context, struct kept_shape *shape);

/* As operand_check, for one that no other thread has yet. */
enum status kept_shape_check(struct geo_context *context, struct kept_shape *shape,
                             enum operand_need need, struct error *error);

static inline struct xy kept_point(const struct kept_shape *point)
{
    return (struct xy){point->box.left, point->box.top};
}

/* For polygons, and a point in their box: its enum topology_place, or 0 on failure. The border may
 * be given as the side that is among the `wanted` places, or is not, just as it is. */
unsigned kept_shape_locate(struct geo_context *context, struct kept_shape *polygons,
                           struct xy point, unsigned wanted);

/* In both of these, `own` is a shape that no other thread has. */

/* `side` is 0 if `shared` is the first argument, and 1 if it is the second. Both are valid, and
 * their boxes meet or both are empty. */
enum status kept_shape_test(struct geo_context *context, struct kept_shape *shared,
                            const struct topology_predicate *predicate, size_t side,
                            struct kept_shape *own, bool *holds, struct error *error);

/* In the plane, between shapes that are not empty. Its last digits may not be GEOSDistance's. */
enum status kept_shape_distance(struct geo_context *context, struct kept_shape *shared,
                                struct kept_shape *own, double *distance, struct error *error);
