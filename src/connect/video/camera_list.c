#include "connect/video/camera_list.h"

#include "base/files.h"
#include "base/text.h"
#include "connect/video/columns.h"
#include "db/json_value.h"
#include "sql/video_rows.h"
#include "vision/video/path_list.h"

#include <stdlib.h>
#include <strings.h>

static enum status check_extra_names(const struct db_schema *schema,
                                     const struct kept_attributes *kept, struct error *error)
{
    if (db_schema_find(schema, "url") < 0) {
        error_format(error, STATUS_INVALID, "the query of a source needs a column named url");
        error_hint(error, "For example: FROM (SELECT path AS url, name AS camera FROM cameras)");
        return STATUS_INVALID;
    }
    for (size_t i = 0; i < object_shape.count; i++)
        if (object_shape.columns[i] != COLUMN_CAMERA &&
            db_schema_find(schema, object_shape.fields[i].name) >= 0)
            return error_set(error, STATUS_INVALID,
                             "the query's column %s needs another name: detections have one",
                             object_shape.fields[i].name);
    for (size_t i = 0; i < kept->in_rows; i++)
        if (db_schema_find(schema, kept->columns.names[i]) >= 0)
            return error_set(error, STATUS_INVALID,
                             "the query's column %s needs another name: it is an attribute",
                             kept->columns.names[i]);
    return STATUS_OK;
}

/* The last part of the path that has no wildcard, without a file's extension. */
static char *name_after(const char *url)
{
    char *path = strdup(url);
    if (!path)
        return NULL;
    bool is_folder = path_is_folder(path);
    size_t length = strlen(path);
    while (length > 1 && (path[length - 1] == '/' || path_has_wildcard(path_name(path))) &&
           !path_is_file(path)) {
        path[--length] = '\0';
        is_folder = true;
    }
    const char *name = path_name(path);
    char *camera = strndup(name, is_folder ? strlen(name) : (size_t)(path_extension(path) - name));
    free(path);
    return camera;
}

static char *text_at(const struct db_batch *batch, size_t column, size_t row)
{
    struct db_vector *vector = db_batch_column(batch, column);
    struct db_text text =
        db_vector_is_null(vector, row) ? (struct db_text){"", 0} : db_vector_text(vector, row);
    return strndup(text.bytes, text.length);
}

/* Takes `url`. */
static char *anchor(char *url, const char *folder)
{
    if (!url || !*url || *url == '/' || *url == '~' || strstr(url, "://"))
        return url;
    char *anchored = path_format("%s/%s", folder, url);
    free(url);
    return anchored;
}

/* The address is not shown, and names no camera: it may hold a password. */
static enum status check_address(const struct camera_list *list, size_t row, bool named,
                                 struct error *error)
{
    if (!strstr(list->urls.items[row], "://") || (named && list->own_options))
        return STATUS_OK;
    if (!list->own_options)
        return error_set(error, STATUS_INVALID,
                         "the url in row %zu of the source's query is an address, but the source "
                         "is of recordings, which must be local files",
                         row + 1);
    error_format(error, STATUS_INVALID, "the query of live cameras needs a column named camera");
    error_hint(error, "For example: FROM (SELECT url, id AS camera FROM cameras)");
    return STATUS_INVALID;
}

static enum status add_row(struct camera_list *list, size_t row, struct error *error)
{
    struct db_vector *rows = db_batch_column(list->extras.batches[0], list->extra_count + 2);
    char *text = NULL;
    if (json_made_strict(db_vector_text(rows, row), &text, error))
        return error->status;
    json_t *cells = json_loads(text, 0, NULL);
    cells = cells ? cells : json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    free(text);
    if (json_array_append_new(list->rows, cells) == 0)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "row %zu of the source's query has a value that JSON cannot hold", row + 1);
}

