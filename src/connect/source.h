/* What a kind of source gives the engine. One file for each kind; connect/sources.c lists them. */
#pragma once

#include "base/monitor.h"
#include "db/options.h"
#include "db/worker.h"

/* The last column of each stored table. A stream's rows are numbered from 1 with no gap, in the
 * order that they came. In a view that is kept in place, it is a hash. A source
 * leaves it out of the columns that it infers, so that it can read what a sink wrote. */
#define ID_COLUMN "sightline_id"

/* For timestamps, unless a source says otherwise. */
#define DEFAULT_MAX_LEAP "366 days"

enum {
    /* The most rows that an arrival should have: one of DuckDB's row groups. */
    ARRIVAL_ROWS = 122880,
    MAX_COMPANIONS = 4,
    /* A replay that keeps up commits no more often, or dense rows would take a whole core. */
    REPLAY_BEAT_US = 50000,
};

/* A row that could not be read. All of it is UTF-8. */
struct reject {
    const char *reason, *row, *place;
};

/* Punctuation among an arrival's rows: from that row on, none may have a tick under `tick`. */
struct promise {
    size_t row;
    int64_t tick;
};

/* Rows that are committed together, with the place in the input that they end at. */
struct arrival {
    struct db_rows rows; /* of the source's columns */
    struct db_rows companion_rows[MAX_COMPANIONS];
    /* If false, each row moves the watermark before the next is judged, so that what is late does
     * not depend on where arrivals were cut. */
    bool any_order;
    /* With `any_order`: the watermark stays, since earlier times may follow. */
    bool holds_watermark;
    /* Without `any_order`: in the order of their rows, and none past `advance_to`. */
    const struct promise *promises;
    size_t promise_count;

    const struct reject *rejects;
    size_t reject_count;
    /* Says where a row came from, as "cars.csv:17", if it turns out to be late. May be NULL. */
    void (*find_place)(void *context, size_t row, char *place, size_t size);
    void *context;

    /* The input has more at once, and `context` is a harvest. Only its reader looks at this. */
    bool more_follows;

    bool advances;        /* after these rows, none will have a tick under `advance_to` */
    int64_t advance_to;   /* TICK_END at the end of the input */
    const char *position; /* given back to `open` after a restart; NULL to leave it as it was */
};

/* A further stream that a source keeps, as a video source keeps s_frames. */
struct companion_def {
    const char *suffix;
    const char *columns; /* as in CREATE TABLE; the time column is the source's */
};

struct source_spec {
    struct db *db;
    struct site *site;
    struct live_parts *live;
    const char *name;
    const char *url;   /* NULL if there is a query */
    const char *query; /* of FROM (SELECT url, ...), or NULL */
    const struct option_list *options;
    const char *time_column;
    const struct db_schema *schema; /* as the user gave them; NULL if they are to be inferred */
    const char *position;           /* of the last committed arrival, or NULL at first */
    struct monitor monitor;         /* its callbacks may be called on any thread */
};

/* The engine's side, for `run`. */
struct intake {
    const struct db_schema *schema;
    size_t time_column;
    const struct db_schema *companion_schemas[MAX_COMPANIONS];
    /* Returns once the rows, all views of them and the position are on disk. Only then may the
     * sender be acknowledged. On failure nothing was taken, and `run` should give that error.
     * It waits while db_awaits_room, as on a full disk. */
    enum status (*deliver)(void *context, const struct arrival *arrival, struct error *error);
    /* For SHOW SOURCES, as "cannot connect: ..." while it retries; NULL when all is well again. */
    void (*report)(void *context, const char *trouble);
    /* How large the next arrival of a backlog may be: ARRIVAL_ROWS or more. Not during `deliver`.
     */
    size_t (*most_rows)(void *context);
    void *context;
};

/* How a source comes to its end, which decides when a script waits for it. */
enum source_ending {
    SOURCE_ENDLESS, /* a listener, a broker, a followed file */
    SOURCE_PACED,   /* a replay or a pipe: it ends, but only in its own time */
    SOURCE_FINITE,  /* read as fast as can be */
};

struct source_def {
    const char *name;
    bool (*claims)(const struct source_spec *spec);
    const struct option_def *const *options; /* the tables that it takes; ends with NULL */

    /* Checks the options and takes what must fail at once: a file that is to be read whole, a port.
     * A broker that is down is no failure. `spec` outlives the reader. */
    enum status (*open)(const struct source_spec *spec, void **reader, struct error *error);
    enum source_ending (*ending)(const void *reader);
    /* Optional. The list ends with one that has no suffix, and lasts as long as the reader. */
    const struct companion_def *(*companions)(const void *reader);
    /* Only if no columns were given: finds them, as in CREATE TABLE, for the caller to free. It may
     * wait for rows, heeding the monitor, and `run` then delivers those too. */
    enum status (*infer)(void *reader, char **columns, struct error *error);
    /* On a thread of its own, until the input ends or `stop` is called. It sleeps when there is
     * nothing to read, and hands over all that has come at each delivery, without waiting for more.
     * Troubles that may pass are retried and reported, not returned. */
    enum status (*run)(void *reader, const struct intake *intake, struct error *error);
    void (*stop)(void *reader); /* from any thread, also before `run` */
    void (*close)(void *reader);
};

/* Refuses a URL that no kind claims. */
enum status source_def_find(const struct source_spec *spec, const struct source_def **def,
                            struct error *error);
