#include "sql/parser.h"

#include "base/text.h"
#include "sql/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTION_VALUES = 4096,
};

bool parser_take(struct parser *parser, const char *words)
{
    size_t at = parser->at;
    while (*words) {
        char word[24];
        size_t length = strcspn(words, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, words);
        if (!token_is(parser->tokens, at++, word))
            return false;
        words += length + (words[length] == ' ');
    }
    parser->at = at;
    return true;
}

static struct token next(const struct parser *parser)
{
    return parser->tokens->items[parser->at];
}

enum status parser_expected(struct parser *parser, const char *wanted)
{
    struct token token = next(parser);
    struct error *error = parser->error;
    /* A string is not shown, since it may be a password. */
    if (token.kind == TOKEN_END)
        error_format(error, STATUS_SQL, "expected %s, and the statement ends", wanted);
    else if (token.kind == TOKEN_UNCLOSED)
        error_format(error, STATUS_SQL, "this quote or comment is never closed");
    else if (token.kind == TOKEN_STRING)
        error_format(error, STATUS_SQL, "expected %s, and found a string", wanted);
    else
        error_format(error, STATUS_SQL, "expected %s, and found %.*s", wanted,
                     (int)(token.end - token.start), parser->tokens->text + token.start);
    error->position = token.start;
    error_hint(error, "%s", parser->usage);
    return STATUS_SQL;
}

enum status parser_read_string(struct parser *parser, const char *wanted, char **value)
{
    struct token token = next(parser);
    const char *text = parser->tokens->text + token.start;
    if (token.kind != TOKEN_STRING)
        return parser_expected(parser, wanted);
    if (text[0] == '$') {
        size_t tag = strcspn(text + 1, "$") + strlen("$$");
        *value = strndup(text + tag, token.end - token.start - 2 * tag);
    } else {
        *value = token_string(parser->tokens, parser->at);
    }
    if (!*value) {
        error_format(parser->error, STATUS_SQL, "write this string in one pair of plain quotes");
        parser->error->position = token.start;
        return STATUS_SQL;
    }
    parser->at++;
    return STATUS_OK;
}

/* The tokenizer gives a sign, and a point that comes first, as tokens of their own. */
static enum status read_number(struct parser *parser, struct text *value)
{
    if (parser_take(parser, "-"))
        text_add(value, "-");
    else
        parser_take(parser, "+");
    if (parser_take(parser, "."))
        text_add(value, "0.");
    struct token token = next(parser);
    if (token.kind != TOKEN_NUMBER)
        return parser_expected(parser, "a string, a number, true, false or an INTERVAL");
    for (size_t i = token.start; i < token.end; i++)
        if (parser->tokens->text[i] != '_')
            text_add_bytes(value, parser->tokens->text + i, 1);
    parser->at++;
    return STATUS_OK;
}

static void read_word(struct parser *parser, struct text *value)
{
    struct token token = next(parser);
    text_add_bytes(value, parser->tokens->text + token.start, token.end - token.start);
    parser->at++;
}

static enum status read_literal(struct parser *parser, struct text *value)
{
    if (next(parser).kind != TOKEN_STRING)
        return read_number(parser, value);
    char *string = NULL;
    enum status status = parser_read_string(parser, "a string", &string);
    if (!status)
        text_add(value, "%s", string);
    free(string);
    return status;
}

enum status parser_read_value(struct parser *parser, char **value)
{
    if (next(parser).kind == TOKEN_QUOTED_NAME) {
        *value = token_name(parser->tokens, parser->at++);
        return *value ? STATUS_OK : error_no_memory(parser->error);
    }
    struct text text = {0};
    enum status status = STATUS_OK;
    bool is_interval = parser_take(parser, "interval");
    if (!is_interval && token_is(parser->tokens, parser->at, "timestamp") &&
        parser->tokens->items[parser->at + 1].kind == TOKEN_STRING)
        parser->at++;
    if (!is_interval && next(parser).kind == TOKEN_WORD &&
        !token_is(parser->tokens, parser->at, "null"))
        read_word(parser, &text);
    else
        status = read_literal(parser, &text);
    if (!status && is_interval && next(parser).kind == TOKEN_WORD) {
        text_add(&text, " ");
        read_word(parser, &text);
    }
    if (!status) {
        *value = text_take(&text);
        status = *value ? STATUS_OK : error_no_memory(parser->error);
    }
    text_free(&text);
    return status;
}

static enum status add_value(struct parser *parser, const char *name, struct option_list *options)
{
    if (options->names.count == MAX_OPTION_VALUES)
        return error_set(parser->error, STATUS_LIMIT, "WITH may have at most %d values",
                         MAX_OPTION_VALUES);
    char *value = NULL;
    enum status status = parser_read_value(parser, &value);
    if (!status &&
        (!text_list_take(&options->values, value) || !text_list_add(&options->names, name)))
        status = error_no_memory(parser->error);
    return status;
}

static enum status add_values(struct parser *parser, const char *name, struct option_list *options)
{
    const char *closing = NULL;
    if (parser_take(parser, "["))
        closing = "]";
    else if (parser_take(parser, "("))
        closing = ")";
    enum status status = add_value(parser, name, options);
    while (!status && closing && parser_take(parser, ",") &&
           !token_is(parser->tokens, parser->at, closing))
        status = add_value(parser, name, options);
    if (!status && closing && !parser_take(parser, closing))
        status = parser_expected(parser, "a comma or the end of the list");
    return status;
}

static enum status read_option(struct parser *parser, struct option_list *options)
{
    char *name = token_name(parser->tokens, parser->at);
    if (!name)
        return parser_expected(parser, "the name of an option");
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    enum status status = STATUS_OK;
    if (option_list_get(options, name)) {
        status = error_set(parser->error, STATUS_SQL, "%s is given twice", name);
        parser->error->position = next(parser).start;
    } else {
        parser->at++;
        bool assigned =
            parser_take(parser, "=") || parser_take(parser, ":=") || parser_take(parser, "=>");
        status = assigned ? add_values(parser, name, options) : parser_expected(parser, "=");
    }
    free(name);
    return status;
}

enum status parser_read_options(struct parser *parser, struct option_list *options)
{
    if (!parser_take(parser, "("))
        return parser_expected(parser, "options in parentheses");
    enum status status = read_option(parser, options);
    while (!status && parser_take(parser, ",") && !token_is(parser->tokens, parser->at, ")"))
        status = read_option(parser, options);
    if (!status && !parser_take(parser, ")"))
        status = parser_expected(parser, "a comma or a closing parenthesis");
    return status;
}
