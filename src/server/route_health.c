/* GET /health, /v1/health and /metrics. */
#include "server/internal.h"
#include "server/metrics.h"
#include "server/tally.h"

#include <stdlib.h>
#include <string.h>

/* On failure, replies and gives NULL. */
static json_t *ask_health(struct request *request)
{
    struct sightline_error error;
    char *text = NULL;
    if (sightline_health(request_database(request), &text, &error)) {
        reply_failure(request, MHD_HTTP_SERVICE_UNAVAILABLE, &error);
        return NULL;
    }
    json_t *health = json_loads(text, 0, NULL);
    free(text);
    if (!health)
        reply_json(request, MHD_HTTP_SERVICE_UNAVAILABLE, NULL);
    return health;
}

void route_health_state(struct request *request)
{
    json_t *health = ask_health(request);
    if (!health)
        return;
    const char *state = json_string_value(json_object_get(health, "state"));
    reply_json(request, strcmp(state, "paused") == 0 ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
               json_pack("{ss}", "state", state));
    json_decref(health);
}

void route_health(struct request *request)
{
    struct sightline_error error;
    char *text = NULL;
    if (sightline_health(request_database(request), &text, &error))
        reply_failure(request, MHD_HTTP_SERVICE_UNAVAILABLE, &error);
    else
        reply_taken(request, MHD_HTTP_OK, "application/json", text, strlen(text));
}

static void write_connections(struct server *server, struct text *out)
{
    pthread_mutex_lock(&server->connections.lock);
    int count = server->connections.count;
    pthread_mutex_unlock(&server->connections.lock);
    text_add(out,
             "# HELP sightline_http_connections Open connections.\n"
             "# TYPE sightline_http_connections gauge\nsightline_http_connections %d\n",
             count);
}

void route_metrics(struct request *request)
{
    json_t *health = ask_health(request);
    if (!health)
        return;
    struct text out = {0};
    metrics_write(health, &out);
    write_connections(request->server, &out);
    tally_write(request->server->tally, &out);
    size_t length = out.length;
    reply_taken(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text_take(&out),
                length);
    json_decref(health);
}
