/* Even steps of time, which are the bounds of tumbling windows. For one thread at a time. */
#pragma once

#include "base/error.h"
#include "base/tick.h"

struct beats;

/* The step is `whole` or `fraction`, to suit the kind of time. */
enum status beats_open(enum time_kind kind, int64_t whole, double fraction, struct beats **beats,
                       struct error *error);

/* `beats` may be NULL. */
void beats_close(struct beats *beats);

/* Moves a tick on to the next beat, unless it is one. Fails if that is out of range. */
enum status beats_round_up(struct beats *beats, int64_t *tick, struct error *error);
