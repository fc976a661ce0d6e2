/* Moves the watermarks of sources that have been silent for as long as their option `idle` says.
 * Its thread starts with the first such source, and sleeps until one of them is due. */
#pragma once

#include "stream/run/runtime.h"

/* `*idle_us` is 0 if the option is not given; otherwise this opens `runtime->shared->idleness`. */
enum status idleness_read_option(struct runtime *runtime, const struct definition *source,
                                 int64_t *idle_us, struct error *error);

/* Without the engine's lock. `idleness` may be NULL. */
void idleness_close(struct idleness *idleness);

/* With the lock, after a source or view was created or dropped. `idleness` may be NULL. */
void idleness_reconsider(struct idleness *idleness);

/* Whether the clock alone can still move some watermark. Without the lock. */
bool idleness_follows_clock(struct runtime *runtime);
