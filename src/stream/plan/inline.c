#include "stream/plan/inline.h"

#include "sql/from_clause.h"
#include "stream/plan/select.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MAX_DEFINITIONS = 2000, /* put in place in one query */
    MAX_NESTING = 64,
};

struct function_names {
    json_t *is_aggregate; /* by name, for all of DuckDB's functions that hide nothing */
    char *catalog;
};

/* The CTEs in sight, innermost first. One that stays where it is has no table. */
struct cte {
    const char *name;
    json_t *table;
    const struct cte *next;
};

struct place {
    const struct cte *ctes;
    int nesting;
};

void function_names_free(struct function_names *names)
{
    if (!names)
        return;
    json_decref(names->is_aggregate);
    free(names->catalog);
    free(names);
}

static const struct function_names *function_names(struct planner *p)
{
    static const struct function_names none = {.catalog = ""};
    struct function_names **kept = p->request->functions;
    if (*kept || p->status)
        return *kept ? *kept : &none;
    json_t *rows = select_texts(
        p, "SELECT function_name, bool_or(function_type = 'aggregate')::VARCHAR "
           "FROM duckdb_functions() WHERE database_name = 'system' AND function_name NOT IN "
           "('geomean', 'geometric_mean', 'wavg', 'weighted_avg', 'json_group_array', "
           "'json_group_object', 'json_group_structure') GROUP BY 1");
    struct function_names *names = calloc(1, sizeof *names);
    if (names)
        *names = (struct function_names){json_object(),
                                         strdup(select_text(p, "SELECT current_database()"))};
    if (!names || !names->is_aggregate || !names->catalog)
        fail_no_memory(p);
    for (size_t i = 0; names && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        tree_set(p, names->is_aggregate, text_at(row, 0),
                 json_boolean(strcmp(text_at(row, 1), "true") == 0));
    }
    if (p->status)
        function_names_free(names);
    else
        *kept = names;
    return *kept ? *kept : &none;
}

static json_t *builtin(struct planner *p, const json_t *call)
{
    return member(function_names(p)->is_aggregate, text_of(call, "function_name"));
}

bool is_aggregate_call(struct planner *p, const json_t *expression)
{
    return has_text(expression, "type", "GROUPING_FUNCTION") ||
           (has_text(expression, "class", "FUNCTION") && json_is_true(builtin(p, expression)));
}

static enum visit find_aggregate(const json_t *object, void *planner)
{
    if (is_aggregate_call(planner, object))
        return VISIT_FOUND;
    return member(object, "node") ? VISIT_PAST : VISIT_ON;
}

bool has_aggregate(struct planner *p, const json_t *tree)
{
    return tree_find(tree, find_aggregate, p);
}

const struct relation *relation_of(struct planner *p, const json_t *table)
{
    if (!has_text(table, "type", "BASE_TABLE"))
        return NULL;
    const char *catalog = text_of(table, "catalog_name");
    const char *schema = text_of(table, "schema_name");
    if (*schema && strcasecmp(schema, "main") != 0) {
        if (*catalog)
            return NULL;
        catalog = schema;
    }
    if (*catalog && strcasecmp(catalog, function_names(p)->catalog) != 0)
        return NULL;
    return streams_find(p->request->streams, text_of(table, "table_name"));
}

static enum visit find_relation(const json_t *object, void *planner)
{
    return relation_of(planner, object) ? VISIT_FOUND : VISIT_ON;
}

bool reads_relation(struct planner *p, const json_t *tree)
{
    return tree_find(tree, find_relation, p);
}

json_t *cte_query(const json_t *query, const char *name)
{
    json_t *ctes = member(member(query, "cte_map"), "map");
    for (size_t i = 0; i < json_array_size(ctes); i++)
        if (has_text(json_array_get(ctes, i), "key", name))
            return member(member(member(json_array_get(ctes, i), "value"), "query"), "node");
    return NULL;
}

static json_t *inline_object(struct planner *p, json_t *object, void *context);

static void note_name(struct planner *p, const char *name)
{
    if (!text_list_contains(&p->plan->names, name) && !text_list_add(&p->plan->names, name))
        fail_no_memory(p);
}

static void note_input(struct plan *plan, int64_t id)
{
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i] == id)
            return;
    if (plan->input_count < PLAN_MAX_NODES)
        plan->inputs[plan->input_count++] = id;
}

