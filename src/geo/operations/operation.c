#include "geo/operations/operation.h"

#include "base/array.h"

#include <stdlib.h>

const struct operation *const operation_tables[] = {
    constructor_operations,
    accessor_operations,
    part_operations,
    validity_operations,
    measure_operations,
    edit_operations,
    buffer_operations,
    processing_operations,
    overlay_operations,
    split_operations,
    line_operations,
    grid_operations,
    NULL,
};

void operation_start(struct operation_call *call)
{
    call->shape_count = call->number_count = call->text_count = call->list_count = 0;
    call->out.length = call->piece_count = call->index_count = 0;
    call->is_null = false;
}

enum status operation_add_shape(struct operation_call *call, enum operation_parameter kind,
                                const char *bytes, size_t length)
{
    struct operand *operand = &call->shapes[call->shape_count++];
    if (!bytes) {
        operand_clear(operand);
        return STATUS_OK;
    }
    enum status status = operand_set(operand, bytes, length, call->error);
    if (status || kind == TAKES_ANY_SHAPE || kind == TAKES_SHAPE_OR_NULL)
        return status;
    if (kind == TAKES_FINITE_SHAPE)
        return operand_check_finite(operand, call->error);
    enum operand_need need = kind == TAKES_VALID_PARTS ? OPERAND_VALID_PARTS : OPERAND_VALID;
    return operand_hold(&call->context, operand, kind == TAKES_BUILT_SHAPE ? OPERAND_BUILT : need,
                        call->error);
}

enum status operation_add_to_list(struct operation_call *call, const char *bytes, size_t length)
{
    if (!ARRAY_RESERVE(call->list, call->list_capacity, call->list_count + 1))
        return error_no_memory(call->error);
    return wkb_open(bytes, length, &call->list[call->list_count++], call->error);
}

enum status operation_run(const struct operation *operation, struct operation_call *call)
{
    call->variant = operation->variant;
    enum status status = operation->run(call);
    if (status || call->is_null)
        return status;
    if (call->out.failed)
        return error_no_memory(call->error);
    if (operation->gives == GIVES_NUMBER && !isfinite(call->number))
        return operation_fail(call, "the result is not a finite number");
    if (operation->gives != GIVES_SHAPE)
        return STATUS_OK;
    struct xy point;
    if (wkb_point_read(call->out.bytes, call->out.length, &point))
        return STATUS_OK;
    struct wkb made;
    status = wkb_open(call->out.bytes, call->out.length, &made, call->error);
    return status ? status : wkb_check_finite(&made, call->error);
}

void operation_call_free(struct operation_call *call)
{
    for (size_t i = 0; i < OPERATION_MAX_SHAPES; i++)
        operand_free(&call->context, &call->shapes[i]);
    geo_context_close(&call->context);
    text_free(&call->out);
    free(call->list);
    free(call->pieces);
    free(call->indexes);
}

enum status operation_give_copy(struct operation_call *call, const struct wkb *shape)
{
    text_add_bytes(&call->out, shape->bytes, shape->length);
    return STATUS_OK;
}

enum status operation_give_made(struct operation_call *call, GEOSGeometry *made, unsigned kept)
{
    if (!made)
        return geo_failure(&call->context, call->error);
    unsigned given = 0;
    for (size_t i = 0; i < call->shape_count; i++)
        given |= call->shapes[i].wkb.extras;
    for (size_t i = 0; i < call->list_count; i++)
        given |= call->list[i].extras;
    enum status status = shape_write(&call->context, made, kept & given, &call->out, call->error);
    shape_free(&call->context, made);
    return status;
}

enum status operation_give_answer(struct operation_call *call, char answer)
{
    call->number = answer;
    return answer == 0 || answer == 1 ? STATUS_OK : geo_failure(&call->context, call->error);
}

void operation_end_piece(struct operation_call *call, const int64_t *indexes, size_t count)
{
    call->out.failed |=
        !ARRAY_RESERVE(call->pieces, call->piece_capacity, call->piece_count + 1) ||
        !ARRAY_RESERVE(call->indexes, call->index_capacity, call->index_count + count + 1);
    if (call->out.failed)
        return;
    for (size_t i = 0; i < count; i++)
        call->indexes[call->index_count++] = indexes[i];
    call->pieces[call->piece_count++] =
        (struct operation_piece){call->out.length, call->index_count};
}

enum status operation_need_type(struct operation_call *call, const struct wkb *shape,
                                enum wkb_type type, const char *what)
{
    if (shape->type == type)
        return STATUS_OK;
    error_format(call->error, STATUS_INVALID, "%s must be a %s, not a %s", what,
                 wkb_type_name(type), wkb_type_name(shape->type));
    if (type == WKB_LINE && shape->type == WKB_MULTILINE)
        error_hint(call->error, "ST_LineMerge joins lines that meet, and ST_Dump lists them");
    else if (type == WKB_LINE && shape->type == WKB_POLYGON)
        error_hint(call->error, "ST_ExteriorRing gives a polygon's outline");
    else if (type == WKB_POINT)
        error_hint(call->error, "ST_Centroid gives a point for any shape");
    return STATUS_INVALID;
}

enum status operation_need_range(struct operation_call *call, double value, double least,
                                 double most, const char *what)
{
    if (value >= least && value <= most)
        return STATUS_OK;
    if (isinf(most))
        return operation_fail(call, "%s must be at least %.10g, not %.10g", what, least, value);
    return operation_fail(call, "%s must be from %.10g to %.10g, not %.10g", what, least, most,
                          value);
}

enum status operation_need_grid(struct operation_call *call, double size)
{
    const double most_steps = 1e18;
    double reach = 0;
    for (size_t i = 0; i < call->shape_count; i++)
        reach = fmax(reach, wkb_reach(call->shapes[i].held->bounds));
    if (size > 0 && fmax(reach, 1) / size > most_steps)
        return operation_fail(call, "a grid of %g is finer than these coordinates can be", size);
    return STATUS_OK;
}
