/* The statements that are not commands, by their first words. Any other needs admin. */
#include "stream/access/walk.h"

#include "base/array.h"
#include "sql/parser.h"
#include "sql/write_target.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_PREFIXES = 8, /* EXPLAIN, PREPARE and WITH before a statement */
};

/* What follows the first words. */
enum shape {
    SHAPE_QUERY,
    SHAPE_NO_SQL, /* nothing that is run */
    SHAPE_SHOW,   /* a query, or a table's name */
    SHAPE_WRITE,  /* a table whose rows change */
    SHAPE_DELETE, /* the same, which may be sightline.rejected */
    SHAPE_TABLE,  /* a new table or sequence */
    SHAPE_VIEW,
    SHAPE_MACRO,
    SHAPE_INDEX,
    SHAPE_ALTER,
    SHAPE_DROP,
    SHAPE_DROP_MACRO,
    SHAPE_CONCEPT,
};

/* Longer openings come before those that start them. CREATE stands for CREATE OR REPLACE too. */
static const struct opening {
    const char *words;
    enum role role;
    enum shape shape;
} openings[] = {
    {"select", ROLE_READER, SHAPE_QUERY},
    {"from", ROLE_READER, SHAPE_QUERY},
    {"values", ROLE_READER, SHAPE_QUERY},
    {"table", ROLE_READER, SHAPE_QUERY},
    {"(", ROLE_READER, SHAPE_QUERY},
    {"pivot", ROLE_READER, SHAPE_QUERY},
    {"unpivot", ROLE_READER, SHAPE_QUERY},
    {"pivot_wider", ROLE_READER, SHAPE_QUERY},
    {"pivot_longer", ROLE_READER, SHAPE_QUERY},
    {"summarize", ROLE_READER, SHAPE_QUERY},
    {"describe", ROLE_READER, SHAPE_QUERY},
    {"desc", ROLE_READER, SHAPE_QUERY},
    {"execute", ROLE_READER, SHAPE_QUERY},
    {"deallocate", ROLE_READER, SHAPE_NO_SQL},
    {"show create macro", ROLE_READER, SHAPE_NO_SQL},
    {"show", ROLE_READER, SHAPE_SHOW},
    {"insert into", ROLE_WRITER, SHAPE_WRITE},
    {"insert or replace into", ROLE_WRITER, SHAPE_WRITE},
    {"insert or ignore into", ROLE_WRITER, SHAPE_WRITE},
    {"update", ROLE_WRITER, SHAPE_WRITE},
    {"merge into", ROLE_WRITER, SHAPE_WRITE},
    {"delete from", ROLE_WRITER, SHAPE_DELETE},
    {"truncate table", ROLE_WRITER, SHAPE_DELETE},
    {"truncate", ROLE_WRITER, SHAPE_DELETE},
    {"create table", ROLE_WRITER, SHAPE_TABLE},
    {"create sequence", ROLE_WRITER, SHAPE_TABLE},
    {"create view", ROLE_WRITER, SHAPE_VIEW},
    {"create recursive view", ROLE_WRITER, SHAPE_VIEW},
    {"create macro", ROLE_WRITER, SHAPE_MACRO},
    {"create function", ROLE_WRITER, SHAPE_MACRO},
    {"create index", ROLE_WRITER, SHAPE_INDEX},
    {"create unique index", ROLE_WRITER, SHAPE_INDEX},
    {"alter table", ROLE_WRITER, SHAPE_ALTER},
    {"alter view", ROLE_WRITER, SHAPE_ALTER},
    {"drop table", ROLE_WRITER, SHAPE_DROP},
    {"drop view", ROLE_WRITER, SHAPE_DROP},
    {"drop index", ROLE_WRITER, SHAPE_DROP},
    {"drop sequence", ROLE_WRITER, SHAPE_DROP},
    {"drop macro table", ROLE_WRITER, SHAPE_DROP_MACRO},
    {"drop macro", ROLE_WRITER, SHAPE_DROP_MACRO},
    {"drop function", ROLE_WRITER, SHAPE_DROP_MACRO},
    {"create zone", ROLE_WRITER, SHAPE_NO_SQL},
    {"drop zone", ROLE_WRITER, SHAPE_NO_SQL},
    {"create calibration", ROLE_WRITER, SHAPE_NO_SQL},
    {"drop calibration", ROLE_WRITER, SHAPE_NO_SQL},
    {"create concept", ROLE_WRITER, SHAPE_CONCEPT},
    {"alter concept", ROLE_WRITER, SHAPE_NO_SQL},
    {"drop concept", ROLE_WRITER, SHAPE_NO_SQL},
};

/* The user's macros matter to the rewriter only where they are called, and it is slow to ask. */
static bool calls_a_macro(const struct walk *walk)
{
    struct chain chain;
    for (size_t i = 0; i < walk->tokens->count; i++)
        if (token_is(walk->tokens, i + 1, "(") && chain_read(walk->tokens, i, &chain) &&
            atlas_find(walk->atlas, name_key(USE_CALL, chain_part(&chain, 0)).text))
            return true;
    return false;
}

