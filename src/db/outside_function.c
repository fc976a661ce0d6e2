#include "db/outside_function.h"

#include "db/internal.h"

#include <stdlib.h>

struct outside_entry {
    struct db *db;
    struct db_outside_function function;
};

static void on_bind(duckdb_bind_info info)
{
    const struct outside_entry *entry = duckdb_scalar_function_bind_get_extra_info(info);
    caller_bind(entry->db, info);
}

static void on_init(duckdb_init_info info)
{
    const struct outside_entry *entry = duckdb_scalar_function_init_get_extra_info(info);
    duckdb_client_context context = NULL;
    duckdb_scalar_function_init_get_client_context(info, &context);
    duckdb_scalar_function_init_set_state(info, worker_of_context(entry->db, context), NULL);
}

static void on_call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const struct outside_entry *entry = duckdb_scalar_function_get_extra_info(info);
    struct db_outside_call call = {.caller = duckdb_scalar_function_get_state(info),
                                   .rows = duckdb_data_chunk_get_size(input),
                                   .result = (struct db_vector *)output};
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(input); i++)
        call.arguments[i] = (struct db_vector *)duckdb_data_chunk_get_vector(input, i);
    struct caller outer = caller_swap(caller_of_call(entry->db, info));
    struct error error;
    if (entry->function.call(&entry->function, &call, &error))
        duckdb_scalar_function_set_error(info, db_keep_failure(entry->db, &error));
    caller_swap(outer);
}

static bool add_overload(struct db *db, const char *name,
                         const struct db_outside_function *function, duckdb_scalar_function_set set)
{
    struct outside_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct outside_entry){db, *function};
    duckdb_scalar_function created =
        function_declare(db, name, function->parameters, &function->result);
    duckdb_scalar_function_set_extra_info(created, entry, free);
    duckdb_scalar_function_set_volatile(created);
    duckdb_scalar_function_set_bind(created, on_bind);
    duckdb_scalar_function_set_init(created, on_init);
    duckdb_scalar_function_set_function(created, on_call);
    duckdb_state state = duckdb_add_scalar_function_to_set(set, created);
    duckdb_destroy_scalar_function(&created);
    return state == DuckDBSuccess;
}

enum status db_add_outside_functions(struct db *db, const char *name,
                                     const struct db_outside_function *overloads, size_t count,
                                     struct error *error)
{
    duckdb_scalar_function_set set = duckdb_create_scalar_function_set(name);
    bool added = true;
    for (size_t i = 0; added && i < count; i++)
        added = add_overload(db, name, &overloads[i], set);
    added = added && duckdb_register_scalar_function_set(db->user, set) == DuckDBSuccess;
    duckdb_destroy_scalar_function_set(&set);
    return added ? STATUS_OK
                 : error_set(error, STATUS_SQL, "cannot register the function %s", name);
}
