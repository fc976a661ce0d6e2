/* DuckDB's pool of threads, which all the handles of a database share. */
#pragma once

#include "db/db.h"

/* Around each of a user's statements. */
void db_begin_statement(struct db *db);
void db_end_statement(struct db *db);

/* Inside a statement: has DuckDB run on its callers' threads alone, if that can be done without
 * holding anyone up. If it gives true, call db_restore_pool before the statement ends. */
bool db_suspend_pool(struct db *db);
void db_restore_pool(struct db *db);

/* The setting `threads`, as it is while the pool is not suspended. */
int db_full_threads(struct db *db);

/* After a user's own SET threads, which a suspension's end must not undo. */
void db_forget_suspension(struct db *db);
