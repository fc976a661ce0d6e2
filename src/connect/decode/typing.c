/* Writes rows of cells into batches of the source's types. The usual types are read here, since a
 * statement costs more than a small arrival may take; DuckDB casts the others from text. */
#include "base/array.h"
#include "base/clock.h"
#include "connect/decode/casts.h"
#include "connect/decode/internal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum reading {
    READ_TEXT,
    READ_WHOLE,
    READ_DOUBLE,
    READ_FLOAT,
    READ_BOOLEAN,
    READ_TIMESTAMP,
    READ_DATE,
    READ_SHAPE,
    READ_GEOGRAPHY,
    /* These are written as text, for the cast. */
    CAST_NUMBER,
    CAST_WHOLE,
    CAST_JSON,
    CAST_OTHER,
};

static const struct type_reader {
    const char *type;
    enum reading reading;
    int size;               /* of a whole number */
    int64_t least, most;    /* likewise */
    int64_t ticks_a_second; /* of a timestamp */
} type_readers[] = {
    {"VARCHAR", .reading = READ_TEXT},
    {"BIGINT", READ_WHOLE, 8, INT64_MIN, .most = INT64_MAX},
    {"INTEGER", READ_WHOLE, 4, INT32_MIN, .most = INT32_MAX},
    {"SMALLINT", READ_WHOLE, 2, INT16_MIN, .most = INT16_MAX},
    {"TINYINT", READ_WHOLE, 1, INT8_MIN, .most = INT8_MAX},
    {"UINTEGER", READ_WHOLE, 4, .most = UINT32_MAX},
    {"USMALLINT", READ_WHOLE, 2, .most = UINT16_MAX},
    {"UTINYINT", READ_WHOLE, 1, .most = UINT8_MAX},
    {"DOUBLE", .reading = READ_DOUBLE},
    {"FLOAT", .reading = READ_FLOAT},
    {"BOOLEAN", .reading = READ_BOOLEAN},
    {"DATE", .reading = READ_DATE},
    {"TIMESTAMP", READ_TIMESTAMP, .ticks_a_second = SECOND_US},
    {"TIMESTAMP WITH TIME ZONE", READ_TIMESTAMP, .ticks_a_second = SECOND_US},
    {"TIMESTAMP_S", READ_TIMESTAMP, .ticks_a_second = 1},
    {"TIMESTAMP_MS", READ_TIMESTAMP, .ticks_a_second = 1000},
    {"TIMESTAMP_NS", READ_TIMESTAMP, .ticks_a_second = 1000 * SECOND_US},
    {"GEOGRAPHY", .reading = READ_GEOGRAPHY},
    {"UBIGINT", .reading = CAST_WHOLE},
    {"HUGEINT", .reading = CAST_WHOLE},
    {"UHUGEINT", .reading = CAST_WHOLE},
    {"JSON", .reading = CAST_JSON},
};

struct column {
    struct type_reader reader;
    enum time_unit unit;
    struct db_vector *vector;
    void *data;
    struct db_text_writer writer;
    bool is_null;      /* in the row at hand */
    bool borrows_mark; /* only other columns say what 1.234 means, and no warning has said so */
};

struct typing {
    const struct db_schema *schema;
    size_t time_column;
    struct db_schema staged_schema; /* with VARCHAR for the columns that are cast */
    struct column *columns;
    struct db_rows staged; /* one batch */
    size_t count;
    bool wants_json;
    char *shape_key;
    char shape_problem[1024];

    struct caster *caster; /* or NULL, and then the rest is not used */
    struct text records;
    size_t record_ends[DB_BATCH_ROWS];
};

static struct type_reader find_reader(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(type_readers); i++)
        if (strcmp(type_readers[i].type, type) == 0)
            return type_readers[i];
    if (type_is_geometry(type))
        return (struct type_reader){.reading = READ_SHAPE};
    bool is_decimal = strncmp(type, "DECIMAL(", 8) == 0 && type[strlen(type) - 1] == ')';
    return (struct type_reader){.reading = is_decimal ? CAST_NUMBER : CAST_OTHER};
}

static bool borrows_mark(const struct decoder *decoder, const char *name, enum reading reading)
{
    return !decoder->settings.decimal && reading != READ_TEXT && reading < CAST_JSON &&
           !text_list_contains(&decoder->marked_columns, name);
}

