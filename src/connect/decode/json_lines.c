/* Has DuckDB turn each line into its keys and the text of their values. From there on they are
 * read as the fields of CSV are, so both formats take the same values and give the same reasons. */
#include "base/array.h"
#include "connect/decode/internal.h"

#include <stdlib.h>

enum {
    LINES_LOAN = 1,
    BATCH_BYTES = 1 << 20,
};

/* One bad line fails a whole statement, and checking the lines first parses each twice. */
enum care {
    TRUSTING,
    CHECKING,
};

struct texts {
    struct db_text *items;
    size_t capacity;
};

struct json_lines {
    struct db_schema schema;
    struct db_statement *statements[2][2]; /* by care, and by whether values come as JSON too */
    enum care care;

    struct db_rows lines; /* one batch */
    struct db_text_writer writer;
    struct place places[DB_BATCH_ROWS];
    size_t count, bytes;

    struct db_text texts[DB_BATCH_ROWS];
    struct texts keys, values, json;
    /* The key that was last at each place in an object, since the next line most often has it. */
    struct known_key {
        char bytes[24];
        size_t length; /* plus one */
        ptrdiff_t column;
    } known[64];
};

size_t json_lines_waiting(const struct json_lines *lines)
{
    return lines->count;
}

void json_lines_free(struct json_lines *lines)
{
    if (!lines)
        return;
    for (size_t i = 0; i < 4; i++)
        db_statement_free(lines->statements[i / 2][i % 2]);
    db_rows_free(&lines->lines);
    db_schema_free(&lines->schema);
    free(lines->keys.items);
    free(lines->values.items);
    free(lines->json.items);
    free(lines);
}

static enum status parse(struct decoder *decoder, bool with_json, struct db_rows *parsed,
                         struct error *error)
{
    struct json_lines *lines = decoder->json_lines;
    struct db_statement **statement = &lines->statements[lines->care][with_json];
    db_worker_lend(decoder->worker, LINES_LOAN,
                   (struct db_loan){.schema = &lines->schema, .rows = &lines->lines});
    if (!*statement) {
        const char *line = lines->care == CHECKING ? "if(json_valid(line), line, NULL)" : "line";
        struct text sql = {0};
        text_add(&sql, "SELECT json_transform(%s, '\"MAP(VARCHAR, VARCHAR)\"')", line);
        if (with_json)
            text_add(&sql, ", json_transform(%s, '\"MAP(VARCHAR, JSON)\"')", line);
        text_add(&sql, " FROM sightline_rows(%d)", LINES_LOAN);
        enum status status =
            db_statement_prepare(decoder->worker, sql.failed ? NULL : sql.bytes, statement, error);
        text_free(&sql);
        if (status)
            return status;
    }
    return db_statement_run(*statement, parsed, error);
}

/* DuckDB does not say what is wrong with a line without failing the statement. */
static void reject_line(struct decoder *decoder, const struct record *record)
{
    json_error_t problem;
    json_t *value = json_loadb(record->text.bytes, record->text.length, JSON_DECODE_ANY, &problem);
    if (value)
        harvest_reject(&decoder->harvest, record, "the line is not a JSON object");
    else
        harvest_reject(&decoder->harvest, record, "the line is not valid JSON: %s", problem.text);
    json_decref(value);
}

static enum status find_column(struct decoder *decoder, struct db_text key, size_t index,
                               ptrdiff_t *column, struct error *error)
{
    struct json_lines *lines = decoder->json_lines;
    struct known_key *known = &lines->known[index % COUNT_OF(lines->known)];
    if (known->length == key.length + 1 && memcmp(known->bytes, key.bytes, key.length) == 0) {
        *column = known->column;
        return STATUS_OK;
    }
    struct db_text name = text_trimmed(key);
    *column = decoder_find_column(decoder, name);
    bool can_name = name.length > 0 && !memchr(name.bytes, '\0', name.length);
    if (*column < 0 && can_name && decoder->inferring) {
        *column = (ptrdiff_t)decoder->names.count;
        return decoder_add_column(decoder, name, error);
    }
    bool is_id =
        name.length == strlen(ID_COLUMN) && memcmp(name.bytes, ID_COLUMN, name.length) == 0;
    if (*column < 0 && !is_id && decoder->has_inferred && !decoder->warned_of_new_key) {
        decoder->warned_of_new_key = true;
        monitor_warn(&decoder->spec->monitor, WARNING_NOTICE,
                     "%s leaves out the key %.*s, which its first rows did not have",
                     decoder->spec->name, (int)text_head(name, 80).length, name.bytes);
    }
    if (key.length <= sizeof known->bytes) {
        memcpy(known->bytes, key.bytes, key.length);
        known->length = key.length + 1;
        known->column = *column;
    }
    return STATUS_OK;
}

