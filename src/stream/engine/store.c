/* Writes relations' rows to their tables. */
#include "base/files.h"
#include "db/geometry_faults.h"
#include "stream/engine/engine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROW_HASH "(hash(sightline_row) >> 1)::BIGINT"

static enum status create_table(struct engine *engine, const char *table, const char *like,
                                bool compressed, struct error *error)
{
    if (compressed)
        return db_worker_runf(engine->writer, NULL, error, "CREATE TABLE %s AS FROM %s WHERE false",
                              table, like);
    /* DuckDB takes the choice only for plain types. */
    struct db_rows columns = {0};
    enum status status = db_worker_runf(
        engine->writer, &columns, error,
        "SELECT string_agg('\"' || replace(column_name, '\"', '\"\"') || '\" ' || column_type || "
        "if(regexp_full_match(column_type, "
        "'VARCHAR|BLOB|BOOLEAN|TINYINT|INTEGER|BIGINT|HUGEINT|DOUBLE|TIMESTAMP|DECIMAL[(0-9,)]*'), "
        "' USING COMPRESSION uncompressed', ''), ', ') FROM (DESCRIBE FROM %s)",
        like);
    if (!status) {
        struct db_text list = db_vector_text(db_batch_column(columns.batches[0], 0), 0);
        status = db_worker_runf(engine->writer, NULL, error, "CREATE TABLE %s (%.*s)", table,
                                (int)list.length, list.bytes);
    }
    db_rows_free(&columns);
    /* The name of a type that no table can have is a syntax error. */
    if (status == STATUS_SQL && strstr(error->message, "syntax error")) {
        error_format(error, status, "a view cannot keep a struct whose fields have no names");
        error_hint(error, "write {'a': a, 'b': b} in place of (a, b) or row(a, b)");
    }
    return status;
}

enum status store_create(struct engine *engine, const char *table, const char *like,
                         bool compressed, struct error *error)
{
    enum status status = create_table(engine, table, like, compressed, error);
    return status ? status : db_worker_heed_geometry(engine->writer, error);
}

static bool is_wanted(const struct streams *streams, const struct relation *relation)
{
    bool wanted = !relation->keeps_nothing || relation->holds;
    for (size_t i = 0; !wanted && i < streams->sink_count; i++)
        wanted = streams->sinks[i].parent == relation->definition.id;
    return wanted;
}

static enum status insert(struct engine *engine, struct relation *relation, struct db_loan loan,
                          struct error *error)
{
    struct db_statement **statement = &relation->stored->insert;
    db_worker_lend(engine->writer, 0, loan);
    if (!*statement) {
        char *sql = path_format("INSERT INTO %s FROM sightline_rows(0%s)", relation->table,
                                relation->in_place ? "" : ", number := '" ID_COLUMN "'");
        enum status status = db_statement_prepare(engine->writer, sql, statement, error);
        free(sql);
        if (status)
            return status;
    }
    return db_statement_run(*statement, NULL, error);
}

static enum status append(struct streams *streams, struct relation *relation,
                          const struct db_rows *rows, struct error *error)
{
    struct stored *stored = relation->stored;
    int64_t first = relation->next_id;
    relation->next_id += (int64_t)rows->count;
    stored->touched = stored->changed = true;
    stored->moved_in = streams->engine->step;
    if (!db_rows_share(&stored->fresh, rows))
        return error_no_memory(error);
    if (is_wanted(streams, relation))
        return insert(streams->engine, relation, (struct db_loan){&relation->schema, rows, first},
                      error);
    if (stored->first_id == first)
        stored->first_id = relation->next_id;
    return STATUS_OK;
}

enum status store_append(struct streams *streams, struct relation *relation,
                         const struct db_rows *rows, struct error *error)
{
    if (rows->count == 0)
        return STATUS_OK;
    struct db_rows ordered = {0};
    enum status status = rules_order_rows(streams, relation, rows, &ordered, error);
    if (!status)
        status = append(streams, relation, ordered.count ? &ordered : rows, error);
    db_rows_free(&ordered);
    return status;
}

static bool follows(const struct relation *changes, const struct relation *view)
{
    return changes->definition.kind == OBJECT_CHANGES &&
           changes->definition.parent == view->definition.id;
}

