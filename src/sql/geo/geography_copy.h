/* DuckDB's writers of JSON and Parquet would take a GEOGRAPHY for the BLOB that holds it. */
#pragma once

#include "db/db.h"

/* For a COPY to such a file that has such columns, the same with them cast to GEOMETRY, which the
 * caller frees. Otherwise NULL. */
char *with_geography_cast(struct db *db, const char *sql);
