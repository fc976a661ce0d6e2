/* The names of tables and of our objects, as statements spell them. */
#pragma once

#include "sql/tokenizer.h"

/* As in catalog.schema.name. With two parts, DuckDB takes the first for a schema or a catalog. */
struct qualified_name {
    char *catalog, *schema; /* NULL if left out */
    char *name;
    size_t first, end; /* its tokens */
};

/* A word as it is spelled, or a quoted name or plain string without its quotes. The caller frees
 * it. NULL for any other token, and when out of memory. */
char *token_name(const struct tokens *tokens, size_t index);

/* Leaves `name->name` NULL if no name starts at `index`. */
enum status qualified_name_read(const struct tokens *tokens, size_t index,
                                struct qualified_name *name, struct error *error);
void qualified_name_free(struct qualified_name *name);
