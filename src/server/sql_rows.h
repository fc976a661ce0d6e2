/* A result's heading and rows, in the form that a call asks for. */
#pragma once

#include "server/sql_call.h"

/* Refuses a result that cannot be the answer's FeatureCollection. `earlier` counts those before. */
enum sightline_status sql_check_features(struct sightline_result *result, size_t earlier,
                                         struct sightline_error *error);

/* The array of columns; for CSV, the line of names; for GeoJSON, what precedes the features. */
void sql_add_columns(struct text *out, const struct sql_call *call,
                     const struct sightline_result *result);

/* The present row as an array; for CSV, as a line; or as a Feature. After a failure, `out` is as it
 * was. */
enum sightline_status sql_add_row(struct text *out, const struct sql_call *call,
                                  struct sightline_result *result, struct sightline_error *error);
