#include "connect/video/columns.h"

#include "base/files.h"

#include <stdlib.h>
#include <strings.h>

static bool add_cell(struct text_list *list, const struct db_batch *batch, size_t column,
                     size_t row)
{
    struct db_text text = db_vector_text(db_batch_column(batch, column), row);
    return text_list_take(list, strndup(text.bytes, text.length));
}

enum status columns_describe(struct db_worker *worker, const char *query, struct column_list *list,
                             struct error *error)
{
    struct db_rows rows = {0};
    enum status status = query ? db_worker_runf(worker, &rows, error, "DESCRIBE FROM (%s\n)", query)
                               : error_no_memory(error);
    for (size_t i = 0; i < rows.batch_count; i++)
        for (size_t row = 0; !status && row < db_batch_size(rows.batches[i]); row++)
            if (!add_cell(&list->names, rows.batches[i], 0, row) ||
                !add_cell(&list->types, rows.batches[i], 1, row))
                status = error_no_memory(error);
    db_rows_free(&rows);
    return status;
}

void columns_free(struct column_list *list)
{
    text_list_free(&list->names);
    text_list_free(&list->types);
}

static bool are_alike(const struct column_list *a, const struct column_list *b)
{
    bool alike = a->names.count == b->names.count;
    for (size_t i = 0; alike && i < a->names.count; i++)
        alike = strcasecmp(a->names.items[i], b->names.items[i]) == 0 &&
                strcmp(a->types.items[i], b->types.items[i]) == 0;
    return alike;
}

enum status columns_check(const struct source_spec *spec, const struct db_schema *schema,
                          const char *columns, struct db_worker *worker, struct error *error)
{
    if (spec->time_column && strcasecmp(spec->time_column, "ts") != 0)
        return error_set(error, STATUS_INVALID, "the time column of a video source is always ts");
    if (!schema)
        return STATUS_OK;
    struct column_list given = {0};
    struct column_list own = {0};
    char *query = path_format("SELECT unnest(NULL::STRUCT(%s))", columns);
    db_worker_lend(worker, 0, (struct db_loan){.schema = schema});
    enum status status = columns_describe(worker, "FROM sightline_rows(0)", &given, error);
    db_worker_lend(worker, 0, (struct db_loan){0});
    if (!status)
        status = columns_describe(worker, query, &own, error);
    if (!status && !are_alike(&given, &own)) {
        status =
            error_set(error, STATUS_INVALID, "the columns of %s must be (%s)", spec->name, columns);
        error_hint(error, "%s",
                   spec->position ? "Its query has changed its columns: change them back."
                                  : "Leave out the list of columns.");
    }
    free(query);
    columns_free(&own);
    columns_free(&given);
    return status;
}
