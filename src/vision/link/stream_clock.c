#include "vision/link/stream_clock.h"

#include "base/clock.h"

#include <stdlib.h>

#define LEAST_STEP_US INT64_C(1000)
#define JUMP_US SECOND_US
/* An error of the offset is worked off over about this long, by one part in SLEW_PARTS at most. */
#define SETTLE_US (4 * SECOND_US)
#define PERIOD_US (5 * SECOND_US)
/* Many cameras start by sending their last seconds at once. Time then runs at half speed. */
#define AHEAD_US (SECOND_US / 2)
#define FAR_AHEAD_US (5 * SECOND_US)
#define BEHIND_US (SECOND_US / 2)
#define BEHIND_FOR_US SECOND_US

/* Bursts are played late enough for the latest of them to be in time. */
#define BURST_PERIOD_US (300 * SECOND_US)
#define BURST_MARGIN_US SECOND_US
#define BURST_SKIP_US (12 * SECOND_US)

enum {
    SLEW_PARTS = 50,
    BURST_SLEW_PARTS = 200,
    PAUSE_STEPS = 4,
};

void stream_clock_start(struct stream_clock *clock, enum link_timing timing, int reorder,
                        int64_t start_us)
{
    *clock = (struct stream_clock){.timing = timing,
                                   .reorder = reorder,
                                   .start_us = start_us,
                                   .newest.time_us = start_us,
                                   .last_dts_us = INT64_MIN};
    for (int i = 0; i < reorder; i++)
        clock->held_us[i] = start_us - (reorder - i) * LEAST_STEP_US;
}

void stream_clock_distrust(struct stream_clock *clock)
{
    clock->timing = TIMING_ARRIVAL;
}

static int64_t pause_us(const struct stream_clock *clock)
{
    return FFMAX(JUMP_US, PAUSE_STEPS * clock->step_us);
}

static void note_step(struct stream_clock *clock, int64_t step_us, struct packet_time *time)
{
    if (clock->step_us && step_us > pause_us(clock) && time->event == CLOCK_STEADY)
        time->event = CLOCK_PAUSED;
    int64_t counted_us = clock->step_us ? FFMIN(step_us, pause_us(clock)) : step_us;
    clock->step_us += clock->step_us ? (counted_us - clock->step_us) / 8 : counted_us;
}

/* Forgets how the clocks stood. */
static int64_t anchor_anew(struct stream_clock *clock, int64_t stamp_us, int64_t arrival_us)
{
    int64_t least_us = clock->newest.time_us + FFMAX(LEAST_STEP_US, clock->step_us / 2);
    int64_t time_us = clock->started ? FFMAX(arrival_us, least_us) : clock->start_us;
    clock->has_stamp = stamp_us != AV_NOPTS_VALUE;
    clock->newest = clock->previous = (struct clock_anchor){stamp_us, time_us};
    clock->newest_arrival_us = clock->period_start_us = arrival_us;
    clock->offsets_us[0] = clock->offsets_us[1] = clock->has_stamp ? arrival_us - stamp_us : 0;
    clock->behind_since_us = 0;
    return time_us;
}

/* The offset from stamps to times that arrivals lately call for. */
static int64_t aim(struct stream_clock *clock, int64_t stamp_us, int64_t arrival_us)
{
    bool in_bursts = clock->timing == TIMING_BURSTS;
    int64_t *offsets_us = clock->offsets_us;
    int64_t offset_us = arrival_us - stamp_us;
    if (arrival_us - clock->period_start_us > (in_bursts ? BURST_PERIOD_US : PERIOD_US)) {
        offsets_us[1] = offsets_us[0];
        offsets_us[0] = offset_us;
        clock->period_start_us = arrival_us;
    }
    if (in_bursts) {
        offsets_us[0] = FFMAX(offsets_us[0], offset_us);
        return FFMAX(offsets_us[0], offsets_us[1]) + BURST_MARGIN_US;
    }
    offsets_us[0] = FFMIN(offsets_us[0], offset_us);
    return FFMIN(offsets_us[0], offsets_us[1]);
}

/* A backlog also comes late, but catches up at once. */
static bool stays_behind(struct stream_clock *clock, int64_t behind_us, int64_t arrival_us)
{
    if (clock->timing == TIMING_BURSTS)
        return behind_us > BEHIND_US;
    if (behind_us <= BEHIND_US) {
        clock->behind_since_us = 0;
        return false;
    }
    if (!clock->behind_since_us || behind_us < clock->least_behind_us - BEHIND_US) {
        clock->behind_since_us = arrival_us;
        clock->least_behind_us = behind_us;
    }
    return arrival_us - clock->behind_since_us >= BEHIND_FOR_US;
}

static bool leaps_ahead(const struct stream_clock *clock, int64_t step_us, int64_t ahead_us)
{
    if (clock->timing == TIMING_BURSTS)
        return step_us > FFMAX(BURST_SKIP_US, pause_us(clock));
    return (step_us > JUMP_US && ahead_us > JUMP_US) || ahead_us > FAR_AHEAD_US;
}

