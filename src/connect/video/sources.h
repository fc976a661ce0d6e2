/* The two kinds of source that keep s_tracks, s_frames and s_index. */
#pragma once

#include "connect/source.h"

/* Recordings, which it scans as detect() does. */
extern const struct source_def video_source;

/* Files of rows that detect(), or another tracker, has already made. */
extern const struct source_def detections_source;
