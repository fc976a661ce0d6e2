#include "stream/run/inlets.h"
#include "stream/run/writes.h"

/* Rows may be deleted from sightline.rejected; nothing else there is the user's to change. */
static enum status guard_schemas(const struct request *request, const struct write_target *target)
{
    const struct qualified_name *name = &target->name;
    struct qualified_name inner = *name;
    if (target->kind == WRITE_SCHEMA)
        inner = (struct qualified_name){.catalog = name->schema, .schema = name->name};
    bool in_store = false;
    bool in_ours = false;
    enum status status =
        name_is_in(request->runtime, &inner, STORE_SCHEMA, &in_store, request->error);
    bool reshapes = target->kind == WRITE_ALTER || target->kind == WRITE_DROP ||
                    (target->kind == WRITE_SCHEMA && !token_is(request->tokens, 0, "use"));
    if (!status && reshapes)
        status = name_is_in(request->runtime, &inner, "sightline", &in_ours, request->error);
    if (status || (!in_store && !in_ours))
        return status;
    error_format(request->error, STATUS_SQL, "%s cannot be used on the schema %s, which %s",
                 target->verb, in_store ? STORE_SCHEMA : "sightline",
                 in_store ? "holds the rows and state of streams" : "streams write to");
    error_hint(request->error, in_store ? "DROP SOURCE and DROP MATERIALIZED VIEW free their rows"
                                        : "DELETE FROM sightline.rejected empties that table");
    return request_blame(request, name->first);
}

static enum status guard_database(const struct request *request, const struct write_target *target)
{
    bool ours = false;
    enum status status = is_our_catalog(request->runtime, target->name.name, &ours, request->error);
    if (status || !ours || !runtime_has_streams(request->runtime))
        return status;
    error_format(request->error, STATUS_SQL, "DETACH cannot be used on %s, which has streams",
                 target->name.name);
    return request_blame(request, target->name.first);
}

static enum status guard_inputs(const struct request *request, const struct write_target *target)
{
    struct runtime *runtime = request->runtime;
    if (target->kind != WRITE_ALTER && target->kind != WRITE_DROP)
        return STATUS_OK;
    runtime_lock(runtime);
    const struct relation *user = streams_find_user_of(runtime->streams, target->name.name);
    runtime_unlock(runtime);
    bool hidden = false;
    enum status status = user && !target->name.schema && !token_is(request->tokens, 0, "create")
                             ? is_temporary(runtime, target->name.name, &hidden, request->error)
                             : STATUS_OK;
    if (status || !user || hidden)
        return status;
    error_format(request->error, STATUS_SQL, "%s cannot be used on %s, which is read by the %s %s",
                 target->verb, target->name.name, view_noun(&user->definition),
                 user->definition.name);
    error_hint(request->error,
               "drop the %s first; a table's rows can be changed "
               "with INSERT, UPDATE and DELETE at any time",
               view_noun(&user->definition));
    return request_blame(request, target->name.first);
}

static const char *advice(const struct write_target *target, const struct definition *object)
{
    bool is_source = object->kind == OBJECT_SOURCE;
    if (target->kind == WRITE_DROP)
        return is_source ? "use DROP SOURCE" : "use DROP MATERIALIZED VIEW";
    if (target->kind == WRITE_ALTER)
        return "drop it, and create it again";
    if (!is_source)
        return "its rows come from its query";
    if (source_has_input(object) || object->parent)
        return "its rows come from its input; a source without FROM takes INSERT";
    return "a source takes plain INSERT and COPY, and its option retention removes old rows";
}

static enum status guard_relation(const struct request *request, const struct write_target *target,
                                  struct relation *relation, struct relation **source)
{
    const struct definition *object = &relation->definition;
    if (target->kind == WRITE_INSERT && !target->indirect && definition_takes_inserts(object)) {
        *source = relation;
        return STATUS_OK;
    }
    error_format(request->error, STATUS_SQL, "%s%s cannot be used on the %s %s",
                 target->indirect ? "a prepared or explained " : "", target->verb,
                 object_noun(object), object->name);
    error_hint(request->error, "%s", advice(target, object));
    return request_blame(request, target->name.first);
}

static enum status find_object(const struct request *request, const struct write_target *target,
                               struct object *object)
{
    static const char *const macros[] = {"macro", "function", NULL};
    const struct qualified_name *name = &target->name;
    if (find_top_level(request->tokens, 0, macros) < name->first)
        return STATUS_OK;
    if (!token_is(request->tokens, 0, "create"))
        return runtime_resolve(request->runtime, name, object, request->error);
    bool in_main = false;
    enum status status = name_is_in(request->runtime, name, "main", &in_main, request->error);
    if (in_main)
        *object = runtime_find(request->runtime, name->name);
    return status;
}

enum status guard_write(const struct request *request, const struct write_target *target,
                        struct relation **source)
{
    struct runtime *runtime = request->runtime;
    *source = NULL;
    if (!target->kind || !runtime->streams)
        return STATUS_OK;
    if (target->kind == WRITE_DETACH)
        return guard_database(request, target);
    enum status status = guard_schemas(request, target);
    if (status || target->kind == WRITE_SCHEMA || target->kind == WRITE_CREATE ||
        !runtime_has_streams(runtime))
        return status;
    struct object object = {0};
    status = find_object(request, target, &object);
    if (status)
        return status;
    return object.relation ? guard_relation(request, target, object.relation, source)
                           : guard_inputs(request, target);
}
