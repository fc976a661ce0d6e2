/* FROM tables [WHERE c] ORDERING ON order [GROUP BY keys]: one row of ordered lists for each key.
 */
#pragma once

#include "sql/from_clause.h"

/* The arguments of the expansion, which is a subquery that takes the place of all that. */
enum ordering_part {
    ORDERING_TABLES,
    ORDERING_CONDITION, /* of a WHERE that comes after the order */
    ORDERING_ORDER,
    ORDERING_KEYS,
    ORDERING_ALIAS, /* the name of the table, if there is only one */
};

extern const struct expansion ordering_on_expansion;

/* If `from` is a FROM that has ORDERING ON before `end`, the index of ORDERING; else 0. */
size_t ordering_on_find(const struct tokens *tokens, size_t from, size_t end);

/* `rest` starts after FROM. `*end` is set to the first token after the parts. */
enum status ordering_on_read(const struct tokens *tokens, struct range rest, size_t ordering,
                             struct range *parts, size_t *end, struct error *error);
