/* Which aggregates can be computed in parts and merged, and how. Any other keeps its arguments. */
#include "stream/plan/grouping.h"

/* In these templates @0 and @1 are the arguments, or the partials; @n is the aggregate's name, @f
 * its FILTER clause, @c its condition, and @w is where a merger takes OVER. */
struct recipe {
    const char *const *names;
    size_t argument_count;
    const char *partials[2], *mergers[2];
    const char *final; /* over the merged partials */
    bool needs_order, needs_double, without_filter;
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Count, mean and sum of squared deviations, merged by Chan's formula, which loses no precision. */
#define MOMENTS                                                                                    \
    {"{n: (count(@0)@f)::DOUBLE, mean: avg((@0)::DOUBLE)@f, squares: var_pop(@0)@f * "             \
     "count(@0)@f}"},                                                                              \
        {"list_reduce(list(@0) FILTER (@0.n > 0)@w, lambda a, b: {n: a.n + b.n, "                  \
         "mean: a.mean + (b.mean - a.mean) * b.n / (a.n + b.n), squares: a.squares + b.squares + " \
         "(b.mean - a.mean) * (b.mean - a.mean) * a.n * b.n / (a.n + b.n)})"}

static const struct recipe recipes[] = {
    {NAMES("count_star", "count"), 0, {"count(*)@f"}, {"sum(@0)@w"}, "coalesce(@0, 0)", 0, 0, 0},
    {NAMES("count"), 1, {"count(@0)@f"}, {"sum(@0)@w"}, "coalesce(@0, 0)", 0, 0, 0},
    {NAMES("sum", "count_if", "countif"), 1, {"@n(@0)@f"}, {"sum(@0)@w"}, "@0", 0, 0, 0},
    {NAMES("min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor", "product", "fsum",
           "kahan_sum", "sumkahan"),
     1,
     {"@n(@0)@f"},
     {"@n(@0)@w"},
     "@0",
     0,
     0,
     0},
    {NAMES("any_value"), 1, {"@n(@0)@f"}, {"@n(@0)@w"}, "@0", .needs_order = true},
    {NAMES("first", "last", "arbitrary"),
     1,
     {"@n(@0)"},
     {"@n(@0)@w"},
     "@0",
     .needs_order = true,
     .without_filter = true},
    {NAMES("avg", "mean"),
     1,
     {"sum(@0)@f", "count(@0)@f"},
     {"sum(@0)@w", "sum(@1)@w"},
     "(@0)::DOUBLE / (@1)::DOUBLE",
     .needs_double = true},
    {NAMES("arg_min", "argmin", "min_by"),
     2,
     {"@n(@0, @1)@f", "min(@1) FILTER ((@0) IS NOT NULL AND @c)"},
     {"@n(@0, @1)@w", "min(@1)@w"},
     "@0",
     .needs_order = true},
    {NAMES("arg_max", "argmax", "max_by"),
     2,
     {"@n(@0, @1)@f", "max(@1) FILTER ((@0) IS NOT NULL AND @c)"},
     {"@n(@0, @1)@w", "max(@1)@w"},
     "@0",
     .needs_order = true},
    {NAMES("var_pop"), 1, MOMENTS, "(@0).squares / (@0).n", 0, 0, 0},
    {NAMES("stddev_pop"), 1, MOMENTS, "sqrt((@0).squares / (@0).n)", 0, 0, 0},
    {NAMES("var_samp", "variance"), 1, MOMENTS, "(@0).squares / nullif((@0).n - 1, 0)", 0, 0, 0},
    {NAMES("stddev_samp", "stddev"), 1, MOMENTS, "sqrt((@0).squares / nullif((@0).n - 1, 0))", 0, 0,
     0},
};

struct fillers {
    const char *first, *second, *name, *condition, *window;
};

static const char *filler_for(struct planner *p, char code, const struct fillers *fillers)
{
    switch (code) {
    case '0':
        return fillers->first;
    case '1':
        return fillers->second;
    case 'n':
        return fillers->name;
    case 'c':
        return *fillers->condition ? fillers->condition : "true";
    case 'f':
        return *fillers->condition ? fmt(p, " FILTER (%s)", fillers->condition) : "";
    default:
        return fillers->window;
    }
}

static const char *filled(struct planner *p, const char *template, const struct fillers *fillers)
{
    const char *sql = "";
    for (const char *at; (at = strchr(template, '@')); template = at + 2)
        sql =
            fmt(p, "%s%.*s%s", sql, (int)(at - template), template, filler_for(p, at[1], fillers));
    return fmt(p, "%s%s", sql, template);
}

static bool is_ordered(const json_t *call)
{
    return json_array_size(member(member(call, "order_bys"), "orders")) > 0;
}

static const struct recipe *find_recipe(const struct grouping *grouping, size_t index)
{
    json_t *call = json_array_get(grouping->calls, index);
    if (is_ordered(call) || json_is_true(member(call, "distinct")))
        return NULL;
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++) {
        const struct recipe *recipe = &recipes[i];
        if (is_among(text_of(call, "function_name"), recipe->names) &&
            recipe->argument_count == json_array_size(member(call, "children")) &&
            !(recipe->needs_order && grouping->mixes_order) &&
            !(recipe->without_filter && member(call, "filter")) &&
            !(recipe->needs_double && strcmp(text_at(grouping->call_types, index), "DOUBLE") != 0))
            return recipe;
    }
    return NULL;
}

