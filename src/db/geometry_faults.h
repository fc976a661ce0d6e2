/* DuckDB 1.5.1 keeps wrong statistics for a stored GEOMETRY column. A checkpoint that rewrites a
 * row group in which that column has not changed leaves them empty, and the file keeps them so.
 * The optimiser then decides IS NULL and count() without reading a row. */
#pragma once

#include "db/worker.h"

/* Turns off the optimiser's use of statistics, for good, once any table has such a column; those
 * in memory have checkpoints too. Other databases keep it, since it makes grouping and joins
 * faster. For after a table may have been made, on the connection that made it. */
enum status db_heed_geometry(struct db *db, struct error *error);
enum status db_worker_heed_geometry(struct db_worker *worker, struct error *error);

/* As `disabled_optimizers` names it. */
#define DB_STATISTICS_OPTIMIZER "statistics_propagation"
