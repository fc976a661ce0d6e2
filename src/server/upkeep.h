/* What an operator would do if one were always there: watch the health and log its changes, feed
 * the watchdog, start failed sources again, give back free memory, and see when the database must
 * be opened anew. */
#pragma once

#include "sightline.h"

struct upkeep_options {
    /* Called once, on another thread, when a write has failed and the disk has room again. */
    void (*on_need_to_reopen)(void *context);
    void *context;
    double reopen_after_s; /* but no sooner than this after the start */
};

struct upkeep;

/* NULL if it has no memory or thread. */
struct upkeep *upkeep_start(struct sightline *db, struct upkeep_options options);

/* The first only tells it to stop, and the second also waits, which takes as long as a request
 * holds the engine. `upkeep` may be NULL. */
void upkeep_interrupt(struct upkeep *upkeep);
void upkeep_stop(struct upkeep *upkeep);
