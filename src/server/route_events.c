/* GET /v1/streams/{name}/events: a subscription as server-sent events. */
#include "server/internal.h"
#include "server/routes.h"

#include <stdlib.h>
#include <string.h>

enum {
    WRITE_BYTES = 32 * 1024,
    MAX_FILTERS = 16,
};

struct listening {
    struct sightline_subscription *subscription;
    bool has_begun;
};

static void add(struct text *out, const char *text)
{
    text_add_bytes(out, text, strlen(text));
}

/* An id with no data moves a browser's Last-Event-ID, and fires no event. So one that connects
 * again before its first row, or after many that its filter has passed over, is in the right place.
 */
static void add_event(struct text *out, const struct sightline_event *event)
{
    if (event->kind == SIGHTLINE_EVENT_NONE)
        add(out, ": waiting\n");
    else if (event->kind != SIGHTLINE_EVENT_ROW)
        add(out, event->kind == SIGHTLINE_EVENT_RESET ? "event: reset\n" : "event: ready\n");
    /* An empty id, since part of a snapshot is no place to go on from. */
    if (event->id || event->kind == SIGHTLINE_EVENT_RESET) {
        add(out, "id: ");
        add(out, event->id ? event->id : "");
        add(out, "\n");
    }
    if (event->kind != SIGHTLINE_EVENT_NONE) {
        add(out, "data: ");
        add(out, event->kind == SIGHTLINE_EVENT_ROW ? event->json : "{}");
        add(out, "\n");
    }
    add(out, "\n");
}

static int status_of(const struct sightline_error *error)
{
    if (error->status == SIGHTLINE_ERROR_SQL)
        return 404;
    return error->status == SIGHTLINE_ERROR_LIMIT ? 410 : 0;
}

static json_t *describe(const struct sightline_error *error)
{
    int status = status_of(error);
    const char *code = status == 404 ? "not_found" : "gone";
    return error_as_json(status ? code : error_code_of(error->status), error->message, error->hint,
                         -1);
}

/* It is not named "error", which a browser fires by itself for a lost connection. */
static void add_failure(struct text *out, const struct sightline_error *error)
{
    json_t *json = describe(error);
    char *text = json_dumps(json, JSON_COMPACT);
    if (text)
        text_add(out, "event: failure\ndata: %s\n\n", text);
    free(text);
    json_decref(json);
}

static bool next_events(void *context, struct text *out)
{
    struct listening *listening = context;
    if (!listening->has_begun)
        add(out, "retry: 1000\n\n");
    bool may_wait = listening->has_begun;
    listening->has_begun = true;
    for (size_t count = 0; out->length < WRITE_BYTES && !out->failed; count++) {
        struct sightline_event event;
        struct sightline_error error;
        if (sightline_next_event(listening->subscription, may_wait && count == 0 ? HEARTBEAT_S : 0,
                                 &event, &error)) {
            if (error.status != SIGHTLINE_ERROR_INTERRUPTED)
                add_failure(out, &error);
            return false;
        }
        if (event.kind != SIGHTLINE_EVENT_NONE || count == 0)
            add_event(out, &event);
        if (event.kind == SIGHTLINE_EVENT_NONE)
            break;
    }
    return true;
}

static void wake(void *subscription)
{
    sightline_subscription_interrupt(subscription);
}

static void release(void *context)
{
    struct listening *listening = context;
    sightline_subscription_free(listening->subscription);
    free(listening);
}

/* A mistyped filter must not pass for none. On a bad argument, replies and gives false. */
static bool read_filters(struct request *request, struct sightline_option *filters, size_t *count)
{
    static const char prefix[] = "where.";
    for (size_t i = 0; request_argument_name(request, i); i++) {
        const char *name = request_argument_name(request, i);
        if (!*name || strcmp(name, "after") == 0)
            continue;
        if (strncmp(name, prefix, strlen(prefix)) != 0 || *count == MAX_FILTERS) {
            reply_error(request, 400, "invalid",
                        "the query cannot have '%s': it takes after, and up to %d of where.COLUMN",
                        name, MAX_FILTERS);
            return false;
        }
        filters[(*count)++] =
            (struct sightline_option){name + strlen(prefix), request_argument(request, name)};
    }
    return true;
}

void route_events(struct request *request)
{
    struct sightline_option filters[MAX_FILTERS];
    size_t filter_count = 0;
    if (!read_filters(request, filters, &filter_count))
        return;
    /* A browser connects again to the same URL, so its header is the later of the two. */
    const char *after = request_header(request, "Last-Event-ID");
    if (!after || !*after)
        after = request_argument(request, "after");
    struct listening *listening = calloc(1, sizeof *listening);
    struct sightline_error error;
    if (!listening) {
        reply_json(request, 503, NULL);
    } else if (sightline_subscribe(request_database(request), request_parameter(request, "name"),
                                   after, filters, filter_count, &listening->subscription,
                                   &error)) {
        free(listening);
        if (status_of(&error))
            reply_json(request, status_of(&error), describe(&error));
        else
            reply_failure(request, 0, &error);
    } else {
        request_on_over(request, wake, listening->subscription);
        reply_stream(request, "text/event-stream",
                     (struct stream){next_events, release, listening});
    }
}
