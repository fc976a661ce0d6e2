/* Decodes one run of a camera's packets, as far as is needed for a picture in each slot of time. */
#pragma once

#include "vision/live/shedding.h"
#include "vision/video/decoder.h"
#include "vision/video/picture_maker.h"

enum {
    CLAIMED_SLOTS = 8,
};

struct live_decoder {
    struct video_decoder decoder;
    struct picture_maker maker;
    bool intra_only;
    bool empty;                     /* nothing was sent since the last reset */
    int64_t slot_us;                /* 0 for a picture of every frame */
    int64_t claimed[CLAIMED_SLOTS]; /* a ring of the slots that have a packet in the decoder */
    size_t claims;
    int64_t latest_us; /* the greatest stamp that was sent */
    int barren;        /* packets that should have given a frame, since the last that did */
};

/* Borrows `camera`. */
enum status live_decoder_create(const char *camera, const AVCodecParameters *codec, int64_t slot_us,
                                struct live_decoder **created, struct error *error);
void live_decoder_destroy(struct live_decoder *live);

/* A NULL packet asks for the
 * frames that are still held, and a reset must follow. */
void live_decoder_send(struct live_decoder *live, const AVPacket *packet, enum shed_level level);

/* Gives the time of the next frame, if one is ready. Take them all before the next packet. */
bool live_decoder_receive(struct live_decoder *live, int64_t *time_us);

/* Of the frame just received. The caller releases it. */
enum status live_decoder_picture(struct live_decoder *live, struct picture *picture,
                                 struct error *error);

/* The next packet is a key. */
void live_decoder_reset(struct live_decoder *live);
