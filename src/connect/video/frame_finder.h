/* Finds the frames in rows of detections, and gives each to its camera's log. */
#pragma once

#include "connect/video/frame_log.h"

struct frame_finder {
    json_t *numbers; /* of the cameras, by name */
    struct frame_log *logs;
    size_t log_count, log_capacity;
    struct found_row *rows;
    size_t row_capacity;
    struct logged_object *objects;
    size_t object_capacity;
};

/* `saved` may be NULL. Close it after a failure too. */
enum status frame_finder_open(struct frame_finder *finder, struct ledger *ledger, json_t *saved,
                              struct error *error);
void frame_finder_close(struct frame_finder *finder);

/* Reads the ledger's rows, which are in order of time and hold whole frames. With `last`, no more
 * will come. */
enum status frame_finder_add(struct frame_finder *finder, struct ledger *ledger, bool last,
                             struct error *error);

/* NULL when out of memory. */
json_t *frame_finder_save(const struct frame_finder *finder);
