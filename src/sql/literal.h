/* A parameter's value as SQL. */
#pragma once

#include "base/text.h"
#include "sql/parameters.h"

/* Adds one literal, or fails with a message that goes on from the parameter's name. A negative
 * number starts with its sign. */
enum status literal_add(struct text *sql, const struct parameter *value, struct error *error);
