#include "stream/access/walk.h"

#include "base/redact.h"
#include "sql/secrets.h"

#include <stdlib.h>
#include <string.h>

/* The state inside one pair of brackets. */
struct level {
    bool in_from;      /* a comma starts a table */
    bool table_next;   /* the next token may start one */
    bool from_is_word; /* as in extract(year FROM ts) */
    bool using_table;  /* as in DELETE ... USING and MERGE ... USING */
};

static const char *const opening[] = {"(", "[", "{", NULL};
static const char *const changing[] = {"delete", "merge", NULL};
static const char *const closing[] = {")", "]", "}", NULL};

ptrdiff_t walk_position(const struct walk *walk, size_t token)
{
    if (walk->offset < 0)
        return -1;
    struct error mapped;
    error_format(&mapped, STATUS_DENIED, "%s", "");
    mapped.position = walk->tokens->items[token].start;
    if (walk->rewritten)
        rewritten_map_error(walk->rewritten, &mapped);
    return mapped.position < 0 ? -1 : mapped.position + walk->offset;
}

static bool is_distinct_from(const struct tokens *tokens, size_t from)
{
    return token_is(tokens, from - 1, "distinct") &&
           (token_is(tokens, from - 2, "is") ||
            (token_is(tokens, from - 2, "not") && token_is(tokens, from - 3, "is")));
}

/* These words are reserved, so they are names only after AS, a dot or a parameter's dollar. UNION
 * is not among them, since it is also a type. */
static bool ends_from(const struct tokens *tokens, size_t i)
{
    static const char *const clauses[] = {"select", "where",     "having", "qualify",
                                          "window", "returning", NULL};
    static const char *const lists[] = {"group", "order", NULL};
    static const char *const before_names[] = {"as", ".", "$", NULL};
    return (token_is_any(tokens, i, clauses) ||
            (token_is_any(tokens, i, lists) && token_is(tokens, i + 1, "by"))) &&
           !token_is_any(tokens, i - 1, before_names);
}

static void read_keyword(const struct tokens *tokens, size_t i, bool is_table, struct level *level)
{
    static const char *const before_tables[] = {
        "join",  "table",   "describe",    "desc",         "show", "summarize",
        "pivot", "unpivot", "pivot_wider", "pivot_longer", NULL};
    static const char *const prefixes[] = {"lateral", "only", NULL};
    static const char *const queries[] = {"with", "values", "pivot", "unpivot", NULL};
    if (token_is(tokens, i - 1, "(") && token_is_any(tokens, i, queries))
        level->in_from = level->from_is_word = false;
    if (token_is(tokens, i, "from")) {
        if (!level->from_is_word && !is_distinct_from(tokens, i))
            level->in_from = level->table_next = true;
    } else if (token_is(tokens, i, "using") && level->using_table) {
        level->in_from = level->table_next = true;
    } else if (token_is_any(tokens, i, before_tables) ||
               (is_table && token_is_any(tokens, i, prefixes))) {
        level->table_next = true;
    } else if (token_is_any(tokens, i, changing)) {
        level->using_table = true;
    } else if (ends_from(tokens, i)) {
        level->in_from = level->from_is_word = false;
    }
}

static struct level level_inside(const struct tokens *tokens, size_t bracket, bool is_table)
{
    static const char *const functions[] = {"extract", "trim", "substring", "overlay", NULL};
    /* As in INSERT INTO trim (FROM t). */
    static const char *const before_names[] = {"into", "as", ".", NULL};
    if (is_table) /* a subquery, or a join in parentheses */
        return (struct level){.in_from = true, .table_next = true};
    return (struct level){.from_is_word = token_is_any(tokens, bracket - 1, functions) &&
                                          !token_is_any(tokens, bracket - 2, before_names)};
}

static bool is_reserved_word(const struct walk *walk, const struct chain *chain)
{
    return chain->count == 1 && walk->tokens->items[chain->first].kind == TOKEN_WORD &&
           !token_is(walk->tokens, chain->first - 1, ".") &&
           json_is_true(json_object_get(walk->atlas->keywords, chain_part(chain, 0)));
}

