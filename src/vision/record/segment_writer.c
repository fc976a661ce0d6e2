#include "vision/record/segment_writer.h"

#include "vision/render/footage.h"
#include "vision/video/av_messages.h"
#include "vision/video/parameter_sets.h"

#include <errno.h>
#include <libavformat/avformat.h>
#include <unistd.h>

enum {
    IO_BUFFER_SIZE = 64 * 1024,
};

struct segment_writer {
    int file;
    char *name;
    AVIOContext *io;
    AVFormatContext *muxer;
    AVPacket *packet;
    AVBufferRef *run;
    int64_t start_us, size;
};

static int write_bytes(void *context, const uint8_t *bytes, int size)
{
    struct segment_writer *writer = context;
    for (int done = 0; done < size;) {
        ssize_t count = write(writer->file, bytes + done, (size_t)(size - done));
        if (count < 0 && errno != EINTR)
            return AVERROR(errno);
        done += count > 0 ? (int)count : 0;
    }
    writer->size += size;
    return size;
}

static enum status fail(const struct segment_writer *writer, int result, struct error *error)
{
    return error_set(error, STATUS_IO, "cannot write '%s': %s", writer->name, av_err2str(result));
}

static bool is_length_prefixed(const AVCodecParameters *codec)
{
    return codec->extradata_size > 0 && codec->extradata[0] == 1;
}

/* A link that starts quickly has not learned the size, and the size may change within a run. */
static void take_size(AVCodecParameters *codec, const AVPacket *key)
{
    const AVCodec *kind = avcodec_find_decoder(codec->codec_id);
    AVCodecContext *decoder = kind ? avcodec_alloc_context3(kind) : NULL;
    if (!decoder || avcodec_parameters_to_context(decoder, codec) < 0) {
        avcodec_free_context(&decoder);
        return;
    }
    decoder->thread_count = 1;
    decoder->max_pixels = INT64_C(8192) * 8192;
    if (avcodec_open2(decoder, kind, NULL) >= 0 && avcodec_send_packet(decoder, key) >= 0 &&
        decoder->width > 0) {
        codec->width = decoder->width;
        codec->height = decoder->height;
    }
    avcodec_free_context(&decoder);
}

static int describe_stream(AVStream *stream, const AVPacket *key)
{
    AVCodecParameters *codec = stream->codecpar;
    int result = avcodec_parameters_copy(codec, packet_codec(key));
    if (result < 0)
        return result;
    bool is_raw = codec->codec_id == AV_CODEC_ID_RAWVIDEO;
    codec->codec_tag = is_raw ? avcodec_pix_fmt_to_codec_tag(codec->format) : 0;
    if (!is_length_prefixed(codec))
        parameter_sets_take(codec, key);
    take_size(codec, key);
    stream->time_base = (AVRational){1, 1000};
    stream->avg_frame_rate = codec->framerate;
    return 0;
}

static int write_header(struct segment_writer *writer, const AVPacket *key)
{
    uint8_t *buffer = av_malloc(IO_BUFFER_SIZE);
    if (buffer)
        writer->io = avio_alloc_context(buffer, IO_BUFFER_SIZE, 1, writer, NULL, write_bytes, NULL);
    if (!writer->io) {
        av_free(buffer);
        return AVERROR(ENOMEM);
    }
    int result = avformat_alloc_output_context2(&writer->muxer, NULL, "matroska", NULL);
    AVStream *stream = result >= 0 ? avformat_new_stream(writer->muxer, NULL) : NULL;
    result = stream ? describe_stream(stream, key) : AVERROR(ENOMEM);
    if (result < 0)
        return result;
    writer->muxer->pb = writer->io;
    char start[sizeof(struct time_text) + 1];
    snprintf(start, sizeof start, "%sZ", footage_time_text(key->pts).text);
    av_dict_set(&writer->muxer->metadata, "creation_time", start, 0);
    AVDictionary *settings = NULL;
    av_dict_set(&settings, "live", "1", 0);
    result = avformat_write_header(writer->muxer, &settings);
    av_dict_free(&settings);
    return result;
}

enum status segment_writer_open(int file, const char *name, const AVPacket *key,
                                struct segment_writer **writer, struct error *error)
{
    av_messages_silence();
    struct segment_writer *opened = malloc(sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    *opened = (struct segment_writer){.file = file,
                                      .name = strdup(name),
                                      .packet = av_packet_alloc(),
                                      .run = av_buffer_ref(key->opaque_ref),
                                      .start_us = key->pts};
    enum status status =
        opened->name && opened->packet && opened->run ? STATUS_OK : error_no_memory(error);
    int result = status ? 0 : write_header(opened, key);
    if (result < 0)
        status = fail(opened, result, error);
    if (status)
        segment_writer_close(opened);
    else
        *writer = opened;
    return status;
}

bool segment_writer_takes(const struct segment_writer *writer, const AVPacket *packet)
{
    return packet->opaque_ref->data == writer->run->data;
}

enum status segment_writer_add(struct segment_writer *writer, const AVPacket *packet,
                               struct error *error)
{
    /* A frame that is shown before the first key frame needs the file before. */
    if (packet->pts < writer->start_us || packet->size == 0)
        return STATUS_OK;
    AVPacket *copy = writer->packet;
    int result = av_packet_ref(copy, packet);
    if (result < 0)
        return error_no_memory(error);
    av_packet_free_side_data(copy);
    copy->stream_index = 0;
    copy->duration = 0;
    copy->pts = av_rescale_q(packet->pts - writer->start_us, AV_TIME_BASE_Q,
                             writer->muxer->streams[0]->time_base);
    /* FFmpeg insists on decoding times that never fall and never pass the display times, though
     * Matroska stores none. */
    copy->dts = 0;
    result = av_write_frame(writer->muxer, copy);
    av_packet_unref(copy);
    return result < 0 ? fail(writer, result, error) : STATUS_OK;
}

enum status segment_writer_flush(struct segment_writer *writer, struct error *error)
{
    int result = av_write_frame(writer->muxer, NULL);
    avio_flush(writer->io);
    if (writer->io->error < 0)
        result = writer->io->error;
    return result < 0 ? fail(writer, result, error) : STATUS_OK;
}

int64_t segment_writer_size(const struct segment_writer *writer)
{
    return writer->size;
}

void segment_writer_close(struct segment_writer *writer)
{
    if (!writer)
        return;
    avformat_free_context(writer->muxer);
    if (writer->io)
        av_freep((void *)&writer->io->buffer);
    avio_context_free(&writer->io);
    av_packet_free(&writer->packet);
    av_buffer_unref(&writer->run);
    free(writer->name);
    free(writer);
}
