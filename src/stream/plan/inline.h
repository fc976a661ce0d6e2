/* Makes a query say all that it reads, by putting definitions in place of their names. */
#pragma once

#include "stream/plan/tree.h"

/* Inlines CTEs, and the plain views and macros that hide a stream, an aggregate or a subquery.
 * Fills the plan's `names` and `inputs`. */
json_t *inline_definitions(struct planner *p, json_t *query);

/* The source or materialized view that a table names, or NULL. */
const struct relation *relation_of(struct planner *p, const json_t *table);

/* Whether there is a source or materialized view anywhere in the tree. */
bool reads_relation(struct planner *p, const json_t *tree);

bool is_aggregate_call(struct planner *p, const json_t *expression);

/* Outside subqueries. */
bool has_aggregate(struct planner *p, const json_t *tree);

/* The query of one of a query node's CTEs, or NULL. */
json_t *cte_query(const json_t *query, const char *name);

/* From CREATE VIEW name [(columns)] AS query, as a table. */
json_t *parse_view(struct planner *p, const char *statement);
