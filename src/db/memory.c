#include "db/memory.h"

#include "db/internal.h"

enum status db_measure_memory(struct db_worker *worker, struct db_memory *memory,
                              struct error *error)
{
    static const char sql[] =
        "SELECT system.main.parse_formatted_bytes(system.main.current_setting('memory_limit'))"
        "::BIGINT, CASE WHEN tag IN ('BASE_TABLE', 'METADATA', 'OVERFLOW_STRINGS', "
        "'EXTERNAL_FILE_CACHE', 'OBJECT_CACHE') THEN 2 "
        "WHEN tag IN ('IN_MEMORY_TABLE', 'ART_INDEX', 'TRANSACTION') THEN 1 ELSE 0 END::BIGINT, "
        "memory_usage_bytes, temporary_storage_bytes FROM system.main.duckdb_memory()";
    *memory = (struct db_memory){0};
    int64_t *const uses[] = {&memory->working, &memory->stored, &memory->cached};
    struct db_rows rows = {0};
    enum status status = db_worker_run(worker, sql, NULL, &rows, error);
    for (size_t row = 0; !status && row < rows.count; row++) {
        const struct db_batch *batch = rows.batches[0];
        memory->limit = db_vector_int64(db_batch_column(batch, 0), row);
        *uses[db_vector_int64(db_batch_column(batch, 1), row)] +=
            db_vector_int64(db_batch_column(batch, 2), row);
        memory->spilled += db_vector_int64(db_batch_column(batch, 3), row);
    }
    db_rows_free(&rows);
    return status;
}

void db_set_relief(struct db *db, struct db_relief relief)
{
    db->shared->relief = relief;
}

bool db_relieve_memory(struct db *db)
{
    const struct db_shared *shared = db->shared;
    if (!shared->was_joined || !shared->relief.relieve)
        return false;
    shared->relief.relieve(shared->relief.context);
    return true;
}
