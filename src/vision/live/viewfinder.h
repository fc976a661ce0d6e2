/* A camera's latest frame, with its picture, for whoever is watching. Pictures are kept only while
 * someone asks, and wait for their rows, so that the boxes are the ones that are stored. */
#pragma once

#include "vision/scan/analysis.h"
#include "vision/scan/scan_set.h"

struct viewfinder;

/* NULL when out of memory. */
struct viewfinder *viewfinder_create(int64_t look_ahead_us);

/* Each hold, like the creator's, ends with a release. Both are safe from any thread. */
void viewfinder_hold(struct viewfinder *finder);
void viewfinder_release(struct viewfinder *finder);

/* ---- For the worker that has the camera ---- */

/* Shares the picture, if it is wanted. */
void viewfinder_offer(struct viewfinder *finder, int64_t time_us, const struct picture *picture);

/* With each frame, as `analysis` has just described it. */
void viewfinder_show(struct viewfinder *finder, struct analysis *analysis,
                     const struct scan_frame *frame);

/* At the end of a run. Whoever waits for a picture gives up. */
void viewfinder_darken(struct viewfinder *finder);

/* ---- For any thread ---- */

/* The JSON of the frame, for the caller to free; NULL if no picture comes within a few seconds. */
enum status viewfinder_read(struct viewfinder *finder, int max_width, char **json,
                            struct error *error);
