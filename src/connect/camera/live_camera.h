/* One live camera, as the thread that stores its source's rows sees it. */
#pragma once

#include "connect/camera/camera_memory.h"
#include "connect/camera/feed.h"
#include "connect/video/scan_setup.h"

/* It must not move. */
struct live_camera {
    struct camera_memory *memory; /* borrowed */
    struct camera_settings settings;
    struct regions regions;
    struct watch *watch; /* NULL if it has failed */
    struct roster_entry *entry;
    struct feed feed;

    /* As of live_camera_drain. */
    struct camera_report report;
    int64_t floor_us; /* no frame that it is going to give is earlier */
    bool in_run;

    int64_t late_frames;
};

/* What the cameras of a source share. */
struct live_context {
    struct scan_setup *setup;
    struct wall_clock clock;
    struct waker news;
    int64_t disk_full_until_us; /* the end of the last wait for room */
};

/* A camera of a group that exists already may fail alone: it then has no watch, and `error` says
 * why. Close it after a failure too. */
enum status live_camera_open(struct live_camera *camera, struct live_context *context,
                             size_t number, struct camera_memory *memory, struct error *error);
void live_camera_close(struct live_camera *camera, const struct live_context *context);

/* Adds the rows of all that is ready to the ledger. Read `now_us` before this. */
enum status live_camera_drain(struct live_camera *camera, const struct live_context *context,
                              int64_t now_us, struct error *error);
