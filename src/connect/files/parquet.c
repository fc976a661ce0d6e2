#include "connect/files/parquet.h"

#include "connect/decode/casts.h"
#include "connect/decode/times.h"
#include "connect/files/parquet_shapes.h"
#include "connect/shapes/geoparquet.h"

#include <inttypes.h>
#include <stdlib.h>

struct parquet_file {
    struct parquet_context *context;
    const char *name;
    const struct db_schema *schema;
    struct db_schema stored; /* the same columns, with the file's types */
    struct text query;       /* up to its WHERE */
    bool sorts;
    int64_t row_count;
    struct db_statement *scan; /* of the rows up to `scan_end` */
    int64_t scan_end;
    struct parquet_shapes shapes;
    struct caster *caster;
    struct db_statement *as_json; /* for the text of rejects */

    /* Of the batch that is being cast. */
    struct harvest *harvest;
    struct db_batch *batch;
    struct db_rows texts;
};

static const char *sql_of(const struct text *sql)
{
    return sql->failed ? NULL : sql->bytes;
}

static enum status blame(enum status status, const char *name, struct error *error)
{
    if (status != STATUS_SQL && status != STATUS_IO)
        return status;
    return error_set(error, STATUS_INVALID, "cannot read %s as Parquet: %s", name, error->message);
}

static enum status need_worker(struct parquet_context *context, struct error *error)
{
    return context->worker ? STATUS_OK
                           : utc_worker_open(context->spec->db, &context->worker, error);
}

static enum status lacks_column(struct parquet_file *file, const char *column, bool strict,
                                struct error *error)
{
    if (strict)
        return error_set(error, STATUS_INVALID, "%s has no column %s", file->name, column);
    if (!file->context->warned_of_missing)
        monitor_warn(&file->context->spec->monitor, WARNING_NOTICE,
                     "%s has no column %s, so it is NULL", file->name, column);
    file->context->warned_of_missing = true;
    return STATUS_OK;
}

static enum status match_columns(struct parquet_file *file, const char *path, const char *scan,
                                 bool strict, struct error *error)
{
    struct db_schema all = {0};
    struct text sql = {0};
    text_add(&sql, "%s)", scan);
    enum status status = db_worker_describe(file->context->worker, sql_of(&sql), &all, error);
    if (!status)
        status = parquet_shapes_open(&file->shapes, file->context, path, &all, file->schema, error);
    for (size_t i = 0; !status && i < file->schema->count; i++) {
        const char *name = file->schema->columns[i].name;
        ptrdiff_t found = db_schema_find(&all, name);
        text_add(&file->query, "%s %s", i ? "," : "SELECT", found < 0 ? "NULL::VARCHAR" : "");
        if (found < 0)
            status = lacks_column(file, name, strict, error);
        else if (!parquet_shapes_select(&file->shapes, (size_t)found, i, &file->query))
            text_add_name(&file->query, all.columns[found].name);
    }
    text_add(&file->query, " %s, file_row_number = true)", scan);
    db_schema_free(&all);
    text_free(&sql);
    return status ? status
                  : db_worker_describe(file->context->worker, sql_of(&file->query), &file->stored,
                                       error);
}

static enum status count_rows(struct parquet_file *file, const char *scan, struct error *error)
{
    struct db_rows rows = {0};
    enum status status = db_worker_runf(
        file->context->worker, &rows, error,
        "SELECT count(*), NOT current_setting('preserve_insertion_order') %s)", scan);
    if (!status) {
        file->row_count = db_vector_int64(db_batch_column(rows.batches[0], 0), 0);
        file->sorts = db_vector_bool(db_batch_column(rows.batches[0], 1), 0);
    }
    db_rows_free(&rows);
    return status;
}

