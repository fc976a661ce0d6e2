/* JSON that is not one object to a line: an array of objects, or one object over several lines. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "db/vector.h"

/* Gives each object a line of its own, with its text as it was, so that no number is rounded.
 * Leaves `lines` without bytes if the body is neither of the two. */
enum status json_to_lines(struct db_text body, struct text *lines, struct error *error);
