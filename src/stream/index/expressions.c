#include "stream/index/expressions.h"

#include <strings.h>

/* These give one value for the same arguments throughout a statement. A name that is not here may
 * be a macro that hides anything. */
static const char *const steady_functions[] = {"+",
                                               "-",
                                               "*",
                                               "/",
                                               "//",
                                               "%",
                                               "||",
                                               "~~",
                                               "!~~",
                                               "~~*",
                                               "!~~*",
                                               "row",
                                               "struct_pack",
                                               "list_value",
                                               "contains",
                                               "list_contains",
                                               "starts_with",
                                               "lower",
                                               "upper",
                                               "trunc",
                                               "round",
                                               "now",
                                               "today",
                                               "get_current_timestamp",
                                               "date_trunc",
                                               "date_part",
                                               "time_bucket",
                                               "strftime",
                                               "to_years",
                                               "to_months",
                                               "to_weeks",
                                               "to_days",
                                               "to_hours",
                                               "to_minutes",
                                               "to_seconds",
                                               "to_milliseconds",
                                               "to_microseconds",
                                               NULL};
static const char *const steady_names[] = {"current_timestamp", "current_date", NULL};
static const char *const set_aggregates[] = {"min", "max", "bool_or", "bool_and", NULL};
static const char *const plain_classes[] = {
    "CONSTANT", "COMPARISON", "CONJUNCTION", "BETWEEN", "OPERATOR", "CASE", "CAST", "TYPE", NULL};

/* In the order of their bits. */
static const char *const column_names[] = {"camera", "frame", "ts", "track_id", "label", NULL};

static bool is_table(const struct scope *scope, const char *name)
{
    return strcasecmp(scope->tables[0], name) == 0 ||
           (scope->tables[1] && strcasecmp(scope->tables[1], name) == 0);
}

unsigned column_of(const struct scope *scope, const json_t *expression)
{
    json_t *names = member(expression, "column_names");
    size_t count = json_array_size(names);
    if (count != 1 && (count != 2 || !is_table(scope, text_at(names, 0))))
        return 0;
    for (unsigned i = 0; column_names[i]; i++)
        if (strcasecmp(column_names[i], text_at(names, count - 1)) == 0)
            return 1U << i;
    return 0;
}

static json_t *aliased(const struct scope *scope, const char *name)
{
    if (!name || db_schema_find(scope->schema, name) >= 0)
        return NULL;
    for (size_t i = 0; i < json_array_size(scope->select_list); i++)
        if (has_text(json_array_get(scope->select_list, i), "alias", name))
            return json_array_get(scope->select_list, i);
    return NULL;
}

bool has_shadowing_alias(const struct scope *scope)
{
    for (size_t i = 0; i < json_array_size(scope->select_list); i++) {
        json_t *item = json_array_get(scope->select_list, i);
        const char *alias = text_of(item, "alias");
        bool repeated = *alias && aliased(scope, alias) != item;
        if (repeated || is_table(scope, alias) || is_among(alias, steady_names))
            return true;
    }
    return false;
}

int64_t count_in(const json_t *expression)
{
    json_t *value = has_text(expression, "class", "CONSTANT") ? member(expression, "value") : NULL;
    json_t *number = member(value, "value");
    return has_text(member(value, "type"), "id", "INTEGER") && json_is_integer(number) &&
                   json_integer_value(number) >= 0
               ? json_integer_value(number)
               : -1;
}

json_t *resolved(const struct scope *scope, json_t *expression, bool by_place)
{
    json_t *item = by_place && count_in(expression) > 0
                       ? json_array_get(scope->select_list, (size_t)count_in(expression) - 1)
                       : aliased(scope, bare_name(expression));
    return item ? item : expression;
}

static json_t *string_in(const json_t *expression)
{
    json_t *value = has_text(expression, "class", "CONSTANT") ? member(expression, "value") : NULL;
    return has_text(member(value, "type"), "id", "VARCHAR") ? member(value, "value") : NULL;
}

json_t *equals_string(const struct scope *scope, const json_t *condition, unsigned column)
{
    json_t *left = member(condition, "left");
    json_t *right = member(condition, "right");
    if (!has_text(condition, "type", "COMPARE_EQUAL"))
        return NULL;
    if (column_of(scope, left) == column)
        return string_in(right);
    return column_of(scope, right) == column ? string_in(left) : NULL;
}

json_t *label_choices(struct planner *p, const struct scope *scope, const json_t *condition)
{
    bool is_list = has_text(condition, "type", "COMPARE_IN") &&
                   column_of(scope, child(condition, 0)) == USES_LABEL;
    if (!is_list && !has_text(condition, "type", "CONJUNCTION_OR"))
        return NULL;
    json_t *choices = tree_list(p);
    for (size_t i = is_list; child(condition, i); i++) {
        json_t *choice = is_list ? string_in(child(condition, i))
                                 : equals_string(scope, child(condition, i), USES_LABEL);
        if (!choice)
            return NULL;
        tree_add(p, choices, choice);
    }
    return choices;
}

/* The least that `left` may be, by a comparison with a constant on its right; or -1. */
static int64_t least_allowed(const json_t *condition, bool or_equal)
{
    int64_t number = count_in(member(condition, "right"));
    if (number >= 0 && has_text(condition, "type", "COMPARE_GREATERTHAN"))
        return number + 1;
    return has_text(condition, "type", "COMPARE_GREATERTHANOREQUALTO") ||
                   (or_equal && has_text(condition, "type", "COMPARE_EQUAL"))
               ? number
               : -1;
}

