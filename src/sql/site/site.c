#include "sql/session.h"
#include "sql/site/store.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_KINDS = 8,
};

/* A compiled form, which goes when the site and its last borrower are done with it. */
struct edition {
    const struct site_kind *kind;
    void *compiled;
    uint64_t version;
    atomic_size_t owners;
};

struct site {
    struct db *db;
    struct site_entries lists[MAX_KINDS];
    pthread_mutex_t lock; /* of `editions`, which change only with the turn */
    struct edition *editions[MAX_KINDS];
};

static size_t kind_number(const struct site_kind *kind)
{
    size_t number = 0;
    while (site_kinds[number] && site_kinds[number] != kind)
        number++;
    assert(site_kinds[number] && number < MAX_KINDS);
    return number;
}

static void disown(struct edition *edition)
{
    if (!edition || atomic_fetch_sub(&edition->owners, 1) > 1)
        return;
    edition->kind->release(edition->compiled);
    free(edition);
}

struct site_loan site_borrow(struct site *site, const struct site_kind *kind)
{
    pthread_mutex_lock(&site->lock);
    struct edition *edition = site->editions[kind_number(kind)];
    atomic_fetch_add(&edition->owners, 1);
    pthread_mutex_unlock(&site->lock);
    return (struct site_loan){edition->compiled, edition->version, edition};
}

void site_give_back(struct site_loan loan)
{
    disown(loan.keeper);
}

static enum status compile(const struct site *site, const struct site_kind *kind,
                           const struct site_entry *entries, size_t count,
                           struct edition **compiled, struct error *error)
{
    if (count > SITE_MAX_ENTRIES)
        return error_set(error, STATUS_LIMIT, "a database can have %d %s at most", SITE_MAX_ENTRIES,
                         kind->plural);
    const struct edition *before = site->editions[kind_number(kind)];
    struct edition *edition = malloc(sizeof *edition);
    if (!edition)
        return error_no_memory(error);
    *edition = (struct edition){kind, NULL, before ? before->version + 1 : 1, 1};
    enum status status = edition->kind->compile(entries, count, before ? before->compiled : NULL,
                                                &edition->compiled, error);
    if (status)
        free(edition);
    else
        *compiled = edition;
    return status;
}

static void publish(struct site *site, size_t kind, struct edition *edition)
{
    pthread_mutex_lock(&site->lock);
    struct edition *before = site->editions[kind];
    site->editions[kind] = edition;
    pthread_mutex_unlock(&site->lock);
    disown(before);
}

static int compare_keys(const void *one, const void *other)
{
    const struct site_entry *a = one;
    const struct site_entry *b = other;
    int order = strcasecmp(a->name, b->name);
    if (order || !a->camera || !b->camera)
        return order ? order : (a->camera != NULL) - (b->camera != NULL);
    return strcmp(a->camera, b->camera);
}

const struct site_entry *site_find(const struct site *site, const struct site_kind *kind,
                                   const char *name, const char *camera)
{
    const struct site_entries *list = &site->lists[kind_number(kind)];
    const struct site_entry wanted = {(char *)name, (char *)camera, NULL};
    for (size_t i = 0; i < list->count; i++)
        if (compare_keys(&list->items[i], &wanted) == 0)
            return &list->items[i];
    return NULL;
}

/* A change in the making. Only `added` owns its entries. */
struct revision {
    struct site_entries added;
    struct site_entry *keys, *removed, *after;
    size_t key_count, removed_count, after_count;
};

/* False when out of memory. */
static bool plan_revision(struct revision *revision, const struct site_entries *list,
                          const struct site_entry *entries, size_t count, bool adds)
{
    revision->keys = calloc(count + 1, sizeof *entries);
    revision->removed = calloc(list->count + 1, sizeof *entries);
    revision->after = calloc(list->count + count + 1, sizeof *entries);
    if (!revision->keys || !revision->removed || !revision->after)
        return false;
    for (size_t i = 0; i < count; i++)
        revision->keys[revision->key_count++] = entries[i];
    qsort(revision->keys, count, sizeof *entries, compare_keys);
    for (size_t i = 0; i < list->count; i++)
        if (bsearch(&list->items[i], revision->keys, count, sizeof *entries, compare_keys))
            revision->removed[revision->removed_count++] = list->items[i];
        else
            revision->after[revision->after_count++] = list->items[i];
    for (size_t i = 0; adds && i < count; i++) {
        if (!site_entries_add(&revision->added, entries[i].name, entries[i].camera,
                              entries[i].body))
            return false;
        revision->after[revision->after_count++] = revision->added.items[i];
    }
    return true;
}

