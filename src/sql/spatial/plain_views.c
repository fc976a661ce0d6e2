#include "sql/spatial/plain_views.h"

#include "base/text.h"
#include "sql/spatial/joins.h"
#include "sql/spatial/store.h"
#include "sql/write_target.h"

#include <stdlib.h>
#include <string.h>

static bool hides_join(struct shape_store *store, const struct tokens *tokens)
{
    bool found = may_have_spatial_join(tokens);
    for (size_t i = 0; !found && i < tokens->count; i++)
        found = shape_store_names_view(store, tokens, i);
    return found;
}

/* True if it was not noted yet. */
static bool note(struct shape_store *store, const struct tokens *tokens)
{
    static const char *const view[] = {"view", NULL};
    size_t at = find_top_level(tokens, 0, view) + 1;
    at += token_is(tokens, at, "if") ? 3 : 0; /* NOT EXISTS */
    while (token_is(tokens, at + 1, "."))
        at += 2;
    char *name = at < tokens->count && !shape_store_names_view(store, tokens, at) &&
                         hides_join(store, tokens)
                     ? token_name(tokens, at)
                     : NULL;
    return name && shape_store_add_view(store, name);
}

void spatial_views_note(struct session *session, const struct tokens *tokens)
{
    note(session->shared->shapes, tokens);
}

enum status spatial_views_find(struct session *session, struct error *error)
{
    char *all = NULL;
    enum status status = db_select_text_aside(
        session->db, "SELECT to_json(list(sql))::VARCHAR FROM duckdb_views() WHERE NOT internal",
        &all, error);
    json_t *statements = all ? json_loads(all, JSON_ALLOW_NUL, NULL) : NULL;
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < json_array_size(statements); i++) {
            const json_t *sql = json_array_get(statements, i);
            struct tokens tokens;
            struct error ignored;
            if (!json_is_string(sql) ||
                tokens_read(json_string_value(sql), json_string_length(sql), &tokens, &ignored))
                continue;
            grew |= note(session->shared->shapes, &tokens);
            tokens_free(&tokens);
        }
    }
    json_decref(statements);
    free(all);
    return status;
}

/* Its CREATE VIEW, for the caller to free, if that is all that the name can mean and its own names
 * mean the same outside it. */
static char *find_definition(struct db_worker *worker, const char *name)
{
    struct text sql = {0};
    text_add(&sql,
             "SELECT max(definition) FROM (SELECT view_name AS name, CASE WHEN schema_name = "
             "current_schema() AND database_name IN (current_database(), 'temp') THEN sql END AS "
             "definition FROM duckdb_views() UNION ALL SELECT table_name, NULL FROM "
             "duckdb_tables()) WHERE lower(name) = lower(");
    text_add_string(&sql, name);
    text_add(&sql, ") HAVING count(*) = 1 AND count(definition) = 1");
    struct db_rows rows = {0};
    struct error ignored;
    char *definition = NULL;
    if (!db_worker_run(worker, sql.failed ? NULL : sql.bytes, NULL, &rows, &ignored) &&
        rows.count > 0) {
        struct db_text text = db_vector_text(db_batch_column(rows.batches[0], 0), 0);
        definition = strndup(text.bytes, text.length);
    }
    db_rows_free(&rows);
    text_free(&sql);
    return definition;
}

/* Whether a CTE of the statement could take the place of the view, or of a table in it. */
static bool may_be_captured(const struct tokens *statement, const struct tokens *view)
{
    static const char *const before[] = {"with", "recursive", ",", NULL};
    bool has_ctes = false;
    bool found = false;
    for (size_t i = 1; !found && i < statement->count; i++) {
        has_ctes |= token_is(statement, i - 1, "with");
        size_t next = statement->items[i + 1].partner ? statement->items[i + 1].partner + 1 : i + 1;
        bool defines = has_ctes && token_is_any(statement, i - 1, before) &&
                       (token_is(statement, next, "as") || token_is(statement, next, "using"));
        char *name = defines ? token_name(statement, i) : NULL;
        found = name && tokens_mention(view, name);
        free(name);
    }
    return found;
}

