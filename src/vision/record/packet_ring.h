/* A camera's latest packets. They are numbered, so that a writer can keep its place among them. */
#pragma once

#include <libavcodec/avcodec.h>
#include <stdbool.h>

/* Times are those of the packets. Each packet's `opaque_ref` holds the codec of its run. */
struct packet_list {
    AVPacket **items;
    size_t count, capacity;
};

/* All zeros is empty. */
struct packet_ring {
    struct packet_list list;
    int64_t first_number;
    int64_t bytes;
};

/* For `opaque_ref`. NULL when out of memory. */
AVBufferRef *run_codec_create(const AVCodecParameters *codec);

static inline const AVCodecParameters *packet_codec(const AVPacket *packet)
{
    return (const AVCodecParameters *)packet->opaque_ref->data;
}

static inline bool packet_is_key(const AVPacket *packet)
{
    return (packet->flags & AV_PKT_FLAG_KEY) != 0;
}

/* If memory runs out, the ring is emptied, so that the loss shows as a gap in the numbers. */
void packet_ring_add(struct packet_ring *ring, const AVPacket *packet, AVBufferRef *codec);

/* Forgets what neither a frame from `from_us` on nor a packet from `from_number` on needs; and then
 * whatever it must, to come under `max_bytes`. */
void packet_ring_trim(struct packet_ring *ring, int64_t from_us, int64_t from_number,
                      int64_t max_bytes);

/* These add references, and are false when out of memory. The second gives what is needed to decode
 * the frames in that time, as far as the ring has them, starting with a key frame. */
bool packet_ring_copy_from(const struct packet_ring *ring, int64_t number, struct packet_list *to);
bool packet_ring_copy_span(const struct packet_ring *ring, int64_t from_us, int64_t to_us,
                           struct packet_list *to);

/* The time of the first frame that can be decoded; INT64_MAX if there is none. */
int64_t packet_ring_start(const struct packet_ring *ring);

void packet_list_free(struct packet_list *list);
