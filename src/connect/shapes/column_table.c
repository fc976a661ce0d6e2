/* CSV and Parquet files as a table. DuckDB reads them, and the columns with shapes are then read
 * as those of any other format are. */
#include "base/array.h"
#include "base/files.h"
#include "connect/decode/casts.h"
#include "connect/decode/encoding.h"
#include "connect/decode/numbers.h"
#include "connect/decode/split.h"
#include "connect/shapes/csv_layout.h"
#include "connect/shapes/geoparquet.h"
#include "connect/shapes/shape_table.h"
#include "geo/feature_writer.h"
#include "geo/wkb_point.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FILE_COLUMN "sightline_file"

enum {
    AXES_SEPARATOR = 0x1F,
};

struct column_files {
    bool is_parquet;
    json_t *described; /* by path, as geoparquet_describe gives it */
    json_t *shapes;    /* the same for the table: the first that was said of each column */
    struct text from, query;
    bool *holds_shapes; /* for each column of the query, whose last is the file */
    size_t column_count;
    bool has_point; /* the last of those columns, with two coordinates as text */
    const char *point_crs;

    struct db_worker *worker;
    struct db_statement *scan;
    struct db_rows rows;
    size_t batches_given;
    bool ended;
    char *path;
    int64_t row;    /* in that file */
    bool has_shape; /* in any of its rows so far */
};

struct columns {
    struct db_schema schema;
    struct text_list types;
    struct db_rows samples; /* one row, with a value of each column as text */
};

/* Reads the files from `first` to before `end`. `layout` is NULL for Parquet. */
static void add_read(const struct shape_table *table, size_t first, size_t end,
                     const struct csv_layout *layout, struct text *sql)
{
    text_add(sql, " FROM read_%s([", layout ? "csv" : "parquet");
    for (size_t i = first; i < end; i++) {
        text_add(sql, "%s", i > first ? ", " : "");
        text_add_plain_path(sql, table->paths.items[i]);
    }
    text_add(sql,
             "], hive_partitioning = false, union_by_name = true, filename = '" FILE_COLUMN "'");
    if (layout)
        text_add(sql, ", delim = '%c', skip = %zu, max_line_size = %d, buffer_size = %d",
                 layout->delimiter, layout->skip, SHAPE_TABLE_MAX_BYTES, SHAPE_TABLE_MAX_BYTES);
    if (layout && table->encoding) {
        text_add(sql, ", encoding = ");
        text_add_string(sql, table->encoding);
    }
    text_add(sql, ")");
}

/* One read_csv takes one layout, so each run of files that are alike gets its own. */
static enum status add_csv_reads(const struct shape_table *table, struct text *sql,
                                 struct error *error)
{
    struct text_files files = {0};
    struct csv_layout run = {0}, layout = {0};
    size_t first = 0;
    enum status status = STATUS_OK;
    text_add(sql, " FROM (SELECT * EXCLUDE (" FILE_COLUMN "), " FILE_COLUMN " FROM (");
    for (size_t i = 0; !status && i < table->paths.count; i++) {
        bool found = false;
        status = text_files_next(&files, table, &found, error);
        if (!status)
            status = csv_layout_find(&files, &layout, error);
        if (i > 0 && (layout.delimiter != run.delimiter || layout.skip != run.skip)) {
            add_read(table, first, i, &run, sql);
            text_add(sql, " UNION ALL BY NAME");
            first = i;
        }
        run = layout;
    }
    text_files_close(&files);
    add_read(table, first, table->paths.count, &run, sql);
    text_add(sql, "))");
    return status;
}

/* DuckDB names no file, and offers options that ST_Read does not have. */
static void explain_uneven_lines(const struct shape_table *table, struct error *error)
{
    if (!strstr(error->message, "Error when sniffing file"))
        return;
    error_format(
        error, STATUS_INVALID,
        "%s%s cannot be read as CSV: its lines differ in their number of fields or in their "
        "line ends, or a quote is not closed",
        table->paths.items[0], table->paths.count > 1 ? ", or a file after it," : "");
    error_hint(error, "a shape with the delimiter in it needs double quotes; read_csv has options "
                      "for uneven files, and ST_GeomFromText makes shapes of its text");
}

