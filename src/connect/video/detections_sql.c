#include "connect/video/detections_sql.h"

#include "base/array.h"
#include "base/files.h"
#include "base/text.h"
#include "connect/video/columns.h"

#include <stdlib.h>
#include <strings.h>

static const struct wanted_column {
    const char *name, *type;
    bool required, not_null;
} wanted_columns[] = {
    {"camera", "VARCHAR", false, true},
    {"frame", "BIGINT", true, true},
    {"ts", "TIMESTAMP", true, true},
    {"seconds", "DOUBLE", false, false},
    {"track_id", "BIGINT", true, false},
    {"label", "VARCHAR", true, false},
    {"confidence", "DOUBLE", false, false},
    {"box", "STRUCT(x DOUBLE, y DOUBLE, w DOUBLE, h DOUBLE)", false, false},
    {"observed", "BOOLEAN", false, false},
};

static const char *find_type(const struct column_list *found, const char *name)
{
    for (size_t i = 0; i < found->names.count; i++)
        if (strcasecmp(found->names.items[i], name) == 0)
            return found->types.items[i];
    return NULL;
}

static void add_value(struct text *sql, const struct wanted_column *column, const char *type)
{
    if (strcmp(type, column->type) == 0)
        text_add(sql, "given.%s", column->name);
    else if (strcmp(column->type, "TIMESTAMP") == 0) /* a plain cast would drop an offset */
        text_add(sql, "TRY_CAST(TRY_CAST(given.ts AS TIMESTAMPTZ) AS TIMESTAMP)");
    else
        text_add(sql, "TRY_CAST(given.%s AS %s)", column->name, column->type);
}

static void add_checks(struct text *sql, const struct wanted_column *column, const char *type)
{
    const char *name = column->name;
    bool is_cast = strcmp(type, column->type) != 0;
    if (column->not_null)
        text_add(sql, " WHEN given.%s IS NULL THEN 'it has no %s'", name, name);
    if (is_cast) {
        text_add(sql, " WHEN given.%s IS NOT NULL AND ", name);
        add_value(sql, column, type);
        text_add(sql, " IS NULL THEN 'its %s is not a %s'", name, column->type);
    }
    if (is_cast && strcmp(column->type, "BIGINT") == 0)
        text_add(sql, " WHEN TRY_CAST(given.%s AS DOUBLE) %% 1 <> 0 THEN 'its %s is not whole'",
                 name, name);
    if (strcmp(column->type, "VARCHAR") == 0)
        text_add(sql, " WHEN contains(given.%s::VARCHAR, chr(0)) THEN 'its %s holds a NUL'", name,
                 name);
    if (strcmp(column->type, "TIMESTAMP") == 0) {
        text_add(sql, " WHEN ");
        add_value(sql, column, type);
        text_add(sql, " NOT BETWEEN TIMESTAMP '0001-01-01' AND TIMESTAMP '9999-12-31'"
                      " THEN 'its ts is not in the years 1 to 9999'");
    }
}

/* DuckDB guesses a CSV file's types from a sample, and would fail at the first row that differs. */
static void add_file(struct text *sql, const char *path)
{
    const char *extension = path_extension(path);
    if (strcasecmp(extension, ".parquet") == 0)
        text_add(sql, "FROM read_parquet(");
    else
        text_add(sql, "FROM read_csv(");
    text_add_string(sql, path);
    text_add(sql, ", union_by_name := true%s)",
             strcasecmp(extension, ".parquet") == 0 ? "" : ", header := true, all_varchar := true");
}

static enum status check_columns(const struct source_spec *spec, const struct column_list *found,
                                 struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(wanted_columns); i++)
        if (wanted_columns[i].required && !find_type(found, wanted_columns[i].name)) {
            error_format(error, STATUS_INVALID, "'%s' has no column %s", spec->url,
                         wanted_columns[i].name);
            error_hint(error, "Detections need frame, ts, track_id and label.");
            return STATUS_INVALID;
        }
    for (size_t i = 0; !spec->position && i < found->names.count; i++) {
        bool known = false;
        for (size_t j = 0; j < COUNT_OF(wanted_columns); j++)
            known |= strcasecmp(wanted_columns[j].name, found->names.items[i]) == 0;
        if (!known)
            monitor_warn(&spec->monitor, WARNING_NOTICE,
                         "the column %s of '%s' is left out: detections have no such column",
                         found->names.items[i], spec->url);
    }
    return STATUS_OK;
}

