/* A file adds to the concepts that there are, but for those of which it says that it is complete.
 * So those go in first, and then only what is still new. */
#include "sql/concepts/concepts.h"
#include "sql/concepts/condition.h"
#include "sql/concepts/exchange.h"
#include "sql/concepts/ontology.h"
#include "sql/statement.h"

#include <stdlib.h>
#include <string.h>

/* The first failure sticks. */
struct import {
    const struct ontology *ontology;
    const struct taxonomy *taxonomy;
    json_t *changes; /* [name, body] by the name's key */
    struct text key;
    struct error *error;
    enum status status;
};

static void check_memory(struct import *import, bool failed)
{
    if (failed && !import->status)
        import->status = error_no_memory(import->error);
}

static const char *name_of(const struct import *import, size_t class)
{
    return import->ontology->classes[class].names.items[0];
}

/* Leaves the name's key in `import`. */
static uint32_t look_up(struct import *import, const char *name)
{
    check_memory(import, !label_key(name, strlen(name), &import->key));
    return import->status ? CONCEPT_NONE : taxonomy_number(import->taxonomy, &import->key);
}

/* Of the last name that was looked up; NULL if it has not been changed. */
static json_t *changed_body(const struct import *import)
{
    return import->status ? NULL
                          : json_array_get(json_object_get(import->changes, import->key.bytes), 1);
}

/* NULL after a failure. */
static json_t *body_to_change(struct import *import, const char *name)
{
    uint32_t number = look_up(import, name);
    if (import->status || changed_body(import))
        return changed_body(import);
    if (number != CONCEPT_NONE && import->taxonomy->concepts[number].entry_name)
        name = import->taxonomy->concepts[number].entry_name;
    check_memory(import,
                 json_object_set_new(
                     import->changes, import->key.bytes,
                     json_pack("[so]", name, concept_body_to_extend(import->taxonomy, number))));
    return changed_body(import);
}

static void set_text(struct import *import, json_t *body, const char *member, const char *text)
{
    check_memory(import, json_object_set_new(body, member, json_string(text)));
}

static enum status check_condition(struct db *db, const struct ontology *ontology,
                                   const struct ontology_class *class, bool trusted,
                                   struct error *error)
{
    enum status status = condition_parse(db, class->condition, error);
    if (status)
        return error_set(error, status, "%s, line %zu: %s", ontology->path, class->line,
                         error->message);
    if (trusted || condition_is_harmless(class->condition))
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "%s, line %zu: the condition of %s calls a function: %s",
                 ontology->path, class->line, class->names.items[0], class->condition);
    error_hint(error, "it would run as SQL in your queries; read the file's conditions, and if "
                      "you trust them all, add WITH (trusted = true)");
    return STATUS_INVALID;
}

static void reset_complete(struct import *import)
{
    const struct ontology *ontology = import->ontology;
    for (size_t i = 0; i < ontology->class_count; i++) {
        if (!ontology->classes[i].is_complete)
            continue;
        json_t *body = body_to_change(import, name_of(import, i));
        json_object_clear(body);
        check_memory(import, json_object_set_new(body, "members", json_array()));
        if (ontology->classes[i].condition)
            set_text(import, body, "condition", ontology->classes[i].condition);
    }
    for (const struct ontology_link *link = ontology->links;
         link < ontology->links + ontology->link_count; link++) {
        if (link->relation != ONTOLOGY_EQUIVALENT || !ontology->classes[link->subject].is_complete)
            continue;
        json_t *body = body_to_change(import, name_of(import, link->subject));
        if (!json_object_get(body, "same_as"))
            set_text(import, body, "same_as", name_of(import, link->object));
    }
}

/* The changes as entries, and with `all` the entries that stay too. The caller frees the array. */
static struct site_entry *list_entries(struct import *import, bool all, size_t *count)
{
    const struct taxonomy *taxonomy = import->taxonomy;
    struct site_entry *entries =
        calloc(json_object_size(import->changes) + taxonomy->count, sizeof *entries);
    check_memory(import, !entries);
    *count = 0;
    if (!entries)
        return NULL;
    for (size_t i = 0; all && i < taxonomy->count; i++) {
        const struct concept_node *concept = &taxonomy->concepts[i];
        if (concept->body && look_up(import, concept->name) == i && !changed_body(import))
            entries[(*count)++] = (struct site_entry){concept->entry_name, NULL, concept->body};
    }
    const char *key = NULL;
    json_t *change = NULL;
    json_object_foreach(import->changes, key, change) entries[(*count)++] = (struct site_entry){
        (char *)json_string_value(json_array_get(change, 0)), NULL, json_array_get(change, 1)};
    return entries;
}

/* Where a name's synonyms lead, with the changes so far. */
static const char *find_root(struct import *import, const char *name)
{
    for (int steps = 0; steps < CONCEPT_MAX_DEPTH; steps++) {
        uint32_t number = look_up(import, name);
        const struct concept_node *concepts = import->taxonomy->concepts;
        const char *next = json_string_value(json_object_get(changed_body(import), "same_as"));
        if (!next && number != CONCEPT_NONE && concepts[number].meaning != number)
            next = concepts[concepts[number].meaning].name;
        if (!next)
            break;
        name = next;
    }
    return name;
}

static bool are_one_name(struct import *import, const char *one, const char *other)
{
    struct text key = {0};
    look_up(import, one);
    check_memory(import, !label_key(other, strlen(other), &key));
    bool is_same = import->status || strcmp(key.bytes, import->key.bytes) == 0;
    text_free(&key);
    return is_same;
}

