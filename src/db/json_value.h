/* Values as JSON that any parser accepts. The caller frees each result. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "db/vector.h"

/* DuckDB's JSON may have NaN and the infinities bare, and a stored document may have line breaks
 * and trailing commas. This quotes the first and drops the others. */
void text_add_strict_json(struct text *json, struct db_text loose);
enum status json_made_strict(struct db_text loose, char **json, struct error *error);
