#include "remote/exchange.h"

#include "base/array.h"
#include "base/files.h"
#include "base/http.h"

#include <stdlib.h>
#include <string.h>

enum {
    CONNECT_TIMEOUT_S = 20,
    MAX_IDLE_S = 5, /* well short of when the server would close the connection */
    MAX_REFUSAL_BYTES = 1024 * 1024,
};

long exchange_status(const struct exchange *exchange)
{
    long status = 0;
    curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    text_add_bytes(&exchange->received, bytes, size * count);
    bool is_endless =
        exchange->received.length > MAX_REFUSAL_BYTES && exchange_status(exchange) != 200;
    return exchange->received.failed || is_endless ? 0 : size * count;
}

/* Given a body that it can rewind, libcurl sends it again if a connection closes without a reply,
 * and a statement might then run twice. */
static size_t send_body(char *into, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    size_t length = exchange->body_length - exchange->body_sent;
    length = length < size * count ? length : size * count;
    memcpy(into, exchange->body + exchange->body_sent, length);
    exchange->body_sent += length;
    return length;
}

static bool add_header(struct exchange *exchange, const char *header)
{
    struct curl_slist *longer = curl_slist_append(exchange->headers, header);
    if (longer)
        exchange->headers = longer;
    return longer != NULL;
}

static void set_endpoint(CURL *easy, const struct endpoint *endpoint)
{
    const char *certificates = endpoint->ca_file ? endpoint->ca_file : http_find_certificates();
    if (certificates)
        curl_easy_setopt(easy, CURLOPT_CAINFO, certificates);
    if (endpoint->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    if (endpoint->is_loopback)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, endpoint->socket_path);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "sightline/" SIGHTLINE_VERSION);
}

enum status exchange_start(struct exchange *exchange, const struct endpoint *endpoint,
                           const char *method, const char *path, json_t *body, struct error *error)
{
    exchange_drop(exchange);
    exchange->body = json_dumps(body, JSON_COMPACT);
    bool lacks_body = body && !exchange->body;
    json_decref(body);
    if (!exchange->multi)
        exchange->multi = curl_multi_init();
    CURL *easy = exchange->easy = curl_easy_init();
    char *url = path_format("%s%s", endpoint->base, path);
    bool is_made = !lacks_body && exchange->multi && easy && url &&
                   !curl_easy_setopt(easy, CURLOPT_URL, url) &&
                   add_header(exchange, "Accept: application/x-ndjson") &&
                   add_header(exchange, "Content-Type: application/json") &&
                   (!endpoint->authorization || add_header(exchange, endpoint->authorization));
    free(url);
    if (!is_made)
        return error_no_memory(error);
    set_endpoint(easy, endpoint);
    if (exchange->body) {
        exchange->body_length = strlen(exchange->body);
        curl_easy_setopt(easy, CURLOPT_POST, 1L);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->body_length);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, send_body);
        curl_easy_setopt(easy, CURLOPT_READDATA, exchange);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->why);
    return curl_multi_add_handle(exchange->multi, easy) ? error_no_memory(error) : STATUS_OK;
}

static void forget_taken(struct exchange *exchange)
{
    struct text *received = &exchange->received;
    if (!exchange->taken)
        return;
    received->length -= exchange->taken;
    memmove(received->bytes, received->bytes + exchange->taken, received->length);
    exchange->searched -= exchange->taken;
    exchange->taken = 0;
}

void exchange_wait(struct exchange *exchange, struct waker *waker, int timeout_ms)
{
    forget_taken(exchange);
    struct curl_waitfd woken = {.fd = waker->read_end, .events = CURL_WAIT_POLLIN};
    int running = 0, left = 0;
    CURLMcode code = curl_multi_poll(exchange->multi, &woken, 1, timeout_ms, NULL);
    if (woken.revents)
        waker_wait(waker, -1, 0, 0);
    if (!code)
        code = curl_multi_perform(exchange->multi, &running);
    const CURLMsg *message = curl_multi_info_read(exchange->multi, &left);
    if (code || message) {
        exchange->has_ended = true;
        exchange->outcome = message ? message->data.result : CURLE_RECV_ERROR;
    }
}

