/* The states of sources, views, sinks and rules, which SHOW and the health report both give. All of
 * this needs the engine's lock, and what it gives is borrowed while that is held. */
#pragma once

#include "stream/run/inlets.h"

struct source_condition {
    const struct relation *fed; /* itself, or the source whose companion it is */
    const char *state;
    const struct error *failure; /* or NULL */
    char trouble[TROUBLE_SIZE];  /* what it is retrying */
};

void source_condition_find(const struct runtime *runtime, const struct relation *source,
                           struct source_condition *condition);

const char *view_condition(const struct runtime *runtime, const struct relation *view);

/* The source, view or rule that it was made on. */
const struct relation *sink_input(const struct streams *streams, const struct definition *sink);

void sink_condition_find(const struct runtime *runtime, const struct definition *sink,
                         struct sink_status *status);

struct rule_condition {
    const char *state;
    const struct definition *sink; /* NULL unless it notifies */
    struct rule_status own;
    struct sink_status delivery;
    int64_t pending;
};

void rule_condition_find(const struct runtime *runtime, const struct relation *rule,
                         struct rule_condition *condition);
