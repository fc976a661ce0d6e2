#include "server/internal.h"

#include <stdlib.h>
#include <string.h>

static void add_json(struct text *text, json_t *json)
{
    char *dumped = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    text->failed |= !dumped;
    if (dumped)
        text_add_bytes(text, dumped, strlen(dumped));
    free(dumped);
    json_decref(json);
}

static enum sightline_status add_result(struct text *out, struct sightline_result *result,
                                        struct sightline_error *error)
{
    static const char *const kinds[] = {"other", "boolean",   "integer", "number",
                                        "text",  "timestamp", "geometry"};
    size_t count = sightline_column_count(result);
    json_t *columns = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(columns, json_pack("{ss ss ss}", "name",
                                                 sightline_column_name(result, i), "type", "",
                                                 "kind", kinds[sightline_column_kind(result, i)]));
    text_add(out, "{\"columns\":");
    add_json(out, columns);
    text_add(out, ",\"rows\":[");
    bool has_row = false;
    enum sightline_status status = sightline_next(result, &has_row, error);
    for (size_t row = 0; has_row && !status; row++) {
        text_add(out, row ? ",[" : "[");
        for (size_t i = 0; i < count && !status; i++) {
            const char *json = NULL;
            status = sightline_get_json(result, i, &json, error);
            text_add(out, "%s%s", i ? "," : "", status ? "" : json);
        }
        text_add(out, "]");
        if (!status)
            status = sightline_next(result, &has_row, error);
    }
    text_add(out, "],\"truncated\":false}");
    return status;
}

void route_sql(struct request *request)
{
    json_t *body = request_json(request);
    if (!body)
        return;
    const char *sql = json_string_value(json_object_get(body, "sql"));
    if (!sql) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "sql must be a string");
        return;
    }
    struct sightline *session = request_session(request);
    if (!session)
        return;
    struct sightline_error error;
    enum sightline_status status = SIGHTLINE_OK;
    struct text out = {0};
    text_add(&out, "{\"results\":[");
    for (size_t at = 0, total = strlen(sql), results = 0; at < total && !status;) {
        size_t length = sightline_statement_length(sql + at, total - at);
        length = length ? length : total - at;
        struct sightline_result *result = NULL;
        status = sightline_query(session, sql + at, length, &result, &error);
        if (!status && sightline_column_count(result)) {
            text_add(&out, "%s", results++ ? "," : "");
            status = add_result(&out, result, &error);
        }
        sightline_result_free(result);
        if (status && error.position >= 0)
            error.position += (ptrdiff_t)at;
        at += length;
    }
    text_add(&out, "],\"warnings\":[],\"seconds\":%.6f}", server_clock_s() - request->started_s);
    size_t length = out.length;
    if (status)
        reply_failure(request, 0, &error);
    else
        reply_taken(request, MHD_HTTP_OK, "application/json", text_take(&out), length);
    text_free(&out);
}
