#include "stream/run/request.h"

#include "base/text.h"
#include "sql/from_clause.h"
#include "stream/backlogs.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static enum command_noun noun_of(const struct definition *definition)
{
    if (definition->kind == OBJECT_SOURCE)
        return NOUN_SOURCE;
    if (definition->is_sketch)
        return NOUN_SKETCH;
    if (definition->kind == OBJECT_RULE)
        return NOUN_RULE;
    return definition->kind == OBJECT_SINK ? NOUN_SINK : NOUN_VIEW;
}

const char *object_noun(const struct definition *definition)
{
    return command_noun_name(noun_of(definition));
}

enum status runtime_find_catalog(struct runtime *runtime, struct error *error)
{
    return runtime->catalog
               ? STATUS_OK
               : db_select_text_aside(runtime->session->db, "SELECT system.main.current_database()",
                                      &runtime->catalog, error);
}

enum status is_our_catalog(struct runtime *runtime, const char *name, bool *ours,
                           struct error *error)
{
    enum status status = runtime_find_catalog(runtime, error);
    *ours = !status && strcasecmp(name, runtime->catalog) == 0;
    return status;
}

static bool has_default_path(const struct runtime *runtime)
{
    return db_setting_is(runtime->session->db, "search_path", "");
}

/* Whether the catalog and schema that USE chose are ours and `schema`; that may be NULL for any. */
static enum status is_in_use(struct runtime *runtime, const char *schema, bool *used,
                             struct error *error)
{
    if (has_default_path(runtime)) {
        *used = !schema || strcmp(schema, "main") == 0;
        return STATUS_OK;
    }
    char *catalog = NULL;
    enum status status =
        db_select_text(runtime->session->db,
                       "SELECT CASE WHEN $1::VARCHAR IN ('', system.main.current_schema()) "
                       "THEN system.main.current_database() END",
                       schema ? schema : "", &catalog, error);
    if (!status)
        status = is_our_catalog(runtime, catalog, used, error);
    free(catalog);
    return status;
}

enum status name_is_in(struct runtime *runtime, const struct qualified_name *name,
                       const char *schema, bool *inside, struct error *error)
{
    *inside = false;
    if (!name->schema)
        return is_in_use(runtime, schema, inside, error);
    if (strcasecmp(name->schema, schema) == 0)
        return name->catalog ? is_our_catalog(runtime, name->catalog, inside, error)
                             : is_in_use(runtime, NULL, inside, error);
    return !name->catalog && strcmp(schema, "main") == 0
               ? is_our_catalog(runtime, name->schema, inside, error)
               : STATUS_OK;
}

enum status is_temporary(struct runtime *runtime, const char *name, bool *temporary,
                         struct error *error)
{
    char *count = NULL;
    enum status status = STATUS_OK;
    if (runtime->may_have_temporaries)
        status = db_select_text(runtime->session->db,
                                "SELECT count(*)::VARCHAR FROM information_schema.tables "
                                "WHERE table_catalog = 'temp' AND lower(table_name) = lower($1)",
                                name, &count, error);
    *temporary = count && strcmp(count, "0") != 0;
    free(count);
    return status;
}

enum status find_table_kind(struct runtime *runtime, const char *name, char **kind,
                            struct error *error)
{
    return db_select_text(
        runtime->session->db,
        "SELECT max(if(table_type = 'VIEW', 'view', 'table')) FROM information_schema.tables "
        "WHERE system.main.in_search_path(table_catalog, table_schema) "
        "AND lower(table_name) = lower($1)",
        name, kind, error);
}

/* Whether an unqualified name gets to our schema main, and to nothing else on the search path. */
static enum status is_reached_by_path(struct runtime *runtime, const char *name, bool *reached,
                                      struct error *error)
{
    char *catalog = NULL;
    enum status status = db_select_text(
        runtime->session->db,
        "SELECT CASE WHEN count(*) = 1 AND max(table_schema) = 'main' THEN max(table_catalog) END "
        "FROM information_schema.tables WHERE lower(table_name) = lower($1) "
        "AND system.main.in_search_path(table_catalog, table_schema)",
        name, &catalog, error);
    if (!status)
        status = is_our_catalog(runtime, catalog, reached, error);
    free(catalog);
    return status;
}

enum status runtime_resolve(struct runtime *runtime, const struct qualified_name *name,
                            struct object *object, struct error *error)
{
    bool reached = true;
    enum status status = STATUS_OK;
    *object = runtime_find(runtime, name->name);
    if (object->definition && name->schema)
        status = name_is_in(runtime, name, "main", &reached, error);
    else if (object->relation && (runtime->may_have_temporaries || !has_default_path(runtime)))
        status = is_reached_by_path(runtime, name->name, &reached, error);
    if (!status && object->definition && !object->relation) {
        char *kind = NULL; /* DuckDB knows nothing of sinks, so a table may have taken the name */
        status = find_table_kind(runtime, name->name, &kind, error);
        reached &= !status && !*kind;
        free(kind);
    }
    if (!reached)
        *object = (struct object){0};
    return status;
}