/* DuckDB prints a definition from its parse tree, which makes 1e3 a DECIMAL. */
static bool has_same_columns(struct db_worker *worker, const char *query, const char *name)
{
    struct text plain = {0};
    text_add(&plain, "FROM ");
    text_add_name(&plain, name);
    struct db_schema schemas[2] = {0};
    struct error ignored;
    bool same = !plain.failed && !db_worker_describe(worker, plain.bytes, &schemas[0], &ignored) &&
                !db_worker_describe(worker, query, &schemas[1], &ignored) &&
                db_schema_same_types(&schemas[0], &schemas[1]);
    for (size_t i = 0; same && i < schemas[0].count; i++)
        same = strcmp(schemas[0].columns[i].name, schemas[1].columns[i].name) == 0;
    db_schema_free(&schemas[0]);
    db_schema_free(&schemas[1]);
    text_free(&plain);
    return same;
}

/* A subquery that can stand for the view that the token names, for the caller to free; or NULL. */
static char *subquery_for(struct db_worker *worker, const struct tokens *statement, size_t token)
{
    char *name = token_name(statement, token);
    char *definition = name ? find_definition(worker, name) : NULL;
    struct tokens view = {0};
    struct error ignored;
    struct text sql = {0};
    bool can = definition && !tokens_read(definition, strlen(definition), &view, &ignored) &&
               !may_be_captured(statement, &view);
    size_t as = can ? find_outside_brackets(&view, 0, view.count, "as") : 0;
    if (can && as + 1 < view.count) {
        size_t open = find_outside_brackets(&view, 0, as, "(");
        uint32_t columns = view.items[open].start;
        uint32_t query = view.items[as].end;
        text_add(&sql, "(FROM (%.*s) AS sightline_view %.*s)",
                 (int)(view.items[view.count - 1].end - query), definition + query,
                 (int)(view.items[as].start - columns), definition + columns);
    }
    can = sql.bytes && !sql.failed && has_same_columns(worker, sql.bytes, name);
    if (can && table_lacks_alias(statement, token, token)) {
        text_add(&sql, " AS ");
        text_add_name(&sql, name);
    }
    char *subquery = can ? text_take(&sql) : NULL;
    text_free(&sql);
    tokens_free(&view);
    free(definition);
    free(name);
    return subquery;
}

bool spatial_views_open(struct session *session, struct db_worker *worker, const char *sql,
                        struct rewritten *opened)
{
    static const char *const not_alone[] = {".", "(", ":", NULL};
    struct tokens tokens;
    struct error ignored;
    *opened = (struct rewritten){0};
    if (tokens_read(sql, strlen(sql), &tokens, &ignored))
        return false;
    bool *table_starts = may_run_query(&tokens) ? find_table_starts(&tokens) : NULL;
    size_t copied = 0;
    for (size_t i = 0; table_starts && i < tokens.count; i++) {
        bool is_view = table_starts[i] && !token_is_any(&tokens, i + 1, not_alone) &&
                       shape_store_names_view(session->shared->shapes, &tokens, i);
        char *subquery = is_view ? subquery_for(worker, &tokens, i) : NULL;
        if (!subquery)
            continue;
        rewritten_add(opened, sql + copied, tokens.items[i].start - copied, copied, NULL);
        rewritten_add(opened, subquery, strlen(subquery), tokens.items[i].start, "");
        copied = tokens.items[i].end;
        free(subquery);
    }
    free(table_starts);
    tokens_free(&tokens);
    if (copied > 0)
        rewritten_add(opened, sql + copied, strlen(sql + copied), copied, NULL);
    if (copied > 0 && !rewritten_check(opened, 0, &ignored))
        return true;
    rewritten_free(opened);
    return false;
}
