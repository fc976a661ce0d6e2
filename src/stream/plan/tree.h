/* DuckDB's parse tree, as json_serialize_sql gives it. Every tree belongs to the planner, so all
 * pointers here are borrowed, and any may be NULL. */
#pragma once

#include "stream/plan/planner.h"

/* Hands a new reference to the planner. */
json_t *tree_keep(struct planner *p, json_t *tree);
json_t *tree_copy(struct planner *p, const json_t *tree);
json_t *tree_list(struct planner *p);
json_t *tree_pair(struct planner *p, json_t *first, json_t *second);
void tree_add(struct planner *p, json_t *list, json_t *item);
void tree_add_text(struct planner *p, json_t *list, const char *text);
void tree_set(struct planner *p, json_t *object, const char *key, json_t *value);
void tree_set_text(struct planner *p, json_t *object, const char *key, const char *text);

/* NULL for a missing member, and for JSON's null. */
json_t *member(const json_t *object, const char *key);
json_t *child(const json_t *expression, size_t index);

/* "" if it is missing. */
const char *text_of(const json_t *object, const char *key);
const char *text_at(const json_t *list, size_t index);
bool has_text(const json_t *object, const char *key, const char *text);

/* In any letter case. `texts` ends with NULL. */
bool is_among(const char *text, const char *const *texts);

/* The query node of a SELECT statement, and the way back. */
json_t *parse_query(struct planner *p, const char *sql);
json_t *parse_located(struct planner *p, const char *sql); /* tables keep their query_location */
json_t *parse_expression(struct planner *p, const char *sql);
const char *query_sql(struct planner *p, json_t *query);
const char *expression_sql(struct planner *p, json_t *expression);
const char *table_sql(struct planner *p, json_t *table);

/* Lists of expressions, of conditions that must all hold, and of ORDER BY's items. */
const char *list_sql(struct planner *p, json_t *expressions);
const char *conditions_sql(struct planner *p, json_t *conditions);
const char *orders_sql(struct planner *p, json_t *orders);

json_t *column_reference(struct planner *p, const char *name);
json_t *subquery_table(struct planner *p, json_t *query, const char *alias);

/* The query node inside a subquery, whether that is a table or an expression. */
json_t *inner_query(const json_t *subquery);

/* The name that an expression consists of, or NULL. */
const char *bare_name(const json_t *expression);
bool is_call(const json_t *expression, const char *name);

/* Whatever their aliases. */
bool same_expression(struct planner *p, json_t *a, json_t *b);

/* Adds the parts of a condition that AND joins. */
void add_conjuncts(struct planner *p, json_t *list, json_t *condition);

enum visit {
    VISIT_ON,    /* into this object */
    VISIT_PAST,  /* not into it */
    VISIT_FOUND, /* and stop */
};

/* Visits each object in a tree, outermost first. True if one was found. */
bool tree_find(const json_t *tree, enum visit (*visit)(const json_t *object, void *context),
               void *context);

/* A copy in which each object is what `replace` gives for it, or, if that is NULL, a copy with its
 * members rewritten in turn. A replaced expression keeps its alias. */
typedef json_t *tree_replacer(struct planner *p, json_t *object, void *context);
json_t *tree_rewrite(struct planner *p, json_t *tree, tree_replacer *replace, void *context);
json_t *tree_rewrite_members(struct planner *p, json_t *object, tree_replacer *replace,
                             void *context);

/* Whether a column reference anywhere in the tree starts with that name. */
bool mentions(const json_t *tree, const char *name);

/* The first expression of that class, outside subqueries; or NULL. */
json_t *find_class(const json_t *tree, const char *class_name);

/* Whether it is the same for every row, at every time. */
bool is_constant(const json_t *expression);
