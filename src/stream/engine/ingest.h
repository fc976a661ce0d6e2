/* One arrival on its way into a source. */
#pragma once

#include "stream/engine/engine.h"

struct ingest {
    struct streams *streams;
    struct relation *source;
    const struct arrival *arrival;
    struct db_statement *query; /* in place of the arrival's rows */
    struct text_list *reasons;  /* gets those of the first rejects; may be NULL */

    int64_t now_us;
    int64_t judged_by; /* the watermark before the arrival, if its rows may be in any order */
    size_t rows_seen;
    struct tally tally;
    int64_t *later_least; /* for each slice of a query, the least tick of those after it */
    size_t slice_count, slice_capacity;
};

/* In a transaction: judges and stores the arrival's rows, for the next step to run the views on. */
enum status ingest_store(struct ingest *ingest, struct error *error);

/* After the commit: warns of rejects and leaps. */
void ingest_tell(const struct ingest *ingest);
