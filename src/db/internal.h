/* What the files of src/db share. Nothing outside the folder includes this. */
#pragma once

#include "db/memory.h"
#include "db/worker.h"

#include <duckdb.h>
#include <pthread.h>
#include <stdatomic.h>

/* What all the handles of one database share. */
/* In DuckDB 1.5 each run adds a kilobyte or two to its plan, until that is freed. So no plan is
 * kept for more runs than this. */
enum {
    PLAN_RUNS = 512,
};

struct db_shared {
    duckdb_database database;
    struct db *first;
    duckdb_logical_type geometry_type; /* NULL until a function needs it */
    char failure_marker[48];           /* see errors.c */

    struct db_room *room;
    bool in_memory;
    bool had_more_than_format;
    atomic_bool lacks_format; /* a file without our format version */
    atomic_bool written;
    atomic_bool was_joined;
    atomic_bool distrusts_statistics; /* see geometry_faults.h */
    struct db_relief relief;
    _Atomic int64_t workers_ration; /* see ration.h */

    pthread_mutex_t lock;      /* of these three; it is taken last */
    struct db *handles;        /* linked by `next` */
    struct db_worker *workers; /* the same */
    char *our_schema;          /* NULL until it is needed */

    pthread_mutex_t threads_lock; /* of the rest, which is threads.c's */
    size_t statements;
    const struct db *suspender; /* whose statement has set `threads` to 1; or NULL */
    int threads_to_restore;
    struct helpers *helpers; /* NULL until `has_helpers` is first set */
    atomic_bool has_helpers; /* in place of DuckDB's pool */
};

struct db {
    struct db_shared *shared;
    struct db *next;
    void *owner;
    duckdb_connection user;
    duckdb_client_context user_context;
    /* For our own work while the user's connection is busy with a streamed result. */
    duckdb_connection side;
    duckdb_client_context side_context;
    idx_t user_id, side_id;
    atomic_bool has_statement;
    _Atomic int64_t ration; /* see ration.h, as for the next */
    atomic_bool was_refused;
    bool runs_alone;
    duckdb_data_chunk converting; /* what sightline_batch() gives; see convert.c */
};

/* The connection for whose statement one of our functions runs. */
struct caller {
    struct db_shared *shared;
    idx_t connection_id;
};

/* Destroys the context. */
struct caller caller_of_context(struct db *db, duckdb_client_context context);

/* The handle that has the connection or opened its worker; the first, if that has gone. */
struct db *caller_handle(struct caller caller);

/* Sets what db_caller gives on this thread, and gives what to put back afterwards. */
struct caller caller_swap(struct caller caller);

/* For a scalar function: notes its caller as it is bound, and gives that when it is called. */
struct caller caller_bind(struct db *db, duckdb_bind_info info);
struct caller caller_of_call(struct db *db, duckdb_function_info info);

/* Whether DuckDB's message is that of the fault which BY_SCAN avoids. */
bool is_pruning_fault(const char *message);

/* Sets whose ration this thread's allocations have, and gives what to put back afterwards. Only for
 * calls into DuckDB that catch its exceptions, as those that run SQL do. */
struct db *ration_swap(struct db *db);

/* The same for a worker's calls. */
struct db_shared *ration_swap_worker(struct db_shared *shared);

/* For a thread that runs any statement's tasks. */
void ration_help(struct db_shared *shared);

struct db_batch {
    duckdb_data_chunk chunk;
    atomic_size_t owners;
    /* It has room for DB_BATCH_ROWS. DuckDB may shrink a result's vectors to fit their rows. */
    bool full_size;
};

struct db_worker {
    struct db *db;
    struct db_worker *next;
    duckdb_connection connection;
    idx_t connection_id;
    bool borrows_connection;
    struct db_loan loans[DB_MAX_LOANS];
    int64_t marks[DB_MAX_MARKS];
    struct db_dialogue *dialogue; /* if it is one's */
};

/* Left to itself, DuckDB spins on this thread while its workers have all the tasks. `cancelled` is
 * for the user's connection, and may be NULL. */
void work_until_ready(struct db *db, duckdb_pending_result pending, const atomic_bool *cancelled);

/* duckdb_fetch_chunk, for a user's statement that may be long about it. */
duckdb_data_chunk work_for_chunk(struct db *db, duckdb_result result);

/* Takes the chunk, even on failure. False when out of memory. */
bool rows_take_chunk(struct db_rows *rows, duckdb_data_chunk chunk);

/* Takes the type, even on failure. False when out of memory. */
bool schema_take_column(struct db_schema *schema, const char *name, duckdb_logical_type type);

/* Registers the functions that db/worker.h describes. */
enum status lending_register(struct db *db, struct error *error);
bool ticks_register(struct db *db);
bool running_register(struct db *db);
bool dialogue_register(struct db *db);

/* Destroys the context. NULL on the user's own connection, where a loan may have gone stale. */
struct db_worker *worker_of_context(struct db *db, duckdb_client_context context);

/* As db_statement_prepare, for SQL that has no joins. */
enum status worker_prepare(struct db_worker *worker, const char *sql,
                           struct db_statement **statement, struct error *error);

struct db_field;

/* A scalar function that takes NULLs, and has no body yet. The caller destroys it. */
duckdb_scalar_function function_declare(struct db *db, const char *name,
                                        const struct db_field *parameters,
                                        const struct db_field *result);

/* The caller destroys it. */
duckdb_logical_type geography_type_create(void);
bool type_is_geography(duckdb_logical_type type);

void db_choose_failure_marker(struct db_shared *shared);

/* The error of one of our functions, as a message to hand DuckDB, from which db_fail gets it back.
 * It lasts until this thread's next call. */
const char *db_keep_failure(struct db *db, const struct error *error);

/* Fills `error` from a message of DuckDB's. Its position is in the SQL that DuckDB was given. */
enum status db_fail(struct db *db, const char *message, struct error *error);

/* `path` is NULL in memory. Close it even after a failure. */
enum status room_open(const char *path, struct db_room **room, struct error *error);
void room_close(struct db_room *room);

/* The database's file, open for reading, which nobody else may close; -1 in memory. */
int room_file(const struct db_room *room);
int64_t room_log_bytes(const struct db_room *room);

/* Read-only, and with none of our functions. Close it whatever the outcome. */
enum status db_open_to_read(const char *path, struct db **db, struct error *error);

/* Notes an error after which the file must be opened again. `type` may be empty. */
void room_heed_error(struct db *db, const char *type, const char *text);

/* The caller frees it with duckdb_free. NULL if there is no such setting. */
char *db_setting_text(duckdb_client_context context, const char *name);

/* Refuses a file that is not a database, or is in a newer format, without writing to it. */
enum status db_check_format(struct db *db, const char *path, struct error *error);

/* Opens the database and the first connections; db_disconnect undoes it, even if it failed. */
enum status db_connect(struct db *db, const char *path, bool read_only, struct error *error);
void db_disconnect(struct db *db);
