/* One subscriber's place. An event's id is the stream's id and the row's, as in "12-345". */
#include "base/clock.h"
#include "stream/subscribe/channel.h"
#include "stream/subscribe/filter.h"
#include "stream/subscriptions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct subscription {
    struct channel *channel;
    struct filter filter;
    atomic_bool interrupted;
    int64_t next_id;
    int64_t known_refresh;
    bool may_skip; /* it asked for the first stored row, and has had none yet */

    struct page *page; /* or NULL */
    size_t row;        /* the next of the page */
    bool in_snapshot, owes_reset;
    char id[48];
};

/* Either number is -1 if it was not given. */
struct position {
    int64_t stream_id, row_id;
};

static const char *read_number(const char *text, int64_t *number)
{
    const size_t most_digits = 18;
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > most_digits)
        return NULL;
    *number = strtoll(text, NULL, 10);
    return text + digits;
}

static enum status read_position(const char *text, struct position *position, struct error *error)
{
    *position = (struct position){-1, -1};
    if (!text)
        return STATUS_OK;
    const char *rest = read_number(text, &position->row_id);
    if (rest && *rest == '-') {
        position->stream_id = position->row_id;
        rest = read_number(rest + 1, &position->row_id);
    }
    if (rest && !*rest)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "the id to go on after must be an event's, such as 12-345, or a row's number");
}

static struct relation *find_stream(const struct streams *streams, const char *name)
{
    struct relation *relation = streams_find(streams, name);
    for (size_t i = 0; !relation && i < streams->relation_count; i++) {
        const struct definition *rule = &streams->relations[i]->definition;
        if (rule->kind == OBJECT_RULE && strcasecmp(rule->name, name) == 0)
            relation = streams->relations[i];
    }
    return relation && !relation->definition.temporary ? relation : NULL;
}

static enum status no_such_stream(const char *name, struct error *error)
{
    return error_set(error, STATUS_SQL, "there is no source, materialized view or rule %.200s",
                     name);
}

static enum status refuse_gone(const struct subscription *subscription, int64_t from_id,
                               struct error *error)
{
    error_format(error, STATUS_LIMIT, "rows %" PRId64 " to %" PRId64 " of %s are no longer stored",
                 subscription->next_id, from_id - 1, subscription->channel->name);
    error_hint(error, "go on after 0 to get all that is left; a longer retention keeps more");
    return STATUS_LIMIT;
}

/* With the channel's lock, and the engine's. */
static enum status place_in_stream(struct subscription *subscription, struct position after,
                                   struct error *error)
{
    const struct channel *channel = subscription->channel;
    if (after.stream_id >= 0 && after.stream_id != channel->stream_id) {
        error_format(error, STATUS_LIMIT,
                     "that id is of another stream, or of a %s that has been dropped",
                     channel->name);
        error_hint(error, "go on after 0 to get all the rows of this one");
        return STATUS_LIMIT;
    }
    if (after.row_id >= channel->end_id) {
        error_format(error, STATUS_LIMIT, "%s has no row %" PRId64 ": its last is %" PRId64,
                     channel->name, after.row_id, channel->end_id - 1);
        error_hint(error, "the database may have been restored; go on after 0 to get all its rows");
        return STATUS_LIMIT;
    }
    subscription->may_skip = after.row_id == 0 && after.stream_id < 0;
    subscription->next_id = after.row_id < 0 ? channel->end_id : after.row_id + 1;
    if (subscription->may_skip)
        subscription->next_id = channel->holds && channel->hold.from_id > channel->first_id
                                    ? channel->hold.from_id
                                    : channel->first_id;
    if (after.row_id < 0 || subscription->may_skip || subscription->next_id > channel->refreshed_id)
        subscription->known_refresh = channel->refreshed_id;
    if (subscription->known_refresh < channel->refreshed_id ||
        subscription->next_id >= channel->first_id ||
        (subscription->next_id >= channel->ring_first_id &&
         subscription->next_id < channel->ring_end_id))
        return STATUS_OK;
    return refuse_gone(subscription, channel->first_id, error);
}

/* With the engine's lock. */
static enum status join(struct subscription *subscription, struct streams *streams,
                        const char *name, struct position after, struct error *error)
{
    struct relation *relation = find_stream(streams, name);
    if (!relation)
        return no_such_stream(name, error);
    if (relation->definition.kind == OBJECT_RULE && !relation->definition.url) {
        error_format(error, STATUS_INVALID, "the rule %s notifies nobody, so it keeps no rows",
                     relation->definition.name);
        error_hint(error, "subscribe to what it reads, or to the source that it inserts into");
        return STATUS_INVALID;
    }
    enum status status = channel_join(streams, relation, &subscription->channel, error);
    if (status)
        return status;
    struct channel *channel = subscription->channel;
    pthread_mutex_lock(&channel->lock);
    if (!channel->in_place)
        status = place_in_stream(subscription, after, error);
    else if (after.stream_id == channel->stream_id && after.row_id < channel->end_id)
        subscription->next_id = after.row_id + 1;
    pthread_mutex_unlock(&channel->lock);
    return status;
}

