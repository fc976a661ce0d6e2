/* Writes the values of a statement's parameters into it as literals, so that they work wherever a
 * literal does, in our own statements too, and what is stored needs them no longer. */
#pragma once

#include "db/query.h"
#include "sql/rewrite.h"

struct parameter {
    const char *name;  /* NULL for one that goes by its place */
    enum db_kind kind; /* KIND_OTHER for JSON */
    const char *text;  /* NULL for NULL */
    size_t length;
};

/* Leaves `filled->sql` NULL if the statement stays as it is. Free `filled` after a failure too.
 * Positions in errors are in `text`. */
enum status parameters_fill(const char *text, size_t length, const struct parameter *parameters,
                            size_t count, struct rewritten *filled, struct error *error);

/* Moves an error's position from the filled statement to the user's text. */
void parameters_map_error(const struct rewritten *filled, struct error *error);