static enum visit count_query(const json_t *object, void *count)
{
    *(size_t *)count += member(object, "cte_map") != NULL;
    return *(size_t *)count > MAX_DEFINITIONS ? VISIT_FOUND : VISIT_ON;
}

static void charge(struct planner *p, const json_t *definition, int nesting)
{
    p->inlined++;
    bool too_many = tree_find(definition, count_query, &p->inlined) || p->inlined > MAX_DEFINITIONS;
    if ((too_many || nesting > MAX_NESTING) && !p->status)
        p->status = error_set(p->error, STATUS_LIMIT,
                              "the query uses its CTEs, views and macros more than %d times, or "
                              "more than %d deep",
                              MAX_DEFINITIONS, MAX_NESTING);
}

static json_t *inline_nested(struct planner *p, json_t *tree, const struct cte *ctes, int nesting)
{
    charge(p, NULL, nesting);
    return tree_rewrite(p, tree, inline_object, &(struct place){ctes, nesting + 1});
}

/* `definition` under the aliases that `table` has. */
static json_t *in_place_of(struct planner *p, const json_t *table, const char *name,
                           const json_t *definition)
{
    json_t *replaced = tree_copy(p, definition);
    json_t *aliases = tree_copy(p, member(table, "column_name_alias"));
    json_t *own = member(definition, "column_name_alias");
    for (size_t i = json_array_size(aliases); i < json_array_size(own); i++)
        tree_add(p, aliases, json_array_get(own, i));
    tree_set(p, replaced, "column_name_alias", aliases);
    tree_set(p, replaced, "sample", member(table, "sample"));
    tree_set_text(p, replaced, "alias", *text_of(table, "alias") ? text_of(table, "alias") : name);
    return replaced;
}

json_t *parse_view(struct planner *p, const char *statement)
{
    struct tokens tokens;
    if (!p->status)
        p->status = tokens_read(statement, strlen(statement), &tokens, p->error);
    if (p->status)
        return NULL;
    const char *columns = "";
    size_t at = 0;
    for (; at < tokens.count && !token_is(&tokens, at, "as"); at++)
        if (tokens.items[at].partner) {
            struct token open = tokens.items[at];
            at = open.partner;
            columns =
                fmt(p, "%.*s", (int)(tokens.items[at].end - open.start), statement + open.start);
        }
    uint32_t start = tokens.items[at].end;
    const char *query =
        fmt(p, "%.*s", (int)(tokens.items[tokens.count - 1].end - start), statement + start);
    tokens_free(&tokens);
    return member(parse_query(p, fmt(p, "FROM (%s) AS v%s", query, columns)), "from_table");
}

static json_t *inline_table(struct planner *p, json_t *table, const struct place *place)
{
    const char *name = text_of(table, "table_name");
    const char *schema = text_of(table, "schema_name");
    for (const struct cte *cte = place->ctes; cte && !*schema; cte = cte->next)
        if (strcasecmp(cte->name, name) == 0) {
            charge(p, cte->table, place->nesting);
            return cte->table ? in_place_of(p, table, name, cte->table) : table;
        }
    const struct relation *relation = relation_of(p, table);
    if (relation) {
        note_input(p->plan, relation->definition.id);
        return table;
    }
    note_name(p, name);
    const char *statement = select_text(
        p, fmt(p,
               "SELECT sql FROM duckdb_views() WHERE NOT internal AND lower(view_name) = "
               "lower(%s) AND lower(%s) IN (lower(schema_name), lower(database_name)) "
               "ORDER BY database_name <> current_database()",
               literal(p, name), literal(p, *schema ? schema : "main")));
    json_t *view =
        *statement ? inline_nested(p, parse_view(p, statement), NULL, place->nesting) : NULL;
    return reads_relation(p, view) ? in_place_of(p, table, name, view) : table;
}

struct macro {
    json_t *parameters; /* names */
    const json_t *call;
    bool as_table, is_overloaded;
    bool lacks_argument;
};

static json_t *argument_for(const struct macro *macro, size_t parameter)
{
    for (size_t i = 0; child(macro->call, i); i++)
        if (has_text(child(macro->call, i), "alias", text_at(macro->parameters, parameter)))
            return child(macro->call, i);
    json_t *positional = child(macro->call, parameter);
    return *text_of(positional, "alias") ? NULL : positional;
}

