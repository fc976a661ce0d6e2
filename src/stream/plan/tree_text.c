/* Between SQL and its parse tree, by DuckDB's own parser and printer. */
#include "base/text.h"
#include "stream/plan/tree.h"

#include <stdlib.h>

/* jansson refuses whole numbers past 63 bits, so those travel as objects. */
#define BIG_START "{\"sightline_big\":\""
#define BIG_END "\"}"

static size_t string_length(const char *json)
{
    size_t length = 1;
    while (json[length] && json[length] != '"')
        length += json[length] == '\\' && json[length + 1] ? 2 : 1;
    return length + (json[length] != '\0');
}

static json_t *load(struct planner *p, const char *json)
{
    const size_t longest_safe = 18;
    struct text safe = {0};
    for (size_t length; *json; json += length) {
        size_t number = strspn(json, "-+.0123456789eE");
        length = *json == '"' ? string_length(json) : number + (number == 0);
        bool big = number > longest_safe && strspn(json, "-0123456789") == number;
        if (big)
            text_add(&safe, BIG_START "%.*s" BIG_END, (int)length, json);
        else
            text_add_bytes(&safe, json, length);
    }
    json_t *tree = safe.bytes ? json_loads(safe.bytes, JSON_ALLOW_NUL, NULL) : NULL;
    if (!tree && !safe.failed && !p->status)
        p->status = error_set(p->error, STATUS_LIMIT, "the query is nested too deeply");
    text_free(&safe);
    return tree_keep(p, tree);
}

static const char *dump(struct planner *p, const json_t *tree)
{
    char *json = arena_adopt(p->scratch, json_dumps(tree, JSON_COMPACT), free);
    if (!json) {
        fail_no_memory(p);
        return "";
    }
    for (char *big = json; (big = strstr(big, BIG_START));) {
        memset(big, ' ', strlen(BIG_START));
        memset(strchr(big, '"'), ' ', strlen(BIG_END));
    }
    return json;
}

/* So that equal expressions are equal trees. */
static enum visit drop_location(const json_t *object, void *spares_tables)
{
    if (!*(bool *)spares_tables || !member(object, "table_name"))
        json_object_del((json_t *)object, "query_location");
    return VISIT_ON;
}

static json_t *named_after_columns(struct planner *p, json_t *call)
{
    json_t *fields = tree_list(p);
    for (size_t i = 0; child(call, i); i++) {
        json_t *field = tree_copy(p, child(call, i));
        json_t *names = member(field, "column_names");
        if (names && !*text_of(field, "alias"))
            tree_set_text(p, field, "alias", text_at(names, json_array_size(names) - 1));
        tree_add(p, fields, field);
    }
    json_t *copy = tree_copy(p, call);
    tree_set(p, copy, "children", fields);
    return copy;
}

/* Spells out what would change as the tree is edited and printed: the field names that a struct
 * takes from its columns, and that 1e3 is a DOUBLE, which prints as the DECIMAL 1000.0. */
static json_t *make_explicit(struct planner *p, json_t *object, void *context)
{
    if (is_call(object, "struct_pack"))
        return tree_rewrite_members(p, named_after_columns(p, object), make_explicit, context);
    json_t *value = has_text(object, "class", "CONSTANT") ? member(object, "value") : NULL;
    if (!has_text(member(value, "type"), "id", "DOUBLE") || !json_is_number(member(value, "value")))
        return NULL;
    char *digits = json_dumps(member(value, "value"), JSON_ENCODE_ANY);
    json_t *cast = digits ? parse_expression(p, fmt(p, "'%s'::DOUBLE", digits)) : NULL;
    free(digits);
    return cast;
}

static json_t *parse(struct planner *p, const char *sql, bool locates_tables)
{
    const char *json =
        select_text(p, fmt(p, "SELECT system.main.json_serialize_sql(%s)", literal(p, sql)));
    json_t *answer = p->status ? NULL : load(p, json);
    json_t *statements = member(answer, "statements");
    if (!p->status && json_array_size(statements) != 1) {
        p->status = error_set(p->error, STATUS_SQL, "a materialized view takes one SELECT: %s",
                              text_of(answer, "error_message"));
        error_hint(p->error, "a PIVOT needs its values listed with IN");
    }
    json_t *query = member(json_array_get(statements, 0), "node");
    tree_find(query, drop_location, &locates_tables);
    return tree_rewrite(p, query, make_explicit, NULL);
}

json_t *parse_query(struct planner *p, const char *sql)
{
    return parse(p, sql, false);
}

json_t *parse_located(struct planner *p, const char *sql)
{
    return parse(p, sql, true);
}

json_t *parse_expression(struct planner *p, const char *sql)
{
    return json_array_get(member(parse_query(p, fmt(p, "SELECT %s", sql)), "select_list"), 0);
}

const char *query_sql(struct planner *p, json_t *query)
{
    if (p->status)
        return "";
    json_t *statement = tree_keep(p, json_pack("{sb s[{sO s[]}]}", "error", 0, "statements", "node",
                                               query, "named_param_map"));
    return select_text(
        p, fmt(p, "SELECT system.main.json_deserialize_sql(%s)", literal(p, dump(p, statement))));
}

/* The SQL of a SELECT with one item and one table, after its first `skipped` bytes. */
static const char *part_sql(struct planner *p, json_t *item, json_t *table, size_t skipped)
{
    if (p->status)
        return "";
    json_t *query = tree_keep(p, json_pack("{ss s[] s{s[]} s[O] sO sn s[] s[] ss sn sn sn}", "type",
                                           "SELECT_NODE", "modifiers", "cte_map", "map",
                                           "select_list", item, "from_table", table, "where_clause",
                                           "group_expressions", "group_sets", "aggregate_handling",
                                           "STANDARD_HANDLING", "having", "sample", "qualify"));
    const char *sql = query_sql(p, query);
    return strlen(sql) > skipped ? sql + skipped : "";
}

const char *expression_sql(struct planner *p, json_t *expression)
{
    if (bare_name(expression))
        return quoted(p, bare_name(expression));
    json_t *item = tree_copy(p, expression);
    tree_set_text(p, item, "alias", "");
    json_t *no_table =
        tree_keep(p, json_pack("{ss ss sn}", "type", "EMPTY", "alias", "", "sample"));
    return part_sql(p, item, no_table, strlen("SELECT "));
}

const char *table_sql(struct planner *p, json_t *table)
{
    return part_sql(p, column_reference(p, "x"), table, strlen("SELECT x FROM "));
}

const char *list_sql(struct planner *p, json_t *expressions)
{
    const char *sql = "";
    for (size_t i = 0; i < json_array_size(expressions); i++)
        sql = listed(p, sql, expression_sql(p, json_array_get(expressions, i)));
    return sql;
}

const char *conditions_sql(struct planner *p, json_t *conditions)
{
    const char *sql = "";
    for (size_t i = 0; i < json_array_size(conditions); i++)
        sql = joined(p, sql, " AND ", expression_sql(p, json_array_get(conditions, i)));
    return sql;
}

const char *orders_sql(struct planner *p, json_t *orders)
{
    const char *sql = "";
    for (size_t i = 0; i < json_array_size(orders); i++) {
        json_t *order = json_array_get(orders, i);
        const char *nulls = text_of(order, "null_order");
        sql = listed(p, sql,
                     fmt(p, "%s%s%s", expression_sql(p, member(order, "expression")),
                         has_text(order, "type", "DESCENDING") ? " DESC" : "",
                         strstr(nulls, "FIRST") ? " NULLS FIRST" : ""));
    }
    return sql;
}
