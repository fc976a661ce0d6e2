/* What a Parquet file says of its shapes, in GeoParquet's metadata or by Parquet's own types. */
#pragma once

#include "base/text.h"
#include "db/worker.h"

#include <jansson.h>

/* The caller frees `*columns`, an object with a member for each column of shapes. */
enum status geoparquet_describe(struct db_worker *worker, const char *path, json_t **columns,
                                struct error *error);

/* NULL if the file does not say. Borrowed. */
const char *geoparquet_crs(const json_t *columns, const char *name);

/* Adds an expression that gives a column's shapes as bytes for shape_read_bytes. False, with
 * nothing added, if a column of that type has none. `columns` may be NULL. */
bool text_add_shape_bytes(struct text *sql, const json_t *columns, const char *name,
                          const char *type);

/* As SQL, for a reader of DuckDB's, which would take it for a glob. */
void text_add_plain_path(struct text *sql, const char *path);
