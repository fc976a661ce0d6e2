/* How a database is doing, as JSON, for any thread to ask.
 *
 * Most of that needs the engine's lock, which may be held for long. So a thread of its own, which
 * starts at the first question, waits for the lock; whoever asks waits for that thread only a
 * moment, and otherwise gets its last findings. */
#pragma once

#include "base/error.h"

struct db;
struct health;
struct runtime;

/* NULL when out of memory. */
struct health *health_create(struct db *db);

/* After health_attach with NULL, and before the database is closed. `health` may be NULL. */
void health_destroy(struct health *health);

/* Gives it the streams to look at once they are open, and NULL before they close. Without the
 * engine's lock. */
void health_attach(struct health *health, struct runtime *runtime);

/* Has the thread look after the disk's reserve each second. */
enum status health_watch_disk(struct health *health, struct error *error);

/* The caller frees the text. */
enum status health_report(struct health *health, char **json, struct error *error);
