/* A result's heading and rows, in the form that a call asks for. */
#pragma once

#include "server/sql_call.h"

/* The array of columns; for CSV, the line of names. */
void sql_add_columns(struct text *out, const struct sql_call *call,
                     const struct sightline_result *result);

/* The present row as an array; for CSV, as a line. After a failure, `out` is as it was. */
enum sightline_status sql_add_row(struct text *out, const struct sql_call *call,
                                  struct sightline_result *result, struct sightline_error *error);
