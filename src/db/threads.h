/* The threads that run statements. With one handle, DuckDB has its pool. With more, helpers take
 * the pool's place, and a user's statement that runs long moves to a thread of low priority. */
#pragma once

#include "db/db.h"

/* Around each of a user's statements. */
void db_begin_statement(struct db *db);
void db_end_statement(struct db *db);

/* Whether the handle is between those two. On any thread. */
bool db_has_statement(const struct db *db);

/* Until it ends, the statement runs on one thread, if that holds nobody up. */
void db_run_alone(struct db *db);

/* The setting `threads`, whatever db_run_alone has done to it. */
int db_full_threads(struct db *db);

/* Inside a statement of the user's that sets `threads`, before it runs. */
void db_prepare_to_set_threads(struct db *db);
