/* The arguments in a call of one of our functions in FROM. */
#pragma once

#include "sql/from_clause.h"

enum {
    MAX_ARGUMENTS = 12, /* a template can name only @0 to @9 */
};

/* `name` is the index of the function's name. `arguments` starts as all zeros, and gets the first
 * argument and then one for each option; a list is given without its brackets. */
enum status arguments_read(const struct tokens *tokens, const struct expansion *function,
                           size_t name, struct range *arguments, struct error *error);
