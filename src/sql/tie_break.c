#include "sql/tie_break.h"

#include <string.h>
#include <strings.h>

#define ROW "sightline_row"

const char tie_break_pattern[] =
    "FROM (SELECT * EXCLUDE (" ROW ") FROM (SELECT *, row_number() OVER () AS " ROW " FROM r)"
    " QUALIFY " ROW " = max(" ROW ") OVER ()) ORDER BY " ROW " ASC";

const char *node_text(const json_t *node, const char *key)
{
    const char *text = json_string_value(json_object_get(node, key));
    return text ? text : "";
}

bool node_has(const json_t *node, const char *key, const char *text)
{
    return strcmp(node_text(node, key), text) == 0;
}

static json_t *get(const json_t *node, const char *key)
{
    json_t *value = json_object_get(node, key);
    return json_is_null(value) ? NULL : value;
}

static json_t *query_in(const json_t *subquery)
{
    return get(get(subquery, "subquery"), "node");
}

/* Adds the expressions of that class to `found`, but not those inside them or in a subquery. */
static bool collect(json_t *tree, const char *class_name, json_t *found)
{
    if (node_has(tree, "class", class_name))
        return json_array_append(found, tree) == 0;
    bool fits = true;
    for (size_t i = 0; i < json_array_size(tree); i++)
        fits &= collect(json_array_get(tree, i), class_name, found);
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        if (strcmp(json_object_iter_key(at), "subquery") != 0)
            fits &= collect(json_object_iter_value(at), class_name, found);
    return fits;
}

/* Whether a column reference anywhere in the tree has that many parts, and `name` as its first. */
static bool refers_to(json_t *tree, const char *name, size_t parts)
{
    const json_t *names = get(tree, "column_names");
    if (json_array_size(names) == parts)
        return strcasecmp(json_string_value(json_array_get(names, 0)), name) == 0;
    bool found = false;
    for (size_t i = 0; !found && i < json_array_size(tree); i++)
        found = refers_to(json_array_get(tree, i), name, parts);
    for (void *at = json_object_iter(tree); !found && at; at = json_object_iter_next(tree, at))
        found = refers_to(json_object_iter_value(at), name, parts);
    return found;
}

/* NULL unless it is one relation. */
static const char *name_of(const json_t *table)
{
    if (!node_has(table, "type", "BASE_TABLE") && !node_has(table, "type", "SUBQUERY"))
        return NULL;
    return node_text(table, *node_text(table, "alias") ? "alias" : "table_name");
}

/* Makes the pattern's inner subquery, or a copy of it, number the rows of `table`. */
static bool number_rows(json_t *numbered, json_t *table)
{
    return json_object_set_new(numbered, "alias", json_string(name_of(table))) == 0 &&
           json_object_set(query_in(numbered), "from_table", table) == 0;
}

static bool has_frame_by(const json_t *window, const char *unit)
{
    return strstr(node_text(window, "start"), unit) || strstr(node_text(window, "end"), unit);
}

/* Whether the order of equal rows matters to it, and that they are equal does not. */
static bool counts_rows(const json_t *window)
{
    const json_t *orders = get(window, "orders");
    const char *type = node_text(window, "type");
    if (json_array_size(orders) == 0 || strstr(type, "RANK") || strstr(type, "CUME_DIST") ||
        strstr(type, "FILL") || node_has(window, "exclude_clause", "GROUP") ||
        node_has(window, "exclude_clause", "TIES") || has_frame_by(window, "ING_RANGE") ||
        has_frame_by(window, "GROUPS"))
        return false;
    return !has_frame_by(window, "RANGE") || strstr(type, "LAG") || strstr(type, "LEAD") ||
           strstr(type, "ROW_NUMBER") || strstr(type, "NTILE");
}

/* Whether one more column in its relation would change nothing but its stars. */
static bool can_number(json_t *select, const json_t *stars)
{
    const char *name = name_of(get(select, "from_table"));
    if (!name || refers_to(select, name, 1) || get(select, "sample") || get(select, "having") ||
        json_array_size(get(select, "group_sets")) > 0 ||
        !node_has(select, "aggregate_handling", "STANDARD_HANDLING"))
        return false;
    for (size_t i = 0; i < json_array_size(stars); i++)
        if (get(json_array_get(stars, i), "expr")) /* as in COLUMNS('.*') */
            return false;
    return true;
}

