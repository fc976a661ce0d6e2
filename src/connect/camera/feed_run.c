#include "connect/camera/feed_run.h"

#include "vision/link/codec_probe.h"
#include "vision/link/stream_clock.h"

#include <libavutil/crc.h>

#define KEY_WAIT_US (60 * SECOND_US)
#define RATE_PERIOD_US (2 * SECOND_US)
#define RUN_SPACING_US (SECOND_US / 50)
/* So many faults of its clock, each within this of the last, and its stamps are not believed. */
#define CLOCK_FAULTS_APART_US (20 * SECOND_US)

enum {
    MAX_CLOCK_FAULTS = 3,
};

struct play {
    struct feed_memory *memory;
    struct feed *feed;
    struct link *link;
    struct codec_probe probe;
    AVCodecParameters *codec; /* of the run */
    struct stream_clock clock;
    bool in_run;
    int leaps;           /* of the wall clock, as the run began */
    int least_reorder;   /* learnt from the packets */
    int64_t key_wait_us; /* since when a key frame has been awaited, by the monotonic clock */
    int parsed_width, parsed_height;
    int clock_faults;
    int64_t clock_fault_us;
};

/* ---- Every packet that is used passes through these. ---- */

static bool begin_run(struct play *play, struct fault *fault)
{
    struct error error;
    if (recorder_begin(play->feed->recorder, play->codec, &error) ||
        watch_begin(play->feed->watch, play->codec, &error))
        return fault_set(fault, FAULT_DOWN, "%.250s", error.message);
    return true;
}

static void push_packet(struct play *play, const AVPacket *packet)
{
    recorder_push(play->feed->recorder, packet);
    watch_push(play->feed->watch, packet);
}

static void end_run(struct play *play)
{
    watch_end(play->feed->watch);
}

/* Tracks end, but time and the recording go on. */
static bool cut_run(struct play *play, struct fault *fault)
{
    struct error error;
    watch_end(play->feed->watch);
    return !watch_begin(play->feed->watch, play->codec, &error) ||
           fault_set(fault, FAULT_DOWN, "%.250s", error.message);
}

/* ---- */

__attribute__((format(printf, 3, 4))) static void notify(struct play *play, enum gap_reason reason,
                                                         const char *format, ...)
{
    struct gap_cause cause = {.reason = reason};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.detail, sizeof cause.detail, format, arguments);
    va_end(arguments);
    feed_post(play->feed, play->memory->last_us, &cause);
}

static void leave_run(struct play *play)
{
    if (!play->in_run)
        return;
    end_run(play);
    play->in_run = false;
    play->key_wait_us = clock_monotonic_us();
    pthread_mutex_lock(&play->feed->lock);
    play->feed->in_run = false;
    pthread_mutex_unlock(&play->feed->lock);
}

static enum link_timing timing_of(const struct play *play, int reorder)
{
    return play->clock_faults >= MAX_CLOCK_FAULTS && reorder == 0 ? TIMING_ARRIVAL
                                                                  : play->link->timing;
}

/* The time is read under the lock, so it is not before any floor that was given. */
static bool enter_run(struct play *play, struct packet_kind kind, struct fault *fault)
{
    struct feed *feed = play->feed;
    if (!begin_run(play, fault))
        return false;
    int reorder = play->codec->video_delay;
    pthread_mutex_lock(&feed->lock);
    struct wall_time time = wall_clock_read(feed->clock);
    int64_t start_us = FFMAX(time.now_us, play->memory->last_us + RUN_SPACING_US);
    feed->in_run = true;
    feed->next_us = feed->counted_since_us = start_us;
    feed->counted = -reorder;
    feed->state = CAMERA_RUNNING;
    feed->trouble[0] = '\0';
    pthread_mutex_unlock(&feed->lock);
    waker_wake(feed->news);
    stream_clock_start(&play->clock, timing_of(play, reorder), reorder, start_us);
    play->in_run = play->memory->has_played = true;
    play->leaps = time.leaps;
    play->parsed_width = kind.width;
    play->parsed_height = kind.height;
    return true;
}

