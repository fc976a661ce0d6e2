#include "connect/camera/live_camera.h"

#include "connect/camera/live_parts.h"
#include "connect/camera/recording_options.h"
#include "connect/video/kept_regions.h"

/* The zones as they are now, since no frame is ever looked at twice. */
static enum status find_regions(struct live_camera *camera, const struct scan_setup *setup,
                                struct error *error)
{
    const struct source_spec *spec = setup->spec;
    struct zone_focus focus;
    enum status status = scan_settings_focus(&setup->scan, spec->site, &focus, error);
    if (status && spec->position) {
        monitor_warn(&spec->monitor, WARNING_NOTICE, "camera %s looks at its whole picture: %s",
                     camera->memory->name, error->message);
        return STATUS_OK;
    }
    struct region_finder finder = zone_focus_finder(&focus);
    return status || setup->scan.zones.count == 0
               ? status
               : finder.find(finder.context, camera->memory->name, &camera->regions, error);
}

static enum status open_watch(struct live_camera *camera, struct live_context *context,
                              struct error *error)
{
    const struct scan_setup *setup = context->setup;
    struct watch_settings settings = {.camera = camera->memory->name,
                                      .scan = scan_setup_options(setup),
                                      .threads = setup->threads,
                                      .priority = camera->settings.priority,
                                      .latency_us = camera->settings.latency_us,
                                      .look_ahead_us = camera->settings.look_ahead_us,
                                      .last_number = camera->memory->log.frames.last_number,
                                      .last_id = camera->memory->last_id,
                                      .ready = &context->news,
                                      .monitor = setup->spec->monitor};
    settings.scan.regions = kept_regions_finder(&camera->regions);
    return watch_open(setup->spec->live->pool, &settings, &camera->watch, error);
}

/* One bad row must not keep a whole group from starting again. */
static enum status fail_alone(struct live_camera *camera, const struct source_spec *spec,
                              struct error *error)
{
    if (!spec->position || !spec->query || error->status == STATUS_NO_MEMORY)
        return error->status;
    camera->report = camera_memory_report(camera->memory);
    camera->report.state = CAMERA_FAILED;
    snprintf(camera->report.trouble, sizeof camera->report.trouble, "%.255s", error->message);
    struct error failure;
    if (roster_join(spec->live->roster, spec->name, camera->memory->name, true, json_object(),
                    &camera->entry, &failure)) {
        *error = failure;
        return error->status;
    }
    roster_update(camera->entry, &camera->report);
    return STATUS_OK;
}

enum status live_camera_open(struct live_camera *camera, struct live_context *context,
                             size_t number, struct camera_memory *memory, struct error *error)
{
    const struct scan_setup *setup = context->setup;
    const struct source_spec *spec = setup->spec;
    feed_init(&camera->feed);
    camera->memory = memory;
    memory->log.list = &setup->list;
    memory->log.number = number;
    memory->log.site = spec->site;
    json_t *card = NULL;
    if (camera_settings_read(spec, &setup->list, number, &camera->settings, error) ||
        camera_card_make(spec, &setup->list, number, &camera->settings, &card, error))
        return fail_alone(camera, spec, error);
    if (roster_join(spec->live->roster, spec->name, memory->name, true, card, &camera->entry,
                    error) ||
        find_regions(camera, setup, error) || open_watch(camera, context, error) ||
        recording_open(spec, memory->name, setup->list.names.count, &camera->feed.recorder, error))
        return error->status;
    camera->report = camera_memory_report(memory);
    roster_update(camera->entry, &camera->report);
    camera->feed.settings = &camera->settings;
    camera->feed.watch = camera->watch;
    camera->feed.clock = &context->clock;
    camera->feed.news = &context->news;
    roster_set_feed(camera->entry, &camera->feed);
    return STATUS_OK;
}

void live_camera_close(struct live_camera *camera, const struct live_context *context)
{
    feed_join(&camera->feed);
    roster_leave(camera->entry, scan_setup_has_source(context->setup));
    feed_destroy(&camera->feed);
    recorder_close(camera->feed.recorder);
    watch_close(camera->watch);
    regions_free(&camera->regions);
    camera_settings_free(&camera->settings);
}

static void heed_notices(struct live_camera *camera, struct ledger *ledger, int64_t time_us)
{
    struct gap_cause cause;
    while (feed_take_notice(&camera->feed, time_us, &cause))
        gap_log_begin(&camera->memory->gaps, ledger, &cause);
}

