#include "db/geometry_faults.h"

#include "db/internal.h"

/* duckdb_columns() would bind every view. */
static const char stored_geometry[] =
    "SELECT 1 FROM system.main.duckdb_tables() WHERE contains(sql, 'GEOMETRY')";

static const char distrust[] = "SET GLOBAL disabled_optimizers = "
                               "current_setting('disabled_optimizers') || "
                               "'," DB_STATISTICS_OPTIMIZER "'";

static enum status heed_on(struct db *db, duckdb_connection connection, struct error *error)
{
    if (db->shared->distrusts_statistics)
        return STATUS_OK;
    duckdb_result result;
    duckdb_state state = duckdb_query(connection, stored_geometry, &result);
    duckdb_data_chunk found = state == DuckDBSuccess ? duckdb_fetch_chunk(result) : NULL;
    /* DuckDB has no lock on the setting, so it is written once. */
    if (found && !atomic_exchange(&db->shared->distrusts_statistics, true)) {
        duckdb_destroy_result(&result);
        state = duckdb_query(connection, distrust, &result);
        db->shared->distrusts_statistics = state == DuckDBSuccess;
    }
    enum status status =
        state == DuckDBSuccess ? STATUS_OK : db_fail(db, duckdb_result_error(&result), error);
    duckdb_destroy_data_chunk(&found);
    duckdb_destroy_result(&result);
    return status;
}

enum status db_heed_geometry(struct db *db, struct error *error)
{
    return heed_on(db, db->user, error);
}

enum status db_worker_heed_geometry(struct db_worker *worker, struct error *error)
{
    return heed_on(worker->db, worker->connection, error);
}
