/* Holds packets back until a picture that needs them is wanted, and forgets them once a key frame
 * makes them needless. So a stretch with no wanted picture costs only its reading. */
#pragma once

#include "vision/video/damage_log.h"
#include "vision/video/decoder.h"

struct decode_job {
    AVPacket *packet;
    struct frame_place place; /* number 0 if it is not shown */
    bool key, gradual;
    bool fresh_start; /* a key, and no frame that needs what came before it is wanted */
    bool skippable;   /* need not be decoded if no other frame refers to it */
};

struct decode_listener {
    /* May take the frame's buffers. */
    enum status (*on_frame)(void *context, int64_t number, AVFrame *frame, struct error *error);
    void (*on_damage)(void *context, struct frame_place place);
    void *context;
};

struct lazy_decoder {
    struct video_decoder decoder;
    struct decode_listener listener;
    const struct monitor *monitor;
    struct decode_job *held;
    size_t held_count, held_capacity;
    int64_t held_bytes;
    bool has_decoded; /* some frame, ever */
    bool started;     /* a key has come since the last reset */
};

/* `lazy` must not move afterwards. Close it even on failure. */
enum status lazy_decoder_open(struct lazy_decoder *lazy, const struct container *container,
                              struct decode_listener listener, struct error *error);
void lazy_decoder_close(struct lazy_decoder *lazy);

/* Takes the job's packet. If `urgent`, decodes it and all that is held. */
enum status lazy_decoder_add(struct lazy_decoder *lazy, struct decode_job job, bool urgent,
                             struct error *error);

/* After the last packet: gives the frames that the decoder still has. */
enum status lazy_decoder_drain(struct lazy_decoder *lazy, struct error *error);

/* For a seek. Parameter sets already seen are kept. */
void lazy_decoder_reset(struct lazy_decoder *lazy);
