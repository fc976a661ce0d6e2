/* The parts of CREATE RULE after its stream. A range is empty if its part was left out. */
#pragma once

#include "sql/from_clause.h"
#include "sql/names.h"
#include "sql/parser.h"

#include <string.h>

/* SAVE CLIP is a NOTIFY of this scheme and its folder, which is empty for the default. */
#define RULE_CLIP_SCHEME "clips://"
#define RULE_CONSOLE_URL "console"

enum rule_action {
    RULE_INSERT,
    RULE_NOTIFY,
};

/* NULL if it is not the URL of a SAVE CLIP. */
static inline const char *rule_clip_folder(const char *url)
{
    size_t length = strlen(RULE_CLIP_SCHEME);
    return strncmp(url, RULE_CLIP_SCHEME, length) == 0 ? url + length : NULL;
}

struct insert_syntax {
    size_t first;          /* the word INSERT */
    struct range modifier; /* OR REPLACE, or OR IGNORE */
    struct qualified_name target;
    struct range alias; /* with its AS */
    bool by_name;
    struct range columns;  /* without the parentheses */
    struct range rows;     /* a query or VALUES; empty for DEFAULT VALUES */
    struct range conflict; /* from ON CONFLICT on */
};

struct rule_syntax {
    struct range condition;
    struct range length, keys; /* of the cool-down; the keys are without their parentheses */
    enum rule_action action;
    struct insert_syntax insert;
};

/* `url` is that of NOTIFY. The options of the rule and those of NOTIFY make one list. */
enum status rule_syntax_read(struct parser *parser, struct rule_syntax *rule, char **url,
                             struct option_list *options);

static inline bool range_is_empty(struct range range)
{
    return range.first == range.end;
}
