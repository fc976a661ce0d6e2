/* The list of sinks: starting, creating and dropping them. */
#include "base/background.h"
#include "base/redact.h"
#include "stream/sink/sink.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

struct sink *sink_make(struct sinks *sinks, const struct definition *definition)
{
    struct sink *sink = calloc(1, sizeof *sink);
    if (!sink || !definition_copy(&sink->definition, definition)) {
        free(sink);
        return NULL;
    }
    sink->all = sinks;
    sink->relation = streams_find_id(sinks->streams, definition->parent);
    sink->shared.wake_at_id = INT64_MAX;
    condition_init(&sink->woken);
    return sink;
}

void sink_free(struct sink *sink)
{
    sink_disconnect(sink);
    db_worker_close(sink->worker);
    free(sink->cursor.position);
    definition_free(&sink->definition);
    pthread_cond_destroy(&sink->woken);
    free(sink);
}

/* From here on its rows are kept, whether or not it runs. */
static void enlist(struct sink *sink)
{
    sink->shared.next_id = sink->shared.settled_id = sink->cursor.next_id;
    sink->shared.delivered = sink->cursor.delivered;
    atomic_store(&sink->hold.from_id, sink->cursor.next_id);
    streams_add_hold(sink->relation, &sink->hold);
    pthread_mutex_lock(&sink->all->lock);
    struct sink **link = &sink->all->first;
    while (*link)
        link = &(*link)->next;
    *link = sink;
    pthread_mutex_unlock(&sink->all->lock);
}

static void delist(struct sink *sink)
{
    pthread_mutex_lock(&sink->all->lock);
    struct sink **link = &sink->all->first;
    while (*link != sink)
        link = &(*link)->next;
    *link = sink->next;
    pthread_mutex_unlock(&sink->all->lock);
}

static enum status start_thread(struct sink *sink, struct error *error)
{
    enum status status = background_start(&sink->thread, sink_deliver, sink, error);
    sink->running = !status;
    return status;
}

static void ask_to_stop(struct sink *sink)
{
    pthread_mutex_lock(&sink->all->lock);
    sink->shared.stopping = true;
    pthread_cond_signal(&sink->woken);
    pthread_mutex_unlock(&sink->all->lock);
    if (sink->running && sink->def->stop)
        sink->def->stop(sink->writer);
}

void sink_remove(struct sink *sink)
{
    ask_to_stop(sink);
    if (sink->running)
        pthread_join(sink->thread, NULL);
    delist(sink);
    streams_remove_hold(sink->relation, &sink->hold);
    sink_free(sink);
}

static enum status make_cursor(struct sink *sink, struct error *error)
{
    enum status status = cursor_make_identity(&sink->cursor, error);
    return status ? status : sink_find_start(sink, &sink->cursor.next_id, error);
}

enum status sink_load_cursor(struct sink *sink, struct error *error)
{
    bool found = false;
    enum status status = db_worker_open(sink->all->streams->db, &sink->worker, error);
    if (!status)
        status = cursor_load(sink->worker, sink->definition.id, &sink->cursor, &found, error);
    if (!status)
        status = sink_configure(sink, error);
    if (status || found)
        return status;
    /* The program ended in the middle of CREATE SINK. */
    status = make_cursor(sink, error);
    return status ? status : cursor_add(sink->worker, sink->definition.id, &sink->cursor, error);
}

enum status sink_restore(struct sinks *sinks, const struct definition *definition,
                         struct error *error)
{
    struct sink *sink = sink_make(sinks, definition);
    if (!sink)
        return error_no_memory(error);
    sink->cursor.next_id = atomic_load(&sink->relation->first_stored_id);
    struct error failure;
    enum status status = sink_load_cursor(sink, &failure);
    enlist(sink);
    /* It could not save its cursor, and would send the same rows at each opening. */
    bool read_only = db_setting_is(sinks->streams->db, "access_mode", "read_only");
    if (read_only)
        status = error_set(&failure, STATUS_IO, "the database is read-only");
    if (!status)
        status = sink_connect(sink, false, &failure);
    if (!status)
        status = start_thread(sink, &failure);
    if (!status)
        return STATUS_OK;
    redact_urls(failure.message);
    snprintf(sink->shared.trouble, sizeof sink->shared.trouble, "%.*s",
             (int)sizeof sink->shared.trouble - 1, failure.message);
    if (!read_only)
        monitor_warn(&sinks->streams->monitor, WARNING_NOTICE, "%s %s cannot start: %s",
                     sink_noun(sink), definition->name, failure.message);
    return STATUS_OK;
}

