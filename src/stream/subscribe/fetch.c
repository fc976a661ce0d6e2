/* The subscribers' side of a channel: pages from the ring, or else from the store. */
#include "base/background.h"
#include "base/clock.h"
#include "stream/subscribe/channel.h"

#include <stdlib.h>

enum {
    /* Each page costs each subscriber a wake and a write. So the more there are, the longer rows
     * gather for a page, which keeps that work to a part of one core. */
    UNNOTICED_SUBSCRIBERS = 16,
    GATHER_US_EACH = 100,
    LONGEST_GATHER_US = 100000,
    CHANGES_PAGE_BYTES = 64 << 20,
};

static struct page *ring_at(const struct channel *channel, size_t index)
{
    return channel->ring[(channel->ring_first + index) % RING_PAGES];
}

static struct page *find_in_ring(const struct channel *channel, int64_t id)
{
    size_t index = channel->ring_count - 1;
    while (ring_at(channel, index)->first_id > id)
        index--;
    return ring_at(channel, index);
}

static void add_to_ring(struct channel *channel, struct page *page)
{
    if (page->first_id != channel->ring_end_id)
        channel_empty_ring(channel, page->first_id);
    while (channel->ring_count == RING_PAGES ||
           (channel->ring_count > 0 && channel->ring_bytes + page_size(page) > RING_BYTES)) {
        struct page *oldest = ring_at(channel, 0);
        channel->ring_first = (channel->ring_first + 1) % RING_PAGES;
        channel->ring_count--;
        channel->ring_bytes -= page_size(oldest);
        channel->ring_first_id = page_end_id(oldest);
        page_release(oldest);
    }
    channel->ring[(channel->ring_first + channel->ring_count++) % RING_PAGES] = page;
    channel->ring_bytes += page_size(page);
    channel->ring_end_id = page_end_id(page);
}

/* The table may have gone under the read, whose error would then name the store. */
static enum status explain_failure(struct channel *channel, enum status status, struct error *error)
{
    if (!status)
        return STATUS_OK;
    streams_lock_briefly(channel->streams);
    bool dropped = !streams_find_id(channel->streams, channel->relation_id);
    streams_unlock(channel->streams);
    if (dropped)
        return channel_dropped(channel, error);
    return error_set(error, status == STATUS_SQL ? STATUS_IO : status,
                     "cannot read the rows of %s: %s", channel->name, error->message);
}

/* Rows that are missing were deleted by a commit, which the channel has heard of once the engine's
 * lock is free. Without the channel's lock. */
static enum status read_stored(struct channel *channel, struct press *press, int64_t first_id,
                               int64_t end_id, struct page **page, struct error *error)
{
    enum status status = press_read_stored(press, channel->table, first_id, end_id, page, error);
    if (!status && !*page) {
        streams_lock_briefly(channel->streams);
        streams_unlock(channel->streams);
    }
    return explain_failure(channel, status, error);
}

static enum status read_pending(struct channel *channel, struct page **page, struct error *error)
{
    struct db_rows changes = channel->pending;
    int64_t end_id = channel->end_id;
    channel->pending = (struct db_rows){0};
    pthread_mutex_unlock(&channel->lock);
    db_worker_lend(channel->lead.worker, 0, (struct db_loan){&channel->lead.schema, &changes, 0});
    enum status status =
        press_read_all(&channel->lead, "sightline_rows(0)", CHANGES_PAGE_BYTES, page, error);
    if (!status)
        (*page)->first_id = end_id - (int64_t)changes.count;
    db_rows_free(&changes);
    pthread_mutex_lock(&channel->lock);
    if (status && channel->first_id < end_id)
        channel->first_id = end_id;
    return status == STATUS_LIMIT ? STATUS_OK : status;
}

/* False if the caller cannot wait for so long. */
static bool let_rows_gather(struct channel *channel, const struct fetch *fetch)
{
    int64_t others = atomic_load(&channel->streams->subscriber_count) - UNNOTICED_SUBSCRIBERS;
    int64_t pause_us = others * GATHER_US_EACH;
    int64_t due_us =
        channel->read_at_us + (pause_us < LONGEST_GATHER_US ? pause_us : LONGEST_GATHER_US);
    int64_t until_us = due_us < fetch->deadline_us ? due_us : fetch->deadline_us;
    int64_t now_us = clock_monotonic_us();
    if (now_us >= due_us)
        return true;
    if (now_us < until_us) {
        pthread_mutex_unlock(&channel->lock);
        clock_sleep_us(until_us - now_us);
        pthread_mutex_lock(&channel->lock);
    }
    return until_us == due_us;
}

