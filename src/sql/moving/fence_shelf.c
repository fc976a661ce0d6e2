#include "sql/moving/fence_shelf.h"

#include "base/array.h"
#include "base/clock.h"
#include "events/machine.h"
#include "sql/spatial/store.h"

#include <sodium.h>
#include <stdlib.h>

enum {
    MOST_LOOSE = 32, /* sets that no view keeps */
    LONGEST_SHOWN_NAME = 60,
};

/* A loose set goes when another is built this long after its last use. */
static const int64_t loose_life_us = 10 * SECOND_US;

struct pack_head {
    char hash[FENCE_HASH_BYTES];
    double margin;
    uint64_t is_planar;
};

struct shelved {
    struct named_fences *fences;
    int64_t name; /* 0 if it is loose */
    int64_t used_us;
};

struct fence_shelf {
    struct shape_store *store;
    pthread_mutex_t lock;
    struct shelved *items; /* oldest first */
    size_t count, capacity;
};

void fence_pack_begin(struct text *pack, struct fence_rules rules)
{
    struct pack_head head = {.margin = rules.margin, .is_planar = rules.is_planar};
    text_add_bytes(pack, (const char *)&head, sizeof head);
}

static void add_part(struct text *pack, struct db_text part)
{
    uint32_t length = (uint32_t)part.length;
    text_add_bytes(pack, (const char *)&length, sizeof length);
    text_add_bytes(pack, part.bytes, part.length);
}

void fence_pack_add(struct text *pack, struct db_text name, struct db_text wkb)
{
    add_part(pack, name);
    add_part(pack, wkb);
}

/* Any user can write a pack, so the hash must be one that cannot be forged. */
static void hash_pack(struct db_text pack, char *hash)
{
    crypto_generichash((unsigned char *)hash, FENCE_HASH_BYTES,
                       (const unsigned char *)pack.bytes + FENCE_HASH_BYTES,
                       pack.length - FENCE_HASH_BYTES, NULL, 0);
}

void fence_pack_seal(struct text *pack)
{
    if (!pack->failed)
        hash_pack((struct db_text){pack->bytes, pack->length}, pack->bytes);
}

static bool take_part(struct db_text *rest, struct db_text *part)
{
    uint32_t length = 0;
    if (rest->length < sizeof length)
        return false;
    memcpy(&length, rest->bytes, sizeof length);
    if (length > rest->length - sizeof length)
        return false;
    *part = (struct db_text){rest->bytes + sizeof length, length};
    *rest = (struct db_text){part->bytes + length, rest->length - sizeof length - length};
    return true;
}

/* False if it is no sound pack. Else `rest` is its fences. */
static bool check_pack(struct db_text pack, struct pack_head *head, struct db_text *rest,
                       size_t *count)
{
    if (pack.length < sizeof *head)
        return false;
    char hash[FENCE_HASH_BYTES];
    hash_pack(pack, hash);
    memcpy(head, pack.bytes, sizeof *head);
    *rest = (struct db_text){pack.bytes + sizeof *head, pack.length - sizeof *head};
    struct db_text left = *rest;
    size_t parts = 0;
    for (struct db_text part; take_part(&left, &part);)
        parts++;
    *count = parts / 2;
    return left.length == 0 && parts % 2 == 0 && isfinite(head->margin) && head->margin >= 0 &&
           memcmp(hash, head->hash, sizeof hash) == 0;
}

void named_fences_release(struct named_fences *fences)
{
    if (!fences || atomic_fetch_sub(&fences->owners, 1) > 1)
        return;
    fence_set_close(fences->set);
    text_free(&fences->labels);
    free(fences->starts);
    free(fences);
}

static void name_culprit(const struct named_fences *fences, size_t culprit, struct error *error)
{
    const char *name = strchr(fences->labels.bytes + fences->starts[culprit], ':') + 1;
    size_t length = (size_t)(fences->labels.bytes + fences->starts[culprit + 1] - name);
    error_prefix(error, "the fence '%.*s'",
                 length < LONGEST_SHOWN_NAME ? (int)length : LONGEST_SHOWN_NAME, name);
}

static enum status fill(struct named_fences *fences, struct db_text rest, size_t count,
                        const struct named_fences *earlier, struct error *error)
{
    struct fence_shape *shapes = calloc(count + 1, sizeof *shapes);
    fences->starts = calloc(count + 1, sizeof *fences->starts);
    for (size_t i = 0; shapes && fences->starts && i < count; i++) {
        struct db_text name = {0};
        struct db_text wkb = {0};
        take_part(&rest, &name);
        take_part(&rest, &wkb);
        shapes[i] = (struct fence_shape){wkb.bytes, wkb.length};
        text_add(&fences->labels, "%zu:", name.length);
        text_add_bytes(&fences->labels, name.bytes, name.length);
        fences->starts[i + 1] = fences->labels.length;
    }
    size_t culprit = count;
    enum status status =
        shapes && fences->starts && !fences->labels.failed
            ? fence_set_open(fences->rules, shapes, count, earlier ? earlier->set : NULL,
                             &fences->set, &culprit, error)
            : error_no_memory(error);
    if (status && culprit < count)
        name_culprit(fences, culprit, error);
    free(shapes);
    return status;
}

