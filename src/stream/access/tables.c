/* The names of tables. DuckDB takes one that it does not know for a path. */
#include "base/shape_files.h"
#include "stream/access/walk.h"

#include "sql/library/library.h"
#include "stream/access/functions.h"
#include "vision/video/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The tables in the schema sightline that any role may read. */
static const char *const for_users[] = {"format", "rejected", "alerts", "alert_snapshots", NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static void add_part(struct chain *chain, const char *name)
{
    chain->parts[2] = chain->parts[1];
    chain->parts[1] = chain->parts[0];
    chain->parts[0] = name_key(USE_READ, name);
    chain->is_unreadable |= strlen(name) + 2 >= NAME_KEY_SIZE;
    chain->count++;
}

static void add_token(struct chain *chain, const struct tokens *tokens, size_t index)
{
    char *name = token_name(tokens, index);
    add_part(chain, name ? name : "");
    chain->is_unreadable |= !name;
    chain->end = index + 1;
    free(name);
}

bool chain_read(const struct tokens *tokens, size_t index, struct chain *chain)
{
    if (!token_is_name(tokens, index) &&
        (index >= tokens->count || tokens->items[index].kind != TOKEN_STRING))
        return false;
    *chain = (struct chain){.first = index};
    add_token(chain, tokens, index);
    while (token_is(tokens, chain->end, ".") && token_is_name(tokens, chain->end + 1))
        add_token(chain, tokens, chain->end + 1);
    return true;
}

static void refuse(const struct walk *walk, const struct chain *chain, const char *what)
{
    struct token first = walk->tokens->items[chain->first];
    size_t length = walk->tokens->items[chain->end - 1].end - first.start;
    /* A URL that is cut short could not be redacted. */
    if (memchr(walk->tokens->text + first.start, ':', length) || length > NAME_KEY_SIZE)
        needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, chain->first), "%s", what);
    else
        needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, chain->first), "%s, %.*s,", what,
                   (int)length, walk->tokens->text + first.start);
}

void walk_qualifiers(const struct walk *walk, const struct chain *chain)
{
    for (size_t i = 1; i < chain->count && i < 3; i++) {
        if (json_object_get(walk->atlas->attached, chain_part(chain, i)))
            refuse(walk, chain, "using an attached database");
        if (strcmp(chain_part(chain, i), STORE_SCHEMA) == 0)
            refuse(walk, chain, "using the schema " STORE_SCHEMA);
    }
}

static bool has_files_ending(const struct chain *chain)
{
    static const char *const endings[] = {
        "csv", "tsv",  "json", "jsonl", "ndjson", "parquet", "gz",  "zst", "db",         "duckdb",
        "ddb", "xlsx", "avro", "arrow", "txt",    "nmea",    "ais", "gpx", "geoparquet", NULL};
    char path[NAME_KEY_SIZE + 2];
    snprintf(path, sizeof path, "_.%s", chain_part(chain, 0));
    return is_among(chain_part(chain, 0), endings) || shape_file_of(path, NULL) ||
           video_path_recognised(path);
}

/* A bare name may be a folder of videos. */
static bool names_videos(const struct walk *walk, const struct chain *chain)
{
    char *name = token_name(walk->tokens, chain->first);
    bool found = !name || video_path_recognised(name);
    free(name);
    return found;
}

static bool may_be_path(const struct walk *walk, const struct chain *chain, bool is_new)
{
    const struct atlas_entry *known = atlas_find(walk->atlas, chain->parts[0].text);
    bool is_stored = !is_new && known && known->is_in_main;
    if (chain->is_unreadable || chain->count > 3)
        return true;
    for (size_t i = 0; i < chain->count; i++)
        if (strpbrk(chain_part(chain, i), is_stored && chain->count == 1 ? "./" : "./\\*?[{~:"))
            return true;
    return chain->count > 1 ? has_files_ending(chain) : !is_stored && names_videos(walk, chain);
}

static bool is_systems(const struct chain *chain)
{
    static const char *const places[] = {"information_schema", "pg_catalog", "system", NULL};
    return is_among(chain_part(chain, 1), places) || is_among(chain_part(chain, 2), places);
}

static void read_system_view(const struct walk *walk, const struct chain *chain)
{
    switch (builtin_class_of(walk->atlas->listed_views, chain_part(chain, 0))) {
    case BUILTIN_HARMLESS:
        break;
    case BUILTIN_SHOWS_VIEWS:
        walk->needs->shows |= TEXT_OF_VIEWS;
        break;
    case BUILTIN_SHOWS_MACROS:
        walk->needs->shows |= TEXT_OF_MACROS;
        break;
    case BUILTIN_SHOWS_TABLES:
        walk->needs->shows |= TEXT_OF_TABLES;
        break;
    case BUILTIN_SHOWS_TABLES_AND_VIEWS:
        walk->needs->shows |= TEXT_OF_TABLES | TEXT_OF_VIEWS;
        break;
    default:
        refuse(walk, chain, "reading this system view");
    }
}

static bool is_in_our_schema(const struct walk *walk, const struct chain *chain)
{
    /* In a file named sightline.db, it is also the database. */
    const struct atlas_entry *known = atlas_find(walk->atlas, chain->parts[0].text);
    return strcmp(chain_part(chain, 1), "sightline") == 0 &&
           (strcmp(walk->atlas->database, "sightline") != 0 || chain->count > 2 || !known ||
            !known->is_in_main || strcmp(chain_part(chain, 0), "site") == 0 ||
            is_among(chain_part(chain, 0), for_users));
}

