/* The files that `sightline demo traffic` is given. */
#pragma once

#include "cli/runner.h"

/* Each is NULL or 0 if it was not given. */
struct demo_files {
    const char *folder, *sensors, *readings;
    const char *time_zone, *start;
    int step_minutes;
};

/* Makes the table `sensors`, the view `history` of all days but the last, and the table macro
 * replayed(first_ts, end_ts). Sets the variables `time_zone` and `sketch_minutes`; and `midnight`,
 * `opening` and `closing`, which are when the last day starts, goes live and ends. Reports its own
 * failures. */
enum exit_status demo_files_load(struct sightline *db, const struct demo_files *files);
