#include "connect/files/parquet_shapes.h"

#include "connect/decode/casts.h"
#include "connect/shapes/geoparquet.h"

#include <stdlib.h>

enum status parquet_shapes_open(struct parquet_shapes *shapes, struct parquet_context *context,
                                const char *path, const struct db_schema *stored,
                                const struct db_schema *wanted, struct error *error)
{
    bool may_be_shapes = false;
    for (size_t i = 0; i < wanted->count; i++)
        may_be_shapes |=
            wanted->columns[i].time_kind == TIME_NONE && !db_column_is_text(&wanted->columns[i]);
    enum status status =
        may_be_shapes ? schema_type_names(context->worker, wanted, &shapes->wanted_types, error)
                      : STATUS_OK;
    bool has_shapes = false;
    for (size_t i = 0; i < shapes->wanted_types.count; i++)
        has_shapes |= type_is_geometry(shapes->wanted_types.items[i]);
    if (status || !has_shapes)
        return status;
    shapes->sources = (const char **)calloc(shapes->wanted_types.count, sizeof *shapes->sources);
    bool has_room = shapes->sources != NULL;
    for (size_t i = 0; has_room && i < stored->count; i++)
        has_room = text_list_add(&shapes->names, stored->columns[i].name);
    if (!has_room)
        return error_no_memory(error);
    bool failed = schema_type_names(context->worker, stored, &shapes->types, error) ||
                  geoparquet_describe(context->worker, path, &shapes->described, error) ||
                  shape_reader_open(context->settings->shapes, &shapes->reader, error);
    return failed ? error->status : STATUS_OK;
}

void parquet_shapes_close(struct parquet_shapes *shapes)
{
    shape_reader_close(shapes->reader);
    json_decref(shapes->described);
    text_list_free(&shapes->names);
    text_list_free(&shapes->types);
    text_list_free(&shapes->wanted_types);
    free((void *)shapes->sources);
    db_rows_free(&shapes->checked);
}

bool parquet_shapes_select(struct parquet_shapes *shapes, size_t stored, size_t wanted,
                           struct text *sql)
{
    if (!shapes->reader || !type_is_geometry(shapes->wanted_types.items[wanted]) ||
        !text_add_shape_bytes(sql, shapes->described, shapes->names.items[stored],
                              shapes->types.items[stored]))
        return false;
    shapes->sources[wanted] = shapes->names.items[stored];
    text_add(sql, " AS ");
    text_add_name(sql, shapes->sources[wanted]);
    return true;
}

/* NULL if it is refused, and `problem` then says why. */
static const struct text *read_shape(struct parquet_shapes *shapes, const struct db_batch *batch,
                                     size_t column, size_t row)
{
    struct db_text bytes = db_vector_text(db_batch_column(batch, column), row);
    const char *crs = geoparquet_crs(shapes->described, shapes->sources[column]);
    const struct text *wkb = NULL;
    struct error error;
    if (!shape_read_bytes(shapes->reader, bytes.bytes, bytes.length, crs, &wkb, &error))
        return wkb;
    describe_shape_problem(&error, shapes->problem, sizeof shapes->problem);
    return NULL;
}

static void check_column(struct parquet_shapes *shapes, const struct db_batch *batch, size_t column,
                         struct db_vector *checked)
{
    struct db_text_writer writer = {.vector = checked};
    for (size_t row = 0, size = db_batch_size(batch); row < size; row++) {
        bool is_null = db_vector_is_null(db_batch_column(batch, column), row);
        const struct text *wkb = is_null ? NULL : read_shape(shapes, batch, column, row);
        if (is_null || (wkb && wkb->length == 0))
            db_vector_set_null(checked, row);
        else
            db_write_utf8(&writer, row,
                          wkb ? (struct db_text){wkb->bytes, wkb->length}
                              : (struct db_text){"?", 1});
    }
}

struct db_batch *parquet_shapes_check(struct parquet_shapes *shapes, const struct db_schema *schema,
                                      struct db_batch *batch)
{
    if (!shapes->reader)
        return batch;
    db_rows_free(&shapes->checked);
    struct db_batch *checked = db_rows_add_batch(&shapes->checked, schema);
    if (!checked)
        return NULL;
    for (size_t i = 0; i < schema->count; i++) {
        if (shapes->sources[i])
            check_column(shapes, batch, i, db_batch_column(checked, i));
        else
            db_vector_share(db_batch_column(checked, i), db_batch_column(batch, i));
    }
    db_rows_resize_last(&shapes->checked, db_batch_size(batch));
    return checked;
}

const char *parquet_shapes_explain(struct parquet_shapes *shapes, const struct db_batch *batch,
                                   size_t column, size_t row)
{
    return shapes->reader && shapes->sources[column] && !read_shape(shapes, batch, column, row)
               ? shapes->problem
               : NULL;
}
