/* The lists of relations and sinks, and what all kinds of relation share. */
#include "base/array.h"
#include "base/files.h"
#include "base/text.h"
#include "sql/sketch/shelf.h"
#include "stream/engine/kept_tables.h"
#include "stream/engine/shedder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static bool copy_text(char **to, const char *from)
{
    *to = from ? strdup(from) : NULL;
    return *to || !from;
}

bool definition_copy(struct definition *to, const struct definition *from)
{
    *to = (struct definition){.id = from->id,
                              .kind = from->kind,
                              .inferred = from->inferred,
                              .parent = from->parent,
                              .temporary = from->temporary,
                              .is_sketch = from->is_sketch,
                              .is_writers = from->is_writers};
    bool fits = copy_text(&to->name, from->name) && copy_text(&to->text, from->text) &&
                copy_text(&to->columns, from->columns) && copy_text(&to->url, from->url) &&
                copy_text(&to->query, from->query) && copy_text(&to->target, from->target);
    for (size_t i = 0; fits && i < from->options.names.count; i++)
        fits = text_list_add(&to->options.names, from->options.names.items[i]) &&
               text_list_add(&to->options.values, from->options.values.items[i]);
    if (!fits)
        definition_free(to);
    return fits;
}

void definition_free(struct definition *definition)
{
    free(definition->name);
    free(definition->text);
    free(definition->columns);
    free(definition->url);
    free(definition->query);
    free(definition->target);
    text_list_free(&definition->options.names);
    text_list_free(&definition->options.values);
    *definition = (struct definition){0};
}

bool definition_takes_inserts(const struct definition *definition)
{
    return definition->kind == OBJECT_SOURCE && !definition->url && !definition->query &&
           !definition->parent;
}

bool options_keep_nothing(const struct option_list *options)
{
    const char *retention = option_list_get(options, "retention");
    double number = 1;
    int64_t length_us = 1;
    return retention && (db_parse_number(retention, &number)
                             ? number == 0
                             : db_parse_interval(retention, &length_us) && length_us == 0);
}

bool options_limit_rows(const struct option_list *options)
{
    return option_list_get(options, "retention") || option_list_get(options, "max_size");
}

enum status relation_add(struct streams *streams, const struct definition *definition,
                         struct relation **relation, struct error *error)
{
    if (!ARRAY_RESERVE(streams->relations, streams->engine->relation_capacity,
                       streams->relation_count + 1))
        return error_no_memory(error);
    struct relation *added = calloc(1, sizeof *added);
    if (!added)
        return error_no_memory(error);
    streams->relations[streams->relation_count++] = added;
    streams->engine->list_is_stale = true;
    added->stored = calloc(1, sizeof *added->stored);
    added->source = definition->kind == OBJECT_SOURCE ? calloc(1, sizeof *added->source) : NULL;
    added->view = definition->kind == OBJECT_VIEW ? calloc(1, sizeof *added->view) : NULL;
    added->cursor = definition->kind == OBJECT_RULE ? calloc(1, sizeof *added->cursor) : NULL;
    enum status status = STATUS_OK;
    if (!definition_copy(&added->definition, definition) || !added->stored ||
        (definition->kind != OBJECT_CHANGES && !added->source && !added->view && !added->cursor))
        status = error_no_memory(error);
    else if (added->view)
        status = view_configure(added->view, &definition->options, error);
    if (!status)
        status = urgency_configure(added, error);
    if (status) {
        relation_remove(streams, added);
        return status;
    }
    snprintf(added->table, sizeof added->table, STORE_SCHEMA ".rows_%" PRId64, definition->id);
    added->time_column = -1;
    added->keeps_nothing = added->cursor || options_keep_nothing(&definition->options);
    added->next_id = added->committed_id = added->first_stored_id = added->stored->first_id = 1;
    added->watermark = added->greatest = TICK_START;
    *relation = added;
    return STATUS_OK;
}

void relation_remove(struct streams *streams, struct relation *relation)
{
    size_t kept = 0;
    for (size_t i = 0; i < streams->relation_count; i++)
        if (streams->relations[i] != relation)
            streams->relations[kept++] = streams->relations[i];
    streams->relation_count = kept;
    if (relation->watcher)
        relation->watcher->on_removal(relation->watcher);
    streams->engine->list_is_stale = true;
    if (relation->definition.is_sketch)
        shelf_remove(streams->shelf, relation->definition.id);
    view_free(streams, relation);
    kept_tables_sweep(streams);
    if (relation->source)
        shedder_free(relation->source);
    rule_cursor_free(streams, relation);
    if (relation->stored)
        db_statement_free(relation->stored->insert);
    definition_free(&relation->definition);
    db_schema_free(&relation->schema);
    free(relation->stored);
    free(relation->source);
    free(relation->position);
    free(relation->failure);
    free(relation);
}

