#include "geo/operand.h"

#include "base/field.h"
#include "geo/plain_polygon.h"

#include <stdlib.h>

/* A shape may be in any of a few slots, by its hash. Large ones share fewer, which bounds the
 * memory. The last slot is for points, which seldom come again. */
enum {
    WAYS = 4,
    SMALL_BYTES = 8 * 1024,
    SMALL_SLOTS = 1024,
    LARGE_SLOTS = 32,
    SLOTS = SMALL_SLOTS + LARGE_SLOTS + 1,
    HASHED_BYTES = 32, /* at its start, and in its middle */
};

enum status operand_set_other(struct operand *operand, const char *bytes, size_t length,
                              struct error *error)
{
    operand->wkb = (struct wkb){0};
    operand->is_known_finite = false;
    return wkb_open(bytes, length, &operand->wkb, error);
}

enum status operand_check_finite(struct operand *operand, struct error *error)
{
    if (operand->is_point || operand->is_known_finite)
        return STATUS_OK;
    enum status status = wkb_check_finite(&operand->wkb, error);
    operand->is_known_finite = !status;
    return status;
}

static size_t first_slot_of(const struct wkb *wkb)
{
    size_t half = wkb->length / 2;
    size_t length = half < HASHED_BYTES ? half : HASHED_BYTES;
    uint64_t hash = hash_mix(bytes_hash((struct bytes){wkb->bytes, length}) + wkb->length,
                             bytes_hash((struct bytes){wkb->bytes + half, length}));
    return wkb->length <= SMALL_BYTES ? hash % (SMALL_SLOTS / WAYS) * WAYS
                                      : SMALL_SLOTS + hash % (LARGE_SLOTS / WAYS) * WAYS;
}

static void release(struct geo_context *context, struct held_shape *held)
{
    if (!held)
        return;
    if (held->prepared)
        GEOSPreparedGeom_destroy_r(context->geos, held->prepared);
    shape_free(context, held->shape);
    free(held);
}

static bool is_rectangle(const struct wkb *wkb, struct wkb_bounds bounds)
{
    if (wkb->type != WKB_POLYGON || wkb_count(wkb) != 1)
        return false;
    struct wkb_path ring = wkb_path_at(wkb, 0);
    unsigned corners = 0;
    for (size_t i = 1; ring.count == 5 && i < ring.count; i++) {
        struct xy from = wkb_xy_at(&ring, i - 1);
        struct xy to = wkb_xy_at(&ring, i);
        if ((from.x == to.x) == (from.y == to.y))
            return false;
        corners |= 1U << (2 * (to.x == bounds.low.x) + (to.y == bounds.low.y));
    }
    return corners == 0xF;
}

bool operand_has_collapsed_line(const struct wkb *wkb)
{
    for (struct wkb simple = {0}; wkb_next_simple(wkb, &simple);) {
        struct wkb_path path = wkb_path_at(&simple, 0);
        if (simple.type == WKB_LINE && wkb_path_is_closed(&path) && wkb_path_length(&path) == 0)
            return true;
    }
    return false;
}

static enum status load(struct geo_context *context, const struct wkb *wkb,
                        struct held_shape **slot, struct error *error)
{
    release(context, *slot);
    *slot = NULL;
    struct held_shape *held = malloc(sizeof *held + wkb->length);
    if (!held)
        return error_no_memory(error);
    *held = (struct held_shape){.bounds = wkb_bounds_of(wkb),
                                .vertex_count = wkb_vertex_count(wkb),
                                .has_collapsed_line = operand_has_collapsed_line(wkb),
                                .checked = OPERAND_BUILT,
                                .length = wkb->length};
    held->is_rectangle = is_rectangle(wkb, held->bounds);
    if (held->is_rectangle)
        held->checked = OPERAND_VALID;
    memcpy(held->bytes, wkb->bytes, wkb->length);
    enum status status = shape_build(context, wkb, SHAPE_TIDIED, &held->shape, error);
    if (status)
        free(held);
    else
        *slot = held;
    return status;
}

enum status operand_check(struct geo_context *context, const GEOSGeometry *shape,
                          enum operand_need need, struct error *error)
{
    int type = GEOSGeomTypeId_r(context->geos, shape);
    if (type == GEOS_POLYGON || (type == GEOS_MULTIPOLYGON && need == OPERAND_VALID))
        return shape_check_valid(context, shape, error);
    int parts = type == GEOS_MULTIPOLYGON || type == GEOS_GEOMETRYCOLLECTION
                    ? GEOSGetNumGeometries_r(context->geos, shape)
                    : 0;
    enum status status = STATUS_OK;
    for (int i = 0; !status && i < parts; i++)
        status = operand_check(context, GEOSGetGeometryN_r(context->geos, shape, i), need, error);
    return status;
}

static bool holds(const struct held_shape *held, const struct wkb *wkb)
{
    return held->length == wkb->length && memcmp(held->bytes, wkb->bytes, wkb->length) == 0;
}

static enum status find(struct geo_context *context, struct operand *operand, struct error *error)
{
    if (!operand->slots)
        operand->slots = (struct held_shape **)calloc(SLOTS, sizeof(struct held_shape *));
    if (!operand->slots)
        return error_no_memory(error);
    const struct wkb *wkb = &operand->wkb;
    struct held_shape **slot = &operand->slots[operand->is_point ? SLOTS - 1 : first_slot_of(wkb)];
    size_t ways = operand->is_point ? 1 : WAYS;
    size_t way = 0;
    while (way < ways && slot[way] && !holds(slot[way], wkb))
        way++;
    bool is_there = way < ways && slot[way];
    slot += way < ways ? way : operand->evictions++ % ways;
    enum status status = is_there ? STATUS_OK : load(context, wkb, slot, error);
    operand->held = *slot;
    return status;
}

enum status operand_hold(struct geo_context *context, struct operand *operand,
                         enum operand_need need, struct error *error)
{
    enum status status = operand->held ? STATUS_OK : find(context, operand, error);
    if (status || operand->held->checked >= need)
        return status;
    if ((need == OPERAND_VALID && wkb_has_parts(&operand->wkb)) ||
        !polygons_are_plain(&operand->wkb))
        status = operand_check(context, operand->held->shape, need, error);
    if (!status)
        operand->held->checked = need;
    return status;
}

enum status operand_prepare(struct geo_context *context, struct operand *operand,
                            struct error *error)
{
    struct held_shape *held = operand->held;
    if (!held->prepared)
        held->prepared = GEOSPrepare_r(context->geos, held->shape);
    return held->prepared ? STATUS_OK : geo_failure(context, error);
}

void operand_free(struct geo_context *context, struct operand *operand)
{
    for (size_t i = 0; operand->slots && i < SLOTS; i++)
        release(context, operand->slots[i]);
    free((void *)operand->slots);
    *operand = (struct operand){0};
}
