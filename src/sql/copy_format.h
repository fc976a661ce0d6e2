/* A FORMAT of COPY ... TO that is ours, and is written as CSV. */
#pragma once

#include "sql/expansion.h"
#include "sql/tokenizer.h"

/* Starts the options of a format whose query gives each row's text. */
#define COPY_AS_IT_IS "csv, HEADER false, QUOTE '', ESCAPE '', "

struct copy_format {
    const struct expansion *query; /* has the format's name */
    const char *options;           /* of COPY, in place of that name */
    const char *extension;         /* of paths that mean it where no FORMAT is given; or NULL */
};

extern const struct copy_format mot_format;

/* The one that a statement copies to, or NULL. `to` is its first TO. Sets `*name` to the token
 * after FORMAT, or to 0 if the path has told. */
const struct copy_format *copy_format_find(const struct tokens *tokens, size_t to, size_t *name);

/* Refuses a path that is named as a file of shapes, where DuckDB would write CSV to it. */
enum status copy_format_check(const struct tokens *tokens, size_t to, struct error *error);