/* Reads the next page into the ring. `*missing` is set if the store lacks the row. */
static enum status lead(struct channel *channel, const struct fetch *fetch, bool *missing,
                        struct error *error)
{
    struct page *page = NULL;
    enum status status = STATUS_OK;
    channel->leading = true;
    if (!let_rows_gather(channel, fetch)) {
        channel->leading = false;
        pthread_cond_signal(&channel->news);
        return STATUS_OK;
    }
    int64_t now_us = clock_monotonic_us();
    if (channel->in_place && channel->pending.count > 0) {
        status = read_pending(channel, &page, error);
    } else if (!channel->in_place) {
        int64_t end_id = channel->end_id;
        pthread_mutex_unlock(&channel->lock);
        status = read_stored(channel, &channel->lead, fetch->next_id, end_id, &page, error);
        pthread_mutex_lock(&channel->lock);
        *missing = !status && !page;
        if (page && page_end_id(page) < end_id)
            now_us = 0; /* a backlog has gathered already */
    }
    if (page)
        add_to_ring(channel, page);
    channel->read_at_us = now_us;
    channel->leading = false;
    pthread_cond_broadcast(&channel->news);
    return status;
}

static enum status read_aside(struct channel *channel, struct fetch *fetch, bool *missing,
                              struct error *error)
{
    int64_t end_id = channel->ring_first_id;
    pthread_mutex_unlock(&channel->lock);
    pthread_mutex_lock(&channel->side_lock);
    enum status status =
        read_stored(channel, &channel->side, fetch->next_id, end_id, &fetch->page, error);
    pthread_mutex_unlock(&channel->side_lock);
    pthread_mutex_lock(&channel->lock);
    *missing = !status && !fetch->page;
    if (fetch->page)
        fetch->outcome = FETCH_PAGE;
    return status;
}

/* Sets the outcome, if it is known without a read. */
static void look(const struct channel *channel, struct fetch *fetch, bool missing)
{
    int64_t id = fetch->next_id;
    if (channel->refreshed_id > fetch->known_refresh && id <= channel->refreshed_id) {
        fetch->outcome = FETCH_REFRESHED;
        fetch->from_id = channel->refreshed_id;
    } else if (id >= channel->ring_first_id && id < channel->ring_end_id) {
        fetch->outcome = FETCH_PAGE;
        fetch->page = page_share(find_in_ring(channel, id));
    } else if (missing || id < channel->first_id ||
               (channel->in_place && id < channel->ring_first_id)) {
        fetch->outcome = FETCH_GONE;
        fetch->from_id = id < channel->first_id ? channel->first_id : channel->end_id;
    }
}

enum status channel_fetch(struct channel *channel, struct fetch *fetch, struct error *error)
{
    enum status status = STATUS_OK;
    bool missing = false;
    fetch->outcome = FETCH_NOTHING;
    pthread_mutex_lock(&channel->lock);
    for (bool is_last = false; !status && !fetch->outcome;) {
        look(channel, fetch, missing);
        if (fetch->outcome || is_last)
            break;
        if (atomic_load(fetch->interrupted))
            status = error_interrupted(error);
        else if (channel->removed)
            status = channel_dropped(channel, error);
        else if (fetch->next_id < channel->ring_first_id)
            status = read_aside(channel, fetch, &missing, error);
        else if (fetch->next_id < channel->end_id && !channel->leading)
            status = lead(channel, fetch, &missing, error);
        else if (clock_monotonic_us() < fetch->deadline_us)
            condition_wait_until(&channel->news, &channel->lock, fetch->deadline_us);
        is_last = clock_monotonic_us() >= fetch->deadline_us;
    }
    /* This thread may have been the one that was woken to read for all. */
    if (fetch->outcome != FETCH_PAGE && !channel->leading && channel->ring_end_id < channel->end_id)
        pthread_cond_signal(&channel->news);
    pthread_mutex_unlock(&channel->lock);
    return status;
}

/* A transaction begun with the engine's lock sees the view as it was at a known change. */
static enum status read_snapshot(struct channel *channel, struct page **page, struct error *error)
{
    struct db_worker *worker = channel->side.worker;
    streams_lock_briefly(channel->streams);
    int64_t end_id = channel->end_id;
    enum status status =
        db_worker_runf(worker, NULL, error, "BEGIN; FROM %s LIMIT 1", channel->table);
    streams_unlock(channel->streams);
    char *rows = channel_snapshot_sql(channel->table);
    if (!status)
        status = press_read_all(&channel->side, rows, SNAPSHOT_BYTES, page, error);
    free(rows);
    struct error ignored;
    db_worker_run(worker, "ROLLBACK", NULL, NULL, &ignored);
    if (status)
        return explain_failure(channel, status, error);
    (*page)->first_id = end_id;
    pthread_mutex_lock(&channel->lock);
    if (channel->end_id == end_id)
        channel->snapshot = page_share(*page);
    pthread_mutex_unlock(&channel->lock);
    return STATUS_OK;
}

enum status channel_take_snapshot(struct channel *channel, struct page **page, struct error *error)
{
    pthread_mutex_lock(&channel->side_lock);
    pthread_mutex_lock(&channel->lock);
    *page = channel->snapshot ? page_share(channel->snapshot) : NULL;
    pthread_mutex_unlock(&channel->lock);
    enum status status = *page ? STATUS_OK : read_snapshot(channel, page, error);
    pthread_mutex_unlock(&channel->side_lock);
    return status;
}
