/* CREATE SOURCE, CREATE MATERIALIZED VIEW, CREATE SINK, and what CREATE RULE shares with them. */
#include "base/files.h"
#include "db/room.h"
#include "sql/geo/geography_syntax.h"
#include "sql/lazy_columns.h"
#include "stream/backlogs.h"
#include "stream/run/catching_up.h"
#include "stream/run/idleness.h"
#include "stream/run/labels.h"
#include "stream/run/redefine.h"
#include "stream/run/sketches.h"
#include "stream/run/staging.h"
#include "stream/run/waiting.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_path(const char *url)
{
    return !strstr(url, "://") && strcmp(url, "-") != 0 && strcasecmp(url, "stdin") != 0 &&
           strcasecmp(url, "stdout") != 0;
}

/* The database may next be opened from another folder. */
static enum status anchor_path(char **path, struct error *error)
{
    char *anchored = NULL;
    enum status status = path_make_absolute(*path, &anchored, error);
    if (!status) {
        free(*path);
        *path = anchored;
    }
    return status;
}

static bool names_a_file(const char *option, const char *value)
{
    const char *suffix = strrchr(option, '_');
    const char *last_word = suffix ? suffix + 1 : option;
    if (strcmp(last_word, "attributes") == 0)
        return lazy_item_is_path(value);
    if (strcmp(option, "record") == 0) /* what is left relative is refused */
        return *value && !strstr(value, "://") && strcmp(value, "true") != 0 &&
               strcmp(value, "false") != 0;
    if (strcmp(option, "embedder") == 0 && path_is_folder(value))
        return true;
    return path_is_file(value) &&
           (strcmp(option, "model") == 0 || strcmp(option, "embedder") == 0 ||
            (suffix && strcmp(last_word, "file") == 0));
}

static enum status anchor_paths(struct definition *definition, struct error *error)
{
    const struct option_list *options = &definition->options;
    enum status status = STATUS_OK;
    if (definition->url && !*definition->url)
        return error_set(error, STATUS_INVALID, "the path or URL is empty");
    bool is_console = definition->kind != OBJECT_SOURCE && definition->url &&
                      strcasecmp(definition->url, RULE_CONSOLE_URL) == 0;
    if (definition->url && is_path(definition->url) && !is_console)
        status = anchor_path(&definition->url, error);
    for (size_t i = 0; !status && i < options->names.count; i++)
        if (names_a_file(options->names.items[i], options->values.items[i]))
            status = anchor_path(&options->values.items[i], error);
    return status;
}

enum status request_define(const struct request *request, struct definition *definition)
{
    static const enum object_kind kinds[] = {[NOUN_SOURCE] = OBJECT_SOURCE,
                                             [NOUN_VIEW] = OBJECT_VIEW,
                                             [NOUN_SINK] = OBJECT_SINK,
                                             [NOUN_RULE] = OBJECT_RULE,
                                             [NOUN_SKETCH] = OBJECT_VIEW};
    const struct command *command = request->command;
    struct definition borrowed = {.kind = kinds[command->noun],
                                  .name = command->name.name,
                                  .url = command->url,
                                  .options = command->options,
                                  .is_sketch = command->noun == NOUN_SKETCH,
                                  .is_writers = request->runtime->session->role != ROLE_ADMIN};
    if (!definition_copy(definition, &borrowed))
        return error_no_memory(request->error);
    definition->text = request_copy(request, command->whole);
    if (definition->text && definition->is_sketch)
        return sketch_write_query(request, definition->text, &definition->query);
    if (command->columns.length)
        definition->columns = request_copy(request, command->columns);
    if (!definition->text || (command->columns.length && !definition->columns))
        return error_no_memory(request->error);
    enum status status = command->columns.length
                             ? geography_drop_modifiers(definition->columns, request->error)
                             : STATUS_OK;
    if (!status && command->noun == NOUN_SOURCE)
        status =
            source_pin_model(request->runtime->session->site, &definition->options, request->error);
    if (!status)
        status = anchor_paths(definition, request->error);
    return status || !command->query.length ? status
                                            : request_bind_query(request, &definition->query);
}

