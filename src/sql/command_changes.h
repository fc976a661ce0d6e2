/* The parsers of the statements that change a definition or look after a database. Each starts
 * after the words that command.c has taken. */
#pragma once

#include "sql/command.h"

/* After ALTER, the noun and the name. Leaves the verb alone if the rest is none of its forms. */
enum status parse_redefinition(struct parser *parser, struct command *command);

enum status parse_backup(struct parser *parser, struct command *command);
enum status parse_deploy(struct parser *parser, struct command *command);

/* From an opening parenthesis to its partner. It is command.c's. */
enum status command_read_enclosed(struct parser *parser, const char *wanted, struct span *span);
