/* The rules of one database. Whoever has committed rows runs the rules over them before releasing
 * the engine's lock; a thread comes into being only to try again after a failure. A rule that
 * notifies leaves its rows to a sink of its own name.
 *
 * Functions need the engine's lock, but for open, stop, close, hold_back, interrupt and the two
 * that ask `are`. */
#pragma once

#include "stream/streams.h"

struct rules;
struct site;

/* Called with the lock when a rule gives rows to a source. */
struct feed_listener {
    void (*on_feed)(void *context, const struct relation *source);
    void *context;
};

/* The options of a rule itself. */
extern const struct option_def rule_options[];

/* Call it before sinks_open. Nothing runs yet. */
enum status rules_open(struct streams *streams, struct site *site, struct feed_listener listener,
                       struct rules **rules, struct error *error);

/* Has the thread take up the rows that an earlier process left pending. */
void rules_start(struct rules *rules);

/* From here on no rule runs, and rows that are pending wait for the next opening. */
void rules_stop(struct rules *rules);

/* Call it once rules_follow can no longer be called. `rules` may be NULL. */
void rules_close(struct rules *rules);

/* Cuts short what the thread is doing, and keeps it from the engine's lock until it is let go by
 * all who hold it back. */
void rules_hold_back(struct rules *rules, bool held_back);

/* Cuts it short for a moment, since the user may be waiting for the lock. Safe in a signal handler.
 */
void rules_interrupt(struct rules *rules);

/* For `on_commit`. */
void rules_note_commit(struct rules *rules);

/* For `on_unlock`: runs the rules over all pending rows, but for those that are backing off. It
 * costs nothing unless there has been a commit. A failure is the rule's, and gives a warning. */
void rules_follow(struct rules *rules);

/* Whether work may be left from an earlier process or a cancelled run; whether a rule fails. */
bool rules_are_behind(const struct rules *rules);
bool rules_are_failing(const struct rules *rules);

/* No rule runs until all who have paused them let them go on. */
void rules_pause(struct rules *rules, bool paused);

/* Whether a rule inserts into a table of that name, in any schema; or, for NULL, into any. */
bool rules_insert_into(const struct rules *rules, const char *table);

/* Makes the next rules_follow run all rules, those that are backing off too. */
void rules_retry(struct rules *rules);

/* After tables, views or macros may have been defined anew. */
void rules_replan(struct rules *rules);

/* The definition has its name, text, parent, options and URL; this sets the rest. Checks the rule
 * and stores it. Positions in errors are in the text. */
enum status rules_create(struct rules *rules, struct definition *definition, struct error *error);

/* As rules_create, but it stores nothing. */
enum status rules_check_definition(struct rules *rules, struct definition *definition,
                                   struct error *error);

/* After a rule's definition has changed. */
enum status rules_reload(struct rules *rules, const struct relation *relation, struct error *error);

/* After objects have been dropped. */
void rules_forget_dropped(struct rules *rules);

/* Whether a rule inserts into that relation, or its SQL reads it. */
bool rules_need(struct rules *rules, const struct relation *rule, const struct relation *relation);

/* Tries a failing rule now, and fails if it does. With `skip_errors`, the pending rows that fail go
 * to sightline.rejected instead. */
enum status rules_resume(struct rules *rules, const struct relation *relation, bool skip_errors,
                         struct error *error);

/* Fails if an enabled rule is failing. With `only_new`, only one that has had rows since the
 * database was opened counts: a script that just looks at a database is not to blame. */
enum status rules_check(const struct rules *rules, bool only_new, struct error *error);

/* The texts are borrowed while the lock is held. */
struct rule_status {
    const char *target; /* of an INSERT, as it was written; else NULL */
    int64_t priority;
    int64_t attempts;    /* that have failed in a run */
    const char *trouble; /* empty if all is well */
};

void rules_status(const struct rules *rules, const struct relation *relation,
                  struct rule_status *status);
