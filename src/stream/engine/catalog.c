/* The definitions of sources, views, sinks and rules, each a JSON object in the table `objects`. */
#include "base/array.h"
#include "base/files.h"
#include "base/seal.h"
#include "base/text.h"
#include "stream/engine/shedder.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#define OBJECTS STORE_SCHEMA ".objects"

static const char *const kinds[] = {[OBJECT_SOURCE] = "source",
                                    [OBJECT_VIEW] = "view",
                                    [OBJECT_SINK] = "sink",
                                    [OBJECT_CHANGES] = "changes",
                                    [OBJECT_RULE] = "rule"};

static enum status open_store(struct streams *streams, bool create, struct error *error)
{
    struct engine *engine = streams->engine;
    char *schema = NULL;
    enum status status = db_our_schema(streams->db, &schema, error);
    if (!status && create) {
        status =
            db_worker_runf(engine->writer, NULL, error,
                           "BEGIN; CREATE SCHEMA IF NOT EXISTS %s;"
                           "CREATE TABLE IF NOT EXISTS %s.format AS SELECT %d AS version;"
                           "CREATE TABLE IF NOT EXISTS %s.rejected (source VARCHAR, reason "
                           "VARCHAR, \"row\" VARCHAR, place VARCHAR);"
                           "CREATE SCHEMA IF NOT EXISTS " STORE_SCHEMA ";"
                           "CREATE TABLE IF NOT EXISTS " OBJECTS " (id BIGINT, definition VARCHAR);"
                           "CREATE TABLE IF NOT EXISTS " STORE_SCHEMA
                           ".progress (id BIGINT, serial BIGINT, next_id BIGINT, first_id BIGINT,"
                           " watermark BIGINT, greatest BIGINT, rejected BIGINT, leaps BIGINT, "
                           "leap_start BIGINT, shed BIGINT, position VARCHAR);"
                           "COMMIT",
                           schema, schema, DB_FORMAT_VERSION, schema);
        struct error ignored;
        if (status)
            db_worker_run(engine->writer, "ROLLBACK", NULL, NULL, &ignored);
    }
    /* So that a later SET GLOBAL cannot change what a view means halfway. */
    struct db_worker *workers[] = {engine->compute, engine->writer};
    for (size_t i = 0; !status && i < COUNT_OF(workers); i++)
        status = db_worker_run(workers[i], "SET SESSION TimeZone = 'UTC'", NULL, NULL, error);
    if (!status)
        status = progress_open(engine, error);
    engine->rejected_table = status ? NULL : path_format("%s.rejected", schema);
    free(schema);
    return status || engine->rejected_table ? status : error_no_memory(error);
}

enum status catalog_ensure(struct streams *streams, struct error *error)
{
    if (streams->engine->read_only)
        return error_set(error, STATUS_IO, "the database is read-only");
    return streams->engine->rejected_table ? STATUS_OK : open_store(streams, true, error);
}

static json_t *view_to_json(const struct relation *view)
{
    const struct view_state *state = view->view;
    json_t *operators = json_array();
    json_t *cursors = json_array();
    json_t *inputs = json_array();
    int failed = 0;
    for (size_t i = 0; i < state->operator_count; i++) {
        const struct operator_record *record = &state->operators[i];
        failed |= json_array_append_new(operators, json_pack("[III]", (json_int_t)record->id,
                                                             (json_int_t)record->key,
                                                             (json_int_t)record->states));
    }
    for (size_t i = 0; i < state->input_count; i++) {
        failed |= json_array_append_new(inputs, json_integer(state->input_ids[i]));
        if (view->failure)
            failed |= json_array_append_new(cursors, json_integer(state->cursors[i].from_id));
    }
    json_t *json = json_pack("{so so so sI sb sI so?}", "operators", operators, "inputs", inputs,
                             "cursors", cursors, "layout", (json_int_t)state->layout, "in_place",
                             view->in_place, "time_column", (json_int_t)view->time_column,
                             "failure", view->failure ? json_string(view->failure) : NULL);
    if (view->definition.is_sketch)
        failed |= json_object_set_new(json, "founded", json_integer(state->founded));
    if (view->refreshed_id)
        failed |= json_object_set_new(json, "refreshed_id", json_integer(view->refreshed_id));
    if (!failed && (!view->failure || json_is_string(json_object_get(json, "failure"))))
        return json;
    json_decref(json);
    return NULL;
}

