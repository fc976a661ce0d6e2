#include "vision/video/picture_maker.h"

#include "vision/video/container.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

enum {
    DISPLAY_MATRIX_SIZE = 9 * sizeof(int32_t),
    CROPPING_SIZE = 4 * sizeof(uint32_t),
    MAX_STRETCH = 8, /* a pixel aspect beyond this is a fault in the file */
};

bool picture_share(const struct picture *picture, struct picture *shared)
{
    *shared = *picture;
    shared->owner = av_frame_clone(picture->owner);
    return shared->owner != NULL;
}

void picture_release(struct picture *picture)
{
    AVFrame *frame = picture->owner;
    av_frame_free(&frame);
    *picture = (struct picture){0};
}

/* The matrix takes a stored (x, y) to (a x + c y, b x + d y). Other angles go to the nearest
 * quarter turn. */
static struct orientation orientation_of(const uint8_t *bytes)
{
    int32_t matrix[9];
    memcpy(matrix, bytes, sizeof matrix);
    int64_t a = matrix[0];
    int64_t b = matrix[1];
    int64_t c = matrix[3];
    int64_t d = matrix[4];
    if (llabs(b) + llabs(c) > llabs(a) + llabs(d))
        return (struct orientation){.transpose = true, .flip_x = c < 0, .flip_y = b < 0};
    return (struct orientation){.flip_x = a < 0, .flip_y = d < 0};
}

static const uint8_t *stream_data(const AVCodecParameters *codec, enum AVPacketSideDataType type,
                                  size_t size)
{
    const AVPacketSideData *data =
        av_packet_side_data_get(codec->coded_side_data, codec->nb_coded_side_data, type);
    return data && data->size >= size ? data->data : NULL;
}

struct picture_maker picture_maker_for_codec(const char *path, const AVCodecParameters *codec)
{
    struct picture_maker maker = {.path = path,
                                  .pixel_aspect = {0, 1},
                                  .is_jpeg = codec->codec_id == AV_CODEC_ID_MJPEG ||
                                             codec->codec_id == AV_CODEC_ID_WEBP};
    const uint8_t *matrix = stream_data(codec, AV_PKT_DATA_DISPLAYMATRIX, DISPLAY_MATRIX_SIZE);
    if (matrix) {
        maker.has_orientation = true;
        maker.orientation = orientation_of(matrix);
    }
    const uint8_t *crop = stream_data(codec, AV_PKT_DATA_FRAME_CROPPING, CROPPING_SIZE);
    if (crop) {
        maker.crop_top = AV_RL32(crop);
        maker.crop_bottom = AV_RL32(crop + 4);
        maker.crop_left = AV_RL32(crop + 8);
        maker.crop_right = AV_RL32(crop + 12);
    }
    return maker;
}

struct picture_maker picture_maker_for(const char *path, const AVStream *stream)
{
    struct picture_maker maker = picture_maker_for_codec(path, stream->codecpar);
    maker.pixel_aspect = stream->sample_aspect_ratio;
    return maker;
}

void picture_maker_close(struct picture_maker *maker)
{
    sws_freeContext(maker->converter);
    maker->converter = NULL;
}

static void crop(const struct picture_maker *maker, AVFrame *frame)
{
    frame->crop_top = maker->crop_top;
    frame->crop_bottom = maker->crop_bottom;
    frame->crop_left = maker->crop_left;
    frame->crop_right = maker->crop_right;
    /* A crop that leaves nothing is refused, and the whole picture stands. */
    av_frame_apply_cropping(frame, AV_FRAME_CROP_UNALIGNED);
}

static enum status set_geometry(const struct picture_maker *maker, const AVFrame *frame,
                                struct picture *picture, struct error *error)
{
    const AVFrameSideData *matrix = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (maker->has_orientation)
        picture->orientation = maker->orientation;
    else if (matrix && matrix->size >= DISPLAY_MATRIX_SIZE)
        picture->orientation = orientation_of(matrix->data);
    AVRational aspect =
        maker->pixel_aspect.num > 0 ? maker->pixel_aspect : frame->sample_aspect_ratio;
    int width = frame->width;
    if (aspect.den > 0 && av_q2d(aspect) >= 1.0 / MAX_STRETCH && av_q2d(aspect) <= MAX_STRETCH)
        width = (int)FFMAX(1, av_rescale(width, aspect.num, aspect.den));
    picture->width = frame->width;
    picture->height = frame->height;
    picture->display_width = picture->orientation.transpose ? frame->height : width;
    picture->display_height = picture->orientation.transpose ? width : frame->height;
    return picture_size_check(maker->path, FFMAX(width, frame->width), frame->height, error);
}

