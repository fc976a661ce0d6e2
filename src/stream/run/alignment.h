/* Keeps sources that have a backlog in step. One that ran ahead in time would fill the state of the
 * views that it shares with the others. Both need the engine's lock. */
#pragma once

#include "stream/streams.h"

/* Call it as a reader starts, with ARRIVAL_ROWS, and after each arrival. */
void alignment_note(struct relation *source, size_t rows);

/* Whether an arrival of that many rows should wait for another source. It never waits for one that
 * has caught up or fallen silent. */
bool alignment_must_wait(const struct streams *streams, const struct relation *source, size_t rows);

/* Whether an arrival of so many rows says that more are waiting. It needs no lock. */
bool alignment_is_backlog(size_t rows);
