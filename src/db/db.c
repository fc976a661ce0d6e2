#include "base/array.h"
#include "base/files.h"
#include "db/convert.h"
#include "db/geometry_faults.h"
#include "db/helpers.h"
#include "db/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const database_settings[][2] = {
    {"autoinstall_known_extensions", "false"},
    {"custom_user_agent", "sightline/" SIGHTLINE_VERSION},
    /* The default is an older format, which is slower to write, and in which DuckDB 1.5.1 corrupts
     * a GEOMETRY that is updated. */
    {"storage_compatibility_version", "v1.5.0"},
    /* Once it has split many shapes of one type into columns of coordinates, it cannot update them,
     * and the checkpoint after a DELETE fails fatally. */
    {"geometry_minimum_shredding_size", "-1"},
};

static const char session_settings[] =
    "SET errors_as_json = true;"          /* gives the position apart from the message */
    "SET streaming_buffer_size = '1KB';"; /* rows go out as they are found */

/* `ts` is in UTC. In any other zone, comparing it with now() would be out by hours. */
static const char zone_setting[] = "SET GLOBAL TimeZone = 'UTC'";

static enum status open_database(struct db *db, const char *path, bool read_only,
                                 struct error *error)
{
    duckdb_config config = NULL;
    if (duckdb_create_config(&config) != DuckDBSuccess)
        return error_no_memory(error);
    for (size_t i = 0; i < COUNT_OF(database_settings); i++)
        duckdb_set_config(config, database_settings[i][0], database_settings[i][1]);
    if (read_only)
        duckdb_set_config(config, "access_mode", "read_only");
    char *message = NULL;
    enum status status = STATUS_OK;
    if (duckdb_open_ext(path, &db->shared->database, config, &message) != DuckDBSuccess) {
        db_fail(db, message, error);
        status = error_set(error, STATUS_IO, "cannot open the database '%s': %s",
                           path ? path : ":memory:", error->message);
    }
    duckdb_free(message);
    duckdb_destroy_config(&config);
    return status;
}

static enum status open_connections(struct db *db, struct error *error)
{
    if (duckdb_connect(db->shared->database, &db->user) != DuckDBSuccess ||
        duckdb_connect(db->shared->database, &db->side) != DuckDBSuccess)
        return error_no_memory(error);
    duckdb_connection_get_client_context(db->user, &db->user_context);
    duckdb_connection_get_client_context(db->side, &db->side_context);
    db->user_id = duckdb_client_context_get_connection_id(db->user_context);
    db->side_id = duckdb_client_context_get_connection_id(db->side_context);
    return STATUS_OK;
}

static void close_connections(struct db *db)
{
    duckdb_destroy_client_context(&db->user_context);
    duckdb_destroy_client_context(&db->side_context);
    duckdb_disconnect(&db->user);
    duckdb_disconnect(&db->side);
}

enum status db_connect(struct db *db, const char *path, bool read_only, struct error *error)
{
    enum status status = open_database(db, path, read_only, error);
    return status ? status : open_connections(db, error);
}

void db_disconnect(struct db *db)
{
    duckdb_destroy_logical_type(&db->shared->geometry_type);
    close_connections(db);
    duckdb_close(&db->shared->database);
}

static enum status open_file(struct db *db, const char *path, struct error *error)
{
    /* DuckDB would take the start of "a:b.db" for the name of an extension. */
    bool ambiguous = path[0] != '/' && path[0] != '~' && strchr(path, ':');
    const char *home = getenv("HOME");
    char *plain = home && strncmp(path, "~/", 2) == 0
                      ? path_format("%s%s", home, path + 1)
                      : path_format("%s%s", ambiguous ? "./" : "", path);
    if (!plain)
        return error_no_memory(error);
    bool exists = access(plain, F_OK) == 0;
    db->shared->lacks_format = true;
    enum status status = exists ? db_check_format(db, plain, error) : STATUS_OK;
    if (!status)
        status = db_connect(db, plain, exists && access(plain, W_OK) != 0, error);
    free(plain);
    return status;
}

/* NULL when out of memory. */
static struct db *make_first(void)
{
    struct db *opened = calloc(1, sizeof *opened);
    struct db_shared *shared = calloc(1, sizeof *shared);
    if (!opened || !shared) {
        free(opened);
        free(shared);
        return NULL;
    }
    opened->shared = shared;
    shared->first = shared->handles = opened;
    pthread_mutex_init(&shared->lock, NULL);
    pthread_mutex_init(&shared->threads_lock, NULL);
    db_choose_failure_marker(shared);
    return opened;
}