static void note_secrets(const struct walk *walk, const struct chain *chain)
{
    struct needs *needs = walk->needs;
    struct token token = walk->tokens->items[chain->first];
    if (token.kind != TOKEN_STRING) {
        needs->hints_at_secret |= is_secret_name(chain_part(chain, 0));
        return;
    }
    char *text = strndup(walk->tokens->text + token.start, token.end - token.start);
    needs->out_of_memory |= !text;
    needs->hints_at_secret |= text && may_be_part_of_login(text);
    if (text && has_credentials(text)) {
        needs->has_credentials = true;
        needs_role(needs, ROLE_ADMIN, walk_position(walk, chain->first),
                   "a definition that holds credentials");
    }
    free(text);
}

static void read_chain(const struct walk *walk, const struct chain *chain, bool is_table,
                       struct level *level)
{
    const struct tokens *tokens = walk->tokens;
    bool is_string = tokens->items[chain->first].kind == TOKEN_STRING;
    if (walk->needs->is_stored)
        note_secrets(walk, chain);
    if (is_table && token_is(tokens, chain->end, ":")) {
        level->table_next = true; /* as in `alias: table` */
    } else if (!is_reserved_word(walk, chain)) {
        bool is_call = token_is(tokens, chain->end, "(") && (!is_string || chain->count > 1);
        if (is_call)
            walk_call(walk, chain, is_table);
        else if (is_table)
            walk_table(walk, chain);
    }
    if (chain->count == 1 && tokens->items[chain->first].kind == TOKEN_WORD)
        read_keyword(tokens, chain->first, is_table, level);
}

/* DuckDB 1.5 refuses these in a CTE. A later one must not slip past us. */
static bool starts_nested_write(const struct tokens *tokens, size_t i)
{
    static const char *const verbs[] = {"insert", "update", "delete", "merge", "truncate", NULL};
    static const char *const before[] = {"as", "materialized", NULL};
    return token_is_any(tokens, i - 1, before) && token_is_any(tokens, i + 1, verbs) &&
           token_is_name(tokens, i + 2);
}

void walk_tokens(const struct walk *walk, size_t first)
{
    const struct tokens *tokens = walk->tokens;
    struct level levels[SQL_MAX_DEPTH + 1] = {{.using_table = token_is_any(tokens, 0, changing)}};
    levels[0].table_next = walk->is_query && token_is(tokens, 0, "(");
    size_t depth = 0;
    for (size_t i = 0; i < walk->atlas->unnamed.count; i++)
        needs_use(walk->needs, USE_CALL, walk->atlas->unnamed.items[i], -1);
    for (size_t i = first; i < tokens->count; i++) {
        struct level *level = &levels[depth];
        bool is_table = level->table_next;
        level->table_next = false;
        struct chain chain;
        if (chain_read(tokens, i, &chain)) {
            read_chain(walk, &chain, is_table, level);
            i = chain.end - 1;
        } else if (token_is_any(tokens, i, opening)) {
            if (starts_nested_write(tokens, i))
                needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, i), "a write in a query");
            levels[++depth] = level_inside(tokens, i, is_table);
        } else if (token_is_any(tokens, i, closing)) {
            depth -= depth > 0;
        } else if (token_is(tokens, i, ",")) {
            level->table_next = level->in_from;
        } else if (token_is(tokens, i, ":")) {
            level->table_next = is_table;
        }
    }
}

void walk_text(const struct walk *outer, const char *sql)
{
    static const char *const after_name[] = {"(", "as", NULL};
    struct tokens tokens = {0};
    struct error error;
    struct walk walk = *outer;
    walk.tokens = &tokens;
    walk.rewritten = NULL;
    walk.offset = -1;
    walk.error = &error;
    enum status status = tokens_read(sql, strlen(sql), &tokens, &error);
    if (!status)
        status = check_spelling(&walk);
    if (status)
        needs_role(walk.needs, ROLE_ADMIN, -1, "SQL that cannot be checked");
    size_t first = 0;
    while (token_is(&tokens, 0, "create") && first < tokens.count &&
           !token_is_any(&tokens, first, after_name))
        first++;
    walk_tokens(&walk, first);
    walk.needs->out_of_memory |= status == STATUS_NO_MEMORY;
    tokens_free(&tokens);
}
