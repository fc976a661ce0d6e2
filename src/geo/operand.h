/* One argument of a function, from row to row. The shapes that it has had lately stay built,
 * checked and prepared, so a constant costs that once, and so does each of a few zones. */
#pragma once

#include "geo/shape_wkb.h"

/* Each includes those before it. A line is never invalid here: one without length, such as the
 * track of something that stands still, acts as a point. */
enum operand_need {
    OPERAND_BUILT = 1,
    OPERAND_VALID_PARTS, /* the polygons of a multipolygon may overlap, as ST_Collect's do */
    OPERAND_VALID,
};

struct held_shape {
    GEOSGeometry *shape;
    const GEOSPreparedGeometry *prepared; /* NULL until operand_prepare */
    struct wkb_bounds bounds;
    bool is_rectangle;       /* an upright one */
    bool has_collapsed_line; /* one of no length */
    size_t vertex_count;
    size_t uses; /* for its users to count */
    enum operand_need checked;
    size_t length;
    char bytes[];
};

/* It starts as zeros. */
struct operand {
    struct wkb wkb;
    bool is_point; /* as wkb_point_read has it */
    bool is_known_finite;
    struct xy point;
    struct held_shape *held; /* NULL until operand_hold */
    struct held_shape **slots;
    size_t evictions;
};

enum status operand_set_other(struct operand *operand, const char *bytes, size_t length,
                              struct error *error);

/* The bytes are borrowed, and taken to be unchanged while their address is, until operand_clear. */
static inline enum status operand_set(struct operand *operand, const char *bytes, size_t length,
                                      struct error *error)
{
    if (bytes == operand->wkb.bytes && length == operand->wkb.length)
        return STATUS_OK;
    operand->held = NULL;
    operand->is_point = wkb_point_read(bytes, length, &operand->point);
    if (!operand->is_point || length != WKB_POINT_SIZE)
        return operand_set_other(operand, bytes, length, error);
    operand->wkb = (struct wkb){bytes, length, WKB_POINT, 0};
    return STATUS_OK;
}

static inline void operand_clear(struct operand *operand)
{
    operand->wkb = (struct wkb){0};
    operand->held = NULL;
}

/* As wkb_check_finite, but only once for a constant. */
enum status operand_check_finite(struct operand *operand, struct error *error);

/* Sets `held`. An invalid shape is an error that gives the cause and its place, and so is one too
 * large to compute with. */
enum status operand_hold(struct geo_context *context, struct operand *operand,
                         enum operand_need need, struct error *error);

/* For one that is held. */
enum status operand_prepare(struct geo_context *context, struct operand *operand,
                            struct error *error);

void operand_free(struct geo_context *context, struct operand *operand);

/* The check of operand_hold, for any shape. */
enum status operand_check(struct geo_context *context, const GEOSGeometry *shape,
                          enum operand_need need, struct error *error);

/* As in struct held_shape, for any shape. */
bool operand_has_collapsed_line(const struct wkb *wkb);