static struct gap_cause cause_of_loss(const struct live_camera *camera,
                                      const struct live_context *context, int64_t time_us,
                                      struct gap_cause otherwise)
{
    if (time_us < context->disk_full_until_us)
        return (struct gap_cause){GAP_DISK, 0, "the disk was full"};
    if (time_us <= wall_clock_read(camera->feed.clock).leapt_from_us)
        return (struct gap_cause){GAP_CLOCK, 0, LEAP_DETAIL};
    if (time_us <= atomic_load(&camera->feed.came_late_us))
        return (struct gap_cause){GAP_STALLED, 0, "frames came later than the latency goal allows"};
    return otherwise;
}

static void take_gap(struct live_camera *camera, const struct live_context *context,
                     const struct watch_item *item)
{
    struct gap_cause cause = {GAP_DAMAGED, 0, "packets were lost, or could not be decoded"};
    if (strcmp(item->reason, "shed") == 0)
        cause = cause_of_loss(camera, context, item->from_us,
                              (struct gap_cause){GAP_SHED, 0, "there was no time to look"});
    heed_notices(camera, &context->setup->ledger, item->from_us);
    gap_log_begin(&camera->memory->gaps, &context->setup->ledger, &cause);
}

static void take_frame(struct live_camera *camera, const struct live_context *context,
                       const struct scan_frame *frame)
{
    struct camera_memory *memory = camera->memory;
    struct ledger *ledger = &context->setup->ledger;
    const struct frame_log *frames = &memory->log.frames;
    heed_notices(camera, ledger, frame->ts_us);
    if (frames->started && frame->ts_us <= frames->last_us) {
        gap_log_begin(&memory->gaps, ledger,
                      &(struct gap_cause){GAP_CLOCK, 0, "the camera's frames were out of order"});
        return;
    }
    if (frame->ts_us < ledger->watermark_us) {
        struct gap_cause cause =
            cause_of_loss(camera, context, frame->ts_us,
                          (struct gap_cause){
                              GAP_SHED, 0, "frames were ready later than the latency goal allows"});
        gap_log_begin(&memory->gaps, ledger, &cause);
        camera->late_frames++;
        return;
    }
    gap_log_cover(&memory->gaps, ledger, frame->ts_us);
    memory->origin_us = frames->started ? memory->origin_us : frame->ts_us;
    for (size_t i = 0; i < frame->object_count; i++)
        memory->last_id = FFMAX(memory->last_id, frame->objects[i].track_id);
    struct played_frame played = {.scan = *frame};
    played.scan.time_us = frame->ts_us - memory->origin_us;
    camera_log_add(&memory->log, ledger, &played);
}

static void drain_failed(struct live_camera *camera, struct ledger *ledger, int64_t now_us)
{
    struct gap_cause cause = {.reason = GAP_DOWN, .since_us = now_us};
    snprintf(cause.detail, sizeof cause.detail, "%s", camera->report.trouble);
    gap_log_begin(&camera->memory->gaps, ledger, &cause);
    gap_log_remind(&camera->memory->gaps, ledger, now_us);
    camera->report.gaps = camera->memory->gaps.count;
    camera->floor_us = now_us;
}

enum status live_camera_drain(struct live_camera *camera, const struct live_context *context,
                              int64_t now_us, struct error *error)
{
    struct ledger *ledger = &context->setup->ledger;
    struct camera_memory *memory = camera->memory;
    if (!camera->watch) {
        drain_failed(camera, ledger, now_us);
        return STATUS_OK;
    }
    /* In the order that packets flow, so that none slips between two of these. */
    struct camera_report heard = {0};
    feed_report(&camera->feed, &heard);
    struct feed_status feed = feed_status(&camera->feed, now_us);
    struct watch_item item;
    do {
        if (watch_peek(camera->watch, &item, error))
            return error->status;
        if (item.step == WATCH_FRAME)
            take_frame(camera, context, &item.frame);
        else if (item.step == WATCH_GAP)
            take_gap(camera, context, &item);
        else if (item.step == WATCH_BREAK)
            camera_log_break(&memory->log, ledger);
        if (item.step != WATCH_NOTHING)
            watch_take(camera->watch);
    } while (item.step != WATCH_NOTHING && ledger_size(ledger) < ARRIVAL_ROWS);
    int64_t held_us = watch_floor(camera->watch);
    /* A notice that is posted meanwhile may follow frames that the watch did not yet have. */
    heed_notices(camera, ledger, FFMIN(held_us, feed.notices_until_us));
    camera->floor_us = FFMIN(feed.floor_us, held_us);
    gap_log_remind(&memory->gaps, ledger, camera->floor_us);
    camera->in_run = feed.in_run || held_us != INT64_MAX;

    camera->report = camera_memory_report(memory);
    camera->report.state = heard.state;
    camera->report.fps = heard.fps;
    camera->report.is_recording = heard.is_recording;
    camera->report.late_frames = camera->late_frames;
    memcpy(camera->report.trouble, heard.trouble, sizeof heard.trouble);
    return STATUS_OK;
}
