#include "stream/rule/target.h"

#include "base/text.h"
#include "stream/rule_engine.h"

#include <stdlib.h>
#include <strings.h>

/* Where a table is in DuckDB's catalog. */
struct address {
    const char *catalog, *schema, *name;
};

const char *target_schema(const struct qualified_name *name, const char *catalog)
{
    if (name->catalog)
        return strcasecmp(name->catalog, catalog) == 0 ? name->schema : NULL;
    return !name->schema || strcasecmp(name->schema, catalog) == 0 ? "main" : name->schema;
}

enum status target_make_stand_in(const struct target *target, struct db_worker *worker,
                                 struct error *error)
{
    return db_worker_runf(worker, NULL, error, "CREATE OR REPLACE TEMPORARY TABLE %s (%s\n)",
                          target->table, target->source->definition.columns);
}

enum status target_drop_stand_in(const struct target *target, struct db_worker *worker,
                                 struct error *error)
{
    return db_worker_runf(worker, NULL, error, "DROP TABLE IF EXISTS %s", target->table);
}

static char *copy_cell(const struct db_batch *batch, size_t column, size_t row, bool *fits)
{
    struct db_vector *vector = db_batch_column(batch, column);
    if (db_vector_is_null(vector, row))
        return NULL;
    struct db_text text = db_vector_text(vector, row);
    char *copy = strndup(text.bytes, text.length);
    *fits &= copy != NULL;
    return copy;
}

static void free_column(struct target_column *column)
{
    free(column->name);
    free(column->type);
    free(column->fallback);
}

/* DuckDB's catalog does not say which columns are generated, but it refuses to insert into them. */
static bool takes_values(struct db_worker *worker, const struct target *target, const char *column)
{
    struct text sql = {0};
    struct db_schema schema = {0};
    struct error error;
    text_add(&sql, "INSERT INTO %s (", target->table);
    text_add_name(&sql, column);
    text_add(&sql, ") SELECT NULL");
    enum status status = db_worker_describe(worker, sql.failed ? NULL : sql.bytes, &schema, &error);
    db_schema_free(&schema);
    text_free(&sql);
    return status != STATUS_SQL;
}

static enum status read_columns(struct db_worker *worker, struct target *target, bool may_generate,
                                struct error *error)
{
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(worker, &rows, error,
                       "SELECT column_name, column_type, \"default\", key IS NOT NULL "
                       "FROM (DESCRIBE %s)",
                       target->table);
    target->columns = calloc(rows.count + 1, sizeof *target->columns);
    bool fits = target->columns != NULL;
    for (size_t i = 0; !status && fits && i < rows.batch_count; i++)
        for (size_t row = 0; fits && row < db_batch_size(rows.batches[i]); row++) {
            const struct db_batch *batch = rows.batches[i];
            struct target_column column = {
                copy_cell(batch, 0, row, &fits), copy_cell(batch, 1, row, &fits),
                copy_cell(batch, 2, row, &fits), db_vector_bool(db_batch_column(batch, 3), row)};
            if (fits && (!may_generate || takes_values(worker, target, column.name)))
                target->columns[target->count++] = column;
            else
                free_column(&column);
        }
    db_rows_free(&rows);
    return status || fits ? status : error_no_memory(error);
}

static enum status select_facts(struct db_worker *worker, struct address address,
                                struct db_rows *rows, struct error *error)
{
    struct text sql = {0};
    text_add(&sql,
             "SELECT contains(sql, 'GENERATED ALWAYS'), NOT contains(sql, ' COLLATE ') AND "
             "(SELECT count(*) FROM duckdb_constraints() c WHERE c.table_oid = t.table_oid AND "
             "constraint_type IN ('PRIMARY KEY', 'UNIQUE')) = 1 AND table_oid NOT IN "
             "(SELECT table_oid FROM duckdb_indexes() WHERE is_unique), "
             "unnest(coalesce((SELECT list(referenced_table) FROM duckdb_constraints() c "
             "WHERE c.table_oid = t.table_oid), [NULL])) FROM duckdb_tables() t "
             "WHERE [lower(database_name), lower(schema_name), lower(table_name)] = [lower(");
    text_add_string(&sql, address.catalog);
    text_add(&sql, "), lower(");
    text_add_string(&sql, address.schema);
    text_add(&sql, "), lower(");
    text_add_string(&sql, address.name);
    text_add(&sql, ")]");
    enum status status = db_worker_run(worker, sql.failed ? NULL : sql.bytes, NULL, rows, error);
    text_free(&sql);
    return status;
}

