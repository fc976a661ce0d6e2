#include "stream/access/atlas.h"

#include "base/array.h"
#include "base/files.h"
#include "base/text.h"
#include "stream/access/functions.h"
#include "stream/access/walk.h"
#include "stream/run/request.h"

#include <stdlib.h>
#include <string.h>

/* Rows of kind, schema, name, text, and a macro's parameters or a table's comment. Its functions
 * are named in full, since a macro may hide any. */
static const char catalog_sql[] =
    "SELECT system.main.to_json(system.main.list([kind, place, name, body, parameters]))::VARCHAR "
    "FROM (SELECT DISTINCT CASE WHEN database_name = 'system' THEN 'built-in' "
    "                           WHEN function_type = 'macro' THEN 'macro' "
    "                           ELSE 'table macro' END AS kind, "
    "    '' AS place, function_name AS name, "
    "    CASE WHEN database_name <> 'system' THEN macro_definition END AS body, "
    "    CASE WHEN database_name <> 'system' THEN system.main.to_json(parameters)::VARCHAR END "
    "      AS parameters "
    "  FROM system.main.duckdb_functions() "
    "  WHERE database_name IN ('system', $1) AND function_type <> 'pragma' "
    "UNION ALL SELECT CASE WHEN internal THEN 'system view' ELSE 'view' END, schema_name, "
    "    view_name, CASE WHEN NOT internal THEN sql END, NULL FROM system.main.duckdb_views() "
    "  WHERE database_name IN ('system', $1) "
    "UNION ALL SELECT 'table', schema_name, table_name, sql, comment "
    "  FROM system.main.duckdb_tables() WHERE database_name = $1 "
    "UNION ALL SELECT 'schema', '', schema_name, NULL, NULL FROM system.main.duckdb_schemas() "
    "  WHERE database_name = $1 "
    "UNION ALL SELECT 'attached', '', database_name, NULL, NULL "
    "  FROM system.main.duckdb_databases() WHERE database_name NOT IN ('system', 'temp', $1) "
    "UNION ALL SELECT 'keyword', keyword_category, keyword_name, NULL, NULL "
    "  FROM system.main.duckdb_keywords())";

struct row {
    const char *kind, *place, *name, *body, *detail; /* "" for NULL */
};

struct survey {
    struct atlas *atlas;
    const struct streams *objects;
    struct site *site;
    const char *catalog;
    bool failed;
};

static const char *cell(const json_t *row, size_t index)
{
    const char *text = json_string_value(json_array_get(row, index));
    return text ? text : "";
}

static struct row row_at(const json_t *rows, size_t index)
{
    const json_t *row = json_array_get(rows, index);
    return (struct row){cell(row, 0), cell(row, 1), cell(row, 2), cell(row, 3), cell(row, 4)};
}

static bool is_kind(struct row row, const char *kind)
{
    return strcmp(row.kind, kind) == 0;
}

struct atlas_entry *atlas_find(const struct atlas *atlas, const char *key)
{
    const json_t *place = json_object_get(atlas->index, key);
    return place ? atlas->entries[json_integer_value(place)] : NULL;
}

/* The entry with that key, made if need be. NULL when out of memory. */
static struct atlas_entry *enter(struct survey *survey, enum use use, const char *noun,
                                 const char *name)
{
    struct atlas *atlas = survey->atlas;
    struct name_key key = name_key(use, name);
    struct atlas_entry *entry = atlas_find(atlas, key.text);
    if (entry)
        return entry;
    if (ARRAY_RESERVE(atlas->entries, atlas->entry_capacity, atlas->entry_count + 1))
        entry = calloc(1, sizeof *entry);
    if (entry) {
        atlas->entries[atlas->entry_count++] = entry;
        entry->key = strdup(key.text);
        entry->title = path_format("the %s %s", noun, name);
        entry->needs.is_stored = true;
    }
    if (entry && entry->key && entry->title &&
        !json_object_set_new_nocheck(atlas->index, key.text,
                                     json_integer((json_int_t)atlas->entry_count - 1)))
        return entry;
    survey->failed = true;
    return NULL;
}

static void add_name(struct survey *survey, json_t *set, const char *name, bool value)
{
    struct name_key key = name_key(USE_READ, name);
    value |= json_is_true(json_object_get(set, key.text + 1));
    survey->failed |= json_object_set_new_nocheck(set, key.text + 1, json_boolean(value)) != 0;
}

