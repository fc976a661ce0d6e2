/* Binds detect and frames to SQL, and gives all the calls of one statement one scan_set. */
#pragma once

#include "base/monitor.h"
#include "sql/pushdown.h"

struct scans;
struct site;

enum status scans_register(struct db *db, struct error *error);

/* For a session. `monitor` must outlive the result, and the result the handle. */
enum status scans_create(struct db *db, struct site *site, const struct monitor *monitor,
                         struct scans **scans, struct error *error);
void scans_destroy(struct scans *scans);

/* Around each statement. End it only when DuckDB has stopped reading. That gives its scans, or
 * NULL, for the caller to destroy. */
void scans_begin_statement(struct scans *scans, int threads);

struct tokens;

/* The statement gets a warning for each label that it names and none of its models has. */
void scans_note_labels(struct scans *scans, const struct tokens *tokens);
struct scan_set *scans_end_statement(struct scans *scans);

/* The scans of the statement that is running, or NULL if it has begun none. */
struct scan_set *scans_running(struct scans *scans);

/* Whether the statement's plan calls them. With `or_prepared`, also whether any PREPARE's does. */
bool scans_in_plan(struct scans *scans, bool or_prepared);

/* For EXPLAIN, once the needs are set: a notice for each scan that will look only near zones. */
void scans_explain(struct scans *scans);

/* Takes over `needs`, for the rest of the statement. */
void scans_set_needs(struct scans *scans, struct scan_needs needs);

/* Lazy columns that each call of detect has when it is next bound, until the statement ends. Only
 * for the session's thread. Offering is false if that one is offered already, or memory ran out. */
bool scans_offer(struct scans *scans, const char *name);
void scans_withdraw(struct scans *scans, const char *name); /* NULL for all */
const struct text_list *scans_offered(const struct scans *scans);

/* Whether the statement has bound a call of detect, even in a plan that then failed. */
bool scans_have_bound_objects(struct scans *scans);
