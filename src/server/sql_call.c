#include "server/sql_call.h"

#include "base/shape_files.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ID_LETTERS = 128,
    MAX_SHARED_PARAMETERS = 256,
    DOUBLE_DIGITS = 17,
};

const char *const kind_names[] = {"other", "boolean",   "integer",  "number",
                                  "text",  "timestamp", "geometry", NULL};

static bool refuse(struct request *request, const char *message)
{
    reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "%s", message);
    return false;
}

/* A null is as good as no field. */
static json_t *field(json_t *body, const char *name)
{
    json_t *value = json_object_get(body, name);
    return json_is_null(value) ? NULL : value;
}

/* -1 if it is not one of them. */
static int find_name(const char *const *names, const json_t *name)
{
    for (int i = 0; json_is_string(name) && names[i]; i++)
        if (strcmp(names[i], json_string_value(name)) == 0)
            return i;
    return -1;
}

/* Of JSON that is known to be good. Jansson would round a fraction that is too long for a double,
 * and does not say. */
static bool has_long_fraction(const char *json)
{
    for (const char *at = json; *at; at++) {
        if (*at == '"') {
            for (at++; *at != '"'; at++)
                at += *at == '\\';
        } else if (*at >= '1' && *at <= '9') {
            size_t length = strspn(at, "0123456789."), used = length;
            while (at[used - 1] == '0' || at[used - 1] == '.')
                used--;
            bool is_whole = !memchr(at, '.', length) && at[-1] != '.' && at[-1] != '0' &&
                            at[length] != 'e' && at[length] != 'E';
            if (!is_whole && used - (memchr(at, '.', used) != NULL) > DOUBLE_DIGITS)
                return true;
            at += length - 1;
        }
    }
    return false;
}

static enum sightline_kind kind_of(const json_t *value)
{
    if (json_is_boolean(value))
        return SIGHTLINE_KIND_BOOLEAN;
    if (json_is_number(value))
        return json_is_integer(value) ? SIGHTLINE_KIND_INTEGER : SIGHTLINE_KIND_NUMBER;
    return json_is_array(value) || json_is_object(value) ? SIGHTLINE_KIND_OTHER
                                                         : SIGHTLINE_KIND_TEXT;
}

static bool add_parameter(struct request *request, struct sql_call *call, const char *name,
                          json_t *value, const json_t *kind)
{
    int declared = kind && !json_is_null(kind) ? find_name(kind_names, kind) : (int)kind_of(value);
    if (declared < 0)
        return refuse(request, "a kind is boolean, integer, number, text, timestamp, geometry "
                               "or other");
    struct sightline_parameter *parameter = &call->parameters[call->parameter_count++];
    *parameter = (struct sightline_parameter){.name = name, .kind = (enum sightline_kind)declared};
    if (!json_is_string(value) && !json_is_null(value)) {
        char *dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        value = json_string(dumped);
        free(dumped);
        if (json_array_append_new(call->parameter_texts, value)) {
            reply_no_memory(request);
            return false;
        }
    }
    parameter->text = json_string_value(value);
    parameter->length = json_string_length(value);
    return true;
}

size_t sql_next_statement(const char *sql, size_t length)
{
    size_t whole = sightline_statement_length(sql, length);
    return whole || sightline_is_blank(sql, length) ? whole : length;
}

/* Checks before any statement has run what the library would check of a single one. */
static bool share_parameters(struct request *request, struct sql_call *call)
{
    size_t total = strlen(call->sql), first = sql_next_statement(call->sql, total);
    if (!sql_next_statement(call->sql + first, total - first))
        return true;
    if (!call->parameters[0].name || call->parameter_count > MAX_SHARED_PARAMETERS)
        return refuse(request, "with several statements, parameters must be an object, for "
                               "$name, and may have at most 256 names");
    call->chosen = calloc(call->parameter_count, sizeof *call->chosen);
    call->used = calloc(call->parameter_count, sizeof *call->used);
    if (!call->chosen || !call->used) {
        reply_no_memory(request);
        return false;
    }
    for (size_t at = 0, length = first; length && !request_is_over(request);) {
        sightline_mark_parameters(call->sql + at, length, call->parameters, call->parameter_count,
                                  call->used);
        at += length;
        length = sql_next_statement(call->sql + at, total - at);
    }
    for (size_t i = 0; i < call->parameter_count && !request->status; i++)
        if (!call->used[i])
            reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid",
                        "a value is given for $%s, and no statement has that parameter",
                        call->parameters[i].name);
    return !request->status;
}

const struct sightline_parameter *sql_call_parameters(struct sql_call *call, const char *statement,
                                                      size_t length, size_t *count)
{
    *count = call->chosen ? 0 : call->parameter_count;
    if (!call->chosen)
        return call->parameters;
    memset(call->used, 0, call->parameter_count * sizeof *call->used);
    sightline_mark_parameters(statement, length, call->parameters, call->parameter_count,
                              call->used);
    for (size_t i = 0; i < call->parameter_count; i++)
        if (call->used[i])
            call->chosen[(*count)++] = call->parameters[i];
    return call->chosen;
}