static enum status build(struct db_text pack, const struct named_fences *earlier,
                         struct named_fences **built, struct error *error)
{
    struct pack_head head;
    struct db_text rest;
    size_t count = 0;
    if (!check_pack(pack, &head, &rest, &count))
        return machine_bad_spec(error);
    struct named_fences *fences = calloc(1, sizeof *fences);
    if (!fences)
        return error_no_memory(error);
    atomic_init(&fences->owners, 1);
    memcpy(fences->hash, head.hash, sizeof head.hash);
    fences->rules = (struct fence_rules){head.margin, head.is_planar != 0};
    enum status status = fill(fences, rest, count, earlier, error);
    if (status)
        named_fences_release(fences);
    else
        *built = fences;
    return status;
}

struct fence_shelf *fence_shelf_create(struct shape_store *store)
{
    struct fence_shelf *shelf = sodium_init() < 0 ? NULL : calloc(1, sizeof *shelf);
    if (shelf) {
        shelf->store = store;
        pthread_mutex_init(&shelf->lock, NULL);
    }
    return shelf;
}

void fence_shelf_destroy(struct fence_shelf *shelf)
{
    if (!shelf)
        return;
    for (size_t i = 0; i < shelf->count; i++)
        named_fences_release(shelf->items[i].fences);
    pthread_mutex_destroy(&shelf->lock);
    free(shelf->items);
    free(shelf);
}

/* The newest that has that hash, or if that is NULL that name; or NULL. */
static struct named_fences *share(struct fence_shelf *shelf, const char *hash, int64_t name)
{
    struct named_fences *found = NULL;
    pthread_mutex_lock(&shelf->lock);
    for (size_t i = shelf->count; !found && i-- > 0;) {
        struct shelved *item = &shelf->items[i];
        if (hash ? memcmp(item->fences->hash, hash, FENCE_HASH_BYTES) != 0 : item->name != name)
            continue;
        found = item->fences;
        item->used_us = clock_monotonic_us();
        atomic_fetch_add(&found->owners, 1);
    }
    pthread_mutex_unlock(&shelf->lock);
    return found;
}

static bool is_held(struct shape_store *store, int64_t name)
{
    struct shape_index *index = shape_store_borrow(store, name);
    shape_index_release(index);
    return index != NULL;
}

/* Also drops those that it replaces, or that are no longer wanted. False when out of memory. */
static bool shelve(struct fence_shelf *shelf, struct named_fences *fences, int64_t name)
{
    int64_t now_us = clock_monotonic_us();
    pthread_mutex_lock(&shelf->lock);
    size_t loose = 0;
    for (size_t i = 0; i < shelf->count; i++)
        loose += shelf->items[i].name == 0;
    size_t kept = 0;
    for (size_t i = 0; i < shelf->count; i++) {
        struct shelved item = shelf->items[i];
        bool stays = item.name ? item.name != name && is_held(shelf->store, item.name)
                               : loose < MOST_LOOSE && now_us - item.used_us < loose_life_us;
        loose -= item.name == 0;
        if (stays)
            shelf->items[kept++] = item;
        else
            named_fences_release(item.fences);
    }
    shelf->count = kept;
    bool fits = ARRAY_RESERVE(shelf->items, shelf->capacity, kept + 1);
    if (fits) {
        atomic_fetch_add(&fences->owners, 1);
        shelf->items[shelf->count++] = (struct shelved){fences, name, now_us};
    }
    pthread_mutex_unlock(&shelf->lock);
    return fits;
}

/* The last set of that name lends the shapes that it has prepared. */
static enum status build_after(struct fence_shelf *shelf, struct db_text pack, int64_t name,
                               struct named_fences **fences, struct error *error)
{
    struct named_fences *earlier = share(shelf, NULL, name);
    enum status status = build(pack, earlier, fences, error);
    named_fences_release(earlier);
    return status;
}

enum status fence_shelf_borrow(struct fence_shelf *shelf, struct db_text pack,
                               struct named_fences **fences, struct error *error)
{
    *fences = pack.length < FENCE_HASH_BYTES ? NULL : share(shelf, pack.bytes, 0);
    if (*fences)
        return STATUS_OK;
    enum status status = build_after(shelf, pack, 0, fences, error);
    /* If it does not fit, the next caller builds it again. */
    if (!status)
        shelve(shelf, *fences, 0);
    return status;
}

enum status fence_shelf_keep(struct fence_shelf *shelf, struct db_text pack, int64_t name,
                             struct error *error)
{
    struct named_fences *fences =
        pack.length < FENCE_HASH_BYTES ? NULL : share(shelf, pack.bytes, 0);
    enum status status = fences ? STATUS_OK : build_after(shelf, pack, name, &fences, error);
    if (status)
        return status;
    if (!shape_store_put(shelf->store, name, shape_index_share(fence_set_index(fences->set))))
        status = machine_bad_spec(error);
    else if (!shelve(shelf, fences, name))
        status = error_no_memory(error);
    named_fences_release(fences);
    return status;
}