static uint32_t sum_of(const AVPacket *packet)
{
    return av_crc(av_crc_get_table(AV_CRC_32_IEEE), (uint32_t)packet->pts, packet->data,
                  (size_t)packet->size);
}

/* A new connection to a playlist starts with segments that the last may have played. */
static bool was_played(const struct feed_memory *memory, const AVPacket *key)
{
    uint32_t sum = sum_of(key);
    for (size_t i = 0; i < memory->key_count && i < REMEMBERED_KEYS; i++)
        if (memory->keys[i] == sum)
            return true;
    return false;
}

static bool can_start_run(struct play *play, const AVPacket *packet, struct packet_kind kind)
{
    if (!kind.is_key || packet->flags & AV_PKT_FLAG_CORRUPT ||
        (play->link->timing == TIMING_BURSTS && was_played(play->memory, packet)) ||
        !codec_probe_describe(&play->probe, packet, play->codec))
        return false;
    play->codec->video_delay = av_clip(play->codec->video_delay, play->least_reorder, MAX_REORDER);
    /* FFmpeg gives the first frame over RTSP no stamp, without which the next ones have no order.
     */
    return packet->pts != AV_NOPTS_VALUE || play->codec->video_delay == 0;
}

static void note_clock_fault(struct play *play, int64_t now_us)
{
    bool recurs = now_us - play->clock_fault_us < CLOCK_FAULTS_APART_US;
    play->clock_faults = recurs ? play->clock_faults + 1 : 1;
    play->clock_fault_us = now_us;
    if (play->link->timing == TIMING_STAMPS &&
        timing_of(play, play->clock.reorder) == TIMING_ARRIVAL)
        stream_clock_distrust(&play->clock);
}

/* False if the run cannot go on. Across a step of time, frames that are sent out of order would
 * fall on the wrong side of it. */
static bool heed_clock(struct play *play, struct packet_time time, struct packet_kind kind,
                       int64_t now_us)
{
    double jump = to_seconds(time.jump_us);
    if (time.event == CLOCK_PAUSED)
        notify(play, GAP_STALLED, "the camera sent no frames for a while");
    if (time.event == CLOCK_BACK && kind.is_reordered && play->clock.reorder < MAX_REORDER) {
        play->least_reorder = play->clock.reorder + 2;
        notify(play, GAP_DAMAGED, "the camera sends frames further out of order than it declares");
        return false;
    }
    if (time.event == CLOCK_JUMPED)
        notify(play, GAP_CLOCK, "the camera's clock jumped %s by %.1f s",
               jump < 0 ? "back" : "ahead", fabs(jump));
    else if (time.event == CLOCK_SLIPPED && play->link->timing == TIMING_BURSTS)
        notify(play, GAP_STALLED, "a segment came %.1f s late", jump);
    else if (time.event == CLOCK_SLIPPED)
        notify(play, GAP_CLOCK, "the camera's clock fell %.1f s behind", jump);
    else
        return true;
    if (play->link->timing == TIMING_STAMPS)
        note_clock_fault(play, now_us);
    return play->clock.reorder == 0;
}

