#include "server/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ALL_HELD_BYTES = 512 * 1024 * 1024,
    SMALL_REQUEST_BYTES = 64 * 1024,
    MAX_JSON_VALUES = 1000 * 1000,
    JSON_VALUE_BYTES = 128, /* about what each takes once it is parsed */
};

bool request_hold(struct request *request, size_t bytes)
{
    request->held_bytes += bytes;
    size_t all = atomic_fetch_add(&request->server->held_bytes, bytes) + bytes;
    return all <= MAX_ALL_HELD_BYTES || request->held_bytes <= SMALL_REQUEST_BYTES ||
           request->caller.is_local;
}

/* NULL if it would hold a NUL or be no UTF-8. */
static char *decode(const char *bytes, size_t length)
{
    char *text = strndup(bytes, length);
    size_t decoded = text ? MHD_http_unescape(text) : 0;
    json_t *checked = text && strlen(text) == decoded ? json_string(text) : NULL;
    if (!checked) {
        free(text);
        return NULL;
    }
    json_decref(checked);
    return text;
}

/* With `request`, also keeps the parameters. A path is split before it is decoded, so that a name
 * may hold a slash. */
static bool match(const char *pattern, const char *path, struct request *request)
{
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t name_length = strcspn(pattern + 1, ".}");
        size_t length = pattern[1 + name_length] == '.' ? strlen(path) : strcspn(path, "/");
        if (!length)
            return false;
        if (request && request->parameter_count < MAX_PATH_PARAMETERS) {
            struct named_text *kept = &request->parameters[request->parameter_count++];
            *kept = (struct named_text){strndup(pattern + 1, name_length), decode(path, length)};
            if (!kept->name || !kept->value)
                return false;
        }
        path += length;
        pattern += strcspn(pattern, "}") + 1;
    }
    return !*path;
}

static enum MHD_Result keep_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    struct request *request = context;
    if (request->argument_count == MAX_ARGUMENTS) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "limit", "the query has over %d arguments",
                    MAX_ARGUMENTS);
        return MHD_NO;
    }
    value = value ? value : "";
    struct named_text kept = {decode(name, strlen(name)), decode(value, strlen(value))};
    if (!kept.name || !kept.value)
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid",
                    "the query is not UTF-8, or holds a NUL");
    else if (*kept.name && request_argument(request, kept.name))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "'%s' is given twice", kept.name);
    request->arguments[request->argument_count++] = kept;
    return request->status ? MHD_NO : MHD_YES;
}

bool request_route(struct request *request, const char *path)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    char allowed[64] = "";
    for (const struct route *route = routes; route->path && !request->route; route++) {
        if (!match(route->path, path, NULL))
            continue;
        if (strcmp(route->method, method) == 0)
            request->route = route;
        size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s%s", used ? ", " : "", route->method,
                 strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (!*allowed) {
        reply_error(request, MHD_HTTP_NOT_FOUND, "not_found",
                    "there is no such route; /openapi.json lists them");
    } else if (!request->route) {
        reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, "invalid", "this route takes only %s",
                    allowed);
        reply_header(request, MHD_HTTP_HEADER_ALLOW, allowed);
    } else if (!match(request->route->path, path, request)) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid",
                    "the path is not UTF-8, or holds a NUL");
    } else {
        MHD_get_connection_values(request->http, MHD_GET_ARGUMENT_KIND, keep_argument, request);
    }
    return !request->status;
}

static const char *find(const struct named_text *texts, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(texts[i].name, name) == 0)
            return texts[i].value;
    return NULL;
}

const char *request_parameter(const struct request *request, const char *name)
{
    return find(request->parameters, request->parameter_count, name);
}

const char *request_argument(const struct request *request, const char *name)
{
    return find(request->arguments, request->argument_count, name);
}

const char *request_argument_name(const struct request *request, size_t index)
{
    return index < request->argument_count ? request->arguments[index].name : NULL;
}

/* strtod and its kin would also take spaces, hexadecimal and "nan". */
static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

bool request_integer(struct request *request, const char *name, int64_t least, int64_t most,
                     int64_t *value)
{
    const char *text = request_argument(request, name);
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    long long read = strtoll(text, &end, 10);
    if (!is_made_of(text, "-0123456789") || *end || errno || read < least || read > most) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid",
                    "%s cannot be '%s': it takes a whole number from %" PRId64 " to %" PRId64, name,
                    text, least, most);
        return false;
    }
    *value = read;
    return true;
}

