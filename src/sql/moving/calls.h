/* The functions in FROM for objects that move on the map. */
#pragma once

#include "db/db.h"
#include "sql/expansion.h"

extern const struct expansion geofence_expansion;
extern const struct expansion nearby_expansion;
extern const struct expansion nearby_changes_expansion;

struct fence_shelf;
struct shape_store;

/* Those that their SQL calls. Destroy the shelf, whatever the outcome, once the database is closed.
 */
enum status moving_functions_register(struct db *db, struct shape_store *store,
                                      struct fence_shelf **shelf, struct error *error);

/* What a relation of fences or places must have. */
#define SHAPE_USAGE "a column called name, and one called shape, position, geom, geometry or geog"
