/* Fences are cut at the antimeridian once, so that holding a point is a planar question. Only a
 * margin needs the globe, and then only for points that are outside a fence and near its box. */
#include "geo/fence_set.h"

#include "base/array.h"
#include "geo/globe/flatten.h"
#include "geo/globe/nearest.h"
#include "geo/wkb_point.h"

#include <stdlib.h>

struct flat_fence {
    size_t offset, length; /* in `wkb` */
    struct outline border; /* read when a margin first needs it */
};

struct fence_set {
    struct fence_rules rules;
    struct geo_context context; /* for building and freeing it */
    struct text wkb;
    struct flat_fence *fences;
    size_t count;
    struct shape_index *holders;
    struct shape_index *near; /* for a margin in the plane */
    /* For a margin on the globe. The lock is for the outlines. */
    struct box_index *boxes;
    struct outline point;
    pthread_mutex_t lock;
};

void fence_set_close(struct fence_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->count; i++)
        outline_free(&set->fences[i].border);
    outline_free(&set->point);
    shape_index_release(set->holders);
    shape_index_release(set->near);
    box_index_close(&set->context, set->boxes);
    geo_context_close(&set->context);
    pthread_mutex_destroy(&set->lock);
    text_free(&set->wkb);
    free(set->fences);
    free(set);
}

struct shape_index *fence_set_index(const struct fence_set *set)
{
    return set->holders;
}

static void find_box(struct geo_context *context, const GEOSGeometry *shape, struct bounds *box)
{
    GEOSGeom_getExtent_r(context->geos, shape, &box->left, &box->top, &box->right, &box->bottom);
}

static bool has_only_areas(struct geo_context *context, const GEOSGeometry *shape)
{
    if (GEOSGeomTypeId_r(context->geos, shape) != GEOS_GEOMETRYCOLLECTION)
        return GEOSGeom_getDimensions_r(context->geos, shape) == 2;
    for (int i = 0; i < GEOSGetNumGeometries_r(context->geos, shape); i++)
        if (!has_only_areas(context, GEOSGetGeometryN_r(context->geos, shape, i)))
            return false;
    return true;
}

/* Adds a fence's planar form to `wkb`. An empty one has none, and leaves `box` as it is. */
static enum status add_fence(struct fence_set *set, struct fence_shape fence, struct bounds *box,
                             struct error *error)
{
    struct geo_context *context = &set->context;
    GEOSGeometry *shape = NULL;
    GEOSGeometry *flat = NULL;
    enum status status = shape_from_wkb(context, fence.wkb, fence.length, &shape, error);
    if (status || GEOSisEmpty_r(context->geos, shape) == 1) {
        shape_free(context, shape);
        return status;
    }
    find_box(context, shape, box);
    bool is_flat = set->rules.is_planar || (globe_holds((struct xy){box->left, box->top}) &&
                                            globe_holds((struct xy){box->right, box->bottom}) &&
                                            box->right - box->left < 180);
    if (!has_only_areas(context, shape)) {
        status = error_set(error, STATUS_INVALID, "it must be a polygon, or several");
        error_hint(error, "ST_Buffer(shape::GEOGRAPHY, metres) widens a point or a line");
    } else if (is_flat) {
        text_add_bytes(&set->wkb, fence.wkb, fence.length);
    } else {
        status = globe_flatten(context, shape, &flat, error);
    }
    if (flat) {
        find_box(context, flat, box);
        status = shape_to_wkb(context, flat, &set->wkb, error);
    }
    shape_free(context, shape);
    shape_free(context, flat);
    return !status && set->wkb.failed ? error_no_memory(error) : status;
}

static enum status add_fences(struct fence_set *set, const struct fence_shape *fences,
                              size_t *culprit, struct error *error)
{
    struct indexed_box *boxes = calloc(set->count + 1, sizeof *boxes);
    size_t box_count = 0;
    enum status status = boxes ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < set->count; i++) {
        set->fences[i].offset = set->wkb.length;
        boxes[box_count].item = (uint32_t)i;
        status = add_fence(set, fences[i], &boxes[box_count].bounds, error);
        set->fences[i].length = set->wkb.length - set->fences[i].offset;
        box_count += set->fences[i].length > 0;
        if (status && status != STATUS_NO_MEMORY)
            *culprit = i;
    }
    if (!status && set->rules.margin > 0 && !set->rules.is_planar)
        return box_index_open(&set->context, boxes, box_count, &set->boxes, error);
    free(boxes);
    return status;
}

