/* Spatial joins in plain views. A view is stored as the user wrote it, so to index its joins, its
 * query is put in the place of its name. */
#pragma once

#include "db/worker.h"
#include "sql/rewrite.h"
#include "sql/session.h"

/* These note the names of views that may have such joins, even through other views: of those in
 * the file that was just opened, and of one that a statement defines. */
enum status spatial_views_find(struct session *session, struct error *error);
void spatial_views_note(struct session *session, const struct tokens *tokens);

/* Sets `opened` to the SQL with one level of those views opened, and positions that lead to `sql`.
 * False if it has none. */
bool spatial_views_open(struct session *session, struct db_worker *worker, const char *sql,
                        struct rewritten *opened);