json_t *label_present(const struct scope *scope, json_t *condition)
{
    if (is_call(condition, "bool_or"))
        return equals_string(scope, child(condition, 0), USES_LABEL);
    json_t *counted = least_allowed(condition, false) == 1 ? member(condition, "left") : NULL;
    if (is_call(counted, "count_star"))
        return equals_string(scope, member(counted, "filter"), USES_LABEL);
    return is_call(counted, "count_if") && !member(counted, "filter")
               ? equals_string(scope, child(counted, 0), USES_LABEL)
               : NULL;
}

int64_t least_labels(const struct scope *scope, json_t *condition)
{
    json_t *counted = resolved(scope, member(condition, "left"), false);
    bool counts_labels = is_call(counted, "count") && json_is_true(member(counted, "distinct")) &&
                         column_of(scope, child(counted, 0)) == USES_LABEL;
    return counts_labels && least_allowed(condition, true) > 0 ? least_allowed(condition, true) : 0;
}

struct use_search {
    const struct scope *scope;
    unsigned uses;
};

static unsigned use_of_name(const struct scope *scope, const json_t *reference)
{
    const char *name = bare_name(reference);
    if (column_of(scope, reference))
        return column_of(scope, reference);
    if (aliased(scope, name))
        return USES_ALIAS;
    return name && is_among(name, steady_names) && db_schema_find(scope->schema, name) < 0
               ? 0
               : USES_OTHER;
}

static unsigned use_of_function(const json_t *call)
{
    const char *name = text_of(call, "function_name");
    bool built_in = !*text_of(call, "catalog") &&
                    (!*text_of(call, "schema") || has_text(call, "schema", "main"));
    if (!built_in || json_is_true(member(call, "export_state")))
        return USES_OTHER;
    if (json_is_true(member(call, "distinct")) || is_among(name, set_aggregates))
        return USES_SET_AGGREGATE;
    if (is_call(call, "count_star"))
        return USES_COUNT;
    return is_among(name, steady_functions) ? 0 : USES_OTHER;
}

static enum visit note_use(const json_t *object, void *context)
{
    struct use_search *search = context;
    const char *class_name = text_of(object, "class");
    if (has_text(object, "class", "COMPARISON") && label_present(search->scope, (json_t *)object)) {
        search->uses |= USES_LABEL | USES_SET_AGGREGATE;
        return VISIT_PAST;
    }
    if (has_text(object, "class", "COLUMN_REF"))
        search->uses |= use_of_name(search->scope, object);
    else if (has_text(object, "class", "FUNCTION"))
        search->uses |= use_of_function(object);
    else if (*class_name && !is_among(class_name, plain_classes))
        search->uses |= USES_OTHER;
    return VISIT_ON;
}

unsigned uses_of(const struct scope *scope, const json_t *tree)
{
    struct use_search search = {scope, 0};
    tree_find(tree, note_use, &search);
    return search.uses;
}

static void add_bound(struct planner *p, json_t *bounds, json_t *expression, const char *then)
{
    tree_add_text(p, bounds,
                  fmt(p, "CAST(%s AS TIMESTAMP)%s", expression_sql(p, expression), then));
}

static bool is_date_of_ts(const struct scope *scope, const json_t *expression)
{
    return has_text(expression, "class", "CAST") &&
           has_text(member(expression, "cast_type"), "id", "DATE") &&
           column_of(scope, member(expression, "child")) == USES_TS;
}

static bool add_compared_bound(struct planner *p, const struct scope *scope, json_t *condition,
                               json_t *lower, json_t *upper)
{
    const char *type = text_of(condition, "type");
    bool flipped = uses_of(scope, member(condition, "left")) == 0;
    json_t *time = member(condition, flipped ? "right" : "left");
    json_t *bound = member(condition, flipped ? "left" : "right");
    bool equal = has_text(condition, "type", "COMPARE_EQUAL");
    bool less = strstr(type, "COMPARE_LESSTHAN") != NULL;
    if (uses_of(scope, bound) != 0 || !(equal || less || strstr(type, "COMPARE_GREATERTHAN")))
        return false;
    if (equal && is_date_of_ts(scope, time)) {
        add_bound(p, lower, bound, "::DATE::TIMESTAMP");
        add_bound(p, upper, bound, "::DATE + INTERVAL 1 DAY");
        return true;
    }
    if (column_of(scope, time) != USES_TS)
        return false;
    if (equal || less == flipped)
        add_bound(p, lower, bound, "");
    if (equal || less != flipped)
        add_bound(p, upper, bound, "");
    return true;
}

bool add_time_bounds(struct planner *p, const struct scope *scope, json_t *condition, json_t *lower,
                     json_t *upper)
{
    if (has_text(condition, "class", "COMPARISON"))
        return add_compared_bound(p, scope, condition, lower, upper);
    if (!has_text(condition, "type", "COMPARE_BETWEEN") ||
        column_of(scope, member(condition, "input")) != USES_TS ||
        uses_of(scope, member(condition, "lower")) || uses_of(scope, member(condition, "upper")))
        return false;
    add_bound(p, lower, member(condition, "lower"), "");
    add_bound(p, upper, member(condition, "upper"), "");
    return true;
}
