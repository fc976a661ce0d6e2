/* Shapes taken apart. */
#include "geo/operations/operation.h"

static size_t count_parts(const struct wkb *shape)
{
    if (wkb_vertex_count(shape) == 0)
        return 0;
    return wkb_has_parts(shape) ? wkb_count(shape) : 1;
}

static enum status part_count(struct operation_call *call)
{
    return operation_give_number(call, (double)count_parts(&call->shapes[0].wkb));
}

static enum status part_n(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    if (call->numbers[0] < 1 || call->numbers[0] > (double)count_parts(shape))
        return operation_give_null(call);
    if (!wkb_has_parts(shape))
        return operation_give_copy(call, shape);
    struct wkb part = {0};
    for (size_t i = 0; i < (size_t)call->numbers[0]; i++)
        wkb_next_part(shape, &part);
    return operation_give_copy(call, &part);
}

enum dump {
    DUMP_SHAPES,
    DUMP_POINTS,
};

static void dump_points(struct operation_call *call, const struct wkb *simple, int64_t *path,
                        size_t depth)
{
    size_t length = depth + (simple->type == WKB_POLYGON ? 2 : 1);
    int64_t ring = 0;
    for (struct wkb_path vertices = {0}; wkb_next_path(simple, &vertices);) {
        path[depth] = ++ring;
        for (size_t i = 0; i < vertices.count; i++) {
            path[length - 1] = (int64_t)i + 1;
            wkb_add_point(&call->out, simple->extras, wkb_vertex_at(&vertices, i));
            operation_end_piece(call, path, length);
        }
    }
}

static void dump_within(struct operation_call *call, const struct wkb *shape, int64_t *path,
                        size_t depth)
{
    if (wkb_has_parts(shape)) {
        path[depth] = 1;
        for (struct wkb part = {0}; wkb_next_part(shape, &part); path[depth]++)
            dump_within(call, &part, path, depth + 1);
    } else if (call->variant == DUMP_POINTS) {
        dump_points(call, shape, path, depth);
    } else {
        operation_give_copy(call, shape);
        operation_end_piece(call, path, depth);
    }
}

static enum status dump(struct operation_call *call)
{
    int64_t path[WKB_MAX_DEPTH + 2] = {0};
    if (wkb_vertex_count(&call->shapes[0].wkb) > 0)
        dump_within(call, &call->shapes[0].wkb, path, 0);
    return STATUS_OK;
}

static enum status extract(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    double asked = operation_number_or(call, 0, 0);
    if (asked < 0 || asked > WKB_POLYGON)
        return operation_fail(call, "the type is 1 for points, 2 for lines or 3 for polygons");
    enum wkb_type type = (enum wkb_type)asked;
    for (struct wkb simple = {0}; asked == 0 && wkb_next_simple(shape, &simple);)
        type = simple.type > type ? simple.type : type;
    if (shape->type == type)
        return operation_give_copy(call, shape);
    if (!type || !wkb_has_parts(shape)) {
        wkb_add_empty(&call->out, type ? type : WKB_COLLECTION, shape->extras);
        return STATUS_OK;
    }
    wkb_add_head(&call->out, type + WKB_TO_MULTI, shape->extras);
    size_t offset = wkb_add_count(&call->out, 0);
    size_t count = 0;
    for (struct wkb simple = {0}; wkb_next_simple(shape, &simple);)
        if (simple.type == type && wkb_vertex_count(&simple) > 0) {
            operation_give_copy(call, &simple);
            count++;
        }
    wkb_set_count(&call->out, offset, count);
    return STATUS_OK;
}

static enum status boundary(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    if (shape->type == WKB_POINT || shape->type == WKB_MULTIPOINT) {
        wkb_add_empty(&call->out, shape->type, shape->extras);
        return STATUS_OK;
    }
    if (shape->type == WKB_COLLECTION) {
        error_format(call->error, STATUS_INVALID, "a GEOMETRYCOLLECTION has no boundary");
        error_hint(call->error, "ST_CollectionExtract gives its parts of one type");
        return STATUS_INVALID;
    }
    return operation_give_made(call, GEOSBoundary_r(call->context.geos, operation_shape(call, 0)),
                               WKB_ZM);
}

const struct operation part_operations[] = {
    {"ST_NumGeometries", "a", GIVES_INTEGER, 0, part_count},
    {"ST_GeometryN", "ai", GIVES_SHAPE, 0, part_n},
    {"ST_Dump", "f", GIVES_PARTS, DUMP_SHAPES, dump},
    {"ST_DumpPoints", "f", GIVES_PARTS, DUMP_POINTS, dump},
    {"ST_CollectionExtract", "a ai", GIVES_SHAPE, 0, extract},
    {"ST_Boundary", "g", GIVES_SHAPE, 0, boundary},
    {0},
};
