/* What the machines of moving objects share. Each `name` is that of a number in the spec. */
#pragma once

#include "events/machine.h"

const char *moving_setting(const struct machine_setup *setup, const char *name);
const struct field *moving_field(const struct machine_setup *setup, const char *name,
                                 enum field_type type);

/* A length of time that must be above zero. It stays zero if the spec has none. */
enum status moving_read_length(const struct machine_setup *setup, const char *name,
                               struct length *length, struct error *error);

/* Their results are never earlier than the watermark. */
void moving_horizons(const void *state, int64_t horizons[HORIZON_COUNT]);
