/* Rows that a client hands to a source as text, with no SQL. */
#pragma once

#include "stream/streams.h"

enum {
    UPLOAD_BYTES = 16 << 20,
    UPLOAD_LINES = 100000,
    UPLOAD_KEY_BYTES = 255,
};

struct upload {
    const char *source;
    struct db_text body;
    struct option_list options; /* of decode_options */
    const char *key;            /* or NULL */
};

/* From any thread, without the lock. Returns once the rows are on disk. STATUS_SQL only if there is
 * no such source. `streams` may be NULL, if the database has none. */
enum status upload_rows(struct streams *streams, const struct upload *upload,
                        struct row_receipt *receipt, struct error *error);
