/* Reading, building and walking parse trees. */
#include "stream/plan/tree.h"

#include <strings.h>

static void release_tree(void *tree)
{
    json_decref(tree);
}

json_t *tree_keep(struct planner *p, json_t *tree)
{
    json_t *kept = arena_adopt(p->scratch, tree, release_tree);
    if (!kept)
        fail_no_memory(p);
    return kept;
}

json_t *tree_copy(struct planner *p, const json_t *tree)
{
    return tree ? tree_keep(p, json_copy((json_t *)tree)) : NULL;
}

json_t *tree_list(struct planner *p)
{
    return tree_keep(p, json_array());
}

json_t *tree_pair(struct planner *p, json_t *first, json_t *second)
{
    json_t *pair = tree_list(p);
    tree_add(p, pair, first);
    tree_add(p, pair, second);
    return pair;
}

void tree_add(struct planner *p, json_t *list, json_t *item)
{
    if (item && json_array_append(list, item))
        fail_no_memory(p);
}

void tree_add_text(struct planner *p, json_t *list, const char *text)
{
    if (json_array_append_new(list, json_string_nocheck(text)))
        fail_no_memory(p);
}

void tree_set(struct planner *p, json_t *object, const char *key, json_t *value)
{
    if (json_object_set(object, key, value ? value : json_null()))
        fail_no_memory(p);
}

void tree_set_text(struct planner *p, json_t *object, const char *key, const char *text)
{
    if (json_object_set_new(object, key, json_string_nocheck(text)))
        fail_no_memory(p);
}

json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

json_t *child(const json_t *expression, size_t index)
{
    return json_array_get(member(expression, "children"), index);
}

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *text_at(const json_t *list, size_t index)
{
    const char *text = json_string_value(json_array_get(list, index));
    return text ? text : "";
}

bool has_text(const json_t *object, const char *key, const char *text)
{
    return strcasecmp(text_of(object, key), text) == 0;
}

bool is_among(const char *text, const char *const *texts)
{
    while (*texts && strcasecmp(*texts, text) != 0)
        texts++;
    return *texts != NULL;
}

json_t *column_reference(struct planner *p, const char *name)
{
    return tree_keep(p, json_pack("{ss ss ss s[s]}", "class", "COLUMN_REF", "type", "COLUMN_REF",
                                  "alias", "", "column_names", name));
}

json_t *subquery_table(struct planner *p, json_t *query, const char *alias)
{
    if (!query)
        return NULL;
    return tree_keep(p, json_pack("{ss ss sn s{sO s[]} s[]}", "type", "SUBQUERY", "alias", alias,
                                  "sample", "subquery", "node", query, "named_param_map",
                                  "column_name_alias"));
}

json_t *inner_query(const json_t *subquery)
{
    return member(member(subquery, "subquery"), "node");
}

const char *bare_name(const json_t *expression)
{
    json_t *names = member(expression, "column_names");
    return json_array_size(names) == 1 ? text_at(names, 0) : NULL;
}

bool is_call(const json_t *expression, const char *name)
{
    return has_text(expression, "class", "FUNCTION") && has_text(expression, "function_name", name);
}

static json_t *with_alias(struct planner *p, json_t *expression, const char *alias)
{
    if (strcmp(text_of(expression, "alias"), alias) == 0)
        return expression;
    json_t *copy = tree_copy(p, expression);
    tree_set_text(p, copy, "alias", alias);
    return copy;
}

bool same_expression(struct planner *p, json_t *a, json_t *b)
{
    return a && b && has_text(a, "type", text_of(b, "type")) &&
           json_equal(with_alias(p, a, text_of(b, "alias")), b);
}

void add_conjuncts(struct planner *p, json_t *list, json_t *condition)
{
    if (!has_text(condition, "type", "CONJUNCTION_AND")) {
        tree_add(p, list, condition);
        return;
    }
    for (size_t i = 0; child(condition, i); i++)
        add_conjuncts(p, list, child(condition, i));
}

bool tree_find(const json_t *tree, enum visit (*visit)(const json_t *object, void *context),
               void *context)
{
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (tree_find(json_array_get(tree, i), visit, context))
            return true;
    enum visit outcome = json_is_object(tree) ? visit(tree, context) : VISIT_PAST;
    if (outcome != VISIT_ON)
        return outcome == VISIT_FOUND;
    json_t *object = (json_t *)tree;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (tree_find(json_object_iter_value(at), visit, context))
            return true;
    return false;
}

json_t *tree_rewrite_members(struct planner *p, json_t *object, tree_replacer *replace,
                             void *context)
{
    json_t *copy = object;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        json_t *value = json_object_iter_value(at);
        json_t *rewritten = tree_rewrite(p, value, replace, context);
        if (rewritten != value && copy == object)
            copy = tree_copy(p, object);
        if (rewritten != value)
            tree_set(p, copy, json_object_iter_key(at), rewritten);
    }
    return copy;
}

/* What does not change is shared, so no tree may be changed in place once it is built. */
json_t *tree_rewrite(struct planner *p, json_t *tree, tree_replacer *replace, void *context)
{
    if (p->status)
        return tree;
    if (json_is_object(tree)) {
        json_t *replaced = replace(p, tree, context);
        if (!replaced)
            return tree_rewrite_members(p, tree, replace, context);
        return member(tree, "class") ? with_alias(p, replaced, text_of(tree, "alias")) : replaced;
    }
    json_t *copy = tree;
    for (size_t i = 0; i < json_array_size(tree); i++) {
        json_t *rewritten = tree_rewrite(p, json_array_get(tree, i), replace, context);
        if (rewritten == json_array_get(tree, i))
            continue;
        if (copy == tree)
            copy = tree_copy(p, tree);
        if (json_array_set(copy, i, rewritten))
            fail_no_memory(p);
    }
    return copy;
}

static enum visit starts_with_name(const json_t *object, void *name)
{
    json_t *names = member(object, "column_names");
    return names && strcasecmp(text_at(names, 0), name) == 0 ? VISIT_FOUND : VISIT_ON;
}

bool mentions(const json_t *tree, const char *name)
{
    return tree_find(tree, starts_with_name, (void *)name);
}

struct class_search {
    const char *name;
    const json_t *found;
};

static enum visit is_of_class(const json_t *object, void *context)
{
    struct class_search *search = context;
    if (has_text(object, "class", search->name)) {
        search->found = object;
        return VISIT_FOUND;
    }
    return member(object, "node") ? VISIT_PAST : VISIT_ON;
}

json_t *find_class(const json_t *tree, const char *class_name)
{
    struct class_search search = {class_name, NULL};
    tree_find(tree, is_of_class, &search);
    return (json_t *)search.found;
}

static enum visit varies(const json_t *object, void *context)
{
    static const char *const classes[] = {"COLUMN_REF", "SUBQUERY", "WINDOW", "STAR", NULL};
    static const char *const functions[] = {
        "random",     "uuid",  "gen_random_uuid",       "uuidv4",           "uuidv7",
        "nextval",    "now",   "get_current_timestamp", "get_current_time", "transaction_timestamp",
        "count_star", "today", "current_date",          "unnest",           NULL};
    (void)context;
    return is_among(text_of(object, "class"), classes) ||
                   is_among(text_of(object, "function_name"), functions)
               ? VISIT_FOUND
               : VISIT_ON;
}

bool is_constant(const json_t *expression)
{
    return !tree_find(expression, varies, NULL);
}
