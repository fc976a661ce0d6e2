#include "base/array.h"
#include "db/json_value.h"
#include "engine/engine.h"
#include "engine/features.h"
#include "geo/geojson.h"
#include "remote/remote.h"
#include "sql/parameters.h"
#include "stream/run/execution.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert((int)SIGHTLINE_KIND_GEOMETRY == (int)KIND_GEOMETRY, "kinds are cast");

struct column {
    char *name;
    char *type; /* NULL until it is asked for */
    enum db_kind kind;
    char *text; /* the last text or JSON that was asked for */
    size_t capacity;
    size_t length; /* of the last value that was asked for */
};

struct sightline_result {
    struct sightline *db;
    struct remote *remote;   /* the handle's, which then has the statement and its rows */
    struct rewritten filled; /* the statement with its parameters, if it has any */
    struct execution *execution;
    struct db_query *query; /* NULL if it has no columns */
    struct column *columns;
    size_t column_count;
    size_t row_bytes; /* the sum of their lengths */
    size_t batch_rows;
    size_t rows_taken; /* of the batch; the present row is the last of them */
    struct result_features features;
};

static enum status describe_columns(struct sightline_result *result, struct error *error)
{
    result->query = execution_query(result->execution);
    if (!result->query)
        return STATUS_OK;
    size_t count = db_query_column_count(result->query);
    result->columns = calloc(count, sizeof *result->columns);
    if (!result->columns)
        return error_no_memory(error);
    result->column_count = count;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++) {
        struct column *column = &result->columns[i];
        column->name = strdup(db_query_column_name(result->query, i));
        status = column->name ? db_query_column_kind(result->query, i, &column->kind, error)
                              : error_no_memory(error);
    }
    return status;
}

static enum status drop_rows(struct execution *execution, struct error *error)
{
    size_t rows = 1;
    enum status status = STATUS_OK;
    while (rows > 0)
        status = execution_fetch(execution, &rows, error);
    return status;
}

static enum status start_remotely(struct sightline_result *result, const char *sql, size_t length,
                                  const struct parameter *parameters, size_t count, bool keeps_rows,
                                  struct error *error)
{
    result->db->result = result;
    enum status status = remote_start(result->remote, sql, length, parameters, count, error);
    for (bool has_row = !keeps_rows; !status && has_row;)
        status = remote_next(result->remote, &has_row, error);
    size_t columns = status ? 0 : remote_column_count(result->remote);
    result->columns = calloc(columns + 1, sizeof *result->columns);
    if (!result->columns)
        return error_no_memory(error);
    result->column_count = columns;
    for (size_t i = 0; !status && i < columns; i++) {
        struct remote_column about = remote_column(result->remote, i);
        result->columns[i] = (struct column){
            .name = strdup(about.name), .type = strdup(about.type), .kind = about.kind};
        if (!result->columns[i].name || !result->columns[i].type)
            status = error_no_memory(error);
    }
    return status;
}

/* NULL when out of memory. */
static struct parameter *copy_parameters(const struct sightline_parameter *given, size_t count)
{
    struct parameter *parameters = calloc(count + 1, sizeof *parameters);
    for (size_t i = 0; parameters && i < count; i++)
        parameters[i] = (struct parameter){given[i].name, (enum db_kind)given[i].kind,
                                           given[i].text, given[i].length};
    return parameters;
}

/* Puts the error in the user's terms. */
static enum status explain(const struct sightline_result *result, enum status status,
                           struct error *error)
{
    if (status && result->filled.sql)
        parameters_map_error(&result->filled, error);
    return governor_explain(result->db, status, error);
}

static enum status start(struct sightline_result *result, const char *sql, size_t length,
                         bool keeps_rows, struct error *error)
{
    struct sightline *db = result->db;
    const struct rewritten *filled = &result->filled;
    pthread_mutex_lock(&db->governed.in_use);
    db->result = result;
    enum status status = governor_watch(db, error);
    if (!status)
        status = execution_start(&db->runtime, filled->sql ? filled->sql : sql,
                                 filled->sql ? filled->length : length, &result->execution, error);
    if (!status)
        status = keeps_rows ? describe_columns(result, error) : drop_rows(result->execution, error);
    if (status || !result->query)
        governor_release(db);
    pthread_mutex_unlock(&db->governed.in_use);
    return explain(result, status, error);
}

enum sightline_status sightline_query(struct sightline *db, const char *sql, size_t length,
                                      struct sightline_result **result,
                                      struct sightline_error *error)
{
    return sightline_query_with(db, sql, length, NULL, 0, result, error);
}