static bool start_alike(const struct tokens *one, const struct tokens *other, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct token a = one->items[i];
        struct token b = i < other->count ? other->items[i] : (struct token){0};
        if (a.end - a.start != b.end - b.start ||
            memcmp(one->text + a.start, other->text + b.start, a.end - a.start) != 0)
            return false;
    }
    return true;
}

enum status walk_rewritten(const struct walk *walk, size_t head)
{
    struct catalog_view catalog = walk->catalog;
    catalog.session = NULL; /* or it would read the photo of embed() */
    catalog.db = calls_a_macro(walk) ? catalog.db : NULL;
    struct rewritten rewritten = {0};
    struct tokens tokens = {0};
    struct walk plain = *walk;
    plain.tokens = &tokens;
    plain.rewritten = &rewritten;
    enum status status = rewrite_with(walk->tokens, catalog, &rewritten, walk->error);
    if (status && walk->error->position >= 0)
        walk->error->position = walk->offset < 0 ? -1 : walk->error->position + walk->offset;
    if (!status)
        status = tokens_read(rewritten.sql, rewritten.length, &tokens, walk->error);
    if (!status)
        status = check_spelling(&plain);
    if (!status)
        walk_tokens(&plain, start_alike(walk->tokens, &tokens, head) ? head : 0);
    tokens_free(&tokens);
    rewritten_free(&rewritten);
    return status;
}

/* False if what follows is no table's name. */
static bool take_name(struct parser *parser, struct chain *chain)
{
    if (!parser_take(parser, "if exists"))
        parser_take(parser, "if not exists");
    if (token_is(parser->tokens, parser->at, "only") ||
        !chain_read(parser->tokens, parser->at, chain))
        return false;
    parser->at = chain->end;
    return true;
}

/* EXPLAIN (FORMAT json) and EXPLAIN (SELECT ...) start alike. */
static void skip_explain_options(struct parser *parser)
{
    static const char *const after_query[] = {"union", "intersect", "except", "order",
                                              "limit", "offset",    "fetch",  NULL};
    const struct tokens *tokens = parser->tokens;
    size_t after = tokens->items[parser->at].partner + 1;
    if (!parser_take(parser, "analyze") && !parser_take(parser, "analyse") &&
        token_is(tokens, parser->at, "(") && after < tokens->count &&
        !token_is_any(tokens, after, after_query))
        parser->at = after;
}

/* The parentheses of a list of columns, or of USING KEY, are followed by AS or USING. */
static void skip_common_tables(struct parser *parser)
{
    static const char *const goes_on[] = {",", "as", "using", NULL};
    while (parser->at < parser->tokens->count) {
        size_t closing = parser->tokens->items[parser->at].partner;
        parser->at = closing ? closing + 1 : parser->at + 1;
        if (closing && !token_is_any(parser->tokens, parser->at, goes_on))
            return;
    }
}

/* Whether it passed any, which may hold SQL. */
static bool skip_prefixes(struct parser *parser)
{
    for (int i = 0; i < MAX_PREFIXES; i++)
        if (parser_take(parser, "explain"))
            skip_explain_options(parser);
        else if (i == 0 && token_is(parser->tokens, 2, "as") && parser_take(parser, "prepare"))
            parser->at += 2;
        else if (parser_take(parser, "with"))
            skip_common_tables(parser);
    return parser->at > 0;
}

static const struct opening *take_opening(struct parser *parser)
{
    static const char create[] = "create ";
    size_t first = parser->at;
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        const char *words = openings[i].words;
        parser->at = first;
        if (strncmp(words, create, strlen(create)) == 0 && parser_take(parser, "create or replace"))
            words += strlen(create);
        if (parser_take(parser, words))
            return &openings[i];
    }
    parser->at = first;
    return NULL;
}

void need_role_for_statement(const struct walk *walk, enum role role, size_t first)
{
    static const char *const with_nouns[] = {
        "create", "drop",      "alter",  "show",  "import",       "export",  "or", "replace",
        "temp",   "temporary", "unique", "force", "materialized", "refresh", NULL};
    const struct tokens *tokens = walk->tokens;
    char words[64] = "";
    size_t length = 0;
    for (size_t i = first; i < tokens->count && tokens->items[i].kind == TOKEN_WORD; i++) {
        struct token token = tokens->items[i];
        if (length + (token.end - token.start) + 2 > sizeof words)
            break;
        if (length)
            words[length++] = ' ';
        for (size_t at = token.start; at < token.end; at++)
            words[length++] = (char)toupper((unsigned char)tokens->text[at]);
        if (!token_is_any(tokens, i, with_nouns))
            break;
    }
    needs_role(walk->needs, role, walk_position(walk, first), "%s",
               length ? words : "this statement");
}

