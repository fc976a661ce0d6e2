/* DuckDB frees the blocks of deleted rows at a checkpoint and fills the lowest free block first,
 * but cuts the file only after its last block in use. Since the newest rows lie last, those are
 * written anew, which moves them forward. Every step is one of DuckDB's transactions or
 * checkpoints, so a crash at any point loses nothing. */
#include "stream/retention/shrink.h"

#include "base/clock.h"
#include "base/text.h"
#include "stream/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum {
    SPARE_BLOCKS = 8,
    CHECKPOINT_TRIES = 5,
    FEW_ROWS = 100,
};

struct table {
    char *name; /* as SQL has it */
    bool ours;
    int64_t written_rows;    /* with the deleted ones that still take room */
    int64_t first_row, rows; /* of its part that must move */
};

struct plan {
    int64_t total_blocks, used_blocks;
    int64_t goal_blocks;
    struct table *tables;
    size_t table_count;
};

static int64_t number_at(const struct db_rows *rows, size_t column)
{
    struct db_vector *vector = db_batch_column(rows->batches[0], column);
    return db_vector_is_null(vector, 0) ? 0 : db_vector_int64(vector, 0);
}

/* A sink may be saving its cursor just now. */
static enum status checkpoint(struct db_worker *worker, struct error *error)
{
    enum status status = db_worker_run(worker, "CHECKPOINT", NULL, NULL, error);
    for (int i = 1; status == STATUS_SQL && i < CHECKPOINT_TRIES; i++) {
        clock_sleep_us(5000);
        status = db_worker_run(worker, "CHECKPOINT", NULL, NULL, error);
    }
    return status;
}

static enum status count_blocks(struct db_worker *worker, struct plan *plan, struct error *error)
{
    struct db_rows rows = {0};
    enum status status = db_worker_run(
        worker,
        "SELECT max(total_blocks), max(used_blocks) FROM system.main.pragma_database_size() "
        "WHERE database_name = system.main.current_database()",
        NULL, &rows, error);
    if (!status) {
        plan->total_blocks = number_at(&rows, 0);
        plan->used_blocks = number_at(&rows, 1);
        plan->goal_blocks = plan->used_blocks + plan->used_blocks / 4 + SPARE_BLOCKS;
    }
    db_rows_free(&rows);
    return status;
}

static bool is_worthwhile(const struct plan *plan)
{
    return plan->total_blocks > plan->goal_blocks + plan->used_blocks / 4 + SPARE_BLOCKS;
}

static bool add_tables(struct plan *plan, const struct db_batch *batch)
{
    for (size_t row = 0; row < db_batch_size(batch); row++) {
        struct db_text name = db_vector_text(db_batch_column(batch, 0), row);
        struct table *table = &plan->tables[plan->table_count++];
        table->name = strndup(name.bytes, name.length);
        table->ours = db_vector_bool(db_batch_column(batch, 1), row);
        table->written_rows = db_vector_int64(db_batch_column(batch, 2), row);
        if (!table->name)
            return false;
    }
    return true;
}

/* The user's tables come first, since they stay where they are. */
static enum status list_tables(struct db_worker *worker, struct plan *plan, struct error *error)
{
    struct db_rows rows = {0};
    enum status status = db_worker_run(
        worker,
        "SELECT '\"' || replace(database_name, '\"', '\"\"') || '\".\"' || "
        "replace(schema_name, '\"', '\"\"') || '\".\"' || replace(table_name, '\"', '\"\"') || "
        "'\"', "
        "schema_name = '" STORE_SCHEMA "' OR (schema_name = 'sightline' AND table_name IN "
        "('format', 'rejected')) AS ours, estimated_size FROM system.main.duckdb_tables() "
        "WHERE database_name = system.main.current_database() ORDER BY ours",
        NULL, &rows, error);
    plan->tables = calloc(rows.count + 1, sizeof *plan->tables);
    bool added = plan->tables != NULL;
    for (size_t i = 0; added && i < rows.batch_count; i++)
        added = add_tables(plan, rows.batches[i]);
    db_rows_free(&rows);
    return added ? status : error_no_memory(error);
}

/* Finds the rows from the first row group with a block past the goal. To move them all keeps the
 * table's order. */
