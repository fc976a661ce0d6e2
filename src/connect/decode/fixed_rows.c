/* Writes rows of a fixed format into batches, with the columns that a source has picked. DuckDB
 * casts those that it wants in another type. */
#include "connect/decode/casts.h"
#include "connect/decode/internal.h"
#include "db/nulls.h"

#include <stdlib.h>
#include <strings.h>

struct picked {
    int column; /* of the format; -1 for one that it lacks, which is NULL */
    enum db_type type;
    void *data;
    struct db_text_writer writer;
};

struct fixed_rows {
    struct db_schema schema; /* with the format's own types */
    struct picked *picked;
    uint32_t wanted;
    struct db_rows staged; /* one batch */
    uint32_t present[DB_BATCH_ROWS];
    size_t count;
    enum status status;
    struct error failure;

    struct caster *caster; /* or NULL, and then the rest is not used */
    struct text records;
    size_t record_ends[DB_BATCH_ROWS + 1];
};

static const char *type_name(enum db_type type)
{
    static const char *const names[] = {
        [DB_BOOLEAN] = "BOOLEAN",     [DB_BIGINT] = "BIGINT", [DB_DOUBLE] = "DOUBLE",
        [DB_TEXT] = "VARCHAR",        [DB_BLOB] = "BLOB",     [DB_GEOMETRY] = "GEOMETRY",
        [DB_TIMESTAMP] = "TIMESTAMP",
    };
    return names[type];
}

static int find_column(const struct fixed_format *format, const char *name)
{
    for (int i = 0; format->columns[i].name; i++)
        if (strcasecmp(format->columns[i].name, name) == 0)
            return i;
    return -1;
}

enum status fixed_list_columns(const struct fixed_format *format, char **columns,
                               struct error *error)
{
    struct text list = {0};
    for (const struct db_field *column = format->columns; column->name; column++)
        text_add(&list, "%s\"%s\" %s", list.length ? ", " : "", column->name,
                 type_name(column->type));
    *columns = text_take(&list);
    return *columns ? STATUS_OK : error_no_memory(error);
}

const char *fixed_unknown_column(const struct fixed_format *format, const struct db_schema *schema)
{
    for (size_t i = 0; schema && i < schema->count; i++)
        if (find_column(format, schema->columns[i].name) < 0)
            return schema->columns[i].name;
    return NULL;
}

/* A source that takes requests may have other columns, for rows in other formats. */
enum status fixed_check_columns(const struct decoder *decoder, struct error *error)
{
    const struct source_spec *spec = decoder->spec;
    const struct fixed_format *format = decoder->fixed.format;
    const char *unknown = spec->url ? fixed_unknown_column(format, spec->schema) : NULL;
    ptrdiff_t time = spec->schema ? db_schema_find(spec->schema, spec->time_column) : -1;
    if (!unknown && strcasecmp(spec->time_column, format->columns[FIXED_TS].name) != 0)
        return error_set(error, STATUS_INVALID, "the time column of %s is ts, and not %s",
                         format->name, spec->time_column);
    if (!unknown && time >= 0 && spec->schema->columns[time].time_kind != TIME_TIMESTAMP)
        return error_set(error, STATUS_INVALID, "the column ts of %s must be a TIMESTAMP",
                         format->name);
    if (!unknown)
        return STATUS_OK;
    struct text names = {0};
    for (const struct db_field *column = format->columns; column->name; column++)
        text_add(&names, "%s%s", names.length ? ", " : "", column->name);
    error_format(error, STATUS_INVALID, "%s has no column %s", format->name, unknown);
    error_hint(error, "it has %s", names.failed ? "others" : names.bytes);
    text_free(&names);
    return STATUS_INVALID;
}

void fixed_rows_free(struct fixed_rows *rows)
{
    if (!rows)
        return;
    caster_close(rows->caster);
    db_rows_free(&rows->staged);
    db_schema_free(&rows->schema);
    text_free(&rows->records);
    free(rows->picked);
    free(rows);
}

/* Frees `sql`. */
static enum status describe(struct decoder *decoder, struct text *sql, struct db_schema *schema,
                            struct error *error)
{
    enum status status =
        db_worker_describe(decoder->worker, sql->failed ? NULL : sql->bytes, schema, error);
    text_free(sql);
    return status;
}

enum status decoder_describe_fixed(struct decoder *decoder, uint32_t columns,
                                   struct db_schema *schema, struct error *error)
{
    const struct db_field *fields = decoder->fixed.format->columns;
    struct text sql = {0};
    for (size_t i = 0; fields[i].name; i++)
        if (columns >> i & 1)
            text_add(&sql, "%s NULL::%s AS \"%s\"", sql.length ? "," : "SELECT",
                     type_name(fields[i].type), fields[i].name);
    return describe(decoder, &sql, schema, error);
}

