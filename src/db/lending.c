/* sightline_rows and sightline_mark, through which a worker's SQL reads what C has lent it. */
#include "db/internal.h"

#include <stdlib.h>

struct binding {
    const struct db_loan *loan;
    size_t column_count; /* the number column, if there is one, comes after these */
};

struct scan {
    size_t batch;
    int64_t number;
    size_t column_count;
    idx_t columns[];
};

static const char not_for_users[] = "this function is for Sightline's own use";

struct db_worker *worker_of_context(struct db *db, duckdb_client_context context)
{
    idx_t id = duckdb_client_context_get_connection_id(context);
    duckdb_destroy_client_context(&context);
    pthread_mutex_lock(&db->shared->lock);
    struct db_worker *worker = db->shared->workers;
    while (worker && worker->connection_id != id)
        worker = worker->next;
    pthread_mutex_unlock(&db->shared->lock);
    return worker && !worker->borrows_connection ? worker : NULL;
}

static void add_number_column(duckdb_bind_info info)
{
    duckdb_value name = duckdb_bind_get_named_parameter(info, "number");
    char *text = name && !duckdb_is_null_value(name) ? duckdb_get_varchar(name) : NULL;
    duckdb_logical_type type = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    if (text)
        duckdb_bind_add_result_column(info, text, type);
    duckdb_destroy_logical_type(&type);
    duckdb_free(text);
    duckdb_destroy_value(&name);
}

/* Destroys the value. */
static int64_t whole_or(duckdb_value value, int64_t fallback)
{
    int64_t whole = value && !duckdb_is_null_value(value) ? duckdb_get_int64(value) : fallback;
    duckdb_destroy_value(&value);
    return whole;
}

static void on_bind(duckdb_bind_info info)
{
    duckdb_client_context context = NULL;
    duckdb_table_function_get_client_context(info, &context);
    struct db_worker *worker = worker_of_context(duckdb_bind_get_extra_info(info), context);
    int64_t number = whole_or(duckdb_bind_get_parameter(info, 0), -1);
    if (!worker || number < 0 || number >= DB_MAX_LOANS || !worker->loans[number].schema) {
        duckdb_bind_set_error(info, not_for_users);
        return;
    }
    struct binding *binding = malloc(sizeof *binding);
    if (!binding) {
        duckdb_bind_set_error(info, "out of memory");
        return;
    }
    const struct db_schema *schema = worker->loans[number].schema;
    *binding = (struct binding){&worker->loans[number], schema->count};
    duckdb_bind_set_bind_data(info, binding, free);
    for (size_t i = 0; i < schema->count; i++)
        duckdb_bind_add_result_column(info, schema->columns[i].name, schema->columns[i].type);
    add_number_column(info);
    int64_t size = whole_or(duckdb_bind_get_named_parameter(info, "size"), DB_BATCH_ROWS);
    const struct db_rows *rows = binding->loan->rows;
    if (size == 0)
        size = rows && rows->count > DB_BATCH_ROWS ? (int64_t)rows->count : DB_BATCH_ROWS;
    duckdb_bind_set_cardinality(info, (idx_t)size, false);
}

static void on_init(duckdb_init_info info)
{
    const struct binding *binding = duckdb_init_get_bind_data(info);
    size_t count = duckdb_init_get_column_count(info);
    struct scan *scan = malloc(sizeof *scan + count * sizeof(idx_t));
    if (!scan) {
        duckdb_init_set_error(info, "out of memory");
        return;
    }
    *scan = (struct scan){.number = binding->loan->first_number, .column_count = count};
    for (size_t i = 0; i < count; i++)
        scan->columns[i] = duckdb_init_get_column_index(info, i);
    duckdb_init_set_init_data(info, scan, free);
}

