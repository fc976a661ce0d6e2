#include "connect/shapes/functions.h"

#include "base/files.h"
#include "base/shape_files.h"
#include "connect/decode/casts.h"
#include "connect/files/listing.h"
#include "connect/shapes/shape_table.h"
#include "db/wide_function.h"
#include "sql/session.h"
#include "vision/video/path_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum table_format {
    TABLE_BY_NAME,
    TABLE_GEOJSON,
    TABLE_WKT,
    TABLE_CSV,
    TABLE_PARQUET,
};

static const char *const format_names[] = {"auto", "geojson", "wkt", "csv", "parquet", NULL};
static const struct shape_format *const formats[] = {NULL, &geojson_table, &wkt_table, &csv_table,
                                                     &parquet_table};

struct call {
    struct shape_table table;
    int format;
};

#define AT(member) .offset = offsetof(struct call, member)

/* read_geojson has all but the last. */
static const struct option_def options[] = {
    {"crs", OPTION_TEXT, AT(table.rules.crs)},
    {"invalid_shapes", OPTION_CHOICE, AT(table.rules.invalid), .choices = invalid_shapes_names},
    {"encoding", OPTION_TEXT, AT(table.encoding)},
    {"filename", OPTION_BOOLEAN, AT(table.has_filename)},
    {"format", OPTION_CHOICE, AT(format), .choices = format_names},
    {0},
};

enum status error_place(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    struct text place = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_va(&place, format, arguments);
    va_end(arguments);
    error_format(error, cause.status, "%s: %s", place.failed ? "" : place.bytes, cause.message);
    error_hint(error, "%s", cause.hint);
    text_free(&place);
    return cause.status;
}

void shape_table_set_shape(struct db_vector *vector, size_t row, const struct text *wkb)
{
    if (wkb->length > 0)
        db_vector_set_utf8(vector, row, (struct db_text){wkb->bytes, wkb->length});
    else
        db_vector_set_null(vector, row);
}

void shape_table_set_filename(const struct shape_table *table, struct db_batch *batch, size_t row,
                              const char *path)
{
    if (table->has_filename)
        db_vector_set_text(db_batch_column(batch, table->schema.count - 1), row, path);
}

static enum table_format format_of(const char *path)
{
    enum shape_file kind = shape_file_of(path, NULL);
    if (kind)
        return kind == SHAPE_FILE_WKT ? TABLE_WKT : TABLE_GEOJSON;
    switch (format_of_name(path)) {
    case FORMAT_CSV:
        return TABLE_CSV;
    case FORMAT_JSONL:
        return TABLE_GEOJSON;
    case FORMAT_PARQUET:
        return TABLE_PARQUET;
    default:
        return strcasecmp(path_extension(path), ".geoparquet") ? TABLE_BY_NAME : TABLE_PARQUET;
    }
}

static enum status check_file(const char *path, struct error *error)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return error_set(error, STATUS_IO, "cannot open '%s': %s", path, strerror(errno));
    if (S_ISREG(info.st_mode))
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "'%s' is not a file that can be read twice", path);
    error_hint(error, "for a folder, write a glob; for a pipe, use CREATE SOURCE");
    return STATUS_INVALID;
}

static enum status add_paths(struct text_list *paths, const char *given, struct error *error)
{
    char *expanded = NULL;
    struct text_list found = {0};
    enum status status = given[0] == '~' ? path_make_absolute(given, &expanded, error) : STATUS_OK;
    const char *pattern = expanded ? expanded : given;
    if (!status && path_has_wildcard(pattern) && !path_is_file(pattern))
        status = path_list_expand(&found, pattern, error);
    else if (!status && !text_list_add(&found, pattern))
        status = error_no_memory(error);
    if (!status && found.count == 0)
        status = error_set(error, STATUS_IO, "no file matches '%s'", given);
    for (size_t i = 0; !status && i < found.count; i++) {
        status = check_file(found.items[i], error);
        if (!status && !text_list_add(paths, found.items[i]))
            status = error_no_memory(error);
    }
    text_list_free(&found);
    free(expanded);
    return status;
}