enum sightline_status sightline_query_with(struct sightline *db, const char *sql, size_t length,
                                           const struct sightline_parameter *parameters,
                                           size_t count, struct sightline_result **result,
                                           struct sightline_error *error)
{
    struct error failure;
    if (result)
        *result = NULL;
    enum status status = engine_begin(db, &failure);
    if (status)
        return engine_report(status, &failure, error);
    struct sightline_result *started = calloc(1, sizeof *started);
    if (!started)
        return engine_report(error_no_memory(&failure), &failure, error);
    started->db = db;
    started->remote = db->remote;
    struct parameter *copies = copy_parameters(parameters, count);
    if (!copies)
        status = error_no_memory(&failure);
    else if (db->remote)
        status = start_remotely(started, sql, length, copies, count, result != NULL, &failure);
    else
        status = parameters_fill(sql, length, copies, count, &started->filled, &failure);
    free(copies);
    if (!status && !db->remote)
        status = start(started, sql, length, result != NULL, &failure);
    if (status || !result)
        sightline_result_free(started);
    else
        *result = started;
    return engine_report(status, &failure, error);
}

void engine_abandon_result(struct sightline *db)
{
    execution_abandon(db->result->execution);
}

void sightline_result_free(struct sightline_result *result)
{
    if (!result)
        return;
    if (result->remote)
        remote_end(result->remote);
    governor_release(result->db);
    execution_free(result->execution);
    for (size_t i = 0; i < result->column_count; i++) {
        free(result->columns[i].name);
        free(result->columns[i].type);
        free(result->columns[i].text);
    }
    free(result->columns);
    result_features_free(&result->features);
    rewritten_free(&result->filled);
    result->db->result = NULL;
    free(result);
}

struct result_features *result_features(struct sightline_result *result)
{
    return &result->features;
}

size_t sightline_column_count(const struct sightline_result *result)
{
    return result->column_count;
}

const char *sightline_column_name(const struct sightline_result *result, size_t column)
{
    return column < result->column_count ? result->columns[column].name : NULL;
}

enum sightline_kind sightline_column_kind(const struct sightline_result *result, size_t column)
{
    if (column >= result->column_count || result->columns[column].kind == KIND_VARIANT)
        return SIGHTLINE_KIND_OTHER;
    return (enum sightline_kind)result->columns[column].kind;
}

const char *sightline_column_type(const struct sightline_result *result, size_t column)
{
    struct error ignored;
    if (column >= result->column_count)
        return NULL;
    if (!result->columns[column].type)
        db_query_column_type(result->query, column, &result->columns[column].type, &ignored);
    return result->columns[column].type;
}

static enum status fetch(struct sightline_result *result, struct error *error)
{
    struct sightline *db = result->db;
    pthread_mutex_lock(&db->governed.in_use);
    result->rows_taken = 0;
    enum status status = execution_fetch(result->execution, &result->batch_rows, error);
    result->query = execution_query(result->execution);
    if (result->batch_rows == 0)
        governor_release(db);
    pthread_mutex_unlock(&db->governed.in_use);
    return explain(result, status, error);
}

enum sightline_status sightline_next(struct sightline_result *result, bool *has_row,
                                     struct sightline_error *error)
{
    struct error failure;
    if (result->remote)
        return engine_report(remote_next(result->remote, has_row, &failure), &failure, error);
    enum status status = STATUS_OK;
    if (result->rows_taken == result->batch_rows || result->db->governed.breach)
        status = fetch(result, &failure);
    *has_row = result->rows_taken < result->batch_rows;
    result->rows_taken += *has_row;
    return engine_report(status, &failure, error);
}

bool sightline_is_live(const struct sightline_result *result)
{
    return result->remote ? remote_is_live(result->remote) : execution_is_live(result->execution);
}

size_t sightline_rows_ready(const struct sightline_result *result)
{
    return result->remote ? remote_rows_ready(result->remote)
                          : result->batch_rows - result->rows_taken;
}

bool sightline_is_null(const struct sightline_result *result, size_t column)
{
    if (result->remote)
        return remote_is_null(result->remote, column);
    return column >= result->column_count || result->rows_taken == 0 ||
           db_query_is_null(result->query, column, result->rows_taken - 1);
}

/* One value in DuckDB can fill any number of columns, and each is copied on its way out. */
static enum status check_row_size(struct sightline_result *result, size_t column, size_t length,
                                  struct error *error)
{
    const int copies = 4;
    size_t most = (size_t)result->db->governed.allowance / copies;
    result->row_bytes += length - result->columns[column].length;
    result->columns[column].length = length;
    if (!most || result->row_bytes <= most)
        return STATUS_OK;
    error_format(error, STATUS_LIMIT, "a row of the result is over %zu MiB", most >> 20);
    error_hint(error, "a row may take an eighth of the setting memory_limit");
    return STATUS_LIMIT;
}

