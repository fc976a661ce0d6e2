#include "vision/live/hold.h"

#include "base/array.h"

#include <string.h>

const char LOST_SHED[] = "shed", LOST_DAMAGED[] = "damaged";

/* A frame waits this long past its look-ahead for packets that are only a little late. */
#define GRACE_US (SECOND_US / 4)
/* And this much longer, if a frame that is shown before it may still come. */
#define REORDER_PATIENCE_US (3 * SECOND_US)
/* Of its latency, a dozing camera keeps this much for getting a worker and catching up. */
#define WAKING_US (4 * SECOND_US / 10)
/* A camera is joined between two key frames, and what comes before the first is no loss. */
#define JOINING_US (20 * SECOND_US)
/* A long gap is told in parts, so that it shows while it lasts. */
#define MAX_GAP_US (30 * SECOND_US)
#define LAG_SMOOTHING 8

enum {
    /* More packets than any decoder holds back. */
    MAX_BARREN = 20,
    MAX_HELD = 4096,
};

enum status hold_add(struct sentry *sentry, const struct arrival *arrival, const char *lost,
                     struct error *error)
{
    size_t at = sentry->held_count;
    while (at > 0 && sentry->held[at - 1].time_us > arrival->pts)
        at--;
    /* Its place in the order has gone, or is another's. */
    if (arrival->pts <= sentry->given_us ||
        (at > 0 && sentry->held[at - 1].time_us == arrival->pts)) {
        sentry->status.shed_frames += 1 + arrival->crowded_out;
        return STATUS_OK;
    }
    if (!ARRAY_RESERVE(sentry->held, sentry->held_capacity, sentry->held_count + 1))
        return error_no_memory(error);
    memmove(sentry->held + at + 1, sentry->held + at,
            (sentry->held_count++ - at) * sizeof *sentry->held);
    bool sized = sentry->run.seen_us > 0;
    sentry->held[at] = (struct held_time){
        .time_us = arrival->pts,
        .arrived_us = arrival->arrived_us,
        .width = sized ? sentry->status.width : 0,
        .height = sized ? sentry->status.height : 0,
        .lost = arrival->crowded_out > 0 ? LOST_SHED : lost,
        .followers = arrival->crowded_out,
        .until_us = FFMAX(arrival->pts, arrival->crowded_until_us),
    };
    return STATUS_OK;
}

void hold_mark_lost(struct sentry *sentry, int64_t time_us, const char *lost)
{
    for (size_t i = sentry->held_count; i > 0 && sentry->held[i - 1].time_us >= time_us; i--)
        if (sentry->held[i - 1].time_us == time_us)
            sentry->held[i - 1].lost = lost;
}

void hold_note_size(struct sentry *sentry, int64_t time_us, const struct picture *picture)
{
    sentry->status.width = picture->display_width;
    sentry->status.height = picture->display_height;
    for (size_t i = sentry->held_count; i > 0 && sentry->held[i - 1].time_us >= time_us; i--) {
        sentry->held[i - 1].width = picture->display_width;
        sentry->held[i - 1].height = picture->display_height;
    }
}

static bool close_gap(struct sentry *sentry)
{
    bool added = sentry->gap.step != WATCH_GAP || outbox_add(&sentry->made, &sentry->gap, 0);
    sentry->gap.step = WATCH_NOTHING;
    return added;
}

/* With no room, one gap takes in all that follows, so that nothing grows. */
static bool lose(struct sentry *sentry, const struct held_time *held, const char *reason)
{
    struct watch_item *gap = &sentry->gap;
    sentry->status.shed_frames += reason == LOST_SHED ? 1 + held->followers : 0;
    if (!sentry->turn.no_room &&
        (gap->reason != reason || held->time_us - gap->from_us > MAX_GAP_US) && !close_gap(sentry))
        return false;
    if (gap->step != WATCH_GAP)
        *gap = (struct watch_item){.step = WATCH_GAP, .from_us = held->time_us, .reason = reason};
    gap->to_us = held->until_us;
    return true;
}