static enum status read_show(const struct walk *walk, struct parser *parser, size_t first)
{
    static const char *const listings[] = {"tables", "databases",    "schemas",
                                           "zones",  "calibrations", "concepts",
                                           "models", "library",      NULL};
    const struct tokens *tokens = walk->tokens;
    struct chain name;
    bool is_one_word = parser->at + 1 == tokens->count && chain_read(tokens, parser->at, &name);
    /* Within another statement, DuckDB would take a listing's name for a table's. */
    bool is_alone = first == 0 && walk->offset == 0;
    if (is_alone &&
        (is_one_word ? token_is_any(tokens, parser->at, listings)
                     : parser_take(parser, "tables from") && parser->at + 1 == tokens->count))
        return STATUS_OK;
    bool is_table = is_one_word && atlas_find(walk->atlas, name.parts[0].text);
    if (is_one_word && (token_is(tokens, name.first, "tokens") ||
                        !(is_table || token_is(tokens, name.first, "all"))))
        need_role_for_statement(walk, ROLE_ADMIN, first);
    return walk_rewritten(walk, 0);
}

/* A foreign key tells which rows the other table has, and keeps them from being deleted. */
static void read_other_tables(const struct walk *walk, size_t first)
{
    const struct tokens *tokens = walk->tokens;
    struct chain other;
    for (size_t i = first; i < tokens->count; i++) {
        bool renames = token_is(tokens, i, "to") && token_is(tokens, i - 1, "rename");
        if ((renames || token_is(tokens, i, "references")) && chain_read(tokens, i + 1, &other))
            walk_change(walk, &other, USE_READ);
    }
}

static bool is_made_by_query(const struct parser *parser)
{
    static const char *const as[] = {"as", NULL};
    return find_top_level(parser->tokens, parser->at, as) < parser->tokens->count;
}

static void read_target(struct walk *walk, const struct parser *parser, enum shape shape,
                        const struct chain *name)
{
    bool is_rejected = strcmp(chain_part(name, 1), "sightline") == 0 &&
                       strcmp(chain_part(name, 0), "rejected") == 0;
    if (shape == SHAPE_DELETE && is_rejected)
        walk_table(walk, name);
    else if (shape == SHAPE_WRITE || shape == SHAPE_DELETE)
        walk_write(walk, name);
    else
        walk_change(walk, name,
                    shape == SHAPE_MACRO || shape == SHAPE_DROP_MACRO ? USE_CALL : USE_READ);
    if (shape == SHAPE_TABLE || shape == SHAPE_ALTER)
        read_other_tables(walk, parser->at);
    if ((shape == SHAPE_DROP || shape == SHAPE_DROP_MACRO) && parser->at < parser->tokens->count &&
        !token_is(parser->tokens, parser->at, "restrict"))
        needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, parser->at),
                   "dropping more than one thing");
    walk->defines_macro = shape == SHAPE_MACRO;
    walk->needs->is_stored |= shape == SHAPE_VIEW || shape == SHAPE_MACRO || shape == SHAPE_ALTER ||
                              shape == SHAPE_INDEX ||
                              (shape == SHAPE_TABLE && !is_made_by_query(parser));
}

/* A concept's condition runs in everyone's queries. */
static enum status read_concept(const struct walk *walk, size_t first)
{
    static const char *const where[] = {"where", NULL};
    size_t head = find_top_level(walk->tokens, first, where);
    walk->needs->is_stored = true;
    return head < walk->tokens->count ? walk_rewritten(walk, head) : STATUS_OK;
}

enum status walk_statement(const struct walk *outer)
{
    static const char *const on[] = {"on", NULL};
    struct walk walk = *outer;
    struct parser parser = {.tokens = walk.tokens, .error = walk.error};
    bool has_prefix = skip_prefixes(&parser);
    size_t first = parser.at;
    const struct opening *opening = take_opening(&parser);
    walk_unwritten_calls(&walk);
    need_role_for_statement(&walk, opening ? opening->role : ROLE_ADMIN, first);
    walk.is_query = opening && opening->shape == SHAPE_QUERY;
    if (!opening || (opening->shape == SHAPE_NO_SQL && !has_prefix))
        return STATUS_OK;
    if (opening->shape == SHAPE_QUERY || opening->shape == SHAPE_NO_SQL)
        return walk_rewritten(&walk, 0);
    if (opening->shape == SHAPE_SHOW)
        return read_show(&walk, &parser, first);
    if (opening->shape == SHAPE_CONCEPT && !has_prefix)
        return read_concept(&walk, parser.at);
    if (opening->shape == SHAPE_INDEX) {
        parser.at = find_top_level(walk.tokens, parser.at, on);
        parser_take(&parser, "on");
    }
    struct chain name;
    if (!take_name(&parser, &name))
        return parser_expected(&parser, "a name");
    read_target(&walk, &parser, opening->shape, &name);
    return walk_rewritten(&walk, has_prefix ? 0 : parser.at);
}
