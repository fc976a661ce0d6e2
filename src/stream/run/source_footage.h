/* Finds a camera's recordings and objects in the streams of its video source. */
#pragma once

#include "sql/pictures/pictures.h"

struct runtime;
struct streams;

struct footage_sources source_footage_of(struct runtime *runtime);

/* ---- For any thread. These read what is committed. ---- */

/* Sets `*known` if a source has the camera, also if it then fails. */
enum status source_footage_find(struct streams *streams, const struct footage_wish *wish,
                                struct footage *footage, bool *known, struct error *error);

struct camera_reach {
    bool is_live;
    int64_t latest_us; /* of its stored frames; INT64_MIN if none is at or after the time given */
};

enum status source_footage_reach(struct streams *streams, const char *camera, int64_t from_us,
                                 struct camera_reach *reach, struct error *error);