static bool plan_columns(struct decoder *decoder, const struct text_list *types,
                         const struct db_column *text)
{
    struct typing *typing = decoder->typing;
    for (size_t i = 0; i < typing->schema->count; i++) {
        const struct db_column *wanted = &typing->schema->columns[i];
        struct column *column = &typing->columns[i];
        column->reader = find_reader(types->items[i]);
        if (i == decoder->time_column && wanted->time_kind == TIME_TIMESTAMP) {
            column->unit = decoder->settings.time_unit;
            if (decoder->settings.time_pattern)
                column->reader.reading = CAST_OTHER;
        }
        column->borrows_mark = borrows_mark(decoder, wanted->name, column->reader.reading);
        if ((column->reader.reading == READ_SHAPE || column->reader.reading == READ_GEOGRAPHY) &&
            !typing->shape_key) {
            json_t *name = json_string(wanted->name);
            typing->shape_key = json_dumps(name, JSON_ENCODE_ANY);
            json_decref(name);
            if (!typing->shape_key)
                return false;
        }
        typing->wants_json |= column->reader.reading == CAST_JSON;
        if (!db_schema_add(&typing->staged_schema, wanted->name,
                           column->reader.reading >= CAST_NUMBER ? text : wanted))
            return false;
    }
    return true;
}

enum status typing_open(struct decoder *decoder, const struct db_schema *schema,
                        struct error *error)
{
    typing_free(decoder->typing);
    struct typing *typing = decoder->typing = calloc(1, sizeof *typing);
    if (!typing)
        return error_no_memory(error);
    typing->schema = schema;
    typing->time_column = decoder->time_column;
    typing->columns = calloc(schema->count, sizeof *typing->columns);
    struct text_list types = {0};
    struct db_schema text = {0};
    enum status status = schema_type_names(decoder->worker, schema, &types, error);
    if (!status)
        status = db_worker_describe(decoder->worker, "SELECT ''::VARCHAR", &text, error);
    if (!status && (!typing->columns || !plan_columns(decoder, &types, &text.columns[0])))
        status = error_no_memory(error);
    text_list_free(&types);
    db_schema_free(&text);
    struct cast_plan plan = {&typing->staged_schema, schema, &decoder->settings,
                             decoder->time_column};
    return status ? status : caster_open(decoder->worker, plan, &typing->caster, error);
}

void typing_free(struct typing *typing)
{
    if (!typing)
        return;
    caster_close(typing->caster);
    db_rows_free(&typing->staged);
    db_schema_free(&typing->staged_schema);
    text_free(&typing->records);
    free(typing->shape_key);
    free(typing->columns);
    free(typing);
}

bool typing_wants_json(const struct typing *typing)
{
    return typing->wants_json;
}

const char *typing_shape_key(const struct typing *typing)
{
    return typing->shape_key ? typing->shape_key : "\"" SHAPE_COLUMN "\"";
}

const struct db_column *typing_time_column(const struct typing *typing)
{
    return &typing->schema->columns[typing->time_column];
}

static const char *write_whole(const struct column *column, size_t index, struct db_text cell,
                               const struct number_style *style)
{
    int64_t whole = 0;
    const char *problem = read_whole(cell, style, &whole);
    if (column->reader.size == 8)
        ((int64_t *)column->data)[index] = whole;
    else if (column->reader.size == 4)
        ((uint32_t *)column->data)[index] = (uint32_t)whole;
    else if (column->reader.size == 2)
        ((uint16_t *)column->data)[index] = (uint16_t)whole;
    else
        ((uint8_t *)column->data)[index] = (uint8_t)whole;
    if (!problem && (whole < column->reader.least || whole > column->reader.most))
        return "is out of range";
    return problem;
}

static const char *write_float(float *value, struct db_text cell, const struct number_style *style)
{
    double wide = 0;
    const char *problem = read_fraction(cell, style, &wide);
    *value = (float)wide;
    return !problem && isfinite(wide) && !isfinite(*value) ? "is out of range" : problem;
}

