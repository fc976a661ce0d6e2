#include "sql/arrival_order.h"

#include "base/text.h"
#include "sql/from_clause.h"
#include "sql/tie_break.h"

#include <stdlib.h>
#include <string.h>

/* Places in the text differ after a round trip, and an unknown one is too large for jansson. */
#define TREE_OF(sql)                                                                               \
    "regexp_replace(json_serialize_sql(" sql "), '\"query_location\":\\d+', "                      \
    "'\"query_location\":0', 'g')"

/* NULL if the text would not come back from the tree with the same meaning: 1e3 comes back as a
 * DECIMAL. */
static const char faithful_tree[] = "SELECT CASE WHEN tree = " TREE_OF(
    "json_deserialize_sql(tree)") " THEN tree END"
                                  " FROM (SELECT " TREE_OF("text") " AS tree FROM argument)";

struct walk {
    struct db *db;
    json_t *pattern; /* the whole tree of tie_break_pattern */
};

/* The text that `select` gives, which reads `argument` as that table's `text`; or NULL. */
static char *ask(struct db *db, const char *select, const char *argument)
{
    struct text sql = {0};
    text_add(&sql, "WITH argument AS (SELECT ");
    text_add_string(&sql, argument);
    text_add(&sql, " AS text) %s", select);
    char *answer = NULL;
    struct error ignored;
    if (!sql.failed)
        db_select_text_aside(db, sql.bytes, &answer, &ignored);
    text_free(&sql);
    return answer;
}

static json_t *parse(struct db *db, const char *sql)
{
    char *text = ask(db, faithful_tree, sql);
    json_t *tree = text ? json_loads(text, 0, NULL) : NULL;
    free(text);
    return tree;
}

static char *print(struct db *db, const json_t *tree)
{
    char *text = json_dumps(tree, JSON_COMPACT);
    char *sql = text ? ask(db, "SELECT json_deserialize_sql(text) FROM argument", text) : NULL;
    free(text);
    return sql;
}

static json_t *query_of(const json_t *tree)
{
    return json_object_get(json_array_get(json_object_get(tree, "statements"), 0), "node");
}

/* A column without an alias is named after its expression, as the user wrote it. */
static bool keep_name(const struct walk *walk, json_t *item, json_t *original)
{
    if (*node_text(item, "alias") || node_has(item, "class", "STAR") || json_equal(item, original))
        return true;
    json_t *tree = json_pack("{s[{s{ss s{s[]} s[O] s{ss} ss}}]}", "statements", "node", "type",
                             "SELECT_NODE", "cte_map", "map", "select_list", original, "from_table",
                             "type", "EMPTY", "aggregate_handling", "STANDARD_HANDLING");
    char *sql = tree ? print(walk->db, tree) : NULL;
    bool named = sql && !json_object_set_new(item, "alias", json_string(sql + strlen("SELECT ")));
    free(sql);
    json_decref(tree);
    return named;
}

static bool visit(const struct walk *walk, json_t *tree)
{
    const json_t *items = json_object_get(tree, "select_list");
    json_t *originals = json_deep_copy(items);
    bool done = originals || !items;
    for (size_t i = 0; done && i < json_array_size(tree); i++)
        done = visit(walk, json_array_get(tree, i));
    for (void *at = json_object_iter(tree); done && at; at = json_object_iter_next(tree, at))
        done = visit(walk, json_object_iter_value(at));
    if (done && items)
        done = break_ties_of_frames(tree, query_of(walk->pattern));
    if (done && node_has(tree, "ref_type", "ASOF"))
        done = break_ties_of_asof(tree, query_of(walk->pattern));
    for (size_t i = 0; done && i < json_array_size(items); i++)
        done = keep_name(walk, json_array_get(items, i), json_array_get(originals, i));
    json_decref(originals);
    return done;
}

static char *change_query(struct db *db, const char *query)
{
    json_t *original = parse(db, query);
    json_t *tree = json_deep_copy(original);
    struct walk walk = {db, tree ? parse(db, tie_break_pattern) : NULL};
    bool changed = walk.pattern && visit(&walk, tree) && !json_equal(tree, original);
    char *sql = changed ? print(db, tree) : NULL;
    json_decref(walk.pattern);
    json_decref(tree);
    json_decref(original);
    return sql;
}

static bool is_definition(const struct tokens *tokens)
{
    static const char *const before_kind[] = {"or", "replace", "temp", "temporary", NULL};
    size_t kind = 1;
    while (token_is_any(tokens, kind, before_kind))
        kind++;
    return token_is(tokens, 0, "create") && !token_is(tokens, kind, "table");
}

/* The query that a statement is, or that it stores or copies. Empty if there is none. */
static struct range find_query(const struct tokens *tokens)
{
    static const char *const starts[] = {"select", "from", "with", NULL};
    static const char *const holders[] = {"create", "insert", NULL};
    if (token_is(tokens, 0, "copy") && tokens->items[1].partner)
        return (struct range){2, tokens->items[1].partner};
    if (token_is_any(tokens, 0, starts) || token_is(tokens, 0, "("))
        return (struct range){0, tokens->count};
    if (!token_is_any(tokens, 0, holders) || is_definition(tokens))
        return (struct range){0};
    for (size_t i = 0; i < tokens->count; i++) {
        size_t close = tokens->items[i].partner;
        if (token_is_any(tokens, i, starts) || (close && token_is_any(tokens, i + 1, starts)))
            return (struct range){i, tokens->count};
        i = close ? close : i;
    }
    return (struct range){0};
}

static bool has_streams(struct db *db)
{
    char *count =
        ask(db, "SELECT count(*)::VARCHAR FROM duckdb_schemas(), argument WHERE schema_name = text",
            "sightline_store");
    bool found = count && strcmp(count, "0") != 0;
    free(count);
    return found;
}

static char *change_statement(struct db *db, const struct tokens *tokens, struct range query)
{
    size_t start = tokens->items[query.first].start;
    size_t end = tokens->items[query.end - 1].end;
    char *original = strndup(tokens->text + start, end - start);
    char *changed = original ? change_query(db, original) : NULL;
    free(original);
    if (!changed)
        return NULL;
    struct text sql = {0};
    text_add(&sql, "%.*s %s %s", (int)start, tokens->text, changed, tokens->text + end);
    free(changed);
    return text_take(&sql);
}

bool may_have_ties(const struct tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (token_is(tokens, i, "over") || token_is(tokens, i, "asof"))
            return true;
    return false;
}

char *in_arrival_order(struct db *db, const char *sql)
{
    struct tokens tokens;
    struct error ignored;
    if (tokens_read(sql, strlen(sql), &tokens, &ignored))
        return NULL;
    struct range query = find_query(&tokens);
    char *changed =
        query.first < query.end && has_streams(db) ? change_statement(db, &tokens, query) : NULL;
    tokens_free(&tokens);
    return changed;
}
