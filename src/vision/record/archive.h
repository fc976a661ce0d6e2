/* The past of live cameras: their latest seconds in memory, and their recordings on disk. One
 * thread writes for all, so a slow disk never holds up a camera's link. */
#pragma once

#include "base/clock.h"
#include "base/monitor.h"
#include "vision/render/footage.h"

#include <libavcodec/avcodec.h>

#define RECORD_DEFAULT_RETENTION_US (SECOND_US * 86400 * 7)
#define RECORD_DEFAULT_BUFFER_US (20 * SECOND_US)
#define RECORD_MAX_BUFFER_US (600 * SECOND_US)

struct archive;
struct recorder;

/* NULL when out of memory. */
struct archive *archive_create(void);

/* Close its recorders first. `archive` may be NULL. */
void archive_destroy(struct archive *archive);

struct recorder_settings {
    const char *camera;
    const char *folder; /* in which the camera gets one of its own; NULL to write nothing */
    int64_t retention_us;
    int64_t max_bytes; /* 0 for no limit */
    int64_t buffer_us; /* that is kept in memory */
    struct monitor monitor;
};

/* Copies the settings. A folder that cannot be written is a trouble, and no failure. */
enum status recorder_open(struct archive *archive, const struct recorder_settings *settings,
                          struct recorder **recorder, struct error *error);

/* Writes what is left. `recorder` may be NULL. */
void recorder_close(struct recorder *recorder);

/* As watch_begin and watch_push. Neither waits for the disk. */
enum status recorder_begin(struct recorder *recorder, const AVCodecParameters *codec,
                           struct error *error);
void recorder_push(struct recorder *recorder, const AVPacket *packet);

/* ---- For any thread ---- */

struct recorder_status {
    bool recording;    /* its packets are going to disk */
    char trouble[512]; /* why it is not recording, if it should be */
};

struct recorder_status recorder_status(struct recorder *recorder);

/* Adds the stretches that there are of a camera's time, from `folder`, which may be NULL, and from
 * memory. They last as long as the footage. */
enum status archive_find(struct archive *archive, const char *camera, const char *folder,
                         struct scan_bounds ts_us, struct footage *footage, struct error *error);
