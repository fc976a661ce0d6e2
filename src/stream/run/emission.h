/* query EMIT CHANGES: a temporary view, whose stored rows are read a range at a time. */
#pragma once

#include "stream/run/request.h"

struct emission;

/* `*sql` is a query with the result's columns and no rows, for the caller to free. */
enum status emission_open(const struct request *request, struct emission **emission, char **sql);

/* Waits for rows, and gives a query for them; NULL at the end. The rows of the last query must have
 * been read. */
enum status emission_next(struct emission *emission, char **sql, struct error *error);

/* Drops the view. `emission` may be NULL. */
/* Fails if another session has dropped what it reads. */
enum status emission_check(struct emission *emission, struct error *error);

void emission_close(struct emission *emission);
