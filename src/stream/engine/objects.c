/* Sinks, streams of changes, dependencies and DROP. */
#include "base/text.h"
#include "stream/engine/engine.h"

#include <inttypes.h>
#include <strings.h>

enum status streams_create_sink(struct streams *streams, struct definition *definition,
                                struct error *error)
{
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    size_t count = streams->sink_count;
    definition->id = streams->engine->next_id++;
    status = sink_add(streams, definition, error);
    status = transaction_end(
        streams, status ? status : catalog_write(streams, definition, NULL, error), error);
    if (status && streams->sink_count > count)
        definition_free(&streams->sinks[--streams->sink_count]);
    return status;
}

static enum status start_changes(struct streams *streams, struct relation *changes,
                                 struct error *error)
{
    struct db_worker *writer = streams->engine->writer;
    const struct relation *view = streams_find_id(streams, changes->definition.parent);
    struct text sql = {0};
    struct db_rows rows = {0};
    text_add(&sql, "FROM (SELECT 'insert' AS change, * EXCLUDE (" ID_COLUMN ") FROM %s)",
             view->table);
    enum status status =
        db_worker_run(writer, sql.failed ? NULL : sql.bytes, &changes->schema, &rows, error);
    if (!status)
        status = relation_create(streams, changes, error);
    /* Nobody can hold these rows before they exist. */
    struct hold hold = {.from_id = 1};
    streams_add_hold(changes, &hold);
    if (!status)
        status = store_append(streams, changes, &rows, error);
    streams_remove_hold(changes, &hold);
    db_rows_free(&rows);
    text_free(&sql);
    return status;
}

enum status streams_create_changes(struct streams *streams, struct definition *definition,
                                   struct error *error)
{
    struct relation *changes = NULL;
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    definition->id = streams->engine->next_id++;
    status = relation_add(streams, definition, &changes, error);
    status =
        transaction_end(streams, status ? status : start_changes(streams, changes, error), error);
    if (status && changes)
        relation_remove(streams, changes);
    return status;
}

static struct definition *find_definition(const struct streams *streams, int64_t id)
{
    struct relation *relation = streams_find_id(streams, id);
    for (size_t i = 0; !relation && i < streams->sink_count; i++)
        if (streams->sinks[i].id == id)
            return &streams->sinks[i];
    return relation ? &relation->definition : NULL;
}

bool streams_depends(const struct streams *streams, int64_t id, int64_t input)
{
    const struct relation *relation = streams_find_id(streams, id);
    const struct definition *definition = find_definition(streams, id);
    for (size_t i = 0; relation && relation->view && i < relation->view->input_count; i++)
        if (relation->view->input_ids[i] == input)
            return true;
    const struct relation *target = relation ? rule_target(streams, relation) : NULL;
    return (definition && definition->parent == input) ||
           (target && target->definition.id == input);
}

/* A stopped view is planned anew when it resumes, so what it reads may be mended meanwhile. */
const struct relation *streams_find_user_of(const struct streams *streams, const char *name)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct view_state *view = streams->relations[i]->view;
        for (size_t j = 0; view && view->nodes && j < view->plan->names.count; j++)
            if (strcasecmp(view->plan->names.items[j], name) == 0)
                return streams->relations[i];
    }
    return NULL;
}

static bool is_listed(const int64_t *ids, size_t count, int64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

static enum status check_unused(const struct streams *streams, const int64_t *ids, size_t count,
                                struct error *error)
{
    for (size_t i = 0; i < streams->relation_count + streams->sink_count; i++) {
        const struct definition *other = i < streams->relation_count
                                             ? &streams->relations[i]->definition
                                             : &streams->sinks[i - streams->relation_count];
        for (size_t j = 0; j < count && !is_listed(ids, count, other->id); j++)
            if (streams_depends(streams, other->id, ids[j]))
                return error_set(error, STATUS_SQL, "cannot drop %s, since %s depends on it",
                                 find_definition(streams, ids[j])->name, other->name);
    }
    return STATUS_OK;
}

enum status object_drop_tables(struct streams *streams, int64_t id, struct error *error)
{
    struct relation *relation = streams_find_id(streams, id);
    struct text sql = {0};
    text_add(&sql,
             "DELETE FROM " STORE_SCHEMA ".objects WHERE id = %" PRId64 ";"
             "DELETE FROM " STORE_SCHEMA ".progress WHERE id = %" PRId64 ";",
             id, id);
    if (relation)
        text_add(&sql, "DROP TABLE IF EXISTS %s;", relation->table);
    if (relation && relation->cursor)
        text_add(&sql, "DROP TABLE IF EXISTS " COOLDOWN_TABLE ";", id);
    if (relation && relation->source)
        text_add(&sql, "DROP TABLE IF EXISTS " KEYS_TABLE ";", id);
    if (relation && relation_is_named(relation)) {
        text_add(&sql, "DROP VIEW IF EXISTS main.");
        text_add_name(&sql, relation->definition.name);
    }
    enum status status =
        db_worker_run(streams->engine->writer, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    return status || !relation || !relation->view ? status
                                                  : view_drop_operators(streams, relation, error);
}

static void remove_objects(struct streams *streams, const int64_t *ids, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < streams->sink_count; i++) {
        if (is_listed(ids, count, streams->sinks[i].id))
            definition_free(&streams->sinks[i]);
        else
            streams->sinks[kept++] = streams->sinks[i];
    }
    streams->sink_count = kept;
    streams->engine->list_is_stale = true;
    for (size_t i = streams->relation_count; i-- > 0;)
        if (is_listed(ids, count, streams->relations[i]->definition.id))
            relation_remove(streams, streams->relations[i]);
    urgency_spread(streams);
}

enum status streams_drop(struct streams *streams, const int64_t *ids, size_t count,
                         struct error *error)
{
    enum status status = check_unused(streams, ids, count, error);
    if (!status && count > 0)
        status = transaction_begin(streams, error);
    if (status || count == 0)
        return status;
    for (size_t i = 0; !status && i < count; i++)
        status = object_drop_tables(streams, ids[i], error);
    status = transaction_end(streams, status, error);
    if (!status)
        remove_objects(streams, ids, count);
    for (size_t i = 0; status && i < streams->relation_count; i++)
        if (streams->relations[i]->view &&
            is_listed(ids, count, streams->relations[i]->definition.id))
            view_restore_quietly(streams, streams->relations[i]);
    return status;
}
