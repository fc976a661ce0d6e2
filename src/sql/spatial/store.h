/* The indexes of shapes that a database's statements and views are using, by their names in SQL;
 * and news of changes to tables, for those who keep a table's rows. Any thread may call these. */
#pragma once

#include "base/text_list.h"
#include "db/db.h"
#include "sql/tokenizer.h"

#include <stdatomic.h>

struct shape_store;
struct shape_index;

/* NULL when out of memory. Destroy it after the database is closed. */
struct shape_store *shape_store_create(void);
void shape_store_destroy(struct shape_store *store);

/* sightline_shape, sightline_index_shapes and sightline_search_index; see functions.c. */
enum status shape_store_register(struct db *db, struct shape_store *store, struct error *error);

/* SQL can build an index only under a name that is held. Views choose theirs, above 0. */
int64_t shape_store_new_name(struct shape_store *store);
bool shape_store_hold(struct shape_store *store, int64_t name);
void shape_store_drop(struct shape_store *store, int64_t name);

/* For the caller to release; NULL if there is none. */
struct shape_index *shape_store_borrow(struct shape_store *store, int64_t name);

/* Takes the index. False if the name is not held. */
bool shape_store_put(struct shape_store *store, int64_t name, struct shape_index *index);

/* The names of plain views that may have spatial joins. The first takes `name`. */
bool shape_store_add_view(struct shape_store *store, char *name);
bool shape_store_names_view(struct shape_store *store, const struct tokens *tokens, size_t token);
bool shape_store_has_views(struct shape_store *store);

/* Its owner clears `changed`. */
struct table_watch {
    const struct text_list *tables; /* by their bare names */
    atomic_bool changed;
    struct table_watch *next;
};

void shape_store_watch(struct shape_store *store, struct table_watch *watch);
void shape_store_unwatch(struct shape_store *store, struct table_watch *watch);

/* After the change has been committed. `table` is NULL if it may be any. */
void shape_store_tell(struct shape_store *store, const char *table);