enum status fixed_rows_open(struct decoder *decoder, const struct db_schema *schema,
                            struct error *error)
{
    const struct fixed_format *format = decoder->fixed.format;
    fixed_rows_free(decoder->fixed.rows);
    struct fixed_rows *rows = decoder->fixed.rows = calloc(1, sizeof *rows);
    if (rows)
        rows->picked = calloc(schema->count, sizeof *rows->picked);
    if (!rows || !rows->picked)
        return error_no_memory(error);
    struct text sql = {0};
    for (size_t i = 0; i < schema->count; i++) {
        int column = find_column(format, schema->columns[i].name);
        rows->picked[i].column = column;
        rows->picked[i].type = column < 0 ? DB_TEXT : format->columns[column].type;
        rows->wanted |= column < 0 ? 0 : UINT32_C(1) << column;
        text_add(&sql, "%s NULL::%s AS c%zu", i ? "," : "SELECT", type_name(rows->picked[i].type),
                 i);
    }
    enum status status = describe(decoder, &sql, &rows->schema, error);
    if (status || db_schema_same_types(&rows->schema, schema))
        return status;
    struct cast_plan plan = {&rows->schema, schema, &decoder->settings, decoder->time_column};
    return caster_open(decoder->worker, plan, &rows->caster, error);
}

bool fixed_rows_want(const struct fixed_rows *rows, int column)
{
    return rows->wanted >> column & 1;
}

static bool start_batch(struct fixed_rows *rows)
{
    struct db_batch *batch = db_rows_add_batch(&rows->staged, &rows->schema);
    for (size_t i = 0; batch && i < rows->schema.count; i++) {
        struct db_vector *vector = db_batch_column(batch, i);
        rows->picked[i].data = db_vector_data(vector);
        rows->picked[i].writer = (struct db_text_writer){.vector = vector};
    }
    return batch != NULL;
}

static void write_value(struct picked *picked, size_t index, const union fixed_value *value)
{
    char point[WKB_POINT_SIZE];
    switch (picked->type) {
    case DB_BOOLEAN:
        ((bool *)picked->data)[index] = value->whole != 0;
        break;
    case DB_DOUBLE:
        ((double *)picked->data)[index] = value->fraction;
        break;
    case DB_GEOMETRY:
        wkb_point_write(value->point, point);
        db_write_utf8(&picked->writer, index, (struct db_text){point, sizeof point});
        break;
    case DB_TEXT:
    case DB_BLOB:
        db_write_utf8(&picked->writer, index, value->text);
        break;
    default:
        ((int64_t *)picked->data)[index] = value->whole;
    }
}

static bool number_record(struct feed *feed, struct record *record)
{
    record->place.offset = feed->fixed.records++;
    return record->place.offset >= feed->fixed.stored;
}

void fixed_reject(struct feed *feed, struct record record, const char *reason)
{
    if (number_record(feed, &record))
        harvest_reject(&feed->decoder->harvest, &record, "%s", reason);
}

void fixed_add_row(struct feed *feed, struct record record, const struct fixed_row *row)
{
    struct decoder *decoder = feed->decoder;
    struct fixed_rows *rows = decoder->fixed.rows;
    if (!number_record(feed, &record) || rows->status)
        return;
    if (rows->staged.batch_count == 0 && !start_batch(rows)) {
        decoder->harvest.failed = true;
        return;
    }
    for (size_t i = 0; i < rows->schema.count; i++) {
        struct picked *picked = &rows->picked[i];
        if (picked->column >= 0 && fixed_row_has(row, picked->column))
            write_value(picked, rows->count, &row->values[picked->column]);
    }
    rows->present[rows->count++] = row->present;
    if (rows->caster) {
        text_add_bytes(&rows->records, record.text.bytes, record.text.length);
        rows->record_ends[rows->count] = rows->records.length;
    }
    harvest_add_place(&decoder->harvest, record.place);
    if (rows->count == DB_BATCH_ROWS)
        rows->status = fixed_rows_flush(decoder, &rows->failure);
}

static void on_misfit(void *context, size_t row, size_t column, const char *problem)
{
    struct decoder *decoder = context;
    const struct fixed_rows *rows = decoder->fixed.rows;
    size_t start = rows->record_ends[row];
    struct record record = {{rows->records.bytes + start, rows->record_ends[row + 1] - start},
                            harvest_withdraw_place(&decoder->harvest, rows->count - row)};
    harvest_reject(&decoder->harvest, &record, "%s: its value %s", decoder->names.items[column],
                   problem);
}

static enum status hand_over(struct decoder *decoder, struct error *error)
{
    struct fixed_rows *rows = decoder->fixed.rows;
    struct db_batch *batch = rows->staged.batches[0];
    db_rows_resize_last(&rows->staged, rows->count);
    for (size_t i = 0; i < rows->schema.count; i++) {
        int column = rows->picked[i].column;
        db_vector_set_nulls(db_batch_column(batch, i), rows->present,
                            column < 0 ? 0 : UINT32_C(1) << column, rows->count);
    }
    if (rows->caster)
        return caster_run(rows->caster, batch, &decoder->harvest.rows, on_misfit, decoder, error);
    return db_rows_share_batch(&decoder->harvest.rows, batch) ? STATUS_OK : error_no_memory(error);
}

enum status fixed_rows_flush(struct decoder *decoder, struct error *error)
{
    struct fixed_rows *rows = decoder->fixed.rows;
    enum status status = rows->status;
    if (status)
        *error = rows->failure;
    else if (decoder->harvest.failed || rows->records.failed)
        status = error_no_memory(error);
    else if (rows->count > 0)
        status = hand_over(decoder, error);
    db_rows_free(&rows->staged);
    rows->count = rows->records.length = 0;
    return status;
}
