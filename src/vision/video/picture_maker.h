/* From FFmpeg's frames to pictures, converting only what is not 8-bit planar YUV already. */
#pragma once

#include "base/error.h"
#include "vision/video/picture.h"

#include <libavformat/avformat.h>
#include <libswscale/swscale.h>

struct picture_maker {
    const char *path;
    /* What the container says, which overrides the codec. */
    AVRational pixel_aspect;
    bool has_orientation;
    struct orientation orientation;
    uint32_t crop_top, crop_bottom, crop_left, crop_right;
    bool is_jpeg;
    struct SwsContext *converter;
};

/* Borrows `path`. */
struct picture_maker picture_maker_for(const char *path, const AVStream *stream);
struct picture_maker picture_maker_for_codec(const char *path, const AVCodecParameters *codec);
void picture_maker_close(struct picture_maker *maker);

/* Leaves `frame` to be unreferenced. */
enum status picture_make(struct picture_maker *maker, AVFrame *frame, struct picture *picture,
                         struct error *error);
