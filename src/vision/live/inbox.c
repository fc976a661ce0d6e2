#include "vision/live/inbox.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    MAX_BYTES = 32 << 20, /* but one packet always fits */
    MAX_ARRIVALS = 8192,
    /* A burst, such as a segment of HLS, is on time if it is worked off this much faster than it
     * plays. */
    BURST_SPEED = 2,
};

#define MAX_BURST_US (10 * SECOND_US)

static struct arrival *append(struct inbox *inbox, enum arrival_kind kind, int64_t now_us)
{
    struct arrival *arrival = calloc(1, sizeof *arrival);
    if (!arrival)
        return NULL;
    *arrival = (struct arrival){.kind = kind, .arrived_us = now_us, .paced_us = now_us};
    *(inbox->first ? &inbox->last->next : &inbox->first) = arrival;
    inbox->last = arrival;
    inbox->count++;
    return arrival;
}

bool inbox_add_mark(struct inbox *inbox, enum arrival_kind kind, struct live_decoder *decoder,
                    int64_t now_us)
{
    struct arrival *arrival =
        kind == ARRIVAL_END || inbox->count < MAX_ARRIVALS ? append(inbox, kind, now_us) : NULL;
    if (!arrival) {
        live_decoder_destroy(decoder);
        return false;
    }
    arrival->decoder = decoder;
    inbox->paced_us = 0;
    return true;
}

static int64_t pace(struct inbox *inbox, int64_t dts, int64_t now_us)
{
    /* A leap in time is frames that were lost, and takes no work. */
    int64_t step_us = av_clip64(dts - inbox->newest_dts, 0, SECOND_US / 5) / BURST_SPEED;
    inbox->newest_dts = dts;
    inbox->paced_us = av_clip64(inbox->paced_us + step_us, now_us, now_us + MAX_BURST_US);
    return inbox->paced_us;
}

void inbox_add_packet(struct inbox *inbox, const AVPacket *packet, int64_t now_us)
{
    struct arrival *arrival =
        inbox->count < MAX_ARRIVALS ? append(inbox, ARRIVAL_PACKET, now_us) : NULL;
    if (!arrival) {
        if (inbox->first) {
            inbox->last->crowded_out++;
            inbox->last->crowded_until_us = FFMAX(inbox->last->crowded_until_us, packet->pts);
        }
        return;
    }
    arrival->pts = packet->pts;
    arrival->dts = packet->dts == AV_NOPTS_VALUE ? packet->pts : FFMIN(packet->dts, packet->pts);
    arrival->key = packet->flags & AV_PKT_FLAG_KEY;
    arrival->corrupt = packet->flags & AV_PKT_FLAG_CORRUPT;
    arrival->paced_us = pace(inbox, arrival->dts, now_us);
    if (inbox->bytes == 0 || inbox->bytes + (size_t)packet->size <= MAX_BYTES)
        arrival->packet = av_packet_clone(packet);
    if (arrival->packet)
        inbox->bytes += (size_t)packet->size;
}

void inbox_drop_before(struct inbox *inbox, int64_t paced_us)
{
    bool orphaned = false;
    for (struct arrival *arrival = inbox->first; arrival; arrival = arrival->next) {
        orphaned = arrival->paced_us < paced_us ||
                   (orphaned && arrival->kind == ARRIVAL_PACKET && !arrival->key);
        if (!orphaned)
            return;
        if (arrival->packet)
            inbox->bytes -= (size_t)arrival->packet->size;
        av_packet_free(&arrival->packet);
    }
}

struct arrival *inbox_take(struct inbox *inbox, size_t most)
{
    struct arrival *first = inbox->first;
    struct arrival **end = &first;
    for (; *end && most > 0; end = &(*end)->next) {
        inbox->count--;
        if ((*end)->packet) {
            inbox->bytes -= (size_t)(*end)->packet->size;
            most--;
        }
    }
    inbox->first = *end;
    *end = NULL;
    return first;
}

struct arrival *arrival_free(struct arrival *arrival)
{
    struct arrival *next = arrival->next;
    av_packet_free(&arrival->packet);
    live_decoder_destroy(arrival->decoder);
    free(arrival);
    return next;
}

void inbox_free(struct inbox *inbox)
{
    while (inbox->first)
        inbox->first = arrival_free(inbox->first);
}
