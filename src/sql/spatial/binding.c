/* What names mean, as far as DuckDB's binder will say. */
#include "sql/spatial/parts.h"

#include "db/geography.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void free_schema(void *schema)
{
    db_schema_free(schema);
}

const struct db_schema *describe_plain(struct rewriting *rewriting, const char *sql)
{
    struct draft *draft = &rewriting->draft;
    struct db_schema *schema = draft_alloc(draft, 1, sizeof *schema);
    struct error ignored;
    if (!sql || draft->status || !arena_adopt(draft->arena, schema, free_schema))
        return NULL;
    return db_worker_describe(rewriting->host->worker, sql, schema, &ignored) ? NULL : schema;
}

const char *select_plain(struct rewriting *rewriting, const char *sql, size_t column)
{
    struct db_rows rows = {0};
    struct error ignored;
    struct db_text text = {"", 0};
    if (!rewriting->draft.status &&
        !db_worker_run(rewriting->host->worker, sql, NULL, &rows, &ignored) && rows.count > 0 &&
        !db_vector_is_null(db_batch_column(rows.batches[0], column), 0))
        text = db_vector_text(db_batch_column(rows.batches[0], column), 0);
    const char *copy = draft_format(&rewriting->draft, "%.*s", (int)text.length, text.bytes);
    db_rows_free(&rows);
    return copy;
}

/* The part of a WITH clause that a token sees. */
struct ctes_in_sight {
    size_t with;
    size_t end;       /* of the last definition before the token; or just past WITH if none is */
    bool holds_token; /* the next definition does */
};

/* What follows the definition of a CTE that starts at `name`; or 0 if none does. */
static size_t skip_definition(const struct tokens *tokens, size_t name)
{
    size_t at = name + 1;
    if (!token_is_name(tokens, name))
        return 0;
    at = token_is(tokens, at, "(") ? tokens->items[at].partner + 1 : at;
    if (token_is(tokens, at, "using") && token_is(tokens, at + 2, "("))
        at = tokens->items[at + 2].partner + 1;
    if (!token_is(tokens, at++, "as"))
        return 0;
    at += token_is(tokens, at, "not");
    at += token_is(tokens, at, "materialized");
    return token_is(tokens, at, "(") ? tokens->items[at].partner + 1 : 0;
}

/* The innermost that starts before the token `before`. */
static bool find_ctes(const struct rewriting *rewriting, size_t token, size_t before,
                      struct ctes_in_sight *ctes)
{
    const struct tokens *tokens = rewriting->tokens;
    for (size_t with = before; with-- > 0;) {
        size_t name = with + 1 + token_is(tokens, with + 1, "recursive");
        if (!token_is(tokens, with, "with") || level_of(rewriting, with).end <= token ||
            !skip_definition(tokens, name))
            continue;
        *ctes = (struct ctes_in_sight){with, name, false};
        for (size_t end = skip_definition(tokens, name); end;
             end = skip_definition(tokens, end + 1)) {
            ctes->holds_token = token < end;
            if (!ctes->holds_token)
                ctes->end = end;
            if (ctes->holds_token || !token_is(tokens, end, ","))
                break;
        }
        return true;
    }
    return false;
}

static bool has_definitions(const struct tokens *tokens, struct ctes_in_sight ctes)
{
    return token_is(tokens, ctes.end - 1, ")");
}

const char *with_ctes_at(struct rewriting *rewriting, size_t token, const char *sql)
{
    struct draft *draft = &rewriting->draft;
    struct ctes_in_sight ctes = {.with = token};
    while (find_ctes(rewriting, token, ctes.with, &ctes)) {
        if (ctes.holds_token && token_is(rewriting->tokens, ctes.with + 1, "recursive"))
            return NULL;
        if (has_definitions(rewriting->tokens, ctes))
            sql = draft_format(draft, "%s SELECT * FROM (%s)",
                               draft_tokens(draft, (struct range){ctes.with, ctes.end}), sql);
    }
    return draft_plain(draft, sql);
}

void add_cte_for(struct rewriting *rewriting, size_t token, const char *definition)
{
    struct draft *draft = &rewriting->draft;
    struct ctes_in_sight ctes = {.end = rewriting->start};
    const char *sql =
        !find_ctes(rewriting, token, token, &ctes) ? draft_format(draft, "WITH %s", definition)
        : has_definitions(rewriting->tokens, ctes) ? draft_format(draft, ", %s", definition)
                                                   : draft_format(draft, "%s,", definition);
    edit_add(rewriting, (struct range){ctes.end, ctes.end}, sql);
}