enum status db_open_to_read(const char *path, struct db **db, struct error *error)
{
    char *absolute = NULL;
    *db = make_first();
    enum status status = *db ? path_make_absolute(path, &absolute, error) : error_no_memory(error);
    if (!status)
        status = db_check_format(*db, absolute, error);
    if (!status)
        status = db_connect(*db, absolute, true, error);
    if (!status)
        status = db_run(*db, "SET errors_as_json = true; SET memory_limit = '512MB'", error);
    free(absolute);
    return status;
}

enum status db_open(const char *path, struct db **db, struct error *error)
{
    struct db *opened = make_first();
    if (!opened)
        return error_no_memory(error);
    struct db_shared *shared = opened->shared;
    shared->in_memory = !path || strcmp(path, ":memory:") == 0;
    enum status status =
        shared->in_memory ? db_connect(opened, NULL, false, error) : open_file(opened, path, error);
    if (!status)
        status = room_open(shared->in_memory ? NULL : path, &shared->room, error);
    if (!status)
        status = db_run(opened, session_settings, error);
    if (!status)
        status = db_run(opened, zone_setting, error);
    if (!status && !shared->in_memory)
        status = db_heed_geometry(opened, error);
    if (!status)
        status = convert_register(opened, error);
    if (!status)
        status = lending_register(opened, error);
    if (status) {
        db_close(opened);
        return status;
    }
    *db = opened;
    return STATUS_OK;
}

enum status db_join(struct db *other, struct db **db, struct error *error)
{
    struct db_shared *shared = other->shared;
    struct db *joined = calloc(1, sizeof *joined);
    if (!joined)
        return error_no_memory(error);
    joined->shared = shared;
    enum status status = open_connections(joined, error);
    if (!status)
        status = db_run(joined, session_settings, error);
    if (status) {
        close_connections(joined);
        free(joined);
        return status;
    }
    shared->was_joined = true;
    pthread_mutex_lock(&shared->lock);
    joined->next = shared->handles;
    shared->handles = joined;
    pthread_mutex_unlock(&shared->lock);
    *db = joined;
    return STATUS_OK;
}

static void leave(struct db *db)
{
    close_connections(db);
    pthread_mutex_lock(&db->shared->lock);
    struct db **link = &db->shared->handles;
    while (*link != db)
        link = &(*link)->next;
    *link = db->next;
    pthread_mutex_unlock(&db->shared->lock);
}

static void close_database(struct db *db)
{
    helpers_destroy(db->shared->helpers);
    db_disconnect(db);
    room_close(db->shared->room);
    pthread_mutex_destroy(&db->shared->lock);
    pthread_mutex_destroy(&db->shared->threads_lock);
    free(db->shared->our_schema);
    free(db->shared);
}

void db_close(struct db *db)
{
    if (!db)
        return;
    if (db == db->shared->first)
        close_database(db);
    else
        leave(db);
    free(db);
}

void db_set_owner(struct db *db, void *owner)
{
    db->owner = owner;
}

bool db_was_joined(const struct db *db)
{
    return db->shared->was_joined;
}

bool db_is_in_memory(const struct db *db)
{
    return db->shared->in_memory;
}

void db_interrupt(struct db *db)
{
    duckdb_interrupt(db->user);
}

static enum status run_on(struct db *db, duckdb_connection connection, const char *sql,
                          struct error *error)
{
    duckdb_result result;
    enum status status = STATUS_OK;
    struct db *outer = ration_swap(db);
    duckdb_state state = duckdb_query(connection, sql, &result);
    ration_swap(outer);
    if (state != DuckDBSuccess) {
        status = db_fail(db, duckdb_result_error(&result), error);
        error->position = -1;
    }
    duckdb_destroy_result(&result);
    return status;
}

enum status db_run(struct db *db, const char *sql, struct error *error)
{
    return run_on(db, db->user, sql, error);
}

enum status db_run_aside(struct db *db, const char *sql, struct error *error)
{
    return run_on(db, db->side, sql, error);
}

