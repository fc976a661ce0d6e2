/* A thread that takes packets as they come, for a reader who plays them by the clock and must
 * still know when they came. */
#pragma once

#include "vision/link/link.h"

struct read_ahead;

struct packet_supply {
    bool (*read)(void *context, AVPacket *packet, struct fault *fault);
    void *context;
};

/* NULL on failure. */
struct read_ahead *read_ahead_start(struct packet_supply supply);

/* Gives the supply's fault after its last packet. `arrival_us` is by the monotonic clock. */
bool read_ahead_take(struct read_ahead *ahead, AVPacket *packet, int64_t *arrival_us,
                     struct fault *fault);

/* First make the supply fail. `ahead` may be NULL. */
void read_ahead_stop(struct read_ahead *ahead);
