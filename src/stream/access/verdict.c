#include "stream/access/verdict.h"

#include "base/files.h"
#include "base/redact.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LIST_VALUES = 1000000, /* of a table that is searched for credentials */
};

static const char *cause_in(const json_t *marks, const char *key)
{
    return json_string_value(json_object_get(marks, key));
}

static ptrdiff_t position_of(const json_t *position)
{
    return (ptrdiff_t)json_integer_value(position);
}

static void judge_changes(const struct atlas *atlas, const struct needs *needs, struct needs *all)
{
    const char *key = NULL;
    json_t *position = NULL;
    json_object_foreach(needs->changes, key, position)
    {
        const char *cause = cause_in(atlas->pinned, key);
        const char *name = cause ? strrchr(cause, ' ') + 1 : NULL;
        if (cause && strcmp(name_key(USE_READ, name).text + 1, key + 1) == 0)
            needs_role(all, ROLE_ADMIN, position_of(position),
                       "changing %s, which does what a writer may not,", cause);
        else if (cause)
            needs_role(all, ROLE_ADMIN, position_of(position), "changing %s, which %s depends on,",
                       key + 1, cause);
    }
    json_object_foreach(needs->uses, key, position)
    {
        const char *cause = key[0] == USE_WRITE
                                ? cause_in(atlas->steering, name_key(USE_READ, key + 1).text)
                                : NULL;
        if (cause)
            needs_role(all, ROLE_ADMIN, position_of(position),
                       "changing the rows of %s, from which %s takes paths or URLs,", key + 1,
                       cause);
    }
}

static enum status search_rows(struct db *db, const char *table, bool *found, struct error *error)
{
    char *sql = path_format("SELECT CASE WHEN system.main.count(*) > %d THEN ':@' ELSE "
                            "system.main.string_agg(v, e'\\n') "
                            "END FROM (SELECT system.main.unnest([*COLUMNS(*)]) AS v "
                            "FROM (SELECT COLUMNS(*)::VARCHAR FROM %s) LIMIT %d + 1)",
                            MAX_LIST_VALUES, table, MAX_LIST_VALUES);
    char *values = NULL;
    enum status status =
        sql ? db_select_text(db, sql, NULL, &values, error) : error_no_memory(error);
    for (char *rest = values; rest && !*found;) {
        const char *value = strsep(&rest, "\n");
        const char *colon = strchr(value, ':');
        *found = has_credentials(value) || (colon && strchr(colon, '@'));
    }
    free(values);
    free(sql);
    return status;
}

enum status holds_credentials(const struct atlas *atlas, struct db *db,
                              const struct atlas_entry *entry, bool *found, struct error *error)
{
    enum status status = STATUS_OK;
    *found = json_object_get(atlas->secret, entry->key) != NULL;
    for (size_t i = 0; !status && !*found && i < entry->tables.count; i++)
        status = search_rows(db, entry->tables.items[i], found, error);
    return status;
}

/* What is stored is never asked again, and the table may get credentials later. */
static enum status judge_camera_list(const struct atlas *atlas, struct db *db,
                                     const struct atlas_entry *entry, ptrdiff_t position,
                                     struct needs *all, struct error *error)
{
    const char *source = cause_in(atlas->listing, entry->key);
    if (!source)
        return STATUS_OK;
    bool has_secret = json_object_get(atlas->secret, entry->key) != NULL;
    enum status status = STATUS_OK;
    if (!has_secret && all->is_stored && entry->tables.count > 0)
        needs_role(all, ROLE_ADMIN, position, "a definition that reads %s, the camera list of %s,",
                   entry->title, source);
    if (db && all->role < ROLE_ADMIN)
        status = holds_credentials(atlas, db, entry, &has_secret, error);
    if (has_secret)
        needs_role(all, ROLE_ADMIN, position, "using %s, which holds credentials of %s,",
                   entry->title, source);
    return status;
}

static void take_needs_of(const struct atlas_entry *entry, ptrdiff_t position, struct needs *all)
{
    size_t length = strlen(entry->needs.reason);
    bool has_comma = length > 0 && entry->needs.reason[length - 1] == ',';
    needs_role(all, entry->needs.role, position, "%s%s in %s,", entry->needs.reason,
               has_comma ? "" : ",", entry->title);
    if (*entry->needs.unknown)
        needs_unknown(all, position, "%s cannot be used: %s", entry->title, entry->needs.unknown);
    all->shows |= entry->needs.shows;
    all->computes_path |= entry->needs.computes_path;
}

