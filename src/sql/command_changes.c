#include "sql/command_changes.h"

#include <ctype.h>
#include <stdlib.h>

/* Each gets an empty value. */
static enum status read_option_names(struct parser *parser, struct option_list *options)
{
    if (!parser_take(parser, "("))
        return parser_expected(parser, "the names of options in parentheses");
    do {
        char *name = token_name(parser->tokens, parser->at);
        if (!name)
            return parser_expected(parser, "the name of an option");
        parser->at++;
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (!text_list_take(&options->names, name) || !text_list_add(&options->values, ""))
            return error_no_memory(parser->error);
    } while (parser_take(parser, ","));
    return parser_take(parser, ")") ? STATUS_OK
                                    : parser_expected(parser, "a comma or a closing parenthesis");
}

enum status parse_redefinition(struct parser *parser, struct command *command)
{
    bool is_source = command->noun == NOUN_SOURCE;
    if (!is_source && command->noun != NOUN_VIEW && command->noun != NOUN_SKETCH)
        return STATUS_OK;
    if (parser_take(parser, "reset")) {
        command->verb = COMMAND_RESET;
        return read_option_names(parser, &command->options);
    }
    if (is_source && parser_take(parser, "reload")) {
        command->verb = COMMAND_RELOAD;
        return STATUS_OK;
    }
    enum status status = STATUS_OK;
    if (is_source && parser_take(parser, "from")) {
        command->verb = COMMAND_SET;
        status = token_is(parser->tokens, parser->at, "(")
                     ? command_read_enclosed(parser, "a query", &command->query)
                     : parser_read_string(parser, "a path or URL in quotes", &command->url);
    }
    if (status || !parser_take(parser, "set"))
        return status;
    command->verb = COMMAND_SET;
    return parser_read_options(parser, &command->options);
}

static enum status read_text_and_options(struct parser *parser, const char *wanted,
                                         struct command *command)
{
    enum status status = parser_read_string(parser, wanted, &command->url);
    return status || !parser_take(parser, "with") ? status
                                                  : parser_read_options(parser, &command->options);
}

enum status parse_backup(struct parser *parser, struct command *command)
{
    command->verb = COMMAND_BACKUP;
    parser->usage = "BACKUP TO 'path' [WITH (overwrite = true)]";
    return parser_take(parser, "to") ? read_text_and_options(parser, "a path in quotes", command)
                                     : parser_expected(parser, "TO");
}

enum status parse_deploy(struct parser *parser, struct command *command)
{
    command->verb = COMMAND_DEPLOY;
    parser->usage = "DEPLOY $$ statements $$ [WITH (dry_run = true, lose_history = true)]";
    return read_text_and_options(parser, "the statements, as one string", command);
}
