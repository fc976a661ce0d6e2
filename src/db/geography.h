/* The type GEOGRAPHY: the same WKB as in a GEOMETRY, in a BLOB under another name. It cannot be a
 * kind of GEOMETRY, since DuckDB stores that without its alias or its coordinate system. */
#pragma once

#include "db/function.h"

/* Converts a value that is not NULL. It may point `to` at `from`, or at bytes that last until its
 * next call. */
typedef enum status db_conversion(void *state, struct db_text from, struct db_text *to,
                                  struct error *error);

struct db_geography_casts {
    /* For a batch. `open` gives NULL when out of memory. */
    void *(*open)(void);
    void (*close)(void *state);
    db_conversion *from_wkb; /* of a GEOMETRY or a BLOB */
    db_conversion *from_text, *to_text, *to_json;
    db_conversion *to_geometry;
};

/* Keeps the pointer. */
enum status db_add_geography(struct db *db, const struct db_geography_casts *casts,
                             struct error *error);

struct db_column;
bool db_column_is_geography(const struct db_column *column);
