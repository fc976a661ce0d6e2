#include "db/query.h"

#include "db/convert.h"

#include <stdlib.h>
#include <string.h>

/* The first batch is there already, and DuckDB holds back a small one unless it is the last. */
enum {
    FEW_ROWS = 64,
};

struct db_query {
    struct db *db;
    char *sql;
    duckdb_extracted_statements steps;
    size_t step_count;
    duckdb_prepared_statement prepared;
    duckdb_result result;
    bool never_streams;
    bool running; /* DuckDB may still have work in hand for it */
    size_t fetches;
    bool may_have_more;
    size_t column_count;
    duckdb_data_chunk batch;
    struct converter converter;
};

/* A syntax error's position counts characters, where that of any other counts bytes. */
static ptrdiff_t offset_of_character(const char *text, ptrdiff_t characters)
{
    ptrdiff_t offset = 0;
    for (; text[offset]; offset++)
        if ((text[offset] & 0xC0) != 0x80 && characters-- == 0)
            break;
    return offset;
}

enum status db_query_parse(struct db *db, const char *sql, struct db_query **query,
                           struct error *error)
{
    struct db_query *parsed = calloc(1, sizeof *parsed);
    char *copy = parsed ? strdup(sql) : NULL;
    if (!copy) {
        free(parsed);
        return error_no_memory(error);
    }
    parsed->db = db;
    parsed->sql = copy;
    parsed->converter = (struct converter){.db = db, .source = &parsed->result};
    parsed->step_count = duckdb_extract_statements(db->user, sql, &parsed->steps);
    const char *message = duckdb_extract_statements_error(parsed->steps);
    if (message) {
        enum status status = db_fail(db, message, error);
        if (error->position > 0 && strstr(message, "\"SYNTAX_ERROR\""))
            error->position = offset_of_character(sql, error->position);
        db_query_free(parsed);
        return status;
    }
    *query = parsed;
    return STATUS_OK;
}

static void drop_batch(struct db_query *query)
{
    converter_drop_batch(&query->converter);
    duckdb_destroy_data_chunk(&query->batch);
}

static void stop_running(struct db_query *query)
{
    if (query->running) {
        /* DuckDB lets go of an unfinished query only when the connection starts another. */
        struct error ignored;
        db_run(query->db, "SELECT 1", &ignored);
    }
    query->running = false;
}

void db_query_stop(struct db_query *query)
{
    drop_batch(query);
    stop_running(query);
}

void db_query_abandon(struct db_query *query)
{
    stop_running(query);
    /* The plan keeps its hash tables. But a scan of video refers to it until the statement ends. */
    if (!query->db->runs_alone)
        duckdb_destroy_prepare(&query->prepared);
}

static void drop_step(struct db_query *query)
{
    db_query_stop(query);
    converter_free(&query->converter);
    duckdb_destroy_result(&query->result);
    duckdb_destroy_prepare(&query->prepared);
    query->column_count = 0;
}

void db_query_free(struct db_query *query)
{
    if (!query)
        return;
    drop_step(query);
    duckdb_destroy_extracted(&query->steps);
    free(query->sql);
    free(query);
}

size_t db_query_step_count(const struct db_query *query)
{
    return query->step_count;
}

/* Leaving out only the rule at fault would change a setting that other connections read with no
 * lock. Inside a transaction this fails too, since the first error has aborted it. */
static bool prepare_unoptimised(struct db_query *query)
{
    struct error ignored;
    if (query->step_count != 1 || db_run(query->db, "PRAGMA disable_optimizer", &ignored))
        return false;
    duckdb_destroy_prepare(&query->prepared);
    duckdb_state state = duckdb_prepare(query->db->user, query->sql, &query->prepared);
    db_run(query->db, "PRAGMA enable_optimizer", &ignored);
    return state == DuckDBSuccess;
}

enum status db_query_prepare(struct db_query *query, size_t step, struct error *error)
{
    drop_step(query);
    struct db *outer = ration_swap(query->db); /* constants are computed here */
    duckdb_state state =
        duckdb_prepare_extracted_statement(query->db->user, query->steps, step, &query->prepared);
    ration_swap(outer);
    if (state == DuckDBSuccess ||
        (is_pruning_fault(duckdb_prepare_error(query->prepared)) && prepare_unoptimised(query)))
        return STATUS_OK;
    return db_fail(query->db, duckdb_prepare_error(query->prepared), error);
}

bool db_query_is_select(const struct db_query *query)
{
    return duckdb_prepared_statement_type(query->prepared) == DUCKDB_STATEMENT_TYPE_SELECT;
}

static bool may_write(duckdb_statement_type type)
{
    return type != DUCKDB_STATEMENT_TYPE_SELECT && type != DUCKDB_STATEMENT_TYPE_EXPLAIN &&
           type != DUCKDB_STATEMENT_TYPE_SET && type != DUCKDB_STATEMENT_TYPE_PRAGMA &&
           type != DUCKDB_STATEMENT_TYPE_TRANSACTION && type != DUCKDB_STATEMENT_TYPE_PREPARE;
}

