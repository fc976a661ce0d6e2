/* Cuts what a camera sends into runs. A run starts with a key frame, and has one codec, one size
 * and times that follow on. */
#pragma once

#include "connect/camera/feed.h"

enum {
    REMEMBERED_KEYS = 64,
};

/* What outlasts a connection. Zero it, and set `feed`, to start. */
struct feed_memory {
    struct feed *feed;
    int64_t last_us;                /* the latest time that a packet was given; 0 for none */
    bool has_played;                /* the last connection started a run */
    uint32_t keys[REMEMBERED_KEYS]; /* a ring of sums of the key frames that a playlist gave */
    size_t key_count;
};

/* Reads `link` until that fails, and says why. */
void feed_play(struct feed_memory *memory, struct link *link, struct fault *fault);