/* Or DuckDB would refuse files whose coordinate systems differ, or are not in PROJJSON. */
static enum status take_wkb_as_it_is(struct db_worker *worker, struct error *error)
{
    return db_worker_run(worker, "SET SESSION enable_geoparquet_conversion = false", NULL, NULL,
                         error);
}

static enum status describe_files(const struct shape_table *table, struct db_worker *worker,
                                  struct error *error)
{
    struct column_files *files = table->state;
    enum status status = take_wkb_as_it_is(worker, error);
    for (size_t i = 0; !status && i < table->paths.count; i++) {
        json_t *columns = NULL;
        status = geoparquet_describe(worker, table->paths.items[i], &columns, error);
        if (!status && (json_object_update_missing(files->shapes, columns) ||
                        json_object_set_nocheck(files->described, table->paths.items[i], columns)))
            status = error_no_memory(error);
        json_decref(columns);
    }
    return status;
}

static bool is_named_for_shapes(const char *name)
{
    static const char *const names[] = {"wkt",      "wkb",      "geom",
                                        "geometry", "the_geom", "wkb_geometry"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

/* By what the files say; or else by the values; or else by the names. */
static bool mark_shapes(struct column_files *files, const struct columns *columns)
{
    bool found = false;
    for (int way = 0; !found && way < 3; way++) {
        for (size_t i = 0; i + 1 < columns->schema.count; i++) {
            const char *name = columns->schema.columns[i].name, *type = columns->types.items[i];
            struct db_vector *sample =
                columns->samples.count ? db_batch_column(columns->samples.batches[0], i) : NULL;
            struct db_text value = sample && !db_vector_is_null(sample, 0)
                                       ? db_vector_text(sample, 0)
                                       : (struct db_text){"", 0};
            files->holds_shapes[i] = way == 0 ? json_object_get(files->shapes, name) != NULL
                                     : way == 1
                                         ? text_looks_like_shape(value.bytes, value.length)
                                         : is_named_for_shapes(name) &&
                                               (!strcmp(type, "VARCHAR") || !strcmp(type, "BLOB"));
            found |= files->holds_shapes[i];
        }
    }
    return found;
}

static const char *find_axis(const struct db_schema *schema, int (*rank)(const char *name))
{
    const char *best = NULL;
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->columns[i].name;
        if (rank(name) && (!best || rank(name) < rank(best)))
            best = name;
    }
    return best;
}

/* X and Y, which GDAL writes, are in no known system. */
static enum status add_point(const struct shape_table *table, const struct db_schema *schema,
                             struct error *error)
{
    struct column_files *files = table->state;
    const char *x = find_axis(schema, rank_as_longitude), *y = find_axis(schema, rank_as_latitude);
    files->point_crs = x && y ? CRS_DEGREES : NULL;
    if (!files->point_crs && (db_schema_find(schema, "x") < 0 || db_schema_find(schema, "y") < 0)) {
        error_format(error, STATUS_INVALID, "%s has no column of shapes; its first is '%.200s'",
                     table->paths.items[0], schema->columns[0].name);
        error_hint(error, "they can be in WKT, WKB or GeoJSON, or be columns named longitude and "
                          "latitude, lon and lat, or x and y");
        return STATUS_INVALID;
    }
    text_add_name(&files->query, files->point_crs ? x : "x");
    text_add(&files->query, "::VARCHAR || chr(%d) || ", AXES_SEPARATOR);
    text_add_name(&files->query, files->point_crs ? y : "y");
    text_add(&files->query, "::VARCHAR, ");
    files->has_point = true;
    files->holds_shapes[files->column_count++] = true;
    return STATUS_OK;
}

static enum status write_query(const struct shape_table *table, const struct columns *columns,
                               struct text *select, struct error *error)
{
    struct column_files *files = table->state;
    files->holds_shapes = calloc(columns->schema.count, sizeof *files->holds_shapes);
    if (!files->holds_shapes)
        return error_no_memory(error);
    bool has_shapes = mark_shapes(files, columns);
    files->column_count = columns->schema.count - 1;
    text_add(&files->query, "SELECT ");
    for (size_t i = 0; i < files->column_count; i++) {
        const char *name = columns->schema.columns[i].name, *type = columns->types.items[i];
        if (!files->holds_shapes[i])
            text_add_name(&files->query, name);
        else if (!text_add_shape_bytes(&files->query, files->shapes, name, type))
            return error_set(error, STATUS_INVALID, "%s: the shapes of %s cannot be read from %s",
                             table->paths.items[0], name, type);
        text_add(&files->query, ", ");
        text_add(select, "%sNULL::%s AS ", i ? ", " : "",
                 files->holds_shapes[i] ? "GEOMETRY" : type);
        text_add_name(select, name);
    }
    if (!has_shapes && add_point(table, &columns->schema, error))
        return error->status;
    text_add(select, "%s", has_shapes ? "" : ", NULL::GEOMETRY AS " SHAPE_COLUMN);
    text_add(&files->query, FILE_COLUMN "%s", files->from.bytes);
    return files->query.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status study(struct shape_table *table, bool is_parquet, struct db_worker *worker,
                         struct text *select, struct error *error)
{
    struct column_files *files = table->state = calloc(1, sizeof *files);
    if (!files)
        return error_no_memory(error);
    *files = (struct column_files){
        .is_parquet = is_parquet, .described = json_object(), .shapes = json_object()};
    if (is_parquet)
        add_read(table, 0, table->paths.count, NULL, &files->from);
    else if (add_csv_reads(table, &files->from, error))
        return error->status;
    if (!files->described || !files->shapes || files->from.failed)
        return error_no_memory(error);
    struct columns columns = {0};
    enum status status = is_parquet ? describe_files(table, worker, error) : STATUS_OK;
    if (!status)
        status = db_worker_describe(worker, files->from.bytes, &columns.schema, error);
    if (!status)
        status = schema_type_names(worker, &columns.schema, &columns.types, error);
    if (!status && json_object_size(files->shapes) == 0)
        status =
            db_worker_runf(worker, &columns.samples, error,
                           "SELECT any_value(nullif(COLUMNS(*)::VARCHAR, '')) FROM (%s LIMIT %d)",
                           files->from.bytes, DB_BATCH_ROWS);
    if (!status)
        status = write_query(table, &columns, select, error);
    db_schema_free(&columns.schema);
    text_list_free(&columns.types);
    db_rows_free(&columns.samples);
    return status;
}

static void end_scan(struct column_files *files)
{
    db_statement_free(files->scan);
    db_worker_close(files->worker);
    db_rows_free(&files->rows);
    free(files->path);
    files->scan = NULL;
    files->worker = NULL;
    files->path = NULL;
    files->batches_given = 0;
    files->ended = files->has_shape = false;
}

static enum status start_scan(const struct shape_table *table, struct error *error)
{
    struct column_files *files = table->state;
    bool failed = utc_worker_open(table->db, &files->worker, error) ||
                  take_wkb_as_it_is(files->worker, error) ||
                  db_statement_prepare(files->worker, files->query.bytes, &files->scan, error) ||
                  db_statement_start(files->scan, error);
    return failed ? error->status : STATUS_OK;
}

/* In a coordinate, a lone point or comma is the decimal mark. Leaves `*wkb` if one is missing. */
static enum status read_point(const struct shape_table *table, struct db_text both,
                              const struct text **wkb, struct error *error)
{
    const struct column_files *files = table->state;
    const char *middle = memchr(both.bytes, AXES_SEPARATOR, both.length);
    size_t first = middle ? (size_t)(middle - both.bytes) : both.length - 1;
    const struct db_text axes[] = {
        text_trimmed((struct db_text){both.bytes, first}),
        text_trimmed((struct db_text){both.bytes + first + 1, both.length - first - 1})};
    const struct number_style style = {{[MARKS_MANY_POINTS] = MEANS_NOTHING_SURE}};
    double numbers[2] = {0};
    if (is_missing_mark(axes[0]) || is_missing_mark(axes[1]))
        return STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        const char *problem = read_fraction(axes[i], &style, &numbers[i]);
        if (problem)
            return error_set(error, STATUS_INVALID, "the coordinate '%.*s' %s",
                             (int)text_head(axes[i], 80).length, axes[i].bytes, problem);
    }
    char point[WKB_POINT_SIZE];
    wkb_point_write((struct xy){numbers[0], numbers[1]}, point);
    return shape_read_wkb(table->reader, point, sizeof point, files->point_crs, wkb, error);
}

/* Files are united by their columns' names, so one that has its shapes elsewhere would lose them.
 */
static enum status end_file(const struct shape_table *table, struct error *error)
{
    struct column_files *files = table->state;
    bool lacks_shapes = files->path && !files->has_shape && table->paths.count > 1;
    files->has_shape = false;
    if (!lacks_shapes)
        return STATUS_OK;
    error_format(error, STATUS_INVALID,
                 "%s has no shapes in the columns where the others have them", files->path);
    error_hint(error, "read it by itself, and combine the two with UNION ALL BY NAME");
    return STATUS_INVALID;
}

static enum status convert_row(const struct shape_table *table, const struct db_batch *from,
                               struct db_batch *to, size_t row, struct error *error)
{
    struct column_files *files = table->state;
    struct db_text path = db_vector_text(db_batch_column(from, files->column_count), row);
    if (!files->path || strlen(files->path) != path.length ||
        memcmp(files->path, path.bytes, path.length) != 0) {
        if (end_file(table, error))
            return error->status;
        free(files->path);
        files->path = strndup(path.bytes, path.length);
        files->row = 0;
    }
    if (!files->path)
        return error_no_memory(error);
    files->row++;
    for (size_t i = 0; i < files->column_count; i++) {
        if (!files->holds_shapes[i])
            continue;
        const char *name = table->schema.columns[i].name;
        const char *crs = geoparquet_crs(json_object_get(files->described, files->path), name);
        struct db_vector *vector = db_batch_column(from, i);
        struct db_text bytes =
            db_vector_is_null(vector, row) ? (struct db_text){0} : db_vector_text(vector, row);
        const struct text *wkb = &(struct text){0};
        if (bytes.length > 0 &&
            (files->has_point
                 ? read_point(table, bytes, &wkb, error)
                 : shape_read_bytes(table->reader, bytes.bytes, bytes.length, crs, &wkb, error)))
            return error_place(error, "%s: row %" PRId64 ": %s", files->path, files->row, name);
        files->has_shape |= bytes.length > 0;
        shape_table_set_shape(db_batch_column(to, i), row, wkb);
    }
    return STATUS_OK;
}

static enum status read_rows(struct shape_table *table, struct db_batch *batch, size_t *count,
                             struct error *error)
{
    struct column_files *files = table->state;
    enum status status = files->scan || files->ended ? STATUS_OK : start_scan(table, error);
    if (!status && !files->ended && files->batches_given == files->rows.batch_count) {
        db_rows_free(&files->rows);
        files->batches_given = 0;
        status = db_statement_read(files->scan, 1, &files->rows, error);
    }
    if (!status && files->rows.count > 0) {
        const struct db_batch *from = files->rows.batches[files->batches_given++];
        for (; !status && *count < db_batch_size(from); ++*count)
            status = convert_row(table, from, batch, *count, error);
        for (size_t i = 0; i < table->schema.count; i++)
            if (i == files->column_count || !files->holds_shapes[i])
                db_vector_share(db_batch_column(batch, i), db_batch_column(from, i));
    }
    if (!status && *count == 0)
        status = end_file(table, error);
    if (status || *count == 0) {
        end_scan(files);
        files->ended = true;
    }
    return status;
}

static void rewind_files(struct shape_table *table)
{
    end_scan(table->state);
}

static void release(void *state)
{
    struct column_files *files = state;
    end_scan(files);
    json_decref(files->described);
    json_decref(files->shapes);
    text_free(&files->from);
    text_free(&files->query);
    free(files->holds_shapes);
    free(files);
}

static enum status study_csv(struct shape_table *table, struct db_worker *worker,
                             struct text *select, struct error *error)
{
    enum status status = study(table, false, worker, select, error);
    if (status)
        explain_uneven_lines(table, error);
    return status;
}

static enum status study_parquet(struct shape_table *table, struct db_worker *worker,
                                 struct text *select, struct error *error)
{
    return study(table, true, worker, select, error);
}

const struct shape_format csv_table = {study_csv, rewind_files, read_rows, release};
const struct shape_format parquet_table = {study_parquet, rewind_files, read_rows, release};
