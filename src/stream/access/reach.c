/* What definitions depend on, and so what a writer must leave alone. */
#include "stream/access/atlas.h"

#include <string.h>

static bool add_all(json_t *reached, json_t *keys, json_t *position)
{
    const char *key = NULL;
    json_t *own_position = NULL;
    bool fits = true;
    json_object_foreach(keys, key, own_position) if (!json_object_get(reached, key)) fits &=
        !json_object_set_nocheck(reached, key, position ? position : own_position);
    return fits;
}

json_t *atlas_reach(const struct atlas *atlas, const struct needs *start, enum reach_kind kind)
{
    json_t *reached = json_object();
    bool fits = reached && add_all(reached, start->uses, NULL);
    /* Jansson keeps the order of insertion, so the set is its own queue. */
    for (void *at = json_object_iter(reached); fits && at;
         at = json_object_iter_next(reached, at)) {
        const struct atlas_entry *entry = atlas_find(atlas, json_object_iter_key(at));
        json_t *position = json_object_iter_value(at);
        fits = !entry || (add_all(reached, entry->needs.uses, position) &&
                          (kind < REACH_UPSTREAM || add_all(reached, entry->makers, position)) &&
                          (kind < REACH_ROWS || add_all(reached, entry->fillers, position)));
    }
    if (fits)
        return reached;
    json_decref(reached);
    return NULL;
}

/* What is true of a definition or of any that runs with it. */
struct traits {
    bool needs_admin, computes_path, has_secret;
};

static void add_traits(struct traits *traits, const struct needs *needs)
{
    traits->needs_admin |= needs->role == ROLE_ADMIN;
    traits->computes_path |= needs->computes_path;
    traits->has_secret |= needs->hints_at_secret || needs->has_credentials;
}

static bool find_traits(const struct atlas *atlas, const struct atlas_entry *entry,
                        struct traits *traits)
{
    json_t *reached = atlas_reach(atlas, &entry->needs, REACH_RUN);
    const char *key = NULL;
    json_t *position = NULL;
    *traits = (struct traits){0};
    add_traits(traits, &entry->needs);
    json_object_foreach(reached, key, position)
    {
        const struct atlas_entry *used = atlas_find(atlas, key);
        traits->needs_admin |= json_object_get(atlas->listing, key) != NULL;
        if (used)
            add_traits(traits, &used->needs);
    }
    json_decref(reached);
    return reached != NULL;
}

/* Tables, views and streams share their names, and so one key here. */
static bool mark(json_t *marks, const char *key, const struct atlas_entry *cause)
{
    struct name_key name = name_key(key[0] == USE_CALL ? USE_CALL : USE_READ, key + 1);
    return json_object_get(marks, name.text) ||
           !json_object_set_new_nocheck(marks, name.text, json_string_nocheck(cause->title));
}

static bool mark_reached(const struct atlas *atlas, json_t *marks, const struct atlas_entry *cause,
                         enum reach_kind kind)
{
    json_t *reached = atlas_reach(atlas, &cause->needs, kind);
    const char *key = NULL;
    json_t *position = NULL;
    bool fits = reached != NULL;
    json_object_foreach(reached, key, position) if (marks == atlas->pinned ||
                                                    (key[0] != USE_WRITE && atlas_find(atlas, key)))
        fits &= mark(marks, key, cause);
    json_decref(reached);
    return fits;
}

static bool protect_camera_list(struct atlas *atlas, const struct atlas_entry *source)
{
    struct traits traits;
    return find_traits(atlas, source, &traits) &&
           mark_reached(atlas, atlas->listing, source, REACH_RUN) &&
           (!traits.has_secret || mark_reached(atlas, atlas->secret, source, REACH_RUN));
}

static bool pin(struct atlas *atlas, const struct atlas_entry *entry)
{
    struct traits traits;
    if (!find_traits(atlas, entry, &traits))
        return false;
    bool steers = traits.computes_path || entry->is_camera_list;
    if (steers && !mark_reached(atlas, atlas->steering, entry, REACH_ROWS))
        return false;
    return !traits.needs_admin ||
           (mark(atlas->pinned, entry->key, entry) &&
            mark_reached(atlas, atlas->pinned, entry, steers ? REACH_ROWS : REACH_UPSTREAM));
}

bool atlas_find_dependence(struct atlas *atlas)
{
    bool fits = true;
    for (size_t i = 0; fits && i < atlas->entry_count; i++)
        fits = !atlas->entries[i]->is_camera_list || protect_camera_list(atlas, atlas->entries[i]);
    for (size_t i = 0; fits && i < atlas->entry_count; i++) {
        const struct atlas_entry *entry = atlas->entries[i];
        fits = pin(atlas, entry);
        /* A table's text has only the names of the columns that hold a secret. */
        if (entry->needs.has_credentials ||
            (entry->text != TEXT_OF_TABLES && json_object_get(atlas->secret, entry->key)))
            atlas->secret_texts |= entry->text;
    }
    return fits;
}
