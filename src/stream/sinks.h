/* The running sinks of one database. Each has a thread, which reads committed rows from the store
 * and never takes the engine's lock. All but wake, check and drain need the turn. */
#pragma once

#include "base/news.h"
#include "stream/retention.h"

struct sinks;

/* Starts a sink for each of `streams->sinks`. Call it without the lock, before any reader starts.
 * One that cannot start is no failure: it gives a warning, keeps its rows and shows its trouble. */
enum status sinks_open(struct streams *streams, struct retention *retention, struct sinks **sinks,
                       struct error *error);

/* Stops them at once and saves their cursors; call sinks_drain first to deliver what waits. Without
 * the lock, after the readers have stopped and before retention_close. `sinks` may be NULL. */
void sinks_close(struct sinks *sinks);

/* For `on_commit`. From any thread, and quick. */
void sinks_wake(struct sinks *sinks);

/* With the lock. The definition has a name that is not taken, its text, URL and options, and as its
 * parent the source or view that the user named. Checks the options, stores it and starts it. The
 * stored parent of a sink on an in-place view is a stream of changes that is made for it. */
enum status sinks_create(struct sinks *sinks, const struct definition *definition,
                         struct error *error);

/* Its kind and the names of its options. */
enum status sinks_check_definition(const struct definition *definition, struct error *error);

/* With the lock. Gives the sink of that id and parent a new URL and options. */
enum status sinks_replace(struct sinks *sinks, const struct definition *definition,
                          struct error *error);

/* With the lock. Use it in place of streams_drop, for objects of any kinds: it stops the sinks
 * among them, and drops their cursors and streams of changes too, whether or not those are listed.
 */
enum status sinks_drop(struct sinks *sinks, const int64_t *ids, size_t count, struct error *error);

struct sink_status {
    const char *input; /* the name of the source or view; borrowed while the lock is held */
    const char *state; /* 'running', 'retrying' or 'failed' */
    int64_t delivered; /* rows, ever */
    int64_t waiting;
    int64_t attempts;  /* that have failed in a run */
    char trouble[512]; /* without credentials; empty if all is well */
};

/* With the lock. `id` is that of one of `streams->sinks`. */
void sinks_status(struct sinks *sinks, int64_t id, struct sink_status *status);

/* Without the lock. Has a sink try its waiting rows now, and waits until it has delivered them or
 * failed, which is then the error. With `skip_errors`, a row that fails when it is sent alone goes
 * to sightline.rejected instead. `cancelled` may be NULL. */
enum status sinks_resume(struct sinks *sinks, int64_t id, bool skip_errors,
                         const atomic_bool *cancelled, struct error *error);

/* `news` is told when a sink's receiver has gone for good, as a closed pipe has. From then on,
 * sinks_check gives that sink's error. */
void sinks_report_to(struct sinks *sinks, struct news *news);
enum status sinks_check(struct sinks *sinks, struct error *error);

enum drain_patience {
    DRAIN_FOREVER, /* for WAIT */
    /* For the end of a script. Gives up on a sink that has delivered nothing for a few seconds,
     * with a warning that counts its rows; that is an error if the database is in memory. */
    DRAIN_BRIEFLY,
};

/* Without the lock. Waits until every sink has delivered all that was committed before the call.
 * STATUS_INTERRUPTED once `cancelled` is set or clock_monotonic_us passes `deadline_us`; they may
 * be NULL and INT64_MAX. */
enum status sinks_drain(struct sinks *sinks, enum drain_patience patience,
                        const atomic_bool *cancelled, int64_t deadline_us, struct error *error);
