#include "vision/link/codec_probe.h"

#include "vision/video/parameter_sets.h"
#include "vision/video/reader.h"

#include <string.h>

bool codec_probe_open(struct codec_probe *probe, const AVCodecParameters *declared,
                      struct fault *fault)
{
    *probe = (struct codec_probe){.declared = declared};
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(declared->codec_id);
    if (!descriptor || !avcodec_find_decoder(declared->codec_id))
        return fault_set(fault, FAULT_DOWN, "the camera's codec (%s) cannot be decoded",
                         avcodec_get_name(declared->codec_id));
    probe->all_keys = descriptor->props & AV_CODEC_PROP_INTRA_ONLY;
    if (probe->all_keys)
        return true;
    probe->context = avcodec_alloc_context3(NULL);
    if (!probe->context || avcodec_parameters_to_context(probe->context, declared) < 0)
        return fault_set(fault, FAULT_DOWN, "out of memory");
    probe->parser = av_parser_init(declared->codec_id);
    if (probe->parser)
        probe->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    return true;
}

void codec_probe_close(struct codec_probe *probe)
{
    av_parser_close(probe->parser);
    avcodec_free_context(&probe->context);
    *probe = (struct codec_probe){0};
}

struct packet_kind codec_probe_read(struct codec_probe *probe, const AVPacket *packet)
{
    struct packet_kind kind = {.is_key = probe->all_keys || packet->flags & AV_PKT_FLAG_KEY};
    AVCodecParserContext *parser = probe->parser;
    if (!parser)
        return kind;
    uint8_t *whole = NULL;
    int size = 0;
    parser->key_frame = -1;
    parser->pict_type = AV_PICTURE_TYPE_NONE;
    av_parser_parse2(parser, probe->context, &whole, &size, packet->data, packet->size,
                     AV_NOPTS_VALUE, AV_NOPTS_VALUE, 0);
    kind.is_key |= parser->key_frame == 1;
    kind.is_reordered = parser->pict_type == AV_PICTURE_TYPE_B;
    kind.width = parser->width;
    kind.height = parser->height;
    return kind;
}

static bool has_start_codes(const AVCodecParameters *codec)
{
    return (codec->codec_id == AV_CODEC_ID_H264 || codec->codec_id == AV_CODEC_ID_HEVC) &&
           (codec->extradata_size == 0 || codec->extradata[0] == 0);
}

bool codec_probe_describe(const struct codec_probe *probe, const AVPacket *key,
                          AVCodecParameters *codec)
{
    if (avcodec_parameters_copy(codec, probe->declared) < 0)
        return false;
    if (has_start_codes(codec))
        parameter_sets_take(codec, key);
    AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder(codec->codec_id));
    bool sound = decoder && avcodec_parameters_to_context(decoder, codec) >= 0;
    if (sound) {
        decoder->thread_count = 1;
        decoder->max_pixels = VIDEO_MAX_PIXELS;
        decoder->skip_loop_filter = AVDISCARD_ALL;
        sound = avcodec_open2(decoder, NULL, NULL) >= 0 && avcodec_send_packet(decoder, key) >= 0 &&
                decoder->width > 0 && decoder->height > 0 && decoder->pix_fmt != AV_PIX_FMT_NONE;
    }
    if (sound) {
        codec->width = decoder->width;
        codec->height = decoder->height;
        codec->format = decoder->pix_fmt;
        codec->profile = decoder->profile;
        codec->level = decoder->level;
        codec->video_delay = FFMAX(codec->video_delay, decoder->has_b_frames);
    }
    avcodec_free_context(&decoder);
    return sound;
}
