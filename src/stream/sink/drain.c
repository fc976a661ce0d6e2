/* Waits for the sinks to deliver. */
#include "base/background.h"
#include "base/clock.h"
#include "stream/sink/sink.h"

#include <inttypes.h>

/* How long the end of a script waits for a sink that keeps failing. */
static const int64_t patience_us = 3 * SECOND_US;
/* And for one that neither fails nor gets anywhere; longer than any default time-out. */
static const int64_t stalled_patience_us = 60 * SECOND_US;
static const int64_t cancel_check_us = SECOND_US / 20;

static bool is_drained(const struct sink *sink)
{
    return sink->shared.settled_id >= sink->shared.hurry_id;
}

static bool is_hopeless(const struct sink *sink, int64_t since_us)
{
    const struct sink_shared *shared = &sink->shared;
    if (!sink->running || shared->orphaned)
        return true;
    if (!shared->impatient)
        return false;
    int64_t idle_us =
        clock_monotonic_us() - (shared->headway_us > since_us ? shared->headway_us : since_us);
    return idle_us > (*shared->trouble ? patience_us : stalled_patience_us);
}

static bool must_wait(const struct sinks *sinks, int64_t since_us)
{
    for (const struct sink *sink = sinks->first; sink; sink = sink->next)
        if (!is_drained(sink) && !is_hopeless(sink, since_us))
            return true;
    return false;
}

/* With the list's lock. A warning for each sink that was given up, or an error for the last. */
static enum status report_undelivered(struct sinks *sinks, enum drain_patience patience,
                                      struct error *error)
{
    const struct monitor *monitor = &sinks->streams->monitor;
    bool in_memory = db_is_in_memory(sinks->streams->db);
    enum status status = STATUS_OK;
    for (struct sink *sink = sinks->first; sink; sink = sink->next) {
        struct sink_shared shared = sink->shared;
        int64_t waiting = is_drained(sink) ? 0 : sink_count_waiting(sink);
        if (waiting <= 0)
            continue;
        if (status)
            monitor_warn(monitor, WARNING_NOTICE, "%s", error->message);
        error_format(error, STATUS_IO, "%s %s has not delivered %" PRId64 " row%s (%s); %s",
                     sink_noun(sink), sink->definition.name, waiting, waiting == 1 ? "" : "s",
                     *shared.trouble ? shared.trouble : "its receiver takes none",
                     in_memory ? "a database in memory cannot keep what waits"
                               : "what waits is sent when the database is next opened");
        status = in_memory || patience == DRAIN_FOREVER ? STATUS_IO : STATUS_OK;
        if (!status)
            monitor_warn(monitor, WARNING_NOTICE, "%s", error->message);
    }
    return status;
}

enum status sinks_drain(struct sinks *sinks, enum drain_patience patience,
                        const atomic_bool *cancelled, int64_t deadline_us, struct error *error)
{
    int64_t since_us = clock_monotonic_us();
    enum status status = STATUS_OK;
    pthread_mutex_lock(&sinks->lock);
    for (struct sink *sink = sinks->first; sink; sink = sink->next) {
        sink->shared.hurry_id = atomic_load(&sink->relation->committed_id);
        sink->shared.impatient = patience == DRAIN_BRIEFLY;
        pthread_cond_signal(&sink->woken);
    }
    while (!status && must_wait(sinks, since_us)) {
        int64_t now_us = clock_monotonic_us();
        if ((cancelled && atomic_load(cancelled)) || now_us >= deadline_us)
            status = error_interrupted(error);
        else
            condition_wait_until(&sinks->progress, &sinks->lock,
                                 deadline_us - now_us < cancel_check_us ? deadline_us
                                                                        : now_us + cancel_check_us);
    }
    for (struct sink *sink = sinks->first; sink; sink = sink->next)
        sink->shared.impatient = false;
    if (!status)
        status = report_undelivered(sinks, patience, error);
    pthread_mutex_unlock(&sinks->lock);
    return status;
}

void sink_flush(struct sink *sink)
{
    struct sinks *sinks = sink->all;
    int64_t deadline_us = clock_monotonic_us() + patience_us;
    pthread_mutex_lock(&sinks->lock);
    sink->shared.hurry_id = atomic_load(&sink->relation->committed_id);
    pthread_cond_signal(&sink->woken);
    while (!is_drained(sink) && !*sink->shared.trouble && clock_monotonic_us() < deadline_us)
        condition_wait_until(&sinks->progress, &sinks->lock,
                             clock_monotonic_us() + cancel_check_us);
    int64_t waiting = sink_count_waiting(sink);
    pthread_mutex_unlock(&sinks->lock);
    if (waiting > 0)
        monitor_warn(&sinks->streams->monitor, WARNING_NOTICE,
                     "%s %s is dropped with %" PRId64 " row%s not delivered", sink_noun(sink),
                     sink->definition.name, waiting, waiting == 1 ? "" : "s");
}

/* With the list's lock. A try that was under way does not count. */
static void await_retry(struct sink *sink, const atomic_bool *cancelled)
{
    struct sink_shared *shared = &sink->shared;
    int64_t failures = INT64_MAX;
    shared->retries_now = true;
    pthread_cond_signal(&sink->woken);
    while (sink->running && !shared->orphaned && !is_drained(sink) &&
           shared->failures <= failures && !(cancelled && atomic_load(cancelled))) {
        condition_wait_until(&sink->all->progress, &sink->all->lock,
                             clock_monotonic_us() + cancel_check_us);
        if (!shared->retries_now)
            failures = shared->failures_at_retry;
    }
}

enum status sinks_resume(struct sinks *sinks, int64_t id, bool skip_errors,
                         const atomic_bool *cancelled, struct error *error)
{
    struct sink *sink = sink_find(sinks, id);
    if (!sink)
        return error_no_memory(error);
    pthread_mutex_lock(&sinks->lock);
    int64_t skipped = sink->shared.skipped;
    sink->shared.hurry_id = atomic_load(&sink->relation->committed_id);
    sink->shared.skip_id = skip_errors ? sink->shared.hurry_id : 0;
    await_retry(sink, cancelled);
    sink->shared.skip_id = 0;
    struct sink_shared shared = sink->shared;
    bool drained = is_drained(sink);
    pthread_mutex_unlock(&sinks->lock);
    if (shared.skipped > skipped)
        monitor_warn(&sinks->streams->monitor, WARNING_DAMAGED,
                     "%s skipped %" PRId64 " of its rows; see sightline.rejected",
                     sink->definition.name, shared.skipped - skipped);
    if (drained)
        return STATUS_OK;
    if (cancelled && atomic_load(cancelled))
        return error_interrupted(error);
    return error_set(error, STATUS_IO, "the %s %s is failing: %s", sink_noun(sink),
                     sink->definition.name, shared.trouble);
}

void sinks_report_to(struct sinks *sinks, struct news *news)
{
    pthread_mutex_lock(&sinks->lock);
    sinks->news = news;
    pthread_mutex_unlock(&sinks->lock);
}

enum status sinks_check(struct sinks *sinks, struct error *error)
{
    enum status status = STATUS_OK;
    pthread_mutex_lock(&sinks->lock);
    for (const struct sink *sink = sinks->first; sink && !status; sink = sink->next)
        if (sink->shared.orphaned)
            status = error_set(error, STATUS_IO, "%s %s has stopped: %s", sink_noun(sink),
                               sink->definition.name, sink->shared.trouble);
    pthread_mutex_unlock(&sinks->lock);
    return status;
}
