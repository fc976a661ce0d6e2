#include "vision/video/decoder.h"

#include "vision/video/av_messages.h"
#include "vision/video/reader.h"

static int get_bounded_buffer(AVCodecContext *context, AVFrame *frame, int flags)
{
    struct video_decoder *decoder = context->opaque;
    struct error error;
    if (picture_size_check(decoder->path, context->width, context->height, &error) == STATUS_OK)
        return avcodec_default_get_buffer2(context, frame, flags);
    decoder->refused_width = context->width;
    decoder->refused_height = context->height;
    return AVERROR(EINVAL);
}

static enum status open_codec(struct video_decoder *decoder, const char *path,
                              const AVCodecParameters *parameters, bool live, struct error *error)
{
    *decoder = (struct video_decoder){.path = path};
    const AVCodec *codec = avcodec_find_decoder(parameters->codec_id);
    if (!codec)
        return error_set(error, STATUS_INVALID, "cannot read '%s': no decoder for its codec (%s)",
                         path, avcodec_get_name(parameters->codec_id));
    AVCodecContext *context = decoder->context = avcodec_alloc_context3(codec);
    decoder->frame = av_frame_alloc();
    if (!context || !decoder->frame || avcodec_parameters_to_context(context, parameters) < 0)
        return error_no_memory(error);
    context->thread_count = 1;
    context->opaque = decoder;
    context->get_buffer2 = get_bounded_buffer;
    context->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a crop on the left is only partly made */
    /* A backstop for decoders that allocate by themselves; FFmpeg counts padding too. */
    context->max_pixels = VIDEO_MAX_PIXELS + 128 * VIDEO_MAX_SIDE;
    /* Otherwise it guesses how far frames are reordered, and drops one at each wrong guess. */
    if (codec->id == AV_CODEC_ID_H264 && !live)
        context->strict_std_compliance = FF_COMPLIANCE_STRICT;
    int result = avcodec_open2(context, codec, NULL);
    if (result < 0)
        return error_set(error, STATUS_INVALID, "cannot decode the %s video in '%s': %s",
                         avcodec_get_name(codec->id), path, av_err2str(result));
    return STATUS_OK;
}

enum status video_decoder_open(struct video_decoder *decoder, const struct container *container,
                               struct error *error)
{
    return open_codec(decoder, container->path, container->stream->codecpar, false, error);
}

enum status video_decoder_open_live(struct video_decoder *decoder, const char *name,
                                    const AVCodecParameters *parameters, struct error *error)
{
    return open_codec(decoder, name, parameters, true, error);
}

void video_decoder_close(struct video_decoder *decoder)
{
    avcodec_free_context(&decoder->context);
    av_frame_free(&decoder->frame);
}

/* Most decoders give a patched frame and report the fault only in the log. H.264's flags the frame
 * instead, and logs errors about sound streams after a seek. */
static void note_result(struct video_decoder *decoder, int result,
                        const struct av_complaint *complaint)
{
    decoder->failed |= result < 0 && result != AVERROR(EAGAIN) && result != AVERROR_EOF;
    decoder->failed |= complaint->heard && decoder->context->codec_id != AV_CODEC_ID_H264;
    /* FFmpeg's own size checks leave no other trace of the size. */
    const char *size = strstr(complaint->text, "size ");
    if (!size || !(strstr(complaint->text, "Picture size") || strstr(complaint->text, "exceeds")))
        return;
    char *end = NULL;
    long width = strtol(size + strlen("size "), &end, 10);
    long height = *end == 'x' ? strtol(end + 1, NULL, 10) : 0;
    if (width > 0 && height > 0 && width <= INT_MAX && height <= INT_MAX) {
        decoder->refused_width = (int)width;
        decoder->refused_height = (int)height;
    }
}

void video_decoder_send(struct video_decoder *decoder, const AVPacket *packet, enum AVDiscard skip)
{
    struct av_complaint complaint = {0};
    decoder->failed = false;
    decoder->context->skip_frame = skip;
    av_messages_listen(&complaint);
    int result = avcodec_send_packet(decoder->context, packet);
    av_messages_listen(NULL);
    note_result(decoder, result, &complaint);
}

bool video_decoder_receive(struct video_decoder *decoder)
{
    /* After an error there may still be a frame, or the rest of the packet, to come. */
    enum {
        MAX_ERRORS = 16
    };
    for (int i = 0; i < MAX_ERRORS; i++) {
        struct av_complaint complaint = {0};
        av_messages_listen(&complaint);
        int result = avcodec_receive_frame(decoder->context, decoder->frame);
        av_messages_listen(NULL);
        note_result(decoder, result, &complaint);
        if (result >= 0 || result == AVERROR(EAGAIN) || result == AVERROR_EOF)
            return result >= 0;
    }
    return false;
}

bool video_decoder_frame_damaged(const struct video_decoder *decoder)
{
    return decoder->frame->decode_error_flags || decoder->frame->flags & AV_FRAME_FLAG_CORRUPT;
}

enum status video_decoder_check_size(const struct video_decoder *decoder, struct error *error)
{
    return picture_size_check(decoder->path, decoder->refused_width, decoder->refused_height,
                              error);
}
