/* A request's way from its head to its reply. libmicrohttpd calls once for the head, once for each
 * piece of the body, and once when all has come. */
#include "server/internal.h"
#include "server/tally.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A refusal that is sent while the client is still writing may be lost in the reset, so this
     * much of a refused body is read and dropped. */
    MAX_DROPPED_BYTES = 1024 * 1024,
    SLOWEST_BYTES_PER_S = 64 * 1024,
};

static void refuse_size(struct request *request)
{
    if (request->route->max_body)
        reply_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "limit",
                    "the body is over the limit of %zu bytes", request->route->max_body);
    else
        reply_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "limit", "%s %s takes no body",
                    request->route->method, request->route->path);
}

static enum MHD_Result send_reply(struct request *request)
{
    if (!request->response)
        return MHD_NO;
    if (request->status >= MHD_HTTP_INTERNAL_SERVER_ERROR &&
        request->status != MHD_HTTP_SERVICE_UNAVAILABLE && request->route)
        server_log("error: %s %s failed with status %d", request->route->method,
                   request->route->path, request->status);
    tally_add(request->server->tally, request->route, request->status,
              server_clock_s() - request->started_s);
    /* A file has no deadline, since a player reads it at its own pace. */
    double seconds = 3 * request->server->options.request_timeout_s +
                     (double)request->reply_length / SLOWEST_BYTES_PER_S;
    if (!request->stream.next)
        connection_send(request, request->reply_length ? seconds : 0);
    return MHD_queue_response(request->http, (unsigned)request->status, request->response);
}

static enum MHD_Result take_head(struct request *request, const char *path)
{
    const char *declared = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const char *encoding = request_header(request, MHD_HTTP_HEADER_CONTENT_ENCODING);
    unsigned long long length = declared ? strtoull(declared, NULL, 10) : 0;
    if (guard_request(request, path) && request_route(request, path) && auth_request(request)) {
        if (length > request->route->max_body)
            refuse_size(request);
        else if (encoding && strcasecmp(encoding, "identity") != 0)
            reply_error(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "invalid",
                        "a body cannot be compressed");
    }
    bool is_refused = request->status != 0;
    double expected = is_refused ? 0 : (double)(declared ? length : request->route->max_body);
    connection_begin(request,
                     request->server->options.request_timeout_s + expected / SLOWEST_BYTES_PER_S);
    if (is_refused &&
        (length > MAX_DROPPED_BYTES || request_header(request, MHD_HTTP_HEADER_EXPECT)))
        return send_reply(request);
    return MHD_YES;
}

static enum MHD_Result take_body(struct request *request, const char *bytes, size_t length)
{
    if (request->status) {
        request->body_dropped += length;
        return request->body_dropped > MAX_DROPPED_BYTES ? MHD_NO : MHD_YES;
    }
    if (request->body.length + length > request->route->max_body) {
        refuse_size(request);
    } else if (!request_hold(request, length)) {
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
                    "too many large requests are arriving at once");
    } else {
        text_add_bytes(&request->body, bytes, length);
        if (request->body.failed)
            return MHD_NO;
    }
    return MHD_YES;
}

static enum MHD_Result answer(struct request *request)
{
    if (!request->status && atomic_load(&request->server->is_stopping))
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy", "the server is stopping");
    if (!request->status) {
        connection_run(request);
        request->route->handle(request);
        if (!request->stream.next)
            request_on_over(request, NULL, NULL);
    }
    if (!request->status)
        reply_error(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "internal", "no reply was made");
    return send_reply(request);
}

enum MHD_Result dispatch_request(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state)
{
    (void)version;
    const struct listener *listener = context;
    struct request *request = *state;
    if (request) {
        size_t length = *upload_size;
        *upload_size = 0;
        return length ? take_body(request, upload, length) : answer(request);
    }
    struct connection *connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request = connection ? calloc(1, sizeof *request) : NULL;
    if (!request)
        return MHD_NO;
    request->server = listener->server;
    request->caller.is_local = listener->is_local;
    request->http = http;
    request->connection = connection;
    request->method = method;
    request->started_s = server_clock_s();
    *state = request;
    return take_head(request, path);
}

void dispatch_end(void *context, struct MHD_Connection *http, void **state,
                  enum MHD_RequestTerminationCode why)
{
    (void)context;
    (void)http;
    (void)why;
    struct request *request = *state;
    if (!request)
        return;
    *state = NULL;
    connection_end(request);
    reply_release_stream(request);
    request_free(request);
}
