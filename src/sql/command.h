/* The statements of continuous SQL, which DuckDB never sees. */
#pragma once

#include "db/options.h"
#include "sql/rule_syntax.h"

enum command_verb {
    COMMAND_NONE, /* the statement is DuckDB's */
    COMMAND_CREATE,
    COMMAND_DROP,
    COMMAND_ADVANCE,
    COMMAND_RESUME,
    COMMAND_ENABLE,
    COMMAND_DISABLE,
    COMMAND_SET, /* ALTER ... SET, and ALTER SOURCE ... FROM */
    COMMAND_RESET,
    COMMAND_RELOAD,
    COMMAND_BACKUP,
    COMMAND_DEPLOY,
    COMMAND_REFRESH,
    COMMAND_EMIT,
    COMMAND_WAIT,
    COMMAND_SHOW,
    COMMAND_SHOW_CREATE,
    COMMAND_SHOW_CAMERAS,
    COMMAND_DESCRIBE,
    COMMAND_EXPLAIN, /* of the query if there is one, and else of the named view */
};

enum command_noun {
    NOUN_SOURCE,
    NOUN_VIEW,
    NOUN_SINK,
    NOUN_RULE,
    NOUN_SKETCH,
    NOUN_ANY, /* in DESCRIBE name, which is DuckDB's if the name is not ours */
};

/* Bytes of the statement's text. It is empty if the part was left out. */
struct span {
    size_t start, length;
};

struct command {
    enum command_verb verb;
    enum command_noun noun;
    struct qualified_name name;
    struct qualified_name input; /* of a sink, a rule or a sketch */
    struct span whole;           /* without the comments around it */
    struct span columns;
    struct span query; /* or the time of ADVANCE TO */
    char *url;         /* or the path of BACKUP, or the script of DEPLOY */
    struct option_list options;
    struct rule_syntax rule;
    bool conditional; /* IF EXISTS, or IF NOT EXISTS */
    bool replaces;
    bool cascade;
    bool skip_errors;
    int64_t limit; /* rows for EMIT CHANGES, or microseconds for WAIT; INT64_MAX for none */
};

/* Free the command afterwards, whatever the outcome. */
enum status command_parse(const struct tokens *tokens, struct command *command,
                          struct error *error);
void command_free(struct command *command);

/* As in "materialized view". */
const char *command_noun_name(enum command_noun noun);
