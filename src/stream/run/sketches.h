/* What the statements do for a sketch that they do not for any other materialized view. */
#pragma once

#include "base/text.h"
#include "stream/run/request.h"

/* The query of the view behind a CREATE SKETCH, as plain SQL for the caller to free. */
enum status sketch_write_query(const struct request *request, const char *statement, char **sql);

/* Refuses an option that a view, or a sketch, does not have. */
enum status check_view_options(const struct definition *view, struct error *error);

/* Whether a view's query or a rule names the sketch in a call. */
bool definition_uses_sketch(const struct definition *definition, const char *sketch);

enum status run_show_sketches(const struct request *request, char **sql);