/* From `parameter := value` in a macro's signature. */
static json_t *parse_default(struct planner *p, const char *candidates, const char *parameter)
{
    struct tokens tokens;
    struct error ignored;
    if (tokens_read(candidates, strlen(candidates), &tokens, &ignored))
        return NULL;
    json_t *value = NULL;
    for (size_t open = 0; !value && open < tokens.count; open++) {
        size_t close = tokens.items[open].partner;
        for (size_t at = open + 1, end = 0; !value && at < close; at = end + 1) {
            end = find_outside_brackets(&tokens, at, close, ",");
            size_t first = find_outside_brackets(&tokens, at, end, ":=") + 1;
            if (first < end && token_names(&tokens, at, parameter))
                value = parse_expression(
                    p, fmt(p, "%.*s", (int)(tokens.items[end - 1].end - tokens.items[first].start),
                           candidates + tokens.items[first].start));
        }
        open = close ? close : open;
    }
    tokens_free(&tokens);
    return value;
}

/* DuckDB 1.5 shows a macro's defaults nowhere but in the error for a wrong call. */
static json_t *default_for(struct planner *p, const struct macro *macro, size_t parameter)
{
    static const char heading[] = "Candidate macros:";
    const char *name = text_of(macro->call, "function_name");
    struct db_schema schema = {0};
    struct error error = {0};
    db_worker_describe(p->request->worker,
                       fmt(p, "%s %s(sightline_no_such_parameter := 1)",
                           macro->as_table ? "FROM" : "SELECT", quoted(p, name)),
                       &schema, &error);
    db_schema_free(&schema);
    const char *candidates = strstr(error.message, heading);
    json_t *value = candidates && !macro->is_overloaded
                        ? parse_default(p, candidates, text_at(macro->parameters, parameter))
                        : NULL;
    return value;
}

static json_t *put_argument(struct planner *p, json_t *object, void *context)
{
    struct macro *macro = context;
    json_t *names = member(object, "column_names");
    for (size_t i = 0; names && i < json_array_size(macro->parameters); i++) {
        if (strcasecmp(text_at(names, 0), text_at(macro->parameters, i)) != 0)
            continue;
        json_t *argument = argument_for(macro, i);
        argument = argument ? argument : default_for(p, macro, i);
        macro->lacks_argument |= !argument;
        for (size_t field = 1; argument && field < json_array_size(names); field++)
            argument = parse_expression(p, fmt(p, "(%s).%s", expression_sql(p, argument),
                                               quoted(p, text_at(names, field))));
        return argument;
    }
    return NULL;
}

/* Its definition, its parameters and its number of overloads; or NULL. Each look-up lists all of
 * DuckDB's functions, which takes 20 ms, so they share one. */
static json_t *find_macro(struct planner *p, const char *name, bool as_table, size_t arguments)
{
    if (!p->macros)
        p->macros = select_texts(
            p, "SELECT macro_definition, to_json(parameters)::VARCHAR, (count(*) OVER (PARTITION "
               "BY lower(function_name), function_type))::VARCHAR, function_name, function_type, "
               "len(parameters)::VARCHAR FROM duckdb_functions() WHERE function_type IN ('macro', "
               "'table_macro') ORDER BY len(parameters)");
    json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(p->macros); i++) {
        json_t *macro = json_array_get(p->macros, i);
        if (strcasecmp(text_at(macro, 3), name) != 0 ||
            strcmp(text_at(macro, 4), as_table ? "table_macro" : "macro") != 0)
            continue;
        if (strtoul(text_at(macro, 5), NULL, 10) >= arguments)
            return macro;
        found = found ? found : macro;
    }
    return found;
}

/* The body of the macro that is called, with its arguments, if it hides something; else NULL. */
static json_t *expand_macro(struct planner *p, const json_t *call, bool as_table,
                            const struct place *place)
{
    const char *name = text_of(call, "function_name");
    json_t *found = find_macro(p, name, as_table, json_array_size(member(call, "children")));
    if (!found)
        return NULL;
    note_name(p, name);
    struct macro macro = {tree_keep(p, json_loads(text_at(found, 1), 0, NULL)), call, as_table,
                          strcmp(text_at(found, 2), "1") != 0, false};
    const char *text = text_at(found, 0);
    json_t *body = as_table ? parse_query(p, text) : parse_expression(p, text);
    body =
        inline_nested(p, tree_rewrite(p, body, put_argument, &macro), place->ctes, place->nesting);
    if (!reads_relation(p, body) &&
        (as_table || (!has_aggregate(p, body) && !find_class(body, "SUBQUERY"))))
        return NULL;
    if (macro.lacks_argument)
        fail_to_plan(p, "give every argument",
                     "a view cannot tell the default arguments of %s, which has overloads", name);
    return body;
}

