/* The options of a live source that say how much of its cameras' past is kept. */
#pragma once

#include "connect/source.h"
#include "vision/record/archive.h"

extern const struct option_def recording_option_defs[];

/* For one of the source's `camera_count` cameras. */
enum status recording_open(const struct source_spec *spec, const char *camera, size_t camera_count,
                           struct recorder **recorder, struct error *error);
