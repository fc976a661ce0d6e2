/* Tight loops for the commonest functions, for batches that hold only points and NULLs. */
#pragma once

#include "db/vector.h"

/* False at anything else. The general way must then do the whole batch, and has the errors. */
typedef bool point_loop(struct db_vector *const *arguments, size_t count, struct db_vector *result);

/* By the name in src/geo/operations. NULL if there is none. */
point_loop *point_loop_for(const char *name, size_t argument_count);
