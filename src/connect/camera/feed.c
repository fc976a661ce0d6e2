#include "connect/camera/feed_run.h"

#include "base/background.h"

#include <libavutil/random_seed.h>

#define FIRST_PAUSE_US (SECOND_US / 4)
#define LONGEST_PAUSE_US (10 * SECOND_US)
/* Cameras lock an account after about five wrong passwords in half an hour. */
#define FIRST_REFUSED_PAUSE_US (60 * SECOND_US)
#define LONGEST_REFUSED_PAUSE_US (1800 * SECOND_US)
/* A connection that lasted this long was a good one, and the pauses start again. */
#define GOOD_RUN_US (10 * SECOND_US)

enum {
    REFUSED_GROWTH = 4,
};

struct retries {
    size_t reading, refused_readings;
    int64_t pause_us, refused_pause_us;
};

bool feed_sleep_until(struct feed *feed, int64_t deadline_us)
{
    pthread_mutex_lock(&feed->lock);
    while (!atomic_load(&feed->stopping) && clock_monotonic_us() < deadline_us)
        condition_wait_until(&feed->told, &feed->lock, deadline_us);
    pthread_mutex_unlock(&feed->lock);
    return !atomic_load(&feed->stopping);
}

void feed_post(struct feed *feed, int64_t after_us, const struct gap_cause *cause)
{
    pthread_mutex_lock(&feed->lock);
    size_t count = feed->notice_count;
    const struct feed_notice *last = &feed->notices[count ? count - 1 : 0];
    bool repeats = count && last->after_us == after_us && last->cause.reason == cause->reason;
    /* When it is full, the newest gives way, since the gap that is still open matters most. */
    if (!repeats) {
        feed->notice_count += count < MAX_NOTICES;
        feed->notices[feed->notice_count - 1] = (struct feed_notice){after_us, *cause};
    }
    pthread_mutex_unlock(&feed->lock);
    waker_wake(feed->news);
}

static void report_fault(const struct feed_memory *memory, const struct fault *fault,
                         int64_t since_us)
{
    static const struct {
        enum camera_state state;
        enum gap_reason reason;
    } meanings[] = {[FAULT_DOWN] = {CAMERA_DOWN, GAP_DOWN},
                    [FAULT_UNAUTHORIZED] = {CAMERA_UNAUTHORIZED, GAP_UNAUTHORIZED},
                    [FAULT_STALLED] = {CAMERA_STALLED, GAP_STALLED}};
    struct feed *feed = memory->feed;
    struct gap_cause cause = {.reason = meanings[fault->kind].reason, .since_us = since_us};
    snprintf(cause.detail, sizeof cause.detail, "%s", fault->detail);
    pthread_mutex_lock(&feed->lock);
    feed->state = meanings[fault->kind].state;
    snprintf(feed->trouble, sizeof feed->trouble, "%s", fault->detail);
    pthread_mutex_unlock(&feed->lock);
    feed_post(feed, memory->last_us, &cause);
}

/* By up to a quarter either way, so that cameras which failed together do not return together. */
static int64_t scatter(int64_t pause_us)
{
    return pause_us * 3 / 4 + (int64_t)av_get_random_seed() % (pause_us / 2);
}

static int64_t grow(int64_t *pause_us, int64_t first_us, int factor, int64_t longest_us)
{
    *pause_us = av_clip64(*pause_us * factor, first_us, longest_us);
    return scatter(*pause_us);
}

/* 0 if the password is to be tried in its other reading first. */
static int64_t choose_pause(struct retries *retries, const struct address *address,
                            enum fault_kind kind)
{
    bool may_lock = kind == FAULT_UNAUTHORIZED && address->kind != ADDRESS_DEVICE;
    if (!may_lock)
        return grow(&retries->pause_us, FIRST_PAUSE_US, 2, LONGEST_PAUSE_US);
    retries->reading = (retries->reading + 1) % address->reading_count;
    if (++retries->refused_readings < address->reading_count)
        return 0;
    retries->refused_readings = 0;
    return grow(&retries->refused_pause_us, FIRST_REFUSED_PAUSE_US, REFUSED_GROWTH,
                LONGEST_REFUSED_PAUSE_US);
}