/* Moves all that may have credentials into the member "sealed". False when out of memory. */
static bool seal_inputs(json_t *json)
{
    static const char *const members[] = {"text", "url", "query", "options"};
    json_t *inputs = json_object();
    bool fits = inputs != NULL;
    for (size_t i = 0; fits && i < COUNT_OF(members); i++) {
        json_t *value = json_object_get(json, members[i]);
        fits = !value || !json_object_set(inputs, members[i], value);
        json_object_del(json, members[i]);
    }
    char *text = fits ? json_dumps(inputs, JSON_COMPACT) : NULL;
    char *sealed = text ? seal_text(text) : NULL;
    fits = sealed && !json_object_set_new(json, "sealed", json_string(sealed));
    free(sealed);
    free(text);
    json_decref(inputs);
    return fits;
}

static bool unseal_inputs(json_t *json)
{
    const char *sealed = json_string_value(json_object_get(json, "sealed"));
    char *text = sealed ? unseal_text(sealed) : NULL;
    bool opened = !sealed || (text && !json_object_update_new(json, json_loads(text, 0, NULL)));
    free(text);
    return opened;
}

static char *to_json(const struct definition *definition, const struct relation *relation)
{
    json_t *options = json_array();
    int failed = 0;
    for (size_t i = 0; i < definition->options.names.count; i++)
        failed |=
            json_array_append_new(options, json_pack("[ss]", definition->options.names.items[i],
                                                     definition->options.values.items[i]));
    json_t *json = json_pack(
        "{ss ss ss* ss* sb ss* ss* sI sb so}", "kind", kinds[definition->kind], "name",
        definition->name, "text", definition->text, "columns", definition->columns, "inferred",
        definition->inferred, "url", definition->url, "query", definition->query, "parent",
        (json_int_t)definition->parent, "temporary", definition->temporary, "options", options);
    if (definition->target)
        failed |= json_object_set_new(json, "target", json_string(definition->target));
    if (definition->is_sketch)
        failed |= json_object_set_new(json, "sketch", json_true());
    if (definition->is_writers)
        failed |= json_object_set_new(json, "by_writer", json_true());
    /* A companion has its source's options. */
    if (definition->url ||
        (definition->kind == OBJECT_SOURCE && (definition->query || definition->parent)))
        failed |= !seal_inputs(json);
    if (relation && relation->view)
        failed |= json_object_set_new(json, "view", view_to_json(relation));
    char *text = failed ? NULL : json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

enum status catalog_write(struct streams *streams, const struct definition *definition,
                          const struct relation *relation, struct error *error)
{
    streams->engine->list_is_stale = true;
    char *json = to_json(definition, relation);
    struct text sql = {.failed = !json};
    text_add(&sql,
             "DELETE FROM " OBJECTS " WHERE id = %" PRId64 "; INSERT INTO " OBJECTS
             " VALUES (%" PRId64 ", ",
             definition->id, definition->id);
    text_add_string(&sql, json ? json : "");
    text_add(&sql, ")");
    enum status status =
        db_worker_run(streams->engine->writer, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    free(json);
    return status;
}

static enum status damaged(int64_t id, struct error *error)
{
    return error_set(error, STATUS_INVALID,
                     "the database's entry %" PRId64 " in " OBJECTS " is damaged", id);
}

static json_t *json_at(const struct db_batch *batch, size_t row)
{
    struct db_vector *column = db_batch_column(batch, 1);
    struct db_text text =
        db_vector_is_null(column, row) ? (struct db_text){"", 0} : db_vector_text(column, row);
    return json_loadb(text.bytes, text.length, 0, NULL);
}

static int64_t whole_at(const json_t *list, size_t index)
{
    return json_integer_value(json_array_get(list, index));
}

static enum status view_from_json(struct relation *view, const json_t *json, struct error *error)
{
    struct view_state *state = view->view;
    json_t *operators = json_object_get(json, "operators");
    json_t *inputs = json_object_get(json, "inputs");
    const char *failure = json_string_value(json_object_get(json, "failure"));
    if (!operators || !inputs)
        return damaged(view->definition.id, error);
    free(view->failure);
    view->failure = failure ? strdup(failure) : NULL;
    if (!view_size_records(state, json_array_size(operators), json_array_size(inputs)) ||
        (failure && !view->failure))
        return error_no_memory(error);
    for (size_t i = 0; i < state->operator_count; i++) {
        json_t *record = json_array_get(operators, i);
        state->operators[i] = (struct operator_record){
            whole_at(record, 0), (uint64_t)whole_at(record, 1), (uint32_t)whole_at(record, 2)};
    }
    for (size_t i = 0; i < state->input_count; i++) {
        state->input_ids[i] = whole_at(inputs, i);
        state->cursors[i].from_id = whole_at(json_object_get(json, "cursors"), i);
    }
    state->layout = (uint64_t)json_integer_value(json_object_get(json, "layout"));
    state->founded = json_integer_value(json_object_get(json, "founded"));
    view->refreshed_id = json_integer_value(json_object_get(json, "refreshed_id"));
    view->in_place = json_is_true(json_object_get(json, "in_place"));
    view->time_column = (ptrdiff_t)json_integer_value(json_object_get(json, "time_column"));
    return STATUS_OK;
}

enum status catalog_read_view(struct streams *streams, struct relation *view, struct error *error)
{
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(streams->engine->writer, &rows, error,
                       "FROM " OBJECTS " WHERE id = %" PRId64, view->definition.id);
    json_t *json = !status && rows.count ? json_at(rows.batches[0], 0) : NULL;
    if (!status)
        status = view_from_json(view, json_object_get(json, "view"), error);
    json_decref(json);
    db_rows_free(&rows);
    return status;
}

/* The strings are borrowed from `json`, and only the options are the caller's to free. */
static bool definition_from_json(json_t *json, struct definition *definition)
{
    const char *kind = "";
    json_int_t parent = 0;
    int inferred = 0;
    int temporary = 0;
    json_t *options = NULL;
    bool whole =
        unseal_inputs(json) &&
        json_unpack(json, "{ss ss s?s s?s sb s?s s?s sI sb so}", "kind", &kind, "name",
                    &definition->name, "text", &definition->text, "columns", &definition->columns,
                    "inferred", &inferred, "url", &definition->url, "query", &definition->query,
                    "parent", &parent, "temporary", &temporary, "options", &options) == 0;
    definition->target = (char *)json_string_value(json_object_get(json, "target"));
    definition->is_sketch = json_is_true(json_object_get(json, "sketch"));
    definition->is_writers = json_is_true(json_object_get(json, "by_writer"));
    definition->parent = parent;
    definition->inferred = inferred;
    definition->temporary = temporary;
    for (size_t i = 0; whole && i < json_array_size(options); i++) {
        const char *name = NULL;
        const char *value = NULL;
        whole = json_unpack(json_array_get(options, i), "[ss]", &name, &value) == 0 &&
                text_list_add(&definition->options.names, name) &&
                text_list_add(&definition->options.values, value);
    }
    for (size_t i = 0; whole && i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i], kind) == 0) {
            definition->kind = (enum object_kind)i;
            return true;
        }
    return false;
}

