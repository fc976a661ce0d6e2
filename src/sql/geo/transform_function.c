/* ST_Transform. A shape does not know its coordinate system, so the call must name it; see also
 * geography_syntax.h. */
#include "base/array.h"
#include "base/files.h"
#include "geo/transform.h"
#include "geo/wkb_point.h"
#include "sql/geo/functions.h"
#include "sql/geo/globe_call.h"

#include <inttypes.h>
#include <stdlib.h>

/* The caller frees it. NULL when out of memory. */
static char *system_text(const struct db_field *parameter, const struct db_scalar *setting)
{
    if (parameter->type == DB_BIGINT)
        return path_format("EPSG:%" PRId64, setting->whole);
    return strndup(setting->text.bytes, setting->text.length);
}

static enum status move_row(struct transform *transform, struct geo_context *context,
                            struct db_text wkb, struct db_text_writer *result, size_t row,
                            struct error *error)
{
    struct xy point;
    if (wkb.length == WKB_POINT_SIZE && wkb_point_read(wkb.bytes, wkb.length, &point)) {
        char moved[WKB_POINT_SIZE];
        enum status status = transform_point(transform, &point, error);
        wkb_point_write(point, moved);
        db_write_utf8(result, row, (struct db_text){moved, sizeof moved});
        return status;
    }
    GEOSGeometry *shape = NULL;
    GEOSGeometry *moved = NULL;
    enum status status = shape_from_wkb(context, wkb.bytes, wkb.length, &shape, error);
    if (!status)
        status = transform_shape(transform, context, shape, &moved, error);
    if (!status)
        status = globe_write_like(context, moved, wkb, result, row, error);
    shape_free(context, shape);
    shape_free(context, moved);
    return status;
}

/* Gives no transform if a system is NULL. */
static enum status borrow(const struct db_batch_function *function,
                          const struct db_scalar *settings, struct transform **transform,
                          struct error *error)
{
    const struct db_field *systems = function->parameters + function->first_setting;
    size_t last = systems[1].name != NULL;
    if (!last && function->parameters[0].type == DB_GEOMETRY) {
        error_format(error, STATUS_INVALID,
                     "ST_Transform must be told which coordinate system a GEOMETRY is in");
        error_hint(error,
                   "write ST_Transform(shape, from, to), as in ST_Transform(shape, 4326, 3857)");
        return STATUS_INVALID;
    }
    if (settings[0].is_null || settings[last].is_null)
        return STATUS_OK;
    char *from = last ? system_text(systems, settings) : strdup("EPSG:4326");
    char *to = system_text(&systems[last], &settings[last]);
    enum status status =
        from && to ? transform_borrow(from, to, transform, error) : error_no_memory(error);
    free(from);
    free(to);
    return status;
}

static enum status call_transform(const struct db_batch_function *function,
                                  const struct db_scalar *settings,
                                  struct db_vector *const *arguments, struct db_span rows,
                                  struct db_vector *result, struct error *error)
{
    struct transform *transform = NULL;
    struct geo_context context;
    struct db_text_writer writer = {.vector = result};
    enum status status = geo_context_open(&context, error);
    if (!status)
        status = borrow(function, settings, &transform, error);
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        if (!transform || db_vector_is_null(arguments[0], row))
            db_vector_set_null(result, row);
        else
            status = move_row(transform, &context, db_vector_text(arguments[0], row), &writer, row,
                              error);
    }
    transform_give_back(transform);
    geo_context_close(&context);
    return status;
}

enum status transform_function_register(struct db *db, struct error *error)
{
    const struct db_field shape = {.name = "shape", .type = DB_GEOMETRY};
    const struct db_field on_globe = {.name = "shape", .type = DB_GEOGRAPHY};
    const struct db_field srid = {.name = "srid", .type = DB_BIGINT};
    const struct db_field text = {.name = "system", .type = DB_TEXT};
    const struct db_batch_function overloads[] = {
        {{shape, srid, srid}, 1, shape, .call = call_transform},
        {{shape, srid, text}, 1, shape, .call = call_transform},
        {{shape, text, srid}, 1, shape, .call = call_transform},
        {{shape, text, text}, 1, shape, .call = call_transform},
        {{on_globe, srid}, 1, shape, .call = call_transform},
        {{on_globe, text}, 1, shape, .call = call_transform},
        /* Only to be refused. Without them, a GEOMETRY would be taken for a GEOGRAPHY. */
        {{shape, srid}, 1, shape, .call = call_transform},
        {{shape, text}, 1, shape, .call = call_transform},
    };
    return db_add_batch_functions(db, "st_transform", overloads, COUNT_OF(overloads), error);
}