enum status parquet_open(struct parquet_context *context, const char *path, const char *name,
                         const struct db_schema *schema, bool strict, struct parquet_file **file,
                         struct error *error)
{
    struct parquet_file *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    *opened = (struct parquet_file){.context = context, .name = name, .schema = schema};
    struct text scan = {0};
    text_add(&scan, "FROM read_parquet(");
    text_add_plain_path(&scan, path);
    text_add(&scan, ", hive_partitioning = false");
    enum status status = scan.failed ? error_no_memory(error) : need_worker(context, error);
    if (!status)
        status = match_columns(opened, path, scan.bytes, strict, error);
    if (!status)
        status = count_rows(opened, scan.bytes, error);
    struct cast_plan plan = {&opened->stored, schema, context->settings,
                             (size_t)db_schema_find(schema, context->spec->time_column)};
    if (!status)
        status = caster_open(context->worker, plan, &opened->caster, error);
    text_free(&scan);
    if (status)
        parquet_close(opened);
    else
        *file = opened;
    return blame(status, name, error);
}

void parquet_close(struct parquet_file *file)
{
    if (!file)
        return;
    db_statement_free(file->scan);
    caster_close(file->caster);
    parquet_shapes_close(&file->shapes);
    db_statement_free(file->as_json);
    db_schema_free(&file->stored);
    text_free(&file->query);
    free(file);
}

int64_t parquet_row_count(const struct parquet_file *file)
{
    return file->row_count;
}

/* Finds the batch's rows as JSON, and then each of its values as text. */
static bool find_texts(struct parquet_file *file)
{
    struct db_worker *worker = file->context->worker;
    struct db_rows lent = {.batches = &file->batch, .batch_count = 1};
    struct error ignored;
    db_worker_lend(worker, 1, (struct db_loan){.schema = &file->stored, .rows = &lent});
    if (!file->as_json)
        db_statement_prepare(worker,
                             "SELECT to_json(sightline_row)::VARCHAR, COLUMNS(*)::VARCHAR FROM "
                             "sightline_rows(1) sightline_row",
                             &file->as_json, &ignored);
    return file->as_json && !db_statement_run(file->as_json, &file->texts, &ignored) &&
           file->texts.batch_count == 1;
}

static void on_misfit(void *context, size_t row, size_t column, const char *problem)
{
    struct parquet_file *file = context;
    struct record record = {
        .place = harvest_withdraw_place(file->harvest, db_batch_size(file->batch) - row)};
    struct db_text value = {0};
    if (file->texts.batch_count == 1 || find_texts(file)) {
        record.text = db_vector_text(db_batch_column(file->texts.batches[0], 0), row);
        value = db_vector_text(db_batch_column(file->texts.batches[0], column + 1), row);
    }
    const char *name = file->schema->columns[column].name;
    const char *cause = parquet_shapes_explain(&file->shapes, file->batch, column, row);
    if (cause)
        harvest_reject(file->harvest, &record, "%s %s", name, cause);
    else
        harvest_reject_value(file->harvest, &record, name, value, problem);
}

static enum status take_batch(struct parquet_file *file, struct place *place, struct error *error)
{
    struct harvest *harvest = file->harvest;
    for (size_t count = db_batch_size(file->batch); count > 0; count--, place->offset++) {
        place->line = place->offset + 1;
        harvest_add_place(harvest, *place);
    }
    if (harvest->failed || (!file->caster && !db_rows_share_batch(&harvest->rows, file->batch)))
        return error_no_memory(error);
    struct db_batch *batch = parquet_shapes_check(&file->shapes, &file->stored, file->batch);
    if (!batch)
        return error_no_memory(error);
    enum status status =
        file->caster ? caster_run(file->caster, batch, &harvest->rows, on_misfit, file, error)
                     : STATUS_OK;
    db_rows_free(&file->texts);
    return status;
}

/* A query that stays open holds checkpoints back, but each new one decodes its first row group from
 * the start. So a query covers some arrivals, unless they are far apart. */
static enum status start_scan(struct parquet_file *file, int64_t row, struct error *error)
{
    struct parquet_context *context = file->context;
    int64_t length = context->is_slow || file->sorts ? ARRIVAL_ROWS : 32 * ARRIVAL_ROWS;
    file->scan_end = row + length < file->row_count ? row + length : file->row_count;
    struct text sql = {0};
    text_add(&sql, "%s WHERE file_row_number >= %" PRId64 " AND file_row_number < %" PRId64 "%s",
             file->query.bytes, row, file->scan_end,
             file->sorts ? " ORDER BY file_row_number" : "");
    enum status status =
        context->scanner ? STATUS_OK : utc_worker_open(context->spec->db, &context->scanner, error);
    if (!status)
        status = db_statement_prepare(context->scanner, sql_of(&sql), &file->scan, error);
    text_free(&sql);
    return status ? status : db_statement_start(file->scan, error);
}

