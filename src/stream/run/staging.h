/* A temporary table on the user's connection, which lasts for part of one statement. Through it
 * DuckDB reads what the user wrote of columns and rows, with its own rules and errors. */
#pragma once

#include "stream/run/runtime.h"

#define STAGING_NAME "sightline_staging"
#define STAGING_TABLE "temp.main." STAGING_NAME
#define STAGING_CREATE "CREATE OR REPLACE TEMPORARY TABLE " STAGING_NAME

/* Drops the table if it is there. If `status` is a failure, its message gets `name` in place of
 * the table's. Gives `status`. */
enum status staging_end(struct runtime *runtime, const char *name, enum status status,
                        struct error *error);
