/* A video decoder on the calling thread, which notices damage however the codec reports it. */
#pragma once

#include "vision/video/container.h"

#include <libavcodec/avcodec.h>

struct video_decoder {
    const char *path;
    AVCodecContext *context;
    AVFrame *frame;
    bool failed;                       /* since the last video_decoder_send began */
    int refused_width, refused_height; /* a picture past the limits, or 0 */
};

/* `decoder` must not move afterwards. Close it even on failure. */
enum status video_decoder_open(struct video_decoder *decoder, const struct container *container,
                               struct error *error);
/* The same for a camera, which is called `name`. It holds no frame longer than it must. */
enum status video_decoder_open_live(struct video_decoder *decoder, const char *name,
                                    const AVCodecParameters *parameters, struct error *error);
void video_decoder_close(struct video_decoder *decoder);

/* Sends a packet, or NULL to have the frames still held. Receive them all before the next. */
void video_decoder_send(struct video_decoder *decoder, const AVPacket *packet, enum AVDiscard skip);

/* Puts the next frame in `decoder->frame`, with the pts of its packet. False if none is ready. */
bool video_decoder_receive(struct video_decoder *decoder);

/* Whether parts of the frame just received were made up. */
bool video_decoder_frame_damaged(const struct video_decoder *decoder);

/* An error if the stream has asked for a picture past the limits. */
enum status video_decoder_check_size(const struct video_decoder *decoder, struct error *error);