static enum status load_relation(struct streams *streams, const struct definition *definition,
                                 const json_t *json, struct error *error)
{
    struct relation *relation = NULL;
    enum status status = relation_add(streams, definition, &relation, error);
    if (!status)
        status = relation_read_columns(streams, relation, error);
    if (!status && definition->kind == OBJECT_SOURCE)
        status = source_configure(relation, error);
    if (!status && definition->kind == OBJECT_SOURCE)
        status = shedder_configure(streams, relation, false, error);
    if (!status && definition->kind == OBJECT_VIEW)
        status = view_from_json(relation, json_object_get(json, "view"), error);
    return status;
}

static enum status load_object(struct streams *streams, const struct db_batch *batch, size_t row,
                               struct error *error)
{
    struct definition definition = {.id = db_vector_int64(db_batch_column(batch, 0), row)};
    json_t *json = json_at(batch, row);
    enum status status = STATUS_OK;
    if (!definition_from_json(json, &definition))
        status = damaged(definition.id, error);
    else if (definition.kind == OBJECT_SINK)
        status = sink_add(streams, &definition, error);
    else
        status = load_relation(streams, &definition, json, error);
    text_list_free(&definition.options.names);
    text_list_free(&definition.options.values);
    json_decref(json);
    return status;
}

enum status catalog_load(struct streams *streams, struct error *error)
{
    struct db_worker *writer = streams->engine->writer;
    struct db_rows rows = {0};
    enum status status = db_worker_run(
        writer,
        "SELECT 1 FROM duckdb_tables() WHERE schema_name = '" STORE_SCHEMA
        "' AND table_name = 'objects' AND database_name = system.main.current_database()",
        NULL, &rows, error);
    bool exists = rows.count > 0;
    db_rows_free(&rows);
    if (status || !exists)
        return status;
    status = open_store(streams, false, error);
    if (!status)
        status = db_worker_run(writer, "FROM " OBJECTS " ORDER BY id", NULL, &rows, error);
    for (size_t i = 0; !status && i < rows.batch_count; i++)
        for (size_t row = 0; !status && row < db_batch_size(rows.batches[i]); row++)
            status = load_object(streams, rows.batches[i], row, error);
    db_rows_free(&rows);
    return status ? status : progress_read(streams, NULL, error);
}
