/* Live cameras, from packets to frames with their objects. All cameras share one pool of workers,
 * which decode, look and track for whichever is most urgent, and shed what there is no time for. */
#pragma once

#include "base/waker.h"
#include "vision/scan/scan_set.h"

#include <libavcodec/avcodec.h>

struct watch_pool;
struct watch;

/* Starts no thread and loads no model until a watch needs it. NULL when out of memory. */
struct watch_pool *watch_pool_create(void);

/* Close its watches first. `pool` may be NULL. */
void watch_pool_destroy(struct watch_pool *pool);

struct watch_settings {
    const char *camera;
    struct scan_options scan; /* all but the path, the input, `fps` and the start */
    int threads;              /* the most workers that the pool should have */
    int priority;             /* higher is served first, and shed last */
    int64_t latency_us;       /* the goal, from a packet's arrival to its frame being ready */
    int64_t look_ahead_us;    /* how long rows are held back for later looks to mend; may be 0 */
    int64_t last_number;      /* frames and track ids count on from these */
    int64_t last_id;
    struct waker *ready; /* is woken when watch_peek has something new */
    struct monitor monitor;
};

/* Copies the settings, but borrows `ready` and what the regions and attributes point to. Fails at
 * once for a bad model. */
enum status watch_open(struct watch_pool *pool, const struct watch_settings *settings,
                       struct watch **watch, struct error *error);
void watch_close(struct watch *watch);

/* ---- For the thread that reads the camera. None of these waits. ---- */

/* Starts a run of packets. No track carries over from the run before. */
enum status watch_begin(struct watch *watch, const AVCodecParameters *codec, struct error *error);

/* Takes a reference. `pts` and `dts` are microseconds since 1970; `dts` rises, and every `pts` is
 * later than those of earlier runs. AV_PKT_FLAG_CORRUPT marks one that follows a loss. */
void watch_push(struct watch *watch, const AVPacket *packet);

/* Ends the run, so that the frames that are held back come out. */
void watch_end(struct watch *watch);

/* ---- For the thread that stores rows ---- */

enum watch_step {
    WATCH_NOTHING,
    WATCH_FRAME, /* `frame` is set, but for its `time_us` */
    WATCH_BREAK, /* no track carries on past here */
    WATCH_GAP,   /* the frames from `from_us` to `to_us` were lost here, and have no rows */
};

struct watch_item {
    enum watch_step step;
    struct scan_frame frame;
    int64_t from_us, to_us;
    const char *reason; /* of a gap: "shed" or "damaged"; a constant */
};

/* The next item, which lasts until watch_take. Fails if the detector has. */
enum status watch_peek(struct watch *watch, struct watch_item *item, struct error *error);
void watch_take(struct watch *watch);

/* No frame that is still to come from the packets so far is earlier. INT64_MAX if there is none. */
int64_t watch_floor(struct watch *watch);

/* ---- For any thread ---- */

struct watch_status {
    int width, height;    /* 0 before the first picture */
    int64_t frames;       /* that came */
    int64_t looks;        /* pictures that the detector saw */
    int64_t shed_looks;   /* that were due, and were passed over */
    int64_t shed_frames;  /* that were dropped, and have no rows */
    int64_t lag_us;       /* from arrival to being ready, lately */
    const char *shedding; /* "nothing", "still frames", "looks", "decoding" or "stretches" */
};

struct watch_status watch_status(struct watch *watch);

struct watch_pool_status {
    int workers;
    double busy; /* the share of their time, lately */
};

struct watch_pool_status watch_pool_status(struct watch_pool *pool);

/* A camera's latest frame and its picture, as sightline_get_frame describes them, for the caller to
 * free. It may wait a few seconds, and gives NULL if there is no picture. */
enum status watch_pool_frame(struct watch_pool *pool, const char *camera, int max_width,
                             char **json, struct error *error);