static enum status take_object(struct decoder *decoder, struct row *row, struct db_span entries,
                               struct error *error)
{
    const struct json_lines *lines = decoder->json_lines;
    struct db_text *cells = decoder->cells, *json = decoder->cells + MAX_FIELDS;
    memset(cells, 0, decoder->names.count * sizeof *cells);
    for (size_t i = 0, entry = entries.first; i < entries.count; i++, entry++) {
        ptrdiff_t column = -1;
        enum status status = find_column(decoder, lines->keys.items[entry], i, &column, error);
        if (status)
            return status;
        if (column < 0 || !lines->values.items[entry].bytes)
            continue;
        if (cells[column].bytes) {
            harvest_reject(&decoder->harvest, &row->record, "the object has the key %s twice",
                           decoder->names.items[column]);
            return STATUS_OK;
        }
        cells[column] = lines->values.items[entry];
        if (row->json)
            json[column] = lines->json.items[entry];
    }
    return decoder_add_row(decoder, row, error);
}

static bool read_entries(struct db_vector *map, size_t field, struct texts *texts)
{
    size_t count = db_vector_item_count(map);
    if (!ARRAY_RESERVE(texts->items, texts->capacity, count + 1))
        return false;
    db_vector_texts(db_vector_field(db_vector_items(map), field), count, texts->items);
    return true;
}

static enum status take_objects(struct decoder *decoder, const struct db_batch *parsed,
                                bool with_json, struct error *error)
{
    struct json_lines *lines = decoder->json_lines;
    struct db_vector *map = db_batch_column(parsed, 0);
    if (!read_entries(map, 0, &lines->keys) || !read_entries(map, 1, &lines->values) ||
        (with_json && !read_entries(db_batch_column(parsed, 1), 1, &lines->json)))
        return error_no_memory(error);
    db_vector_texts(lines->writer.vector, lines->count, lines->texts);
    struct row row = {.cells = decoder->cells,
                      .json = with_json ? decoder->cells + MAX_FIELDS : NULL,
                      .delimiter = ',',
                      .style = decoder_number_style(decoder, ',')};
    bool has_nulls = db_vector_may_have_nulls(map);
    enum status status = STATUS_OK;
    lines->care = TRUSTING;
    for (size_t i = 0; !status && i < lines->count; i++) {
        row.record = (struct record){lines->texts[i], lines->places[i]};
        if (has_nulls && db_vector_is_null(map, i)) {
            lines->care = CHECKING;
            reject_line(decoder, &row.record);
        } else {
            status = take_object(decoder, &row, db_vector_span(map, i), error);
        }
    }
    return status;
}

enum status json_lines_flush(struct decoder *decoder, struct error *error)
{
    struct json_lines *lines = decoder->json_lines;
    if (!lines || lines->count == 0)
        return STATUS_OK;
    bool with_json = decoder->survey || typing_wants_json(decoder->typing);
    struct db_rows parsed = {0};
    db_rows_resize_last(&lines->lines, lines->count);
    enum status status = parse(decoder, with_json, &parsed, error);
    if (status == STATUS_SQL && lines->care == TRUSTING) {
        lines->care = CHECKING;
        status = parse(decoder, with_json, &parsed, error);
    }
    if (!status && parsed.batch_count != 1)
        status = error_set(error, STATUS_SQL, "DuckDB gave a batch back in pieces");
    if (!status)
        status = take_objects(decoder, parsed.batches[0], with_json, error);
    db_rows_free(&parsed);
    db_rows_free(&lines->lines);
    lines->count = lines->bytes = 0;
    return status;
}

static enum status start_batch(struct decoder *decoder, struct error *error)
{
    if (!decoder->json_lines)
        decoder->json_lines = calloc(1, sizeof *decoder->json_lines);
    struct json_lines *lines = decoder->json_lines;
    if (!lines)
        return error_no_memory(error);
    enum status status = lines->schema.count > 0
                             ? STATUS_OK
                             : db_worker_describe(decoder->worker, "SELECT ''::VARCHAR AS line",
                                                  &lines->schema, error);
    struct db_batch *batch = status ? NULL : db_rows_add_batch(&lines->lines, &lines->schema);
    if (!batch)
        return status ? status : error_no_memory(error);
    lines->writer = (struct db_text_writer){.vector = db_batch_column(batch, 0)};
    return STATUS_OK;
}

enum status json_lines_add(struct decoder *decoder, const struct record *record,
                           struct error *error)
{
    bool started = decoder->json_lines && decoder->json_lines->count > 0;
    enum status status = started ? STATUS_OK : start_batch(decoder, error);
    if (status)
        return status;
    struct json_lines *lines = decoder->json_lines;
    db_write_utf8(&lines->writer, lines->count, record->text);
    lines->places[lines->count++] = record->place;
    lines->bytes += record->text.length;
    return lines->count == DB_BATCH_ROWS || lines->bytes >= BATCH_BYTES
               ? json_lines_flush(decoder, error)
               : STATUS_OK;
}
