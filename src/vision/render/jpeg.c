#include "vision/render/jpeg.h"

#include "vision/render/canvas.h"

#include <libavcodec/avcodec.h>
#include <libswscale/swscale.h>

enum {
    QUANTISER = 5, /* from 2, the best, to 31 */
};

static bool fill(AVFrame *frame, cairo_surface_t *surface)
{
    cairo_surface_flush(surface);
    frame->format = AV_PIX_FMT_YUV420P;
    frame->color_range = AVCOL_RANGE_JPEG;
    frame->width = cairo_image_surface_get_width(surface);
    frame->height = cairo_image_surface_get_height(surface);
    struct SwsContext *converter =
        sws_getContext(frame->width, frame->height, AV_PIX_FMT_RGB32, frame->width, frame->height,
                       frame->format, SWS_BILINEAR, NULL, NULL, NULL);
    if (!converter)
        return false;
    const int *matrix = sws_getCoefficients(SWS_CS_ITU601);
    sws_setColorspaceDetails(converter, matrix, 1, matrix, 1, 0, 1 << 16, 1 << 16);
    const uint8_t *planes[4] = {cairo_image_surface_get_data(surface)};
    int strides[4] = {cairo_image_surface_get_stride(surface)};
    bool filled =
        av_frame_get_buffer(frame, 0) >= 0 &&
        sws_scale(converter, planes, strides, 0, frame->height, frame->data, frame->linesize) > 0;
    sws_freeContext(converter);
    return filled;
}

static int compress(const AVFrame *frame, AVPacket *jpeg)
{
    const AVCodec *codec = avcodec_find_encoder(AV_CODEC_ID_MJPEG);
    AVCodecContext *encoder = codec ? avcodec_alloc_context3(codec) : NULL;
    if (!encoder)
        return codec ? AVERROR(ENOMEM) : AVERROR_ENCODER_NOT_FOUND;
    encoder->width = frame->width;
    encoder->height = frame->height;
    encoder->pix_fmt = frame->format;
    encoder->color_range = frame->color_range;
    encoder->time_base = (AVRational){1, 1};
    encoder->qmin = encoder->qmax = QUANTISER;
    encoder->thread_count = 1;
    int result = avcodec_open2(encoder, codec, NULL);
    if (result >= 0)
        result = avcodec_send_frame(encoder, frame);
    if (result >= 0)
        result = avcodec_receive_packet(encoder, jpeg);
    avcodec_free_context(&encoder);
    return result;
}

enum status jpeg_encode(const struct picture *picture, int max_width, AVPacket **jpeg,
                        struct error *error)
{
    int width = FFMIN(max_width, picture->display_width);
    int height = (int)FFMAX(1, av_rescale(picture->display_height, width, picture->display_width));
    struct canvas canvas;
    AVFrame *frame = av_frame_alloc();
    *jpeg = av_packet_alloc();
    enum status status = canvas_open(&canvas, width, height, error);
    status = status ? status : canvas_show(&canvas, picture, error);
    if (!status && !(frame && *jpeg && fill(frame, canvas.surface)))
        status = error_no_memory(error);
    int result = status ? 0 : compress(frame, *jpeg);
    if (result < 0)
        status = error_set(error, STATUS_IO, "cannot encode a JPEG: %s", av_err2str(result));
    if (status)
        av_packet_free(jpeg);
    av_frame_free(&frame);
    canvas_close(&canvas);
    return status;
}
