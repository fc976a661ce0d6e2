/* The indexes of shapes that a database's statements and views are using, by their names in SQL;
 * and news of changes to tables, for those who keep a table's rows. Any thread may call these. */
#pragma once

#include "base/text_list.h"
#include "db/db.h"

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

/* Each includes those before it. */
enum table_change {
    CHANGE_NONE,
    CHANGE_ROWS,
    CHANGE_DEFINITIONS,
};

/* Its owner takes `change`, and sets `tables` only while it is not watching. */
struct table_watch {
    struct text_list tables; /* by their bare names */
    _Atomic int change;
    struct table_watch *next;
};

void shape_store_watch(struct shape_store *store, struct table_watch *watch);
void shape_store_unwatch(struct shape_store *store, struct table_watch *watch);

/* After the change has been committed. `table` is NULL if it may be any. */
void shape_store_tell(struct shape_store *store, enum table_change change, const char *table);
