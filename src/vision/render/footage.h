/* A camera's recordings over some time, and the objects that were tracked in them. */
#pragma once

#include "vision/scan/scan_set.h"

/* Part of one recording. */
struct stretch {
    struct video_inputs inputs; /* of one */
    int64_t origin_us;          /* the camera's time at the recording's first frame */
    int64_t from_us, to_us;     /* within the recording; both are included */
    int held_file; /* the descriptor of a recording that has no name, which it owns; or -1 */
};

struct footage_object {
    int64_t ts_us;
    int64_t track_id;
    struct box box;
    const char *label; /* lasts until the footage is freed */
};

/* All zeros is empty. */
struct footage {
    struct stretch *stretches; /* in order of time */
    size_t stretch_count, stretch_capacity;
    struct footage_object *objects; /* in order of time */
    size_t object_count, object_capacity;
    struct text_list labels;

    int64_t rounding_us; /* the most that a recording's times differ from the objects' */

    /* How it was scanned. */
    double fps;
    bool seeks_by_stamps;     /* and not by counting packets, which can give other times; see
                                 video_options */
    char *model, *label_file; /* NULL for the default */
    enum scan_device device;
};

/* Drops the stretches, and takes the way of scanning from `options`. The objects stay. */
enum status footage_start(struct footage *footage, const struct scan_options *options,
                          struct error *error);

/* Copies `input`. */
enum status footage_add_stretch(struct footage *footage, const struct video_input *input,
                                int64_t origin_us, struct scan_bounds time_us, struct error *error);

/* Copies the label, which is `label_length` long. False when out of memory. */
bool footage_add_object(struct footage *footage, struct footage_object object, size_t label_length);

/* The index of the first object at or after a time. */
size_t footage_find(const struct footage *footage, int64_t ts_us);

/* The camera's time of a stretch's frame. */
int64_t footage_frame_time(const struct footage *footage, const struct stretch *stretch,
                           int64_t time_us);

void footage_forget_before(struct footage *footage, int64_t ts_us);
void footage_free(struct footage *footage);

/* A camera's time as SQL prints it, for messages and names. */
struct time_text {
    char text[48];
};
struct time_text footage_time_text(int64_t ts_us);
