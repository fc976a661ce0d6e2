/* Runs the cameras of a source side by side: takes their frames in order of time, at the pace that
 * is asked for, and keeps the watermark behind all of them. */
#pragma once

#include "base/waker.h"
#include "connect/video/camera.h"

struct merge {
    struct camera *cameras;
    size_t camera_count;
    struct ledger *ledger;
    json_t *position; /* its `cameras` has their states by name, also of those that are gone */
    struct waker *waker;
    double speed; /* 0 for no pace */
    int64_t lateness_us;
    int64_t idle_us; /* a camera that is quiet for this long holds nothing back; 0 for never */
};

/* Until all cameras have ended or the waker is stopped. */
enum status merge_run(const struct merge *merge, struct error *error);
