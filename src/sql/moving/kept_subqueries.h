/* geofence and nearby each reduce a whole table to one value, in a subquery. A view keeps that
 * value until the table changes, so that a step reads neither fences nor places. */
#pragma once

#include "sql/spatial/joins.h"

/* What the subquery over a table of places selects. That over fences selects FENCE_PACK_FUNCTION.
 */
#define PLACES_HASH "sightline_places_hash"

/* For a host that keeps rows. False if the SQL is unchanged. */
bool keep_table_subqueries(const struct spatial_host *host, struct rewritten *sql);