/* Only an INSERT passes through a table with these rules, and then only with its own rows. */
static enum status refuse_unkept_rules(const struct request *request, bool has_input)
{
    char *rule = NULL;
    enum status status = db_select_text(
        request->runtime->session->db,
        "SELECT min(rule) FROM ("
        "SELECT database_name, table_name, constraint_type AS rule FROM duckdb_constraints() "
        "UNION ALL SELECT database_name, table_name, 'DEFAULT' FROM duckdb_columns() "
        "WHERE column_default IS NOT NULL) "
        "WHERE database_name = 'temp' AND table_name = '" STAGING_NAME "' "
        "AND ($1::BOOLEAN OR rule NOT IN ('NOT NULL', 'CHECK', 'DEFAULT'))",
        has_input ? "true" : "false", &rule, request->error);
    if (!status && *rule) {
        status = error_set(request->error, STATUS_SQL, "a source%s cannot have %s",
                           has_input ? " with FROM" : "", rule);
        request->error->position = (ptrdiff_t)request->command->columns.start;
        error_hint(request->error, "a materialized view can filter, fill in or group its rows");
    }
    free(rule);
    return status;
}

/* Spares plain columns the look at the catalog, which is slow. */
static bool may_have_rules(const struct tokens *tokens)
{
    static const char *const words[] = {"primary", "unique", "null", "check",
                                        "default", "as",     NULL};
    for (size_t i = 0; i < tokens->count; i++)
        if (token_is_any(tokens, i, words))
            return true;
    return false;
}

/* Of the columns that the user gave, or else of those that were inferred. */
static enum status find_schema(const struct request *request, const struct definition *source,
                               struct db_schema *schema)
{
    struct runtime *runtime = request->runtime;
    struct error *error = request->error;
    enum status status =
        source->inferred
            ? db_worker_runf(runtime->user, NULL, error, STAGING_CREATE " (%s)", source->columns)
            : request_run_around(request, STAGING_CREATE " (", request->command->columns, ")");
    if (!status && !source->inferred && may_have_rules(request->tokens))
        status = refuse_unkept_rules(request, source_has_input(source));
    if (!status)
        status = db_worker_describe(runtime->user, "FROM " STAGING_TABLE, schema, error);
    return staging_end(runtime, source->name, status, error);
}

static enum status open_reader(const struct request *request, struct inlet *inlet,
                               const struct definition *source, const struct db_schema *schema)
{
    struct error *error = request->error;
    enum status status =
        source_reads_stdin(source) ? inlets_check_stdin(request->runtime, error) : STATUS_OK;
    atomic_store(&inlet->link.awaited, true);
    if (!status)
        status = reader_open(&inlet->link, source, source->inferred ? NULL : schema, NULL,
                             &inlet->reader, error);
    if (!status)
        status = wait_until_open(request->runtime, inlet, error);
    if (status || !inlet_failure(inlet))
        return status;
    *error = *inlet_failure(inlet);
    return error->status;
}

static enum status open_source(const struct request *request, struct inlet *inlet,
                               struct definition *source, struct db_schema *schema)
{
    const struct option_def *const tables[] = {source_options, NULL};
    source->inferred = !source->columns;
    enum status status =
        idleness_read_option(request->runtime, source, &inlet->idle_us, request->error);
    if (!status && !source->inferred)
        status = find_schema(request, source, schema);
    if (status)
        return status;
    if (!source_has_input(source))
        return options_check_known(tables, &source->options, "a source without FROM",
                                   request->error);
    status = open_reader(request, inlet, source, schema);
    if (status || !source->inferred)
        return status;
    source->columns = strdup(reader_columns(inlet->reader));
    return source->columns ? find_schema(request, source, schema) : error_no_memory(request->error);
}