static enum color_matrix matrix_of(const struct picture_maker *maker, const AVFrame *frame)
{
    switch (frame->colorspace) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M:
        return MATRIX_BT709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
        return MATRIX_BT2020;
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
    case AVCOL_SPC_FCC:
        return MATRIX_BT601;
    default: /* players take high definition for BT.709 */
        return !maker->is_jpeg && (frame->width >= 1280 || frame->height > 576) ? MATRIX_BT709
                                                                                : MATRIX_BT601;
    }
}

static bool is_rgb(const AVPixFmtDescriptor *format)
{
    return format->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BAYER);
}

static bool is_full_range(const AVFrame *frame, const AVPixFmtDescriptor *format)
{
    if (frame->color_range != AVCOL_RANGE_UNSPECIFIED)
        return frame->color_range == AVCOL_RANGE_JPEG;
    return format->nb_components < 3 || strncmp(format->name, "yuvj", 4) == 0;
}

static bool is_usable_as_stored(const AVFrame *frame, const AVPixFmtDescriptor *format)
{
    if (is_rgb(format) || format->nb_components < 3)
        return false;
    for (int i = 0; i < 3; i++) {
        const AVComponentDescriptor *part = &format->comp[i];
        if (part->plane != i || part->depth != 8 || part->step != 1 || frame->linesize[i] <= 0)
            return false;
    }
    return true;
}

static enum AVPixelFormat planar_format_for(const AVPixFmtDescriptor *format)
{
    if (is_rgb(format))
        return AV_PIX_FMT_YUV444P;
    if (format->nb_components < 3 || format->log2_chroma_h > 0)
        return AV_PIX_FMT_YUV420P;
    return format->log2_chroma_w > 0 ? AV_PIX_FMT_YUV422P : AV_PIX_FMT_YUV444P;
}

/* Keeps the range and the matrix of YUV. RGB becomes limited-range BT.601. */
static bool convert(struct picture_maker *maker, const AVFrame *frame, bool full_range,
                    AVFrame *planar)
{
    planar->format = planar_format_for(av_pix_fmt_desc_get(frame->format));
    planar->width = frame->width;
    planar->height = frame->height;
    maker->converter = sws_getCachedContext(maker->converter, frame->width, frame->height,
                                            frame->format, frame->width, frame->height,
                                            planar->format, SWS_BILINEAR, NULL, NULL, NULL);
    if (!maker->converter || av_frame_get_buffer(planar, 0) < 0)
        return false;
    const int *matrix = sws_getCoefficients(SWS_CS_ITU601);
    sws_setColorspaceDetails(maker->converter, matrix, full_range, matrix, full_range, 0, 1 << 16,
                             1 << 16);
    return sws_scale(maker->converter, (const uint8_t *const *)frame->data, frame->linesize, 0,
                     frame->height, planar->data, planar->linesize) > 0;
}

enum status picture_make(struct picture_maker *maker, AVFrame *frame, struct picture *picture,
                         struct error *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    crop(maker, frame);
    struct picture made = {.matrix = is_rgb(format) ? MATRIX_BT601 : matrix_of(maker, frame),
                           .full_range = !is_rgb(format) && is_full_range(frame, format)};
    enum status status = set_geometry(maker, frame, &made, error);
    if (status != STATUS_OK)
        return status;
    AVFrame *planar = av_frame_alloc();
    if (!planar)
        return error_no_memory(error);
    if (is_usable_as_stored(frame, format)) {
        av_frame_move_ref(planar, frame);
    } else if (!convert(maker, frame, made.full_range, planar)) {
        av_frame_free(&planar);
        return error_set(error, STATUS_INVALID, "cannot convert the %s pixels of '%s'",
                         format->name, maker->path);
    }
    av_pix_fmt_get_chroma_sub_sample(planar->format, &made.chroma_shift_x, &made.chroma_shift_y);
    for (int i = 0; i < 3; i++) {
        made.plane[i] = planar->data[i];
        made.stride[i] = planar->linesize[i];
    }
    made.owner = planar;
    *picture = made;
    return STATUS_OK;
}
