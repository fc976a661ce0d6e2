#include "sql/write_target.h"

#include "base/array.h"
#include "sql/parser.h"

/* Longer openings come before those that start them. */
static const struct opening {
    const char *words;
    enum write_kind kind;
    const char *verb;
} openings[] = {
    {"insert into", WRITE_INSERT, "INSERT"},
    {"insert or replace into", WRITE_ROWS, "INSERT OR REPLACE"},
    {"insert or ignore into", WRITE_ROWS, "INSERT OR IGNORE"},
    {"copy", WRITE_INSERT, "COPY"},
    {"update", WRITE_ROWS, "UPDATE"},
    {"delete from", WRITE_ROWS, "DELETE"},
    {"truncate table", WRITE_ROWS, "TRUNCATE"},
    {"truncate", WRITE_ROWS, "TRUNCATE"},
    {"merge into", WRITE_ROWS, "MERGE"},
    {"alter table", WRITE_ALTER, "ALTER TABLE"},
    {"alter view", WRITE_ALTER, "ALTER VIEW"},
    {"drop table", WRITE_DROP, "DROP TABLE"},
    {"drop view", WRITE_DROP, "DROP VIEW"},
    {"drop macro table", WRITE_DROP, "DROP MACRO"},
    {"drop macro", WRITE_DROP, "DROP MACRO"},
    {"drop function", WRITE_DROP, "DROP FUNCTION"},
    {"drop schema", WRITE_SCHEMA, "DROP SCHEMA"},
    {"detach database", WRITE_DETACH, "DETACH"},
    {"detach", WRITE_DETACH, "DETACH"},
    {"use", WRITE_SCHEMA, "USE"},
    {"create or replace schema", WRITE_SCHEMA, "CREATE OR REPLACE"},
    {"create or replace table", WRITE_ALTER, "CREATE OR REPLACE"},
    {"create or replace view", WRITE_ALTER, "CREATE OR REPLACE"},
    {"create or replace recursive view", WRITE_ALTER, "CREATE OR REPLACE"},
    {"create or replace macro", WRITE_ALTER, "CREATE OR REPLACE"},
    {"create or replace function", WRITE_ALTER, "CREATE OR REPLACE"},
    {"create table", WRITE_CREATE, "CREATE TABLE"},
    {"create view", WRITE_CREATE, "CREATE VIEW"},
    {"create index", WRITE_CREATE, "CREATE INDEX"},
    {"create unique index", WRITE_CREATE, "CREATE INDEX"},
};

size_t find_top_level(const struct tokens *tokens, size_t index, const char *const *words)
{
    for (; index < tokens->count && !token_is_any(tokens, index, words); index++)
        if (tokens->items[index].partner)
            index = tokens->items[index].partner;
    return index < tokens->count ? index : tokens->count;
}

static bool skip_prefix(struct parser *parser)
{
    static const char *const as[] = {"as", NULL};
    if (parser_take(parser, "prepare")) {
        parser->at = find_top_level(parser->tokens, parser->at, as);
        parser_take(parser, "as");
        return true;
    }
    if (!parser_take(parser, "explain"))
        return false;
    if (!parser_take(parser, "analyze") && !parser_take(parser, "analyse") &&
        parser->tokens->items[parser->at].partner)
        parser->at = parser->tokens->items[parser->at].partner + 1;
    return true;
}

/* The statement proper starts after the first parenthesis that ends a definition and has no comma
 * after it. Those of a list of columns, or of USING KEY, are followed by AS or USING. */
static void skip_common_tables(struct parser *parser)
{
    static const char *const goes_on[] = {",", "as", "using", NULL};
    const struct tokens *tokens = parser->tokens;
    if (!parser_take(parser, "with"))
        return;
    while (parser->at < tokens->count) {
        size_t closing = tokens->items[parser->at].partner;
        parser->at = closing ? closing + 1 : parser->at + 1;
        if (closing && !token_is_any(tokens, parser->at, goes_on))
            return;
    }
}

static bool copies_in(const struct tokens *tokens, size_t index)
{
    static const char *const directions[] = {"from", "to", NULL};
    return token_is(tokens, find_top_level(tokens, index, directions), "from");
}

enum status write_target_find(const struct tokens *tokens, struct write_target *target,
                              struct error *error)
{
    static const char *const on[] = {"on", NULL};
    struct parser parser = {.tokens = tokens, .error = error};
    *target = (struct write_target){.indirect = skip_prefix(&parser)};
    skip_common_tables(&parser);
    const struct opening *opening = openings;
    while (opening < openings + COUNT_OF(openings) && !parser_take(&parser, opening->words))
        opening++;
    if (opening == openings + COUNT_OF(openings))
        return STATUS_OK;
    bool copies = token_is(tokens, parser.at - 1, "copy");
    if (token_is(tokens, parser.at - 1, "index"))
        parser.at = find_top_level(tokens, parser.at, on) + 1;
    if (!parser_take(&parser, "if exists"))
        parser_take(&parser, "if not exists");
    enum status status = qualified_name_read(tokens, parser.at, &target->name, error);
    if (!status && target->name.name && (!copies || copies_in(tokens, target->name.end))) {
        target->kind = opening->kind;
        target->verb = opening->verb;
    }
    return status;
}
