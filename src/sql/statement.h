/* Runs one statement of Sightline's SQL. Positions in its errors are in the user's own text. */
#pragma once

#include "db/query.h"
#include "sql/session.h"

struct statement;

/* Runs a query up to its first rows, and any other statement to its end. Copies `text`. A session
 * has one statement at a time. */
enum status statement_start(struct session *session, const char *text, size_t length,
                            struct statement **statement, struct error *error);

/* Checks a query without running it, and gives it as plain DuckDB SQL for the caller to free. */
enum status statement_bind(struct session *session, const char *text, size_t length, char **sql,
                           struct error *error);

/* For its columns and values. NULL if the statement is not a query. */
struct db_query *statement_query(const struct statement *statement);

/* Moves to the next batch. `*rows` is 0 at the end, and after an error. */
enum status statement_fetch(struct statement *statement, size_t *rows, struct error *error);

/* See db_query_abandon. The session must have been cancelled. */
void statement_abandon(struct statement *statement);

void statement_free(struct statement *statement);
