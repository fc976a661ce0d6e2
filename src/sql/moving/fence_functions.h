/* The functions in the SQL of geofence, which users cannot usefully call:
 *
 *   sightline_fence_pack(fences, margin, planar)   a list of {name, wkb} as one value
 *   sightline_fences_at(point, pack)               the machine's field `fences`
 *   sightline_keep_fences(pack, name)              for a view; see fence_shelf_keep */
#pragma once

#include "db/db.h"

#define FENCE_PACK_FUNCTION "sightline_fence_pack"

struct fence_shelf;

enum status fence_functions_register(struct db *db, struct fence_shelf *shelf, struct error *error);
