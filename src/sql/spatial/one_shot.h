/* A session's part in indexed joins: those of its statement, and news of what that has changed. */
#pragma once

#include "sql/rewrite.h"
#include "sql/session.h"

/* The indexes of one statement. All zeros is none. */
struct statement_indexes {
    int64_t *names;
    size_t count, capacity;
};

/* For SQL that is known to bind. False if it is unchanged. */
bool statement_indexes_use(struct statement_indexes *indexes, struct session *session,
                           struct rewritten *sql);

/* Once DuckDB has stopped running the statement. */
void statement_indexes_free(struct statement_indexes *indexes, struct session *session);

/* After a statement that was not a SELECT, whatever its outcome. */
void tell_of_changes(struct session *session, const struct tokens *tokens);
