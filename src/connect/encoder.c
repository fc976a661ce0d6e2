#include "connect/encoder.h"

#include "base/markup.h"
#include "db/forms.h"
#include "db/json_value.h"
#include "geo/feature_writer.h"
#include "geo/geojson.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

struct encoder {
    struct encoding encoding;
    const struct db_schema *schema;
    enum db_kind *kinds;
    struct text_list keys; /* for JSON: what comes before each value, as in ,"name": */
    struct text header;
    struct feature_writer features;
};

static void add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static bool make_keys(struct encoder *encoder)
{
    for (size_t i = 0; i < encoder->schema->count; i++) {
        json_t *name = json_string(encoder->schema->columns[i].name);
        char *quoted = name ? json_dumps(name, JSON_ENCODE_ANY) : NULL;
        struct text key = {.failed = !quoted};
        text_add(&key, "%c%s:", i ? ',' : '{', quoted ? quoted : "");
        free(quoted);
        json_decref(name);
        if (!text_list_take(&encoder->keys, text_take(&key)))
            return false;
    }
    return true;
}

static bool make_header(struct encoder *encoder)
{
    const struct db_schema *schema = encoder->schema;
    struct encoding encoding = encoder->encoding;
    add(&encoder->header, encoding.format == SINK_XML ? XML_HEADER : "");
    for (size_t i = 0; encoding.format == SINK_CSV && encoding.header && i < schema->count; i++) {
        const char *name = schema->columns[i].name;
        text_add_csv_field(&encoder->header, name, strlen(name), encoding.spreadsheet);
        add(&encoder->header, i + 1 < schema->count ? "," : "\n");
    }
    return !encoder->header.failed;
}

static bool writes_features(const struct encoder *encoder)
{
    return encoder->encoding.format == SINK_GEOJSON || encoder->encoding.format == SINK_GEOJSONL;
}

static bool is_number(enum db_kind kind)
{
    return kind == KIND_INTEGER || kind == KIND_NUMBER;
}

static enum status open_features(struct encoder *encoder, struct error *error)
{
    for (size_t i = 0; i < encoder->schema->count; i++)
        feature_writer_add_column(&encoder->features, encoder->schema->columns[i].name,
                                  encoder->kinds[i] == KIND_GEOMETRY ? FEATURE_SHAPE
                                  : is_number(encoder->kinds[i])     ? FEATURE_NUMBER
                                                                     : FEATURE_OTHER);
    return feature_writer_open(&encoder->features, error);
}

enum status encoder_open(struct db_worker *worker, const struct db_schema *schema,
                         struct encoding encoding, struct encoder **encoder, struct error *error)
{
    struct encoder *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->encoding = encoding;
    opened->schema = schema;
    opened->kinds = calloc(schema->count, sizeof *opened->kinds);
    enum status status = opened->kinds && make_keys(opened) && make_header(opened)
                             ? db_worker_find_kinds(worker, schema, opened->kinds, error)
                             : error_no_memory(error);
    if (!status && writes_features(opened))
        status = open_features(opened, error);
    if (status)
        encoder_close(opened);
    else
        *encoder = opened;
    return status;
}

void encoder_close(struct encoder *encoder)
{
    if (!encoder)
        return;
    free(encoder->kinds);
    text_list_free(&encoder->keys);
    text_free(&encoder->header);
    feature_writer_close(&encoder->features);
    free(encoder);
}

void encoder_add_columns(const struct encoder *encoder, struct text *sql)
{
    enum db_form form =
        encoder->encoding.format == SINK_JSONL || writes_features(encoder) ? FORM_JSON : FORM_TEXT;
    for (size_t i = 0; i < encoder->schema->count; i++) {
        struct text name = {0};
        text_add_name(&name, encoder->schema->columns[i].name);
        add(sql, i ? ", " : "");
        sql->failed |= name.failed;
        if (!name.failed)
            text_add_form(sql, name.bytes, encoder->kinds[i], form);
        text_free(&name);
    }
}

struct db_text encoder_header(const struct encoder *encoder)
{
    return (struct db_text){encoder->header.bytes, encoder->header.length};
}

struct db_text encoder_footer(const struct encoder *encoder)
{
    const char *footer = encoder->encoding.format == SINK_XML ? XML_FOOTER : "";
    return (struct db_text){footer, strlen(footer)};
}

/* It has no bytes for NULL. */
static struct db_text value_at(const struct db_batch *batch, size_t column, size_t row)
{
    struct db_vector *vector = db_batch_column(batch, column);
    return db_vector_is_null(vector, row) ? (struct db_text){0} : db_vector_text(vector, row);
}

static void add_csv(const struct encoder *encoder, const struct db_batch *batch, size_t row,
                    struct text *lines)
{
    size_t count = encoder->schema->count;
    for (size_t i = 0; i < count; i++) {
        struct db_text value = value_at(batch, i, row);
        text_add_csv_field(lines, value.bytes, value.length,
                           encoder->encoding.spreadsheet && !is_number(encoder->kinds[i]));
        text_add_bytes(lines, i + 1 < count ? "," : "\n", 1);
    }
}

static void add_xml(const struct encoder *encoder, const struct db_batch *batch, size_t row,
                    struct text *lines)
{
    add(lines, XML_ROW_START);
    for (size_t i = 0; i < encoder->schema->count; i++) {
        struct db_text value = value_at(batch, i, row);
        text_add_xml_field(lines, encoder->schema->columns[i].name, value.bytes, value.length);
    }
    add(lines, XML_ROW_END);
}

struct encoded_row {
    const struct encoder *encoder;
    const struct db_batch *batch;
    size_t number;
};

static enum status add_json_value(const void *context, size_t column, struct text *lines,
                                  struct error *error)
{
    const struct encoded_row *row = context;
    struct db_text value = value_at(row->batch, column, row->number);
    if (!value.bytes)
        add(lines, "null");
    else if (row->encoder->kinds[column] == KIND_GEOMETRY)
        return geojson_from_wkb(value.bytes, value.length, GEOJSON_STANDARD, lines, error);
    else
        text_add_strict_json(lines, value);
    return STATUS_OK;
}

static enum status add_feature(const struct encoded_row *row, struct text *lines,
                               struct error *flaw, struct error *error)
{
    enum status status = feature_writer_write(
        &row->encoder->features, (struct feature_row){add_json_value, row, flaw}, lines, error);
    add(lines, "\n");
    return status;
}

enum status encoder_add_json(const struct encoder *encoder, const struct db_batch *batch,
                             size_t row, struct text *lines, uint32_t *starts, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < encoder->schema->count; i++) {
        if (starts)
            starts[i] = (uint32_t)lines->length;
        add(lines, encoder->keys.items[i]);
        status = add_json_value(&(struct encoded_row){encoder, batch, row}, i, lines, error);
    }
    add(lines, "}\n");
    return status;
}

enum status encoder_add_row(const struct encoder *encoder, const struct db_batch *batch, size_t row,
                            struct text *lines, struct error *flaw, struct error *error)
{
    if (encoder->encoding.format == SINK_CSV)
        add_csv(encoder, batch, row, lines);
    else if (encoder->encoding.format == SINK_XML)
        add_xml(encoder, batch, row, lines);
    else if (writes_features(encoder))
        return add_feature(&(struct encoded_row){encoder, batch, row}, lines, flaw, error);
    else
        return encoder_add_json(encoder, batch, row, lines, NULL, error);
    return STATUS_OK;
}
