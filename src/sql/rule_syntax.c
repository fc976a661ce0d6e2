#include "sql/rule_syntax.h"

#include "base/files.h"

#include <stdlib.h>

typedef bool part_end(const struct tokens *tokens, size_t index);

static bool is_keyword(const struct tokens *tokens, size_t index, const char *word)
{
    return token_is(tokens, index, word) && !token_is(tokens, index - 1, ".") &&
           !token_is(tokens, index - 1, "as");
}

static bool ends_condition(const struct tokens *tokens, size_t index)
{
    return is_keyword(tokens, index, "do") || is_keyword(tokens, index, "cooldown") ||
           (is_keyword(tokens, index, "with") && token_is(tokens, index + 1, "("));
}

static bool ends_length(const struct tokens *tokens, size_t index)
{
    return is_keyword(tokens, index, "per") || is_keyword(tokens, index, "when") ||
           ends_condition(tokens, index);
}

static bool ends_insert(const struct tokens *tokens, size_t index)
{
    return is_keyword(tokens, index, "returning");
}

static bool ends_rows(const struct tokens *tokens, size_t index)
{
    static const char *const after_conflict[] = {"(", "do", "on", NULL};
    return ends_insert(tokens, index) ||
           (token_is(tokens, index, "on") && token_is(tokens, index + 1, "conflict") &&
            token_is_any(tokens, index + 2, after_conflict));
}

/* Its brackets must match, since it goes inside ours. */
static enum status read_part(struct parser *parser, part_end *ends, const char *wanted,
                             struct range *part)
{
    static const char *const opening[] = {"(", "[", "{", NULL};
    static const char *const closing[] = {")", "]", "}", NULL};
    const struct tokens *tokens = parser->tokens;
    part->first = parser->at;
    for (; parser->at < tokens->count && !ends(tokens, parser->at); parser->at++) {
        struct token token = tokens->items[parser->at];
        if (token.kind == TOKEN_UNCLOSED || token_is_any(tokens, parser->at, closing))
            break;
        if (token.partner) {
            parser->at = token.partner;
        } else if (token_is_any(tokens, parser->at, opening)) {
            parser->at = tokens->count;
            return parser_expected(parser, "a closing bracket");
        }
    }
    part->end = parser->at;
    return range_is_empty(*part) ? parser_expected(parser, wanted) : STATUS_OK;
}

/* From an opening parenthesis. */
static enum status read_list(struct parser *parser, const char *wanted, struct range *list)
{
    size_t closing = parser->tokens->items[parser->at++].partner;
    if (closing == parser->at)
        return parser_expected(parser, wanted);
    *list = (struct range){parser->at, closing};
    parser->at = closing ? closing : parser->tokens->count;
    return parser_take(parser, ")") ? STATUS_OK : parser_expected(parser, "a closing parenthesis");
}

static enum status read_cooldown(struct parser *parser, struct rule_syntax *rule)
{
    enum status status = read_part(parser, ends_length, "a length of time", &rule->length);
    if (status || !parser_take(parser, "per"))
        return status;
    return token_is(parser->tokens, parser->at, "(")
               ? read_list(parser, "a key", &rule->keys)
               : parser_expected(parser, "keys in parentheses");
}

static bool opens_columns(const struct tokens *tokens, size_t index)
{
    static const char *const queries[] = {"select", "from", "with", "(", NULL};
    return token_is(tokens, index, "(") && !token_is_any(tokens, index + 1, queries) &&
           !(token_is(tokens, index + 1, "values") && token_is(tokens, index + 2, "("));
}

static enum status read_target(struct parser *parser, struct insert_syntax *insert)
{
    insert->modifier.first = parser->at;
    if (!parser_take(parser, "or replace"))
        parser_take(parser, "or ignore");
    insert->modifier.end = parser->at;
    if (!parser_take(parser, "into"))
        return parser_expected(parser, "INTO");
    enum status status =
        qualified_name_read(parser->tokens, parser->at, &insert->target, parser->error);
    if (status || !insert->target.name)
        return status ? status : parser_expected(parser, "the name of a table or source");
    parser->at = insert->target.end;
    insert->alias.first = parser->at;
    if (parser_take(parser, "as") && parser->at < parser->tokens->count)
        parser->at++;
    insert->alias.end = parser->at;
    insert->by_name = parser_take(parser, "by name");
    if (!insert->by_name)
        parser_take(parser, "by position");
    return !insert->by_name && opens_columns(parser->tokens, parser->at)
               ? read_list(parser, "a column", &insert->columns)
               : STATUS_OK;
}

static enum status refuse_here(const struct parser *parser, const char *message, const char *hint)
{
    error_format(parser->error, STATUS_SQL, "%s", message);
    error_hint(parser->error, "%s", hint);
    parser->error->position = parser->tokens->items[parser->at].start;
    return STATUS_SQL;
}

static enum status read_insert(struct parser *parser, struct insert_syntax *insert)
{
    insert->first = parser->at - 1;
    enum status status = read_target(parser, insert);
    if (!status && !(range_is_empty(insert->columns) && parser_take(parser, "default values")))
        status = read_part(parser, ends_rows, "VALUES or a query", &insert->rows);
    if (!status && token_is(parser->tokens, parser->at, "on"))
        status = read_part(parser, ends_insert, "ON CONFLICT", &insert->conflict);
    if (status || !ends_insert(parser->tokens, parser->at))
        return status;
    return refuse_here(parser, "the INSERT of a rule cannot have RETURNING",
                       "insert into a source, and put another rule on that");
}

static enum status read_clip_folder(struct parser *parser, char **url)
{
    char *folder = NULL;
    if (parser_take(parser, "into") && parser_read_string(parser, "a folder in quotes", &folder))
        return parser->error->status;
    bool is_folder = !folder || (*folder && !strstr(folder, "://"));
    *url = is_folder ? path_format(RULE_CLIP_SCHEME "%s", folder ? folder : "") : NULL;
    free(folder);
    if (is_folder)
        return *url ? STATUS_OK : error_no_memory(parser->error);
    parser->at--;
    return refuse_here(parser, "SAVE CLIP writes to a folder on this machine",
                       "give its path, or leave INTO out");
}

static enum status read_action(struct parser *parser, struct rule_syntax *rule, char **url,
                               struct option_list *options)
{
    if (parser_take(parser, "insert")) {
        rule->action = RULE_INSERT;
        return read_insert(parser, &rule->insert);
    }
    bool saves = parser_take(parser, "save clip");
    if (!saves && !parser_take(parser, "notify"))
        return parser_expected(parser, "INSERT, NOTIFY or SAVE CLIP");
    rule->action = RULE_NOTIFY;
    enum status status = saves ? read_clip_folder(parser, url)
                               : parser_read_string(parser, "a path or URL in quotes", url);
    return !status && parser_take(parser, "with") ? parser_read_options(parser, options) : status;
}

enum status rule_syntax_read(struct parser *parser, struct rule_syntax *rule, char **url,
                             struct option_list *options)
{
    enum status status = STATUS_OK;
    if (parser_take(parser, "when"))
        status = read_part(parser, ends_condition, "a condition", &rule->condition);
    if (!status && parser_take(parser, "cooldown"))
        status = read_cooldown(parser, rule);
    if (!status && parser_take(parser, "with"))
        status = parser_read_options(parser, options);
    if (!status && !parser_take(parser, "do"))
        status = parser_expected(parser, "DO");
    return status ? status : read_action(parser, rule, url, options);
}
