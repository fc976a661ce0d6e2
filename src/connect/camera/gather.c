#include "connect/camera/gather.h"

#include "connect/camera/standing.h"
#include "connect/video/sources.h"
#include "db/room.h"

/* A commit costs a write to disk, so frames share one for a part of the time that they wait anyway.
 * Where nothing is in view, only the watermark has news. */
#define SHORTEST_PERIOD_US (SECOND_US / 50)
#define LONGEST_PERIOD_US (SECOND_US / 10)
#define EMPTY_PERIOD_US (SECOND_US / 2)
#define IN_VIEW_US (3 * SECOND_US)
/* How long a stop waits for the frames that are held back. */
#define LAST_FRAMES_US SECOND_US
#define WARNINGS_APART_US (60 * SECOND_US)
#define CLOCK_AHEAD_US (60 * SECOND_US)

enum {
    LOOK_AHEAD_PARTS = 10,
    /* Commits take no more than one part in so many of the time, unless that would delay rows by
     * more than LONGEST_PERIOD_US. */
    COMMIT_PARTS = 4,
};

struct run {
    const struct gathering *gathering;
    struct ledger *ledger;
    int64_t period_us;
    /* By the monotonic clock. */
    int64_t delivered_us, rest_until_us, in_view_until_us, quiet_until_us;
    bool told_of_clock;
    char trouble[2 * CAMERA_TROUBLE_SIZE];
};

static enum status drain_all(const struct run *run, int64_t now_us, struct error *error)
{
    const struct gathering *gathering = run->gathering;
    for (size_t i = 0; i < gathering->camera_count; i++)
        if (live_camera_drain(&gathering->cameras[i], gathering->context, now_us, error))
            return error->status;
    return STATUS_OK;
}

static int64_t find_watermark(const struct gathering *gathering, int64_t now_us)
{
    struct standing standings[MAX_CAMERAS];
    for (size_t i = 0; i < gathering->camera_count; i++) {
        const struct live_camera *camera = &gathering->cameras[i];
        standings[i] = (struct standing){camera->settings.priority, camera->settings.latency_us,
                                         camera->floor_us, camera->report.last_us};
    }
    int64_t least_us = standings_watermark(standings, gathering->camera_count, now_us);
    return FFMAX(least_us - gathering->context->setup->watermark.lateness_us, 0);
}

static enum status deliver(struct run *run, int64_t watermark_us, struct error *error)
{
    const struct gathering *gathering = run->gathering;
    struct live_context *context = gathering->context;
    struct ledger *ledger = run->ledger;
    json_t *position = context->setup->position;
    ledger->facts.open_from_us = TICK_END;
    for (size_t i = 0; i < gathering->camera_count; i++)
        ledger->facts.open_from_us = frame_log_open_from(&gathering->cameras[i].memory->log.frames,
                                                         ledger->facts.open_from_us);
    if (json_object_set_new(position, LIVE_POSITION_KEY, camera_memories_save(gathering->memories)))
        return error_no_memory(error);
    bool disk_is_full = db_awaits_room(context->setup->spec->db);
    int64_t began_us = clock_monotonic_us();
    enum status status = ledger_deliver(ledger, watermark_us, json_incref(position), error);
    run->delivered_us = clock_monotonic_us();
    int64_t spared_us = FFMIN(COMMIT_PARTS * (run->delivered_us - began_us), LONGEST_PERIOD_US);
    run->rest_until_us = began_us + FFMAX(run->period_us, spared_us);
    if (disk_is_full)
        context->disk_full_until_us = wall_clock_read(&context->clock).now_us;
    return status;
}

static void tell_of_trouble(struct run *run, const struct live_camera *first, size_t count)
{
    const struct source_spec *spec = run->gathering->context->setup->spec;
    char trouble[sizeof run->trouble] = "";
    if (count > 1)
        snprintf(trouble, sizeof trouble, "%zu cameras have trouble; %.100s: %s", count,
                 first->memory->name, first->report.trouble);
    else if (count == 1 && spec->query && first->watch)
        snprintf(trouble, sizeof trouble, "camera %.100s: %s", first->memory->name,
                 first->report.trouble);
    else if (count == 1)
        snprintf(trouble, sizeof trouble, "%s", first->report.trouble);
    if (strcmp(trouble, run->trouble) == 0)
        return;
    memcpy(run->trouble, trouble, sizeof trouble);
    char *valid = count ? valid_text_of(trouble) : NULL;
    run->ledger->intake->report(run->ledger->intake->context, valid);
    if (valid && clock_monotonic_us() >= run->quiet_until_us) {
        run->quiet_until_us = clock_monotonic_us() + WARNINGS_APART_US;
        monitor_warn(&spec->monitor, WARNING_NOTICE, "source %s: %s", spec->name, valid);
    }
    free(valid);
}