enum status parquet_read(struct parquet_file *file, int64_t *row, struct harvest *harvest,
                         struct error *error)
{
    struct db_rows rows = {0};
    enum status status = file->scan ? STATUS_OK : start_scan(file, *row, error);
    if (!status)
        status = db_statement_read(file->scan, ARRIVAL_ROWS, &rows, error);
    if (!status && rows.count == 0)
        status = error_set(error, STATUS_IO, "it has fewer rows than it had");
    struct place place = {.name = harvest_add_name(harvest, file->name), .offset = *row};
    file->harvest = harvest;
    for (size_t i = 0; !status && i < rows.batch_count; i++) {
        file->batch = rows.batches[i];
        status = take_batch(file, &place, error);
    }
    db_rows_free(&rows);
    if (!status)
        *row = place.offset;
    if (status || *row >= file->scan_end) {
        db_statement_free(file->scan);
        file->scan = NULL;
    }
    return blame(status, file->name, error);
}

/* Whether the time column holds text, or numbers that look like epochs. */
static enum status time_needs_cast(struct parquet_context *context, const char *scan,
                                   const struct db_column *time, bool *needs, struct error *error)
{
    *needs = time->time_kind == TIME_NONE ||
             (time->time_kind != TIME_TIMESTAMP && context->settings->time_format);
    if (*needs || time->time_kind == TIME_TIMESTAMP)
        return STATUS_OK;
    struct text sql = {0};
    struct db_rows rows = {0};
    text_add(&sql, "SELECT coalesce(quantile_disc(t, 0.5), 0)::VARCHAR FROM (SELECT ");
    text_add_name(&sql, time->name);
    text_add(&sql, " AS t %s LIMIT %d)", scan, DB_BATCH_ROWS);
    enum status status = db_worker_run(context->worker, sql_of(&sql), NULL, &rows, error);
    struct number middle;
    *needs = !status &&
             number_scan(db_vector_text(db_batch_column(rows.batches[0], 0), 0), &middle) &&
             epoch_unit(&middle, FIRST_INFERRED_EPOCH_YEAR);
    db_rows_free(&rows);
    text_free(&sql);
    return status;
}

enum status parquet_infer(struct parquet_context *context, const struct text_list *paths,
                          char **columns, struct error *error)
{
    struct text scan = {0}, list = {0};
    for (size_t i = 0; i < paths->count; i++) {
        text_add(&scan, "%s", i ? ", " : "FROM read_parquet([");
        text_add_plain_path(&scan, paths->items[i]);
    }
    text_add(&scan, "], hive_partitioning = false, union_by_name = true)");
    struct db_schema schema = {0};
    struct text_list types = {0};
    enum status status = need_worker(context, error);
    if (!status)
        status = db_worker_describe(context->worker, sql_of(&scan), &schema, error);
    if (!status)
        status = schema_type_names(context->worker, &schema, &types, error);
    json_t *shapes = NULL;
    if (!status)
        status = geoparquet_describe(context->worker, paths->items[0], &shapes, error);
    ptrdiff_t time = db_schema_find(&schema, context->spec->time_column);
    bool casts_time = false;
    if (!status && time >= 0)
        status = time_needs_cast(context, scan.bytes, &schema.columns[time], &casts_time, error);
    for (size_t i = 0; !status && i < schema.count; i++) {
        if (strcasecmp(schema.columns[i].name, ID_COLUMN) == 0)
            continue;
        text_add(&list, "%s", list.length ? ", " : "");
        text_add_name(&list, schema.columns[i].name);
        bool has_shapes =
            type_is_geometry(types.items[i]) || json_object_get(shapes, schema.columns[i].name);
        text_add(&list, " %s",
                 casts_time && (ptrdiff_t)i == time ? "TIMESTAMP"
                 : has_shapes                       ? "GEOMETRY"
                                                    : types.items[i]);
    }
    json_decref(shapes);
    *columns = text_take(&list);
    text_list_free(&types);
    db_schema_free(&schema);
    text_free(&scan);
    return !status && !*columns ? error_no_memory(error) : blame(status, context->spec->url, error);
}
