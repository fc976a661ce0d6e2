/* A sink's thread: it sends, backs off after a failure, and now and then saves its cursor. */
#include "base/background.h"
#include "base/clock.h"
#include "base/redact.h"
#include "base/text.h"
#include "stream/sink/sink.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

/* Each save is a commit, and a crash sends no more than this much time's rows again. */
static const int64_t save_interval_us = SECOND_US;
static const int64_t first_backoff_us = SECOND_US / 20;
static const int64_t impatient_backoff_us = SECOND_US / 4;
/* A receiver that is back at once is not worth a warning. */
static const int64_t quiet_trouble_us = SECOND_US;

struct sink_delivery {
    struct sink *sink;
    int64_t next_id, delivered;
    int64_t farthest_id;
    int64_t save_at_us;     /* INT64_MAX if the saved cursor is up to date */
    int64_t gathered_at_us; /* when a parcel that is not full goes; 0 if no row waits */
    int64_t tidy_at_us;     /* INT64_MAX for never */

    int64_t failing_since_us; /* 0 while all is well */
    int64_t failed_at_us, backoff_us, retry_after_us;
    bool warned, warned_of_saving;
    int64_t flaws_told; /* how many rows had a null geometry at the last warning */

    bool skips;        /* in this step, a row that fails is rejected */
    size_t trial_rows; /* then the most that are sent together */
};