static void add_key(struct survey *survey, json_t **keys, const char *key)
{
    if (!*keys)
        *keys = json_object();
    survey->failed |= json_object_set_new_nocheck(*keys, key, json_integer(-1)) != 0;
}

static void enter_macro(struct survey *survey, struct row row)
{
    struct atlas_entry *macro = enter(survey, USE_CALL, "macro", row.name);
    if (!macro)
        return;
    if (!macro->overloads && is_called_unnamed(macro->key + 1))
        survey->failed |= !text_list_add(&survey->atlas->unnamed, row.name);
    if (!macro->overloads)
        macro->overloads = json_array();
    macro->text = TEXT_OF_MACROS;
    json_t *given = json_loads(row.detail, 0, NULL);
    json_t *names = json_array();
    json_t *relations = json_array();
    for (size_t i = 0; i < json_array_size(given); i++)
        survey->failed |=
            json_array_append_new(
                names, json_string_nocheck(name_key(USE_READ, cell(given, i)).text + 1)) ||
            json_array_append_new(relations, json_false());
    json_decref(given);
    survey->failed |=
        json_array_append_new(macro->overloads,
                              json_pack("{so so ss sb}", "parameters", names, "relations",
                                        relations, "body", row.body, "is_table",
                                        is_kind(row, "table macro"))) != 0;
}

/* A source or a materialized view is a view over the engine's table. */
static bool is_stream(const struct survey *survey, struct row row)
{
    return strcmp(row.place, "main") == 0 && strstr(row.body, STORE_SCHEMA) &&
           streams_find(survey->objects, row.name);
}

static void enter_relation(struct survey *survey, struct row row)
{
    struct atlas_entry *entry = enter(survey, USE_READ, row.kind, row.name);
    if (!entry)
        return;
    entry->is_in_main |= strcmp(row.place, "main") == 0;
    entry->text |= is_kind(row, "table") ? TEXT_OF_TABLES : TEXT_OF_VIEWS;
    if (is_kind(row, "view") && !is_stream(survey, row))
        return;
    struct text name = {0};
    text_add_name(&name, survey->catalog);
    text_add(&name, ".");
    text_add_name(&name, row.place);
    text_add(&name, ".");
    text_add_name(&name, row.name);
    survey->failed |= !text_list_take(&entry->tables, text_take(&name));
}

static bool is_users_relation(struct row row)
{
    return (is_kind(row, "table") || is_kind(row, "view")) &&
           strcmp(row.place, STORE_SCHEMA) != 0 && strcmp(row.place, "sightline") != 0;
}

static void enter_row(struct survey *survey, struct row row)
{
    struct atlas *atlas = survey->atlas;
    if (is_kind(row, "built-in"))
        add_name(survey, atlas->system_functions, row.name, true);
    else if (is_kind(row, "system view")) /* true if its bare name finds it */
        add_name(survey, atlas->system_views, row.name,
                 strcmp(row.place, "information_schema") != 0);
    else if (is_kind(row, "schema"))
        add_name(survey, atlas->schemas, row.name, true);
    else if (is_kind(row, "attached"))
        add_name(survey, atlas->attached, row.name, true);
    else if (is_kind(row, "keyword"))
        add_name(survey, atlas->keywords, row.name, strcmp(row.place, "reserved") == 0);
    else if (is_kind(row, "macro") || is_kind(row, "table macro"))
        enter_macro(survey, row);
    else if (is_users_relation(row))
        enter_relation(survey, row);
}

static struct walk walk_of(const struct survey *survey, struct atlas_entry *entry)
{
    return (struct walk){
        .atlas = survey->atlas, .needs = &entry->needs, .offset = -1, .catalog.site = survey->site};
}

/* Whether it has found another parameter that names a table. */
static bool read_macro(struct survey *survey, struct atlas_entry *macro)
{
    bool has_news = false;
    survey->failed |= macro->needs.out_of_memory;
    needs_free(&macro->needs);
    macro->needs.is_stored = true;
    for (size_t i = 0; i < json_array_size(macro->overloads); i++) {
        json_t *overload = json_array_get(macro->overloads, i);
        json_t *before = json_copy(json_object_get(overload, "relations"));
        struct walk walk = walk_of(survey, macro);
        walk.defines_macro = !json_is_true(json_object_get(overload, "is_table"));
        walk.overload = walk.defines_macro ? NULL : overload;
        walk_text(&walk, json_string_value(json_object_get(overload, "body")));
        has_news |= !json_equal(before, json_object_get(overload, "relations"));
        survey->failed |= !before;
        json_decref(before);
    }
    return has_news;
}