static bool read_parameters(struct request *request, json_t *body, struct sql_call *call)
{
    json_t *values = field(body, "parameters"), *kinds = field(body, "kinds");
    if (values && !json_is_array(values) && !json_is_object(values))
        return refuse(request, "parameters must be an array or an object");
    if (kinds && (!values || json_typeof(kinds) != json_typeof(values) ||
                  json_array_size(kinds) > json_array_size(values)))
        return refuse(request, "kinds must have the shape of parameters");
    for (void *at = json_object_iter(kinds); at; at = json_object_iter_next(kinds, at))
        if (!json_object_get(values, json_object_iter_key(at)))
            return refuse(request, "kinds has a name that parameters lacks");
    size_t count = json_array_size(values) + json_object_size(values), length = 0;
    if (!count)
        return true;
    if (has_long_fraction(request_body(request, &length)))
        return refuse(request, "a number has more digits than a DOUBLE holds; send it as a "
                               "string, and cast it, as in $1::DECIMAL(38, 20)");
    call->parameters = calloc(count, sizeof *call->parameters);
    call->parameter_texts = json_array();
    bool is_good = call->parameters != NULL;
    if (!is_good)
        reply_no_memory(request);
    for (size_t i = 0; is_good && i < json_array_size(values); i++)
        is_good =
            add_parameter(request, call, NULL, json_array_get(values, i), json_array_get(kinds, i));
    for (void *at = json_object_iter(values); is_good && at; at = json_object_iter_next(values, at))
        is_good = add_parameter(request, call, json_object_iter_key(at), json_object_iter_value(at),
                                json_object_get(kinds, json_object_iter_key(at)));
    return is_good && share_parameters(request, call);
}

static bool read_limits(struct request *request, json_t *body, struct sql_call *call)
{
    const struct server_options *options = request_options(request);
    json_t *timeout = field(body, "timeout_seconds"), *max_rows = field(body, "max_rows");
    if (timeout && (!json_is_number(timeout) || json_number_value(timeout) < 0))
        return refuse(request, "timeout_seconds must be a number, from 0");
    if (max_rows && (!json_is_integer(max_rows) || json_integer_value(max_rows) < 0))
        return refuse(request, "max_rows must be a whole number, from 0");
    call->max_rows = max_rows ? json_integer_value(max_rows) : INT64_MAX;
    call->time_limit_s = timeout ? json_number_value(timeout) : options->time_limit_s;
    call->asked_for_limit = timeout && call->time_limit_s > 0;
    if (request_role(request) == ACCESS_ADMIN)
        return true;
    if (!call->time_limit_s)
        call->time_limit_s = options->max_time_limit_s;
    if (call->time_limit_s > options->max_time_limit_s)
        reply_error(request, MHD_HTTP_FORBIDDEN, "denied",
                    "only an admin may ask for more than %g seconds", options->max_time_limit_s);
    return !request->status;
}

static size_t count_letters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static bool read_choices(struct request *request, json_t *body, struct sql_call *call)
{
    static const char *const value_forms[] = {"json", "text", "both", NULL};
    json_t *values = field(body, "values"), *progress = field(body, "progress"),
           *finish = field(body, "finish");
    if (values && find_name(value_forms, values) < 0)
        return refuse(request, "values must be \"json\", \"text\" or \"both\"");
    if ((progress && !json_is_boolean(progress)) || (finish && !json_is_boolean(finish)))
        return refuse(request, "progress and finish must be true or false");
    call->values = values ? (enum value_form)find_name(value_forms, values) : VALUES_JSON;
    call->finishes = json_is_true(finish);
    call->form = request_accepts(request, JSON_LINES)           ? ANSWER_LINES
                 : request_accepts(request, "text/csv")         ? ANSWER_CSV
                 : request_accepts(request, GEOJSON_MEDIA_TYPE) ? ANSWER_GEOJSON
                                                                : ANSWER_JSON;
    call->wants_progress = json_is_true(progress) && call->form == ANSWER_LINES;
    return true;
}

bool sql_call_read(struct request *request, struct sql_call *call)
{
    static const char *const fields[] = {"sql",      "parameters", "kinds",   "timeout_seconds",
                                         "id",       "max_rows",   "session", "values",
                                         "progress", "finish",     NULL};
    json_t *body = request_fields(request, fields);
    if (!body)
        return false;
    call->sql = json_string_value(field(body, "sql"));
    call->id = json_string_value(field(body, "id"));
    call->session = json_string_value(field(body, "session"));
    if (!call->sql)
        return refuse(request, "sql must be a string");
    if (field(body, "id") && (!call->id || !*call->id || count_letters(call->id) > MAX_ID_LETTERS))
        return refuse(request, "id must be a string of 1 to 128 characters");
    if (field(body, "session") && !call->session)
        return refuse(request, "session must be a string, from POST /v1/sessions");
    return read_choices(request, body, call) && read_parameters(request, body, call) &&
           read_limits(request, body, call);
}

void sql_call_free(struct sql_call *call)
{
    free(call->parameters);
    free(call->chosen);
    free(call->used);
    json_decref(call->parameter_texts);
}
