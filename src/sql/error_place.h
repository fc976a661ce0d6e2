/* Decides where in the user's text an error's caret goes. */
#pragma once

#include "sql/rewrite.h"

/* `error` comes from running `rewritten`, and has a position in it or none. */
void place_error(const struct tokens *tokens, const struct rewritten *rewritten,
                 struct error *error);

/* The same for a statement of our own, whose errors have their positions already, or none. */
void place_command_error(const struct tokens *tokens, struct error *error);