static int64_t correction_us(struct stream_clock *clock, int64_t stamp_us, int64_t arrival_us)
{
    int64_t step_us = stamp_us - clock->newest.stamp_us;
    int64_t offset_us = clock->newest.time_us - clock->newest.stamp_us;
    int64_t wrong_us = aim(clock, stamp_us, arrival_us) - offset_us;
    bool in_bursts = clock->timing == TIMING_BURSTS;
    if (!in_bursts && stamp_us + offset_us - arrival_us > AHEAD_US)
        return -step_us / 2;
    int64_t most_us = step_us / (in_bursts ? BURST_SLEW_PARTS : SLEW_PARTS);
    return av_clip64(av_rescale(wrong_us, FFMIN(step_us, SETTLE_US), SETTLE_US), -most_us, most_us);
}

/* For a packet that is shown after all so far. */
static void place_newest(struct stream_clock *clock, int64_t stamp_us, int64_t arrival_us,
                         struct packet_time *time)
{
    int64_t step_us = stamp_us - clock->newest.stamp_us;
    int64_t time_us = clock->newest.time_us + step_us;
    if (clock->timing != TIMING_FILE) {
        if (leaps_ahead(clock, step_us, time_us - arrival_us)) {
            time->event = CLOCK_JUMPED;
            time->jump_us = step_us > JUMP_US ? step_us - (arrival_us - clock->newest_arrival_us)
                                              : time_us - arrival_us;
        } else if (stays_behind(clock, arrival_us - time_us, arrival_us)) {
            time->event = CLOCK_SLIPPED;
            time->jump_us = arrival_us - time_us;
        }
        if (time->event != CLOCK_STEADY) {
            time->pts_us = anchor_anew(clock, stamp_us, arrival_us);
            return;
        }
        time_us += correction_us(clock, stamp_us, arrival_us);
    }
    note_step(clock, step_us, time);
    clock->previous = clock->newest;
    clock->newest = (struct clock_anchor){stamp_us, time_us};
    clock->newest_arrival_us = arrival_us;
    time->pts_us = time_us;
}

static void place_earlier(struct stream_clock *clock, int64_t stamp_us, int64_t arrival_us,
                          struct packet_time *time)
{
    const struct clock_anchor *from = &clock->previous;
    const struct clock_anchor *to = &clock->newest;
    int64_t back_us = to->stamp_us - stamp_us;
    if (back_us > (clock->reorder > 0 ? 2 * pause_us(clock) : JUMP_US / 2)) {
        time->event = CLOCK_JUMPED;
        time->jump_us = -back_us - (arrival_us - clock->newest_arrival_us);
        time->pts_us = anchor_anew(clock, stamp_us, arrival_us);
        return;
    }
    int64_t since_us = stamp_us - from->stamp_us;
    time->pts_us = from->time_us + (since_us > 0 ? av_rescale(since_us, to->time_us - from->time_us,
                                                              to->stamp_us - from->stamp_us)
                                                 : since_us);
    if (clock->reorder > 0 && time->pts_us < clock->start_us)
        time->event = CLOCK_LEADING;
    else if (time->pts_us <= clock->last_dts_us)
        time->event = CLOCK_BACK;
}

static void place_unstamped(struct stream_clock *clock, int64_t arrival_us,
                            struct packet_time *time)
{
    int64_t last_us = clock->newest.time_us;
    if (clock->timing == TIMING_ARRIVAL || !clock->has_stamp) {
        time->pts_us = anchor_anew(clock, AV_NOPTS_VALUE, arrival_us);
        note_step(clock, time->pts_us - last_us, time);
    } else {
        int64_t step_us = FFMAX(clock->step_us, LEAST_STEP_US);
        clock->previous = clock->newest;
        clock->newest = (struct clock_anchor){clock->newest.stamp_us + step_us, last_us + step_us};
        time->pts_us = clock->newest.time_us;
    }
}

/* The earliest of the latest `reorder` + 1 times: none that is still to come can be before it. */
static int64_t next_dts(struct stream_clock *clock, int64_t pts_us)
{
    int64_t *held_us = clock->held_us;
    int place = clock->reorder;
    for (; place > 0 && held_us[place - 1] > pts_us; place--)
        held_us[place] = held_us[place - 1];
    held_us[place] = pts_us;
    int64_t dts_us = held_us[0];
    for (int i = 0; i < clock->reorder; i++)
        held_us[i] = held_us[i + 1];
    return dts_us > clock->last_dts_us ? dts_us : clock->last_dts_us + 1;
}

struct packet_time stream_clock_place(struct stream_clock *clock, int64_t stamp_us,
                                      int64_t arrival_us)
{
    struct packet_time time = {0};
    if (clock->started && (stamp_us == AV_NOPTS_VALUE || clock->timing == TIMING_ARRIVAL))
        place_unstamped(clock, arrival_us, &time);
    else if (!clock->has_stamp)
        time.pts_us = anchor_anew(clock, stamp_us, arrival_us);
    else if (stamp_us > clock->newest.stamp_us)
        place_newest(clock, stamp_us, arrival_us, &time);
    else
        place_earlier(clock, stamp_us, arrival_us, &time);
    if (time.event == CLOCK_LEADING)
        return time;
    if (clock->started && time.pts_us <= clock->last_dts_us)
        time.pts_us = clock->last_dts_us + LEAST_STEP_US;
    clock->started = true;
    time.dts_us = clock->last_dts_us = next_dts(clock, time.pts_us);
    return time;
}
