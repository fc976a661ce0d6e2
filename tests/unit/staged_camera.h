/* A camera for tests: a clip that is encoded once and played in a loop, and a tally of what a watch
 * makes of it. In each loop the scene is still, and then a red figure walks across. */
#pragma once

#include "base/clock.h"
#include "vision/live/watch.h"

#include <cmocka.h>
#include <stdlib.h>

enum {
    CLIP_FPS = 20,
    CLIP_FRAMES = 10 * CLIP_FPS,
    WALK_FROM = 5 * CLIP_FPS + 7,
    WALK_UNTIL = 9 * CLIP_FPS,
};

#define FRAME_US (SECOND_US / CLIP_FPS)
#define CLIP_US (CLIP_FRAMES * FRAME_US)
#define EPOCH_US INT64_C(1800000000000000)

struct clip {
    AVCodecParameters *codec;
    AVPacket *packets[CLIP_FRAMES]; /* stamped in frames */
};

struct clip_style {
    enum AVCodecID codec;
    int width, height;
    int b_frames, key_every;
    bool padded; /* to a constant bit rate, so that sizes tell nothing */
};

/* In shares of the picture. It has no area while nobody is there. */
static inline struct box walker_at(int64_t frame)
{
    float done = (float)(frame % CLIP_FRAMES - WALK_FROM) / (WALK_UNTIL - WALK_FROM);
    return done < 0 || done >= 1 ? (struct box){0} : (struct box){0.8F * done, 0.3F, 0.14F, 0.4F};
}

static inline void paint_frame(AVFrame *frame)
{
    const uint8_t red[] = {76, 85, 255};
    struct box box = walker_at(frame->pts);
    for (int p = 0; p < 3; p++) {
        int width = frame->width >> (p > 0);
        int height = frame->height >> (p > 0);
        struct box at = box_scaled(box, (float)width, (float)height);
        for (int y = 0; y < height; y++) {
            uint8_t *row = frame->data[p] + y * frame->linesize[p];
            memset(row, 128, (size_t)width);
            if ((float)y >= at.y && (float)y < at.y + at.h)
                memset(row + (int)at.x, red[p], (size_t)at.w);
        }
    }
}

static inline struct clip *clip_make(struct clip_style style)
{
    struct clip *clip = calloc(1, sizeof *clip);
    AVCodecContext *encoder = avcodec_alloc_context3(avcodec_find_encoder(style.codec));
    AVFrame *frame = av_frame_alloc();
    frame->width = encoder->width = style.width;
    frame->height = encoder->height = style.height;
    frame->format = encoder->pix_fmt = AV_PIX_FMT_YUV420P;
    if (style.codec == AV_CODEC_ID_MJPEG)
        frame->color_range = encoder->color_range = AVCOL_RANGE_JPEG;
    encoder->time_base = (AVRational){1, CLIP_FPS};
    encoder->max_b_frames = style.b_frames;
    encoder->gop_size = style.key_every;
    encoder->qmin = encoder->qmax = 4;
    encoder->thread_count = 1;
    assert_int_equal(avcodec_open2(encoder, NULL, NULL), 0);
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    for (int sent = 0, count = 0; count < CLIP_FRAMES;) {
        AVPacket *packet = av_packet_alloc();
        while (avcodec_receive_packet(encoder, packet) == AVERROR(EAGAIN)) {
            assert_int_equal(av_frame_make_writable(frame), 0);
            frame->pts = sent++;
            paint_frame(frame);
            assert_int_equal(avcodec_send_frame(encoder, sent <= CLIP_FRAMES ? frame : NULL), 0);
        }
        int size = packet->size;
        if (style.padded && size < 4000 && av_grow_packet(packet, 4000 - size) == 0)
            memset(packet->data + size, 0, (size_t)(4000 - size));
        clip->packets[count++] = packet;
    }
    clip->codec = avcodec_parameters_alloc();
    avcodec_parameters_from_context(clip->codec, encoder);
    av_frame_free(&frame);
    avcodec_free_context(&encoder);
    return clip;
}

static inline void clip_free(struct clip *clip)
{
    for (int i = 0; i < CLIP_FRAMES; i++)
        av_packet_free(&clip->packets[i]);
    avcodec_parameters_free(&clip->codec);
    free(clip);
}

/* `index` counts on through the loops. The caller frees it. */
static inline AVPacket *clip_packet(const struct clip *clip, int64_t index)
{
    AVPacket *packet = av_packet_clone(clip->packets[index % CLIP_FRAMES]);
    int64_t start_us = EPOCH_US + index / CLIP_FRAMES * CLIP_US;
    packet->pts = start_us + packet->pts * FRAME_US;
    packet->dts = start_us + packet->dts * FRAME_US;
    return packet;
}

struct tally {
    int64_t frames, breaks, gaps, shed, damaged; /* the last two in frames */
    int64_t right, wrong, missed;                /* of the walker's boxes */
    int64_t reds;
    int64_t last_number, last_id, last_us;
    int width;
};

static inline void tally_frame(struct tally *tally, const struct scan_frame *frame, bool has_color)
{
    assert_int_equal(frame->number, ++tally->last_number);
    assert_true(frame->ts_us > tally->last_us);
    tally->last_us = frame->ts_us;
    tally->width = frame->width;
    tally->frames++;
    struct box truth = box_scaled(walker_at((frame->ts_us - EPOCH_US) / FRAME_US),
                                  (float)frame->width, (float)frame->height);
    bool found = false;
    for (size_t i = 0; i < frame->object_count; i++) {
        bool fits = box_iou(frame->objects[i].box, truth) > 0.5F;
        found |= fits;
        tally->wrong += !fits;
        tally->last_id = FFMAX(tally->last_id, frame->objects[i].track_id);
        tally->reds +=
            fits && has_color && frame->values[i].text && strcmp(frame->values[i].text, "red") == 0;
    }
    tally->right += found;
    tally->missed += !found && truth.w > 0;
}

static inline void tally_item(struct tally *tally, const struct watch_item *item, bool has_color)
{
    if (item->step == WATCH_FRAME)
        tally_frame(tally, &item->frame, has_color);
    tally->breaks += item->step == WATCH_BREAK;
    if (item->step != WATCH_GAP)
        return;
    assert_true(item->from_us > tally->last_us && item->to_us >= item->from_us);
    tally->last_us = item->to_us;
    tally->gaps++;
    *(strcmp(item->reason, "shed") == 0 ? &tally->shed : &tally->damaged) +=
        (item->to_us - item->from_us) / FRAME_US + 1;
}