bool request_number(struct request *request, const char *name, double least, double most,
                    double *value)
{
    const char *text = request_argument(request, name);
    if (!text)
        return true;
    char *end = NULL;
    double read = strtod(text, &end);
    if (!is_made_of(text, "+-.0123456789eE") || *end || read < least || read > most) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid",
                    "%s cannot be '%s': it takes a number from %g to %g", name, text, least, most);
        return false;
    }
    *value = read;
    return true;
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->http, MHD_HEADER_KIND, name);
}

bool request_has_type(const struct request *request, const char *type)
{
    const char *sent = request_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);
    return sent && strcspn(sent, "; \t") == strlen(type) &&
           strncasecmp(sent, type, strlen(type)) == 0;
}

bool request_accepts(const struct request *request, const char *type)
{
    const char *list = request_header(request, MHD_HTTP_HEADER_ACCEPT);
    for (; list && *list; list += strcspn(list, ",")) {
        list += strspn(list, ", \t");
        if (strcspn(list, ",; \t") == strlen(type) && strncasecmp(list, type, strlen(type)) == 0)
            return true;
    }
    return false;
}

const char *request_body(const struct request *request, size_t *length)
{
    *length = request->body.bytes ? request->body.length : 0;
    return request->body.bytes ? request->body.bytes : "";
}

/* A small body can have so many values that it takes a hundred times its size to parse. */
static bool has_room_to_parse(struct request *request, const char *json, size_t length)
{
    size_t values = 1;
    bool is_quoted = false;
    for (size_t i = 0; i < length; i++) {
        values += !is_quoted && (json[i] == ',' || json[i] == '[' || json[i] == '{');
        is_quoted ^= json[i] == '"';
        i += json[i] == '\\';
    }
    if (values > MAX_JSON_VALUES)
        reply_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "limit", "the body has over %d values",
                    MAX_JSON_VALUES);
    else if (!request_hold(request, length + values * JSON_VALUE_BYTES))
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
                    "too many large requests are arriving at once");
    return !request->status;
}

json_t *request_json(struct request *request)
{
    if (request->json)
        return request->json;
    if (!request_has_type(request, "application/json")) {
        reply_error(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "invalid",
                    "the body must be JSON, with Content-Type: application/json");
        return NULL;
    }
    size_t length = 0;
    const char *body = request_body(request, &length);
    if (!has_room_to_parse(request, body, length))
        return NULL;
    json_error_t fault;
    json_t *json = json_loadb(body, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (json_is_object(json)) {
        request->json = json;
    } else if (json) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "the body must be a JSON object");
        json_decref(json);
    } else {
        char *quotation = strstr(fault.text, " near '"); /* which may be of a token */
        if (quotation)
            *quotation = '\0';
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "the body is bad JSON at byte %d: %s",
                    fault.position, fault.text);
    }
    return request->json;
}

json_t *request_fields(struct request *request, const char *const *names)
{
    json_t *object = request_json(request);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *const *name = names;
        while (*name && strcmp(*name, json_object_iter_key(at)) != 0)
            name++;
        if (!*name) {
            reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "%s has no field '%.40s'",
                        request->route->path, json_object_iter_key(at));
            return NULL;
        }
    }
    return object;
}

enum access request_role(const struct request *request)
{
    return request->caller.role;
}

struct sightline *request_database(const struct request *request)
{
    return request->server->db;
}

const struct server_options *request_options(const struct request *request)
{
    return &request->server->options;
}

struct sightline *request_connect(struct request *request)
{
    struct sightline *session = NULL;
    struct sightline_error error;
    if (sightline_connect(request->server->db, (enum sightline_role)request->caller.role, &session,
                          &error))
        reply_failure(request, MHD_HTTP_SERVICE_UNAVAILABLE, &error);
    return session;
}

struct sightline *request_session(struct request *request)
{
    if (request->session)
        return request->session;
    struct sightline *session = request_connect(request);
    pthread_mutex_lock(&request->server->connections.lock);
    request->session = session;
    pthread_mutex_unlock(&request->server->connections.lock);
    return session;
}

static void free_texts(struct named_text *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(texts[i].name);
        free(texts[i].value);
    }
}

void request_free(struct request *request)
{
    atomic_fetch_sub(&request->server->held_bytes, request->held_bytes);
    sightline_close(request->session);
    if (request->response)
        MHD_destroy_response(request->response);
    free_texts(request->parameters, request->parameter_count);
    free_texts(request->arguments, request->argument_count);
    json_decref(request->json);
    text_free(&request->body);
    text_free(&request->unsent);
    sodium_memzero(&request->caller, sizeof request->caller);
    free(request);
}