static enum status give(struct sentry *sentry, const struct held_time *held, int64_t now_us,
                        struct error *error)
{
    struct analysis *analysis = sentry->run.analysis;
    struct analysed_frame frame = {.number = sentry->last_number + 1,
                                   .time_us = held->time_us,
                                   .width = held->width,
                                   .height = held->height};
    if (analysis_describe(analysis, &frame, error) ||
        live_attributes_give(&sentry->attributes, analysis, &frame, error))
        return error->status;
    struct watch_item item = {
        .step = WATCH_FRAME,
        .frame = {.camera = sentry->camera,
                  .number = ++sentry->last_number,
                  .ts_us = frame.time_us,
                  .width = frame.width,
                  .height = frame.height,
                  .objects = frame.objects,
                  .object_count = frame.object_count,
                  .values = sentry->attributes.values,
                  .label_names = (const char *const *)sentry->outfit.model->names.items,
                  .hidden_ids = frame.hidden_ids,
                  .hidden_count = frame.hidden_count}};
    viewfinder_show(sentry->viewfinder, analysis, &item.frame);
    int64_t *lag_us = &sentry->status.lag_us;
    *lag_us += (now_us - held->arrived_us - *lag_us) / (*lag_us > 0 ? LAG_SMOOTHING : 1);
    sentry->has_tracks = true;
    return close_gap(sentry) && outbox_add(&sentry->made, &item,
                                           frame.object_count * sentry->outfit.meters.count)
               ? STATUS_OK
               : error_no_memory(error);
}

static enum status release(struct sentry *sentry, const struct held_time *held, int64_t now_us,
                           struct error *error)
{
    const struct run *run = &sentry->run;
    sentry->given_us = held->time_us;
    const char *lost = held->lost;
    if (held->width == 0 && lost != LOST_SHED) {
        if (held->time_us - run->first_us < JOINING_US)
            return STATUS_OK;
        lost = LOST_DAMAGED;
    }
    if (!lost && held->time_us > run->known_us && run->decoder->barren > MAX_BARREN)
        lost = LOST_DAMAGED;
    if (sentry->turn.no_room)
        lost = LOST_SHED;
    if (lost)
        return lose(sentry, held, lost) ? STATUS_OK : error_no_memory(error);
    return give(sentry, held, now_us, error);
}

static enum status release_first(struct sentry *sentry, size_t count, struct error *error)
{
    if (count == 0)
        return STATUS_OK;
    int64_t now_us = sentry->turn.clock.now_us(sentry->turn.clock.context);
    for (size_t i = 0; i < count; i++)
        if (release(sentry, &sentry->held[i], now_us, error))
            return error->status;
    sentry->held_count -= count;
    memmove(sentry->held, sentry->held + count, sentry->held_count * sizeof *sentry->held);
    return STATUS_OK;
}

static int64_t deadline_of(const struct sentry *sentry, const struct held_time *held)
{
    const struct run *run = &sentry->run;
    int64_t wait_us = sentry->look_ahead_us + GRACE_US;
    /* The next key frame may show that these were not still after all. */
    if (run->dozing)
        wait_us = FFMAX(sentry->look_ahead_us, sentry->latency_us - WAKING_US);
    if (held->time_us > FFMAX(run->latest_dts, run->known_us) || held->width == 0)
        wait_us += REORDER_PATIENCE_US;
    return held->arrived_us + wait_us;
}

int64_t hold_deadline_us(const struct sentry *sentry)
{
    return sentry->held_count > 0 ? deadline_of(sentry, sentry->held) : INT64_MAX;
}

enum status hold_release_due(struct sentry *sentry, bool by_clock, struct error *error)
{
    int64_t now_us = by_clock ? sentry->turn.clock.now_us(sentry->turn.clock.context) : INT64_MIN;
    size_t count = sentry->held_count > MAX_HELD ? sentry->held_count - MAX_HELD : 0;
    while (count < sentry->held_count &&
           (sentry->held[count].time_us + sentry->look_ahead_us <= sentry->run.known_us ||
            deadline_of(sentry, &sentry->held[count]) <= now_us))
        count++;
    return release_first(sentry, count, error);
}

enum status hold_release_before(struct sentry *sentry, int64_t time_us, struct error *error)
{
    size_t count = 0;
    while (count < sentry->held_count && sentry->held[count].time_us < time_us)
        count++;
    if (release_first(sentry, count, error))
        return error->status;
    struct watch_item item = {.step = WATCH_BREAK, .from_us = sentry->given_us};
    if (((!sentry->turn.no_room || sentry->has_tracks) && !close_gap(sentry)) ||
        (sentry->has_tracks && !outbox_add(&sentry->made, &item, 0)))
        return error_no_memory(error);
    sentry->has_tracks = false;
    return STATUS_OK;
}