static bool has_sink(const struct streams *streams, int64_t relation)
{
    for (size_t i = 0; i < streams->sink_count; i++)
        if (streams->sinks[i].parent == relation)
            return true;
    return false;
}

/* CREATE SINK makes one in a commit of its own, after which it may fail or the program may end. One
 * that cannot be dropped now is tried again at the next opening. */
static void drop_unread_changes(struct streams *streams)
{
    for (size_t i = streams->relation_count; i-- > 0;) {
        const struct definition *changes = &streams->relations[i]->definition;
        int64_t id = changes->id;
        struct error ignored;
        if (changes->kind == OBJECT_CHANGES && !changes->temporary && !has_sink(streams, id))
            streams_drop(streams, &id, 1, &ignored);
    }
}

enum status sinks_open(struct streams *streams, struct retention *retention, struct sinks **sinks,
                       struct error *error)
{
    struct sinks *opened = calloc(1, sizeof *opened);
    if (!opened || sodium_init() < 0) {
        free(opened);
        return error_no_memory(error);
    }
    opened->streams = streams;
    opened->retention = retention;
    pthread_mutex_init(&opened->lock, NULL);
    condition_init(&opened->progress);
    opened->alerts.streams = streams;
    pthread_mutex_init(&opened->alerts.lock, NULL);
    enum status status = STATUS_OK;
    streams_lock(streams, NULL);
    drop_unread_changes(streams);
    for (size_t i = 0; !status && i < streams->sink_count; i++)
        status = sink_restore(opened, &streams->sinks[i], error);
    streams_unlock(streams);
    if (status)
        sinks_close(opened);
    else
        *sinks = opened;
    return status;
}

void sinks_close(struct sinks *sinks)
{
    if (!sinks)
        return;
    /* Retention must not run once the holds are gone. */
    for (struct sink *sink = sinks->first; sink; sink = sink->next)
        ask_to_stop(sink);
    for (struct sink *sink = sinks->first; sink; sink = sink->next) {
        if (sink->running)
            pthread_join(sink->thread, NULL);
        sink->running = false;
    }
    retention_finish(sinks->retention);
    streams_lock(sinks->streams, NULL);
    for (struct sink *sink = sinks->first, *next = NULL; sink; sink = next) {
        next = sink->next;
        sink_remove(sink);
    }
    streams_unlock(sinks->streams);
    pthread_cond_destroy(&sinks->progress);
    pthread_mutex_destroy(&sinks->lock);
    pthread_mutex_destroy(&sinks->alerts.lock);
    free(sinks);
}

void sinks_wake(struct sinks *sinks)
{
    pthread_mutex_lock(&sinks->lock);
    for (struct sink *sink = sinks->first; sink; sink = sink->next)
        if (atomic_load(&sink->relation->committed_id) >= sink->shared.wake_at_id)
            pthread_cond_signal(&sink->woken);
    pthread_mutex_unlock(&sinks->lock);
}

enum status sink_settle_url(struct sink *sink, struct error *error)
{
    char *url = NULL;
    enum status status = sink->def->settle_url
                             ? sink->def->settle_url(sink->definition.url, &url, error)
                             : STATUS_OK;
    if (url) {
        free(sink->definition.url);
        sink->definition.url = url;
    }
    return status;
}

static enum status read_changes_instead(struct sink *sink, struct error *error)
{
    struct streams *streams = sink->all->streams;
    struct definition changes = {
        .kind = OBJECT_CHANGES, .name = sink->definition.name, .parent = sink->definition.parent};
    enum status status = streams_create_changes(streams, &changes, error);
    if (!status) {
        sink->definition.parent = changes.id;
        sink->relation = streams_find_id(streams, changes.id);
    }
    return status;
}

static enum status prepare_new(struct sink *sink, struct error *error)
{
    enum status status = sink_configure(sink, error);
    if (!status)
        status = sink_settle_url(sink, error);
    if (!status && sink->relation->in_place)
        status = read_changes_instead(sink, error);
    if (!status)
        status = make_cursor(sink, error);
    if (!status)
        status = db_worker_open(sink->all->streams->db, &sink->worker, error);
    return status ? status : sink_connect(sink, true, error);
}