static const char *write_time(const struct column *column, size_t index, struct db_text cell,
                              enum day_order order, const struct number_style *style)
{
    const int64_t day_seconds = 86400;
    struct instant instant;
    const char *problem = read_time(cell, order, column->unit, style, &instant);
    if (problem)
        return problem;
    if (column->reader.reading == READ_DATE) {
        ((int32_t *)column->data)[index] = (int32_t)(instant.seconds / day_seconds);
        return instant.seconds % day_seconds || instant.nanoseconds ? "has a time of day" : NULL;
    }
    int64_t *ticks = (int64_t *)column->data + index, scale = column->reader.ticks_a_second;
    bool overflows =
        __builtin_mul_overflow(instant.seconds, scale, ticks) ||
        __builtin_add_overflow(*ticks, instant.nanoseconds * scale / (1000 * SECOND_US), ticks);
    return overflows ? "is out of range" : NULL;
}

static const char *write_number_text(const struct column *column, size_t index, struct db_text cell,
                                     const struct number_style *style)
{
    struct number number;
    const char *problem = number_read(cell, style, &number);
    if (problem)
        return problem;
    if (column->reader.reading == CAST_WHOLE && !number_is_whole(&number))
        return "is not a whole number";
    char text[NUMBER_TEXT_SIZE];
    db_vector_set_utf8(column->vector, index, (struct db_text){text, number_format(&number, text)});
    return NULL;
}

static const char *write_shape(const struct decoder *decoder, struct column *column, size_t index,
                               struct db_text cell)
{
    struct typing *typing = decoder->typing;
    const struct text *wkb = NULL;
    struct error error;
    bool is_on_globe = column->reader.reading == READ_GEOGRAPHY;
    if (shape_read_text(is_on_globe ? decoder->geographies : decoder->shapes, cell.bytes,
                        cell.length, is_on_globe ? CRS_DEGREES : NULL, &wkb, &error)) {
        describe_shape_problem(&error, typing->shape_problem, sizeof typing->shape_problem);
        return typing->shape_problem;
    }
    if (wkb->length == 0)
        return "is a Feature with no geometry";
    db_write_utf8(&column->writer, index, (struct db_text){wkb->bytes, wkb->length});
    return NULL;
}

static inline const char *write_cell(const struct decoder *decoder, struct column *column,
                                     struct db_text cell, const struct number_style *style)
{
    size_t index = decoder->typing->count;
    switch (column->reader.reading) {
    case READ_WHOLE:
        return write_whole(column, index, cell, style);
    case READ_DOUBLE:
        return read_fraction(cell, style, (double *)column->data + index);
    case READ_FLOAT:
        return write_float((float *)column->data + index, cell, style);
    case READ_BOOLEAN:
        return read_boolean(cell, (bool *)column->data + index);
    case READ_TIMESTAMP:
    case READ_DATE:
        return write_time(column, index, cell, decoder->notation.order, style);
    case READ_SHAPE:
    case READ_GEOGRAPHY:
        return write_shape(decoder, column, index, cell);
    case CAST_NUMBER:
    case CAST_WHOLE:
        return write_number_text(column, index, cell, style);
    case CAST_OTHER:
        if (cell.length == 0)
            return "is empty";
        break;
    case READ_TEXT:
    case CAST_JSON:
        break;
    }
    db_write_utf8(&column->writer, index, cell);
    return NULL;
}

static bool start_batch(struct typing *typing)
{
    struct db_batch *batch = db_rows_add_batch(&typing->staged, &typing->staged_schema);
    for (size_t i = 0; batch && i < typing->schema->count; i++) {
        typing->columns[i].vector = db_batch_column(batch, i);
        typing->columns[i].data = db_vector_data(typing->columns[i].vector);
        typing->columns[i].writer = (struct db_text_writer){.vector = typing->columns[i].vector};
    }
    return batch != NULL;
}

/* Between commas, a comma is never taken for the decimal mark, so there is no doubt. */
static bool is_read_as_thousands(const struct row *row, struct db_text cell)
{
    struct number number;
    return row->delimiter != ',' && cell.length > 4 && !is_digit(cell.bytes[cell.length - 4]) &&
           number_scan(cell, &number) && row->style.meanings[number.marks] == MEANS_THOUSANDS;
}

