/* A table of cameras keeps its passwords when no source reads it any more. So before that comes
 * about, it gets a comment that keeps it for admins, and that goes where the table goes. */
#pragma once

#include "sql/command.h"
#include "stream/access/atlas.h"

/* Whether it drops a source that has a query, or may give it another input. */
bool may_end_list(const struct runtime *runtime, const struct command *command);

/* Marks those tables of the source's query that hold credentials. */
enum status mark_lists(struct runtime *runtime, const struct atlas *atlas, const char *source,
                       struct error *error);
