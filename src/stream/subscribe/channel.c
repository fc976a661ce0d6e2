/* A channel's life, and the engine's side of it. */
#include "stream/subscribe/channel.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/files.h"

#include <sodium.h>
#include <stdlib.h>

/* How long a channel outlasts its last subscriber, who may be connecting again. */
static const int64_t linger_us = 60 * SECOND_US;

void channel_empty_ring(struct channel *channel, int64_t end_id)
{
    for (size_t i = 0; i < channel->ring_count; i++)
        page_release(channel->ring[(channel->ring_first + i) % RING_PAGES]);
    channel->ring_count = channel->ring_bytes = 0;
    channel->ring_first_id = channel->ring_end_id = end_id;
}

static void channel_free(struct channel *channel)
{
    channel_empty_ring(channel, 0);
    page_release(channel->snapshot);
    db_rows_free(&channel->staged);
    db_rows_free(&channel->pending);
    press_close(&channel->lead);
    press_close(&channel->side);
    pthread_cond_destroy(&channel->news);
    pthread_mutex_destroy(&channel->lock);
    pthread_mutex_destroy(&channel->side_lock);
    free(channel->name);
    free(channel);
}

/* A copy, so that no batch is shared between threads, and small ones are packed. */
static bool copy_rows(struct db_rows *to, const struct db_rows *from)
{
    bool fits = to->count + from->count <= HELD_ROWS;
    for (size_t i = 0; fits && i < from->batch_count; i++)
        fits = db_rows_copy(to, from->batches[i], NULL, db_batch_size(from->batches[i]));
    return fits;
}

static void on_changes(struct watcher *watcher, const struct db_rows *changes)
{
    struct channel *channel = (struct channel *)watcher;
    channel->overflowed = channel->overflowed || !copy_rows(&channel->staged, changes);
}

/* Changes that are too many to hold leave a gap in the ids, at which subscribers start anew. */
static void publish_staged(struct channel *channel)
{
    if (channel->staged.count == 0 && !channel->overflowed)
        return;
    channel->end_id += (int64_t)channel->staged.count;
    if (channel->overflowed || !copy_rows(&channel->pending, &channel->staged)) {
        db_rows_free(&channel->pending);
        channel->first_id = ++channel->end_id;
    }
    page_release(channel->snapshot);
    channel->snapshot = NULL;
}

static void follow_stream(struct channel *channel, const struct relation *relation)
{
    /* By the end before this commit, so that one large commit is held whole. */
    if (channel->holds && channel->end_id - HELD_ROWS > channel->hold.from_id)
        channel->hold.from_id = channel->end_id - HELD_ROWS;
    channel->first_id = relation->first_stored_id;
    channel->end_id = relation->committed_id;
    channel->refreshed_id = relation->refreshed_id;
}

static void on_end(struct watcher *watcher, struct relation *relation, bool committed)
{
    struct channel *channel = (struct channel *)watcher;
    pthread_mutex_lock(&channel->lock);
    int64_t end_id = channel->end_id;
    int64_t refreshed_id = channel->refreshed_id;
    if (committed && channel->in_place)
        publish_staged(channel);
    else if (committed)
        follow_stream(channel, relation);
    if (channel->refreshed_id != refreshed_id || (channel->in_place && channel->first_id > end_id))
        pthread_cond_broadcast(&channel->news);
    else if (channel->end_id != end_id && !channel->leading)
        pthread_cond_signal(&channel->news);
    bool is_deserted =
        channel->subscribers == 0 && clock_monotonic_us() - channel->deserted_us > linger_us;
    pthread_mutex_unlock(&channel->lock);
    db_rows_free(&channel->staged);
    channel->overflowed = false;
    if (is_deserted) {
        streams_remove_hold(relation, &channel->hold);
        relation->watcher = NULL;
        channel_free(channel);
    }
}

