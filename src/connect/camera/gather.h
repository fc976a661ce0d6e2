/* Gathers what a source's live cameras have ready into commits, and moves its watermark. */
#pragma once

#include "connect/camera/live_camera.h"

struct gathering {
    struct live_context *context;
    struct live_camera *cameras;
    size_t camera_count;
    struct camera_memories *memories;
    struct waker *stop; /* stop the context's `news` with it */
};

/* Starts the cameras, and runs until it is stopped. */
enum status gather_run(const struct gathering *gathering, struct error *error);
