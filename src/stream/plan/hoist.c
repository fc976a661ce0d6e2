/* Users' expressions are computed by maps, before and after each operator. The operator then keeps
 * only what it needs, and a row that makes an expression fail can be found and skipped. */
#include "stream/plan/select.h"

struct hoisted hoisted_create(struct planner *p, const char *prefix)
{
    return (struct hoisted){tree_list(p), tree_list(p), prefix};
}

json_t *hoist(struct planner *p, struct hoisted *hoisted, json_t *expression)
{
    if (is_constant(expression))
        return expression;
    size_t index = 0;
    while (index < json_array_size(hoisted->expressions) &&
           !same_expression(p, json_array_get(hoisted->expressions, index), expression))
        index++;
    if (index == json_array_size(hoisted->expressions)) {
        /* A subquery may know a column by its name. An argument may also be a key, so it cannot. */
        bool keeps_name = bare_name(expression) && !strstr(hoisted->prefix, "argument");
        tree_add(p, hoisted->expressions, expression);
        tree_add_text(p, hoisted->names,
                      keeps_name ? bare_name(expression)
                                 : fmt(p, "%s_%zu", hoisted->prefix, index));
    }
    return column_reference(p, text_at(hoisted->names, index));
}

json_t *hoist_all(struct planner *p, struct hoisted *hoisted, json_t *expressions)
{
    json_t *columns = tree_list(p);
    for (size_t i = 0; i < json_array_size(expressions); i++)
        tree_add(p, columns, hoist(p, hoisted, json_array_get(expressions, i)));
    return columns;
}

json_t *hoist_orders(struct planner *p, struct hoisted *hoisted, json_t *orders)
{
    json_t *result = tree_list(p);
    for (size_t i = 0; i < json_array_size(orders); i++) {
        json_t *order = tree_copy(p, json_array_get(orders, i));
        tree_set(p, order, "expression", hoist(p, hoisted, member(order, "expression")));
        tree_add(p, result, order);
    }
    return result;
}

static json_t *with_field_names(struct planner *p, json_t *expression)
{
    if (!is_call(expression, "row"))
        return expression;
    json_t *fields = tree_list(p);
    for (size_t i = 0; child(expression, i); i++) {
        json_t *field = tree_copy(p, with_field_names(p, child(expression, i)));
        tree_set_text(p, field, "alias", fmt(p, "v%zu", i + 1));
        tree_add(p, fields, field);
    }
    json_t *named = tree_copy(p, expression);
    tree_set_text(p, named, "function_name", "struct_pack");
    tree_set(p, named, "children", fields);
    return named;
}

const char *storable_sql(struct planner *p, json_t *expression)
{
    return expression_sql(p, with_field_names(p, expression));
}

const char *hoisted_list(struct planner *p, const struct hoisted *hoisted)
{
    const char *list = "";
    for (size_t i = 0; i < json_array_size(hoisted->expressions); i++) {
        const char *sql = storable_sql(p, json_array_get(hoisted->expressions, i));
        const char *name = quoted(p, text_at(hoisted->names, i));
        list = listed(p, list, strcmp(sql, name) == 0 ? name : fmt(p, "%s AS %s", sql, name));
    }
    return list;
}
