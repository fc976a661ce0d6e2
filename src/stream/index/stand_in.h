/* The subquery that takes a video source's place in a query of a known shape. */
#pragma once

#include "stream/index/coverage.h"

/* In parentheses, and without an alias. Each of its rows is one of the source's, in the columns
 * that the shape uses. They come from the index where that covers them, and else from the source.
 */
const char *stand_in_sql(struct planner *p, const struct shape *shape,
                         const struct coverage *coverage);
