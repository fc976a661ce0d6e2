/* When statements wait for views that are behind. The statement takes the slices itself; between
 * them, others have the engine's lock and the turn, and may drop any relation. */
#pragma once

#include "stream/run/runtime.h"

/* For the relation `origin` and all views on it, or with 0 for all views, to have seen the rows
 * that are stored now. It is no failure if the monotonic clock reaches the deadline first. */
enum status wait_for_views(struct runtime *runtime, int64_t origin, int64_t deadline_us,
                           struct error *error);

/* For that view to have all the rows that its sources' stored rows give. */
enum status wait_until_current(struct runtime *runtime, int64_t view, struct error *error);

/* For all views, unless the statements come from a terminal. */
enum status script_waits_for_views(struct runtime *runtime, struct error *error);

/* The rows are stored by then, so an interrupt only ends the wait. */
void wait_after_insert(struct runtime *runtime, int64_t source);

/* With the turn, after streams_create_view. If this fails, the view is gone. */
enum status finish_new_view(struct runtime *runtime, int64_t id, struct error *error);

/* After a REFRESH or RESUME that has left the view behind, with so many rows rejected. */
enum status finish_altered_view(struct runtime *runtime, int64_t id, int64_t rejected,
                                struct error *error);

/* With the turn, which it keeps, and the lock, which others have meanwhile: lets an understudy
 * catch up, if the view needs one, and rules get the rows that they are owed. Gives its id, or 0,
 * for dismiss_understudy, also on failure. */
enum status rehearse_view(struct runtime *runtime, struct relation *view,
                          const struct definition *definition, int64_t *understudy,
                          struct error *error);
void dismiss_understudy(struct runtime *runtime, int64_t understudy);
