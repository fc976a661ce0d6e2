/* Reads a stream's committed rows by id, without the engine's lock, and cuts them into parcels. */
#pragma once

#include "connect/encoder.h"
#include "stream/streams.h"

struct feed;

/* All that it is given outlives the feed. `schema` is that of the stored table. */
enum status sink_feed_open(struct db_worker *worker, const struct relation *relation,
                           const struct db_schema *schema, const struct sink_needs *needs,
                           struct encoding encoding, struct feed **feed, struct error *error);

/* `feed` may be NULL. */
void sink_feed_close(struct feed *feed);

/* A parcel with no rows. */
struct parcel feed_empty_parcel(const struct feed *feed);

/* Whether that row has been read already. */
bool feed_has(const struct feed *feed, int64_t id);

/* Gives rows from `first_id` on, and under `end_id`; the same ones if it is asked again. The parcel
 * is valid until the next call. */
enum status feed_parcel(struct feed *feed, int64_t first_id, int64_t end_id, struct parcel *parcel,
                        struct error *error);

/* Of rows that were written with a null geometry, because their place is out of range. */
struct feed_flaws {
    int64_t count, last_id;
    struct error last;
};
const struct feed_flaws *feed_flaws(const struct feed *feed);

/* Frees the rows that were read. */
void feed_rest(struct feed *feed);
