/* The decoder's part for formats whose columns are fixed: AIS and GPX. A row of these may span
 * lines, so a place's `offset` counts the feed's rows and rejects, and not its bytes. */
#pragma once

#include "connect/decode/fixed_row.h"
#include "connect/decode/for_files.h"

struct fixed_format {
    const char *name;
    const struct db_field *columns;

    /* One of these two: a line that is no punctuation; or all that the feed holds. */
    enum status (*decode_line)(struct feed *feed, const struct record *record, struct error *error);
    enum status (*decode_bytes)(struct feed *feed, struct db_text bytes, struct error *error);
    /* When all that the feed held is decoded. If the input has `ended`, nothing may wait. */
    enum status (*pause)(struct feed *feed, bool ended, struct error *error);
    bool (*awaits)(const struct feed *feed);

    /* Optional. Without them, a file is read again from its start after a restart. */
    json_t *(*save)(const struct feed *feed);
    bool (*restore)(struct feed *feed, const json_t *saved);
    void (*free_state)(void *state);
};

extern const struct fixed_format ais_format, gpx_format;

/* What a feed has for them. All zeros at first. */
struct fixed_feed {
    void *state;           /* the format's; may be NULL */
    int64_t records;       /* rows and rejects so far */
    int64_t stored;        /* how many of the first were committed before a restart */
    int64_t settled_lines; /* those before the first part that waits */
    char *sender;          /* of a message whose last rows may end in the sender's next; or NULL */
    int64_t sent_us;       /* when a message was sent, or 0 */
    bool stops;            /* the source is stopping, and what waits is not stored */
};

/* What a decoder has. All zeros for other formats. */
struct fixed_decoder {
    const struct fixed_format *format;
    struct fixed_rows *rows; /* after decoder_start */
    struct senders *senders; /* ais_feed.c's */
    bool keeps_timeless;     /* a row may lack a time */
    int64_t arrival_us;      /* the latest that was given to a row */
    struct text_list passed_over;
};

/* ---- fixed_rows.c ---- */

/* The first of the schema's that the format lacks, or NULL. `schema` may be NULL. */
const char *fixed_unknown_column(const struct fixed_format *format, const struct db_schema *schema);
enum status fixed_check_columns(const struct decoder *decoder, struct error *error);

/* As in CREATE TABLE, for the caller to free. */
enum status fixed_list_columns(const struct fixed_format *format, char **columns,
                               struct error *error);

enum status fixed_rows_open(struct decoder *decoder, const struct db_schema *schema,
                            struct error *error);
bool fixed_rows_want(const struct fixed_rows *rows, int column);

/* These number the record, and pass over it if it is stored already. A failure is remembered until
 * the flush. */
void fixed_add_row(struct feed *feed, struct record record, const struct fixed_row *row);
void fixed_reject(struct feed *feed, struct record record, const char *reason);

enum status fixed_rows_flush(struct decoder *decoder, struct error *error);
void fixed_rows_free(struct fixed_rows *rows);

/* ---- ais_feed.c ---- */

void senders_free(struct senders *senders);
