/* NULLs for a whole batch at once, where most values of a column may be one. */
#pragma once

#include "db/vector.h"

/* Row n is NULL unless `flags[n]` has the bit `flag`. For a vector that has no NULL yet. */
void db_vector_set_nulls(struct db_vector *vector, const uint32_t *flags, uint32_t flag,
                         size_t count);
