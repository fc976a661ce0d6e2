/* The fence sets that a database's queries have built, found again by a hash of their fences.
 *
 * SQL packs a table of fences into one BLOB, which starts with that hash. So a query needs nothing
 * to have been done before it, or to be undone after: a set that is not here is built from the
 * pack. A view has its set kept instead, and passes only the hash. Any thread may call these. */
#pragma once

#include "db/vector.h"
#include "geo/fence_set.h"

#include <stdatomic.h>

enum {
    FENCE_HASH_BYTES = 16,
};

struct shape_store;
struct fence_shelf;

/* A pack is begun in an empty text, gets its fences, and is then sealed with its hash. */
void fence_pack_begin(struct text *pack, struct fence_rules rules);
void fence_pack_add(struct text *pack, struct db_text name, struct db_text wkb);
void fence_pack_seal(struct text *pack);

struct named_fences {
    atomic_size_t owners;
    char hash[FENCE_HASH_BYTES];
    struct fence_rules rules;
    struct fence_set *set;
    struct text labels; /* each name as events/moving/machines.h has it, but for the mark */
    size_t *starts;     /* of those, and the end of the last */
};

/* NULL when out of memory. Destroy it after the database is closed. */
struct fence_shelf *fence_shelf_create(struct shape_store *store);
void fence_shelf_destroy(struct fence_shelf *shelf);

/* From a pack, or from the hash of one that is kept. The caller releases them. */
enum status fence_shelf_borrow(struct fence_shelf *shelf, struct db_text pack,
                               struct named_fences **fences, struct error *error);
void named_fences_release(struct named_fences *fences);

/* Keeps a pack's set in place of the last of that name, for as long as the store holds the name. */
enum status fence_shelf_keep(struct fence_shelf *shelf, struct db_text pack, int64_t name,
                             struct error *error);