static void hand_over(struct play *play, AVPacket *packet, struct packet_time time,
                      struct wall_time now)
{
    struct feed *feed = play->feed;
    struct feed_memory *memory = play->memory;
    enum link_timing timing = play->link->timing;
    if ((timing == TIMING_BURSTS || timing == TIMING_FILE) &&
        !feed_sleep_until(feed, now.monotonic_us + time.dts_us - now.now_us))
        return;
    if (timing == TIMING_BURSTS && packet->flags & AV_PKT_FLAG_KEY)
        memory->keys[memory->key_count++ % REMEMBERED_KEYS] = sum_of(packet);
    if (now.now_us - time.pts_us > feed->settings->latency_us)
        atomic_store(&feed->came_late_us, time.pts_us);
    packet->pts = time.pts_us;
    packet->dts = time.dts_us;
    packet->duration = 0;
    packet->time_base = AV_TIME_BASE_Q;
    push_packet(play, packet);
    memory->last_us = FFMAX(memory->last_us, time.pts_us);
    pthread_mutex_lock(&feed->lock);
    feed->next_us = time.dts_us + 1;
    if (time.dts_us - feed->counted_since_us > RATE_PERIOD_US) {
        feed->fps = feed->counted / to_seconds(time.dts_us - feed->counted_since_us);
        feed->counted_since_us = time.dts_us;
        feed->counted = 0;
    }
    feed->counted++;
    pthread_mutex_unlock(&feed->lock);
}

static bool has_changed_size(const struct play *play, struct packet_kind kind)
{
    return kind.is_key && kind.width > 0 && play->parsed_width > 0 &&
           (kind.width != play->parsed_width || kind.height != play->parsed_height);
}

static bool take_packet(struct play *play, AVPacket *packet, struct fault *fault)
{
    struct packet_kind kind = codec_probe_read(&play->probe, packet);
    packet->flags = (packet->flags & AV_PKT_FLAG_CORRUPT) | (kind.is_key ? AV_PKT_FLAG_KEY : 0);
    struct wall_time now = wall_clock_read(play->feed->clock);
    if (play->in_run && now.leaps != play->leaps) {
        notify(play, GAP_CLOCK, LEAP_DETAIL);
        leave_run(play);
    }
    if (has_changed_size(play, kind))
        leave_run(play);
    if (play->in_run && play->link->is_cut && kind.is_key && !cut_run(play, fault))
        return false;
    int64_t arrival_us = now.now_us - (now.monotonic_us - play->link->arrival_us);
    /* A key frame that ends a run starts the next. */
    for (int tries = 0; tries < 2; tries++) {
        if (!play->in_run && !can_start_run(play, packet, kind))
            break;
        if (!play->in_run && !enter_run(play, kind, fault))
            return false;
        struct packet_time time = stream_clock_place(&play->clock, packet->pts, arrival_us);
        if (heed_clock(play, time, kind, now.now_us)) {
            if (time.event != CLOCK_LEADING)
                hand_over(play, packet, time, now);
            return true;
        }
        leave_run(play);
    }
    return now.monotonic_us - play->key_wait_us < KEY_WAIT_US ||
           fault_set(fault, FAULT_STALLED, "no key frame that can be decoded came in %g s",
                     to_seconds(KEY_WAIT_US));
}

/* A file would otherwise be read round and round at full speed. */
static bool check_progress(const struct play *play, size_t *unused, struct fault *fault)
{
    const size_t most = 2000;
    *unused = play->in_run ? 0 : *unused + 1;
    return play->link->timing != TIMING_FILE || *unused < most ||
           fault_set(fault, FAULT_DOWN, "the file has no key frame that can be decoded");
}

void feed_play(struct feed_memory *memory, struct link *link, struct fault *fault)
{
    struct play play = {.memory = memory,
                        .feed = memory->feed,
                        .link = link,
                        .codec = avcodec_parameters_alloc(),
                        .key_wait_us = clock_monotonic_us()};
    AVPacket *packet = av_packet_alloc();
    size_t unused = 0;
    bool goes_on = (packet && play.codec) || fault_set(fault, FAULT_DOWN, "out of memory");
    while (goes_on) {
        goes_on = link_read(link, packet, fault) &&
                  (play.probe.declared || codec_probe_open(&play.probe, link->codec, fault)) &&
                  take_packet(&play, packet, fault) && check_progress(&play, &unused, fault);
        av_packet_unref(packet);
    }
    leave_run(&play);
    codec_probe_close(&play.probe);
    avcodec_parameters_free(&play.codec);
    av_packet_free(&packet);
}
