/* One running sink. Nothing outside this folder includes this. */
#pragma once

#include "stream/alert/alerts.h"
#include "stream/sink/cursor.h"
#include "stream/sink/feed.h"
#include "stream/sinks.h"

/* The options that every kind takes. */
struct sink_settings {
    int format; /* an index into the option's choices, or -1 */
    char *start;
    bool header, spreadsheet;
    double batch_rows;
    int64_t batch_wait_us, max_backoff_us;
};

struct sinks {
    struct streams *streams;
    struct retention *retention;
    pthread_mutex_t lock;    /* for the list, and for each sink's `shared`; taken last */
    pthread_cond_t progress; /* a sink has settled or failed */
    struct sink *first;
    struct news *news; /* or NULL */
    struct alert_desk alerts;
};

/* What a sink's thread and the others tell each other. */
struct sink_shared {
    bool stopping;
    int64_t wake_at_id; /* the thread wants to hear when `committed_id` reaches this */
    int64_t hurry_id;   /* someone is waiting for the rows under this */
    bool impatient;     /* and will not wait long */
    bool retries_now;   /* the pause after the last failure is over */
    int64_t skip_id;    /* a row under this that fails is rejected */

    bool orphaned; /* its receiver can never come back */
    int64_t next_id, delivered;
    int64_t attempts;          /* that have failed in a run */
    int64_t failures, skipped; /* since it started */
    int64_t failures_at_retry; /* when it last took up `retries_now` */
    int64_t settled_id;        /* the receiver has made the rows under this durable */
    int64_t headway_us;        /* when a row was last delivered for the first time */
    char trouble[sizeof((struct sink_status){0}.trouble)];
};

struct sink {
    struct sinks *all;
    struct sink *next;
    struct definition definition;
    struct relation *relation;
    struct hold hold; /* at the saved cursor, from where a restart would go on */

    struct sink_settings settings;
    struct db_worker *worker;
    struct db_schema schema;
    struct cursor cursor; /* as of the last checkpoint */
    const struct sink_def *def;
    struct sink_spec spec;
    struct sink_needs needs;
    void *writer;
    struct feed *feed;

    bool running; /* false if it could not start */
    pthread_t thread;
    pthread_cond_t woken;
    struct sink_shared shared;
};

/* One that is in no list yet; NULL when out of memory. */
struct sink *sink_make(struct sinks *sinks, const struct definition *definition);
void sink_free(struct sink *sink);

/* Opens its worker, reads its cursor and configures it. */
enum status sink_load_cursor(struct sink *sink, struct error *error);
enum status sink_settle_url(struct sink *sink, struct error *error);

/* With the engine's lock. The first starts a stored sink, and fails only for want of memory. The
 * second stops one, saves its cursor and frees it. */
enum status sink_restore(struct sinks *sinks, const struct definition *definition,
                         struct error *error);
void sink_remove(struct sink *sink);

/* Parses the options that every kind takes, and finds the kind. */
enum status sink_configure(struct sink *sink, struct error *error);

/* Where the option `start` puts a new sink's cursor. With the engine's lock. */
enum status sink_find_start(const struct sink *sink, int64_t *id, struct error *error);

/* Opens the writer and the feed, once the sink has its worker, relation and cursor. */
enum status sink_connect(struct sink *sink, bool is_new, struct error *error);

/* Undoes sink_configure and sink_connect, as far as they came. */
void sink_disconnect(struct sink *sink);

/* What the user knows it as: "sink", or "rule" for that of a rule. */
const char *sink_noun(const struct sink *sink);

/* NULL if there is none. */
struct sink *sink_find(const struct sinks *sinks, int64_t id);

/* With the list's lock. */
int64_t sink_count_waiting(const struct sink *sink);

/* Before a sink is dropped: gives it a moment to deliver, and warns of the rows that it has not. */
void sink_flush(struct sink *sink);

/* The thread's function; its argument is the sink. */
void *sink_deliver(void *argument);