/* Macros hand their tables on to one another, in any order. */
static void read_macros(struct survey *survey)
{
    const struct atlas *atlas = survey->atlas;
    for (bool has_news = true; has_news && !survey->failed;) {
        has_news = false;
        for (size_t i = 0; i < atlas->entry_count; i++)
            has_news |= atlas->entries[i]->overloads && read_macro(survey, atlas->entries[i]);
    }
}

static void read_generated_columns(struct survey *survey, struct atlas_entry *table,
                                   const char *sql)
{
    struct tokens tokens = {0};
    struct error ignored;
    struct walk walk = walk_of(survey, table);
    if (tokens_read(sql, strlen(sql), &tokens, &ignored))
        needs_role(&table->needs, ROLE_ADMIN, -1, "SQL that cannot be checked");
    for (size_t i = 0; i + 1 < tokens.count; i++) {
        struct token open = tokens.items[i + 1];
        if (!token_is(&tokens, i, "as") || !open.partner)
            continue;
        char *expression = strndup(sql + open.start, tokens.items[open.partner].end - open.start);
        survey->failed |= !expression;
        if (expression)
            walk_text(&walk, expression);
        free(expression);
    }
    tokens_free(&tokens);
}

/* `sql` has its columns, with their defaults and checks. */
static void read_columns(struct survey *survey, const char *noun, const char *name, const char *sql)
{
    struct atlas_entry *read = enter(survey, USE_READ, noun, name);
    struct atlas_entry *written = enter(survey, USE_WRITE, noun, name);
    if (!read || !written)
        return;
    struct walk walk = walk_of(survey, written);
    written->text = TEXT_OF_TABLES;
    walk_text(&walk, sql);
    read_generated_columns(survey, read, sql);
    read->needs.hints_at_secret |= written->needs.hints_at_secret;
    if (written->needs.has_credentials)
        needs_role(&read->needs, ROLE_ADMIN, -1, "a default that holds credentials");
}

static void note_comment(struct survey *survey, struct row row)
{
    struct atlas_entry *table = atlas_find(survey->atlas, name_key(USE_READ, row.name).text);
    if (strstr(row.detail, CREDENTIALS_MARK))
        needs_role(&table->needs, ROLE_ADMIN, -1, "the comment '" CREDENTIALS_MARK "'");
}

static void read_relation(struct survey *survey, struct row row)
{
    if (is_kind(row, "table")) {
        read_columns(survey, "table", row.name, row.body);
        note_comment(survey, row);
    } else if (!is_stream(survey, row)) {
        struct walk walk =
            walk_of(survey, atlas_find(survey->atlas, name_key(USE_READ, row.name).text));
        walk_text(&walk, row.body);
    }
}

static void link_to_targets(struct survey *survey, const struct atlas_entry *rule)
{
    const char *key = NULL;
    json_t *position = NULL;
    json_object_foreach(rule->needs.uses, key, position)
    {
        struct atlas_entry *target =
            key[0] == USE_WRITE ? atlas_find(survey->atlas, name_key(USE_READ, key + 1).text)
                                : NULL;
        if (target)
            add_key(survey, &target->fillers, rule->key);
    }
}

static void read_object(struct survey *survey, const struct definition *object)
{
    struct atlas_entry *entry = object->kind == OBJECT_CHANGES || object->temporary
                                    ? NULL
                                    : enter(survey, USE_OBJECT, object_noun(object), object->name);
    if (!entry)
        return;
    struct error ignored;
    struct walk walk = walk_of(survey, entry);
    walk.error = &ignored;
    walk_object(&walk, object);
    entry->is_rule |= object->kind == OBJECT_RULE;
    entry->is_writers |= object->is_writers;
    entry->is_camera_list |= object->kind == OBJECT_SOURCE && object->query;
    const struct relation *input = streams_find_id(survey->objects, object->parent);
    if (input && input->definition.kind == OBJECT_CHANGES)
        input = streams_find_id(survey->objects, input->definition.parent);
    if (input && input->definition.kind != OBJECT_RULE)
        needs_use(&entry->needs, USE_READ, input->definition.name, -1);
    struct atlas_entry *stream = atlas_find(survey->atlas, name_key(USE_READ, object->name).text);
    if (stream && (object->kind == OBJECT_SOURCE || object->kind == OBJECT_VIEW))
        add_key(survey, &stream->makers, entry->key);
    if (definition_takes_inserts(object) && object->columns)
        read_columns(survey, "source", object->name, object->columns);
    if (object->kind == OBJECT_RULE)
        link_to_targets(survey, entry);
}

