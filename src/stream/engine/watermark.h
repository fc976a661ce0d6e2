/* How rows move a source's watermark. */
#pragma once

#include "stream/engine/engine.h"

/* Reads `lateness` and `max_leap`. */
enum status watermark_configure(struct relation *source, struct error *error);

/* Takes the time of a row that is kept. True if it is so far ahead that the watermark ignores it.
 */
bool watermark_observe(struct relation *source, int64_t tick, int64_t now_us);

/* The same for rows in no order, which it may sort. Counts those that are ignored. */
size_t watermark_observe_all(struct relation *source, int64_t *ticks, size_t count, int64_t now_us);

/* Moves it up to the greatest time less the lateness, but not past `limit`. */
void watermark_follow(struct relation *source, int64_t limit);