static void warn_of_thousands(struct decoder *decoder, const struct row *row, size_t column,
                              struct db_text cell)
{
    char label[1024];
    harvest_label(&decoder->harvest, row->record.place, label, sizeof label);
    monitor_warn(&decoder->spec->monitor, WARNING_NOTICE,
                 "%s: %s: '%.*s' may be a fraction, but is read as thousands, since the input has "
                 "decimal %s elsewhere; the option decimal says which mark is the decimal one",
                 label, decoder->names.items[column], (int)cell.length, cell.bytes,
                 decoder->notation.decimal == DECIMAL_COMMA ? "commas" : "points");
    decoder->typing->columns[column].borrows_mark = false;
}

/* False if the row is rejected. A mark of NULL cannot be undone, so those come afterwards. */
static bool write_cells(struct decoder *decoder, const struct row *row, bool *has_nulls)
{
    struct typing *typing = decoder->typing;
    for (size_t i = 0; i < typing->schema->count; i++) {
        struct column *column = &typing->columns[i];
        struct db_text cell = row->cells[i];
        if (row->json && cell.bytes && column->reader.reading == CAST_JSON)
            cell = row->json[i];
        if (cell.bytes && cell.length > 0 && column->reader.reading != READ_TEXT &&
            (cell.bytes[0] == ' ' || cell.bytes[cell.length - 1] == ' '))
            cell = text_trimmed(cell);
        const char *problem = cell.bytes ? write_cell(decoder, column, cell, &row->style) : NULL;
        if (problem && !is_missing_mark(cell)) {
            harvest_reject_value(&decoder->harvest, &row->record, decoder->names.items[i], cell,
                                 problem);
            return false;
        }
        column->is_null = !cell.bytes || problem;
        if (column->borrows_mark && !column->is_null && is_read_as_thousands(row, cell))
            warn_of_thousands(decoder, row, i, cell);
        *has_nulls |= column->is_null;
    }
    return true;
}

enum status typing_add_row(struct decoder *decoder, const struct row *row, struct error *error)
{
    struct typing *typing = decoder->typing;
    if (typing->staged.batch_count == 0 && !start_batch(typing))
        return error_no_memory(error);
    bool has_nulls = false;
    if (!write_cells(decoder, row, &has_nulls))
        return STATUS_OK;
    for (size_t i = 0; has_nulls && i < typing->schema->count; i++)
        if (typing->columns[i].is_null)
            db_vector_set_null(typing->columns[i].vector, typing->count);
    if (typing->caster) {
        text_add_bytes(&typing->records, row->record.text.bytes, row->record.text.length);
        typing->record_ends[typing->count] = typing->records.length;
    }
    harvest_add_place(&decoder->harvest, row->record.place);
    return ++typing->count == DB_BATCH_ROWS ? typing_flush(decoder, error) : STATUS_OK;
}

static struct db_text record_text(void *context, size_t row)
{
    const struct typing *typing = ((struct decoder *)context)->typing;
    size_t start = row > 0 ? typing->record_ends[row - 1] : 0;
    return (struct db_text){typing->records.bytes + start, typing->record_ends[row] - start};
}

static void on_misfit(void *context, size_t row, size_t column, const char *problem)
{
    struct decoder *decoder = context;
    struct harvest *harvest = &decoder->harvest;
    struct typing *typing = decoder->typing;
    struct record record = {record_text(context, row),
                            harvest_withdraw_place(harvest, typing->count - row)};
    harvest_reject_value(harvest, &record, decoder->names.items[column],
                         db_vector_text(typing->columns[column].vector, row), problem);
}

enum status typing_flush(struct decoder *decoder, struct error *error)
{
    struct typing *typing = decoder->typing;
    struct harvest *harvest = &decoder->harvest;
    enum status status = harvest->failed || typing->records.failed ? error_no_memory(error) : 0;
    if (!status && typing->count > 0) {
        db_rows_resize_last(&typing->staged, typing->count);
        struct db_batch *batch = typing->staged.batches[0];
        if (typing->caster)
            status = caster_run(typing->caster, batch, &harvest->rows, on_misfit, decoder, error);
        else if (!db_rows_share_batch(&harvest->rows, batch))
            status = error_no_memory(error);
    }
    db_rows_free(&typing->staged);
    typing->count = typing->records.length = 0;
    return status;
}
