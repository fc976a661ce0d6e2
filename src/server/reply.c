#include "server/internal.h"

#include <stdlib.h>
#include <string.h>

enum {
    STREAM_BLOCK_BYTES = 32 * 1024,
};

/* Between them, no other site may show, frame, run or measure a reply, and none is run as a page.
 */
static const char *const default_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

void reply_release_stream(struct request *request)
{
    struct stream stream = request->stream;
    if (!stream.next)
        return;
    request->stream = (struct stream){0};
    request_on_over(request, NULL, NULL);
    if (stream.release)
        stream.release(stream.context);
    atomic_fetch_sub(&request->server->streams, 1);
}

void reply_with(struct request *request, int status, const char *type,
                struct MHD_Response *response)
{
    reply_release_stream(request);
    if (request->response)
        MHD_destroy_response(request->response);
    request->response = response;
    request->status = status;
    request->reply_length = 0;
    for (size_t i = 0; i < sizeof default_headers / sizeof *default_headers; i++)
        reply_header(request, default_headers[i][0], default_headers[i][1]);
    if (type)
        reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

void reply_header(struct request *request, const char *name, const char *value)
{
    if (!request->response)
        return;
    const char *old = MHD_get_response_header(request->response, name);
    if (old)
        MHD_del_response_header(request->response, name, old);
    MHD_add_response_header(request->response, name, value);
}

void reply_bytes(struct request *request, int status, const char *type, const void *bytes,
                 size_t length)
{
    reply_with(request, status, type, MHD_create_response_from_buffer_copy(length, bytes));
}

void reply_taken(struct request *request, int status, const char *type, void *bytes, size_t length)
{
    static const char no_memory[] =
        "{\"error\":{\"code\":\"no_memory\",\"message\":\"out of memory\"}}";
    struct MHD_Response *response =
        bytes ? MHD_create_response_from_buffer_with_free_callback(length, bytes, free) : NULL;
    if (response) {
        reply_with(request, status, type, response);
        request->reply_length = length;
        return;
    }
    free(bytes);
    reply_with(request, MHD_HTTP_SERVICE_UNAVAILABLE, "application/json",
               MHD_create_response_from_buffer_static(strlen(no_memory), no_memory));
}

void reply_static(struct request *request, const char *type, const void *bytes, size_t length)
{
    reply_with(request, MHD_HTTP_OK, type, MHD_create_response_from_buffer_static(length, bytes));
}

void reply_empty(struct request *request, int status)
{
    reply_with(request, status, NULL, MHD_create_response_from_buffer_static(0, ""));
}

void reply_no_memory(struct request *request)
{
    reply_taken(request, MHD_HTTP_OK, NULL, NULL, 0);
}

void reply_json(struct request *request, int status, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(json);
    reply_taken(request, status, "application/json", text, text ? strlen(text) : 0);
}

void text_add_dumped(struct text *text, json_t *json)
{
    char *dumped = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    text->failed |= !dumped;
    if (dumped)
        text_add_bytes(text, dumped, strlen(dumped));
    free(dumped);
    json_decref(json);
}

json_t *json_mended(const char *bytes, size_t length)
{
    json_t *whole = json_stringn(bytes, length);
    if (whole)
        return whole;
    struct text mended = {0};
    for (size_t at = 0; at < length;) {
        unsigned char lead = (unsigned char)bytes[at];
        size_t size = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
        json_t *letter = size <= length - at ? json_stringn(bytes + at, size) : NULL;
        text_add_bytes(&mended, letter ? bytes + at : "\uFFFD", letter ? size : strlen("\uFFFD"));
        at += letter ? size : 1;
        json_decref(letter);
    }
    whole = mended.failed ? NULL : json_stringn(mended.bytes, mended.length);
    text_free(&mended);
    return whole;
}

json_t *error_as_json(const char *code, const char *message, const char *hint, ptrdiff_t position)
{
    json_t *error =
        json_pack("{ss so}", "code", code, "message", json_mended(message, strlen(message)));
    if (hint && *hint)
        json_object_set_new(error, "hint", json_mended(hint, strlen(hint)));
    if (position >= 0)
        json_object_set_new(error, "position", json_integer(position));
    return json_pack("{so}", "error", error);
}

void reply_error(struct request *request, int status, const char *code, const char *format, ...)
{
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    sightline_redact(message);
    reply_json(request, status, error_as_json(code, message, NULL, -1));
}

const char *error_code_of(enum sightline_status status)
{
    static const char *const codes[] = {"internal", "sql",       "invalid",     "io",
                                        "limit",    "no_memory", "interrupted", "denied"};
    return codes[(size_t)status < sizeof codes / sizeof *codes ? status : 0];
}

/* A statement that names a missing file, or needs too much, is the caller's to mend. */
static int usual_status(const struct request *request, enum sightline_status status)
{
    if (status == SIGHTLINE_ERROR_DENIED)
        return MHD_HTTP_FORBIDDEN;
    if (status == SIGHTLINE_ERROR_INTERRUPTED)
        return atomic_load(&request->server->is_stopping) ? MHD_HTTP_SERVICE_UNAVAILABLE
                                                          : MHD_HTTP_CONFLICT;
    if (status == SIGHTLINE_ERROR_SQL || status == SIGHTLINE_ERROR_INVALID)
        return MHD_HTTP_BAD_REQUEST;
    return MHD_HTTP_UNPROCESSABLE_CONTENT;
}

json_t *failure_as_json(const struct request *request, const struct sightline_error *error,
                        int *status)
{
    static const char paused[] = "ingest is paused";
    bool is_paused =
        error->status == SIGHTLINE_ERROR_IO && strncmp(error->message, paused, strlen(paused)) == 0;
    *status = is_paused ? MHD_HTTP_SERVICE_UNAVAILABLE : usual_status(request, error->status);
    return error_as_json(is_paused ? "paused" : error_code_of(error->status), error->message,
                         error->hint, error->position);
}

void reply_failure(struct request *request, int status, const struct sightline_error *error)
{
    int usual = 0;
    json_t *json = failure_as_json(request, error, &usual);
    reply_json(request, status && usual != MHD_HTTP_SERVICE_UNAVAILABLE ? status : usual, json);
}

/* The time that `next` takes is not the client's delay. Setting a timeout anew restarts it. */
static void make_more(struct request *request)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(request->http, MHD_CONNECTION_INFO_CONNECTION_TIMEOUT);
    unsigned timeout_s = info->connection_timeout;
    MHD_set_connection_option(request->http, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    request->unsent.length = request->sent = 0;
    while (!request->stream_has_ended && !request->unsent.length && !request->unsent.failed) {
        bool was_over = request_is_over(request);
        request->stream_has_ended =
            !request->stream.next(request->stream.context, &request->unsent) || was_over;
    }
    MHD_set_connection_option(request->http, MHD_CONNECTION_OPTION_TIMEOUT, timeout_s);
}

static ssize_t read_stream(void *context, uint64_t position, char *into, size_t room)
{
    (void)position;
    struct request *request = context;
    if (request->sent == request->unsent.length)
        make_more(request);
    if (request->unsent.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t length = request->unsent.length - request->sent;
    if (!length) {
        /* Before the client sees the end, so that what the stream held is free for its next call.
         */
        reply_release_stream(request);
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    length = length < room ? length : room;
    memcpy(into, request->unsent.bytes + request->sent, length);
    request->sent += length;
    return (ssize_t)length;
}

/* Some connections are kept for short requests, such as those for health. */
bool reply_may_stream(struct request *request)
{
    int most = request->server->options.max_connections * 7 / 8;
    if (request->caller.is_local || atomic_load(&request->server->streams) < most)
        return true;
    reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
                "%d streams are open, which is all that --max-connections allows", most);
    return false;
}

void reply_with_stream(struct request *request, const char *type, struct stream stream)
{
    reply_with(request, MHD_HTTP_OK, type,
               MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                 request, NULL));
    reply_header(request, "X-Accel-Buffering", "no"); /* or nginx would hold rows back */
    request->stream = stream;
    atomic_fetch_add(&request->server->streams, 1);
}

void reply_stream(struct request *request, const char *type, struct stream stream)
{
    if (reply_may_stream(request)) {
        reply_with_stream(request, type, stream);
        return;
    }
    request_on_over(request, NULL, NULL);
    if (stream.release)
        stream.release(stream.context);
}