static enum status locate(struct db_worker *worker, struct plan *plan, struct table *table,
                          struct error *error)
{
    struct text sql = {0};
    text_add(&sql, "WITH groups AS MATERIALIZED (SELECT row_group_id AS number, "
                   "sum(count) FILTER (column_path = '[0, 0]') AS size, "
                   "max(greatest(block_id, list_max(additional_block_ids))) AS last_block "
                   "FROM system.main.pragma_storage_info(");
    text_add_string(&sql, table->name);
    text_add(&sql,
             ") GROUP BY ALL), far AS (SELECT min(number) AS first FROM groups "
             "WHERE last_block >= %" PRId64 ") "
             "SELECT max(last_block), (sum(size) FILTER (number < first))::BIGINT, "
             "(sum(size) FILTER (number >= first))::BIGINT FROM groups, far",
             plan->goal_blocks);
    struct db_rows rows = {0};
    enum status status = db_worker_run(worker, sql.failed ? NULL : sql.bytes, NULL, &rows, error);
    if (!status && table->ours) {
        table->first_row = number_at(&rows, 1);
        table->rows = number_at(&rows, 2);
    } else if (!status && number_at(&rows, 0) >= plan->goal_blocks) {
        plan->goal_blocks = number_at(&rows, 0) + 1;
    }
    db_rows_free(&rows);
    text_free(&sql);
    return status;
}

static enum status move_rows(struct db_worker *worker, const struct table *table,
                             struct error *error)
{
    enum status status = db_worker_runf(
        worker, NULL, error,
        "BEGIN; CREATE TEMPORARY TABLE moving AS FROM %s WHERE rowid >= %" PRId64 "; "
        "DELETE FROM %s WHERE rowid >= %" PRId64 "; INSERT INTO %s FROM temp.main.moving; "
        "DROP TABLE temp.main.moving; COMMIT",
        table->name, table->first_row, table->name, table->first_row, table->name);
    struct error ignored;
    if (status)
        db_worker_run(worker, "ROLLBACK", NULL, NULL, &ignored);
    return status;
}

/* A column of that name would be taken for DuckDB's own, and split the table at the wrong rows. */
static enum status move_table(struct db_worker *worker, struct table *table, struct error *error)
{
    struct db_schema schema = {0};
    struct text sql = {0};
    text_add(&sql, "FROM %s", table->name);
    enum status status = db_worker_describe(worker, sql.failed ? NULL : sql.bytes, &schema, error);
    if (!status && db_schema_find(&schema, "rowid") < 0)
        status = move_rows(worker, table, error);
    db_schema_free(&schema);
    text_free(&sql);
    return status;
}

/* A checkpoint leaves unchanged tables' descriptions where they are, unless it is told not to; and
 * it frees the blocks of the old ones only for the next to cut off. */
static enum status move_descriptions(struct db_worker *worker, struct error *error)
{
    enum status status = db_worker_run(
        worker, "SET GLOBAL experimental_metadata_reuse = false; PRAGMA force_checkpoint", NULL,
        NULL, error);
    for (int i = 0; !status && i < 2; i++)
        status = checkpoint(worker, error);
    struct error ignored;
    db_worker_run(worker, "RESET GLOBAL experimental_metadata_reuse", NULL, NULL, &ignored);
    return status;
}

/* A checkpoint drops deleted rows only where it can merge their row group with the next. */
static enum status rewrite_hollow_tables(struct db_worker *worker, struct plan *plan,
                                         int64_t most_rows, struct error *error)
{
    enum status status = STATUS_OK;
    bool rewritten = false;
    for (size_t i = 0; !status && i < plan->table_count; i++) {
        struct table *table = &plan->tables[i];
        if (!table->ours || table->written_rows < FEW_ROWS)
            continue;
        struct db_rows count = {0};
        status = db_worker_runf(worker, &count, error, "SELECT count(*) FROM %s", table->name);
        int64_t rows = status ? 0 : number_at(&count, 0);
        db_rows_free(&count);
        if (status || rows > table->written_rows / 2 || rows > most_rows)
            continue;
        most_rows -= rows;
        rewritten = true;
        status = move_table(worker, table, error);
    }
    return status || !rewritten ? status : checkpoint(worker, error);
}

static enum status move_tail(struct db_worker *worker, struct plan *plan, int64_t most_rows,
                             struct error *error)
{
    enum status status = STATUS_OK;
    int64_t rows = 0;
    for (size_t i = 0; !status && is_worthwhile(plan) && i < plan->table_count; i++) {
        status = locate(worker, plan, &plan->tables[i], error);
        rows += plan->tables[i].rows;
    }
    if (status || !is_worthwhile(plan) || rows > most_rows)
        return status;
    for (size_t i = 0; !status && i < plan->table_count; i++)
        if (plan->tables[i].rows > 0)
            status = move_table(worker, &plan->tables[i], error);
    return status ? status : move_descriptions(worker, error);
}

enum status shrink_file(struct db_worker *worker, int64_t most_rows, struct error *error)
{
    struct plan plan = {0};
    enum status status = checkpoint(worker, error);
    if (!status)
        status = list_tables(worker, &plan, error);
    if (!status)
        status = rewrite_hollow_tables(worker, &plan, most_rows, error);
    if (!status)
        status = count_blocks(worker, &plan, error);
    if (!status && is_worthwhile(&plan))
        status = move_tail(worker, &plan, most_rows, error);
    for (size_t i = 0; i < plan.table_count; i++)
        free(plan.tables[i].name);
    free(plan.tables);
    return status;
}