static enum status start_snapshot(struct subscription *subscription, struct error *error)
{
    enum status status = channel_take_snapshot(subscription->channel, &subscription->page, error);
    if (status == STATUS_LIMIT)
        error_hint(error, "query so large a view with SQL, or subscribe to a smaller one");
    if (status)
        return status == STATUS_LIMIT ? (error->status = STATUS_INVALID) : status;
    subscription->row = 0;
    subscription->next_id = subscription->page->first_id;
    subscription->in_snapshot = subscription->owes_reset = true;
    return STATUS_OK;
}

enum status subscription_open(struct streams *streams, const struct subscription_request *request,
                              struct subscription **subscription, struct error *error)
{
    struct position after;
    enum status status = read_position(request->after, &after, error);
    if (status || !streams)
        return status ? status : no_such_stream(request->name, error);
    struct subscription *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    streams_lock_briefly(streams);
    status = join(opened, streams, request->name, after, error);
    streams_unlock(streams);
    struct channel *channel = opened->channel;
    if (!status && request->filters.names.count > 0) {
        pthread_mutex_lock(&channel->side_lock);
        status =
            filter_make(&opened->filter, &channel->side, channel->name, &request->filters, error);
        pthread_mutex_unlock(&channel->side_lock);
    }
    if (!status && opened->next_id == 0)
        status = start_snapshot(opened, error);
    if (status)
        subscription_free(opened);
    else
        *subscription = opened;
    return status;
}

void subscription_free(struct subscription *subscription)
{
    if (!subscription)
        return;
    page_release(subscription->page);
    filter_free(&subscription->filter);
    if (subscription->channel)
        channel_leave(subscription->channel);
    free(subscription);
}

void subscription_interrupt(struct subscription *subscription)
{
    struct channel *channel = subscription->channel;
    pthread_mutex_lock(&channel->lock);
    atomic_store(&subscription->interrupted, true);
    pthread_cond_broadcast(&channel->news);
    pthread_mutex_unlock(&channel->lock);
}

/* Leaves the event as it is once the page is used up. */
static void take_from_page(struct subscription *subscription, struct subscription_event *event)
{
    struct page *page = subscription->page;
    while (subscription->row < page->count) {
        size_t row = subscription->row++;
        subscription->next_id += !subscription->in_snapshot;
        if (filter_passes(&subscription->filter, page, row)) {
            event->kind = EVENT_ROW;
            event->json = page_row(page, row);
            return;
        }
    }
    page_release(page);
    subscription->page = NULL;
    if (subscription->in_snapshot)
        event->kind = EVENT_READY;
    subscription->in_snapshot = false;
}

static enum status fetch_page(struct subscription *subscription, int64_t deadline_us,
                              bool *timed_out, struct error *error)
{
    struct fetch fetch = {.next_id = subscription->next_id,
                          .known_refresh = subscription->known_refresh,
                          .deadline_us = deadline_us,
                          .interrupted = &subscription->interrupted};
    enum status status = channel_fetch(subscription->channel, &fetch, error);
    *timed_out = fetch.outcome == FETCH_NOTHING;
    if (status || *timed_out)
        return status;
    if (fetch.outcome == FETCH_PAGE) {
        subscription->page = fetch.page;
        subscription->row = (size_t)(fetch.next_id - fetch.page->first_id);
        subscription->may_skip = false;
        return STATUS_OK;
    }
    if (fetch.outcome == FETCH_GONE && subscription->channel->in_place)
        return start_snapshot(subscription, error);
    if (fetch.outcome == FETCH_GONE && !subscription->may_skip)
        return refuse_gone(subscription, fetch.from_id, error);
    subscription->next_id = fetch.from_id;
    if (fetch.outcome == FETCH_REFRESHED) {
        subscription->known_refresh = fetch.from_id;
        subscription->owes_reset = subscription->may_skip = true;
    }
    return STATUS_OK;
}

enum status subscription_next(struct subscription *subscription, int64_t deadline_us,
                              struct subscription_event *event, struct error *error)
{
    *event = (struct subscription_event){.json = {"", 0}};
    enum status status = STATUS_OK;
    bool has_fetched = false;
    for (bool timed_out = false; !status && !timed_out && !event->kind;) {
        if (atomic_load(&subscription->interrupted)) {
            status = error_interrupted(error);
        } else if (subscription->owes_reset) {
            subscription->owes_reset = false;
            event->kind = EVENT_RESET;
        } else if (subscription->page) {
            take_from_page(subscription, event);
            /* A filter may pass over rows without end. */
            timed_out = !subscription->page && subscription->filter.count > 0 && has_fetched &&
                        clock_monotonic_us() >= deadline_us;
        } else {
            status = fetch_page(subscription, deadline_us, &timed_out, error);
            has_fetched = true;
        }
    }
    if (!status && !subscription->in_snapshot) {
        snprintf(subscription->id, sizeof subscription->id, "%" PRId64 "-%" PRId64,
                 subscription->channel->stream_id, subscription->next_id - 1);
        event->id = subscription->id;
    }
    return status;
}
