/* Turns one camera's frames into rows of its source and of that's companions. */
#pragma once

#include "connect/video/camera_list.h"
#include "connect/video/frame_log.h"
#include "connect/video/track_log.h"
#include "sql/zones/zones.h"
#include "vision/scan/scan_set.h"

struct played_frame {
    struct scan_frame scan; /* with the camera's `number`, `time_us` and `ts_us` */
    int64_t id_offset;      /* to add to its track ids */
    const char *file;       /* NULL if it is in none */
    int64_t file_us;
    bool opens_recording;
};

/* Zero it, and set the first three and the two logs' `camera`, to start. */
struct camera_log {
    const struct camera_list *list;
    size_t number; /* in the list */
    struct site *site;
    struct picture_size picture; /* of its latest frame, for zones */
    struct frame_log frames;
    struct track_log tracks;
    struct logged_object *objects;
    size_t object_capacity;
};

void camera_log_add(struct camera_log *log, struct ledger *ledger,
                    const struct played_frame *played);

/* No track carries on past the last frame. */
void camera_log_break(struct camera_log *log, struct ledger *ledger);
void camera_log_free(struct camera_log *log);
