/* What one of DuckDB's statements would write to, replace or drop. */
#pragma once

#include "sql/names.h"

enum write_kind {
    WRITE_NONE,
    WRITE_INSERT, /* INSERT, and COPY ... FROM */
    WRITE_ROWS,   /* UPDATE, DELETE, TRUNCATE and MERGE */
    WRITE_CREATE, /* of something new, which is not temporary; and an index on a table */
    WRITE_ALTER,  /* ALTER, and CREATE OR REPLACE */
    WRITE_DROP,
    WRITE_SCHEMA, /* DROP SCHEMA, CREATE OR REPLACE SCHEMA and USE */
    WRITE_DETACH,
};

struct write_target {
    enum write_kind kind;
    const char *verb; /* as in "UPDATE" */
    struct qualified_name name;
    bool indirect; /* it comes after PREPARE or EXPLAIN */
};

/* Free `target->name` afterwards, whatever the outcome. */
enum status write_target_find(const struct tokens *tokens, struct write_target *target,
                              struct error *error);

/* The first token from `index` on that is outside brackets and is one of `words`; else the count.
 */
size_t find_top_level(const struct tokens *tokens, size_t index, const char *const *words);
