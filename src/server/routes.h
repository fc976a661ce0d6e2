/* The API. Each route is also described in openapi.json, and a test holds the two together. */
#pragma once

#include "server/http.h"

struct route {
    const char *method; /* GET also answers HEAD */
    const char *path;   /* {name} stands for one segment, and a last {name...} for the rest */
    enum access role;   /* the least that may call it */
    void (*handle)(struct request *request);
    size_t max_body; /* in bytes */
};

extern const struct route routes[];

void route_console_page(struct request *request);
void route_console_asset(struct request *request);

void route_openapi(struct request *request);

void route_sql(struct request *request);
void route_cancel(struct request *request);
void route_open_session(struct request *request);
void route_close_session(struct request *request);

void route_rows(struct request *request);
void route_events(struct request *request);

void route_cameras(struct request *request);

void route_health_state(struct request *request);
void route_health(struct request *request);
void route_metrics(struct request *request);

void route_frame(struct request *request);

void route_snapshot(struct request *request);
void route_clip(struct request *request);
void route_alerts(struct request *request);
void route_alert_snapshot(struct request *request);
void route_alert_clip(struct request *request);

void route_login(struct request *request);
void route_logout(struct request *request);
void route_me(struct request *request);
