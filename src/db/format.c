/* The version of what Sightline keeps in a database file, in the table sightline.format. */
#include "base/files.h"
#include "db/internal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* DuckDB would open a CSV or Parquet file as a database in memory, and lose all that is written. */
static enum status check_magic(const char *path, struct error *error)
{
    if (!path_is_file(path))
        return error_set(error, STATUS_INVALID, "the database '%s' is not a file", path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, STATUS_IO, "cannot open the database '%s': %s", path,
                         strerror(errno));
    char header[12];
    bool matches = fread(header, sizeof header, 1, file) == 1 && memcmp(header + 8, "DUCK", 4) == 0;
    fclose(file);
    return matches ? STATUS_OK : error_set(error, STATUS_INVALID, "'%s' is not a database", path);
}

enum status db_our_schema(struct db *db, char **name, struct error *error)
{
    struct db_shared *shared = db->shared;
    pthread_mutex_lock(&shared->lock);
    *name = shared->our_schema ? strdup(shared->our_schema) : NULL;
    pthread_mutex_unlock(&shared->lock);
    if (*name)
        return STATUS_OK;
    enum status status =
        db_select_text_apart(db,
                             "SELECT '\"' || system.main.replace(system.main.current_database(), "
                             "'\"', '\"\"') || '\".sightline'",
                             name, error);
    pthread_mutex_lock(&shared->lock);
    if (!status && !shared->our_schema)
        shared->our_schema = strdup(*name);
    pthread_mutex_unlock(&shared->lock);
    return status;
}

/* Leaves it NULL if the file has none. */
static enum status read_version(struct db *db, char **version, struct error *error)
{
    char *schema = NULL;
    char *tables = NULL;
    enum status status =
        db_select_text_aside(db,
                             "SELECT string_agg(schema_name || '.' || table_name || ' ', '') "
                             "FROM duckdb_tables() WHERE schema_name LIKE 'sightline%'",
                             &tables, error);
    if (status)
        return status;
    bool has_version = strstr(tables, "sightline.format ") != NULL;
    db->shared->had_more_than_format =
        strlen(tables) > (has_version ? strlen("sightline.format ") : 0);
    free(tables);
    if (!has_version)
        return STATUS_OK;
    status = db_our_schema(db, &schema, error);
    if (status)
        return status;
    char *sql = path_format("SELECT max(version)::VARCHAR FROM %s.format", schema);
    status = sql ? db_select_text_aside(db, sql, version, error) : error_no_memory(error);
    free(sql);
    free(schema);
    return status;
}

enum status db_check_format(struct db *db, const char *path, struct error *error)
{
    char *version = NULL;
    enum status status = check_magic(path, error);
    if (!status)
        status = db_connect(db, path, true, error);
    if (!status)
        status = read_version(db, &version, error);
    db_disconnect(db);
    if (!status && version && strtoll(version, NULL, 10) > DB_FORMAT_VERSION) {
        status = error_set(error, STATUS_INVALID,
                           "the database '%s' is in format %s, and this Sightline reads up to %d",
                           path, version, DB_FORMAT_VERSION);
        error_hint(error, "use a newer Sightline; the file has not been changed");
    }
    db->shared->lacks_format = !version || !*version;
    free(version);
    return status;
}

bool db_had_our_tables(const struct db *db)
{
    return db->shared->had_more_than_format;
}

bool db_needs_format(const struct db *db)
{
    return db->shared->lacks_format && db->shared->written;
}

/* After the first write and not before it, so that IMPORT DATABASE finds a new file empty, and a
 * query leaves someone's plain DuckDB file as it was. */
enum status db_record_format(struct db *db, struct error *error)
{
    if (!db_needs_format(db) || db_setting_is(db, "access_mode", "read_only"))
        return STATUS_OK;
    bool inside = false;
    if (db_in_transaction(db, &inside, error) || inside)
        return STATUS_OK; /* it is tried again after the COMMIT */
    char *schema = NULL;
    enum status status = db_our_schema(db, &schema, error);
    if (status)
        return status;
    char *sql = path_format("CREATE SCHEMA IF NOT EXISTS %s;"
                            "CREATE TABLE IF NOT EXISTS %s.format AS SELECT %d AS version",
                            schema, schema, DB_FORMAT_VERSION);
    status = sql ? db_run_aside(db, sql, error) : error_no_memory(error);
    db->shared->lacks_format = status != STATUS_OK;
    free(sql);
    free(schema);
    return status;
}
