#include "connect/video/merge.h"

/* A commit costs a write to disk, so frames that come faster than this share one. */
#define DELIVER_EVERY_US (SECOND_US / 5)
#define ASK_SCANS_EVERY_US (SECOND_US / 100)
#define LONGEST_SLEEP_US (30 * SECOND_US)

struct run {
    const struct merge *merge;
    int64_t delivered_us; /* by the monotonic clock, as is the next */
    int64_t anchor_us;    /* when the frame at `anchor_ts_us` was due */
    int64_t anchor_ts_us;
    bool anchored;
    bool troubled;
    int64_t beat_us; /* no frame of a replay is due before it */
};

struct survey {
    struct camera *earliest; /* of those that have a frame */
    size_t busy, ended;
    size_t under_way; /* have a frame that is not their recording's first */
    int64_t next_look_us;
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static enum status survey_cameras(const struct merge *merge, struct survey *survey,
                                  struct error *error)
{
    *survey = (struct survey){.next_look_us = INT64_MAX};
    for (size_t i = 0; i < merge->camera_count; i++) {
        struct camera *camera = &merge->cameras[i];
        const struct playlist *playlist = &camera->playlist;
        if (camera_peek(camera, merge->ledger, error))
            return error->status;
        survey->busy += camera->step == PLAY_BUSY;
        survey->ended += camera->step == PLAY_END;
        if (camera->step == PLAY_QUIET)
            survey->next_look_us =
                least(survey->next_look_us, playlist->recordings.watch.next_look_us);
        if (camera->step != PLAY_FRAME)
            continue;
        survey->under_way += !playlist->head.opens_recording;
        if (!survey->earliest ||
            playlist->head.scan.ts_us < survey->earliest->playlist.head.scan.ts_us)
            survey->earliest = camera;
    }
    return STATUS_OK;
}

static bool is_idle(const struct merge *merge, const struct camera *camera)
{
    return merge->idle_us > 0 && camera->step == PLAY_QUIET &&
           clock_monotonic_us() - camera->quiet_since_us >= merge->idle_us;
}

static int64_t find_watermark(const struct merge *merge)
{
    int64_t floor_us = TICK_END;
    int64_t idle_floor_us = TICK_START;
    size_t idle_count = 0;
    for (size_t i = 0; i < merge->camera_count; i++) {
        const struct camera *camera = &merge->cameras[i];
        int64_t own_us = camera->step == PLAY_END ? TICK_END : playlist_floor(&camera->playlist);
        if (!is_idle(merge, camera)) {
            floor_us = least(floor_us, own_us);
            continue;
        }
        idle_count++;
        idle_floor_us = own_us > idle_floor_us ? own_us : idle_floor_us;
    }
    if (idle_count == merge->camera_count)
        floor_us = idle_floor_us;
    if (floor_us == TICK_END)
        return TICK_END;
    return __builtin_sub_overflow(floor_us, merge->lateness_us, &floor_us) ? TICK_START : floor_us;
}

static enum status deliver(struct run *run, struct error *error)
{
    const struct merge *merge = run->merge;
    struct ledger *ledger = merge->ledger;
    int64_t watermark_us = find_watermark(merge);
    if (ledger_size(ledger) == 0 && watermark_us <= ledger->watermark_us && !ledger->failed)
        return STATUS_OK;
    json_t *states = json_object_get(merge->position, "cameras");
    ledger->facts.open_from_us = TICK_END;
    for (size_t i = 0; i < merge->camera_count; i++) {
        const struct camera *camera = &merge->cameras[i];
        camera_report(camera);
        ledger->facts.open_from_us =
            frame_log_open_from(&camera->log.frames, ledger->facts.open_from_us);
        if (json_object_set_new(states, camera->log.frames.camera, camera_save(camera)))
            return error_no_memory(error);
    }
    enum status status = ledger_deliver(ledger, watermark_us, json_incref(merge->position), error);
    run->delivered_us = clock_monotonic_us();
    return status;
}

/* When the earliest frame is due. Time in which no camera recorded is skipped. */
static int64_t find_due(struct run *run, const struct survey *survey, int64_t now_us)
{
    const struct merge *merge = run->merge;
    int64_t ts_us = survey->earliest->playlist.head.scan.ts_us;
    if (merge->speed == 0)
        return now_us;
    if (!run->anchored || survey->under_way == 0) {
        run->anchor_us = now_us;
        run->anchor_ts_us = ts_us;
        run->anchored = true;
    }
    double wait_us = ((double)ts_us - (double)run->anchor_ts_us) / merge->speed;
    return run->anchor_us + (int64_t)fmin(fmax(wait_us, 0), 0x1p60);
}

static void report_trouble(struct run *run)
{
    const struct merge *merge = run->merge;
    const struct intake *intake = merge->ledger->intake;
    const char *trouble = NULL;
    for (size_t i = 0; i < merge->camera_count; i++) {
        camera_report(&merge->cameras[i]);
        trouble = trouble ? trouble : merge->cameras[i].playlist.trouble;
    }
    if ((trouble != NULL) != run->troubled && intake->report)
        intake->report(intake->context, trouble);
    run->troubled = trouble != NULL;
}

/* Takes a frame if one is due, or else waits a while. */
static enum status take_or_wait(struct run *run, const struct survey *survey, struct error *error)
{
    const struct merge *merge = run->merge;
    int64_t now_us = clock_monotonic_us();
    int64_t wake_us = least(survey->next_look_us, now_us + LONGEST_SLEEP_US);
    bool takes = false;
    if (survey->busy > 0) {
        wake_us = now_us + ASK_SCANS_EVERY_US;
    } else if (survey->earliest) {
        int64_t due_us = find_due(run, survey, now_us);
        due_us = due_us > run->beat_us ? due_us : run->beat_us;
        takes = due_us <= now_us;
        wake_us = least(wake_us, due_us);
    }
    bool more_soon = takes || survey->busy > 0;
    if (!more_soon && merge->speed > 0 && ledger_size(merge->ledger) > 0)
        run->beat_us = now_us + REPLAY_BEAT_US;
    if ((!more_soon || now_us - run->delivered_us >= DELIVER_EVERY_US || merge->ledger->failed ||
         ledger_size(merge->ledger) >= ARRIVAL_ROWS) &&
        deliver(run, error))
        return error->status;
    if (takes) {
        camera_take(survey->earliest, merge->ledger);
        return STATUS_OK;
    }
    report_trouble(run);
    waker_wait(merge->waker, -1, 0, wake_us - clock_monotonic_us());
    return STATUS_OK;
}

enum status merge_run(const struct merge *merge, struct error *error)
{
    struct run run = {.merge = merge, .delivered_us = clock_monotonic_us()};
    while (!waker_stopped(merge->waker)) {
        struct survey survey;
        if (survey_cameras(merge, &survey, error))
            return waker_stopped(merge->waker) ? STATUS_OK : error->status;
        if (survey.ended == merge->camera_count)
            return deliver(&run, error);
        if (take_or_wait(&run, &survey, error))
            return error->status;
    }
    return STATUS_OK;
}
