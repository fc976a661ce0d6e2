/* Reads the points of one GPX document, through Expat, from bytes that may be cut anywhere. */
#pragma once

#include "connect/decode/fixed_row.h"

enum gpx_column {
    GPX_KIND = FIXED_TS + 1,
    GPX_TRACK,
    GPX_TRACK_NUMBER,
    GPX_SEGMENT,
    GPX_LONGITUDE,
    GPX_LATITUDE,
    GPX_POSITION,
    GPX_ELEVATION,
    GPX_SPEED,
    GPX_COURSE,
    GPX_HEART_RATE,
    GPX_CADENCE,
    GPX_POWER,
    GPX_TEMPERATURE,
    GPX_WATER_TEMPERATURE,
    GPX_DEPTH,
    GPX_SATELLITES,
    GPX_HDOP,
    GPX_NAME,
    GPX_COMMENT,
    GPX_DESCRIPTION,
    GPX_SYMBOL,
    GPX_TYPE,
    GPX_FILE,
    GPX_COLUMN_COUNT,
};

extern const struct db_field gpx_columns[GPX_COLUMN_COUNT + 1];

/* Valid during the call that it is given to. */
struct gpx_point {
    struct fixed_row row; /* all but the file */
    int64_t line;
    struct db_text text; /* its tag and the elements that were read, for a reject */
    const char *problem; /* NULL if it is good */
};

struct gpx_setup {
    const char *encoding; /* in place of the document's own; or NULL */
    size_t max_token;     /* the most bytes of a tag or a comment, and of a point's values */
    void (*on_point)(void *context, struct gpx_point *point);
    void *context;
};

struct gpx_reader;

/* NULL when out of memory. */
struct gpx_reader *gpx_open(struct gpx_setup setup);
void gpx_close(struct gpx_reader *reader); /* it may be NULL */

/* Gives each point as soon as it has ended. STATUS_INVALID is for a document that cannot be read
 * on, with a message that names no place. */
enum status gpx_add(struct gpx_reader *reader, struct db_text bytes, struct error *error);

/* Whether all that is begun has ended. */
bool gpx_is_whole(const struct gpx_reader *reader);
int64_t gpx_line(const struct gpx_reader *reader);