static enum status choose_format(struct call *call, struct error *error)
{
    const struct text_list *paths = &call->table.paths;
    for (size_t i = 0; i < paths->count; i++) {
        int format = (int)format_of(paths->items[i]);
        if (i > 0 && format != call->format)
            return error_set(error, STATUS_INVALID, "'%s' and '%s' are in different formats",
                             paths->items[0], paths->items[i]);
        call->format = format;
    }
    if (call->format)
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "'%s' is not named as GeoJSON, WKT, CSV or Parquet is",
                 paths->items[0]);
    error_hint(error, "if it is one, add format := 'geojson' or the like; GDAL's ogr2ogr converts "
                      "shapefiles, GeoPackages and KML");
    return STATUS_INVALID;
}

static enum status study(struct call *call, struct error *error)
{
    struct shape_table *table = &call->table;
    struct db_worker *worker = NULL;
    struct text select = {0};
    text_add(&select, "SELECT ");
    enum status status = utc_worker_open(table->db, &worker, error);
    if (!status)
        status = formats[call->format]->study(table, worker, &select, error);
    text_add(&select, "%s", table->has_filename ? ", NULL::VARCHAR AS filename" : "");
    /* As a subquery, for DuckDB to number the names that repeat. */
    char *sql = select.failed ? NULL : path_format("FROM (%s)", select.bytes);
    if (!status)
        status = db_worker_describe(worker, sql, &table->schema, error);
    free(sql);
    text_free(&select);
    db_worker_close(worker);
    return status;
}

static void unbind(void *context)
{
    struct call *call = context;
    if (call->table.state)
        formats[call->format]->release(call->table.state);
    shape_reader_close(call->table.reader);
    db_schema_free(&call->table.schema);
    text_list_free(&call->table.paths);
    options_free(options, call);
    free(call);
}

static enum status bind(const struct db_table_function *function,
                        const struct db_argument *arguments, void **bound, struct error *error)
{
    struct call *call = calloc(1, sizeof *call);
    if (!call)
        return error_no_memory(error);
    const struct session *session = db_caller();
    struct shape_table *table = &call->table;
    *table = (struct shape_table){.db = function->context, .monitor = &session->monitor};
    call->format = strcmp(function->name, "read_geojson") == 0 ? TABLE_GEOJSON : TABLE_BY_NAME;
    enum status status = options_set_all(options, arguments + 1, call, error);
    for (size_t i = 0; !status && i < arguments[0].texts.count; i++)
        status = add_paths(&table->paths, arguments[0].texts.items[i], error);
    if (!status && table->paths.count == 0)
        status = error_set(error, STATUS_INVALID, "%s needs a path, a glob or a list of them",
                           function->name);
    if (!status && !call->format)
        status = choose_format(call, error);
    if (!status)
        status = shape_reader_open(table->rules, &table->reader, error);
    if (!status)
        status = study(call, error);
    table->monitor = NULL;
    if (status)
        unbind(call);
    else
        *bound = call;
    return status;
}

static const struct db_schema *schema_of(const void *call)
{
    return &((const struct call *)call)->table.schema;
}

static enum status start(void *context, uint32_t columns, struct error *error)
{
    (void)columns, (void)error;
    struct call *call = context;
    formats[call->format]->rewind(&call->table);
    return STATUS_OK;
}

/* All columns are read, used or not, so that whether a file is refused never depends on a query. */
static enum status read_rows(void *context, struct db_vector *const *columns, size_t capacity,
                             size_t *count, struct error *error)
{
    (void)capacity;
    struct call *call = context;
    struct db_rows rows = {0};
    struct db_batch *batch = db_rows_add_batch(&rows, &call->table.schema);
    enum status status = batch ? formats[call->format]->read(&call->table, batch, count, error)
                               : error_no_memory(error);
    for (size_t i = 0; !status && i < call->table.schema.count; i++)
        if (columns[i])
            db_vector_share(columns[i], db_batch_column(batch, i));
    db_rows_free(&rows);
    return status;
}

static bool is_recognised(const char *path)
{
    return shape_file_of(path, NULL) || strcasecmp(path_extension(path), ".geoparquet") == 0;
}

enum status shape_tables_register(struct db *db, struct error *error)
{
    struct db_table_function function = {.name = "read_geojson",
                                         .context = db,
                                         .bind = bind,
                                         .unbind = unbind,
                                         .start = start,
                                         .read = read_rows};
    size_t last = 0;
    for (; options[last + 1].name; last++)
        function.options[last] = options[last].name;
    enum status status = db_add_wide_table_function(db, &function, schema_of, error);
    function.name = "st_read";
    function.options[last] = options[last].name;
    if (!status)
        status = db_add_wide_table_function(db, &function, schema_of, error);
    return status ? status : db_add_path_function(db, "st_read", is_recognised, error);
}