enum step {
    STEP_SEND,
    STEP_SAVE,
    STEP_TIDY,
    STEP_STOP,
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t retry_time(const struct sink_delivery *delivery)
{
    int64_t pause_us = delivery->sink->shared.impatient
                           ? earlier(delivery->backoff_us, impatient_backoff_us)
                           : delivery->backoff_us;
    return delivery->failed_at_us +
           (pause_us > delivery->retry_after_us ? pause_us : delivery->retry_after_us);
}

/* When the next parcel is due, and which commit would make it due sooner. */
static int64_t send_time(struct sink_delivery *delivery, int64_t now_us, int64_t *wake_at_id)
{
    struct sink *sink = delivery->sink;
    int64_t waiting = atomic_load(&sink->relation->committed_id) - delivery->next_id;
    *wake_at_id = waiting > 0 ? INT64_MAX : delivery->next_id + 1;
    if (waiting <= 0 || sink->shared.orphaned)
        return INT64_MAX;
    if (delivery->failed_at_us)
        return retry_time(delivery);
    if (waiting >= (int64_t)sink->needs.max_rows || delivery->next_id < sink->shared.hurry_id ||
        feed_has(sink->feed, delivery->next_id))
        return now_us;
    if (!delivery->gathered_at_us)
        delivery->gathered_at_us = now_us + sink->needs.gather_us;
    *wake_at_id = delivery->next_id + (int64_t)sink->needs.max_rows;
    return delivery->gathered_at_us;
}

static enum step await_step(struct sink_delivery *delivery)
{
    struct sink *sink = delivery->sink;
    struct sink_shared *shared = &sink->shared;
    enum step step = STEP_STOP;
    pthread_mutex_lock(&sink->all->lock);
    while (!shared->stopping) {
        int64_t now_us = clock_monotonic_us();
        if (shared->retries_now) {
            shared->retries_now = false;
            shared->failures_at_retry = shared->failures;
            delivery->failed_at_us = 0;
            delivery->trial_rows = 1;
        }
        /* A row can be passed over only if all before it are settled. */
        delivery->skips = delivery->next_id < shared->skip_id;
        if (delivery->skips && delivery->next_id > shared->settled_id)
            delivery->save_at_us = now_us;
        int64_t send_at_us = send_time(delivery, now_us, &shared->wake_at_id);
        bool awaited =
            shared->settled_id < shared->hurry_id && shared->hurry_id <= delivery->next_id;
        if (delivery->tidy_at_us <= now_us) {
            step = STEP_TIDY;
            break;
        }
        if (awaited || delivery->save_at_us <= now_us || send_at_us <= now_us) {
            step = awaited || delivery->save_at_us <= now_us ? STEP_SAVE : STEP_SEND;
            break;
        }
        condition_wait_until(
            &sink->woken, &sink->all->lock,
            earlier(earlier(send_at_us, delivery->save_at_us), delivery->tidy_at_us));
    }
    shared->wake_at_id = INT64_MAX;
    pthread_mutex_unlock(&sink->all->lock);
    return step;
}

/* `trouble` is NULL if all is well. Tells whether the sink is being stopped. */
static bool publish(struct sink_delivery *delivery, const char *trouble)
{
    struct sink *sink = delivery->sink;
    struct sink_shared *shared = &sink->shared;
    pthread_mutex_lock(&sink->all->lock);
    shared->next_id = delivery->next_id;
    shared->delivered = delivery->delivered;
    if (delivery->next_id > delivery->farthest_id) {
        delivery->farthest_id = delivery->next_id;
        shared->headway_us = clock_monotonic_us();
    }
    shared->attempts = trouble ? shared->attempts + 1 : 0;
    shared->failures += trouble != NULL;
    snprintf(shared->trouble, sizeof shared->trouble, "%.*s", (int)sizeof shared->trouble - 1,
             trouble ? trouble : "");
    bool stopping = shared->stopping;
    pthread_mutex_unlock(&sink->all->lock);
    return stopping;
}

/* The pauses double, and each is cut by up to a quarter so that many sinks do not keep step. */
static void back_off(struct sink_delivery *delivery, int64_t retry_after_us, struct error *error)
{
    struct sink *sink = delivery->sink;
    int64_t now_us = clock_monotonic_us();
    int64_t longest_us = sink->settings.max_backoff_us;
    int64_t pause_us = delivery->backoff_us ? 2 * earlier(delivery->backoff_us, longest_us / 2)
                                            : earlier(first_backoff_us, longest_us);
    delivery->backoff_us = pause_us - pause_us / 1024 * randombytes_uniform(256);
    delivery->retry_after_us = retry_after_us;
    delivery->failed_at_us = now_us;
    if (!delivery->failing_since_us)
        delivery->failing_since_us = now_us;
    redact_urls(error->message);
    bool stopping = publish(delivery, error->message);
    if (stopping || delivery->warned ||
        now_us + retry_after_us - delivery->failing_since_us < quiet_trouble_us)
        return;
    delivery->warned = true;
    monitor_warn(&sink->spec.monitor, WARNING_NOTICE,
                 "%s %s: %s; it keeps its rows and tries again", sink_noun(sink),
                 sink->definition.name, error->message);
}

static void give_up(struct sink_delivery *delivery, const struct error *error)
{
    struct sinks *all = delivery->sink->all;
    publish(delivery, error->message);
    pthread_mutex_lock(&all->lock);
    delivery->sink->shared.orphaned = true;
    if (all->news)
        news_tell(all->news);
    pthread_mutex_unlock(&all->lock);
}

static void rewind_to_checkpoint(struct sink_delivery *delivery)
{
    delivery->next_id = delivery->sink->cursor.next_id;
    delivery->delivered = delivery->sink->cursor.delivered;
}

static void move_on(struct sink_delivery *delivery, int64_t id)
{
    int64_t delay_us = delivery->sink->needs.saves_each ? 0 : save_interval_us;
    if (id > delivery->next_id && delivery->save_at_us == INT64_MAX)
        delivery->save_at_us = clock_monotonic_us() + delay_us;
    delivery->next_id = id;
}

static void save_cursor(struct sink_delivery *delivery);

/* `error` has the reason, and then any failure to note it. */
static enum status skip_row(struct sink_delivery *delivery, struct error *error)
{
    struct sink *sink = delivery->sink;
    struct text sql = {0};
    redact_urls(error->message);
    text_add(&sql, "INSERT INTO %s SELECT ", streams_rejected_table(sink->all->streams));
    text_add_string(&sql, sink->definition.name);
    text_add(&sql, ", ");
    text_add_mended(&sql, error->message);
    text_add(&sql,
             ", to_json(sightline_row), 'notification %" PRId64 "' FROM %s AS sightline_row "
             "WHERE " ID_COLUMN " = %" PRId64,
             delivery->next_id, sink->relation->table, delivery->next_id);
    enum status status =
        db_worker_run(sink->worker, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    if (status)
        return status;
    sink->cursor.next_id = ++delivery->next_id;
    save_cursor(delivery);
    publish(delivery, NULL);
    pthread_mutex_lock(&sink->all->lock);
    sink->shared.skipped++;
    sink->shared.settled_id = delivery->next_id;
    pthread_cond_broadcast(&sink->all->progress);
    pthread_mutex_unlock(&sink->all->lock);
    return STATUS_OK;
}

/* At the first, and then at each tenfold, so that a tracker that is always wrong fills no log. */
static void warn_of_flaws(struct sink_delivery *delivery)
{
    const struct sink *sink = delivery->sink;
    const struct feed_flaws *flaws = feed_flaws(sink->feed);
    if (flaws->count == 0 || flaws->count / 10 < delivery->flaws_told)
        return;
    delivery->flaws_told = flaws->count;
    monitor_warn(&sink->spec.monitor, WARNING_NOTICE,
                 "%s %s: %" PRId64 " row%s a null geometry (row %" PRId64 ": %s); %s",
                 sink_noun(sink), sink->definition.name, flaws->count,
                 flaws->count == 1 ? " has" : "s have", flaws->last_id, flaws->last.message,
                 flaws->last.hint);
}

static void send_parcel(struct sink_delivery *delivery)
{
    struct sink *sink = delivery->sink;
    /* A hold keeps rows from retention, but REFRESH replaces them with new ones. */
    int64_t first_id = atomic_load(&sink->relation->first_stored_id);
    int64_t end_id = atomic_load(&sink->relation->committed_id);
    struct receipt receipt = {0};
    struct error error;
    enum status status = STATUS_OK;
    if (first_id > delivery->next_id) {
        move_on(delivery, first_id);
    } else {
        struct parcel parcel;
        if (delivery->skips) {
            feed_rest(sink->feed);
            end_id = earlier(end_id, delivery->next_id + (int64_t)delivery->trial_rows);
        }
        status = feed_parcel(sink->feed, delivery->next_id, end_id, &parcel, &error);
        warn_of_flaws(delivery);
        if (!status)
            status = sink->def->send(sink->writer, &parcel, &receipt, &error);
        int64_t taken = (int64_t)(status ? receipt.taken : parcel.count);
        delivery->delivered += taken;
        move_on(delivery, delivery->next_id + taken);
    }
    delivery->gathered_at_us = 0;
    /* To send the same rows again is no recovery, if the receiver then fails as before. */
    if (delivery->next_id > delivery->farthest_id) {
        delivery->backoff_us = 0;
        delivery->failing_since_us = 0;
        delivery->warned = false;
    }
    if (status) {
        if (receipt.in_doubt)
            rewind_to_checkpoint(delivery);
        if (receipt.is_final)
            give_up(delivery, &error);
        else if (delivery->skips && delivery->trial_rows > 1)
            delivery->trial_rows = 1;
        else if (!delivery->skips || skip_row(delivery, &error))
            back_off(delivery, receipt.retry_after_us, &error);
        return;
    }
    delivery->failed_at_us = 0;
    if (delivery->skips && delivery->trial_rows < sink->needs.max_rows)
        delivery->trial_rows *= 2;
    publish(delivery, NULL);
    if (!feed_has(sink->feed, delivery->next_id))
        feed_rest(sink->feed);
}

/* Delivery goes on if the cursor cannot be saved: that costs only repeats after a restart. */
static void save_cursor(struct sink_delivery *delivery)
{
    struct sink *sink = delivery->sink;
    struct error error;
    if (cursor_save(sink->worker, sink->definition.id, &sink->cursor, &error) == STATUS_OK) {
        atomic_store(&sink->hold.from_id, sink->cursor.next_id);
        retention_wake(sink->all->retention);
        delivery->warned_of_saving = false;
        return;
    }
    if (!delivery->warned_of_saving)
        monitor_warn(&sink->spec.monitor, WARNING_NOTICE,
                     "%s %s cannot record how far it has come, so a restart may repeat rows: %s",
                     sink_noun(sink), sink->definition.name, error.message);
    delivery->warned_of_saving = true;
    delivery->save_at_us = clock_monotonic_us() + save_interval_us;
}

static void checkpoint(struct sink_delivery *delivery)
{
    struct sink *sink = delivery->sink;
    char *position = NULL;
    struct error error;
    delivery->save_at_us = INT64_MAX;
    if (sink->def->checkpoint && sink->def->checkpoint(sink->writer, &position, &error)) {
        rewind_to_checkpoint(delivery);
        back_off(delivery, 0, &error);
        return;
    }
    free(sink->cursor.position);
    sink->cursor.position = position;
    sink->cursor.next_id = delivery->next_id;
    sink->cursor.delivered = delivery->delivered;
    save_cursor(delivery);
    pthread_mutex_lock(&sink->all->lock);
    sink->shared.settled_id = delivery->next_id;
    pthread_cond_broadcast(&sink->all->progress);
    pthread_mutex_unlock(&sink->all->lock);
}

static void tidy(struct sink_delivery *delivery)
{
    struct sink *sink = delivery->sink;
    sink->def->tidy(sink->writer);
    delivery->tidy_at_us = clock_monotonic_us() + sink->needs.tidy_every_us;
}

void *sink_deliver(void *argument)
{
    struct sink *sink = argument;
    struct sink_delivery delivery = {
        .sink = sink,
        .next_id = sink->cursor.next_id,
        .delivered = sink->cursor.delivered,
        .farthest_id = sink->cursor.next_id,
        .save_at_us = INT64_MAX,
        .tidy_at_us = sink->needs.tidy_every_us ? 0 : INT64_MAX,
    };
    for (enum step step; (step = await_step(&delivery)) != STEP_STOP;)
        if (step == STEP_SEND)
            send_parcel(&delivery);
        else if (step == STEP_TIDY)
            tidy(&delivery);
        else
            checkpoint(&delivery);
    if (delivery.save_at_us != INT64_MAX)
        checkpoint(&delivery);
    return NULL;
}
