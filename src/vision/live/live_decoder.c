#include "vision/live/live_decoder.h"

#include "vision/video/av_messages.h"

#include <stdlib.h>

enum status live_decoder_create(const char *camera, const AVCodecParameters *codec, int64_t slot_us,
                                struct live_decoder **created, struct error *error)
{
    av_messages_silence();
    struct live_decoder *live = calloc(1, sizeof *live);
    if (!live)
        return error_no_memory(error);
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(codec->codec_id);
    live->intra_only = descriptor && descriptor->props & AV_CODEC_PROP_INTRA_ONLY;
    live->maker = picture_maker_for_codec(camera, codec);
    live->slot_us = slot_us;
    live->empty = true;
    if (picture_size_check(camera, codec->width, codec->height, error) ||
        video_decoder_open_live(&live->decoder, camera, codec, error)) {
        live_decoder_destroy(live);
        return error->status;
    }
    *created = live;
    return STATUS_OK;
}

void live_decoder_destroy(struct live_decoder *live)
{
    if (!live)
        return;
    video_decoder_close(&live->decoder);
    picture_maker_close(&live->maker);
    free(live);
}

/* False if another packet has that slot. */
static bool claim_slot(struct live_decoder *live, int64_t time_us)
{
    if (live->slot_us == 0)
        return true;
    for (size_t i = 0; i < live->claims && i < CLAIMED_SLOTS; i++)
        if (live->claimed[i] == time_us / live->slot_us)
            return false;
    live->claimed[live->claims++ % CLAIMED_SLOTS] = time_us / live->slot_us;
    return true;
}

void live_decoder_send(struct live_decoder *live, const AVPacket *packet, enum shed_level level)
{
    live->decoder.failed = false;
    if (!packet) {
        video_decoder_send(&live->decoder, NULL, AVDISCARD_DEFAULT);
        return;
    }
    bool spare = !claim_slot(live, packet->pts);
    if (spare && live->intra_only)
        return;
    /* H.265's "non-reference" frames may still be referred to from a higher temporal layer. */
    bool may_skip =
        packet->pts < live->latest_us || live->decoder.context->codec_id != AV_CODEC_ID_HEVC;
    bool skips = (spare || level >= SHED_UNREFERENCED) && may_skip && !live->intra_only;
    live->latest_us = FFMAX(live->latest_us, packet->pts);
    live->barren += live->barren < INT_MAX && (!skips || live->barren > 0);
    live->empty = false;
    live->decoder.context->skip_loop_filter =
        level >= SHED_SOME_LOOKS ? AVDISCARD_ALL : AVDISCARD_DEFAULT;
    video_decoder_send(&live->decoder, packet, skips ? AVDISCARD_NONREF : AVDISCARD_DEFAULT);
}

bool live_decoder_receive(struct live_decoder *live, int64_t *time_us)
{
    av_frame_unref(live->decoder.frame);
    if (!video_decoder_receive(&live->decoder))
        return false;
    live->barren = 0;
    *time_us = live->decoder.frame->pts;
    return true;
}

enum status live_decoder_picture(struct live_decoder *live, struct picture *picture,
                                 struct error *error)
{
    return picture_make(&live->maker, live->decoder.frame, picture, error);
}

void live_decoder_reset(struct live_decoder *live)
{
    avcodec_flush_buffers(live->decoder.context);
    live->empty = true;
    live->claims = 0;
    live->latest_us = 0;
}
