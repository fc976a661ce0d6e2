/* DuckDB gives GeoParquet's columns a type with their coordinate system, which the format of our
 * database files cannot store. So a table that is made from them gets plain GEOMETRY. */
#pragma once

#include "sql/session.h"

/* The statement to run in place of `sql`, for the caller to free; or NULL if it needs no change. */
char *with_plain_geometry(struct session *session, const char *sql);
