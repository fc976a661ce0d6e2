/* A handle on a DuckDB database: one user's connection to it, for one thread at a time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    DB_FORMAT_VERSION = 1, /* of what Sightline keeps in a database file */
};

struct db;

/* `path` is NULL for a database in memory. */
enum status db_open(const char *path, struct db **db, struct error *error);

/* Another handle on the database of `other`, from any thread. Close it before the first. */
enum status db_join(struct db *other, struct db **db, struct error *error);
void db_close(struct db *db);

/* What db_caller gives for this handle's statements. */
void db_set_owner(struct db *db, void *owner);

/* Whether the database has ever had a second handle. */
bool db_was_joined(const struct db *db);

bool db_is_in_memory(const struct db *db);

/* Safe in a signal handler. DuckDB forgets it when its next statement starts. */
void db_interrupt(struct db *db);

/* Runs SQL of our own, and drops its rows. */
enum status db_run(struct db *db, const char *sql, struct error *error);

/* The same on a second connection, for global settings: it works whatever state the user's
 * transaction is in, and is never interrupted. */
enum status db_run_aside(struct db *db, const char *sql, struct error *error);

/* The one VARCHAR that `sql` selects, which the caller frees. `parameter` is $1, or NULL. */
enum status db_select_text(struct db *db, const char *sql, const char *parameter, char **text,
                           struct error *error);

/* The same on the second connection, where a failure cannot abort the user's transaction. */
enum status db_select_text_aside(struct db *db, const char *sql, char **text, struct error *error);

/* The same on a connection of its own, so on any thread. */
enum status db_select_text_apart(struct db *db, const char *sql, char **text, struct error *error);

/* Whether the user's connection knows a table macro of that plain name. It can take 10 ms. */
bool db_has_table_macro(struct db *db, const char *name);
bool db_has_scalar_macro(struct db *db, const char *name);

/* Ends a transaction of our own on the user's connection, if there is one. */
void db_roll_back(struct db *db);

/* Whether the user's BEGIN is still open. */
enum status db_in_transaction(struct db *db, bool *inside, struct error *error);

/* Whether a setting's value reads as `text`. */
bool db_setting_is(struct db *db, const char *name, const char *text);

/* The same for a global setting, on any thread. */
bool db_setting_is_aside(struct db *db, const char *name, const char *text);

/* The setting `threads`. */
int db_threads(struct db *db);
enum status db_set_threads(struct db *db, int threads, struct error *error);

/* Whether the file, when it was opened, had any table of ours but that of the format. */
bool db_had_our_tables(const struct db *db);

/* The schema `sightline` in SQL, for the caller to free. It comes with the catalog's name, or it
 * would be ambiguous in a file named sightline.db. On any thread. */
enum status db_our_schema(struct db *db, char **name, struct error *error);

/* Whether the file has been written to and has no format version; and recording ours if so, between
 * statements. */
bool db_needs_format(const struct db *db);
enum status db_record_format(struct db *db, struct error *error);

/* Reads text as a cast in SQL would, whatever the locale. A time without an offset is in UTC. */
bool db_parse_number(const char *text, double *number);
bool db_parse_timestamp(const char *text, int64_t *time_us);

/* A day is 24 hours, a month 30 days, and a year 365.25 days. */
bool db_parse_interval(const char *text, int64_t *length_us);