static enum status read_table(struct db_worker *worker, struct address address,
                              struct target *target, struct error *error)
{
    struct db_rows facts = {0};
    enum status status = select_facts(worker, address, &facts, error);
    if (!status && facts.count == 0) {
        bool in_main = strcasecmp(address.schema, "main") == 0;
        status = error_set(error, STATUS_SQL, "there is no table or source %s%s%s%s",
                           in_main ? "" : address.schema, in_main ? "" : ".", address.name,
                           in_main ? "" : " in this database");
        error_hint(error, "a rule inserts into its own database, and into nothing temporary");
    }
    bool fits = true;
    for (size_t i = 0; !status && i < facts.batch_count; i++)
        for (size_t row = 0; row < db_batch_size(facts.batches[i]); row++) {
            char *referenced = copy_cell(facts.batches[i], 2, row, &fits);
            fits &= !referenced || text_list_take(&target->references, referenced);
        }
    if (!status && !fits)
        status = error_no_memory(error);
    if (!status) {
        target->has_plain_key = db_vector_bool(db_batch_column(facts.batches[0], 1), 0);
        status = read_columns(worker, target,
                              db_vector_bool(db_batch_column(facts.batches[0], 0), 0), error);
    }
    db_rows_free(&facts);
    return status;
}

static enum status check_stream(const struct relation *stream, struct error *error)
{
    if (!stream || definition_takes_inserts(&stream->definition))
        return STATUS_OK;
    error_format(error, STATUS_SQL, "a rule cannot insert into the %s %s",
                 stream->view ? "materialized view" : "source", stream->definition.name);
    error_hint(error, "its rows come from its %s; a table, or a source without FROM, takes INSERT",
               stream->view ? "query" : "input");
    return STATUS_SQL;
}

static char *address_sql(struct address address)
{
    struct text sql = {0};
    text_add_name(&sql, address.catalog);
    text_add(&sql, ".");
    text_add_name(&sql, address.schema);
    text_add(&sql, ".");
    text_add_name(&sql, address.name);
    return text_take(&sql);
}

enum status target_find(struct streams *streams, const struct qualified_name *name,
                        const char *catalog, struct target *target, struct error *error)
{
    struct db_worker *worker = streams_writer(streams);
    struct address address = {catalog, target_schema(name, catalog), name->name};
    if (!address.schema)
        return error_set(error, STATUS_SQL, "a rule can insert only into its own database");
    if (strcasecmp(address.schema, STORE_SCHEMA) == 0 ||
        strcasecmp(address.schema, "sightline") == 0)
        return error_set(error, STATUS_SQL, "a rule cannot insert into the schema %s",
                         address.schema);
    if (strcasecmp(address.schema, "main") == 0)
        target->source = streams_find(streams, name->name);
    enum status status = check_stream(target->source, error);
    if (status)
        return status;
    if (target->source)
        address.catalog = "temp";
    target->table = address_sql(address);
    target->name = strdup(name->name);
    if (!target->table || !target->name)
        return error_no_memory(error);
    if (target->source)
        status = target_make_stand_in(target, worker, error);
    if (!status)
        status = read_table(worker, address, target, error);
    struct error ignored;
    while (target->source && target_drop_stand_in(target, worker, &ignored) == STATUS_INTERRUPTED)
        continue;
    return status;
}

ptrdiff_t target_find_column(const struct target *target, const char *name)
{
    for (size_t i = 0; i < target->count; i++)
        if (strcasecmp(target->columns[i].name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

void target_free(struct target *target)
{
    for (size_t i = 0; i < target->count; i++)
        free_column(&target->columns[i]);
    free(target->columns);
    free(target->table);
    free(target->name);
    text_list_free(&target->references);
}
