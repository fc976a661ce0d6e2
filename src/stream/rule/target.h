/* The table or source that a rule inserts into. */
#pragma once

#include "sql/names.h"
#include "stream/streams.h"

struct target_column {
    char *name, *type;
    char *fallback; /* its default as SQL, or NULL */
    bool is_key;
};

struct target {
    char *table;                   /* in SQL; for a source, that of its stand-in */
    char *name;                    /* with no schema or quotes */
    struct relation *source;       /* or NULL */
    struct target_column *columns; /* but for generated ones */
    size_t count;
    bool has_plain_key;          /* one key, no other unique index, and no collation */
    struct text_list references; /* the tables of its foreign keys */
};

/* The schema that a name in a rule means. `catalog` is the name of our database. NULL if it is in
 * another. */
const char *target_schema(const struct qualified_name *name, const char *catalog);

/* Outside a transaction. Free the target afterwards, whatever the outcome. */
enum status target_find(struct streams *streams, const struct qualified_name *name,
                        const char *catalog, struct target *target, struct error *error);
void target_free(struct target *target);

/* In any letter case; or -1. */
ptrdiff_t target_find_column(const struct target *target, const char *name);

/* A source's stand-in is a temporary table with its columns, which gives new rows their defaults
 * and checks. It has the source's name, for the sake of errors, and so hides it while it lasts. */
enum status target_make_stand_in(const struct target *target, struct db_worker *worker,
                                 struct error *error);
enum status target_drop_stand_in(const struct target *target, struct db_worker *worker,
                                 struct error *error);
