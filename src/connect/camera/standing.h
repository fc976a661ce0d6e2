/* The watermark of several live cameras. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct standing {
    int priority;
    int64_t latency_us;
    int64_t floor_us; /* no frame that it is going to give is earlier */
    int64_t last_us;  /* of its latest frame that was stored */
};

/* Frames that are still being looked at past their goal are given up for the sake of cameras that
 * meet theirs, if those are more important or no fewer. When most are behind, that would throw away
 * nearly all the work that is done, so they are waited for until they have shed enough. */
int64_t standings_watermark(const struct standing *cameras, size_t count, int64_t now_us);