/* The url, the name and the whole row are the batch's last three columns. */
static enum status add_camera(struct camera_list *list, size_t row, bool named, struct error *error)
{
    const struct db_batch *batch = list->extras.batches[0];
    if (!text_list_take(&list->urls, anchor(text_at(batch, list->extra_count, row), list->folder)))
        return error_no_memory(error);
    const char *url = list->urls.items[row];
    if (check_address(list, row, named, error) || add_row(list, row, error))
        return error->status;
    char *name = named ? text_at(batch, list->extra_count + 1, row) : name_after(url);
    if (!name)
        return error_no_memory(error);
    bool repeated = text_list_contains(&list->names, name);
    if (!text_list_take(&list->names, name))
        return error_no_memory(error);
    if (!*url || !*name)
        return error_set(error, STATUS_INVALID, "row %zu of the source's query has no %s", row + 1,
                         *url ? "camera" : "url");
    if (!repeated)
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "two cameras of the source are both named '%s'", name);
    error_hint(error, "Give the query a column named camera, with another value in each row.");
    return STATUS_INVALID;
}

static enum status read_rows(const char *query, const char *kept, bool named,
                             struct db_worker *worker, struct camera_list *list,
                             struct error *error)
{
    struct db_rows rows = {0};
    list->rows = json_array();
    enum status status =
        db_worker_runf(worker, &rows, error,
                       "SELECT %s url::VARCHAR, %s::VARCHAR, to_json(sightline_row)::VARCHAR "
                       "FROM (%s\n) sightline_row LIMIT %d",
                       kept, named ? "camera" : "NULL", query, MAX_CAMERAS + 1);
    if (!status && rows.count == 0)
        status = error_set(error, STATUS_INVALID, "the source's query gives no cameras");
    if (!status && rows.count > MAX_CAMERAS)
        status = error_set(error, STATUS_LIMIT, "a source has at most %d cameras", MAX_CAMERAS);
    for (size_t i = 0; !status && i < rows.batch_count; i++)
        if (!db_rows_copy(&list->extras, rows.batches[i], NULL, db_batch_size(rows.batches[i])))
            status = error_no_memory(error);
    for (size_t row = 0; !status && row < rows.count; row++)
        status = add_camera(list, row, named, error);
    db_rows_free(&rows);
    return status;
}

bool camera_list_keeps(const struct camera_list *list, const char *column)
{
    return strcasecmp(column, "url") != 0 && strcasecmp(column, "camera") != 0 &&
           !(list->own_options && option_find(list->own_options, column));
}

static enum status read_query(const char *query, struct db_worker *worker, struct camera_list *list,
                              struct text *columns, struct error *error)
{
    struct db_schema schema = {0};
    struct column_list described = {0};
    struct text kept = {0};
    text_add(&kept, "%s", "");
    enum status status = db_worker_describe(worker, query, &schema, error);
    if (!status)
        status = check_extra_names(&schema, list->attributes, error);
    if (!status)
        status = columns_describe(worker, query, &described, error);
    for (size_t i = 0; !status && i < described.names.count; i++) {
        const char *name = described.names.items[i];
        if (!camera_list_keeps(list, name))
            continue;
        text_add_name(&kept, name);
        text_add(&kept, ", ");
        text_add(columns, ", ");
        text_add_name(columns, name);
        text_add(columns, " %s", described.types.items[i]);
        list->extra_count++;
    }
    if (!status && kept.failed)
        status = error_no_memory(error);
    if (!status)
        status = read_rows(query, kept.bytes, db_schema_find(&schema, "camera") >= 0, worker, list,
                           error);
    text_free(&kept);
    columns_free(&described);
    db_schema_free(&schema);
    return status;
}

enum status camera_list_read(const struct source_spec *spec, struct db_worker *worker,
                             struct camera_list *list, struct error *error)
{
    struct text columns = {0};
    text_add(&columns, "%s", list->attributes->row_columns);
    enum status status = STATUS_OK;
    if (spec->query)
        status = read_query(spec->query, worker, list, &columns, error);
    else if (!text_list_add(&list->names, spec->name) || !text_list_add(&list->urls, spec->url))
        status = error_no_memory(error);
    list->columns = text_take(&columns);
    return status || list->columns ? status : error_no_memory(error);
}

void camera_list_free(struct camera_list *list)
{
    text_list_free(&list->names);
    text_list_free(&list->urls);
    db_rows_free(&list->extras);
    json_decref(list->rows);
    free(list->columns);
}
