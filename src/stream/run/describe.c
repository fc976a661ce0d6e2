/* SHOW CREATE, DESCRIBE and EXPLAIN. */
#include "base/redact.h"
#include "base/text.h"
#include "sql/secrets.h"
#include "stream/run/request.h"

#include <stdlib.h>

static enum status show_create(const struct request *request, struct object object,
                               struct text *sql)
{
    const struct definition *definition = object.definition;
    if (definition->kind == OBJECT_SOURCE && definition->parent) {
        runtime_lock(request->runtime);
        definition = &streams_find_id(request->runtime->streams, definition->parent)->definition;
        runtime_unlock(request->runtime);
    }
    char *masked = NULL;
    enum status status = mask_secrets(definition->text, &masked, request->error);
    if (status)
        return status;
    text_add(sql, "SELECT ");
    text_add_string(sql, masked);
    text_add(sql, " AS sql");
    free(masked);
    return STATUS_OK;
}

/* As DuckDB describes a table, with the time column marked. A sink or rule has the columns that it
 * reads.
 */
static void describe(const struct request *request, struct object object, struct text *sql)
{
    runtime_lock(request->runtime);
    const struct relation *relation =
        object.relation ? object.relation
                        : streams_find_id(request->runtime->streams, object.definition->parent);
    ptrdiff_t time = relation->time_column;
    text_add(sql, "SELECT * REPLACE (CASE WHEN column_name = ");
    text_add_string(sql, time < 0 ? "" : relation->schema.columns[time].name);
    text_add(sql,
             " THEN 'time' END AS extra) FROM (DESCRIBE SELECT * EXCLUDE (" ID_COLUMN
             "%s) FROM %s)",
             relation->definition.is_sketch ? ", " SKETCH_BLOCK_COLUMN : "", relation->table);
    runtime_unlock(request->runtime);
}

/* In the columns of DuckDB's own EXPLAIN, which front ends know to print as it is. */
static enum status explain(const struct request *request, const struct relation *view,
                           struct text *sql)
{
    const struct option_def *const tables[] = {view_options, NULL};
    const struct option_list *options = &request->command->options;
    struct runtime *runtime = request->runtime;
    char *query = NULL;
    char *lines = NULL;
    enum status status =
        options_check_known(tables, options, "a materialized view", request->error);
    if (!status && !view)
        status = request_bind_query(request, &query);
    if (!status)
        status = runtime_open_streams(runtime, request->error);
    if (!status) {
        runtime_lock(runtime);
        status = request_place_in_query(request, streams_explain(runtime->streams, view, query,
                                                                 options, &lines, request->error));
        runtime_unlock(runtime);
    }
    if (!status) {
        redact_urls(lines);
        text_add(sql, "SELECT 'continuous_plan' AS explain_key, ");
        text_add_string(sql, lines);
        text_add(sql, " AS explain_value");
    }
    free(lines);
    free(query);
    return status;
}

enum status run_describe(const struct request *request, char **sql)
{
    const struct command *command = request->command;
    struct object object = {0};
    enum status status = STATUS_OK;
    if (command->noun == NOUN_ANY) {
        status = runtime_resolve(request->runtime, &command->name, &object, request->error);
        if (status || !object.definition)
            return status;
    }
    struct text text = {0};
    if (command->query.length) {
        status = explain(request, NULL, &text);
    } else {
        status = request_find(request, &object);
        if (!status && command->verb == COMMAND_EXPLAIN)
            status = explain(request, object.relation, &text);
        else if (!status && command->verb == COMMAND_SHOW_CREATE)
            status = show_create(request, object, &text);
        else if (!status)
            describe(request, object, &text);
    }
    if (!status) {
        *sql = text_take(&text);
        status = *sql ? STATUS_OK : error_no_memory(request->error);
    }
    text_free(&text);
    return status;
}
