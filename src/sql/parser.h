/* A place in a statement's tokens, for the parsers of our own statements. */
#pragma once

#include "db/options.h"
#include "sql/tokenizer.h"

struct parser {
    const struct tokens *tokens;
    size_t at;
    const char *usage; /* the hint for a syntax error */
    struct error *error;
};

/* Moves past the words, which single spaces part, if they all come next. */
bool parser_take(struct parser *parser, const char *words);

/* A syntax error at the next token. `wanted` is as in "a name". */
enum status parser_expected(struct parser *parser, const char *wanted);

/* The value of the string that comes next, for the caller to free. */
enum status parser_read_string(struct parser *parser, const char *wanted, char **value);

/* A string, a number, a word or an INTERVAL literal, as text for the caller to free. */
enum status parser_read_value(struct parser *parser, char **value);

/* (name = value, ...), where a value may also be a list. Names are made lower case. */
enum status parser_read_options(struct parser *parser, struct option_list *options);
