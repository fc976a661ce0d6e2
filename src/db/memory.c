#include "db/memory.h"

#include "db/internal.h"

#include <stdlib.h>
#include <string.h>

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

/* DuckDB writes it as in "18.7 GiB". */
int64_t db_memory_limit(struct db *db)
{
    static const char units[] = "bKMGTP";
    const int64_t greatest = INT64_C(1) << 50;
    char *text = db_setting_text(db->side_context, "max_memory");
    char *at = text;
    int64_t tenths = text ? strtoll(text, &at, 10) * 10 : 0;
    if (text && *at == '.')
        tenths += strtoll(at + 1, &at, 10);
    const char *unit = text && at[0] == ' ' && at[1] ? strchr(units, at[1]) : NULL;
    duckdb_free(text);
    return !unit || *unit == 'P' ? greatest : (tenths << 10 * (unit - units)) / 10;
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
