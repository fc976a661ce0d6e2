/* An interval operation takes its operands in order of their starts, so one interval that stays
 * open would hold up all keys. Where an operand is itself a state, that state's machine is told to
 * give edges instead (events/states/holding.h), and the operation to take them. Edges have the
 * columns of intervals, so they pass through any query in between that looks only at the keys. */
#include "sql/machine/spec.h"
#include "stream/plan/scope.h"
#include "stream/plan/select.h"

#include <stdlib.h>
#include <strings.h>

#define OPERATION "interval_operation"

/* The way from an operand down to its state. It works on a copy, which is dropped if it fails. */
struct descent {
    struct planner *p;
    json_t *timed;     /* the names, so far up, of columns that depend on a bound */
    const char *alias; /* of the table that the present query reads */
};

static json_t *deep_copy(struct planner *p, const json_t *tree)
{
    return tree ? tree_keep(p, json_deep_copy(tree)) : NULL;
}

/* Of a machine's query; NULL for any other. */
static json_t *read_spec(struct planner *p, const json_t *query)
{
    const char *text = text_of(member(child(machine_function_call(query), 0), "value"), "value");
    json_t *spec = json_loads(text, 0, NULL);
    spec = spec ? tree_keep(p, spec) : NULL;
    return json_is_object(member(spec, "spec")) ? spec : NULL; /* a forged one is refused later */
}

static void write_spec(struct planner *p, json_t *query, const json_t *spec)
{
    const char *text = arena_adopt(p->scratch, json_dumps(spec, JSON_COMPACT), free);
    if (text)
        tree_set_text(p, member(child(machine_function_call(query), 0), "value"), "value", text);
    else
        fail_no_memory(p);
}

static bool gives_intervals(const json_t *spec)
{
    static const char *const machines[] = {"condition", "fluent", OPERATION, NULL};
    return is_among(text_of(spec, "machine"), machines) && !member(member(spec, "spec"), "length");
}

static bool is_bound(const char *name)
{
    return strcasecmp(name, "start_ts") == 0 || strcasecmp(name, "end_ts") == 0;
}

static bool is_timed(const struct descent *descent, const char *name)
{
    bool timed = is_bound(name);
    for (size_t i = 0; i < json_array_size(descent->timed); i++)
        timed |= strcasecmp(text_at(descent->timed, i), name) == 0;
    return timed;
}

/* A table's name alone is its whole row, and the parser takes the x of x.abs() for a schema. */
static enum visit may_read_a_bound(const json_t *object, void *context)
{
    const struct descent *descent = context;
    json_t *names = member(object, "column_names");
    const char *alone = json_array_size(names) == 1 ? text_at(names, 0) : text_of(object, "schema");
    bool may = has_text(object, "class", "STAR") ||
               has_text(object, "class", "POSITIONAL_REFERENCE") || is_timed(descent, alone) ||
               is_timed(descent, text_of(object, "catalog")) ||
               (*alone && strcasecmp(alone, descent->alias) == 0);
    for (size_t i = 0; i < json_array_size(names); i++)
        may |= is_timed(descent, text_at(names, i));
    return may ? VISIT_FOUND : VISIT_ON;
}

/* So it has one value for an interval and for both of its edges. */
static bool is_of_keys(struct descent *descent, const json_t *expression)
{
    return !tree_find(expression, may_read_a_bound, descent) &&
           !find_class(expression, "SUBQUERY") && is_repeatable(descent->p, expression);
}

/* The column that an item is, or "". */
static const char *column_named(const struct descent *descent, const json_t *item)
{
    json_t *names = member(item, "column_names");
    size_t own = json_array_size(names) == 2 && strcasecmp(text_at(names, 0), descent->alias) == 0;
    return json_array_size(names) == own + 1 ? text_at(names, own) : "";
}

static bool keeps_names(const struct descent *descent, const json_t *star)
{
    const char *table = text_of(star, "relation_name");
    return (!*table || strcasecmp(table, descent->alias) == 0) && !member(star, "expr") &&
           json_array_size(member(star, "replace_list")) == 0 &&
           json_array_size(member(star, "rename_list")) == 0 && !*text_of(star, "alias");
}

static bool pass_item(struct descent *descent, json_t *items, size_t index)
{
    struct planner *p = descent->p;
    json_t *item = json_array_get(items, index);
    if (has_text(item, "class", "STAR"))
        return keeps_names(descent, item);
    const char *column = column_named(descent, item);
    const char *name = *text_of(item, "alias") ? text_of(item, "alias") : column;
    if (*column && strcasecmp(column, name) == 0)
        return true;
    if (!*name || is_bound(name) || find_class(item, "STAR"))
        return false;
    if (is_of_keys(descent, item))
        return true;
    /* Nothing may read it, and on an edge it could fail, as ln(end_ts - start_ts) would. */
    tree_add_text(p, descent->timed, name);
    if (json_array_set(items, index, parse_expression(p, fmt(p, "NULL AS %s", quoted(p, name)))))
        fail_no_memory(p);
    return true;
}

static enum visit find_unnest(const json_t *object, void *context)
{
    (void)context;
    return is_call(object, "unnest") || is_call(object, "unlist") ? VISIT_FOUND : VISIT_ON;
}

