#include "vision/video/lazy_decoder.h"

#include "base/array.h"

enum {
    MAX_HELD_BYTES = 32 * 1024 * 1024,
    MAX_HELD_PACKETS = 4096,
};

enum status lazy_decoder_open(struct lazy_decoder *lazy, const struct container *container,
                              struct decode_listener listener, struct error *error)
{
    *lazy = (struct lazy_decoder){.listener = listener, .monitor = container->monitor};
    return video_decoder_open(&lazy->decoder, container, error);
}

static void release_first(struct lazy_decoder *lazy, size_t count)
{
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        lazy->held_bytes -= lazy->held[i].packet->size;
        av_packet_free(&lazy->held[i].packet);
    }
    lazy->held_count -= count;
    memmove(lazy->held, lazy->held + count, lazy->held_count * sizeof *lazy->held);
}

void lazy_decoder_close(struct lazy_decoder *lazy)
{
    release_first(lazy, lazy->held_count);
    free(lazy->held);
    video_decoder_close(&lazy->decoder);
}

void lazy_decoder_reset(struct lazy_decoder *lazy)
{
    release_first(lazy, lazy->held_count);
    avcodec_flush_buffers(lazy->decoder.context);
    lazy->started = false;
}

static enum status deliver_frames(struct lazy_decoder *lazy, struct error *error)
{
    struct video_decoder *decoder = &lazy->decoder;
    const struct decode_listener *listener = &lazy->listener;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && video_decoder_receive(decoder)) {
        struct frame_place place = {decoder->frame->pts, decoder->frame->duration};
        lazy->has_decoded = true;
        if (place.number > 0) {
            if (video_decoder_frame_damaged(decoder))
                listener->on_damage(listener->context, place);
            status = listener->on_frame(listener->context, place.number, decoder->frame, error);
        }
        av_frame_unref(decoder->frame);
    }
    /* Later on, a huge size is far more likely to be damage, and is reported as that. */
    return status == STATUS_OK && !lazy->has_decoded ? video_decoder_check_size(decoder, error)
                                                     : status;
}

static enum status decode_held(struct lazy_decoder *lazy, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < lazy->held_count; i++) {
        const struct decode_job *job = &lazy->held[i];
        video_decoder_send(&lazy->decoder, job->packet,
                           job->skippable ? AVDISCARD_NONREF : AVDISCARD_DEFAULT);
        status = deliver_frames(lazy, error);
        if (lazy->decoder.failed && job->place.number > 0)
            lazy->listener.on_damage(lazy->listener.context, job->place);
        if (monitor_cancelled(lazy->monitor))
            status = error_interrupted(error);
    }
    release_first(lazy, lazy->held_count);
    return status;
}

/* Keys, and packets before the first, may carry parameter sets that are not repeated. */
static void pass_parameters(struct lazy_decoder *lazy, const struct decode_job *job)
{
    enum AVCodecID codec = lazy->decoder.context->codec_id;
    bool parses_when_skipping = codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC;
    if (!(parses_when_skipping && (job->key || !lazy->started)) &&
        !av_packet_get_side_data(job->packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
        return;
    video_decoder_send(&lazy->decoder, job->packet, AVDISCARD_ALL);
    while (video_decoder_receive(&lazy->decoder))
        av_frame_unref(lazy->decoder.frame);
}

/* Forgets what a new key makes needless. The tail of a group that is partly decoded is not worth
 * a restart of the decoder, and a gradual key needs the one before it. */
static void forget_before(struct lazy_decoder *lazy, const struct decode_job *key)
{
    size_t after_last_key = lazy->held_count;
    while (after_last_key > 0 && !lazy->held[after_last_key - 1].key)
        after_last_key--;
    if (after_last_key == 0)
        return;
    size_t count = key->gradual ? after_last_key - 1 : lazy->held_count;
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        pass_parameters(lazy, &lazy->held[i]);
    release_first(lazy, count);
    avcodec_flush_buffers(lazy->decoder.context);
}

enum status lazy_decoder_add(struct lazy_decoder *lazy, struct decode_job job, bool urgent,
                             struct error *error)
{
    lazy->started |= job.key;
    if (!lazy->started) {
        pass_parameters(lazy, &job);
        av_packet_free(&job.packet);
        return STATUS_OK;
    }
    if (job.fresh_start)
        forget_before(lazy, &job);
    if (!ARRAY_RESERVE(lazy->held, lazy->held_capacity, lazy->held_count + 1)) {
        av_packet_free(&job.packet);
        return error_no_memory(error);
    }
    /* Decoders hand these two fields on to the frame that comes of the packet. */
    job.packet->pts = job.place.number;
    job.packet->duration = job.place.time_us;
    job.packet->dts = AV_NOPTS_VALUE;
    lazy->held[lazy->held_count++] = job;
    lazy->held_bytes += job.packet->size;
    bool full = lazy->held_count >= MAX_HELD_PACKETS ||
                (lazy->held_count > 1 && lazy->held_bytes > MAX_HELD_BYTES);
    return urgent || full ? decode_held(lazy, error) : STATUS_OK;
}

enum status lazy_decoder_drain(struct lazy_decoder *lazy, struct error *error)
{
    video_decoder_send(&lazy->decoder, NULL, AVDISCARD_DEFAULT);
    return deliver_frames(lazy, error);
}
