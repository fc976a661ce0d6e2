#include "vision/scan/scan_run.h"

#include "base/clock.h"
#include "vision/scan/frame_feed.h"

/* Often enough for LIMIT and the progress bar; seldom enough that readers wake for many frames. */
#define FLUSH_EVERY_US (SECOND_US / 25)

static void spool_warning(void *context, enum warning_kind kind, const char *message)
{
    (void)kind; /* a reader warns only of damage */
    spool_write_warning(context, message);
}

static enum status spool_final_frames(struct analysis *analysis, struct spool_writer *spool,
                                      struct error *error)
{
    for (;;) {
        struct analysed_frame frame;
        bool found = false;
        if (analysis_pull(analysis, &frame, &found, error))
            return error->status;
        if (!found)
            return STATUS_OK;
        spool_write_frame(spool, &frame);
    }
}

static enum status process(struct analysis *analysis, struct video_frame *frame, bool ended,
                           struct spool_writer *spool, struct error *error)
{
    if (analysis) {
        enum status status =
            ended ? analysis_finish(analysis, error) : analysis_push(analysis, frame, error);
        return status ? status : spool_final_frames(analysis, spool, error);
    }
    if (!ended) {
        picture_release(&frame->picture);
        spool_write_frame(spool, &(struct analysed_frame){.number = frame->number,
                                                          .time_us = frame->time_us,
                                                          .width = frame->width,
                                                          .height = frame->height});
    }
    return STATUS_OK;
}

static enum status run_to_end(const struct scan_run *run, struct frame_feed *feed,
                              struct analysis *analysis, bool *bad_input, struct error *error)
{
    int64_t flushed_us = INT64_MIN / 2;
    int64_t read_us = 0;
    for (bool ended = false; !ended;) {
        if (atomic_load(run->cancelled))
            return error_interrupted(error);
        if (clock_monotonic_us() - flushed_us >= FLUSH_EVERY_US) {
            flushed_us = clock_monotonic_us();
            if (spool_flush(run->spool, error))
                return error->status;
            if (!run->on_flush(run->context, run->spool, frame_feed_info(feed), read_us))
                return STATUS_OK;
        }
        struct video_frame frame = {0};
        *bad_input = frame_feed_next(feed, &frame, &ended, error) != STATUS_OK;
        if (*bad_input || process(analysis, &frame, ended, run->spool, error))
            return error->status;
        read_us = frame.time_us;
    }
    run->spool->extent.complete = 1;
    return STATUS_OK;
}

enum status scan_run(const struct scan_run *run, bool *bad_input, struct error *error)
{
    const struct model *model = run->analysis.model;
    struct monitor monitor = {
        .cancelled = run->cancelled, .on_warning = spool_warning, .context = run->spool};
    struct frame_feed *feed = NULL;
    *bad_input = frame_feed_open(run->input, &run->video, run->decode_ahead, &monitor, &feed,
                                 error) != STATUS_OK;
    if (*bad_input)
        return error->status;
    spool_write_start(run->spool, frame_feed_info(feed),
                      model ? &model->names : &(struct text_list){0});
    struct analysis *analysis = model ? analysis_create(&run->analysis) : NULL;
    enum status status = model && !analysis ? error_no_memory(error)
                                            : run_to_end(run, feed, analysis, bad_input, error);
    analysis_destroy(analysis);
    frame_feed_close(feed);
    return status;
}
