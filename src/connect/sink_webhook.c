/* Posts each parcel to a URL. Only a 2xx answer counts as delivery. */
#include "base/clock.h"
#include "base/http.h"
#include "base/shape_files.h"
#include "base/text.h"
#include "base/url.h"
#include "connect/sink.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_ROWS = 500,
    MAX_RETRY_AFTER_S = 3600,
    HTTP_TOO_LARGE = 413,
};

struct webhook_settings {
    struct text_list headers;
    int64_t timeout_us;
};

static const struct option_def webhook_options[] = {
    {.name = "headers",
     .type = OPTION_TEXT_LIST,
     .offset = offsetof(struct webhook_settings, headers)},
    {.name = "timeout",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct webhook_settings, timeout_us)},
    {0},
};

struct webhook {
    const struct sink_spec *spec;
    struct webhook_settings settings;
    bool as_array;      /* the body is a JSON array, rather than lines */
    bool as_collection; /* that array is the features of a FeatureCollection */
    char server[300];
    CURLM *transfers;
    CURL *curl;
    size_t most_rows; /* that the receiver has not called too large */
    atomic_bool stopped;
};

static bool webhook_claims(const char *url)
{
    return url_has_scheme(url, "http") || url_has_scheme(url, "https");
}

static bool is_header(const char *line)
{
    static const char name_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
    size_t name_length = strspn(line, name_characters);
    for (const char *c = line; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\t') || *c == 0x7F)
            return false;
    return name_length > 0 && line[name_length] == ':';
}

static enum status check_settings(const struct webhook_settings *settings, struct error *error)
{
    /* It is not quoted, since it may hold a token. */
    for (size_t i = 0; i < settings->headers.count; i++)
        if (!is_header(settings->headers.items[i]))
            return error_set(error, STATUS_INVALID,
                             "item %zu of headers is not one line of the form 'Name: value'",
                             i + 1);
    return settings->timeout_us < 1000
               ? error_set(error, STATUS_INVALID, "timeout must be at least 1 millisecond")
               : STATUS_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libcurl's
static size_t discard(char *bytes, size_t unit, size_t count, void *context)
{
    (void)bytes, (void)context;
    return unit * count;
}

static enum status set_up_curl(struct webhook *hook, struct error *error)
{
    hook->transfers = curl_multi_init();
    hook->curl = curl_easy_init();
    if (!hook->transfers || !hook->curl)
        return error_no_memory(error);
    const char *certificates = http_find_certificates();
    if (certificates)
        curl_easy_setopt(hook->curl, CURLOPT_CAINFO, certificates);
    curl_easy_setopt(hook->curl, CURLOPT_URL, hook->spec->url);
    curl_easy_setopt(hook->curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(hook->curl, CURLOPT_USERAGENT, "sightline/" SIGHTLINE_VERSION);
    curl_easy_setopt(hook->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(hook->curl, CURLOPT_TIMEOUT_MS, (long)(hook->settings.timeout_us / 1000));
    curl_easy_setopt(hook->curl, CURLOPT_WRITEFUNCTION, discard);
    return STATUS_OK;
}

static void webhook_close(void *context)
{
    struct webhook *hook = context;
    curl_easy_cleanup(hook->curl);
    curl_multi_cleanup(hook->transfers);
    curl_global_cleanup();
    options_free(webhook_options, &hook->settings);
    free(hook);
}

static enum status webhook_open(const struct sink_spec *spec, struct sink_needs *needs,
                                void **writer, struct error *error)
{
    struct webhook *hook = calloc(1, sizeof *hook);
    if (!hook || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(hook);
        return error_no_memory(error);
    }
    const char *format = option_list_get(spec->options, "format");
    hook->spec = spec;
    hook->settings.timeout_us = 30 * SECOND_US;
    hook->as_collection =
        spec->format == SINK_GEOJSON && option_list_get(spec->options, "batch_rows");
    hook->as_array = !format || hook->as_collection || strcasecmp(format, "json") == 0;
    hook->most_rows = SIZE_MAX;
    enum status status = options_take(webhook_options, spec->options, &hook->settings, error);
    if (!status)
        status = check_settings(&hook->settings, error);
    if (!status)
        status = http_name_server(spec->url, hook->server, sizeof hook->server, error);
    if (!status)
        status = set_up_curl(hook, error);
    if (status) {
        webhook_close(hook);
        return status;
    }
    needs->max_rows = spec->format == SINK_GEOJSON ? 1 : DEFAULT_ROWS;
    needs->takes_more_rows = true;
    *writer = hook;
    return STATUS_OK;
}

static void make_body(const struct webhook *hook, const struct parcel *parcel, size_t first,
                      size_t end, struct text *body)
{
    if (!hook->as_array) {
        text_add_bytes(body, parcel->header.bytes, parcel->header.length);
        text_add_bytes(body, parcel->bytes + parcel->starts[first],
                       parcel->starts[end] - parcel->starts[first]);
        text_add_bytes(body, parcel->footer.bytes, parcel->footer.length);
        return;
    }
    text_add(body, "%s", hook->as_collection ? GEOJSON_HEADER : "[");
    for (size_t i = first; i < end; i++) {
        struct db_text row = parcel_row(parcel, i);
        text_add_bytes(body, ",", i > first);
        text_add_bytes(body, row.bytes, row.length);
    }
    text_add(body, "%s", hook->as_collection ? GEOJSON_FOOTER : "]");
}

static const char *content_type(const struct webhook *hook)
{
    const char *batch_rows = option_list_get(hook->spec->options, "batch_rows");
    if (hook->spec->format == SINK_CSV)
        return "Content-Type: text/csv; charset=utf-8";
    if (hook->spec->format == SINK_XML)
        return "Content-Type: application/xml";
    if (hook->spec->format == SINK_GEOJSON)
        return "Content-Type: " GEOJSON_MEDIA_TYPE;
    return hook->as_array || (batch_rows && strcmp(batch_rows, "1") == 0)
               ? "Content-Type: application/json"
               : "Content-Type: application/x-ndjson";
}

static bool add_header(struct curl_slist **headers, const char *line)
{
    struct curl_slist *longer = line ? curl_slist_append(*headers, line) : NULL;
    if (longer)
        *headers = longer;
    return longer != NULL;
}

static bool add_unless_given(const struct webhook *hook, struct curl_slist **headers,
                             const char *line)
{
    for (size_t i = 0; line && i < hook->settings.headers.count; i++)
        if (strncasecmp(hook->settings.headers.items[i], line, strcspn(line, ":") + 1) == 0)
            return true;
    return add_header(headers, line);
}

static bool make_headers(const struct webhook *hook, int64_t first_id, int64_t last_id,
                         struct curl_slist **headers)
{
    struct text key = {0};
    text_add(&key, "Idempotency-Key: %s-%" PRId64 "-%" PRId64, hook->spec->identity, first_id,
             last_id);
    /* An empty Expect saves the wait for a "100 Continue". */
    bool made = add_unless_given(hook, headers, key.failed ? NULL : key.bytes) &&
                add_unless_given(hook, headers, content_type(hook)) &&
                add_unless_given(hook, headers, "Expect:");
    for (size_t i = 0; made && i < hook->settings.headers.count; i++)
        made = add_header(headers, hook->settings.headers.items[i]);
    text_free(&key);
    return made;
}

/* Through the multi interface, since only its wait can be cut short. */
static CURLcode perform(struct webhook *hook)
{
    if (curl_multi_add_handle(hook->transfers, hook->curl) != CURLM_OK)
        return CURLE_OUT_OF_MEMORY;
    const int longest_wait_ms = 1000;
    int running = 0;
    while (!atomic_load(&hook->stopped) &&
           curl_multi_perform(hook->transfers, &running) == CURLM_OK && running)
        curl_multi_poll(hook->transfers, NULL, 0, longest_wait_ms, NULL);
    int queued = 0;
    const CURLMsg *message = curl_multi_info_read(hook->transfers, &queued);
    CURLcode code = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(hook->transfers, hook->curl);
    return code;
}

/* Neither libcurl's own error text nor the answer's body is used: both can quote a secret. */
static enum status judge(struct webhook *hook, CURLcode code, long *http_status,
                         struct receipt *receipt, struct error *error)
{
    if (code == CURLE_OPERATION_TIMEDOUT)
        return error_set(error, STATUS_IO, "%s did not answer within %g s", hook->server,
                         to_seconds(hook->settings.timeout_us));
    if (code != CURLE_OK)
        return error_set(error, STATUS_IO, "cannot post to %s: %s", hook->server,
                         curl_easy_strerror(code));
    curl_easy_getinfo(hook->curl, CURLINFO_RESPONSE_CODE, http_status);
    if (*http_status / 100 == 2)
        return STATUS_OK;
    curl_off_t seconds = 0;
    curl_easy_getinfo(hook->curl, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0)
        receipt->retry_after_us =
            (seconds < MAX_RETRY_AFTER_S ? seconds : MAX_RETRY_AFTER_S) * SECOND_US;
    return error_set(error, STATUS_IO, "%s answered with HTTP status %ld%s", hook->server,
                     *http_status,
                     *http_status / 100 == 3 ? ", and redirects are not followed" : "");
}

/* Posts `count` rows, from the first that is not yet taken. */
static enum status post(struct webhook *hook, const struct parcel *parcel, size_t count,
                        long *http_status, struct receipt *receipt, struct error *error)
{
    struct text body = {0};
    struct curl_slist *headers = NULL;
    int64_t first_id = parcel->first_id + (int64_t)receipt->taken;
    make_body(hook, parcel, receipt->taken, receipt->taken + count, &body);
    CURLcode code = CURLE_OUT_OF_MEMORY;
    if (make_headers(hook, first_id, first_id + (int64_t)count - 1, &headers) && !body.failed) {
        curl_easy_setopt(hook->curl, CURLOPT_HTTPHEADER, headers);
        curl_easy_setopt(hook->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
        curl_easy_setopt(hook->curl, CURLOPT_POSTFIELDS, body.bytes);
        code = perform(hook);
    }
    curl_slist_free_all(headers);
    text_free(&body);
    return judge(hook, code, http_status, receipt, error);
}

static enum status webhook_send(void *context, const struct parcel *parcel, struct receipt *receipt,
                                struct error *error)
{
    struct webhook *hook = context;
    while (receipt->taken < parcel->count) {
        size_t left = parcel->count - receipt->taken;
        size_t count = left < hook->most_rows ? left : hook->most_rows;
        long http_status = 0;
        enum status status = post(hook, parcel, count, &http_status, receipt, error);
        if (!status)
            receipt->taken += count;
        else if (http_status == HTTP_TOO_LARGE && count > 1)
            hook->most_rows = count / 2;
        else
            return status;
    }
    return STATUS_OK;
}

static void webhook_stop(void *context)
{
    struct webhook *hook = context;
    atomic_store(&hook->stopped, true);
    curl_multi_wakeup(hook->transfers);
}

const struct sink_def webhook_sink = {
    .name = "webhook",
    .claims = webhook_claims,
    .options = (const struct option_def *const[]){webhook_options, NULL},
    .formats = SINK_TEXT_FORMATS,
    .open = webhook_open,
    .send = webhook_send,
    .stop = webhook_stop,
    .close = webhook_close,
};
