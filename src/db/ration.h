/* The largest block that DuckDB may allocate for a handle's statement. An interrupt is heeded only
 * between batches, so failing an allocation is the one way to stop a call that builds a huge value.
 * It takes effect in a program whose allocator asks; see sightline_may_allocate. */
#pragma once

#include "db/db.h"

#include <stdint.h>

/* 0 is no limit. Safe from any thread. */
void db_set_ration(struct db *db, int64_t bytes);

/* The same for all workers of the database, which compute views and rules. */
void db_set_workers_ration(struct db *db, int64_t bytes);

/* Whether a block has been refused since this was last asked. */
bool db_take_refusal(struct db *db);

/* For the statement that this thread is running in DuckDB, if any. */
bool db_may_allocate(size_t bytes);