bool exchange_take_line(struct exchange *exchange, const char **line, size_t *length)
{
    const struct text *received = &exchange->received;
    if (exchange->searched == received->length || exchange_status(exchange) != 200)
        return false;
    const char *end =
        memchr(received->bytes + exchange->searched, '\n', received->length - exchange->searched);
    exchange->searched = end ? (size_t)(end + 1 - received->bytes) : received->length;
    if (!end)
        return false;
    *line = received->bytes + exchange->taken;
    *length = (size_t)(end - *line);
    exchange->taken = exchange->searched;
    return true;
}

size_t exchange_count_lines(const struct exchange *exchange, char first)
{
    const struct text *received = &exchange->received;
    size_t count = 0;
    for (size_t at = exchange->taken; at < received->length && received->bytes[at] == first;) {
        const char *end = memchr(received->bytes + at, '\n', received->length - at);
        if (!end)
            break;
        at = (size_t)(end + 1 - received->bytes);
        count++;
    }
    return count;
}

enum status error_from_json(const json_t *body, struct error *error)
{
    static const struct {
        const char *code;
        enum status status;
    } statuses[] = {
        {"sql", STATUS_SQL},
        {"invalid", STATUS_INVALID},
        {"limit", STATUS_LIMIT},
        {"busy", STATUS_LIMIT},
        {"no_memory", STATUS_NO_MEMORY},
        {"interrupted", STATUS_INTERRUPTED},
        {"denied", STATUS_DENIED},
        {"unauthorized", STATUS_DENIED},
    };
    const char *code = "", *message = "the server's reply makes no sense", *hint = "";
    json_int_t position = -1;
    json_unpack((json_t *)body, "{s{ss ss s?s s?I}}", "error", "code", &code, "message", &message,
                "hint", &hint, "position", &position);
    enum status status = STATUS_IO;
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (strcmp(statuses[i].code, code) == 0)
            status = statuses[i].status;
    error_format(error, status, "%s", message);
    error_hint(error, "%s", hint);
    error->position = position < 0 ? -1 : (ptrdiff_t)position;
    return status;
}

enum status exchange_failure(const struct exchange *exchange, const struct endpoint *endpoint,
                             struct error *error)
{
    const char *why = *exchange->why      ? exchange->why
                      : exchange->outcome ? curl_easy_strerror(exchange->outcome)
                                          : "its reply ended early";
    long http_status = exchange_status(exchange);
    if (exchange->received.failed)
        return error_no_memory(error);
    if (http_status == 200 || (!http_status && exchange->body_sent))
        return error_set(error, STATUS_IO, "the connection to the server at %s was lost: %s",
                         endpoint->name, why);
    if (!http_status)
        return error_set(error, STATUS_IO, "cannot reach the server at %s: %s", endpoint->name,
                         why);
    json_t *body = json_loadb(exchange->received.bytes, exchange->received.length, 0, NULL);
    enum status status =
        json_is_object(json_object_get(body, "error"))
            ? error_from_json(body, error)
            : error_set(error, STATUS_IO, "%s answers with status %ld, and not as Sightline does",
                        endpoint->name, http_status);
    json_decref(body);
    return status;
}

void exchange_drop(struct exchange *exchange)
{
    if (exchange->easy && exchange->multi)
        curl_multi_remove_handle(exchange->multi, exchange->easy);
    curl_easy_cleanup(exchange->easy);
    curl_slist_free_all(exchange->headers);
    free(exchange->body);
    text_free(&exchange->received);
    *exchange = (struct exchange){.multi = exchange->multi};
}

void exchange_free(struct exchange *exchange)
{
    exchange_drop(exchange);
    if (exchange->multi)
        curl_multi_cleanup(exchange->multi);
    exchange->multi = NULL;
}