static enum status read_value(struct sightline_result *result, size_t column, enum db_form form,
                              struct db_value *value, struct error *error)
{
    if (column >= result->column_count)
        return error_set(error, STATUS_INVALID, "the result has no column %zu", column);
    if (result->remote ? !remote_is_on_row(result->remote) : result->rows_taken == 0)
        return error_set(error, STATUS_INVALID, "the result is not on a row");
    if (result->remote)
        return remote_value(result->remote, column, form, value, error);
    pthread_mutex_lock(&result->db->governed.in_use); /* so that converting it is charged */
    enum status status =
        db_query_value(result->query, column, result->rows_taken - 1, form, value, error);
    pthread_mutex_unlock(&result->db->governed.in_use);
    if (status)
        return governor_explain(result->db, status, error);
    bool is_text = !value->is_null && form != FORM_INT64 && form != FORM_DOUBLE;
    return check_row_size(result, column, is_text ? value->text.length : 0, error);
}

static enum status keep_text(struct column *column, struct db_text text, struct error *error)
{
    if (!ARRAY_RESERVE(column->text, column->capacity, text.length + 1))
        return error_no_memory(error);
    memcpy(column->text, text.bytes, text.length);
    column->text[text.length] = '\0';
    return STATUS_OK;
}

enum sightline_status sightline_get_text(struct sightline_result *result, size_t column,
                                         const char **text, size_t *length,
                                         struct sightline_error *error)
{
    struct error failure;
    struct db_value value = {0};
    enum status status = read_value(result, column, FORM_TEXT, &value, &failure);
    if (!status && !value.is_null)
        status = keep_text(&result->columns[column], value.text, &failure);
    *text = status || value.is_null ? NULL : result->columns[column].text;
    if (length)
        *length = *text ? value.text.length : 0;
    return engine_report(status, &failure, error);
}

static enum status keep_json(struct column *column, struct db_text text, struct error *error)
{
    struct text shape = {0};
    char *json = NULL;
    enum status status =
        column->kind == KIND_GEOMETRY
            ? geojson_from_wkb(text.bytes, text.length, GEOJSON_STANDARD, &shape, error)
            : json_made_strict(text, &json, error);
    if (!status && !json)
        json = text_take(&shape);
    text_free(&shape);
    if (status)
        return status;
    free(column->text);
    column->text = json;
    column->capacity = strlen(json) + 1;
    return STATUS_OK;
}

enum sightline_status sightline_get_json(struct sightline_result *result, size_t column,
                                         const char **json, struct sightline_error *error)
{
    struct error failure;
    struct db_value value = {0};
    enum status status = read_value(result, column, FORM_JSON, &value, &failure);
    if (!status && !value.is_null)
        status = result->remote ? keep_text(&result->columns[column], value.text, &failure)
                                : keep_json(&result->columns[column], value.text, &failure);
    if (status)
        *json = NULL;
    else
        *json = value.is_null ? "null" : result->columns[column].text;
    return engine_report(status, &failure, error);
}

enum sightline_status sightline_get_blob(struct sightline_result *result, size_t column,
                                         const void **bytes, size_t *length,
                                         struct sightline_error *error)
{
    struct error failure;
    struct db_value value = {0};
    enum status status = read_value(result, column, FORM_BLOB, &value, &failure);
    if (!status && value.is_null && !sightline_is_null(result, column))
        status = error_set(&failure, STATUS_INVALID, "the value of %s cannot be read as bytes",
                           sightline_column_name(result, column));
    *bytes = status || value.is_null ? NULL : value.text.bytes;
    *length = *bytes ? value.text.length : 0;
    return engine_report(status, &failure, error);
}

static enum sightline_status read_number(struct sightline_result *result, size_t column,
                                         enum db_form form, struct db_value *value,
                                         struct sightline_error *error)
{
    struct error failure;
    enum status status = read_value(result, column, form, value, &failure);
    if (!status && value->is_null)
        status = error_set(
            &failure, STATUS_INVALID, "the value of %s %s", sightline_column_name(result, column),
            sightline_is_null(result, column) ? "is NULL" : "cannot be read as that type");
    return engine_report(status, &failure, error);
}

enum sightline_status sightline_get_int64(struct sightline_result *result, size_t column,
                                          int64_t *value, struct sightline_error *error)
{
    struct db_value read = {0};
    enum sightline_status status = read_number(result, column, FORM_INT64, &read, error);
    *value = read.integer;
    return status;
}

enum sightline_status sightline_get_double(struct sightline_result *result, size_t column,
                                           double *value, struct sightline_error *error)
{
    struct db_value read = {0};
    enum sightline_status status = read_number(result, column, FORM_DOUBLE, &read, error);
    *value = read.number;
    return status;
}
