#include "sql/geo/globe_call.h"

#include "geo/globe/flatten.h"
#include "geo/shape_wkb.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_FORMS = 4,
};

enum status globe_give_null(struct globe_call *call)
{
    db_vector_set_null(call->result.vector, call->row);
    return STATUS_OK;
}

enum status globe_give_bool(struct globe_call *call, bool value)
{
    ((bool *)call->result.data)[call->row] = value;
    return STATUS_OK;
}

enum status globe_give_number(struct globe_call *call, double value)
{
    ((double *)call->result.data)[call->row] = value;
    return STATUS_OK;
}

enum status globe_give_point(struct globe_call *call, struct xy point)
{
    char wkb[WKB_POINT_SIZE];
    wkb_point_write((struct xy){point.x + 0.0, point.y + 0.0}, wkb); /* never -0 */
    db_write_utf8(&call->result, call->row, (struct db_text){wkb, sizeof wkb});
    return STATUS_OK;
}

enum status globe_write_like(struct geo_context *context, const GEOSGeometry *shape,
                             struct db_text model, struct db_text_writer *result, size_t row,
                             struct error *error)
{
    struct wkb source;
    struct text wkb = {0};
    enum status status = wkb_open(model.bytes, model.length, &source, error);
    if (!status)
        status = shape_write(context, shape, source.extras, &wkb, error);
    if (!status)
        db_write_utf8(result, row, (struct db_text){wkb.bytes, wkb.length});
    text_free(&wkb);
    return status;
}

enum status globe_give_shape(struct globe_call *call, GEOSGeometry *shape)
{
    enum status status =
        globe_write_like(&call->context, shape, call->a.wkb, &call->result, call->row, call->error);
    shape_free(&call->context, shape);
    return status;
}

enum status globe_call_shape(struct globe_call *call, struct globe_argument *argument)
{
    return argument->shape ? STATUS_OK
                           : shape_from_wkb(&call->context, argument->wkb.bytes,
                                            argument->wkb.length, &argument->shape, call->error);
}

enum status globe_call_outline(struct globe_call *call, struct globe_argument *argument)
{
    enum outline_edges edges = (enum outline_edges)call->earth;
    if (argument->has_outline && argument->outline.edges == edges)
        return STATUS_OK;
    argument->has_outline = true;
    if (argument->is_point)
        return outline_of_point(argument->point, edges, &argument->outline, call->error);
    enum status status = globe_call_shape(call, argument);
    if (!status)
        status =
            outline_read(&call->context, argument->shape, edges, &argument->outline, call->error);
    return status ? status
                  : outline_check_valid(&call->context, argument->shape, &argument->outline,
                                        call->error);
}

static void forget_shape(struct globe_call *call, struct globe_argument *argument)
{
    if (argument->shape)
        shape_free(&call->context, argument->shape);
    argument->shape = NULL;
    argument->has_outline = false;
    argument->source.length = 0;
}

static enum status take_shape(struct globe_call *call, struct globe_argument *argument,
                              struct db_text wkb)
{
    if (!wkb.bytes || (wkb.bytes == argument->wkb.bytes && wkb.length == argument->wkb.length))
        return STATUS_OK;
    argument->wkb = wkb;
    argument->is_point =
        wkb_point_read(wkb.bytes, wkb.length, &argument->point) && globe_holds(argument->point);
    struct text *source = &argument->source;
    if (source->length > 0 && source->length == wkb.length &&
        memcmp(source->bytes, wkb.bytes, wkb.length) == 0)
        return STATUS_OK;
    forget_shape(call, argument);
    if (!argument->is_point)
        text_add_bytes(source, wkb.bytes, wkb.length);
    return source->failed ? error_no_memory(call->error) : STATUS_OK;
}

/* As in SPHEROID["WGS 84",6378137,298.257223563]. GRS 80 differs from that by 0.1 mm. */
static enum status check_spheroid(struct db_text text, struct error *error)
{
    char packed[128] = "";
    size_t length = 0;
    for (size_t i = 0; i < text.length && length + 1 < sizeof packed; i++)
        if (text.bytes[i] != ' ')
            packed[length++] = text.bytes[i];
    if (strncasecmp(packed, "SPHEROID", strlen("SPHEROID")) == 0 &&
        (strstr(packed, ",6378137,298.25722") || strstr(packed, ",6378137.0,298.25722")))
        return STATUS_OK;
    error_format(error, STATUS_INVALID,
                 "the only spheroid is that of WGS 84, or the all but equal GRS 80");
    error_hint(error, "leave it out, or write 'SPHEROID[\"WGS 84\",6378137,298.257223563]'");
    return STATUS_INVALID;
}

