#include "sql/spatial/functions.h"
#include "sql/spatial/parts.h"

#include <stdlib.h>

enum {
    MAX_JOINS = 16,  /* indexed in one statement, since each costs a few more bindings */
    MAX_BLOCKS = 64, /* with a spatial function that are looked at for one of them */
};

/* Where a WITH clause can go, or NO_TOKEN. */
static size_t find_start(const struct tokens *tokens)
{
    static const char *const prefixes[] = {"explain", "analyze", "analyse", "summarize", NULL};
    static const char *const starts[] = {"select", "from",   "with",  "(", "insert",
                                         "update", "delete", "merge", NULL};
    static const char *const before_kind[] = {"or", "replace", "temp", "temporary", NULL};
    size_t at = 0;
    while (token_is_any(tokens, at, prefixes))
        at++;
    if (at > 0 && token_is(tokens, at, "(") && !token_is_any(tokens, at + 1, starts))
        at = tokens->items[at].partner + 1;
    if (token_is_any(tokens, at, starts))
        return at;
    if (token_is(tokens, at, "copy"))
        return token_is(tokens, at + 1, "(") ? at + 2 : NO_TOKEN;
    if (!token_is(tokens, at++, "create"))
        return NO_TOKEN;
    while (token_is_any(tokens, at, before_kind))
        at++;
    size_t as = find_outside_brackets(tokens, at, tokens->count, "as");
    return token_is(tokens, at, "table") && as < tokens->count ? as + 1 : NO_TOKEN;
}

bool may_run_query(const struct tokens *tokens)
{
    return find_start(tokens) != NO_TOKEN;
}

static void survey(struct rewriting *rewriting)
{
    const struct tokens *tokens = rewriting->tokens;
    size_t opener = NO_TOKEN;
    for (size_t at = 0; at < tokens->count; at++) {
        if (opener != NO_TOKEN && tokens->items[opener].partner == at)
            opener = rewriting->openers[opener];
        rewriting->openers[at] = opener;
        opener = tokens->items[at].partner ? at : opener;
        rewriting->ordinal += token_is(tokens, at, SEARCH_FUNCTION);
    }
}

static bool has_test(const struct rewriting *rewriting, size_t from_word)
{
    struct range level = level_of(rewriting, from_word);
    const struct tokens part = {rewriting->tokens->text, rewriting->tokens->items + level.first,
                                level.end - level.first};
    return may_have_spatial_join(&part);
}

static bool index_first(struct rewriting *rewriting, struct rewritten *result)
{
    const struct tokens *tokens = rewriting->tokens;
    bool *table_starts = find_table_starts(tokens);
    rewriting->openers = draft_alloc(&rewriting->draft, tokens->count, sizeof(size_t));
    bool can = table_starts && rewriting->openers;
    if (can)
        survey(rewriting);
    bool done = false;
    for (size_t at = rewriting->start, tried = 0;
         can && !done && at < tokens->count && tried < MAX_BLOCKS; at++) {
        struct block block;
        if (!table_starts[at + 1] || !token_is(tokens, at, "from") || !has_test(rewriting, at))
            continue;
        tried++;
        done = block_read(rewriting, at, &block) && block_index(rewriting, &block, result);
    }
    free(table_starts);
    return done;
}

static bool index_one(const struct spatial_host *host, struct rewritten *statement)
{
    struct error ignored;
    struct tokens tokens;
    if (tokens_read(statement->sql, statement->length, &tokens, &ignored))
        return false;
    struct rewriting rewriting = {
        .draft = {.tokens = &tokens, .arena = arena_create(), .error = &ignored},
        .tokens = &tokens,
        .host = host,
        .start = find_start(&tokens),
        .ordinal = 1};
    struct rewritten result = {0};
    bool done = rewriting.draft.arena && rewriting.start != NO_TOKEN &&
                may_have_spatial_join(&tokens) && index_first(&rewriting, &result) &&
                rewritten_follow(&result, statement);
    if (rewriting.draft.arena)
        arena_free(rewriting.draft.arena);
    tokens_free(&tokens);
    if (done)
        *statement = result;
    else
        rewritten_free(&result);
    return done;
}

bool index_spatial_joins(const struct spatial_host *host, struct rewritten *statement)
{
    size_t count = 0;
    while (count < MAX_JOINS && index_one(host, statement))
        count++;
    return count > 0;
}