static bool ignores_repeats(const json_t *call)
{
    return json_is_true(member(call, "distinct")) || is_call(call, "approx_count_distinct") ||
           has_text(call, "type", "GROUPING_FUNCTION");
}

static const char *partial_name(struct planner *p, size_t index)
{
    return fmt(p, "sightline_part_%zu", index);
}

/* Its index, which is the next one unless another aggregate has the same partial. */
static size_t find_partial(const struct grouping *grouping, const char *sql)
{
    size_t index = 0;
    while (index < json_array_size(grouping->partials) &&
           strcmp(text_at(grouping->partials, index), sql) != 0)
        index++;
    return index;
}

static const char *add_partials(struct planner *p, struct grouping *grouping,
                                const struct recipe *recipe, const json_t *call)
{
    struct fillers rows = {
        child(call, 0) ? expression_sql(p, child(call, 0)) : "",
        child(call, 1) ? storable_sql(p, child(call, 1)) : "", text_of(call, "function_name"),
        member(call, "filter") ? expression_sql(p, member(call, "filter")) : "", ""};
    const char *names[2] = {"", ""};
    size_t indexes[2] = {0};
    size_t count = recipe->partials[1] ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        const char *sql = filled(p, recipe->partials[i], &rows);
        indexes[i] = find_partial(grouping, sql);
        names[i] = partial_name(p, indexes[i]);
        if (indexes[i] == json_array_size(grouping->partials))
            tree_add_text(p, grouping->partials, sql);
    }
    const char *merged[2] = {"", ""};
    for (size_t i = 0; i < count; i++) {
        const char *merger = filled(p, recipe->mergers[i],
                                    &(struct fillers){names[0], names[1], rows.name, "", "@w"});
        if (indexes[i] == json_array_size(grouping->mergers))
            tree_add_text(p, grouping->mergers, merger);
        merged[i] = filled(p, merger, &(struct fillers){"", "", "", "", ""});
    }
    tree_add_text(p, grouping->first_partials, names[0]);
    return filled(p, recipe->final, &(struct fillers){merged[0], merged[1], "", "", ""});
}

static const char *over_arguments(struct planner *p, struct grouping *grouping, json_t *call)
{
    json_t *copy = tree_copy(p, call);
    tree_add_text(p, grouping->first_partials, "");
    if (has_text(call, "type", "GROUPING_FUNCTION")) {
        tree_set(p, copy, "children", hoist_all(p, &grouping->keys, member(call, "children")));
        return expression_sql(p, copy);
    }
    json_t *order = tree_copy(p, member(call, "order_bys"));
    tree_set(p, copy, "children", hoist_all(p, &grouping->arguments, member(call, "children")));
    tree_set(p, copy, "filter", hoist(p, &grouping->arguments, member(call, "filter")));
    tree_set(p, order, "orders", hoist_orders(p, &grouping->arguments, member(order, "orders")));
    tree_set(p, copy, "order_bys", order);
    return expression_sql(p, copy);
}

void split_aggregates(struct planner *p, struct grouping *grouping)
{
    size_t count = json_array_size(grouping->calls);
    grouping->merges = true;
    for (size_t i = 0; i < count; i++)
        grouping->merges &=
            find_recipe(grouping, i) || ignores_repeats(json_array_get(grouping->calls, i));
    grouping->arguments = hoisted_create(p, "sightline_argument");
    grouping->partials = tree_list(p);
    grouping->mergers = tree_list(p);
    grouping->finals = tree_list(p);
    grouping->first_partials = tree_list(p);
    for (size_t i = 0; i < count; i++) {
        json_t *call = json_array_get(grouping->calls, i);
        const struct recipe *recipe = grouping->merges ? find_recipe(grouping, i) : NULL;
        const char *final = recipe
                                ? fmt(p, "CAST(%s AS %s)", add_partials(p, grouping, recipe, call),
                                      text_at(grouping->call_types, i))
                                : over_arguments(p, grouping, call);
        tree_add_text(p, grouping->finals, final);
        grouping->follows_order |=
            recipe ? recipe->needs_order : grouping->merges && !is_call(call, "count");
    }
}

