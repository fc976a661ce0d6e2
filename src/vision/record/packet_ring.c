#include "vision/record/packet_ring.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static void free_codec(void *opaque, uint8_t *data)
{
    (void)opaque;
    AVCodecParameters *codec = (AVCodecParameters *)data;
    avcodec_parameters_free(&codec);
}

AVBufferRef *run_codec_create(const AVCodecParameters *codec)
{
    AVCodecParameters *copy = avcodec_parameters_alloc();
    AVBufferRef *held = copy && avcodec_parameters_copy(copy, codec) >= 0
                            ? av_buffer_create((uint8_t *)copy, sizeof *copy, free_codec, NULL, 0)
                            : NULL;
    if (!held)
        avcodec_parameters_free(&copy);
    return held;
}

static bool list_add(struct packet_list *list, const AVPacket *packet)
{
    AVPacket *copy = ARRAY_RESERVE(list->items, list->capacity, list->count + 1)
                         ? av_packet_clone(packet)
                         : NULL;
    if (copy)
        list->items[list->count++] = copy;
    return copy != NULL;
}

void packet_list_free(struct packet_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        av_packet_free(&list->items[i]);
    free((void *)list->items);
    *list = (struct packet_list){0};
}

/* Counts the bookkeeping too, or a flood of empty packets would have no bound. */
static int64_t weight(const AVPacket *packet)
{
    return packet->size + 256;
}

static void forget_first(struct packet_ring *ring, size_t count)
{
    struct packet_list *list = &ring->list;
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        ring->bytes -= weight(list->items[i]);
        av_packet_free(&list->items[i]);
    }
    list->count -= count;
    memmove((void *)list->items, (void *)(list->items + count), list->count * sizeof *list->items);
    ring->first_number += (int64_t)count;
}

void packet_ring_add(struct packet_ring *ring, const AVPacket *packet, AVBufferRef *codec)
{
    if (list_add(&ring->list, packet)) {
        AVPacket *added = ring->list.items[ring->list.count - 1];
        ring->bytes += weight(added);
        if (av_buffer_replace(&added->opaque_ref, codec) >= 0)
            return;
    }
    forget_first(ring, ring->list.count);
    ring->first_number++;
}

/* The last key frame at or before that time, else the first, else the end. */
static size_t find_key(const struct packet_list *list, int64_t time_us)
{
    size_t found = list->count;
    for (size_t i = 0; i < list->count; i++) {
        if (!packet_is_key(list->items[i]))
            continue;
        if (list->items[i]->pts > time_us)
            return found < list->count ? found : i;
        found = i;
    }
    return found;
}

void packet_ring_trim(struct packet_ring *ring, int64_t from_us, int64_t from_number,
                      int64_t max_bytes)
{
    size_t count = find_key(&ring->list, from_us);
    if (from_number - ring->first_number < (int64_t)count)
        count = from_number > ring->first_number ? (size_t)(from_number - ring->first_number) : 0;
    forget_first(ring, count);
    count = 0;
    for (int64_t bytes = ring->bytes; bytes > max_bytes && count + 1 < ring->list.count; count++)
        bytes -= weight(ring->list.items[count]);
    forget_first(ring, count);
}

bool packet_ring_copy_from(const struct packet_ring *ring, int64_t number, struct packet_list *to)
{
    size_t first = number > ring->first_number ? (size_t)(number - ring->first_number) : 0;
    for (size_t i = first; i < ring->list.count; i++)
        if (!list_add(to, ring->list.items[i]))
            return false;
    return true;
}

bool packet_ring_copy_span(const struct packet_ring *ring, int64_t from_us, int64_t to_us,
                           struct packet_list *to)
{
    const struct packet_list *list = &ring->list;
    size_t end = list->count;
    while (end > 0 && list->items[end - 1]->pts > to_us)
        end--;
    for (size_t i = find_key(list, from_us); i < end; i++)
        if (!list_add(to, list->items[i]))
            return false;
    return true;
}

int64_t packet_ring_start(const struct packet_ring *ring)
{
    size_t first = find_key(&ring->list, INT64_MIN);
    return first < ring->list.count ? ring->list.items[first]->pts : INT64_MAX;
}
