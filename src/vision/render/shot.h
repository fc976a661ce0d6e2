/* Snapshots, crops and clips of footage. */
#pragma once

#include "vision/render/darkroom.h"
#include "vision/render/marks.h"

/* A time may have been rounded, or be just past the end of a track. */
#define SHOT_SLACK_US (SECOND_US / 5)

#define SHOT_MAX_CLIP_US (600 * SECOND_US)

enum shot_kind {
    SHOT_SNAPSHOT, /* the footage's first frame; by track ids, the nearest that has one of them */
    SHOT_CROP,     /* the subjects in that frame */
    SHOT_CLIP,     /* all of its frames */
};

struct shot {
    enum shot_kind kind;
    const char *camera; /* for messages */
    int64_t ts_us;      /* that was asked for */
    struct marks marks;
    bool blur;
    int max_width; /* of a snapshot or a clip, which is never enlarged; 0 for the frame's */
    double margin; /* of a crop: a share of the subjects' width and height, on each side */
};

/* The footage must have a stretch. If there are subjects, one of them must be in the shot. */
enum status shot_take(struct darkroom *room, const struct shot *shot, const struct footage *footage,
                      struct print_target target, struct error *error);
