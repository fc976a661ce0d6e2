#include "geo/operand.h"

#include "base/field.h"

#include <stdlib.h>

/* A shape has one slot, by its hash. Large ones share a few, which bounds the memory. */
enum {
    SMALL_BYTES = 8 * 1024,
    SMALL_SLOTS = 512,
    LARGE_SLOTS = 16,
    SLOTS = SMALL_SLOTS + LARGE_SLOTS,
    HASHED_BYTES = 128,
};

enum status operand_set_other(struct operand *operand, const char *bytes, size_t length,
                              struct error *error)
{
    operand->wkb = (struct wkb){0};
    return wkb_open(bytes, length, &operand->wkb, error);
}

static size_t slot_of(const struct wkb *wkb)
{
    struct bytes start = {wkb->bytes, wkb->length < HASHED_BYTES ? wkb->length : HASHED_BYTES};
    uint64_t hash = hash_mix(bytes_hash(start), wkb->length);
    return wkb->length <= SMALL_BYTES ? hash % SMALL_SLOTS : SMALL_SLOTS + hash % LARGE_SLOTS;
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

static enum status find(struct geo_context *context, struct operand *operand, struct error *error)
{
    if (!operand->slots)
        operand->slots = (struct held_shape **)calloc(SLOTS, sizeof(struct held_shape *));
    if (!operand->slots)
        return error_no_memory(error);
    const struct wkb *wkb = &operand->wkb;
    /* Points seldom come again, and are quick to build. */
    struct held_shape **slot = &operand->slots[operand->is_point ? 0 : slot_of(wkb)];
    bool is_there = *slot && (*slot)->length == wkb->length &&
                    memcmp((*slot)->bytes, wkb->bytes, wkb->length) == 0;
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
