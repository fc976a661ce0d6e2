/* GET /v1/cameras/{camera}/snapshot and /clip, which are those SQL functions in the caller's role.
 */
#include "base/array.h"
#include "server/media.h"
#include "server/routes.h"

#include <errno.h>
#include <microhttpd.h>
#include <string.h>

enum {
    MIN_WIDTH = 16,
    MAX_WIDTH = 16384,
    TIME_LIMIT_SECONDS = 120,
};

#define SUBJECTS "$track_id::BIGINT, $other_id::BIGINT, width := $width::INT"

static const char snapshot_sql[] = "SELECT snapshot($camera, $ts::TIMESTAMPTZ, " SUBJECTS ")";
static const char latest_sql[] = "SELECT snapshot(camera, last_ts, " SUBJECTS ") "
                                 "FROM (FROM cameras() WHERE camera = $camera LIMIT 1)";
static const char clip_sql[] =
    "SELECT clip($camera, $start::TIMESTAMPTZ, $end::TIMESTAMPTZ, " SUBJECTS ")";

struct order {
    struct sightline_parameter parameters[6];
    size_t count;
};

static void add_text(struct order *order, const char *name, const char *text)
{
    order->parameters[order->count++] =
        (struct sightline_parameter){name, SIGHTLINE_KIND_TEXT, text, text ? strlen(text) : 0};
}

static bool read_subjects(struct request *request, struct order *order)
{
    static const char *const names[] = {"track_id", "other_id", "width"};
    add_text(order, "camera", request_parameter(request, "camera"));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool is_width = strcmp(names[i], "width") == 0;
        int64_t value = 0;
        if (!request_integer(request, names[i], is_width ? MIN_WIDTH : 0,
                             is_width ? MAX_WIDTH : INT64_MAX, &value))
            return false;
        add_text(order, names[i], request_argument(request, names[i]));
    }
    return true;
}

/* The bytes last as long as `*result`. On failure, replies and gives NULL. */
static const void *make(struct request *request, const char *sql, const struct order *order,
                        struct sightline_result **result, size_t *length)
{
    struct sightline *session = request_session(request);
    if (!session)
        return NULL;
    struct sightline_error error;
    const void *bytes = NULL;
    bool has_row = false;
    sightline_set_time_limit(session, TIME_LIMIT_SECONDS);
    if (sightline_query_with(session, sql, strlen(sql), order->parameters, order->count, result,
                             &error) ||
        sightline_next(*result, &has_row, &error) ||
        (has_row && !sightline_is_null(*result, 0) &&
         sightline_get_blob(*result, 0, &bytes, length, &error))) {
        error.position = -1;
        bool is_absent =
            error.status == SIGHTLINE_ERROR_INVALID && strstr(error.message, "camera '");
        reply_failure(request, is_absent ? MHD_HTTP_NOT_FOUND : 0, &error);
    } else if (!bytes) {
        reply_error(request, MHD_HTTP_NOT_FOUND, "not_found", "there is no picture of camera '%s'",
                    request_parameter(request, "camera"));
    }
    return bytes;
}

void route_snapshot(struct request *request)
{
    struct order order = {0};
    const char *ts = request_argument(request, "ts");
    if (ts)
        add_text(&order, "ts", ts);
    if (!read_subjects(request, &order) || !media_enter(request, MEDIUM_SNAPSHOT))
        return;
    struct sightline_result *result = NULL;
    size_t length = 0;
    const void *bytes = make(request, ts ? snapshot_sql : latest_sql, &order, &result, &length);
    media_leave(request, MEDIUM_SNAPSHOT);
    if (bytes)
        reply_bytes(request, MHD_HTTP_OK, "image/jpeg", bytes, length);
    sightline_result_free(result);
}

/* On failure, replies and gives -1. */
static int make_clip(struct request *request, const struct order *order, const char *key)
{
    if (!media_enter(request, MEDIUM_CLIP))
        return -1;
    int file = media_find_clip(request, key); /* another request may have made it meanwhile */
    struct sightline_result *result = NULL;
    size_t length = 0;
    const void *bytes = file < 0 ? make(request, clip_sql, order, &result, &length) : NULL;
    if (bytes)
        file = media_keep_clip(request, key, bytes, length);
    if (bytes && file < 0)
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "io",
                    "cannot keep the clip in a temporary file: %s", strerror(errno));
    sightline_result_free(result);
    media_leave(request, MEDIUM_CLIP);
    return file;
}

void route_clip(struct request *request)
{
    struct order order = {0};
    add_text(&order, "start", request_argument(request, "start"));
    add_text(&order, "end", request_argument(request, "end"));
    if (!order.parameters[0].text || !order.parameters[1].text) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "a clip needs start and end");
        return;
    }
    if (!read_subjects(request, &order))
        return;
    struct text key = {0};
    for (size_t i = 0; i < order.count; i++)
        text_add(&key, "%zu:%s", order.parameters[i].length,
                 order.parameters[i].text ? order.parameters[i].text : "");
    if (key.failed) {
        reply_json(request, MHD_HTTP_OK, NULL);
    } else {
        int file = media_find_clip(request, key.bytes);
        if (file < 0)
            file = make_clip(request, &order, key.bytes);
        if (file >= 0)
            reply_file(request, "video/mp4", file);
    }
    text_free(&key);
}
