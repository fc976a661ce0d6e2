/* The thread of one live camera. It connects, and connects again; it gives packets their times and
 * hands them to the camera's watch; and it says why there are none. */
#pragma once

#include "connect/camera/camera_settings.h"
#include "connect/camera/gap_log.h"
#include "connect/camera/roster.h"
#include "vision/link/wall_clock.h"
#include "vision/live/watch.h"
#include "vision/record/archive.h"

enum {
    MAX_NOTICES = 16,
};

struct feed_notice {
    int64_t after_us; /* it concerns what follows the frame of this time */
    struct gap_cause cause;
};

/* Zero it, call feed_init, and set the first five to start. It borrows those, and must not move. */
struct feed {
    const struct camera_settings *settings;
    struct watch *watch;
    struct recorder *recorder;
    struct wall_clock *clock;
    struct waker *news; /* is woken for a notice or a new state */

    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    _Atomic int64_t came_late_us; /* the time of the last packet that came after the latency goal */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t told;
    bool in_run;
    int64_t next_us; /* in a run, no packet that is still to come is earlier */
    enum camera_state state;
    char trouble[CAMERA_TROUBLE_SIZE];
    double fps;
    int counted; /* packets, towards the next figure for that */
    int64_t counted_since_us;
    struct feed_notice notices[MAX_NOTICES];
    size_t notice_count;
};

void feed_init(struct feed *feed);
void feed_destroy(struct feed *feed);
enum status feed_start(struct feed *feed, struct error *error);

/* The first does not wait. After the second, its watch's run has ended. */
void feed_ask_to_stop(struct feed *feed);
void feed_join(struct feed *feed);

struct feed_status {
    /* A packet that is still to come is no earlier, or else has missed the latency goal. */
    int64_t floor_us;
    bool in_run;
    int64_t notices_until_us; /* all frames before this time are with the watch, or past it */
};

struct feed_status feed_status(struct feed *feed, int64_t now_us);

/* Sets the state, the trouble, the rate and whether it is being recorded. */
void feed_report(struct feed *feed, struct camera_report *report);

/* The oldest notice, if it concerns what follows a frame before `time_us`. */
bool feed_take_notice(struct feed *feed, int64_t time_us, struct gap_cause *cause);

/* ---- For feed_run.c ---- */

/* False if it is to stop. The deadline is by the monotonic clock. */
bool feed_sleep_until(struct feed *feed, int64_t deadline_us);

void feed_post(struct feed *feed, int64_t after_us, const struct gap_cause *cause);
