/* What a statement's words tell of how it must be run. */
#pragma once

#include "sql/tokenizer.h"

bool defines_view_or_macro(const struct tokens *tokens);
bool reads_a_pipe(const struct tokens *tokens);
bool sets_threads(const struct tokens *tokens);

/* DuckDB 1.5.1 crashes as it streams the unmatched rows of an outer join on two inequalities. */
bool may_have_outer_range_join(const struct tokens *tokens);