static void on_removal(struct watcher *watcher)
{
    struct channel *channel = (struct channel *)watcher;
    pthread_mutex_lock(&channel->lock);
    channel->removed = true;
    bool is_unused = channel->subscribers == 0;
    pthread_cond_broadcast(&channel->news);
    pthread_mutex_unlock(&channel->lock);
    if (is_unused)
        channel_free(channel);
}

char *channel_snapshot_sql(const char *table)
{
    return path_format("(SELECT 'insert' AS change, * EXCLUDE (" ID_COLUMN ") FROM %s)", table);
}

static enum status open_presses(struct channel *channel, const struct relation *relation,
                                struct error *error)
{
    struct db *db = channel->streams->db;
    struct db_schema changes = {0};
    enum status status = press_open(&channel->side, db, &relation->schema, error);
    if (!status && channel->in_place) {
        char *rows = channel_snapshot_sql(channel->table);
        char *sql = rows ? path_format("FROM %s", rows) : NULL;
        status = db_worker_describe(channel->side.worker, sql, &changes, error);
        free(sql);
        free(rows);
        press_close(&channel->side);
        if (!status)
            status = press_open(&channel->side, db, &changes, error);
    }
    db_schema_free(&changes);
    return status ? status : press_open(&channel->lead, db, &channel->side.schema, error);
}

static int64_t draw_stream_id(void)
{
    const int64_t least = INT64_C(1) << 46;
    uint64_t bits = 0;
    randombytes_buf(&bits, sizeof bits);
    return least + (int64_t)(bits % (uint64_t)least);
}

static enum status channel_make(struct streams *streams, struct relation *relation,
                                struct error *error)
{
    struct channel *channel = sodium_init() < 0 ? NULL : calloc(1, sizeof *channel);
    if (!channel)
        return error_no_memory(error);
    channel->watcher = (struct watcher){on_changes, on_end, on_removal};
    channel->streams = streams;
    channel->name = strdup(relation->definition.name);
    memcpy(channel->table, relation->table, sizeof channel->table);
    channel->in_place = relation->in_place;
    channel->relation_id = relation->definition.id;
    channel->stream_id = relation->in_place ? draw_stream_id() : relation->definition.id;
    channel->first_id = channel->end_id = 1;
    pthread_mutex_init(&channel->lock, NULL);
    pthread_mutex_init(&channel->side_lock, NULL);
    condition_init(&channel->news);
    enum status status =
        channel->name ? open_presses(channel, relation, error) : error_no_memory(error);
    if (status) {
        channel_free(channel);
        return status;
    }
    if (!relation->in_place)
        follow_stream(channel, relation);
    channel->ring_first_id = channel->ring_end_id = channel->hold.from_id = channel->end_id;
    channel->holds = relation->keeps_nothing && !relation->in_place;
    if (channel->holds)
        streams_add_hold(relation, &channel->hold);
    relation->watcher = &channel->watcher;
    return STATUS_OK;
}

enum status channel_join(struct streams *streams, struct relation *relation,
                         struct channel **channel, struct error *error)
{
    enum status status = relation->watcher ? STATUS_OK : channel_make(streams, relation, error);
    if (status)
        return status;
    *channel = (struct channel *)relation->watcher;
    pthread_mutex_lock(&(*channel)->lock);
    (*channel)->subscribers++;
    pthread_mutex_unlock(&(*channel)->lock);
    atomic_fetch_add(&streams->subscriber_count, 1);
    return STATUS_OK;
}

void channel_leave(struct channel *channel)
{
    atomic_fetch_sub(&channel->streams->subscriber_count, 1);
    pthread_mutex_lock(&channel->lock);
    channel->deserted_us = clock_monotonic_us();
    bool is_last = --channel->subscribers == 0 && channel->removed;
    pthread_mutex_unlock(&channel->lock);
    if (is_last)
        channel_free(channel);
}

enum status channel_dropped(const struct channel *channel, struct error *error)
{
    return error_set(error, STATUS_SQL, "%s has been dropped", channel->name);
}
