/* The SQL that the demos run. */
#pragma once

#include "base/text.h"
#include "cli/runner.h"

/* The files of those names, in examples/traffic and in this folder. */
extern const char simulated_sql[], views_sql[], anomalies_sql[];
extern const char demo_area_sql[], demo_files_sql[], demo_history_sql[];

/* Runs its statements, each of which has a semicolon. Takes `sql`, and leaves it empty. */
enum sightline_status demo_sql_try(struct sightline *db, struct text *sql,
                                   struct sightline_error *error);

/* The same, and reports a failure. */
enum exit_status demo_sql_run(struct sightline *db, struct text *sql);

/* A variable's value as text, for the caller to free; NULL if it has none. */
char *demo_sql_variable(struct sightline *db, const char *name);

/* Adds a statement that sets a variable to a text, or to NULL. */
void demo_sql_set(struct text *sql, const char *name, const char *value);
