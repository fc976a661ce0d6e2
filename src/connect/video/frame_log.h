/* Turns one camera's frames into its rows of s_frames and s_index. */
#pragma once

#include "connect/video/ledger.h"

enum {
    SPAN_MAX_FRAMES = 128,
};

struct logged_object {
    int64_t track_id; /* 0 if it has none */
    bool has_id;
    const char *label; /* from ledger_label */
};

struct logged_frame {
    int64_t number, ts_us;
    double seconds, file_seconds; /* NaN if unknown */
    int width, height;            /* 0 if unknown */
    const char *file;
    struct logged_object *objects; /* sorted in place */
    size_t object_count;
};

/* Zero it, and set `camera`, to start. */
struct frame_log {
    const char *camera; /* borrowed */
    bool started;
    int64_t last_number, last_us;

    /* The open span, which ends with the last frame. There is none without objects. */
    struct logged_object *objects;
    size_t object_count, object_capacity;
    const char **labels; /* the distinct ones, in order, with NULL first */
    size_t label_count, label_capacity;
    int64_t times_us[SPAN_MAX_FRAMES];
    size_t frame_count;
};

void frame_log_add(struct frame_log *log, struct ledger *ledger, const struct logged_frame *frame);

/* Writes the open span, since no frame will follow soon. */
void frame_log_pause(struct frame_log *log, struct ledger *ledger, int64_t now_us);

/* The earlier of `time_us` and the start of the open span. */
int64_t frame_log_open_from(const struct frame_log *log, int64_t time_us);

/* NULL when out of memory. */
json_t *frame_log_save(const struct frame_log *log);
bool frame_log_load(struct frame_log *log, struct ledger *ledger, json_t *saved);
void frame_log_free(struct frame_log *log);
