/* SQL's functions on shapes. A name may be registered more than once: each time adds overloads. */
#pragma once

#include "db/batch_function.h"

/* All of those below. */
enum status geo_functions_register(struct db *db, struct error *error);

enum status boxes_meet_register(struct db *db, struct error *error);
enum status geojson_copy_register(struct db *db, struct error *error);
enum status geojson_functions_register(struct db *db, struct error *error);
enum status geometry_functions_register(struct db *db, struct error *error);
enum status geography_type_register(struct db *db, struct error *error);
enum status globe_functions_register(struct db *db, struct error *error);
enum status transform_function_register(struct db *db, struct error *error);
enum status topology_functions_register(struct db *db, struct error *error);