/* Below the numbering, a filter still reaches the scan. It has to stay if it uses an alias. */
static bool move_filter(json_t *select, json_t *numbered)
{
    json_t *filter = get(select, "where_clause");
    const json_t *items = get(select, "select_list");
    for (size_t i = 0; filter && i < json_array_size(items); i++)
        if (refers_to(filter, node_text(json_array_get(items, i), "alias"), 1))
            return true;
    return !filter || (json_object_set(query_in(numbered), "where_clause", filter) == 0 &&
                       json_object_set_new(select, "where_clause", json_null()) == 0);
}

static bool number_select(json_t *select, const json_t *stars, const json_t *pattern)
{
    json_t *numbered = json_deep_copy(get(query_in(get(pattern, "from_table")), "from_table"));
    bool fits = numbered && number_rows(numbered, get(select, "from_table")) &&
                move_filter(select, numbered) &&
                json_object_set(select, "from_table", numbered) == 0;
    json_decref(numbered);
    for (size_t i = 0; fits && i < json_array_size(stars); i++)
        fits =
            !json_array_append_new(get(json_array_get(stars, i), "exclude_list"), json_string(ROW));
    return fits;
}

static bool add_to_orders(json_t *select, json_t *windows, const json_t *stars,
                          const json_t *pattern)
{
    const json_t *order = get(json_array_get(get(pattern, "modifiers"), 0), "orders");
    bool needed = false;
    for (size_t i = 0; i < json_array_size(windows); i++) {
        json_t *window = json_array_get(windows, i);
        if (!counts_rows(window))
            continue;
        needed = true;
        if (json_array_append_new(get(window, "orders"), json_deep_copy(json_array_get(order, 0))))
            return false;
    }
    return !needed || number_select(select, stars, pattern);
}

bool break_ties_of_frames(json_t *select, const json_t *pattern)
{
    json_t *windows = json_array();
    json_t *stars = json_array();
    bool fits = collect(get(select, "select_list"), "STAR", stars) &&
                collect(get(select, "qualify"), "STAR", stars) &&
                collect(get(select, "select_list"), "WINDOW", windows) &&
                collect(get(select, "qualify"), "WINDOW", windows) &&
                collect(get(select, "modifiers"), "WINDOW", windows);
    /* Our own window functions have done it already. */
    if (fits && json_array_size(windows) > 0 && !refers_to(windows, "sightline_time", 1) &&
        !refers_to(windows, "sightline_cell", 1) && can_number(select, stars))
        fits = add_to_orders(select, windows, stars, pattern);
    json_decref(windows);
    json_decref(stars);
    return fits;
}

/* Adds the side of each comparison that is about the table `name`. False if one is not clear. */
static bool find_operands(json_t *condition, const char *name, json_t *operands)
{
    if (node_has(condition, "type", "CONJUNCTION_AND")) {
        const json_t *parts = get(condition, "children");
        bool clear = true;
        for (size_t i = 0; clear && i < json_array_size(parts); i++)
            clear = find_operands(json_array_get(parts, i), name, operands);
        return clear;
    }
    bool on_left = refers_to(get(condition, "left"), name, 2);
    return node_has(condition, "class", "COMPARISON") &&
           on_left != refers_to(get(condition, "right"), name, 2) &&
           json_array_append(operands, get(condition, on_left ? "left" : "right")) == 0;
}

static bool add_columns(const json_t *names, json_t *operands)
{
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(names); i++)
        fits = !json_array_append_new(operands, json_pack("{ss ss s[O]}", "class", "COLUMN_REF",
                                                          "type", "COLUMN_REF", "column_names",
                                                          json_array_get(names, i)));
    return fits;
}

bool break_ties_of_asof(json_t *join, const json_t *pattern)
{
    json_t *right = get(join, "right");
    const char *name = name_of(right);
    if (!name || !(node_has(join, "join_type", "INNER") || node_has(join, "join_type", "LEFT")))
        return true;
    json_t *latest = json_deep_copy(get(pattern, "from_table"));
    json_t *operands = get(get(get(query_in(latest), "qualify"), "right"), "partitions");
    bool fits = latest && add_columns(get(join, "using_columns"), operands);
    if (fits && (!get(join, "condition") || find_operands(get(join, "condition"), name, operands)))
        fits = json_object_set_new(latest, "alias", json_string(name)) == 0 &&
               number_rows(get(query_in(latest), "from_table"), right) &&
               json_object_set(join, "right", latest) == 0;
    json_decref(latest);
    return fits;
}
