/* Gives each track of a live camera its attributes at its first row, from the looks that are at
 * hand by then. */
#pragma once

#include "vision/scan/attribute_pass.h"

enum {
    LIVE_VIEWS = 4,
};

/* Zero it, and set the first two, to start. */
struct live_attributes {
    struct meter_list meters;
    const struct text_list *labels;

    struct video_frame looks[LIVE_VIEWS]; /* the latest, oldest first */
    size_t look_count;
    struct track_table tracks;
    struct attribute_value *values;
    size_t value_capacity;
};

/* Shares a picture that the detector has seen. */
void live_attributes_offer(struct live_attributes *attributes, int64_t time_us,
                           const struct picture *picture, int64_t hold_us);

/* Sets `attributes->values` for the frame that `analysis` has just described. */
enum status live_attributes_give(struct live_attributes *attributes, struct analysis *analysis,
                                 const struct analysed_frame *frame, struct error *error);

/* For a new run. It leaves nothing to free. */
void live_attributes_clear(struct live_attributes *attributes);
