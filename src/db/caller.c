/* DuckDB has one of each function for the whole database, so a call finds its handle by the id of
 * the connection that bound it. */
#include "db/internal.h"

#include "db/function.h"

#include <stdint.h>

static _Thread_local struct caller present;

struct caller caller_of_context(struct db *db, duckdb_client_context context)
{
    struct caller caller = {db->shared, duckdb_client_context_get_connection_id(context)};
    duckdb_destroy_client_context(&context);
    return caller;
}

struct db *caller_handle(struct caller caller)
{
    struct db_shared *shared = caller.shared;
    struct db *found = NULL;
    pthread_mutex_lock(&shared->lock);
    for (struct db *db = shared->handles; !found && db; db = db->next)
        if (db->user_id == caller.connection_id || db->side_id == caller.connection_id)
            found = db;
    for (struct db_worker *worker = shared->workers; !found && worker; worker = worker->next)
        if (worker->connection_id == caller.connection_id)
            found = worker->db;
    pthread_mutex_unlock(&shared->lock);
    return found ? found : shared->first;
}

struct caller caller_swap(struct caller caller)
{
    struct caller before = present;
    present = caller;
    return before;
}

void *db_caller(void)
{
    return caller_handle(present)->owner;
}

static void *same_id(void *id)
{
    return id;
}

/* An id and no pointer, since an index or a default keeps its expression when the handle goes. */
struct caller caller_bind(struct db *db, duckdb_bind_info info)
{
    duckdb_client_context context = NULL;
    duckdb_scalar_function_get_client_context(info, &context);
    struct caller caller = caller_of_context(db, context);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    duckdb_scalar_function_set_bind_data(info, (void *)(uintptr_t)caller.connection_id, NULL);
    duckdb_scalar_function_set_bind_data_copy(info, same_id);
    return caller;
}

struct caller caller_of_call(struct db *db, duckdb_function_info info)
{
    return (struct caller){db->shared, (uintptr_t)duckdb_scalar_function_get_bind_data(info)};
}
