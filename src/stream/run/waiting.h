/* When statements wait for sources. docs/streams.md gives the rules. All here but wait_before and
 * retry_rules need the turn, which others have during a wait. */
#pragma once

#include "sql/write_target.h"
#include "stream/run/inlets.h"

/* Until its reader has opened its input or failed to. If this or start_and_wait fails, another
 * session may have dropped the source, and the inlet with it. */
enum status wait_until_open(struct runtime *runtime, struct inlet *inlet, struct error *error);

enum status wait_until_all_open(struct runtime *runtime, struct error *error);

/* Starts it if it is paused, and then waits until it is open; if it is finite, to its end. Its
 * failure is left for the caller to find. */
enum status start_and_wait(struct runtime *runtime, struct inlet *inlet, struct error *error);

/* For the finite sources that an earlier process left unfinished. */
enum status wait_for_finite(struct runtime *runtime, struct error *error);

/* Before one of DuckDB's statements: for all that should have come if it reads streams. */
enum status wait_before(struct runtime *runtime, const struct tokens *tokens,
                        const struct write_target *target, struct error *error);

enum status wait_at_end(struct runtime *runtime, struct error *error);

/* Runs the rules that are behind, and tries again those that are failing. */
void retry_rules(struct runtime *runtime);

/* Fails if a rule is failing, or if a sink or rule reads a stopped view, directly or not. A script
 * that only looks at a database is not to blame for what came before it, so it asks for `only_new`.
 */
enum status check_outlets(struct runtime *runtime, bool only_new, struct error *error);

/* WAIT. `limit_us` may be INT64_MAX. */
enum status wait_for_all(struct runtime *runtime, int64_t limit_us, struct error *error);