static json_t *inline_table_function(struct planner *p, json_t *table, const struct place *place)
{
    json_t *call = tree_rewrite_members(p, member(table, "function"), inline_object, (void *)place);
    json_t *query = NULL;
    if (is_call(call, "query") || is_call(call, "query_table")) {
        json_t *argument = child(call, 0);
        const char *text =
            bare_name(argument) ? quoted(p, bare_name(argument))
            : is_constant(argument)
                ? select_text(p, fmt(p, "SELECT (%s)::VARCHAR", expression_sql(p, argument)))
                : "";
        if (!*text || *text == '[') {
            fail_to_plan(p, "name the table in FROM", "a view cannot tell what %s reads",
                         text_of(call, "function_name"));
            return table;
        }
        query = parse_query(p, is_call(call, "query") ? text : fmt(p, "FROM %s", text));
        query = inline_nested(p, query, place->ctes, place->nesting);
    } else if (!builtin(p, call) || is_call(call, "histogram") ||
               is_call(call, "histogram_values")) {
        query = expand_macro(p, call, true, place);
    }
    if (query)
        return in_place_of(p, table, text_of(call, "function_name"), subquery_table(p, query, ""));
    json_t *copy = tree_copy(p, table);
    tree_set(p, copy, "function", call);
    return copy;
}

/* A query for the rows of a recursive CTE, whose entry it keeps. */
static json_t *reading_cte(struct planner *p, const char *name, json_t *entry)
{
    json_t *query = tree_copy(p, parse_query(p, fmt(p, "FROM %s", quoted(p, name))));
    tree_set(p, query, "cte_map", tree_keep(p, json_pack("{s[O]}", "map", entry)));
    return query;
}

static json_t *inline_ctes(struct planner *p, json_t *query, struct place place)
{
    json_t *ctes = member(member(query, "cte_map"), "map");
    json_t *kept = tree_list(p);
    struct cte *seen = scratch(p, json_array_size(ctes), sizeof *seen);
    for (size_t i = 0; seen && i < json_array_size(ctes); i++) {
        json_t *entry = json_array_get(ctes, i);
        seen[i] = (struct cte){text_of(entry, "key"), NULL, place.ctes};
        json_t *body = cte_query(query, seen[i].name);
        if (has_text(body, "type", "RECURSIVE_CTE_NODE")) {
            place.ctes = &seen[i];
            entry = tree_rewrite(p, entry, inline_object, &place);
            seen[i].table = subquery_table(p, reading_cte(p, seen[i].name, entry), "");
        } else if (operator_input(query)) { /* its CTEs are how it is known */
            tree_add(p, kept, tree_rewrite(p, entry, inline_object, &place));
        } else {
            seen[i].table = subquery_table(p, tree_rewrite(p, body, inline_object, &place), "");
            tree_set(p, seen[i].table, "column_name_alias",
                     member(member(entry, "value"), "aliases"));
        }
        place.ctes = &seen[i];
    }
    json_t *rest = tree_copy(p, query);
    tree_set(p, rest, "cte_map", NULL);
    rest = tree_copy(p, tree_rewrite_members(p, rest, inline_object, &place));
    tree_set(p, rest, "cte_map", tree_keep(p, json_pack("{sO}", "map", kept)));
    return rest;
}

static json_t *inline_object(struct planner *p, json_t *object, void *context)
{
    const struct place *place = context;
    if (json_array_size(member(member(object, "cte_map"), "map")) > 0)
        return inline_ctes(p, object, *place);
    if (has_text(object, "type", "BASE_TABLE"))
        return inline_table(p, object, place);
    if (has_text(object, "type", "TABLE_FUNCTION"))
        return inline_table_function(p, object, place);
    if (is_call(object, "getvariable"))
        fail_to_plan(p, "write the value in the query, or keep it in a table",
                     "a view cannot read a variable, which lasts only as long as its connection");
    if (has_text(object, "class", "FUNCTION") && !builtin(p, object))
        return expand_macro(p, object, false, place);
    return NULL;
}

json_t *inline_definitions(struct planner *p, json_t *query)
{
    return tree_rewrite(p, query, inline_object, &(struct place){0});
}