/* The wanted columns, then `fault`, which is NULL for a sound row, and the row as it was. */
static char *write_typed(const struct source_spec *spec, const struct column_list *found)
{
    struct text sql = {0};
    text_add(&sql, "SELECT ");
    for (const struct wanted_column *column = wanted_columns;
         column < wanted_columns + COUNT_OF(wanted_columns); column++) {
        const char *type = find_type(found, column->name);
        if (type)
            add_value(&sql, column, type);
        else if (column->not_null)
            text_add_string(&sql, spec->name);
        else
            text_add(&sql, "NULL::%s", column->type);
        text_add(&sql, " AS %s, ", column->name);
    }
    text_add(&sql, "CASE");
    for (size_t i = 0; i < COUNT_OF(wanted_columns); i++) {
        const char *type = find_type(found, wanted_columns[i].name);
        if (type)
            add_checks(&sql, &wanted_columns[i], type);
    }
    text_add(&sql, " END AS fault, struct_pack(*COLUMNS(given.*)) AS original ");
    add_file(&sql, spec->url);
    text_add(&sql, " AS given");
    return text_take(&sql);
}

enum status detections_describe(const struct source_spec *spec, struct db_worker *worker,
                                char **typed, struct error *error)
{
    struct text file = {0};
    struct column_list found = {0};
    add_file(&file, spec->url);
    enum status status = columns_describe(worker, file.failed ? NULL : file.bytes, &found, error);
    if (status == STATUS_SQL || status == STATUS_IO || status == STATUS_INVALID)
        error_format(error, status, "cannot read detections from '%s': %.*s", spec->url,
                     (int)strcspn(error->message, "\n"), error->message);
    if (!status)
        status = check_columns(spec, &found, error);
    *typed = status ? NULL : write_typed(spec, &found);
    if (!status && !*typed)
        status = error_no_memory(error);
    columns_free(&found);
    text_free(&file);
    return status;
}

static enum status is_in_order(const char *typed, struct db_worker *worker, bool *ordered,
                               struct error *error)
{
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(worker, &rows, error,
                       "SELECT 1 FROM (SELECT ts < lag(ts) OVER () AS falls FROM (%s) "
                       "WHERE fault IS NULL) WHERE falls OR "
                       "NOT current_setting('preserve_insertion_order') LIMIT 1",
                       typed);
    *ordered = rows.count == 0;
    db_rows_free(&rows);
    return status;
}

enum status detections_plan(const char *typed, struct db_worker *worker, struct detections_sql *sql,
                            struct error *error)
{
    bool ordered = false;
    if (is_in_order(typed, worker, &ordered, error))
        return error->status;
    sql->rows = path_format("SELECT * EXCLUDE (fault, original) FROM (%s) WHERE fault IS NULL%s",
                            typed, ordered ? "" : " ORDER BY ts");
    /* mode() would settle a tie between labels by the order in which threads happen to finish. */
    sql->tracks = path_format(
        "SELECT camera, track_id, arg_max(label, (n, label)), min(start_ts), max(end_ts), "
        "min(first_frame), max(last_frame), sum(n)::BIGINT, round(sum(total) / sum(known), 4), "
        "max(end_ts) AS closed FROM ("
        "SELECT camera, track_id, label, min(ts) AS start_ts, max(ts) AS end_ts, "
        "min(frame) AS first_frame, max(frame) AS last_frame, count(*) AS n, "
        "sum(confidence) AS total, count(confidence) AS known "
        "FROM (%s) WHERE fault IS NULL AND track_id >= 0 GROUP BY ALL"
        ") GROUP BY ALL ORDER BY closed, camera, track_id",
        typed);
    sql->rejects =
        path_format("SELECT fault, original::VARCHAR FROM (%s) WHERE fault IS NOT NULL", typed);
    return sql->rows && sql->tracks && sql->rejects ? STATUS_OK : error_no_memory(error);
}

void detections_sql_free(struct detections_sql *sql)
{
    free(sql->rows);
    free(sql->tracks);
    free(sql->rejects);
}
