/* Values go out as the library writes them, and are never parsed here, so that no digit is lost. */
#include "server/sql_rows.h"

#include "base/markup.h"
#include "base/shape_files.h"

#include <inttypes.h>
#include <string.h>

static void add(struct text *out, const char *text)
{
    text_add_bytes(out, text, strlen(text));
}

enum sightline_status sql_check_features(struct sightline_result *result, size_t earlier,
                                         struct sightline_error *error)
{
    if (earlier > 0)
        return server_fail(error, SIGHTLINE_ERROR_INVALID,
                           "a GeoJSON answer holds the rows of only one query");
    return sightline_get_feature(result, NULL, error);
}

void sql_add_columns(struct text *out, const struct sql_call *call,
                     const struct sightline_result *result)
{
    if (call->form == ANSWER_GEOJSON) {
        add(out, GEOJSON_HEADER);
        return;
    }
    bool is_csv = call->form == ANSWER_CSV;
    add(out, is_csv ? "" : "[");
    for (size_t i = 0; i < sightline_column_count(result); i++) {
        const char *name = sightline_column_name(result, i);
        const char *type = sightline_column_type(result, i);
        add(out, i ? "," : "");
        if (is_csv)
            text_add_csv_field(out, name, strlen(name), false);
        else
            text_add_dumped(out, json_pack("{so so ss}", "name", json_mended(name, strlen(name)),
                                           "type", json_mended(type, strlen(type)), "kind",
                                           kind_names[sightline_column_kind(result, i)]));
    }
    add(out, is_csv ? "\n" : "]");
}

static void add_string(struct text *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\') {
            text_add_dumped(out, json_mended(text, length));
            return;
        }
    }
    add(out, "\"");
    text_add_bytes(out, text, length);
    add(out, "\"");
}

static bool is_bare(enum sightline_kind kind)
{
    return kind == SIGHTLINE_KIND_BOOLEAN || kind == SIGHTLINE_KIND_INTEGER ||
           kind == SIGHTLINE_KIND_NUMBER;
}

/* `out` ends with the text as a string, from `start` on. That is all that is sent if the JSON is
 * the text itself, for the bare kinds, or that very string, for the others. Else it becomes
 * [text, JSON as a string or the error that it gave, a timestamp's microseconds]. */
static void add_other_forms(struct text *out, size_t start, struct sightline_result *result,
                            size_t column, struct sightline_error *error)
{
    enum sightline_kind kind = sightline_column_kind(result, column);
    const char *json = NULL;
    sightline_get_json(result, column, &json, error);
    size_t quotes = is_bare(kind), length = out->length - start - 2 * quotes;
    if (out->failed || (json && kind != SIGHTLINE_KIND_TIMESTAMP && strlen(json) == length &&
                        memcmp(json, out->bytes + start + quotes, length) == 0))
        return;
    add(out, ",");
    if (out->failed)
        return;
    memmove(out->bytes + start + 1, out->bytes + start, out->length - start - 1);
    out->bytes[start] = '[';
    add(out, ",");
    if (json)
        add_string(out, json, strlen(json));
    else
        text_add_dumped(
            out, error_as_json(error_code_of(error->status), error->message, error->hint, -1));
    int64_t microseconds = 0;
    if (kind == SIGHTLINE_KIND_TIMESTAMP &&
        !sightline_get_int64(result, column, &microseconds, NULL))
        text_add(out, ",%" PRId64, microseconds);
    add(out, "]");
}

static enum sightline_status add_value(struct text *out, const struct sql_call *call,
                                       struct sightline_result *result, size_t column,
                                       struct sightline_error *error)
{
    const char *text = NULL;
    size_t length = 0, start = out->length;
    bool as_json = call->form != ANSWER_CSV && call->values == VALUES_JSON;
    enum sightline_status status = as_json
                                       ? sightline_get_json(result, column, &text, error)
                                       : sightline_get_text(result, column, &text, &length, error);
    if (status)
        return status;
    if (call->form == ANSWER_CSV) {
        text_add_csv_field(out, text, length, false);
    } else if (as_json || !text) {
        add(out, text ? text : "null");
    } else {
        add_string(out, text, length);
        if (call->values == VALUES_BOTH)
            add_other_forms(out, start, result, column, error);
    }
    return SIGHTLINE_OK;
}

enum sightline_status sql_add_row(struct text *out, const struct sql_call *call,
                                  struct sightline_result *result, struct sightline_error *error)
{
    if (call->form == ANSWER_GEOJSON) {
        const char *feature = NULL;
        if (sightline_get_feature(result, &feature, error))
            return error->status;
        text_add(out, "\n%s", feature);
        return SIGHTLINE_OK;
    }
    size_t start = out->length;
    enum sightline_status status = SIGHTLINE_OK;
    add(out, call->form == ANSWER_CSV ? "" : "[");
    for (size_t i = 0; !status && i < sightline_column_count(result); i++) {
        add(out, i ? "," : "");
        status = add_value(out, call, result, i, error);
    }
    add(out, call->form == ANSWER_CSV ? "\n" : "]");
    if (status)
        out->length = start;
    return status;
}
