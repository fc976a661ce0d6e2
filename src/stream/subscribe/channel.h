/* What the subscribers of one relation share: a ring of its latest pages.
 *
 * A commit only notes the new end and wakes one subscriber, who reads the page and wakes the rest.
 * An in-place view has no stored changes, so the engine hands those over in memory. */
#pragma once

#include "stream/streams.h"
#include "stream/subscribe/page.h"

enum {
    RING_PAGES = 1024,
    RING_BYTES = 4 << 20,
    /* How far behind a subscriber may be, where rows are kept only for its sake. */
    HELD_ROWS = 65536,
    SNAPSHOT_BYTES = 16 << 20,
};

struct channel {
    struct watcher watcher; /* first, so that each leads to the other */
    struct streams *streams;
    char *name;
    char table[sizeof((struct relation){0}.table)];
    bool in_place;
    /* The relation's id; for an in-place view, a number that no other channel has had. */
    int64_t stream_id;

    /* With the engine's lock. */
    int64_t relation_id;
    struct hold hold;
    bool holds;
    struct db_rows staged; /* the changes of the open transaction */
    bool overflowed;

    pthread_mutex_t lock; /* for the next group; taken after any other */
    pthread_cond_t news;
    size_t subscribers;
    int64_t deserted_us;
    bool removed; /* the relation no longer has it, so its last subscriber frees it */
    int64_t first_id, end_id, refreshed_id; /* the relation's, as of its last commit */
    struct db_rows pending;                 /* changes that no page has yet; they end at `end_id` */
    struct page *ring[RING_PAGES];
    size_t ring_first, ring_count, ring_bytes;
    int64_t ring_first_id, ring_end_id;
    bool leading; /* a subscriber is waiting to read the next page, or reading it */
    int64_t read_at_us;
    struct page *snapshot; /* the last one, while it is current */

    struct press lead; /* the leader's */

    pthread_mutex_t side_lock; /* for the rest, which serve all other reads; before the engine's */
    struct press side;
};

/* With the engine's lock. Counts one more subscriber to the relation's channel, which it makes if
 * there is none. */
enum status channel_join(struct streams *streams, struct relation *relation,
                         struct channel **channel, struct error *error);
void channel_leave(struct channel *channel);

/* The SQL for an in-place view's rows as changes; the caller frees it. */
char *channel_snapshot_sql(const char *table);

enum fetch_outcome {
    FETCH_NOTHING, /* the time ran out */
    FETCH_PAGE,
    FETCH_REFRESHED, /* the view's rows start anew at `from_id` */
    FETCH_GONE,      /* only the rows from `from_id` on are left */
};

struct fetch {
    int64_t next_id;
    int64_t known_refresh; /* the `refreshed_id` that the subscriber has been told of */
    int64_t deadline_us;
    const atomic_bool *interrupted;

    enum fetch_outcome outcome;
    struct page *page; /* has the row `next_id`; the caller releases it */
    int64_t from_id;
};

enum status channel_fetch(struct channel *channel, struct fetch *fetch, struct error *error);

/* All of an in-place view's rows. The page's `first_id` is that of the first change after them. */
enum status channel_take_snapshot(struct channel *channel, struct page **page, struct error *error);

enum status channel_dropped(const struct channel *channel, struct error *error);

/* With its lock. */
void channel_empty_ring(struct channel *channel, int64_t end_id);
