/* A named time zone, as the stretches of time between its changes of clocks. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Times are microseconds since 1970, in UTC. Adding an offset gives the wall clock. */
struct zone_era {
    int64_t from, until; /* INT64_MIN and INT64_MAX where there is no change */
    int64_t offset, offset_before;
};

/* All zeros is UTC. For one thread at a time. */
struct zone {
    void *calendar;
    struct zone_era era; /* the last one asked for */
};

enum status zone_open(struct zone *zone, const char *name, size_t length, struct error *error);
void zone_close(struct zone *zone);

struct zone_era zone_era_at(struct zone *zone, int64_t time_us);