static void on_read(duckdb_function_info info, duckdb_data_chunk output)
{
    const struct binding *binding = duckdb_function_get_bind_data(info);
    struct scan *scan = duckdb_function_get_init_data(info);
    const struct db_rows *rows = binding->loan->rows;
    /* An empty batch would end the scan. */
    while (rows && scan->batch < rows->batch_count && !db_batch_size(rows->batches[scan->batch]))
        scan->batch++;
    if (!rows || scan->batch == rows->batch_count)
        return;
    duckdb_data_chunk chunk = rows->batches[scan->batch++]->chunk;
    idx_t size = duckdb_data_chunk_get_size(chunk);
    for (size_t i = 0; i < scan->column_count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(output, i);
        if (scan->columns[i] < binding->column_count) {
            duckdb_vector_reference_vector(vector,
                                           duckdb_data_chunk_get_vector(chunk, scan->columns[i]));
        } else if (scan->columns[i] == binding->column_count) {
            int64_t *numbers = duckdb_vector_get_data(vector);
            for (idx_t row = 0; row < size; row++)
                numbers[row] = scan->number + (int64_t)row;
        }
    }
    scan->number += (int64_t)size;
    duckdb_data_chunk_set_size(output, size);
}

static bool register_rows(struct db *db, duckdb_logical_type whole)
{
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "sightline_rows");
    duckdb_table_function_add_parameter(function, whole);
    duckdb_table_function_add_named_parameter(function, "number", text);
    duckdb_table_function_add_named_parameter(function, "size", whole);
    duckdb_table_function_set_extra_info(function, db, NULL);
    duckdb_table_function_set_bind(function, on_bind);
    duckdb_table_function_set_init(function, on_init);
    duckdb_table_function_set_function(function, on_read);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_state state = duckdb_register_table_function(db->side, function);
    duckdb_destroy_table_function(&function);
    duckdb_destroy_logical_type(&text);
    return state == DuckDBSuccess;
}

static void *same_worker(void *worker)
{
    return worker;
}

static void on_bind_mark(duckdb_bind_info info)
{
    duckdb_client_context context = NULL;
    duckdb_scalar_function_get_client_context(info, &context);
    struct db_worker *worker =
        worker_of_context(duckdb_scalar_function_bind_get_extra_info(info), context);
    if (!worker) {
        duckdb_scalar_function_bind_set_error(info, not_for_users);
        return;
    }
    duckdb_scalar_function_set_bind_data(info, worker, NULL);
    duckdb_scalar_function_set_bind_data_copy(info, same_worker);
}

static void on_mark(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const struct db_worker *worker = duckdb_scalar_function_get_bind_data(info);
    const uint64_t *numbers = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0));
    int64_t *values = duckdb_vector_get_data(output);
    idx_t count = duckdb_data_chunk_get_size(input);
    for (idx_t row = 0; row < count; row++)
        values[row] = worker->marks[numbers[row] % DB_MAX_MARKS];
}

static bool register_mark(struct db *db, duckdb_logical_type whole)
{
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, "sightline_mark");
    duckdb_scalar_function_add_parameter(function, whole);
    duckdb_scalar_function_set_return_type(function, whole);
    duckdb_scalar_function_set_volatile(function); /* or planning would fold it to a constant */
    duckdb_scalar_function_set_extra_info(function, db, NULL);
    duckdb_scalar_function_set_bind(function, on_bind_mark);
    duckdb_scalar_function_set_function(function, on_mark);
    duckdb_state state = duckdb_register_scalar_function(db->side, function);
    duckdb_destroy_scalar_function(&function);
    return state == DuckDBSuccess;
}

enum status lending_register(struct db *db, struct error *error)
{
    duckdb_logical_type whole = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    bool registered = register_rows(db, whole) && register_mark(db, whole) && ticks_register(db) &&
                      running_register(db) && dialogue_register(db);
    duckdb_destroy_logical_type(&whole);
    return registered ? STATUS_OK
                      : error_set(error, STATUS_SQL, "cannot register the function sightline_rows");
}
