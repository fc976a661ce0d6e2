/* A statement must be bound to the views and macros that it was checked with. So one that changes a
 * name waits for those that are starting with it, and they wait for it in turn. */
#pragma once

#include "stream/access.h"

/* Adds to `names` those that the statement may give another meaning, as keys. False when out of
 * memory. */
bool find_redefined(const struct tokens *tokens, const struct command *command, json_t **names);

/* Claims `pass->names` for a change, and waits until nobody uses them. */
enum status claim_to_change(struct access_pass *pass, struct error *error);

/* Claims `pass->names` for use, and sets `pass->claim`. If a change has ended since `ended` was
 * read from `changes_ended`, or has to be waited for, it does not: check the statement again. */
enum status claim_to_use(struct access_pass *pass, uint64_t ended, struct error *error);

/* Does nothing to a pass with no claim. */
void claim_end(struct access_pass *pass);
