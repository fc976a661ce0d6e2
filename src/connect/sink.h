/* What a kind of sink gives the engine: a way to hand rows to a receiver. One file for each kind;
 * connect/sinks.c lists them. Reading, encoding, cursors and back-off are the engine's. */
#pragma once

#include "base/monitor.h"
#include "db/options.h"
#include "db/worker.h"

/* The option `format`, which the engine parses. */
enum sink_format {
    SINK_JSONL, /* also written 'json' */
    SINK_CSV,
    SINK_XML,
    SINK_PARQUET,
    /* A row of either is a Feature. A writer may gather those of the first in a collection. */
    SINK_GEOJSON,
    SINK_GEOJSONL,
};

enum {
    SINK_TEXT_FORMATS = 1U << SINK_JSONL | 1U << SINK_CSV | 1U << SINK_XML | 1U << SINK_GEOJSON |
                        1U << SINK_GEOJSONL,
};

struct sink_spec {
    struct db *db;
    struct alert_desk *alerts; /* for stream/alert/ */
    const char *name;
    const char *url;
    const struct option_list *options;
    const struct db_schema *schema; /* of the rows that are sent; the last column is their id */
    const char *identity;           /* random, and the same for the sink's whole life */
    bool is_new;                    /* opened by CREATE SINK, rather than with the database */
    const char *position;           /* what `checkpoint` last gave, or NULL */
    bool format_given;
    enum sink_format format;
    struct monitor monitor; /* its callbacks may be called on any thread */
};

/* How a writer wants its parcels. `open` gets the defaults, and changes what it must. */
struct sink_needs {
    enum sink_format format; /* the user's, or else SINK_JSONL */
    size_t max_rows;
    bool takes_more_rows;  /* the option `batch_rows` may raise max_rows, not only lower it */
    size_t max_bytes;      /* but a larger row goes alone */
    ptrdiff_t key_column;  /* an index into the schema, or -1 */
    int64_t gather_us;     /* how long a parcel that is not full waits for more rows; 0 */
    bool for_spreadsheets; /* the default of the option `spreadsheet`; false */
    bool saves_each;       /* the cursor is saved after each parcel, not once a second; false */
    int64_t tidy_every_us; /* how often `tidy` is called; 0 for never */
};

/* Rows in order, at least one. */
struct parcel {
    size_t count;
    int64_t first_id;      /* the others follow with no gap */
    const char *bytes;     /* the rows side by side; each ends with a line feed */
    const size_t *starts;  /* of each row in `bytes`, and then the end of the last */
    struct db_text header; /* what starts a file or a connection in this format; may be empty */
    struct db_text footer; /* what ends a file; may be empty */
    const struct db_text *keys; /* `key_column` as text, with no bytes for NULL; or NULL */
    const struct db_rows *rows; /* for SINK_PARQUET, in place of all the text */
};

/* Without its line feed, for a receiver that takes each row as a message. */
static inline struct db_text parcel_row(const struct parcel *parcel, size_t row)
{
    return (struct db_text){parcel->bytes + parcel->starts[row],
                            parcel->starts[row + 1] - parcel->starts[row] - 1};
}

/* What is known after a `send` that failed. All zeros at the call. */
struct receipt {
    size_t taken;           /* the receiver has this many of the parcel's first rows */
    bool is_final;          /* it can never come back, so the sink stops */
    int64_t retry_after_us; /* it asked to be left alone for so long */
    bool in_doubt; /* rows of earlier parcels may be lost: all since the last checkpoint come again
                    */
};

struct sink_def {
    const char *name;
    bool (*claims)(const char *url);
    const struct option_def *const *options; /* the tables that it takes; ends with NULL */
    unsigned formats;                        /* 1 << each format that it takes */

    /* Gives the URL to store in place of the user's, for the caller to free. May be NULL. */
    enum status (*settle_url)(const char *url, char **settled, struct error *error);
    /* Checks the URL and the options, and waits for nothing: a receiver that is down is no
     * failure. `spec` outlives the writer. */
    enum status (*open)(const struct sink_spec *spec, struct sink_needs *needs, void **writer,
                        struct error *error);
    /* Only for a new sink, after `open`, with a parcel that has no rows. May be NULL. */
    enum status (*begin)(void *writer, const struct parcel *empty, struct error *error);
    /* On the sink's own thread. Connects if it must, and returns once the receiver has all the
     * rows. It makes one try, of bounded length. After any failure the message is shown as the
     * sink's trouble, and the rows that were not taken come again after a pause. */
    enum status (*send)(void *writer, const struct parcel *parcel, struct receipt *receipt,
                        struct error *error);
    /* On the same thread, before the cursor is saved. Makes all that was sent durable, and may set
     * a position to be saved with it, for the caller to free. If it fails, all rows since the last
     * checkpoint come again. May be NULL. */
    enum status (*checkpoint)(void *writer, char **position, struct error *error);
    /* On the same thread, whether or not rows come: deletes what has expired. */
    void (*tidy)(void *writer);
    /* From any thread: makes the present `send`, and all later ones, fail soon. May be NULL. */
    void (*stop)(void *writer);
    void (*close)(void *writer);
};

/* Refuses a URL that no kind claims. */
enum status sink_def_find(const char *url, const struct sink_def **def, struct error *error);

/* The kind that writes to the same place in that format, if there is another. */
const struct sink_def *sink_def_for_format(const struct sink_def *def, enum sink_format format);