enum status sink_add(struct streams *streams, const struct definition *definition,
                     struct error *error)
{
    if (!ARRAY_RESERVE(streams->sinks, streams->engine->sink_capacity, streams->sink_count + 1) ||
        !definition_copy(&streams->sinks[streams->sink_count], definition))
        return error_no_memory(error);
    streams->sink_count++;
    streams->engine->list_is_stale = true;
    return STATUS_OK;
}

enum status relation_read_columns(struct streams *streams, struct relation *relation,
                                  struct error *error)
{
    char *sql = path_format("SELECT * EXCLUDE (" ID_COLUMN ") FROM %s", relation->table);
    db_schema_free(&relation->schema);
    enum status status = db_worker_describe(streams->engine->writer, sql, &relation->schema, error);
    free(sql);
    return status;
}

bool relation_is_named(const struct relation *relation)
{
    const struct definition *definition = &relation->definition;
    return definition->kind == OBJECT_SOURCE ||
           (definition->kind == OBJECT_VIEW && !definition->temporary);
}

char *relation_columns(const struct relation *relation)
{
    struct text list = {0};
    for (size_t i = 0; i < relation->schema.count; i++) {
        text_add(&list, "%s", i ? ", " : "");
        text_add_name(&list, relation->schema.columns[i].name);
    }
    return text_take(&list);
}

enum status check_name_free(const struct streams *streams, const char *name, struct error *error)
{
    const struct relation *other = streams_find(streams, name);
    if (!other)
        return STATUS_OK;
    return error_set(error, STATUS_SQL, "a %s named %s already exists",
                     other->view ? view_noun(&other->definition) : "source", name);
}

enum status relation_create_name(struct streams *streams, const struct relation *relation,
                                 struct error *error)
{
    struct text sql = {0};
    text_add(&sql, "CREATE VIEW main.");
    text_add_name(&sql, relation->definition.name);
    text_add(&sql, " AS SELECT * EXCLUDE (" ID_COLUMN "%s) FROM %s",
             relation->definition.is_sketch ? ", " SKETCH_BLOCK_COLUMN : "", relation->table);
    enum status status =
        db_worker_run(streams->engine->writer, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    return status;
}

enum status relation_create(struct streams *streams, struct relation *relation, struct error *error)
{
    if (db_schema_find(&relation->schema, ID_COLUMN) >= 0) {
        error_format(error, STATUS_SQL, "%s cannot have a column named " ID_COLUMN,
                     relation->definition.name);
        error_hint(
            error,
            "Sightline numbers the rows under that name; rename the column, or leave it out");
        return STATUS_SQL;
    }
    bool compressed = true;
    const struct option_def options[] = {{.name = "compression", .type = OPTION_BOOLEAN}, {0}};
    struct db_worker *writer = streams->engine->writer;
    db_worker_lend(writer, 0, (struct db_loan){.schema = &relation->schema});
    enum status status = options_take(options, &relation->definition.options, &compressed, error);
    if (!status)
        status = store_create(streams->engine, relation->table,
                              "sightline_rows(0, number := '" ID_COLUMN "')", compressed, error);
    if (!status && relation_is_named(relation))
        status = relation_create_name(streams, relation, error);
    relation->stored->touched = true;
    return status || relation->view
               ? status
               : catalog_write(streams, &relation->definition, relation, error);
}

enum status relation_clock(struct streams *streams, struct relation *relation, size_t column,
                           int64_t *tick, struct error *error)
{
    const struct view_state *view = relation->view;
    *tick = !view && (ptrdiff_t)column == relation->time_column ? relation->watermark : TICK_START;
    if (!view || !view->nodes || !view->plan->column_clocks)
        return STATUS_OK;
    return clock_read(streams, relation, view->plan->column_clocks[column], tick, error);
}

int64_t streams_watermark(struct streams *streams, struct relation *relation)
{
    struct error ignored;
    int64_t tick = TICK_START;
    if (relation->time_column >= 0)
        relation_clock(streams, relation, (size_t)relation->time_column, &tick, &ignored);
    return tick;
}

struct relation *streams_find(const struct streams *streams, const char *name)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *relation = streams->relations[i];
        if (relation_is_named(relation) && strcasecmp(relation->definition.name, name) == 0)
            return relation;
    }
    return NULL;
}

struct relation *streams_find_id(const struct streams *streams, int64_t id)
{
    /* Ids rise along the list. */
    size_t low = 0;
    for (size_t high = streams->relation_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (streams->relations[middle]->definition.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < streams->relation_count && streams->relations[low]->definition.id == id;
    return found ? streams->relations[low] : NULL;
}

void streams_add_hold(struct relation *relation, struct hold *hold)
{
    hold->next = relation->holds;
    relation->holds = hold;
}

void streams_remove_hold(struct relation *relation, struct hold *hold)
{
    struct hold **link = &relation->holds;
    while (*link && *link != hold)
        link = &(*link)->next;
    if (*link)
        *link = hold->next;
}
