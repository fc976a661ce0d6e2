/* The options `shed` and `shed_first`: a source that misses its latency gives up some of its rows
 * before they are stored. Where rows have a `camera` and a `track_id`, a track's first row decides
 * for all of them. */
#pragma once

#include "stream/engine/engine.h"

/* Reads the options. With `checks`, a condition that DuckDB refuses is an error. */
enum status shedder_configure(struct streams *streams, struct relation *source, bool checks,
                              struct error *error);
void shedder_free(struct source_state *source);

/* An arrival less what has been shed of it. It must not move. All zeros is none. */
struct thinned {
    struct arrival arrival;
    const struct arrival *whole;
    uint32_t *origins; /* of each row that is left */
    struct promise *promises;
    size_t shed;
    bool has_rows, has_tracks; /* of its own */
};

/* Gives what is to be stored, which is `whole` if nothing is shed, and if anything fails. */
const struct arrival *shedder_thin(struct streams *streams, struct relation *source,
                                   const struct arrival *whole, struct thinned *thinned);
void thinned_free(struct thinned *thinned);

/* After the commit of a delivery that took so long, and lost so many rows. */
void shedder_note(struct streams *streams, struct relation *source, int64_t lag_us, int64_t shed);

bool shedder_is_active(const struct relation *source);