static void read_all(struct survey *survey, const json_t *rows)
{
    const struct streams *objects = survey->objects;
    for (size_t i = 0; !survey->failed && i < json_array_size(rows); i++)
        enter_row(survey, row_at(rows, i));
    read_macros(survey);
    for (size_t i = 0; !survey->failed && i < json_array_size(rows); i++)
        if (is_users_relation(row_at(rows, i)))
            read_relation(survey, row_at(rows, i));
    for (size_t i = 0; !survey->failed && i < objects->relation_count; i++)
        read_object(survey, &objects->relations[i]->definition);
    for (size_t i = 0; !survey->failed && i < objects->sink_count; i++)
        read_object(survey, &objects->sinks[i]);
    for (size_t i = 0; i < survey->atlas->entry_count; i++)
        survey->failed |= survey->atlas->entries[i]->needs.out_of_memory;
    survey->failed = survey->failed || !atlas_find_dependence(survey->atlas);
}

static json_t **sets_of(struct atlas *atlas, size_t number)
{
    json_t **const sets[] = {&atlas->attached,     &atlas->schemas,  &atlas->system_functions,
                             &atlas->system_views, &atlas->keywords, &atlas->index,
                             &atlas->pinned,       &atlas->steering, &atlas->listing,
                             &atlas->secret};
    return number < COUNT_OF(sets) ? sets[number] : NULL;
}

static struct atlas *atlas_new(const char *database)
{
    struct atlas *atlas = calloc(1, sizeof *atlas);
    if (!atlas)
        return NULL;
    atlas->owners = 1;
    atlas->database = strdup(name_key(USE_READ, database).text + 1);
    atlas->listed_functions = builtin_functions();
    atlas->listed_views = builtin_views();
    bool fits = atlas->database && atlas->listed_functions && atlas->listed_views;
    for (size_t i = 0; fits && sets_of(atlas, i); i++) {
        *sets_of(atlas, i) = json_object();
        fits = *sets_of(atlas, i) != NULL;
    }
    if (fits)
        return atlas;
    atlas_release(atlas);
    return NULL;
}

enum status atlas_make(struct runtime *runtime, struct atlas **atlas, struct error *error)
{
    char *text = NULL;
    if (runtime_find_catalog(runtime, error) ||
        db_select_text(runtime->session->db, catalog_sql, runtime->catalog, &text, error))
        return error->status;
    json_t *rows = json_loads(text, JSON_ALLOW_NUL, NULL);
    free(text);
    struct survey survey = {.atlas = rows ? atlas_new(runtime->catalog) : NULL,
                            .objects = streams_borrow_list(runtime->streams),
                            .site = runtime->session->site,
                            .catalog = runtime->catalog};
    survey.failed = !survey.atlas;
    if (!survey.failed)
        read_all(&survey, rows);
    streams_return_list(survey.objects);
    json_decref(rows);
    if (survey.failed) {
        atlas_release(survey.atlas);
        return error_no_memory(error);
    }
    *atlas = survey.atlas;
    return STATUS_OK;
}

void atlas_release(struct atlas *atlas)
{
    if (!atlas || atomic_fetch_sub(&atlas->owners, 1) > 1)
        return;
    for (size_t i = 0; i < atlas->entry_count; i++) {
        struct atlas_entry *entry = atlas->entries[i];
        free(entry->key);
        free(entry->title);
        needs_free(&entry->needs);
        text_list_free(&entry->tables);
        json_decref(entry->overloads);
        json_decref(entry->makers);
        json_decref(entry->fillers);
        free(entry);
    }
    for (size_t i = 0; sets_of(atlas, i); i++)
        json_decref(*sets_of(atlas, i));
    json_decref(atlas->listed_functions);
    json_decref(atlas->listed_views);
    text_list_free(&atlas->unnamed);
    free((void *)atlas->entries);
    free(atlas->database);
    free(atlas);
}