static void publish(struct run *run, struct wall_time time)
{
    const struct gathering *gathering = run->gathering;
    const struct live_camera *first = NULL;
    size_t troubled = 0;
    for (size_t i = 0; i < gathering->camera_count; i++) {
        const struct live_camera *camera = &gathering->cameras[i];
        roster_update(camera->entry, &camera->report);
        if (camera->report.trouble[0] && troubled++ == 0)
            first = camera;
    }
    tell_of_trouble(run, first, troubled);
    const struct source_spec *spec = gathering->context->setup->spec;
    if (time.ahead_us > CLOCK_AHEAD_US && !run->told_of_clock)
        monitor_warn(&spec->monitor, WARNING_NOTICE,
                     "source %s: this machine's clock is %.0f s before the times that are stored; "
                     "they go on from there, 2%% slow, until it has caught up",
                     spec->name, to_seconds(time.ahead_us));
    run->told_of_clock = time.ahead_us > CLOCK_AHEAD_US;
}

static enum status take_turn(struct run *run, struct error *error)
{
    struct live_context *context = run->gathering->context;
    struct ledger *ledger = run->ledger;
    struct wall_time time = wall_clock_read(&context->clock);
    if (drain_all(run, time.now_us, error))
        return error->status;
    if (ledger->arrival.rows.count > 0)
        run->in_view_until_us = time.monotonic_us + IN_VIEW_US;
    int64_t watermark_us = find_watermark(run->gathering, time.now_us);
    bool has_news = ledger_size(ledger) > 0 || watermark_us > ledger->watermark_us;
    bool is_due = time.monotonic_us < run->in_view_until_us ||
                  time.monotonic_us - run->delivered_us >= EMPTY_PERIOD_US;
    run->rest_until_us = time.monotonic_us + run->period_us;
    if (((has_news && is_due) || ledger->failed) && deliver(run, watermark_us, error))
        return error->status;
    publish(run, time);
    waker_wait(run->gathering->stop, -1, 0, run->rest_until_us - clock_monotonic_us());
    bool is_quiet = clock_monotonic_us() >= run->in_view_until_us;
    int64_t left_us = run->delivered_us + EMPTY_PERIOD_US - clock_monotonic_us();
    waker_wait(&context->news, -1, 0, is_quiet && has_news ? left_us : LONGEST_PERIOD_US);
    return STATUS_OK;
}

/* Closes what a stop or a crash left open, and accounts for the time since. */
static void resume(const struct run *run, int64_t now_us)
{
    const struct gathering *gathering = run->gathering;
    const struct text_list *names = &gathering->context->setup->list.names;
    struct ledger *ledger = run->ledger;
    for (size_t i = 0; i < gathering->memories->count; i++) {
        struct camera_memory *memory = gathering->memories->items[i];
        struct gap_log *gaps = &memory->gaps;
        camera_log_break(&memory->log, ledger);
        memory->is_retired = !text_list_contains(names, memory->name);
        if (gaps->open.reason != GAP_NONE &&
            (gaps->open.reason != GAP_STOPPED || memory->is_retired))
            gap_log_cover(gaps, ledger, ledger->watermark_us);
        if (!gaps->covered_us)
            gaps->covered_us = now_us;
        else if (!memory->is_retired)
            gap_log_begin(gaps, ledger,
                          &(struct gap_cause){GAP_STOPPED, 0, "the source was not being read"});
    }
}

static enum status finish(struct run *run, struct error *error)
{
    const struct gathering *gathering = run->gathering;
    for (size_t i = 0; i < gathering->camera_count; i++)
        feed_ask_to_stop(&gathering->cameras[i].feed);
    for (size_t i = 0; i < gathering->camera_count; i++)
        feed_join(&gathering->cameras[i].feed);
    int64_t deadline_us = clock_monotonic_us() + LAST_FRAMES_US;
    int64_t now_us = wall_clock_read(&gathering->context->clock).now_us;
    for (bool waits = true; waits;) {
        if (drain_all(run, now_us, error))
            return error->status;
        waits = false;
        for (size_t i = 0; i < gathering->camera_count; i++)
            waits |= gathering->cameras[i].in_run && clock_monotonic_us() < deadline_us;
        if (waits)
            clock_sleep_us(SECOND_US / 200);
    }
    for (size_t i = 0; i < gathering->camera_count; i++) {
        camera_log_break(&gathering->cameras[i].memory->log, run->ledger);
        roster_update(gathering->cameras[i].entry, &gathering->cameras[i].report);
    }
    return deliver(run, FFMAX(now_us - gathering->context->setup->watermark.lateness_us, 0), error);
}

enum status gather_run(const struct gathering *gathering, struct error *error)
{
    struct run run = {.gathering = gathering,
                      .ledger = &gathering->context->setup->ledger,
                      .period_us = LONGEST_PERIOD_US};
    int64_t now_us = wall_clock_read(&gathering->context->clock).now_us;
    resume(&run, now_us);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < gathering->camera_count; i++) {
        struct live_camera *camera = &gathering->cameras[i];
        if (!camera->watch)
            continue;
        run.period_us = av_clip64(camera->settings.look_ahead_us / LOOK_AHEAD_PARTS,
                                  SHORTEST_PERIOD_US, run.period_us);
        status = feed_start(&camera->feed, error);
    }
    while (!status && !waker_stopped(gathering->stop))
        status = take_turn(&run, error);
    return status ? status : finish(&run, error);
}