const struct db_schema *describe_at(struct rewriting *rewriting, size_t token, const char *sql)
{
    sql = with_ctes_at(rewriting, token, sql);
    return sql ? describe_plain(rewriting, draft_format(&rewriting->draft, "%s SELECT * FROM (%s)",
                                                        rewriting->host->prefix, sql))
               : NULL;
}

static const char *all_of(struct rewriting *rewriting, const struct from_part *table)
{
    return draft_format(&rewriting->draft, "SELECT * FROM %s",
                        draft_tokens(&rewriting->draft, table->tokens));
}

const struct db_schema *table_columns(struct rewriting *rewriting, struct from_part *table)
{
    if (!table->is_described)
        table->columns = describe_at(rewriting, table->tokens.first, all_of(rewriting, table));
    table->is_described = true;
    return table->columns;
}

double table_size(struct rewriting *rewriting, const struct from_part *table)
{
    const char *sql = with_ctes_at(rewriting, table->tokens.first, all_of(rewriting, table));
    if (!sql)
        return 0;
    const char *plan = select_plain(
        rewriting, draft_format(&rewriting->draft, "EXPLAIN (FORMAT json) %s", sql), 1);
    json_t *tree = json_loads(plan, 0, NULL);
    double size = 0;
    /* Some operators give none. The last child of one for CTEs is the query. */
    for (json_t *nodes = tree; size == 0 && json_array_size(nodes) > 0;) {
        json_t *node = json_array_get(nodes, json_array_size(nodes) - 1);
        const char *text = json_string_value(
            json_object_get(json_object_get(node, "extra_info"), "Estimated Cardinality"));
        size = text ? (double)strtoull(text, NULL, 10) : 0;
        nodes = json_object_get(node, "children");
    }
    json_decref(tree);
    return size;
}

bool is_geography(struct rewriting *rewriting, const struct from_part *table,
                  struct range expression)
{
    struct draft *draft = &rewriting->draft;
    const struct db_schema *type =
        describe_at(rewriting, table->tokens.first,
                    draft_format(draft, "SELECT (%s) FROM %s", draft_tokens(draft, expression),
                                 draft_tokens(draft, table->tokens)));
    return type && db_column_is_geography(&type->columns[0]);
}

static bool is_column_start(const struct tokens *tokens, size_t at)
{
    static const char *const before[] = {".", ":", "as", NULL};
    static const char *const behind[] = {"(", ":=", "=>", NULL};
    static const char *const constants[] = {"true", "false", "null", NULL};
    return token_is_name(tokens, at) && !token_is_any(tokens, at, constants) &&
           !token_is_any(tokens, at + 1, behind) &&
           (!token_is_any(tokens, at - 1, before) ||
            (token_is(tokens, at - 1, ":") && !token_is(tokens, at - 2, ":")));
}

/* Of those in `scope`, the tables that a name may be, or be a column of. */
static void add_name(struct rewriting *rewriting, const struct block *block, uint64_t scope,
                     size_t at, struct reading *reading)
{
    const char *name = draft_token_name(&rewriting->draft, at);
    uint64_t named = 0;
    uint64_t having = 0;
    uint64_t unknown = 0;
    for (size_t i = 0; i < block->table_count; i++)
        named |=
            strcasecmp(block->tables[i]->alias, name) == 0 ? block->tables[i]->tables & scope : 0;
    bool is_qualifier = named && token_is(rewriting->tokens, at + 1, ".");
    for (size_t i = 0; !is_qualifier && i < block->table_count; i++) {
        struct from_part *table = block->tables[i];
        if (!(table->tables & scope))
            continue;
        if (!table_columns(rewriting, table))
            unknown |= table->tables;
        else if (db_schema_find(table->columns, name) >= 0)
            having |= table->tables;
    }
    reading->tables |= having ? having : named | unknown;
    reading->has_other_names |= !having && !named;
}

struct reading reading_of(struct rewriting *rewriting, const struct block *block, uint64_t scope,
                          struct range expression)
{
    struct reading reading = {0};
    for (size_t at = expression.first; at < expression.end; at++) {
        if (opens_query(rewriting->tokens, at))
            return (struct reading){.tables = scope, .has_subquery = true};
        if (is_column_start(rewriting->tokens, at))
            add_name(rewriting, block, scope, at, &reading);
    }
    return reading;
}