static enum time_kind time_kind_at(const struct db_schema *schema, ptrdiff_t column)
{
    return schema->columns && column >= 0 ? schema->columns[column].time_kind : TIME_NONE;
}

static enum status store_source(const struct request *request, struct inlet *inlet,
                                struct definition *source, const struct db_schema *schema)
{
    struct runtime *runtime = request->runtime;
    enum time_kind kind = time_kind_at(schema, db_schema_find(schema, source_time_column(source)));
    /* The engine says best what is wrong with a time column. */
    enum status status = kind == TIME_NONE
                             ? STATUS_OK
                             : retention_check(&source->options, kind, false, request->error);
    if (status)
        return status;
    runtime_lock(runtime);
    status = streams_create_source(runtime->streams, source,
                                   inlet->reader ? reader_companions(inlet->reader) : NULL,
                                   request->error);
    if (!status)
        inlet_enlist(runtime, inlet, streams_find_id(runtime->streams, source->id));
    idleness_reconsider(runtime->shared->idleness);
    runtime_unlock(runtime);
    return status;
}

/* A source that keeps nothing stays paused, so that the views which follow miss no row. */
static enum status start_source(const struct request *request, struct inlet *inlet)
{
    int64_t id = inlet->source->definition.id;
    inlet_adopt(request->runtime, inlet);
    inlet->deferred = !session_is_first(request->runtime->session) && inlet->reader &&
                      inlet->source->keeps_nothing;
    if (inlet->deferred)
        request->runtime->shared->has_deferred = true;
    atomic_store(&inlet->link.awaited, false);
    if (!inlet->reader || inlet->source->keeps_nothing)
        return STATUS_OK;
    enum status status = start_and_wait(request->runtime, inlet, request->error);
    if (!status && inlet_failure(inlet)) {
        *request->error = *inlet_failure(inlet);
        status = request->error->status;
    }
    struct relation *source = status ? streams_find_id(request->runtime->streams, id) : NULL;
    if (source)
        drop_new_source(request->runtime, source);
    return status;
}

static enum status create_source(const struct request *request, struct definition *source)
{
    struct inlet *inlet = inlet_new(request->runtime);
    if (!inlet)
        return error_no_memory(request->error);
    struct db_schema schema = {0};
    enum status status = open_source(request, inlet, source, &schema);
    if (!status)
        status = store_source(request, inlet, source, &schema);
    db_schema_free(&schema);
    if (!status)
        return start_source(request, inlet);
    inlet_free(request->runtime, inlet);
    return status;
}

static enum status check_retention(const struct relation *view, struct error *error)
{
    enum time_kind kind = time_kind_at(&view->schema, view->time_column);
    return retention_check(&view->definition.options, kind, view->in_place, error);
}

static enum status create_view(const struct request *request, struct definition *view)
{
    struct runtime *runtime = request->runtime;
    struct error *error = request->error;
    enum status status = check_view_options(view, error);
    if (status)
        return status;
    runtime_lock(runtime);
    status = request_place_in_query(request, streams_create_view(runtime->streams, view, error));
    /* Only its plan tells whether a view has a time, and so what retention can mean for it. */
    if (!status && check_retention(streams_find_id(runtime->streams, view->id), error)) {
        struct error ignored;
        status = error->status;
        streams_drop(runtime->streams, &view->id, 1, &ignored);
    }
    idleness_reconsider(runtime->shared->idleness);
    runtime_unlock(runtime);
    return status ? status : finish_new_view(runtime, view->id, error);
}

