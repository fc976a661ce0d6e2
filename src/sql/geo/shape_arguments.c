#include "sql/geo/shape_arguments.h"

#include <string.h>

const struct db_field shape_forms[SHAPE_FORMS] = {
    {.name = "shape", .type = DB_GEOMETRY},
    {.name = "shape", .type = DB_TEXT},
    {.name = "shape", .type = DB_STRUCT, .fields = scene_xywh_fields},
};

void shape_argument_start_batch(struct shape_argument *argument, struct db_vector *vector,
                                const struct db_field *form)
{
    argument->vector = vector;
    argument->type = form->type;
    if (form->type == DB_STRUCT)
        argument->boxes = numbers_of(vector, form);
    operand_clear(&argument->operand);
}

void shape_argument_free(struct geo_context *context, struct shape_argument *argument)
{
    operand_free(context, &argument->operand);
    text_free(&argument->wkb);
    text_free(&argument->wkt);
}

bool shape_argument_is_null(const struct shape_argument *argument, size_t row)
{
    return argument->type == DB_STRUCT ? !xywh_is_sound(numbers_box(&argument->boxes, row))
                                       : db_vector_is_null(argument->vector, row);
}

static enum status convert_wkt(struct geo_context *context, struct shape_argument *argument,
                               struct db_text wkt, struct error *error)
{
    if (wkt.length > 0 && wkt.length == argument->wkt.length &&
        memcmp(wkt.bytes, argument->wkt.bytes, wkt.length) == 0)
        return STATUS_OK;
    operand_clear(&argument->operand);
    argument->wkb.length = argument->wkt.length = 0;
    enum status status = shape_wkt_to_wkb(context, wkt.bytes, wkt.length, &argument->wkb, error);
    if (!status)
        text_add_bytes(&argument->wkt, wkt.bytes, wkt.length);
    return status;
}

enum status shape_argument_read(struct geo_context *context, struct shape_argument *argument,
                                size_t row, struct error *error)
{
    enum status status = STATUS_OK;
    if (argument->type == DB_STRUCT) {
        struct xywh box = numbers_box(&argument->boxes, row);
        operand_clear(&argument->operand);
        argument->wkb.length = 0;
        wkb_add_envelope(&argument->wkb,
                         (struct wkb_bounds){{box.x, box.y}, {box.x + box.w, box.y + box.h}});
        status = argument->wkb.failed ? error_no_memory(error) : STATUS_OK;
    } else if (argument->type == DB_TEXT) {
        status = convert_wkt(context, argument, db_vector_text(argument->vector, row), error);
    }
    struct db_text wkb = argument->type == DB_GEOMETRY || argument->type == DB_GEOGRAPHY
                             ? db_vector_text(argument->vector, row)
                             : (struct db_text){argument->wkb.bytes, argument->wkb.length};
    return status ? status : operand_set(&argument->operand, wkb.bytes, wkb.length, error);
}

enum status shape_argument_convert(const struct db_batch_function *function,
                                   const struct db_scalar *settings,
                                   struct db_vector *const *arguments, struct db_span rows,
                                   struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    if (function->parameters[0].type == DB_GEOMETRY) {
        db_vector_share(result, arguments[0]);
        return STATUS_OK;
    }
    struct geo_context context;
    struct shape_argument shape = {0};
    struct db_text_writer writer = {.vector = result};
    shape_argument_start_batch(&shape, arguments[0], function->parameters);
    enum status status = geo_context_open(&context, error);
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        if (shape_argument_is_null(&shape, row)) {
            db_vector_set_null(result, row);
            continue;
        }
        status = shape_argument_read(&context, &shape, row, error);
        if (!status)
            db_write_utf8(&writer, row,
                          (struct db_text){shape.operand.wkb.bytes, shape.operand.wkb.length});
    }
    shape_argument_free(&context, &shape);
    geo_context_close(&context);
    return status;
}

enum status shape_result_set(struct geo_context *context, const GEOSGeometry *shape,
                             struct db_vector *result, size_t row, struct error *error)
{
    struct text wkb = {0};
    enum status status = shape_to_wkb(context, shape, &wkb, error);
    if (!status)
        db_vector_set_utf8(result, row, (struct db_text){wkb.bytes, wkb.length});
    text_free(&wkb);
    return status;
}
