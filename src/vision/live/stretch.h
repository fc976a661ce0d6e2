/* The packets since a key frame, kept so that a camera that has dozed through them can still decode
 * them; and whether their sizes hint that something has begun to move. */
#pragma once

#include <libavcodec/packet.h>
#include <stdbool.h>

enum {
    STRETCH_MAX_PACKETS = 256,
};

/* Zero it to start. */
struct stretch {
    AVPacket *packets[STRETCH_MAX_PACKETS];
    size_t count, bytes;
    bool whole;                           /* it starts with a key, and lacks none since */
    bool stirred;                         /* something moved during it */
    int still_sizes[STRETCH_MAX_PACKETS]; /* the most lately, where nothing moved */
    size_t still_count;
};

/* The next packet is a key. */
void stretch_restart(struct stretch *stretch);

/* Takes a reference. False, and nothing is lost, if it has no room or is not whole. */
bool stretch_add(struct stretch *stretch, const AVPacket *packet);

/* Whether the latest packets are clearly larger than a still scene's were at that place. */
bool stretch_swells(const struct stretch *stretch);

/* Frees the packets, and is not whole until it restarts. */
void stretch_clear(struct stretch *stretch);
