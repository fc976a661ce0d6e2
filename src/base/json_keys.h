/* Columns' names as the keys of a JSON object. */
#pragma once

#include "base/text_list.h"

/* Adds each name as a JSON string. Parsers keep only one value of a repeated key, so a repeat gets
 * a number, as DuckDB gives it in a subquery. False when out of memory. */
bool json_keys_make(const struct text_list *names, struct text_list *keys);
