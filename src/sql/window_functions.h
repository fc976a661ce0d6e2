/* The grid of windows as scalar functions. Views store calls of them, so their names and meanings
 * are part of the database format.
 *
 * With the arguments (time, slide, size, offset or NULL, zone or NULL):
 *   sightline_first_window    the earliest window that ends after the time
 *   sightline_windows         a list of all that hold it
 *   sightline_window_numbers  STRUCT(first, last) of those that hold it; NULL on a calendar
 * And:
 *   sightline_numbered_window(number, time, slide, size, offset)  the time only gives the type
 *   sightline_row_windows(position, slide, size)  sightline_windows for whole numbers alone
 *   sightline_session_window(time, gap)           the session that the row would have by itself
 *   sightline_session_cell(time, gap)             the time, rounded down to a whole number of gaps
 *
 * A window is a STRUCT(window_start, window_end) of BIGINT, DOUBLE, TIMESTAMP or TIMESTAMPTZ. */
#pragma once

#include "db/db.h"

enum status window_functions_register(struct db *db, struct error *error);
