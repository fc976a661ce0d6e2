/* The scalar functions of places, shapes and pairs of objects. */
#pragma once

#include "db/db.h"
#include "sql/site/site.h"

enum status scene_functions_register(struct db *db, struct site *site, struct error *error);

/* Its parts. */
enum status zone_shape_register(struct db *db, struct site *site, struct error *error);
enum status pair_functions_register(struct db *db, struct site *site, struct error *error);
enum status ground_functions_register(struct db *db, struct site *site, struct error *error);
