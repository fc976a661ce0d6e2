/* Points, rectangles and WKT. */
#include "base/array.h"
#include "geo/wkb_point.h"
#include "sql/geo/functions.h"
#include "sql/scene/shape_arguments.h"

struct row_call {
    struct db_vector *const *arguments;
    size_t row;
    struct db_text_writer result;
    struct geo_context context;
    struct error *error;
};

struct row_function {
    const char *name;
    enum db_type takes;
    size_t count;
    enum db_type gives;
    enum status (*give)(struct row_call *call);
};

static enum status give_numbers(struct row_call *call, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        numbers[i] = db_vector_double(call->arguments[i], call->row);
        if (!isfinite(numbers[i]))
            return error_set(call->error, STATUS_INVALID, "a coordinate is not a finite number");
    }
    return STATUS_OK;
}

static enum status give_point(struct row_call *call)
{
    double at[2] = {0};
    char wkb[WKB_POINT_SIZE];
    enum status status = give_numbers(call, at, COUNT_OF(at));
    wkb_point_write((struct xy){at[0], at[1]}, wkb);
    db_write_utf8(&call->result, call->row, (struct db_text){wkb, sizeof wkb});
    return status;
}

static enum status give_envelope(struct row_call *call)
{
    double at[4] = {0};
    enum status status = give_numbers(call, at, COUNT_OF(at));
    const double ring[] = {at[0], at[1], at[0], at[3], at[2], at[3], at[2], at[1], at[0], at[1]};
    static const char head[] = {1, 3, 0, 0, 0, 1, 0, 0, 0, 5, 0, 0, 0};
    char wkb[sizeof head + sizeof ring];
    memcpy(wkb, head, sizeof head);
    memcpy(wkb + sizeof head, ring, sizeof ring);
    db_write_utf8(&call->result, call->row, (struct db_text){wkb, sizeof wkb});
    return status;
}

static enum status give_ordinate(struct row_call *call, bool is_y)
{
    struct db_text wkb = db_vector_text(call->arguments[0], call->row);
    struct xy point;
    if (wkb_point_read(wkb.bytes, wkb.length, &point))
        db_vector_set_double(call->result.vector, call->row, is_y ? point.y : point.x);
    else if (wkb.length == WKB_POINT_SIZE && wkb.bytes[1] == 1)
        db_vector_set_null(call->result.vector, call->row);
    else
        return error_set(call->error, STATUS_INVALID, "ST_%c takes a point", is_y ? 'Y' : 'X');
    return STATUS_OK;
}

static enum status give_x(struct row_call *call)
{
    return give_ordinate(call, false);
}

static enum status give_y(struct row_call *call)
{
    return give_ordinate(call, true);
}

static enum status give_parsed(struct row_call *call)
{
    struct db_text wkt = db_vector_text(call->arguments[0], call->row);
    GEOSGeometry *shape = NULL;
    enum status status = shape_from_wkt(&call->context, wkt.bytes, wkt.length, &shape, call->error);
    if (!status)
        status =
            shape_result_set(&call->context, shape, call->result.vector, call->row, call->error);
    shape_free(&call->context, shape);
    return status;
}

static const struct row_function functions[] = {
    {"st_point", DB_DOUBLE, 2, DB_GEOMETRY, give_point},
    {"st_makepoint", DB_DOUBLE, 2, DB_GEOMETRY, give_point},
    {"st_makeenvelope", DB_DOUBLE, 4, DB_GEOMETRY, give_envelope},
    {"st_x", DB_GEOMETRY, 1, DB_DOUBLE, give_x},
    {"st_y", DB_GEOMETRY, 1, DB_DOUBLE, give_y},
    {"st_geomfromtext", DB_TEXT, 1, DB_GEOMETRY, give_parsed},
};

static enum status call_rows(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    const struct row_function *own = function->context;
    struct row_call call = {.arguments = arguments, .result.vector = result, .error = error};
    enum status status = geo_context_open(&call.context, error);
    for (call.row = rows.first; !status && call.row < rows.first + rows.count; call.row++) {
        bool is_null = false;
        for (size_t i = 0; i < own->count; i++)
            is_null |= db_vector_is_null(arguments[i], call.row);
        if (is_null)
            db_vector_set_null(result, call.row);
        else
            status = own->give(&call);
    }
    geo_context_close(&call.context);
    return status;
}

enum status geometry_functions_register(struct db *db, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(functions); i++) {
        struct db_batch_function function = {.first_setting = functions[i].count,
                                             .result.type = functions[i].gives,
                                             .context = &functions[i],
                                             .call = call_rows};
        for (size_t k = 0; k < functions[i].count; k++)
            function.parameters[k] = (struct db_field){.name = "value", .type = functions[i].takes};
        status = db_add_batch_functions(db, functions[i].name, &function, 1, error);
    }
    return status;
}
