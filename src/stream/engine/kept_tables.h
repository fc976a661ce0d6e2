/* The rows and indexes of the tables in views' spatial joins. Each is read again only when it may
 * have changed, and views that ask the same of a table share it. All need the engine's lock. */
#pragma once

#include "base/text.h"
#include "stream/plan/plan.h"

struct kept_table;

/* Brings those of a plan's tables that have a bit in `which` up to date, and lends their rows to
 * both of the engine's workers. */
enum status kept_tables_lend(struct streams *streams, const struct plan *plan, unsigned which,
                             struct error *error);

/* Frees those that no view's plan has. */
void kept_tables_sweep(struct streams *streams);

/* Passes on what streams_note_write was told, now that the transaction has ended. */
void kept_tables_end_transaction(struct streams *streams);

/* For EXPLAIN. */
void kept_tables_describe(const struct streams *streams, const struct plan_shape_table *spec,
                          struct text *text);