static bool goes_row_by_row(struct planner *p, const json_t *query)
{
    return only_filters(p, query) && !member(query, "sample") &&
           has_text(query, "aggregate_handling", "STANDARD_HANDLING") &&
           !tree_find(member(query, "select_list"), find_unnest, NULL);
}

static bool keeps_all_rows(const struct planner *p, int64_t id)
{
    const struct relation *relation = streams_find_id(p->request->streams, id);
    if (!relation)
        return true;
    const struct definition *definition = &relation->definition;
    return !options_limit_rows(&definition->options) &&
           (!definition->parent || keeps_all_rows(p, definition->parent));
}

/* Whether a view's stored rows are, and always will be, those that its query would give anew. This
 * is asked each time that the database is opened, so it goes by definitions alone. */
static bool can_be_computed_again(const struct planner *p, const struct relation *view)
{
    const struct plan *plan = view->view ? p->request->plan_of(view) : NULL;
    p->plan->heeds_limits |= plan != NULL;
    bool can = plan && keeps_all_rows(p, view->definition.id);
    for (size_t i = 0; can && i < plan->input_count; i++)
        can = keeps_all_rows(p, plan->inputs[i]);
    for (size_t i = 0; can && i < plan->node_count; i++)
        can = !plan->nodes[i]->reads_tables;
    return can;
}

static bool descend_from(struct descent *descent, json_t *select);

static bool descend(struct descent *descent, json_t *query)
{
    struct planner *p = descent->p;
    json_t *machine = inner_query(member(query, "from_table"));
    json_t *spec = read_spec(p, machine);
    if (gives_intervals(spec)) { /* and the query is the function's own, which names the bounds */
        tree_set(p, member(spec, "spec"), "edges", json_true());
        tree_set_text(p, spec, "detail", joined(p, text_of(spec, "detail"), ", ", "as changes"));
        write_spec(p, machine, spec);
        return true;
    }
    if (!goes_row_by_row(p, query) || !descend_from(descent, query))
        return false;
    json_t *items = member(query, "select_list");
    bool passes = true;
    for (size_t i = 0; passes && i < json_array_size(items); i++)
        passes = pass_item(descent, items, i);
    return passes && is_of_keys(descent, member(query, "where_clause"));
}

/* A materialized view gives way to its query. It stays among the plan's inputs, so that it cannot
 * be dropped. */
static bool descend_from(struct descent *descent, json_t *select)
{
    struct planner *p = descent->p;
    json_t *table = member(select, "from_table");
    if (p->status || member(table, "sample") ||
        json_array_size(member(table, "column_name_alias")) > 0)
        return false;
    const char *alias = fmt(p, "%s", table_alias(p, table)); /* the table may be freed */
    const struct relation *view = relation_of(p, table);
    json_t *query = inner_query(table);
    if (view && can_be_computed_again(p, view)) {
        query = deep_copy(p, inline_definitions(p, parse_query(p, view->definition.query)));
        tree_set(p, select, "from_table", subquery_table(p, query, alias));
    }
    if (!query || !descend(descent, query) || (view && !is_repeatable(p, query)))
        return false;
    descent->alias = alias;
    return true;
}

/* `side` is one of the two selects that sql/states/operands.c writes. */
static bool take_edges(struct planner *p, json_t *side)
{
    struct descent descent = {p, tree_list(p), ""};
    size_t input_count = p->plan->input_count;
    json_t *trial = tree_copy(p, side);
    tree_set(p, trial, "from_table", deep_copy(p, member(side, "from_table")));
    bool takes = descend_from(&descent, trial);
    json_t *items = member(side, "select_list");
    for (size_t i = 0; takes && i < json_array_size(items); i++)
        if (strstr(text_of(json_array_get(items, i), "alias"), "sightline_key"))
            takes = is_of_keys(&descent, json_array_get(items, i));
    if (takes)
        tree_set(p, side, "from_table", member(trial, "from_table"));
    else
        p->plan->input_count = input_count;
    return takes;
}

static bool is_operation(struct planner *p, const json_t *object)
{
    return has_text(read_spec(p, object), "machine", OPERATION) && reads_relation(p, object);
}

static enum visit find_operation(const json_t *object, void *planner)
{
    return is_operation(planner, object) ? VISIT_FOUND : VISIT_ON;
}

/* The visit goes on into the operands, so a whole hierarchy is changed. */
static enum visit change_operation(const json_t *object, void *planner)
{
    struct planner *p = planner;
    if (!is_operation(p, object))
        return p->status ? VISIT_FOUND : VISIT_ON;
    json_t *spec = read_spec(p, object);
    json_t *operands = inner_query(member(operator_input(object), "from_table"));
    if (take_edges(p, member(operands, "left")))
        tree_set(p, member(spec, "spec"), "first_edges", json_true());
    if (take_edges(p, member(operands, "right")))
        tree_set(p, member(spec, "spec"), "second_edges", json_true());
    write_spec(p, (json_t *)object, spec);
    return VISIT_ON;
}

json_t *feed_states_edges(struct planner *p, json_t *query)
{
    if (!tree_find(query, find_operation, p))
        return query;
    query = deep_copy(p, query);
    tree_find(query, change_operation, p);
    return query;
}
