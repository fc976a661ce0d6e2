#include "sql/spatial/store.h"

#include "base/array.h"
#include "geo/index/shape_index.h"

#include <stdlib.h>
#include <strings.h>

struct slot {
    int64_t name;
    struct shape_index *index; /* NULL until it is built */
};

struct shape_store {
    pthread_mutex_t lock;
    struct slot *slots;
    size_t count, capacity;
    int64_t last_name;
    struct table_watch *watches;
    struct text_list views;
};

struct shape_store *shape_store_create(void)
{
    struct shape_store *store = calloc(1, sizeof *store);
    if (store)
        pthread_mutex_init(&store->lock, NULL);
    return store;
}

void shape_store_destroy(struct shape_store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->count; i++)
        shape_index_release(store->slots[i].index);
    pthread_mutex_destroy(&store->lock);
    text_list_free(&store->views);
    free(store->slots);
    free(store);
}

static struct slot *find_slot(struct shape_store *store, int64_t name)
{
    for (size_t i = 0; i < store->count; i++)
        if (store->slots[i].name == name)
            return &store->slots[i];
    return NULL;
}

int64_t shape_store_new_name(struct shape_store *store)
{
    pthread_mutex_lock(&store->lock);
    int64_t name = --store->last_name;
    pthread_mutex_unlock(&store->lock);
    return name;
}

bool shape_store_hold(struct shape_store *store, int64_t name)
{
    pthread_mutex_lock(&store->lock);
    bool fits = ARRAY_RESERVE(store->slots, store->capacity, store->count + 1);
    if (fits)
        store->slots[store->count++] = (struct slot){name, NULL};
    pthread_mutex_unlock(&store->lock);
    return fits;
}

void shape_store_drop(struct shape_store *store, int64_t name)
{
    pthread_mutex_lock(&store->lock);
    struct slot *slot = find_slot(store, name);
    struct shape_index *index = slot ? slot->index : NULL;
    if (slot)
        *slot = store->slots[--store->count];
    pthread_mutex_unlock(&store->lock);
    shape_index_release(index);
}

struct shape_index *shape_store_borrow(struct shape_store *store, int64_t name)
{
    pthread_mutex_lock(&store->lock);
    struct slot *slot = find_slot(store, name);
    struct shape_index *index = slot ? shape_index_share(slot->index) : NULL;
    pthread_mutex_unlock(&store->lock);
    return index;
}

bool shape_store_put(struct shape_store *store, int64_t name, struct shape_index *index)
{
    pthread_mutex_lock(&store->lock);
    struct slot *slot = find_slot(store, name);
    struct shape_index *unwanted = slot ? slot->index : index;
    if (slot)
        slot->index = index;
    pthread_mutex_unlock(&store->lock);
    shape_index_release(unwanted);
    return slot != NULL;
}

bool shape_store_add_view(struct shape_store *store, char *name)
{
    pthread_mutex_lock(&store->lock);
    bool added = text_list_take(&store->views, name);
    pthread_mutex_unlock(&store->lock);
    return added;
}

bool shape_store_names_view(struct shape_store *store, const struct tokens *tokens, size_t token)
{
    bool found = false;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; !found && i < store->views.count; i++)
        found = token_names(tokens, token, store->views.items[i]);
    pthread_mutex_unlock(&store->lock);
    return found;
}

bool shape_store_has_views(struct shape_store *store)
{
    pthread_mutex_lock(&store->lock);
    bool has = store->views.count > 0;
    pthread_mutex_unlock(&store->lock);
    return has;
}

void shape_store_watch(struct shape_store *store, struct table_watch *watch)
{
    pthread_mutex_lock(&store->lock);
    watch->next = store->watches;
    store->watches = watch;
    pthread_mutex_unlock(&store->lock);
}

void shape_store_unwatch(struct shape_store *store, struct table_watch *watch)
{
    pthread_mutex_lock(&store->lock);
    struct table_watch **link = &store->watches;
    while (*link && *link != watch)
        link = &(*link)->next;
    if (*link)
        *link = watch->next;
    pthread_mutex_unlock(&store->lock);
}

static bool watches_table(const struct table_watch *watch, const char *table)
{
    for (size_t i = 0; table && i < watch->tables->count; i++)
        if (strcasecmp(watch->tables->items[i], table) == 0)
            return true;
    return !table;
}

void shape_store_tell(struct shape_store *store, const char *table)
{
    pthread_mutex_lock(&store->lock);
    for (struct table_watch *watch = store->watches; watch; watch = watch->next)
        if (watches_table(watch, table))
            atomic_store(&watch->changed, true);
    pthread_mutex_unlock(&store->lock);
}
