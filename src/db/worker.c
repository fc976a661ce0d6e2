#include "db/worker.h"

#include "base/text.h"
#include "db/internal.h"

#include <stdlib.h>

struct db_statement {
    struct db_worker *worker;
    duckdb_prepared_statement prepared;
    duckdb_result streamed;
    bool streaming;
    char *sql;
    bool runs_once; /* its plan keeps state */
    int runs_left;  /* of its plan */
};

static void enlist(struct db_worker *worker)
{
    struct db *db = worker->db;
    duckdb_client_context context = NULL;
    duckdb_connection_get_client_context(worker->connection, &context);
    worker->connection_id = duckdb_client_context_get_connection_id(context);
    duckdb_destroy_client_context(&context);
    pthread_mutex_lock(&db->shared->lock);
    worker->next = db->shared->workers;
    db->shared->workers = worker;
    pthread_mutex_unlock(&db->shared->lock);
}

enum status db_worker_open(struct db *db, struct db_worker **worker, struct error *error)
{
    struct db_worker *opened = calloc(1, sizeof *opened);
    if (!opened || duckdb_connect(db->shared->database, &opened->connection) != DuckDBSuccess) {
        free(opened);
        return error_no_memory(error);
    }
    opened->db = db;
    enlist(opened);
    enum status status = db_worker_run(opened, "SET errors_as_json = true", NULL, NULL, error);
    if (status)
        db_worker_close(opened);
    else
        *worker = opened;
    return status;
}

enum status db_worker_borrow(struct db *db, struct db_worker **worker, struct error *error)
{
    *worker = calloc(1, sizeof **worker);
    if (!*worker)
        return error_no_memory(error);
    **worker = (struct db_worker){.db = db, .connection = db->user, .borrows_connection = true};
    enlist(*worker);
    return STATUS_OK;
}

void db_worker_close(struct db_worker *worker)
{
    if (!worker)
        return;
    struct db *db = worker->db;
    pthread_mutex_lock(&db->shared->lock);
    struct db_worker **link = &db->shared->workers;
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
    pthread_mutex_unlock(&db->shared->lock);
    if (!worker->borrows_connection)
        duckdb_disconnect(&worker->connection);
    free(worker);
}

void db_worker_interrupt(struct db_worker *worker)
{
    duckdb_interrupt(worker->connection);
}

void db_worker_lend(struct db_worker *worker, size_t number, struct db_loan loan)
{
    worker->loans[number] = loan;
}

void db_worker_set_mark(struct db_worker *worker, size_t number, int64_t value)
{
    worker->marks[number] = value;
}

static enum status fail(struct db_worker *worker, const char *message, struct error *error)
{
    enum status status = db_fail(worker->db, message, error);
    error->position = -1;
    return status;
}

static enum status fetch(struct db_worker *worker, duckdb_result *result, size_t wanted,
                         struct db_rows *rows, struct error *error)
{
    for (size_t before = rows->count; rows->count - before < wanted;) {
        duckdb_data_chunk chunk = duckdb_fetch_chunk(*result);
        if (!chunk)
            break;
        if (!rows_take_chunk(rows, chunk))
            return error_no_memory(error);
    }
    const char *message = duckdb_result_error(result);
    return message ? fail(worker, message, error) : STATUS_OK;
}

/* Destroys the result. */
static enum status collect(struct db_worker *worker, duckdb_state state, duckdb_result *result,
                           struct db_schema *schema, struct db_rows *rows, struct error *error)
{
    enum status status =
        state == DuckDBSuccess ? STATUS_OK : fail(worker, duckdb_result_error(result), error);
    for (idx_t i = 0; !status && schema && i < duckdb_column_count(result); i++)
        if (!schema_take_column(schema, duckdb_column_name(result, i),
                                duckdb_column_logical_type(result, i)))
            status = error_no_memory(error);
    if (!status && rows)
        status = fetch(worker, result, SIZE_MAX, rows, error);
    duckdb_destroy_result(result);
    return status;
}