static enum status first_text(duckdb_result result, char **text, struct error *error)
{
    duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
    if (!chunk)
        return error_set(error, STATUS_SQL, "an internal query gave no row");
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, 0);
    duckdb_string_t *value = duckdb_vector_get_data(vector);
    *text = duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), 0)
                ? strndup(duckdb_string_t_data(value), duckdb_string_t_length(*value))
                : strdup("");
    duckdb_destroy_data_chunk(&chunk);
    return *text ? STATUS_OK : error_no_memory(error);
}

static enum status select_text_on(struct db *db, duckdb_connection connection, const char *sql,
                                  const char *parameter, char **text, struct error *error)
{
    duckdb_prepared_statement prepared = NULL;
    duckdb_result result = {0};
    enum status status = STATUS_OK;
    struct db *outer = ration_swap(db);
    if (duckdb_prepare(connection, sql, &prepared) != DuckDBSuccess ||
        (parameter && duckdb_bind_varchar(prepared, 1, parameter) != DuckDBSuccess))
        status = db_fail(db, duckdb_prepare_error(prepared), error);
    else if (duckdb_execute_prepared(prepared, &result) != DuckDBSuccess)
        status = db_fail(db, duckdb_result_error(&result), error);
    else
        status = first_text(result, text, error);
    ration_swap(outer);
    if (status)
        error->position = -1;
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&prepared);
    return status;
}

enum status db_select_text(struct db *db, const char *sql, const char *parameter, char **text,
                           struct error *error)
{
    return select_text_on(db, db->user, sql, parameter, text, error);
}

enum status db_select_text_aside(struct db *db, const char *sql, char **text, struct error *error)
{
    return select_text_on(db, db->side, sql, NULL, text, error);
}

enum status db_select_text_apart(struct db *db, const char *sql, char **text, struct error *error)
{
    duckdb_connection connection = NULL;
    if (duckdb_connect(db->shared->database, &connection) != DuckDBSuccess)
        return error_no_memory(error);
    enum status status = select_text_on(db, connection, sql, NULL, text, error);
    duckdb_disconnect(&connection);
    return status;
}

/* duckdb_functions() takes longer, and the C API's catalog needs an open transaction. */
static bool has_macro(struct db *db, const char *clause, const char *name)
{
    char *sql = path_format("%s \"%s\"(sightline_no_such_parameter := 1)", clause, name);
    duckdb_prepared_statement prepared = NULL;
    if (sql)
        duckdb_prepare(db->user, sql, &prepared);
    const char *message = prepared ? duckdb_prepare_error(prepared) : NULL;
    bool has = message && strstr(message, "does not support the supplied arguments");
    duckdb_destroy_prepare(&prepared);
    free(sql);
    return has;
}

bool db_has_table_macro(struct db *db, const char *name)
{
    return has_macro(db, "FROM", name);
}

bool db_has_scalar_macro(struct db *db, const char *name)
{
    return has_macro(db, "SELECT", name);
}

void db_roll_back(struct db *db)
{
    /* An interrupt can stop the ROLLBACK too, which would leave the user inside our transaction. */
    struct error ignored;
    while (db_run(db, "ROLLBACK", &ignored) == STATUS_INTERRUPTED)
        continue;
}

/* The C API does not say, and a BEGIN tried inside a transaction would abort it. */
enum status db_in_transaction(struct db *db, bool *inside, struct error *error)
{
    static const char sql[] = "SELECT system.main.txid_current()::VARCHAR";
    char *first = NULL;
    char *second = NULL;
    enum status status = db_select_text(db, sql, NULL, &first, error);
    if (!status)
        status = db_select_text(db, sql, NULL, &second, error);
    *inside = first && second && strcmp(first, second) == 0;
    free(first);
    free(second);
    return status;
}

char *db_setting_text(duckdb_client_context context, const char *name)
{
    duckdb_value value = duckdb_client_context_get_config_option(context, name, NULL);
    char *text = value && !duckdb_is_null_value(value) ? duckdb_get_varchar(value) : NULL;
    duckdb_destroy_value(&value);
    return text;
}

static bool setting_is(duckdb_client_context context, const char *name, const char *text)
{
    char *value = db_setting_text(context, name);
    bool same = value && strcmp(value, text) == 0;
    duckdb_free(value);
    return same;
}

bool db_setting_is(struct db *db, const char *name, const char *text)
{
    return setting_is(db->user_context, name, text);
}

bool db_setting_is_aside(struct db *db, const char *name, const char *text)
{
    return setting_is(db->side_context, name, text);
}
