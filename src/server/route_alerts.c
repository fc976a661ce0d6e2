/* GET /v1/alerts, and each alert's snapshot and clip. */
#include "server/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_LIMIT = 50,
    MAX_LIMIT = 1000,
};

/* One query on the tables of alerts. */
struct lookup {
    struct request *request;
    struct sightline *session;
    struct text
        schema; /* with the catalog, or it would be ambiguous in a file named sightline.db */
    struct sightline_result *result;
    struct sightline_error error;
    bool has_row;
};

static bool fail(struct lookup *lookup)
{
    lookup->error.position = -1;
    reply_failure(lookup->request, 0, &lookup->error);
    return false;
}

/* These two give false after a failure, to which they have replied. */
static bool next_row(struct lookup *lookup)
{
    return !sightline_next(lookup->result, &lookup->has_row, &lookup->error) || fail(lookup);
}

static bool __attribute__((format(printf, 2, 3))) select_rows(struct lookup *lookup,
                                                              const char *format, ...)
{
    struct text sql = {0};
    va_list values;
    va_start(values, format);
    text_add_va(&sql, format, values);
    va_end(values);
    sightline_result_free(lookup->result);
    lookup->result = NULL;
    bool started = !sql.failed && !sightline_query(lookup->session, sql.bytes, sql.length,
                                                   &lookup->result, &lookup->error);
    if (sql.failed)
        lookup->error =
            (struct sightline_error){SIGHTLINE_ERROR_NO_MEMORY, -1, "out of memory", ""};
    text_free(&sql);
    return started ? next_row(lookup) : fail(lookup);
}

static const char *text_at(struct lookup *lookup, size_t column)
{
    const char *text = NULL;
    sightline_get_text(lookup->result, column, &text, NULL, NULL);
    return text;
}

/* Leaves `has_row` false if no rule has made the tables yet. */
static bool lookup_open(struct lookup *lookup, struct request *request)
{
    *lookup = (struct lookup){.request = request, .session = request_session(request)};
    if (!lookup->session ||
        !select_rows(lookup,
                     "SELECT table_catalog FROM information_schema.tables WHERE table_catalog = "
                     "current_database() AND table_schema = 'sightline' AND "
                     "table_name = 'alert_snapshots'"))
        return false;
    const char *catalog = lookup->has_row ? text_at(lookup, 0) : NULL;
    text_add_name(&lookup->schema, catalog ? catalog : "");
    text_add(&lookup->schema, ".sightline");
    lookup->has_row = catalog && !lookup->schema.failed;
    return true;
}

static void lookup_close(struct lookup *lookup)
{
    sightline_result_free(lookup->result);
    text_free(&lookup->schema);
}

static void reply_list(struct lookup *lookup)
{
    struct text body = {0};
    bool is_whole = true;
    text_add(&body, "{\"alerts\":[");
    for (const char *comma = ""; is_whole && lookup->has_row; comma = ",") {
        const char *alert = text_at(lookup, 0);
        body.failed |= !alert;
        text_add(&body, "%s%s", comma, alert ? alert : "");
        is_whole = next_row(lookup);
    }
    text_add(&body, "]}");
    size_t length = body.length;
    if (is_whole)
        reply_taken(lookup->request, MHD_HTTP_OK, "application/json", text_take(&body), length);
    text_free(&body);
}

void route_alerts(struct request *request)
{
    int64_t after = 0, before = INT64_MAX, limit = USUAL_LIMIT;
    if (!request_integer(request, "after", 0, INT64_MAX, &after) ||
        !request_integer(request, "before", 0, INT64_MAX, &before) ||
        !request_integer(request, "limit", 1, MAX_LIMIT, &limit))
        return;
    struct lookup lookup;
    if (lookup_open(&lookup, request) &&
        (!lookup.has_row ||
         select_rows(
             &lookup,
             "SELECT to_json(a) FROM (SELECT * EXCLUDE (clip), clip IS NOT NULL AS has_clip, "
             "id IN (SELECT id FROM %s.alert_snapshots) AS has_snapshot FROM (FROM %s.alerts "
             "WHERE id > %" PRId64 " AND id < %" PRId64 " ORDER BY id DESC LIMIT %" PRId64
             ")) a ORDER BY id DESC",
             lookup.schema.bytes, lookup.schema.bytes, after, before, limit)))
        reply_list(&lookup);
    lookup_close(&lookup);
}

/* Leaves the result on that alert's value. If there is none, replies and gives false. */
static bool find_part(struct lookup *lookup, struct request *request, const char *table,
                      const char *column)
{
    const char *id = request_parameter(request, "id");
    bool is_number = *id && strlen(id) < sizeof "9223372036854775807" - 1 &&
                     id[strspn(id, "0123456789")] == '\0';
    if (!lookup_open(lookup, request) ||
        (is_number && lookup->has_row &&
         !select_rows(lookup, "SELECT %s FROM %s.%s WHERE id = %s AND %s IS NOT NULL", column,
                      lookup->schema.bytes, table, id, column)))
        return false;
    if (is_number && lookup->has_row)
        return true;
    reply_error(request, MHD_HTTP_NOT_FOUND, "not_found", "alert %s has no %s", id, column);
    return false;
}

void route_alert_snapshot(struct request *request)
{
    struct lookup lookup;
    const void *bytes = NULL;
    size_t length = 0;
    if (find_part(&lookup, request, "alert_snapshots", "image") &&
        (!sightline_get_blob(lookup.result, 0, &bytes, &length, &lookup.error) || fail(&lookup)))
        reply_bytes(request, MHD_HTTP_OK, "image/jpeg", bytes, length);
    lookup_close(&lookup);
}

/* Only a name that SAVE CLIP could have given it is opened, whatever the table says. */
static int open_clip(const char *path, const char *id)
{
    char ending[48];
    size_t length = (size_t)snprintf(ending, sizeof ending, "_%lld.mp4", strtoll(id, NULL, 10));
    errno = ENOENT;
    return path && strlen(path) > length && strcmp(path + strlen(path) - length, ending) == 0
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW)
               : -1;
}

void route_alert_clip(struct request *request)
{
    struct lookup lookup;
    if (find_part(&lookup, request, "alerts", "clip")) {
        const char *id = request_parameter(request, "id");
        int file = open_clip(text_at(&lookup, 0), id);
        if (file >= 0)
            reply_file(request, "video/mp4", file);
        else
            reply_error(request, MHD_HTTP_NOT_FOUND, "not_found",
                        "cannot read the clip of alert %s: %s", id, strerror(errno));
    }
    lookup_close(&lookup);
}
