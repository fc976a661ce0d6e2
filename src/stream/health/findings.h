/* What the files behind stream/health.h share. */
#pragma once

#include "db/room.h"

#include <jansson.h>

struct runtime;

/* An object with the lists "cameras", "sources", "views", "sinks" and "rules", and all else that
 * the engine knows. It takes the engine's lock. `runtime` is NULL if there are no streams, and
 * `worker` may be. NULL when out of memory. */
json_t *survey_streams(struct runtime *runtime, struct db_worker *worker);

/* Fills in what needs no lock of the engine's, and so is never out of date. */
void survey_live_parts(const struct runtime *runtime, json_t *findings);

/* Text without credentials, in valid UTF-8; null if it is NULL or empty. */
json_t *shown_text(const char *text);

/* A number; null if it is negative, which stands for unknown. */
json_t *known_count(int64_t count);

enum engine_state {
    ENGINE_READY,
    ENGINE_BUSY, /* it has kept the survey waiting, but gets on with its work */
    ENGINE_STUCK,
};

struct circumstances {
    struct db_room_status room;
    enum engine_state engine;
    double waited_seconds; /* by the survey, unless the engine is ready */
};

/* Adds "troubles" to a report that has all else, and gives its "state". */
const char *add_troubles(json_t *report, const struct circumstances *circumstances);