static enum status index_fences(struct fence_set *set, const struct fence_set *earlier,
                                size_t *culprit, struct error *error)
{
    struct shape_row *rows = calloc(set->count + 1, sizeof *rows);
    if (!rows)
        return error_no_memory(error);
    for (size_t i = 0; i < set->count; i++) {
        const struct flat_fence *fence = &set->fences[i];
        rows[i] = (struct shape_row){.number = (int64_t)i + 1,
                                     .wkb = fence->length ? set->wkb.bytes + fence->offset : NULL,
                                     .length = fence->length};
    }
    struct shape_question holds = {.kind = QUESTION_PREDICATE, .predicate = topology_predicates};
    while (holds.predicate->test != GEOSIntersects_r)
        holds.predicate++;
    enum status status = shape_index_open(
        holds, rows, set->count, earlier ? earlier->holders : NULL, &set->holders, culprit, error);
    if (!status && set->rules.margin > 0 && set->rules.is_planar)
        status = shape_index_open((struct shape_question){.kind = QUESTION_NEAR}, rows, set->count,
                                  earlier ? earlier->near : NULL, &set->near, culprit, error);
    free(rows);
    return status;
}

enum status fence_set_open(struct fence_rules rules, const struct fence_shape *fences, size_t count,
                           const struct fence_set *earlier, struct fence_set **set, size_t *culprit,
                           struct error *error)
{
    struct fence_set *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    pthread_mutex_init(&opened->lock, NULL);
    opened->rules = rules;
    opened->fences = calloc(count + 1, sizeof *opened->fences);
    opened->count = opened->fences ? count : 0;
    enum status status =
        opened->fences ? geo_context_open(&opened->context, error) : error_no_memory(error);
    if (!status)
        status = add_fences(opened, fences, culprit, error);
    if (!status)
        status = index_fences(opened, earlier, culprit, error);
    if (status)
        fence_set_close(opened);
    else
        *set = opened;
    return status;
}

static enum status search_point(const struct shape_index *index, struct shape_search *search,
                                struct xy point, double reach, struct error *error)
{
    char wkb[WKB_POINT_SIZE];
    wkb_point_write(point, wkb);
    return shape_index_search(index, search, wkb, sizeof wkb, reach, error);
}

/* On the flat map a pole is a whole side, and the antimeridian is two. */
static enum status find_other_holders(const struct fence_set *set, struct shape_search *search,
                                      struct xy point, struct error *error)
{
    if (fabs(point.y) < 90)
        return search_point(set->holders, search, (struct xy){-point.x, point.y}, 0, error);
    GEOSGeometry *side = NULL;
    struct text wkb = {0};
    enum status status =
        shape_from_corners(&search->context, -180, point.y, 180, point.y, &side, error);
    if (!status)
        status = shape_to_wkb(&search->context, side, &wkb, error);
    if (!status)
        status = shape_index_search(set->holders, search, wkb.bytes, wkb.length, 0, error);
    shape_free(&search->context, side);
    text_free(&wkb);
    return status;
}

/* Its edges are divided until great circles follow them to within a few centimetres. */
static enum status read_border(const struct fence_set *set, struct geo_context *context,
                               struct flat_fence *fence, struct error *error)
{
    const double longest_edge = 0.01; /* degrees */
    GEOSGeometry *shape = NULL;
    if (shape_from_wkb(context, set->wkb.bytes + fence->offset, fence->length, &shape, error))
        return error->status;
    GEOSGeometry *united = GEOSUnaryUnion_r(context->geos, shape); /* a collection has no border */
    GEOSGeometry *border = united ? GEOSBoundary_r(context->geos, united) : NULL;
    GEOSGeometry *divided = border ? GEOSDensify_r(context->geos, border, longest_edge) : NULL;
    enum status status =
        divided ? outline_read(context, divided, EDGES_GREAT_CIRCLES, &fence->border, error)
                : geo_failure(context, error);
    if (status)
        outline_free(&fence->border);
    shape_free(context, shape);
    shape_free(context, united);
    shape_free(context, border);
    shape_free(context, divided);
    return status;
}