static enum status check_distinct(const struct revision *revision, const struct site_kind *kind,
                                  struct error *error)
{
    for (size_t i = 1; i < revision->key_count; i++)
        if (compare_keys(&revision->keys[i - 1], &revision->keys[i]) == 0)
            return error_set(error, STATUS_INVALID, "the %s %s is given twice", kind->noun,
                             revision->keys[i].name);
    return STATUS_OK;
}

static void adopt(struct site_entries *list, struct revision *revision)
{
    for (size_t i = 0; i < revision->removed_count; i++)
        site_entry_free(&revision->removed[i]);
    free(list->items);
    *list = (struct site_entries){revision->after, revision->after_count, revision->after_count};
    revision->after = NULL;
    revision->added.count = 0;
}

/* Removes all with the keys of `entries`, and then adds those if `adds`. */
static enum status revise(struct session *session, const struct site_kind *kind,
                          const struct site_entry *entries, size_t count, bool adds,
                          struct error *error)
{
    struct site *site = session->site;
    size_t number = kind_number(kind);
    struct revision revision = {0};
    struct edition *edition = NULL;
    enum status status = plan_revision(&revision, &site->lists[number], entries, count, adds)
                             ? check_distinct(&revision, kind, error)
                             : error_no_memory(error);
    if (!status)
        status = compile(site, kind, revision.after, revision.after_count, &edition, error);
    if (!status)
        status =
            site_store_write(session->db, kind,
                             (struct site_change){revision.removed, revision.added.items,
                                                  revision.removed_count, revision.added.count},
                             error);
    if (status) {
        disown(edition);
    } else {
        adopt(&site->lists[number], &revision);
        publish(site, number, edition);
    }
    site_entries_free(&revision.added);
    free(revision.keys);
    free(revision.removed);
    free(revision.after);
    return status;
}

enum status site_put(struct session *session, const struct site_kind *kind,
                     const struct site_entry *entries, size_t count, struct error *error)
{
    return revise(session, kind, entries, count, true, error);
}

enum status site_remove(struct session *session, const struct site_kind *kind,
                        const struct site_entry *found, struct error *error)
{
    return revise(session, kind, found, 1, false, error);
}

static enum status load(struct site *site, bool reads, struct error *error)
{
    struct site_entries lists[MAX_KINDS] = {0};
    enum status status = reads ? site_store_read(site->db, lists, error) : STATUS_OK;
    for (size_t kind = 0; !status && site_kinds[kind]; kind++) {
        struct edition *edition = NULL;
        status =
            compile(site, site_kinds[kind], lists[kind].items, lists[kind].count, &edition, error);
        if (status) {
            error_format(error, status, "the %s in sightline.site cannot be used: %s",
                         site_kinds[kind]->plural, error->message);
            break;
        }
        publish(site, kind, edition);
        struct site_entries before = site->lists[kind];
        site->lists[kind] = lists[kind];
        lists[kind] = before;
    }
    for (size_t kind = 0; kind < MAX_KINDS; kind++)
        site_entries_free(&lists[kind]);
    return status;
}

enum status site_reload(struct site *site, struct error *error)
{
    return load(site, true, error);
}

enum status site_open(struct db *db, struct site **site, struct error *error)
{
    struct site *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->db = db;
    pthread_mutex_init(&opened->lock, NULL);
    enum status status = load(opened, db_had_our_tables(db), error);
    if (status)
        site_close(opened);
    else
        *site = opened;
    return status;
}

void site_close(struct site *site)
{
    if (!site)
        return;
    for (size_t kind = 0; kind < MAX_KINDS; kind++) {
        disown(site->editions[kind]);
        site_entries_free(&site->lists[kind]);
    }
    pthread_mutex_destroy(&site->lock);
    free(site);
}
