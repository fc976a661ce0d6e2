/* From decoded frames to frames with their objects: gate, detect, track, and hold back. */
#pragma once

#include "vision/detect/detector.h"
#include "vision/gate/regions.h"
#include "vision/video/reader.h"

struct analysis_settings {
    const struct model *model;
    bool exact;
    const bool *wanted_labels;     /* one for each of the model's classes; NULL for all */
    const struct regions *regions; /* to look near; NULL or none for the whole picture */
    bool live;                     /* rows are asked for sooner than a file's would be */
    int64_t look_ahead_us;         /* that is, this long after their frames */
    int64_t last_id;               /* track ids count on from it */
};

struct analysed_frame {
    int64_t number, time_us;
    int width, height;
    const struct tracked_object *objects;
    size_t object_count;
    const int64_t *hidden_ids; /* see struct tracker */
    size_t hidden_count;
};

struct analysis;

/* Borrows what the settings point to. NULL when out of memory. */
struct analysis *analysis_create(const struct analysis_settings *settings);
void analysis_destroy(struct analysis *analysis);

/* Takes the frame's picture, also on failure. */
enum status analysis_push(struct analysis *analysis, struct video_frame *frame,
                          struct error *error);
/* Whether the detector ran on the latest picture. */
bool analysis_looked(const struct analysis *analysis);
enum status analysis_finish(struct analysis *analysis, struct error *error);

/* Gives the next frame whose rows are final, if there is one; valid until the next call. */
enum status analysis_pull(struct analysis *analysis, struct analysed_frame *frame, bool *found,
                          struct error *error);

/* ---- For a live camera, whose owner holds the frames and says when their rows are due ---- */

enum glance {
    GLANCE_QUIET,
    GLANCE_LOOKED,
    GLANCE_PASSED_OVER, /* a look was due, but not allowed */
};

/* Times must rise. `detector` is only working memory, which analyses may share by turns; without
 * one, no look is allowed. */
enum status analysis_see(struct analysis *analysis, int64_t time_us, const struct picture *picture,
                         struct detector *detector, enum glance *glance, struct error *error);

/* Whether tracks can carry over to a picture of those proportions. */
bool analysis_fits(const struct analysis *analysis, const struct picture *picture);

/* See gate_is_still and gate_notices. */
bool analysis_is_still(const struct analysis *analysis);
enum status analysis_notices(struct analysis *analysis, const struct picture *picture,
                             bool *changed, struct error *error);

/* Gives a frame of that time and size its rows, valid until the next call. Times must rise. */
enum status analysis_describe(struct analysis *analysis, struct analysed_frame *frame,
                              struct error *error);

/* The same for any time near the last that was described, but only of tracks that have had rows,
 * and with no effect on later ones. */
enum status analysis_preview(struct analysis *analysis, struct analysed_frame *frame,
                             struct error *error);

int64_t analysis_last_id(const struct analysis *analysis);
