/* ST_Read, read_geojson, and the paths in FROM that stand for them. */
#pragma once

#include "db/db.h"

enum status shape_tables_register(struct db *db, struct error *error);
