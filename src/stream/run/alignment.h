/* Keeps sources that have a backlog in step. One that ran ahead in time would fill the state of the
 * views that it shares with the others. All need the engine's lock. */
#pragma once

#include "stream/streams.h"

/* Call it as a reader starts, with ARRIVAL_ROWS, and after each arrival. */
void alignment_note(struct relation *source, size_t rows);

/* Whether an arrival of that many rows should wait for another source. It never waits for one that
 * has caught up or fallen silent. */
bool alignment_must_wait(const struct streams *streams, const struct relation *source, size_t rows);

/* Whether an arrival of so many rows says that more are waiting. It needs no lock. */
bool alignment_is_backlog(size_t rows);

/* How many rows the source's next arrival may have, after one that took so long. Whole row groups
 * go to the file without the log, and are compressed once, so large arrivals cost half as much. But
 * they hold the lock for longer, so only a source that keeps nobody waiting has them. */
size_t alignment_most_rows(const struct streams *streams, const struct relation *source,
                           size_t rows, int64_t took_us);
