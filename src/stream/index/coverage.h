/* Which of a video source's stored rows its index accounts for. */
#pragma once

#include "connect/video/tables.h"
#include "stream/index/shapes.h"

struct coverage {
    struct index_facts facts;
    /* From this time on, retention has removed no row and no span; TICK_START if it never has. */
    int64_t from_us;
    bool in_utc;
};

/* Call it with the lock held, in a transaction that began under that lock, so that what it finds is
 * true of the rows that the transaction sees. False if the index is not to be trusted. */
bool coverage_find(struct planner *p, const char *database, const struct indexed_source *source,
                   struct coverage *coverage);

/* Whether the shape holds on those rows. */
bool coverage_allows(const struct coverage *coverage, const struct shape *shape);