static bool has_known_qualifiers(const struct walk *walk, const struct chain *chain)
{
    const struct atlas *atlas = walk->atlas;
    bool known = true;
    for (size_t i = 1; i < chain->count && i < 3; i++)
        known &= strcmp(chain_part(chain, i), atlas->database) == 0 ||
                 json_object_get(atlas->schemas, chain_part(chain, i));
    return known;
}

void walk_table(const struct walk *walk, const struct chain *chain)
{
    const struct atlas *atlas = walk->atlas;
    const char *name = chain_part(chain, 0);
    walk_qualifiers(walk, chain);
    if (may_be_path(walk, chain, false)) {
        refuse(walk, chain, "reading a file or URL");
        return;
    }
    if (is_in_our_schema(walk, chain)) {
        if (!is_among(name, for_users))
            refuse(walk, chain, "reading this table of Sightline's");
        return;
    }
    const json_t *system_view = json_object_get(atlas->system_views, name);
    bool is_system_view = system_view && (json_is_true(system_view) || is_systems(chain));
    if (is_system_view)
        read_system_view(walk, chain);
    needs_use(walk->needs, USE_READ, name, walk_position(walk, chain->first));
    if (chain->count == 1 || (is_system_view && is_systems(chain)) ||
        (chain->count == 2 && strcmp(chain_part(chain, 1), "recurring") == 0))
        return;
    if (!has_known_qualifiers(walk, chain) ||
        !(is_system_view || atlas_find(atlas, chain->parts[0].text)))
        needs_unknown(walk->needs, walk_position(walk, chain->first), "there is no table %s.%s",
                      chain_part(chain, 1), name);
}

static bool mark_parameter(const struct walk *walk, const char *name)
{
    json_t *parameters = json_object_get(walk->overload, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (strcmp(json_string_value(json_array_get(parameters, i)), name) == 0) {
            json_array_set(json_object_get(walk->overload, "relations"), i, json_true());
            return true;
        }
    return false;
}

/* query_table splits its string at the dots. */
static void split_at_dots(struct chain *chain)
{
    struct name_key whole = chain->parts[0];
    chain->count = 0;
    chain->is_unreadable |= strchr(whole.text, '"') != NULL;
    for (char *rest = whole.text + 1; rest;)
        add_part(chain, strsep(&rest, "."));
}

void walk_relation(const struct walk *walk, struct range argument)
{
    struct chain chain;
    bool is_name = chain_read(walk->tokens, argument.first, &chain) && chain.end == argument.end;
    bool is_string = is_name && walk->tokens->items[argument.first].kind == TOKEN_STRING;
    if (is_name && !is_string && chain.count == 1 && mark_parameter(walk, chain_part(&chain, 0)))
        return;
    /* In a new macro the name may be a parameter, which would give its callers a new meaning. */
    if (!is_name || (!is_string && walk->defines_macro) || (is_string && chain.count > 1)) {
        needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, argument.first),
                   "a table whose name is computed");
        return;
    }
    if (is_string)
        split_at_dots(&chain);
    for (size_t i = 0; i < chain.count && i < 3; i++)
        chain.is_unreadable |= strchr(chain_part(&chain, i), '"') != NULL;
    walk_table(walk, &chain);
}

void walk_write(const struct walk *walk, const struct chain *chain)
{
    walk_table(walk, chain);
    if (is_in_our_schema(walk, chain))
        refuse(walk, chain, "changing this table of Sightline's");
    needs_use(walk->needs, USE_WRITE, chain_part(chain, 0), walk_position(walk, chain->first));
}

/* One of these would take the place of ours or DuckDB's, in the SQL of admins and of the engine. */
static bool is_taken(const struct walk *walk, const struct chain *chain, enum use use)
{
    static const char *const prefixes[] = {"sightline", "duckdb_", "pragma_",
                                           "sqlite_",   "pg_",     NULL};
    const struct atlas *atlas = walk->atlas;
    const char *name = chain_part(chain, 0);
    for (const char *const *prefix = prefixes; *prefix; prefix++)
        if (strncmp(name, *prefix, strlen(*prefix)) == 0)
            return true;
    return use == USE_CALL &&
           (json_object_get(atlas->system_functions, name) ||
            builtin_class_of(atlas->listed_functions, name) ||
            library_named(walk->tokens, chain->end - 1) ||
            expansion_named(walk->tokens, chain->end - 1) ||
            strncmp(name, "read_", strlen("read_")) == 0 || is_called_unnamed(name));
}

void walk_change(const struct walk *walk, const struct chain *chain, enum use use)
{
    walk_qualifiers(walk, chain);
    if (is_in_our_schema(walk, chain) || is_systems(chain) ||
        strcmp(chain_part(chain, 1), "temp") == 0 || strcmp(chain_part(chain, 2), "temp") == 0)
        refuse(walk, chain, "changing what is in this schema");
    else if (may_be_path(walk, chain, true))
        refuse(walk, chain, "a name that could be a path");
    else if (is_taken(walk, chain, use))
        refuse(walk, chain, "a name that is kept for what is built in");
    needs_change(walk->needs, use, chain_part(chain, 0), walk_position(walk, chain->first));
}
