/* Deletes the stored rows that `retention` and `max_size` no longer cover, and frees their disk.
 *
 * Open it after streams_open and before sinks_open; close it after sinks_close and before
 * streams_close. Its thread takes the engine's lock, so no call here but wake and check may be made
 * with the lock held. */
#pragma once

#include "stream/streams.h"

struct retention;

enum status retention_open(struct streams *streams, struct retention **retention,
                           struct error *error);

/* Ends its thread and makes a last pass, while the holds are still there; sinks_close calls it. */
void retention_finish(struct retention *retention);

/* Finishes, if that has not been done. `retention` may be NULL. */
void retention_close(struct retention *retention);

/* Call it in `on_commit`, and whenever a hold has moved or gone. A pass follows on retention's own
 * thread, at most about once a second; without a call, that thread sleeps. From any thread. */
void retention_wake(struct retention *retention);

/* Call it at the end of each statement, and once finite sources have been read, so that the next
 * statement sees only the rows that are kept. It costs nothing if there was no wake since the last
 * pass. Trouble is given as a warning, since the statement itself has succeeded. */
void retention_run(struct retention *retention);

/* Refuses a `retention` or `max_size` that does not suit a relation with such a time column, which
 * is TIME_NONE for a view that has none. Call it before a source or view is created. */
enum status retention_check(const struct option_list *options, enum time_kind time_kind,
                            bool in_place, struct error *error);
