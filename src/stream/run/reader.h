/* The thread that opens one source's input and brings its rows to the engine. */
#pragma once

#include "base/news.h"
#include "stream/streams.h"

enum reader_state {
    READER_OPENING,
    READER_READY, /* it waits for reader_go */
    READER_RUNNING,
    READER_ENDED,
    READER_FAILED,
};

enum {
    TROUBLE_SIZE = 512,
};

/* What `heard_us` holds while rows are on their way in. */
#define HEARD_JUST_NOW INT64_MAX

/* What a reader shares with its owner, which outlives it. */
struct reader_link {
    struct streams *streams;
    struct news *news;        /* is told at each change of state */
    _Atomic int64_t heard_us; /* by the monotonic clock: when something last came */
    /* A statement is waiting for the reader: it wants progress, and will report a failure. */
    atomic_bool awaited;
    atomic_bool awaits_room; /* it holds rows that the disk has no room for */
};

struct reader;

/* Checks the URL and the names of the options. The kind is NULL for a source without FROM. */
enum status reader_check(struct streams *streams, const struct definition *definition,
                         const char *position, const struct source_def **kind, struct error *error);

/* Checks the same, and starts to open the input. With no `schema`, the
 * columns are inferred. Copies all but `link`. */
enum status reader_open(struct reader_link *link, const struct definition *definition,
                        const struct db_schema *schema, const char *position,
                        struct reader **reader, struct error *error);

/* Lets it deliver to `source`, as soon as it is open. With the engine's lock. */
void reader_go(struct reader *reader, struct relation *source);

/* Tells it to stop, without waiting; and whether that was done. */
void reader_stop(struct reader *reader);
bool reader_is_stopping(const struct reader *reader);

/* Stops it and waits for that, so not with the engine's lock. `reader` may be NULL. */
void reader_close(struct reader *reader);

enum reader_state reader_state(const struct reader *reader);

/* Only while it is READER_READY. */
const struct companion_def *reader_companions(const struct reader *reader);

/* These are known once it is past READER_OPENING. The columns are NULL unless it inferred them. */
enum source_ending reader_ending(const struct reader *reader);
const char *reader_columns(const struct reader *reader);

/* Known once it is READER_FAILED. */
const struct error *reader_failure(const struct reader *reader);

/* What it is retrying; empty if all is well. */
void reader_trouble(struct reader *reader, char trouble[TROUBLE_SIZE]);

/* The name of the column that a source's options make its time. */
const char *source_time_column(const struct definition *definition);