enum status request_find_input(const struct request *request, struct relation **input)
{
    const struct qualified_name *name = &request->command->input;
    if (name->schema && strcasecmp(name->schema, "sightline") == 0 &&
        strcasecmp(name->name, "rejected") == 0) {
        error_format(
            request->error, STATUS_SQL,
            "sightline.rejected is not a stream; a %s reads a source or a materialized view",
            command_noun_name(request->command->noun));
        error_hint(request->error, "COPY sightline.rejected TO 'rejected.csv' saves its rows");
        request_blame(request, name->first);
        return STATUS_SQL;
    }
    struct object object = {0};
    enum status status = request_look_up(request, name, &object);
    *input = object.relation;
    if (!status && *input && streams_is_unfinished(*input)) {
        error_format(request->error, STATUS_SQL, "the materialized view %s is being created",
                     name->name);
        return request_blame(request, name->first);
    }
    if (!status && *input && (*input)->definition.is_sketch) {
        error_format(request->error, STATUS_SQL, "%s is a sketch, and a %s reads a stream",
                     name->name, command_noun_name(request->command->noun));
        error_hint(request->error, "make a materialized view of refine(stream, 'sketch'), or call "
                                   "anomaly_score in a rule on the stream");
        return request_blame(request, name->first);
    }
    if (status || *input)
        return status;
    error_format(request->error, STATUS_SQL, "there is no source or materialized view %s",
                 name->name);
    request_blame(request, name->first);
    return STATUS_SQL;
}

static enum status create_sink(const struct request *request, struct definition *sink)
{
    struct relation *input = NULL;
    enum status status = request_find_input(request, &input);
    if (status)
        return status;
    sink->parent = input->definition.id;
    runtime_lock(request->runtime);
    status = sinks_create(request->runtime->sinks, sink, request->error);
    runtime_unlock(request->runtime);
    return status;
}

static enum status refuse_taken_name(const struct request *request, const char *holder)
{
    error_format(request->error, STATUS_SQL, "there is a %s %s already", holder,
                 request->command->name.name);
    return request_blame(request, request->command->name.first);
}

/* Before any input is opened, which may take long or use it up. */
static enum status check_no_table(const struct request *request)
{
    char *kind = NULL;
    enum status status =
        find_table_kind(request->runtime, request->command->name.name, &kind, request->error);
    if (!status && *kind)
        status = refuse_taken_name(request, kind);
    free(kind);
    return status;
}

static enum status create_object(const struct request *request)
{
    const struct command *command = request->command;
    struct object existing;
    enum status status = request_look_up(request, &command->name, &existing);
    if (status)
        return status;
    if (existing.definition && command->replaces)
        return request_find(request, &existing) ? request->error->status
                                                : run_replace(request, existing);
    if (existing.definition)
        return command->conditional ? request_find(request, &existing)
                                    : refuse_taken_name(request, object_noun(existing.definition));
    struct definition definition = {0};
    status = db_check_room(request->runtime->session->db, request->error);
    if (!status && command->noun == NOUN_SOURCE)
        status = check_no_table(request);
    if (!status)
        status = request_define(request, &definition);
    if (!status && command->noun == NOUN_SOURCE)
        status = create_source(request, &definition);
    else if (!status && definition.kind == OBJECT_VIEW)
        status = create_view(request, &definition);
    else if (!status && command->noun == NOUN_RULE)
        status = create_rule(request, &definition);
    else if (!status)
        status = create_sink(request, &definition);
    definition_free(&definition);
    return status;
}

/* A source's creation waits for its input, and may yet fail. Until then, its name is not for others
 * to take, nor to count as taken. */
struct claim {
    const char *name;
    struct claim *next;
};

static struct claim **find_claim(struct runtime_shared *shared, const char *name)
{
    struct claim **link = &shared->claims;
    while (*link && strcasecmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

enum status run_create(const struct request *request)
{
    struct runtime_shared *shared = request->runtime->shared;
    struct claim claim = {request->command->name.name, NULL};
    while (*find_claim(shared, claim.name))
        if (runtime_sleep(request->runtime, INT64_MAX, request->error))
            return request->error->status;
    *find_claim(shared, claim.name) = &claim;
    enum status status = create_object(request);
    *find_claim(shared, claim.name) = claim.next;
    news_tell(&shared->news);
    return status;
}
