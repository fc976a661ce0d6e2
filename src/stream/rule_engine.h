/* What the engine does for the code that runs rules. All of it needs the engine's lock.
 *
 * A rule is a relation whose parent is its input. The engine commits its cursor, and the count of
 * its firings, together with all that its action has done. */
#pragma once

#include "stream/streams.h"

#include <inttypes.h>

/* A format for the rule's id. Each row is a span of ticks in which a key must not fire again. */
#define COOLDOWN_TABLE STORE_SCHEMA ".cooldown_%" PRId64

/* The rule starts enabled, after its input's present rows. Refuses one that closes a cycle. */
enum status streams_create_rule(struct streams *streams, struct definition *definition,
                                struct error *error);

/* Commits. Rows that are pending stay so. */
enum status streams_enable_rule(struct streams *streams, struct relation *rule, bool enabled,
                                struct error *error);
bool streams_rule_is_enabled(const struct relation *rule);

/* The ids from `first` up to `end`. */
struct id_run {
    int64_t first, end;
};

/* The first run of the input's rows that the rule has still to see, which may be empty; and how
 * many rows all such runs have. */
struct id_run streams_rule_next(const struct streams *streams, const struct relation *rule);
int64_t streams_rule_pending(const struct streams *streams, const struct relation *rule);

/* Outside a transaction: moves past rows that the rule would do nothing with if it saw them again.
 * That is worth no commit, so it goes to disk with the next. */
void streams_rule_pass(struct streams *streams, struct relation *rule, int64_t id);
bool streams_has_unsaved_passes(const struct streams *streams);

/* Commits a move past the rule's next row, which goes to sightline.rejected. */
enum status streams_rule_reject(struct streams *streams, struct relation *rule, const char *reason,
                                struct error *error);

/* The connection of the engine's transactions. Its loans do not outlast a call of the engine. */
struct db_worker *streams_writer(const struct streams *streams);

/* For a table, by its bare name, that is written to on that connection. */
void streams_note_write(struct streams *streams, const char *table);

/* The most rows that one step should have. */
size_t streams_step_rows(const struct streams *streams);

/* Whether the holder of the lock has been cancelled. */
bool streams_is_cancelled(const struct streams *streams);

/* Does the work, which may be NULL, and commits it. If a view fails, all is undone, the view is
 * stopped, and the work is done again. */
typedef enum status streams_work(void *context, struct error *error);
enum status streams_transact(struct streams *streams, streams_work *work, void *context,
                             struct error *error);

/* A rule keeps its cursor. A sink's new definition is committed together with the work. */
enum status streams_redefine_rule(struct streams *streams, struct relation *rule,
                                  const struct definition *definition, bool forgets_cooldowns,
                                  struct error *error);
enum status streams_redefine_sink(struct streams *streams, const struct definition *definition,
                                  streams_work *work, void *context, struct error *error);

/* ---- Only within that work ---- */

/* The rule has seen the rows under that id. */
void streams_rule_advance(struct streams *streams, struct relation *rule, int64_t id);

/* Counts the rows of its input that a rule fires on, and stores them if it has a URL. */
enum status streams_rule_fire(struct streams *streams, struct relation *rule,
                              const struct db_rows *rows, struct error *error);

/* Adds rows to a source, each as an arrival of its own, and runs the views. `rule` names the one
 * that they come from, or is NULL if there are several. */
enum status streams_feed(struct streams *streams, struct relation *source, const char *rule,
                         const struct db_rows *rows, struct error *error);

/* Brings up to date the in-place views that would otherwise wait for the commit. */
enum status streams_recompute(struct streams *streams, struct error *error);