static enum status add_reached(const struct atlas *atlas, struct db *db, const struct needs *needs,
                               struct needs *all, struct error *error)
{
    json_t *reached = atlas_reach(atlas, needs, REACH_RUN);
    enum status status = reached && !needs->out_of_memory ? STATUS_OK : error_no_memory(error);
    const char *key = NULL;
    json_t *position = NULL;
    json_object_foreach(reached, key, position)
    {
        const struct atlas_entry *entry = atlas_find(atlas, key);
        if (entry)
            take_needs_of(entry, position_of(position), all);
        if (entry && !status)
            status = judge_camera_list(atlas, db, entry, position_of(position), all, error);
    }
    json_decref(reached);
    /* A stored query of the catalog would show credentials that come later. */
    if (all->shows & (all->is_stored ? ~0U : atlas->secret_texts))
        needs_role(all, ROLE_ADMIN, -1,
                   all->is_stored
                       ? "a definition that reads the text of others"
                       : "reading the text of definitions, while one holds credentials,");
    return status;
}

enum status judge(const struct atlas *atlas, enum role role, struct db *db,
                  const struct needs *needs, struct error *error)
{
    struct needs all = *needs; /* which borrows its names */
    judge_changes(atlas, needs, &all);
    if (all.role <= role && add_reached(atlas, db, needs, &all, error))
        return error->status;
    if (all.role > role) {
        error_format(error, STATUS_DENIED, "%s needs the role %s, and this session has %s",
                     all.reason, role_name(all.role), role_name(role));
        error->position = all.position;
        return STATUS_DENIED;
    }
    if (!*all.unknown)
        return STATUS_OK;
    error_format(error, STATUS_SQL, "%s", all.unknown);
    error->position = all.unknown_position;
    return STATUS_SQL;
}

/* The name of a table, view or macro among `keys` that `reached` has too; or NULL. */
static const char *find_shared(const struct atlas *atlas, json_t *keys, const json_t *reached,
                               bool only_tables)
{
    const char *key = NULL;
    json_t *position = NULL;
    json_object_foreach(keys, key, position)
    {
        const struct atlas_entry *entry = atlas_find(atlas, key);
        if (json_object_get(reached, key) && (!only_tables || (entry && entry->tables.count > 0)))
            return key + 1;
    }
    return NULL;
}

enum status judge_effect_on_writers(const struct atlas *atlas, const struct needs *needs,
                                    bool lists_cameras, struct error *error)
{
    struct needs all = *needs;
    if (add_reached(atlas, NULL, needs, &all, error))
        return error->status;
    json_t *run = atlas_reach(atlas, needs, REACH_RUN);
    json_t *feeding = atlas_reach(atlas, needs, REACH_ROWS);
    enum status status = run && feeding ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < atlas->entry_count; i++) {
        const struct atlas_entry *object = atlas->entries[i];
        json_t *used = object->is_writers ? atlas_reach(atlas, &object->needs, REACH_RUN) : NULL;
        bool is_beyond = all.role == ROLE_ADMIN || *all.unknown;
        const char *name = is_beyond ? find_shared(atlas, needs->changes, used, false) : NULL;
        if (!name && lists_cameras)
            name = find_shared(atlas, run, used, true);
        if (object->is_writers && !used)
            status = error_no_memory(error);
        else if (name)
            status =
                error_set(error, STATUS_DENIED,
                          "%s was made by a writer and uses %s, which would be for admins alone",
                          object->title, name);
        else if (used && object->is_rule && (lists_cameras || all.computes_path) &&
                 json_object_get(feeding, object->key))
            status = error_set(error, STATUS_DENIED,
                               "%s was made by a writer, and its rows would choose paths or URLs",
                               object->title);
        json_decref(used);
    }
    if (status == STATUS_DENIED)
        error_hint(error, "drop that first; if it can be trusted, create it again as an admin");
    json_decref(run);
    json_decref(feeding);
    return status;
}
