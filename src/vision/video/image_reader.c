#include "vision/video/image_reader.h"

#include "vision/video/decoder.h"
#include "vision/video/frame_rate.h"
#include "vision/video/picture_maker.h"

enum {
    SEPARATE_WARNINGS = 5, /* later files share one */
};

static enum status decode_first_packet(struct container *container, struct video_decoder *decoder,
                                       bool *damaged, struct error *error)
{
    AVPacket *packet = av_packet_alloc();
    if (!packet)
        return error_no_memory(error);
    bool ended = false;
    bool decoded = false;
    enum status status = container_read(container, packet, &ended, error);
    if (status == STATUS_OK && !ended) {
        video_decoder_send(decoder, packet, AVDISCARD_DEFAULT);
        decoded = video_decoder_receive(decoder);
        *damaged = decoder->failed;
    }
    av_packet_free(&packet);
    if (status != STATUS_OK)
        return status;
    if (!decoded) {
        video_decoder_send(decoder, NULL, AVDISCARD_DEFAULT);
        decoded = video_decoder_receive(decoder);
    }
    status = video_decoder_check_size(decoder, error);
    if (status != STATUS_OK || decoded)
        return status;
    return error_set(error, STATUS_INVALID, "'%s' is damaged: its picture cannot be decoded",
                     container->path);
}

static enum status read_image(const char *path, const struct monitor *monitor,
                              struct picture *picture, bool *damaged, struct error *error)
{
    struct container *container = NULL;
    enum status status = container_open(path, monitor, &container, error);
    if (status != STATUS_OK)
        return status;
    struct video_decoder decoder;
    status = video_decoder_open(&decoder, container, error);
    if (status == STATUS_OK)
        status = decode_first_packet(container, &decoder, damaged, error);
    if (status == STATUS_OK) {
        struct picture_maker maker = picture_maker_for(path, container->stream);
        status = picture_make(&maker, decoder.frame, picture, error);
        picture_maker_close(&maker);
    }
    video_decoder_close(&decoder);
    container_close(container);
    return status;
}

static int64_t time_of(const struct image_reader *reader, size_t index)
{
    return time_at_rate((int64_t)index + 1, reader->fps);
}

static void warn(struct image_reader *reader, size_t index, const char *problem)
{
    reader->last_unreadable = index;
    if (++reader->unreadable <= SEPARATE_WARNINGS)
        monitor_warn(reader->monitor, WARNING_DAMAGED, "%s, at %.2f s (frame %zu)", problem,
                     to_seconds(time_of(reader, index)), index + 1);
}

/* In a sequence a bad file is a warning, and leaves `picture` empty. */
static enum status load(struct image_reader *reader, size_t index, struct picture *picture,
                        struct error *error)
{
    const char *path = reader->input->files[index];
    bool damaged = false;
    enum status status = read_image(path, reader->monitor, picture, &damaged, error);
    if (status == STATUS_INTERRUPTED || status == STATUS_NO_MEMORY ||
        (status != STATUS_OK && reader->input->file_count == 1))
        return status;
    if (status == STATUS_OK) {
        reader->width = picture->display_width;
        reader->height = picture->display_height;
        if (!damaged)
            return STATUS_OK;
        error_format(error, STATUS_INVALID, "part of the picture in '%s' is damaged", path);
    }
    warn(reader, index, error->message);
    return STATUS_OK;
}

enum status image_reader_open(struct image_reader *reader, const struct video_input *input,
                              const struct video_options *options, const struct monitor *monitor,
                              struct error *error)
{
    *reader = (struct image_reader){.input = input,
                                    .monitor = monitor,
                                    .fps = options->fps > 0 ? options->fps : 1,
                                    .picture_every_us = options->picture_every_us,
                                    .served_slot = -1};
    while (reader->next < input->file_count && time_of(reader, reader->next) < options->start_us)
        reader->next++;
    for (size_t i = reader->next; i < input->file_count; i++) {
        reader->ahead_index = i;
        enum status status = load(reader, i, &reader->ahead, error);
        if (status != STATUS_OK || reader->ahead.owner)
            return status;
    }
    if (reader->next == 0)
        return error_set(error, STATUS_INVALID, "none of the images in '%s' can be read",
                         input->path);
    reader->next = input->file_count;
    return STATUS_OK;
}

enum status image_reader_next(struct image_reader *reader, struct video_frame *frame, bool *ended,
                              struct error *error)
{
    *ended = reader->next == reader->input->file_count;
    if (*ended)
        return STATUS_OK;
    size_t index = reader->next++;
    int64_t time_us = time_of(reader, index);
    int64_t slot =
        reader->picture_every_us > 0 ? time_us / reader->picture_every_us : (int64_t)index;
    struct picture picture = {0};
    if (index == reader->ahead_index) {
        picture = reader->ahead;
        reader->ahead = (struct picture){0};
    } else if (index > reader->ahead_index && slot != reader->served_slot) {
        enum status status = load(reader, index, &picture, error);
        if (status != STATUS_OK)
            return status;
    }
    if (picture.owner)
        reader->served_slot = slot;
    *frame =
        (struct video_frame){(int64_t)index + 1, time_us, reader->width, reader->height, picture};
    return STATUS_OK;
}

void image_reader_close(struct image_reader *reader)
{
    if (reader->unreadable > SEPARATE_WARNINGS)
        monitor_warn(reader->monitor, WARNING_DAMAGED,
                     "%zu more images in '%s' are damaged, up to frame %zu",
                     reader->unreadable - SEPARATE_WARNINGS, reader->input->path,
                     reader->last_unreadable + 1);
    reader->unreadable = 0;
    picture_release(&reader->ahead);
}