static void *run(void *context)
{
    struct feed *feed = context;
    const struct link_settings *settings = &feed->settings->link;
    struct feed_memory memory = {.feed = feed};
    struct retries retries = {0};
    while (!atomic_load(&feed->stopping)) {
        struct wall_time began = wall_clock_read(feed->clock);
        struct link *link = NULL;
        struct fault fault;
        memory.has_played = false;
        if (link_open(settings, retries.reading, &feed->stopping, &link, &fault))
            feed_play(&memory, link, &fault);
        link_close(link);
        if (atomic_load(&feed->stopping))
            break;
        if (memory.has_played) {
            retries.refused_readings = 0;
            retries.refused_pause_us = 0;
            if (memory.last_us - began.now_us > GOOD_RUN_US)
                retries.pause_us = 0;
        }
        int64_t pause_us = choose_pause(&retries, &settings->address, fault.kind);
        if (pause_us > 0)
            report_fault(&memory, &fault, began.now_us);
        feed_sleep_until(feed, clock_monotonic_us() + pause_us);
    }
    return NULL;
}

enum status feed_start(struct feed *feed, struct error *error)
{
    enum status status = background_start(&feed->thread, run, feed, error);
    feed->has_thread = !status;
    return status;
}

void feed_init(struct feed *feed)
{
    pthread_mutex_init(&feed->lock, NULL);
    condition_init(&feed->told);
}

void feed_ask_to_stop(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    atomic_store(&feed->stopping, true);
    pthread_cond_signal(&feed->told);
    pthread_mutex_unlock(&feed->lock);
}

void feed_join(struct feed *feed)
{
    feed_ask_to_stop(feed);
    if (feed->has_thread)
        pthread_join(feed->thread, NULL);
    feed->has_thread = false;
}

void feed_destroy(struct feed *feed)
{
    feed_join(feed);
    pthread_cond_destroy(&feed->told);
    pthread_mutex_destroy(&feed->lock);
}

struct feed_status feed_status(struct feed *feed, int64_t now_us)
{
    pthread_mutex_lock(&feed->lock);
    struct feed_status status = {.floor_us = now_us, .in_run = feed->in_run};
    if (feed->in_run)
        status.floor_us = FFMAX(feed->next_us, now_us - feed->settings->latency_us);
    status.notices_until_us =
        feed->notice_count ? feed->notices[feed->notice_count - 1].after_us + 1 : TICK_START;
    pthread_mutex_unlock(&feed->lock);
    return status;
}

void feed_report(struct feed *feed, struct camera_report *report)
{
    pthread_mutex_lock(&feed->lock);
    report->state = feed->state;
    report->fps = feed->fps;
    memcpy(report->trouble, feed->trouble, sizeof report->trouble);
    pthread_mutex_unlock(&feed->lock);
    struct recorder_status recorder = recorder_status(feed->recorder);
    report->is_recording = recorder.recording && report->state == CAMERA_RUNNING;
    if (*recorder.trouble && !*report->trouble)
        snprintf(report->trouble, sizeof report->trouble, "its recording: %.230s",
                 recorder.trouble);
}

bool feed_take_notice(struct feed *feed, int64_t time_us, struct gap_cause *cause)
{
    pthread_mutex_lock(&feed->lock);
    bool is_due = feed->notice_count > 0 && feed->notices[0].after_us < time_us;
    if (is_due) {
        *cause = feed->notices[0].cause;
        memmove(feed->notices, feed->notices + 1, --feed->notice_count * sizeof *feed->notices);
    }
    pthread_mutex_unlock(&feed->lock);
    return is_due;
}
