/* Table functions whose columns are of any number and any types. */
#pragma once

#include "db/function.h"
#include "db/rows.h"

/* `schema_of` stands in for `columns`. `start` is told only of the first DB_MAX_COLUMNS. */
enum status db_add_wide_table_function(struct db *db, const struct db_table_function *function,
                                       const struct db_schema *(*schema_of)(const void *call),
                                       struct error *error);