const char *partials_list(struct planner *p, const struct grouping *grouping)
{
    const char *list = "";
    for (size_t i = 0; i < json_array_size(grouping->partials); i++)
        list =
            listed(p, list, fmt(p, "%s AS %s", text_at(grouping->partials, i), partial_name(p, i)));
    return list;
}

const char *mergers_list(struct planner *p, const struct grouping *grouping, const char *window)
{
    struct fillers fillers = {"", "", "", "", window ? fmt(p, " OVER %s", window) : ""};
    const char *list = "";
    for (size_t i = 0; i < json_array_size(grouping->mergers); i++)
        list = listed(p, list,
                      fmt(p, "%s AS %s", filled(p, text_at(grouping->mergers, i), &fillers),
                          partial_name(p, i)));
    return list;
}

const char *running_list(struct planner *p, const struct grouping *grouping,
                         const struct db_schema *rows, const char *restarts)
{
    static const char *const mergers[] = {
        [RUNNING_SUM] = "sum(", [RUNNING_LEAST] = "min(", [RUNNING_GREATEST] = "max("};
    const char *list = "";
    for (size_t i = 0; i < json_array_size(grouping->mergers); i++) {
        const char *name = partial_name(p, i);
        ptrdiff_t index = db_schema_find(rows, name);
        int how = 0;
        while (how <= RUNNING_GREATEST &&
               strncmp(text_at(grouping->mergers, i), mergers[how], strlen(mergers[how])) != 0)
            how++;
        if (index < 0 || how > RUNNING_GREATEST)
            return NULL;
        const struct db_column *column = &rows->columns[index];
        bool is_whole = column->time_kind == TIME_WHOLE;
        if (!is_whole && strcmp(column->time_type, "DOUBLE") != 0 &&
            strcmp(column->time_type, "FLOAT") != 0)
            return NULL;
        list = listed(p, list,
                      fmt(p, "sightline_running(%d, %s::%s, %s) AS %s", how, name,
                          is_whole ? "HUGEINT" : "DOUBLE", restarts, name));
    }
    return list;
}

const char *final_sql(struct planner *p, const struct grouping *grouping, const char *rows)
{
    const char *list = name_list(p, grouping->keys.names);
    for (size_t i = 0; i < json_array_size(grouping->finals); i++)
        list =
            listed(p, list, fmt(p, "%s AS sightline_result_%zu", text_at(grouping->finals, i), i));
    const char *sets = "";
    for (size_t i = 0; i < json_array_size(grouping->key_sets); i++)
        sets = listed(p, sets, fmt(p, "(%s)", name_list(p, json_array_get(grouping->key_sets, i))));
    return fmt(p, "SELECT %s FROM %s GROUP BY GROUPING SETS (%s)", *list ? list : "count(*)", rows,
               sets);
}

static bool mentions_bound(const struct flow *flow, const json_t *tree)
{
    return mentions(tree, flow->start_name) || mentions(tree, flow->end_name);
}

static bool mentions_others(const struct flow *flow, const json_t *tree)
{
    for (size_t i = 0; i < flow->count; i++)
        if (strcmp(flow->columns[i].name, flow->start_name) != 0 &&
            strcmp(flow->columns[i].name, flow->end_name) != 0 &&
            mentions(tree, flow->columns[i].name))
            return true;
    return false;
}

bool keeps_bounds_apart(const struct grouping *grouping)
{
    const struct flow *flow = &grouping->select->flow;
    bool apart =
        !mentions_bound(flow, grouping->calls) && !mentions_bound(flow, grouping->select->where);
    for (size_t i = 0; i < json_array_size(grouping->keys.expressions); i++) {
        json_t *key = json_array_get(grouping->keys.expressions, i);
        apart &= mentions_bound(flow, key) ? !mentions_others(flow, key)
                                           : !grouping->key_columns[i].bound;
    }
    return apart;
}

struct parted_keys part_keys(struct planner *p, const struct grouping *grouping)
{
    struct parted_keys keys = {hoisted_list(p, &grouping->arguments),
                               name_list(p, grouping->arguments.names), ""};
    for (size_t i = 0; i < json_array_size(grouping->keys.names); i++) {
        json_t *key = json_array_get(grouping->keys.expressions, i);
        const char *name = quoted(p, text_at(grouping->keys.names, i));
        const char *item = fmt(p, "%s AS %s", storable_sql(p, key), name);
        if (mentions_bound(&grouping->select->flow, key)) {
            keys.of_window = listed(p, keys.of_window, bare_name(key) ? "" : item);
        } else {
            keys.items = listed(p, keys.items, item);
            keys.names = listed(p, keys.names, name);
        }
    }
    return keys;
}
