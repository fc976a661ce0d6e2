/* DuckDB's sorts are not stable, and a continuous view keeps equal times in their order of arrival.
 * These changes to a parse tree make a one-shot query do the same. Each only chooses among the
 * answers that SQL allows, and leaves alone what it does not understand. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Parsed, it has the parts that the changes are made of. */
extern const char tie_break_pattern[];

/* `pattern` is the query node of tie_break_pattern. Both give false only when out of memory. */

/* In a SELECT node that reads one relation, adds each row's place in it to the ORDER BY of every
 * OVER that counts rows. */
bool break_ties_of_frames(json_t *select, const json_t *pattern);

/* In an ASOF join, keeps only the last of the right rows that the condition cannot tell apart. */
bool break_ties_of_asof(json_t *join, const json_t *pattern);

/* "" if it is missing. */
const char *node_text(const json_t *node, const char *key);
bool node_has(const json_t *node, const char *key, const char *text);
