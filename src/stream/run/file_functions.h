#pragma once

#include "db/db.h"

/* read_ais and read_gpx, and the paths of their files in FROM. */
enum status file_functions_register(struct db *db, struct error *error);
