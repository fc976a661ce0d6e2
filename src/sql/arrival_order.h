/* Applies sql/tie_break.h to a statement, in a database that has streams. */
#pragma once

#include "db/db.h"
#include "sql/tokenizer.h"

/* Whether the user's statement has an OVER or an ASOF. */
bool may_have_ties(const struct tokens *tokens);

/* The statement, which is plain DuckDB SQL, with its ties broken. The caller frees it. NULL if
 * there is nothing to change, or if it cannot be done. A definition, such as a view's, is never
 * changed, since a continuous view may read it. */
char *in_arrival_order(struct db *db, const char *sql);
