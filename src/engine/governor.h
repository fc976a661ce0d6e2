/* Stops statements that pass their limits. Time is limited on request, and memory on each
 * handle that has joined. Its thread starts with the first statement that has a limit. */
#pragma once

#include "engine/appetite.h"

#include <pthread.h>
#include <stdatomic.h>

struct sightline;
struct governor;

enum breach {
    BREACH_NONE,
    BREACH_TIME,
    BREACH_MEMORY,
    BREACH_DISK,
};

/* What a handle keeps for the governor. */
struct governed {
    int64_t time_limit_us; /* for later statements, or 0 */
    bool is_watched;
    int64_t allowance; /* of the process's memory, for the last statement; or 0 */
    _Atomic enum breach breach;
    /* Held by a call that runs the statement. Between those, the governor may take it. */
    pthread_mutex_t in_use;

    /* With the governor's lock. */
    int64_t started_us, deadline_us;
    bool is_working, has_worked; /* at the last look; and at that or the one before */
    bool is_abandoned;
    struct appetite appetite;
    struct sightline *next;
};

enum status governor_create(struct db *db, struct governor **governor, struct error *error);

/* `governor` may be NULL. */
void governor_destroy(struct governor *governor);

/* Around each statement, with the reading of its rows. The second may be called again. */
enum status governor_watch(struct sightline *db, struct error *error);
void governor_release(struct sightline *db);

/* If the statement has failed because it was stopped, says why. Gives the status to report. */
enum status governor_explain(const struct sightline *db, enum status status, struct error *error);