struct object runtime_find(struct runtime *runtime, const char *name)
{
    struct streams *streams = runtime->streams;
    struct object object = {0};
    if (!runtime_has_streams(runtime))
        return object;
    runtime_lock(runtime);
    object.relation = streams_find(streams, name);
    /* A view that is being created has its name already, though no query can read it. */
    for (size_t i = 0; !object.relation && i < streams->relation_count; i++)
        if (streams_is_unfinished(streams->relations[i]) &&
            strcasecmp(streams->relations[i]->definition.name, name) == 0)
            object.relation = streams->relations[i];
    if (object.relation)
        object.definition = &object.relation->definition;
    /* Before the sinks, since that of a rule has its name. */
    for (size_t i = 0; !object.definition && i < streams->relation_count; i++) {
        const struct definition *rule = &streams->relations[i]->definition;
        if (rule->kind == OBJECT_RULE && strcasecmp(rule->name, name) == 0)
            object.definition = rule;
    }
    for (size_t i = 0; !object.definition && i < streams->sink_count; i++)
        if (strcasecmp(streams->sinks[i].name, name) == 0)
            object.definition = &streams->sinks[i];
    runtime_unlock(runtime);
    return object;
}

enum status request_blame(const struct request *request, size_t token)
{
    request->error->position = request->tokens->items[token].start;
    return request->error->status;
}

enum status request_look_up(const struct request *request, const struct qualified_name *name,
                            struct object *object)
{
    bool inside = true;
    enum status status = name->schema
                             ? name_is_in(request->runtime, name, "main", &inside, request->error)
                             : STATUS_OK;
    if (status)
        return status;
    if (!inside) {
        error_format(request->error, STATUS_SQL,
                     "sources, materialized views, sinks and rules can only be in the schema main");
        return request_blame(request, name->first);
    }
    *object = runtime_find(request->runtime, name->name);
    return STATUS_OK;
}

enum status request_find(const struct request *request, struct object *object)
{
    const struct command *command = request->command;
    const char *noun = command_noun_name(command->noun);
    enum status status = request_look_up(request, &command->name, object);
    if (status)
        return status;
    if (!object->definition)
        error_format(request->error, STATUS_SQL, "there is no %s %s", noun, command->name.name);
    else if (command->noun != NOUN_ANY && noun_of(object->definition) != command->noun)
        error_format(request->error, STATUS_SQL, "%s is a %s, not a %s", command->name.name,
                     object_noun(object->definition), noun);
    else
        return STATUS_OK;
    request_blame(request, command->name.first);
    return STATUS_SQL;
}

char *request_copy(const struct request *request, struct span span)
{
    return strndup(request->tokens->text + span.start, span.length);
}

static enum status refuse_temporaries(const struct request *request, const char *what)
{
    const struct tokens *tokens = request->tokens;
    bool *starts = find_table_starts(tokens);
    enum status status = starts ? STATUS_OK : error_no_memory(request->error);
    for (size_t i = 0; !status && i < tokens->count; i++) {
        char *name = starts[i] ? token_name(tokens, i) : NULL;
        bool temporary = false;
        if (name)
            status = is_temporary(request->runtime, name, &temporary, request->error);
        if (temporary) {
            error_format(request->error, STATUS_SQL, "%s cannot read %s, which is temporary", what,
                         name);
            status = request_blame(request, i);
        }
        free(name);
    }
    free(starts);
    return status;
}

enum status request_check_meaning(const struct request *request, const char *what)
{
    bool in_main = false;
    enum status status = is_in_use(request->runtime, "main", &in_main, request->error);
    if (!status && !in_main) {
        status = error_set(request->error, STATUS_SQL,
                           "%s cannot be written while another schema is in use", what);
        error_hint(request->error, "run RESET search_path first");
    }
    if (!status && request->runtime->may_have_temporaries)
        status = refuse_temporaries(request, what);
    if (!status && !db_setting_is(request->runtime->session->db, "TimeZone", "UTC"))
        monitor_warn(&request->runtime->session->monitor, WARNING_NOTICE,
                     "%s does not follow SET TimeZone; name the zone in the query", what);
    return status;
}

enum status request_bind_query(const struct request *request, char **sql)
{
    struct span query = request->command->query;
    enum status status = request_check_meaning(request, "a continuous query");
    if (status)
        return status;
    status = statement_bind(request->runtime->session, request->tokens->text + query.start,
                            query.length, sql, request->error);
    return request_place_in_query(request, status);
}

enum status request_place_in_query(const struct request *request, enum status status)
{
    if (status && request->error->position >= 0 && request->command->noun == NOUN_SKETCH)
        request->error->position = -1; /* its query is ours */
    else if (status && request->error->position >= 0)
        request->error->position += (ptrdiff_t)request->command->query.start;
    return status;
}

enum status request_run_around(const struct request *request, const char *before, struct span part,
                               const char *after)
{
    struct error *error = request->error;
    struct text sql = {0};
    text_add(&sql, "%s", before);
    text_add_bytes(&sql, request->tokens->text + part.start, part.length);
    text_add(&sql, "%s", after);
    struct statement *statement = NULL;
    enum status status = sql.failed ? error_no_memory(error)
                                    : statement_start(request->runtime->session, sql.bytes,
                                                      sql.length, &statement, error);
    statement_free(statement);
    text_free(&sql);
    if (status) {
        ptrdiff_t offset = error->position - (ptrdiff_t)strlen(before);
        bool inside = offset >= 0 && (size_t)offset <= part.length;
        error->position = inside ? (ptrdiff_t)part.start + offset : -1;
    }
    return status;
}