static void note_result(struct db_query *query)
{
    if (may_write(duckdb_result_statement_type(query->result)))
        query->db->shared->written = true;
    query->running = duckdb_result_is_streaming(query->result);
    if (duckdb_result_return_type(query->result) == DUCKDB_RESULT_TYPE_QUERY_RESULT)
        query->column_count = duckdb_column_count(&query->result);
}

void db_query_never_stream(struct db_query *query)
{
    query->never_streams = true;
}

enum status db_query_start(struct db_query *query, const atomic_bool *cancelled,
                           struct error *error)
{
    /* Only reads are streamed: a write must not depend on whether its rows are all fetched. */
    duckdb_statement_type type = duckdb_prepared_statement_type(query->prepared);
    duckdb_pending_result pending = NULL;
    struct db *outer = ration_swap(query->db);
    duckdb_state state = type == DUCKDB_STATEMENT_TYPE_SELECT && !query->never_streams
                             ? duckdb_pending_prepared_streaming(query->prepared, &pending)
                             : duckdb_pending_prepared(query->prepared, &pending);
    if (state == DuckDBSuccess)
        work_until_ready(query->db, pending, cancelled);
    enum status status = STATUS_OK;
    const char *message = duckdb_pending_error(pending);
    if (state != DuckDBSuccess || (message && *message))
        status = db_fail(query->db, message, error);
    else if (duckdb_execute_pending(pending, &query->result) != DuckDBSuccess)
        status = db_fail(query->db, duckdb_result_error(&query->result), error);
    ration_swap(outer);
    duckdb_destroy_pending(&pending);
    if (!status)
        note_result(query);
    return status;
}

enum status db_query_run_whole(struct db_query *query, const char *sql, struct error *error)
{
    struct db *outer = ration_swap(query->db);
    duckdb_state state = duckdb_query(query->db->user, sql, &query->result);
    ration_swap(outer);
    if (state != DuckDBSuccess)
        return db_fail(query->db, duckdb_result_error(&query->result), error);
    note_result(query);
    return STATUS_OK;
}

size_t db_query_column_count(const struct db_query *query)
{
    return query->column_count;
}

const char *db_query_column_name(struct db_query *query, size_t column)
{
    return duckdb_column_name(&query->result, column);
}

enum status db_query_column_kind(struct db_query *query, size_t column, enum db_kind *kind,
                                 struct error *error)
{
    enum status status = converter_find_kinds(&query->converter, error);
    if (!status)
        *kind = query->converter.kinds[column];
    return status;
}

enum status db_query_column_type(struct db_query *query, size_t column, char **type,
                                 struct error *error)
{
    return converter_name_type(&query->converter, column, type, error);
}

enum status db_query_fetch(struct db_query *query, size_t *rows, struct error *error)
{
    drop_batch(query);
    struct db *outer = ration_swap(query->db);
    query->batch = query->running && query->may_have_more ? work_for_chunk(query->db, query->result)
                                                          : duckdb_fetch_chunk(query->result);
    ration_swap(outer);
    *rows = query->batch ? duckdb_data_chunk_get_size(query->batch) : 0;
    query->may_have_more = *rows >= FEW_ROWS || query->fetches++ > 0;
    const char *message = duckdb_result_error(&query->result);
    if (message)
        return db_fail(query->db, message, error);
    if (!query->batch)
        query->running = false;
    return STATUS_OK;
}

static struct db_vector *column_of(duckdb_data_chunk batch, size_t column)
{
    return (struct db_vector *)duckdb_data_chunk_get_vector(batch, column);
}

bool db_query_is_null(const struct db_query *query, size_t column, size_t row)
{
    return db_vector_is_null(column_of(query->batch, column), row);
}

enum status db_query_value(struct db_query *query, size_t column, size_t row, enum db_form form,
                           struct db_value *value, struct error *error)
{
    bool is_blob = duckdb_column_type(&query->result, column) == DUCKDB_TYPE_BLOB;
    if (form == FORM_BLOB && is_blob) {
        struct db_vector *blobs = column_of(query->batch, column);
        *value = (struct db_value){.is_null = db_vector_is_null(blobs, row)};
        if (!value->is_null)
            value->text = db_vector_text(blobs, row);
        return STATUS_OK;
    }
    enum status status = converter_run(&query->converter, query->batch, form, error);
    if (status) {
        error->position = -1;
        return status;
    }
    struct db_vector *vector = column_of(query->converter.converted[form], column);
    *value = (struct db_value){.is_null = db_vector_is_null(vector, row)};
    if (value->is_null)
        return STATUS_OK;
    if (form == FORM_INT64)
        value->integer = ((const int64_t *)duckdb_vector_get_data((duckdb_vector)vector))[row];
    else if (form == FORM_DOUBLE)
        value->number = db_vector_double(vector, row);
    else
        value->text = db_vector_text(vector, row);
    return STATUS_OK;
}
