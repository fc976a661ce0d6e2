/* What a camera has sent and no worker has taken yet. Its owner does the locking. */
#pragma once

#include "vision/live/live_decoder.h"

enum arrival_kind {
    ARRIVAL_BEGIN,
    ARRIVAL_PACKET,
    ARRIVAL_END,
};

struct arrival {
    struct arrival *next;
    enum arrival_kind kind;
    struct live_decoder *decoder; /* of the run that begins */
    AVPacket *packet;             /* NULL once it has been dropped */
    int64_t pts, dts;
    bool key, corrupt;
    int64_t arrived_us;
    int64_t paced_us; /* when it would have come, were the camera's bursts spread out */
    /* The frames after it that found no room, and the last one's time. */
    int64_t crowded_out, crowded_until_us;
};

/* Zero it to start. */
struct inbox {
    struct arrival *first, *last;
    size_t count, bytes;
    int64_t newest_dts, paced_us;
};

/* Takes `decoder`, which is NULL for an end. False if there is no room. */
bool inbox_add_mark(struct inbox *inbox, enum arrival_kind kind, struct live_decoder *decoder,
                    int64_t now_us);

/* A packet that finds no room is dropped, but keeps its place as a frame that was shed. */
void inbox_add_packet(struct inbox *inbox, const AVPacket *packet, int64_t now_us);

/* Drops the packets from before `paced_us`, and those that depend on them. */
void inbox_drop_before(struct inbox *inbox, int64_t paced_us);

/* A list of the first `most`, not counting those that were dropped. */
struct arrival *inbox_take(struct inbox *inbox, size_t most);

/* Frees one, and gives the next. */
struct arrival *arrival_free(struct arrival *arrival);
void inbox_free(struct inbox *inbox);
