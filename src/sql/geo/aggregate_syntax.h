/* In DuckDB a name is either an aggregate or a scalar function, and in PostGIS ST_Union is both. So
 * the aggregates are written with DuckDB's own, which also work in every kind of window and view:
 *
 *   ST_Union(g) FILTER (...) OVER w     st_union(list(g) FILTER (...) OVER w)
 *   ST_Extent(g)                        sightline_extent(min(st_xmin(g)), min(st_ymin(g)), ...)
 *
 * Types are not known yet, so one argument is a list only if it is written as one. */
#pragma once

#include "sql/draft.h"

/* The aggregate that is called at `index`, or NULL. `*last` is then the call's last token. Its
 * `write` takes the tokens from the name to that one. */
const struct expansion *shape_aggregate_at(const struct tokens *tokens, size_t index, size_t *last);