/* Loan 1 has the touched ids, and loan 0 the rows that will have them. */
static enum status publish_changes(struct streams *streams, const struct relation *view,
                                   const char *touched, struct error *error)
{
    bool wanted = view->watcher != NULL;
    for (size_t i = 0; !wanted && i < streams->relation_count; i++)
        wanted = follows(streams->relations[i], view);
    if (!wanted)
        return STATUS_OK;
    struct db_rows changes = {0};
    enum status status =
        db_worker_runf(streams->engine->writer, &changes, error,
                       "WITH old AS (SELECT * EXCLUDE (" ID_COLUMN
                       ") FROM %s WHERE %s), new AS (SELECT * EXCLUDE (" ID_COLUMN
                       ") FROM sightline_rows(0)) FROM (SELECT 'delete', * FROM (FROM old "
                       "EXCEPT ALL FROM new) UNION ALL "
                       "SELECT 'insert', * FROM (FROM new EXCEPT ALL FROM old)) ORDER BY 1",
                       view->table, touched);
    for (size_t i = 0; !status && i < streams->relation_count; i++)
        if (follows(streams->relations[i], view))
            status = store_append(streams, streams->relations[i], &changes, error);
    if (!status && view->watcher)
        view->watcher->on_changes(view->watcher, &changes);
    db_rows_free(&changes);
    return status;
}

enum status store_replace(struct streams *streams, struct relation *view, struct db_loan touched,
                          struct db_loan added, struct error *error)
{
    struct db_worker *writer = streams->engine->writer;
    char condition[96];
    snprintf(condition, sizeof condition,
             ID_COLUMN " IN (SELECT #%zu FROM sightline_rows(1, size := 1))",
             touched.schema->count);
    view->stored->changed = true;
    db_worker_lend(writer, 0, added);
    db_worker_lend(writer, 1, touched);
    enum status status = publish_changes(streams, view, condition, error);
    if (!status)
        status =
            db_worker_runf(writer, NULL, error, "DELETE FROM %s WHERE %s", view->table, condition);
    return status || added.rows->count == 0 ? status : insert(streams->engine, view, added, error);
}

enum status store_assign(struct streams *streams, struct relation *view, const struct db_rows *rows,
                         struct error *error)
{
    static const char numbered[] =
        "SELECT *, " ROW_HASH " AS " ID_COLUMN " FROM sightline_rows(2) sightline_row";
    struct db_worker *writer = streams->engine->writer;
    struct db_schema schemas[2] = {0};
    struct db_rows touched = {0};
    struct db_rows added = {0};
    db_worker_lend(writer, 2, (struct db_loan){&view->schema, rows, 0});
    char *sql = path_format("WITH new AS (%s) SELECT DISTINCT " ID_COLUMN
                            " FROM ((FROM new EXCEPT ALL FROM %s) "
                            "UNION ALL (FROM %s EXCEPT ALL FROM new))",
                            numbered, view->table, view->table);
    enum status status = db_worker_run(writer, sql, &schemas[0], &touched, error);
    free(sql);
    if (!status && touched.count > 0) {
        db_worker_lend(writer, 1, (struct db_loan){&schemas[0], &touched, 0});
        sql = path_format("FROM (%s) WHERE " ID_COLUMN " IN (FROM sightline_rows(1, size := 1))",
                          numbered);
        status = db_worker_run(writer, sql, &schemas[1], &added, error);
        free(sql);
        if (!status)
            status = store_replace(streams, view, (struct db_loan){&schemas[0], &touched, 0},
                                   (struct db_loan){&schemas[1], &added, 0}, error);
    }
    db_rows_free(&touched);
    db_rows_free(&added);
    db_schema_free(&schemas[0]);
    db_schema_free(&schemas[1]);
    return status;
}

enum status streams_forget(struct streams *streams, struct relation *relation, int64_t under_id,
                           struct error *error)
{
    for (const struct hold *hold = relation->holds; hold; hold = hold->next)
        under_id = hold->from_id < under_id ? hold->from_id : under_id;
    under_id = relation->next_id < under_id ? relation->next_id : under_id;
    if (relation->in_place || under_id <= relation->first_stored_id)
        return STATUS_OK;
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    relation->stored->first_id = under_id;
    relation->stored->touched = true;
    status =
        db_worker_runf(streams->engine->writer, NULL, error,
                       "DELETE FROM %s WHERE " ID_COLUMN " < %" PRId64, relation->table, under_id);
    return transaction_end(streams, status, error);
}