/* A name that was known stays the meaning. */
static void add_synonym(struct import *import, const char *synonym, const char *meaning)
{
    synonym = find_root(import, synonym);
    meaning = find_root(import, meaning);
    if (are_one_name(import, synonym, meaning))
        return;
    bool turns =
        look_up(import, synonym) != CONCEPT_NONE && look_up(import, meaning) == CONCEPT_NONE;
    set_text(import, body_to_change(import, turns ? meaning : synonym), "same_as",
             turns ? synonym : meaning);
}

static void add_member(struct import *import, const char *concept, const char *member)
{
    const struct concept_node *concepts = import->taxonomy->concepts;
    uint32_t upper = look_up(import, concept);
    uint32_t lower = look_up(import, member);
    if (upper != CONCEPT_NONE && lower != CONCEPT_NONE) {
        const struct concept_list *parents = &concepts[concepts[lower].meaning].parents;
        for (size_t i = 0; i < parents->count; i++)
            if (parents->items[i] == concepts[upper].meaning)
                return;
    }
    if (!are_one_name(import, concept, member))
        check_memory(import, json_array_append_new(
                                 json_object_get(body_to_change(import, concept), "members"),
                                 json_string(member)));
}

/* A black car is a subclass of car to others, while to us car is its member. */
static bool restates_member(struct import *import, const struct ontology_link *link)
{
    if (!import->ontology->classes[link->subject].condition)
        return false;
    const json_t *members =
        json_object_get(body_to_change(import, name_of(import, link->subject)), "members");
    return json_array_size(members) == 1 &&
           are_one_name(import, json_string_value(json_array_get(members, 0)),
                        name_of(import, link->object));
}

static void add_links(struct import *import, enum ontology_relation relation)
{
    const struct ontology *ontology = import->ontology;
    for (size_t i = 0; !import->status && i < ontology->link_count; i++) {
        const struct ontology_link *link = &ontology->links[i];
        const char *subject = name_of(import, link->subject);
        const char *object = name_of(import, link->object);
        if (link->relation != relation)
            continue;
        if (relation == ONTOLOGY_EQUIVALENT)
            add_synonym(import, subject, object);
        else if (relation == ONTOLOGY_MEMBER)
            add_member(import, subject, object);
        else if (!restates_member(import, link))
            add_member(import, object, subject);
    }
}

static void add_the_rest(struct import *import)
{
    for (size_t i = 0; i < import->ontology->class_count; i++) {
        const struct text_list *names = &import->ontology->classes[i].names;
        if (names->count > 0 && look_up(import, names->items[0]) == CONCEPT_NONE)
            body_to_change(import, names->items[0]);
        /* A name that means something here already keeps that meaning. */
        for (size_t k = 1; k < names->count; k++)
            if (look_up(import, names->items[0]) == CONCEPT_NONE ||
                look_up(import, names->items[k]) == CONCEPT_NONE)
                add_synonym(import, names->items[k], names->items[0]);
    }
    add_links(import, ONTOLOGY_EQUIVALENT);
    add_links(import, ONTOLOGY_MEMBER);
    add_links(import, ONTOLOGY_SUBCLASS);
}

static enum status merge(struct import *import, struct session *session)
{
    struct taxonomy *reset = NULL;
    size_t count = 0;
    reset_complete(import);
    struct site_entry *entries = list_entries(import, true, &count);
    if (!import->status)
        import->status = taxonomy_build(entries, count, &reset, import->error);
    free(entries);
    if (import->status)
        return import->status;
    import->taxonomy = reset;
    add_the_rest(import);
    entries = list_entries(import, false, &count);
    if (!import->status && count > 0)
        import->status = site_put(session, &concept_kind, entries, count, import->error);
    free(entries);
    taxonomy_free(reset);
    return import->status;
}

static enum status store(struct session *session, const struct ontology *ontology,
                         struct error *error)
{
    struct site_loan loan = site_borrow(session->site, &concept_kind);
    struct import import = {
        .ontology = ontology, .taxonomy = loan.compiled, .changes = json_object(), .error = error};
    enum status status = import.changes ? merge(&import, session) : error_no_memory(error);
    json_decref(import.changes);
    text_free(&import.key);
    site_give_back(loan);
    if (status) {
        struct error cause = *error;
        error_format(error, status, "%s: %s", ontology->path, cause.message);
        error_hint(error, "%s", cause.hint);
    }
    return status;
}

enum status concepts_import(struct session *session, const char *path, bool trusted,
                            struct error *error)
{
    struct ontology ontology;
    enum status status = ontology_read(&ontology, path, &session->monitor, error);
    size_t class_count = 0;
    for (size_t i = 0; !status && i < ontology.class_count; i++) {
        class_count += ontology.classes[i].is_class;
        if (ontology.classes[i].condition)
            status = check_condition(session->db, &ontology, &ontology.classes[i], trusted, error);
    }
    if (!status && class_count == 0) {
        status = error_set(error, STATUS_INVALID, "%s has no classes", path);
        error_hint(error, "concepts come from owl:Class, rdfs:subClassOf and owl:equivalentClass");
    }
    if (!status)
        status = store(session, &ontology, error);
    if (!status)
        ontology_report(&ontology);
    ontology_free(&ontology);
    return status;
}
