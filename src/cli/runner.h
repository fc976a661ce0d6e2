/* Runs statements, and prints their rows and errors. */
#pragma once

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/report.h"

struct runner {
    struct sightline *db;
    struct console console;
    struct output_style style;
    bool rows_on_terminal;
};

/* Runs each whole statement from `source->start` on, and moves `start` past it. With `to_end`, what
 * follows the last semicolon is a statement too. Stops at the first that fails. */
enum exit_status runner_run(struct runner *runner, struct source *source, bool to_end);

/* After the last statement: lets sources end and sinks deliver. */
enum exit_status runner_finish(struct runner *runner);

/* Reports an outcome, and gives the exit status for it. `source` may be NULL. */
enum exit_status runner_conclude(enum sightline_status status, const struct sightline_error *error,
                                 const struct source *source);

/* Flushes standard output, and reports if that or any earlier write failed. */
enum exit_status runner_flush(void);
