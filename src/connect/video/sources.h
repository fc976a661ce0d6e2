/* The kinds of source that keep s_tracks, s_frames and s_index. */
#pragma once

#include "connect/source.h"

/* Recordings, which it scans as detect() does. */
extern const struct source_def video_source;

/* Live cameras, in connect/camera. Their position has this member. */
extern const struct source_def camera_source;
#define LIVE_POSITION_KEY "live"

/* Tells zones and the roster of the cameras that a source had before a restart, even if it has
 * ended. `position` may be NULL, or that of another kind of source. False when out of memory. */
bool cameras_recall(const char *source, const char *position, struct site *site,
                    struct live_parts *live);

/* Files of rows that detect(), or another tracker, has already made. */
extern const struct source_def detections_source;
