#include "vision/live/stretch.h"

#include <libavutil/macros.h>

enum {
    MAX_BYTES = 8 << 20,
    COMPARED_PACKETS = 3,
    SWELL_BYTES = 300, /* where a still frame costs next to nothing, a share alone means little */
};

#define SWELL_SHARE 1.5
/* At a constant bit rate, sizes swing with no cause in the picture. */
#define FADING 0.97

void stretch_restart(struct stretch *stretch)
{
    if (stretch->whole && !stretch->stirred) {
        stretch->still_count = stretch->count;
        for (size_t i = 0; i < stretch->count; i++)
            stretch->still_sizes[i] =
                FFMAX(stretch->packets[i]->size, (int)(stretch->still_sizes[i] * FADING));
    }
    stretch_clear(stretch);
    stretch->whole = true;
    stretch->stirred = false;
}

bool stretch_add(struct stretch *stretch, const AVPacket *packet)
{
    bool fits = stretch->whole && stretch->count < STRETCH_MAX_PACKETS &&
                stretch->bytes + (size_t)packet->size <= MAX_BYTES;
    AVPacket *copy = fits ? av_packet_clone(packet) : NULL;
    if (!copy)
        return false;
    stretch->packets[stretch->count++] = copy;
    stretch->bytes += (size_t)copy->size;
    return true;
}

bool stretch_swells(const struct stretch *stretch)
{
    if (stretch->count <= COMPARED_PACKETS || stretch->count > stretch->still_count)
        return false;
    double now = 0;
    double usual = 0;
    for (size_t i = stretch->count - COMPARED_PACKETS; i < stretch->count; i++) {
        now += stretch->packets[i]->size;
        usual += stretch->still_sizes[i];
    }
    return now > SWELL_SHARE * usual + SWELL_BYTES;
}

void stretch_clear(struct stretch *stretch)
{
    while (stretch->count > 0)
        av_packet_free(&stretch->packets[--stretch->count]);
    stretch->bytes = 0;
    stretch->whole = false;
}