static enum status execute(struct db_worker *worker, duckdb_prepared_statement prepared,
                           struct db_schema *schema, struct db_rows *rows, struct error *error)
{
    duckdb_pending_result pending = NULL;
    struct db_shared *outer = ration_swap_worker(worker->db->shared);
    duckdb_state state = duckdb_pending_prepared(prepared, &pending);
    if (state == DuckDBSuccess)
        work_until_ready(worker->db, pending, NULL);
    ration_swap_worker(outer);
    const char *message = duckdb_pending_error(pending);
    enum status status =
        state != DuckDBSuccess || (message && *message) ? fail(worker, message, error) : STATUS_OK;
    if (!status) {
        duckdb_result result = {0};
        state = duckdb_execute_pending(pending, &result);
        status = collect(worker, state, &result, schema, rows, error);
    }
    duckdb_destroy_pending(&pending);
    return status;
}

enum status db_worker_run(struct db_worker *worker, const char *sql, struct db_schema *schema,
                          struct db_rows *rows, struct error *error)
{
    if (!sql)
        return error_no_memory(error);
    duckdb_extracted_statements statements = NULL;
    idx_t count = duckdb_extract_statements(worker->connection, sql, &statements);
    const char *message = duckdb_extract_statements_error(statements);
    enum status status = message ? fail(worker, message, error) : STATUS_OK;
    for (idx_t i = 0; !status && i < count; i++) {
        duckdb_prepared_statement prepared = NULL;
        bool is_last = i + 1 == count;
        struct db_shared *outer = ration_swap_worker(worker->db->shared);
        duckdb_state state =
            duckdb_prepare_extracted_statement(worker->connection, statements, i, &prepared);
        ration_swap_worker(outer);
        status = state == DuckDBSuccess ? execute(worker, prepared, is_last ? schema : NULL,
                                                  is_last ? rows : NULL, error)
                                        : fail(worker, duckdb_prepare_error(prepared), error);
        duckdb_destroy_prepare(&prepared);
    }
    duckdb_destroy_extracted(&statements);
    return status;
}

enum status db_worker_runf(struct db_worker *worker, struct db_rows *rows, struct error *error,
                           const char *format, ...)
{
    struct text sql = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_va(&sql, format, arguments);
    va_end(arguments);
    enum status status = db_worker_run(worker, sql.failed ? NULL : sql.bytes, NULL, rows, error);
    text_free(&sql);
    return status;
}

/* Those that are made together would otherwise all be planned again in one commit. */
static int draw_runs(void)
{
    static atomic_uint drawn;
    return PLAN_RUNS / 2 + (int)(atomic_fetch_add(&drawn, 37) % (PLAN_RUNS / 2));
}

static enum status plan(struct db_statement *statement, struct error *error)
{
    struct db_worker *worker = statement->worker;
    duckdb_prepared_statement prepared = NULL;
    struct db_shared *outer = ration_swap_worker(worker->db->shared);
    duckdb_state state = duckdb_prepare(worker->connection, statement->sql, &prepared);
    ration_swap_worker(outer);
    if (state != DuckDBSuccess) {
        enum status status = fail(worker, duckdb_prepare_error(prepared), error);
        duckdb_destroy_prepare(&prepared);
        return status ? status : STATUS_SQL;
    }
    duckdb_destroy_prepare(&statement->prepared);
    statement->prepared = prepared;
    statement->runs_left = draw_runs();
    return STATUS_OK;
}

static enum status count_run(struct db_statement *statement, struct error *error)
{
    return statement->runs_left-- > 0 ? STATUS_OK : plan(statement, error);
}

enum status worker_prepare(struct db_worker *worker, const char *sql,
                           struct db_statement **statement, struct error *error)
{
    struct db_statement *prepared = sql ? calloc(1, sizeof *prepared) : NULL;
    if (!prepared)
        return error_no_memory(error);
    *prepared = (struct db_statement){.worker = worker, .sql = strdup(sql)};
    enum status status = prepared->sql ? plan(prepared, error) : error_no_memory(error);
    if (status) {
        db_statement_free(prepared);
        return status;
    }
    *statement = prepared;
    return STATUS_OK;
}

enum status db_worker_describe(struct db_worker *worker, const char *sql, struct db_schema *schema,
                               struct error *error)
{
    struct db_statement *statement = NULL;
    enum status status = worker_prepare(worker, sql, &statement, error);
    if (status)
        return status;
    duckdb_prepared_statement prepared = statement->prepared;
    if (duckdb_nparams(prepared) > 0)
        status = error_set(error, STATUS_SQL, "the query cannot have parameters, such as ? or $1");
    for (idx_t i = 0; !status && i < duckdb_prepared_statement_column_count(prepared); i++) {
        const char *name = duckdb_prepared_statement_column_name(prepared, i);
        if (!name || !schema_take_column(
                         schema, name, duckdb_prepared_statement_column_logical_type(prepared, i)))
            status = error_no_memory(error);
        duckdb_free((void *)name);
    }
    db_statement_free(statement);
    return status;
}