static enum status take_other(struct globe_call *call, const struct db_field *parameter,
                              struct db_vector *vector)
{
    if (parameter->type == DB_TEXT)
        return check_spheroid(db_vector_text(vector, call->row), call->error);
    if (parameter->type == DB_BOOLEAN) {
        call->earth = db_vector_bool(vector, call->row) ? EARTH_SPHEROID : EARTH_SPHERE;
        return STATUS_OK;
    }
    double number = parameter->type == DB_DOUBLE ? db_vector_double(vector, call->row)
                                                 : (double)db_vector_int64(vector, call->row);
    call->numbers[call->number_count++] = number;
    return isfinite(number) ? STATUS_OK
                            : error_set(call->error, STATUS_INVALID, "%s takes finite numbers",
                                        call->function->name);
}

static bool has_null(struct db_vector *const *arguments, size_t count, size_t row)
{
    for (size_t i = 0; i < count; i++)
        if (db_vector_is_null(arguments[i], row))
            return true;
    return false;
}

static enum status call_rows(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    const struct globe_function *own = function->context;
    size_t count = function->first_setting;
    size_t shapes = 1 + (function->parameters[1].name &&
                         function->parameters[1].type == function->parameters[0].type);
    size_t end = rows.first + rows.count;
    struct db_text *texts = calloc(shapes * end, sizeof *texts);
    if (!texts)
        return error_no_memory(error);
    bool may_have_nulls = false;
    for (size_t i = 0; i < count; i++) {
        may_have_nulls |= db_vector_may_have_nulls(arguments[i]);
        if (i < shapes)
            db_vector_texts(arguments[i], end, texts + i * end);
    }
    struct globe_call *call = function->state;
    call->function = own;
    call->earth = own->earth;
    call->result = (struct db_text_writer){.vector = result, .data = db_vector_data(result)};
    call->error = error;
    call->a.wkb = call->b.wkb =
        (struct db_text){0}; /* the last batch's memory may be in use again */
    enum status status = call->context.geos ? STATUS_OK : geo_context_open(&call->context, error);
    for (size_t row = rows.first; !status && row < end; row++) {
        call->row = row;
        call->number_count = 0;
        if (may_have_nulls && has_null(arguments, count, row)) {
            globe_give_null(call);
            continue;
        }
        status = take_shape(call, &call->a, texts[row]);
        if (!status && shapes > 1)
            status = take_shape(call, &call->b, texts[end + row]);
        for (size_t i = shapes; !status && i < count; i++)
            status = take_other(call, &function->parameters[i], arguments[i]);
        if (!status)
            status = own->give(call);
    }
    /* Under TRY, calls go on after a failure, and must not find a shape that was refused. */
    if (status) {
        forget_shape(call, &call->a);
        forget_shape(call, &call->b);
    }
    free(texts);
    return status;
}

static void free_argument(struct globe_call *call, struct globe_argument *argument)
{
    forget_shape(call, argument);
    outline_free(&argument->outline);
    text_free(&argument->source);
}

static void free_call(void *state)
{
    struct globe_call *call = state;
    free_argument(call, &call->a);
    free_argument(call, &call->b);
    geo_context_close(&call->context);
}

static enum db_type type_of(char letter)
{
    static const char letters[] = "Ggdius";
    static const enum db_type types[sizeof letters] = {DB_GEOGRAPHY, DB_GEOMETRY, DB_DOUBLE,
                                                       DB_BIGINT,    DB_BOOLEAN,  DB_TEXT};
    return types[strcspn(letters, (char[]){letter, '\0'})];
}

enum status globe_functions_add(struct db *db, const struct globe_function *functions, size_t count,
                                struct error *error)
{
    enum status status = STATUS_OK;
    for (const struct globe_function *own = functions; !status && own < functions + count; own++) {
        struct db_batch_function overloads[MOST_FORMS];
        size_t forms = 0;
        for (const char *letter = own->forms; *letter && forms < MOST_FORMS;
             letter += *letter == ' ') {
            struct db_batch_function *overload = &overloads[forms++];
            *overload = (struct db_batch_function){.result.type = own->gives,
                                                   .context = own,
                                                   .call = call_rows,
                                                   .state_size = sizeof(struct globe_call),
                                                   .free_state = free_call};
            for (; *letter && *letter != ' '; letter++)
                overload->parameters[overload->first_setting++] =
                    (struct db_field){.name = "value", .type = type_of(*letter)};
        }
        char name[64] = "";
        for (size_t i = 0; own->name[i] && i + 1 < sizeof name; i++)
            name[i] = (char)tolower((unsigned char)own->name[i]);
        status = db_add_batch_functions(db, name, overloads, forms, error);
    }
    return status;
}
