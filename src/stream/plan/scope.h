/* The columns that an expression can name, and what each stands for once all have their own names.
 */
#pragma once

#include "stream/plan/inline.h"

/* An entry is an object with a `table`, a `name` and a `value`, which is an expression. */
struct scope {
    json_t *all;     /* entries, for names that come with their table */
    json_t *visible; /* for those that do not, in the order that a star gives them */
    json_t *aliases; /* items of the select list, by lower-case alias; may be NULL */
    json_t *from;    /* as the user wrote it */

    json_t *shadows;  /* the parameters of the lambdas that we are in */
    json_t *subquery; /* that we are in, where a name without a table is left alone */
};

json_t *scope_entry(struct planner *p, const char *alias, const char *name, json_t *value);

/* The first entry with that table and name; NULL matches any. */
json_t *scope_find(const json_t *entries, const char *alias, const char *name);

json_t *scope_resolve(struct planner *p, const struct scope *scope, json_t *tree);

/* Adds the resolved expression to the list, once for each column of its star if it has one. */
void scope_expand(struct planner *p, const struct scope *scope, json_t *expression, json_t *list);

/* The name by which a query knows a table; "" for a subquery without one. */
const char *table_alias(struct planner *p, const json_t *table);

const char *lower_case(struct planner *p, const char *text);
