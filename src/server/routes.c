#include "server/routes.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

extern const unsigned char openapi_bytes[];
extern const size_t openapi_size;

void route_openapi(struct request *request)
{
    reply_static(request, "application/json", openapi_bytes, openapi_size);
}

const struct route routes[] = {
    /* The console */
    {"GET", "/", ACCESS_ANYONE, route_console_page, 0},
    {"GET", "/assets/{name...}", ACCESS_ANYONE, route_console_asset, 0},

    /* Signing in */
    {"GET", "/openapi.json", ACCESS_ANYONE, route_openapi, 0},
    {"POST", "/v1/login", ACCESS_ANYONE, route_login, KIB},
    {"POST", "/v1/logout", ACCESS_ANYONE, route_logout, KIB},
    {"GET", "/v1/me", ACCESS_ANYONE, route_me, 0},

    /* SQL */
    {"POST", "/v1/sql", ACCESS_READER, route_sql, 32 * MIB},
    {"DELETE", "/v1/queries/{id}", ACCESS_READER, route_cancel, 0},
    {"POST", "/v1/sessions", ACCESS_READER, route_open_session, KIB},
    {"DELETE", "/v1/sessions/{id}", ACCESS_READER, route_close_session, 0},

    /* Streams */
    {"POST", "/v1/streams/{name}/rows", ACCESS_WRITER, route_rows, SIGHTLINE_MAX_INGEST},
    {"GET", "/v1/streams/{name}/events", ACCESS_READER, route_events, 0},

    /* Health */
    {"GET", "/health", ACCESS_ANYONE, route_health_state, 0},
    {"GET", "/v1/health", ACCESS_READER, route_health, 0},
    {"GET", "/metrics", ACCESS_READER, route_metrics, 0},

    /* Cameras */
    {"GET", "/v1/cameras", ACCESS_READER, route_cameras, 0},

    /* Live pictures */
    {"GET", "/v1/cameras/{camera}/frame", ACCESS_READER, route_frame, 0},

    /* Recordings and alerts */
    {"GET", "/v1/cameras/{camera}/snapshot", ACCESS_READER, route_snapshot, 0},
    {"GET", "/v1/cameras/{camera}/clip", ACCESS_READER, route_clip, 0},
    {"GET", "/v1/alerts", ACCESS_READER, route_alerts, 0},
    {"GET", "/v1/alerts/{id}/snapshot", ACCESS_READER, route_alert_snapshot, 0},
    {"GET", "/v1/alerts/{id}/clip", ACCESS_READER, route_alert_clip, 0},

    {0},
};
