/* Runs one statement, be it ours or DuckDB's. Positions in its errors are in the user's text. */
#pragma once

#include "stream/run/runtime.h"

struct execution;

/* Runs a query up to its first rows, and any other statement to its end. A runtime has one
 * execution at a time. */
enum status execution_start(struct runtime *runtime, const char *text, size_t length,
                            struct execution **execution, struct error *error);

/* For the columns and the values; it may be another after each fetch. NULL if there are none. */
struct db_query *execution_query(const struct execution *execution);

/* Whether its rows come as events happen. */
bool execution_is_live(const struct execution *execution);

/* Moves to the next batch. `*rows` is 0 at the end, and after an error. */
enum status execution_fetch(struct execution *execution, size_t *rows, struct error *error);

/* See statement_abandon. */
void execution_abandon(struct execution *execution);

void execution_free(struct execution *execution);
