/* How large a row is before compression. */
#pragma once

#include "base/text.h"
#include "db/rows.h"

/* Adds an expression for the bytes of a row with these columns: each number or time by its width,
 * text by its length, and lists and structs by what is in them. */
void text_add_row_size(struct text *sql, const struct db_schema *schema);