ptrdiff_t db_worker_locate_error(struct db_worker *worker, const char *sql)
{
    duckdb_prepared_statement prepared = NULL;
    struct error error;
    error.position = -1;
    if (duckdb_prepare(worker->connection, sql, &prepared) != DuckDBSuccess)
        db_fail(worker->db, duckdb_prepare_error(prepared), &error);
    duckdb_destroy_prepare(&prepared);
    return error.position;
}

/* In DuckDB 1.5 these two joins keep their rows from one run of a plan to the next. */
static enum status find_stale_joins(struct db_worker *worker, const char *sql, bool *found,
                                    struct error *error)
{
    struct db_rows rows = {0};
    enum status status = strcasestr(sql, "JOIN")
                             ? db_worker_runf(worker, &rows, error, "EXPLAIN (FORMAT json) %s", sql)
                             : STATUS_OK;
    for (size_t row = 0; !status && row < rows.count; row++) {
        struct db_text plan = db_vector_text(db_batch_column(rows.batches[0], 1), row);
        *found |= memmem(plan.bytes, plan.length, "ASOF_JOIN", strlen("ASOF_JOIN")) ||
                  memmem(plan.bytes, plan.length, "IE_JOIN", strlen("IE_JOIN"));
    }
    db_rows_free(&rows);
    return status;
}

enum status db_statement_prepare(struct db_worker *worker, const char *sql,
                                 struct db_statement **statement, struct error *error)
{
    bool runs_once = false;
    enum status status =
        sql ? find_stale_joins(worker, sql, &runs_once, error) : error_no_memory(error);
    if (!status)
        status = worker_prepare(worker, sql, statement, error);
    if (!status)
        (*statement)->runs_once = runs_once;
    return status;
}

enum status db_statement_run(struct db_statement *statement, struct db_rows *rows,
                             struct error *error)
{
    if (statement->runs_once)
        return db_worker_run(statement->worker, statement->sql, NULL, rows, error);
    enum status status = count_run(statement, error);
    return status ? status : execute(statement->worker, statement->prepared, NULL, rows, error);
}

static void stop_streaming(struct db_statement *statement)
{
    if (!statement->streaming)
        return;
    statement->streaming = false;
    duckdb_destroy_result(&statement->streamed);
    /* DuckDB lets go of an unfinished query only when the connection starts another. */
    struct error ignored;
    db_worker_run(statement->worker, "SELECT 1", NULL, NULL, &ignored);
}

enum status db_statement_start(struct db_statement *statement, struct error *error)
{
    stop_streaming(statement);
    if (count_run(statement, error))
        return error->status;
    statement->streaming = true;
    duckdb_pending_result pending = NULL;
    enum status status = STATUS_OK;
    if (duckdb_pending_prepared_streaming(statement->prepared, &pending) != DuckDBSuccess)
        status = fail(statement->worker, duckdb_pending_error(pending), error);
    else if (duckdb_execute_pending(pending, &statement->streamed) != DuckDBSuccess)
        status = fail(statement->worker, duckdb_result_error(&statement->streamed), error);
    duckdb_destroy_pending(&pending);
    return status;
}

enum status db_statement_read(struct db_statement *statement, size_t wanted, struct db_rows *rows,
                              struct error *error)
{
    size_t before = rows->count;
    enum status status = statement->streaming
                             ? fetch(statement->worker, &statement->streamed, wanted, rows, error)
                             : STATUS_OK;
    if (status) {
        stop_streaming(statement);
    } else if (statement->streaming && rows->count - before < wanted) {
        statement->streaming = false; /* it has been read to its end, so DuckDB has let go */
        duckdb_destroy_result(&statement->streamed);
    }
    return status;
}

void db_statement_free(struct db_statement *statement)
{
    if (!statement)
        return;
    stop_streaming(statement);
    duckdb_destroy_prepare(&statement->prepared);
    free(statement->sql);
    free(statement);
}