enum status sinks_create(struct sinks *sinks, const struct definition *definition,
                         struct error *error)
{
    struct sink *sink = sink_make(sinks, definition);
    if (!sink)
        return error_no_memory(error);
    enum status status = prepare_new(sink, error);
    if (!status)
        status = streams_create_sink(sinks->streams, &sink->definition, error);
    if (status) {
        sink_free(sink);
        drop_unread_changes(sinks->streams);
        return status;
    }
    int64_t id = sink->definition.id;
    enlist(sink);
    status = cursor_add(sink->worker, id, &sink->cursor, error);
    if (!status)
        status = start_thread(sink, error);
    struct error ignored;
    if (status)
        sinks_drop(sinks, &id, 1, &ignored);
    return status;
}

struct sink *sink_find(const struct sinks *sinks, int64_t id)
{
    struct sink *sink = sinks->first;
    while (sink && sink->definition.id != id)
        sink = sink->next;
    return sink;
}

static bool lists(const int64_t *ids, size_t count, int64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

/* After a drop that was refused. */
static void resume_removed(struct sinks *sinks)
{
    struct error ignored;
    for (size_t i = 0; i < sinks->streams->sink_count; i++)
        if (!sink_find(sinks, sinks->streams->sinks[i].id))
            sink_restore(sinks, &sinks->streams->sinks[i], &ignored);
}

/* One that is left behind does no harm, since ids are never reused. */
static void remove_cursors(struct sinks *sinks, const int64_t *ids, size_t count)
{
    struct db_worker *worker = NULL;
    struct error ignored;
    if (db_worker_open(sinks->streams->db, &worker, &ignored))
        return;
    for (size_t i = 0; i < count; i++)
        cursor_remove(worker, ids[i], &ignored);
    db_worker_close(worker);
}

enum status sinks_drop(struct sinks *sinks, const int64_t *ids, size_t count, struct error *error)
{
    int64_t *all = calloc(2 * count + 1, sizeof *all);
    if (!all)
        return error_no_memory(error);
    size_t all_count = count;
    bool has_sinks = false;
    for (size_t i = 0; i < count; i++) {
        all[i] = ids[i];
        struct sink *sink = sink_find(sinks, ids[i]);
        if (!sink)
            continue;
        const struct definition *input = &sink->relation->definition;
        if (input->kind == OBJECT_CHANGES && !lists(ids, count, input->id))
            all[all_count++] = input->id;
        has_sinks = true;
        sink_flush(sink);
        sink_remove(sink);
    }
    enum status status = streams_drop(sinks->streams, all, all_count, error);
    free(all);
    if (status)
        resume_removed(sinks);
    else if (has_sinks)
        remove_cursors(sinks, ids, count);
    retention_wake(sinks->retention);
    return status;
}

const char *sink_noun(const struct sink *sink)
{
    return sink->relation->definition.kind == OBJECT_RULE ? "rule" : "sink";
}

int64_t sink_count_waiting(const struct sink *sink)
{
    int64_t first_id = atomic_load(&sink->relation->first_stored_id);
    return atomic_load(&sink->relation->committed_id) -
           (sink->shared.next_id > first_id ? sink->shared.next_id : first_id);
}

void sinks_status(struct sinks *sinks, int64_t id, struct sink_status *status)
{
    const struct sink *sink = sink_find(sinks, id);
    *status = (struct sink_status){.input = "", .state = "failed"};
    if (!sink)
        return;
    const struct definition *input = &sink->relation->definition;
    if (input->kind == OBJECT_CHANGES)
        input = &streams_find_id(sinks->streams, input->parent)->definition;
    status->input = input->name;
    pthread_mutex_lock(&sinks->lock);
    if (sink->running && !sink->shared.orphaned)
        status->state = *sink->shared.trouble ? "retrying" : "running";
    status->delivered = sink->shared.delivered;
    status->attempts = sink->shared.attempts;
    status->waiting = sink_count_waiting(sink);
    memcpy(status->trouble, sink->shared.trouble, sizeof status->trouble);
    pthread_mutex_unlock(&sinks->lock);
}