static bool is_among(const int64_t *numbers, size_t count, int64_t number)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static enum status find_near_on_globe(struct fence_set *set, struct shape_search *search,
                                      const struct sought_point *point, struct error *error)
{
    struct globe_boxes around = globe_boxes_around(point->at, set->rules.margin);
    struct bounds near[COUNT_OF(around.boxes)];
    for (size_t i = 0; i < around.count; i++)
        near[i] = (struct bounds){around.boxes[i].west, around.boxes[i].south, around.boxes[i].east,
                                  around.boxes[i].north};
    if (!box_index_search(&search->context, set->boxes, near, around.count, &search->found) ||
        !ARRAY_RESERVE(search->numbers, search->capacity, search->count + search->found.count))
        return error_no_memory(error);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < search->found.count; i++) {
        struct flat_fence *fence = &set->fences[search->found.items[i]];
        int64_t number = (int64_t)search->found.items[i] + 1;
        if (is_among(search->numbers + point->first, point->first_near - point->first, number))
            continue;
        bool is_near = false;
        pthread_mutex_lock(&set->lock);
        if (fence->border.vertex_count == 0)
            status = read_border(set, &search->context, fence, error);
        if (!status)
            status = outline_of_point(point->at, EDGES_GREAT_CIRCLES, &set->point, error);
        if (!status)
            status =
                outline_within(&set->point, &fence->border, set->rules.margin, &is_near, error);
        pthread_mutex_unlock(&set->lock);
        search->numbers[search->count] = number;
        search->count += is_near;
    }
    return status;
}

/* Adds what the map's edges and the margin give, after a copy of the point's numbers so far. */
static enum status search_further(struct fence_set *set, struct shape_search *search,
                                  struct sought_point *point, struct error *error)
{
    bool is_on_edge =
        !set->rules.is_planar && (fabs(point->at.x) == 180 || fabs(point->at.y) == 90);
    if (!is_on_edge && set->rules.margin == 0)
        return STATUS_OK;
    size_t count = point->end - point->first;
    if (!ARRAY_RESERVE(search->numbers, search->capacity, search->count + count))
        return error_no_memory(error);
    memcpy(search->numbers + search->count, search->numbers + point->first,
           count * sizeof *search->numbers);
    point->first = search->count;
    search->count += count;
    enum status status = is_on_edge ? find_other_holders(set, search, point->at, error) : STATUS_OK;
    point->first_near = search->count;
    if (!status && set->boxes)
        status = find_near_on_globe(set, search, point, error);
    if (!status && set->near)
        status = search_point(set->near, search, point->at, set->rules.margin, error);
    point->end = search->count;
    /* One that is only maybe near is within rounding of the margin. */
    for (size_t i = point->first_near; i < point->end; i++)
        search->numbers[i] = llabs(search->numbers[i]);
    return status;
}

enum status fence_set_search(struct fence_set *set, struct shape_search *search,
                             struct sought_point *points, size_t count, struct error *error)
{
    char wkb[SEARCH_GROUP][WKB_POINT_SIZE];
    struct sought_shape sought[SEARCH_GROUP];
    for (size_t i = 0; i < count; i++) {
        wkb_point_write(points[i].at, wkb[i]);
        sought[i] = (struct sought_shape){.wkb = points[i].is_null ? NULL : wkb[i],
                                          .length = WKB_POINT_SIZE};
    }
    search->count = 0;
    enum status status = shape_index_search_group(set->holders, search, sought, count, error);
    for (size_t i = 0; !status && i < count; i++) {
        points[i].first = i ? sought[i - 1].end : 0;
        points[i].first_near = points[i].end = sought[i].end;
        if (!points[i].is_null)
            status = search_further(set, search, &points[i], error);
    }
    return status;
}
