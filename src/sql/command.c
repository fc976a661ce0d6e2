#include "sql/command.h"

#include "sql/command_changes.h"
#include "sql/secrets.h"

#include <stdlib.h>
#include <string.h>

static const struct noun {
    const char *name, *plural;
    const char *create_usage;
} nouns[] = {
    [NOUN_SOURCE] = {"source", "sources",
                     "CREATE SOURCE [IF NOT EXISTS] name [(columns)] [FROM 'url' | FROM (query)] "
                     "[WITH (option = value, ...)]"},
    [NOUN_VIEW] = {"materialized view", "materialized views",
                   "CREATE MATERIALIZED VIEW [IF NOT EXISTS] name [WITH (option = value, ...)] "
                   "AS query"},
    [NOUN_SINK] = {"sink", "sinks",
                   "CREATE SINK [IF NOT EXISTS] name FROM view INTO 'url' "
                   "[WITH (option = value, ...)]"},
    [NOUN_RULE] = {"rule", "rules",
                   "CREATE RULE [IF NOT EXISTS] name ON stream [WHEN condition] "
                   "[COOLDOWN length [PER (key, ...)]] [WITH (option = value, ...)] "
                   "DO INSERT ... | NOTIFY 'url' [WITH (option = value, ...)]"},
    [NOUN_SKETCH] = {"sketch", "sketches",
                     "CREATE SKETCH [IF NOT EXISTS] name ON relation (sensor, time, value) "
                     "[WITH (period = '1 day', step = '5 minutes', ...)]"},
};

const char *command_noun_name(enum command_noun noun)
{
    return noun == NOUN_ANY ? "source, materialized view, sink, rule or sketch" : nouns[noun].name;
}

static bool take_noun(struct parser *parser, struct command *command)
{
    for (enum command_noun noun = NOUN_SOURCE; noun < NOUN_ANY; noun++)
        if (parser_take(parser, nouns[noun].name)) {
            command->noun = noun;
            return true;
        }
    return false;
}

static struct span span_of(const struct tokens *tokens, size_t first, size_t end)
{
    size_t start = tokens->items[first].start;
    return (struct span){start, first < end ? tokens->items[end - 1].end - start : 0};
}

static enum status read_name(struct parser *parser, struct qualified_name *name)
{
    enum status status = qualified_name_read(parser->tokens, parser->at, name, parser->error);
    if (status)
        return status;
    parser->at = name->end;
    return name->name ? STATUS_OK : parser_expected(parser, "a name");
}

static enum status read_rest(struct parser *parser, const char *wanted, struct span *span)
{
    if (parser->at == parser->tokens->count)
        return parser_expected(parser, wanted);
    *span = span_of(parser->tokens, parser->at, parser->tokens->count);
    parser->at = parser->tokens->count;
    return STATUS_OK;
}

enum status command_read_enclosed(struct parser *parser, const char *wanted, struct span *span)
{
    size_t closing = parser->tokens->items[parser->at++].partner;
    if (closing == parser->at)
        return parser_expected(parser, wanted);
    if (!closing || !token_is(parser->tokens, closing, ")")) {
        parser->at = closing ? closing : parser->tokens->count;
        return parser_expected(parser, "a closing parenthesis");
    }
    *span = span_of(parser->tokens, parser->at, closing);
    parser->at = closing + 1;
    return STATUS_OK;
}

static enum status read_with(struct parser *parser, struct command *command)
{
    return parser_take(parser, "with") ? parser_read_options(parser, &command->options) : STATUS_OK;
}

static enum status read_source(struct parser *parser, struct command *command)
{
    enum status status = STATUS_OK;
    if (token_is(parser->tokens, parser->at, "("))
        status = command_read_enclosed(parser, "a column", &command->columns);
    if (status)
        return status;
    if (parser_take(parser, "from"))
        status = token_is(parser->tokens, parser->at, "(")
                     ? command_read_enclosed(parser, "a query", &command->query)
                     : parser_read_string(parser, "a path or URL in quotes", &command->url);
    else if (!command->columns.length)
        status = parser_expected(parser, "columns in parentheses, or FROM");
    return status ? status : read_with(parser, command);
}

static enum status read_view(struct parser *parser, struct command *command)
{
    enum status status = read_with(parser, command);
    if (!status && !parser_take(parser, "as"))
        status = parser_expected(parser, "AS");
    return status ? status : read_rest(parser, "a query", &command->query);
}

static enum status read_sink(struct parser *parser, struct command *command)
{
    enum status status = parser_take(parser, "from") ? read_name(parser, &command->input)
                                                     : parser_expected(parser, "FROM");
    if (!status && !parser_take(parser, "into"))
        status = parser_expected(parser, "INTO");
    if (!status)
        status = parser_read_string(parser, "a path or URL in quotes", &command->url);
    return status ? status : read_with(parser, command);
}

static enum status read_rule(struct parser *parser, struct command *command)
{
    enum status status = parser_take(parser, "on") ? read_name(parser, &command->input)
                                                   : parser_expected(parser, "ON");
    return status ? status
                  : rule_syntax_read(parser, &command->rule, &command->url, &command->options);
}

static enum status read_sketch(struct parser *parser, struct command *command)
{
    static const char *const columns[] = {"the column of sensors", "the column of times",
                                          "the column of values"};
    const struct tokens *tokens = parser->tokens;
    if (!parser_take(parser, "on"))
        return parser_expected(parser, "ON");
    enum status status = token_is(tokens, parser->at, "(")
                             ? command_read_enclosed(parser, "a query", &command->query)
                         : token_is_name(tokens, parser->at)
                             ? read_name(parser, &command->input)
                             : parser_expected(parser, "a name, or a query in parentheses");
    if (status || !parser_take(parser, "("))
        return status ? status : parser_expected(parser, "three columns in parentheses");
    size_t first = parser->at;
    for (size_t i = 0; i < 3; i++) {
        if (!token_is_name(tokens, parser->at))
            return parser_expected(parser, columns[i]);
        parser->at++;
        if (!parser_take(parser, i < 2 ? "," : ")"))
            return parser_expected(parser, i < 2 ? columns[i + 1] : "a closing parenthesis");
    }
    command->columns = span_of(tokens, first, parser->at - 1);
    return read_with(parser, command);
}

static enum status parse_create(struct parser *parser, struct command *command)
{
    size_t first = parser->at;
    command->replaces = parser_take(parser, "or replace");
    bool temporary = parser_take(parser, "temporary") || parser_take(parser, "temp");
    if (!take_noun(parser, command))
        return STATUS_OK;
    if (temporary) {
        error_format(parser->error, STATUS_SQL, "a %s cannot be temporary",
                     nouns[command->noun].name);
        parser->error->position = parser->tokens->items[first].start;
        return STATUS_SQL;
    }
    command->verb = COMMAND_CREATE;
    parser->usage = nouns[command->noun].create_usage;
    command->conditional = !command->replaces && parser_take(parser, "if not exists");
    enum status status = read_name(parser, &command->name);
    if (status)
        return status;
    if (command->noun == NOUN_SOURCE)
        return read_source(parser, command);
    if (command->noun == NOUN_SKETCH)
        return read_sketch(parser, command);
    if (command->noun == NOUN_RULE)
        return read_rule(parser, command);
    return command->noun == NOUN_VIEW ? read_view(parser, command) : read_sink(parser, command);
}

static enum status parse_drop(struct parser *parser, struct command *command)
{
    if (!take_noun(parser, command))
        return STATUS_OK;
    command->verb = COMMAND_DROP;
    parser->usage =
        "DROP SOURCE | MATERIALIZED VIEW | SINK | RULE | SKETCH [IF EXISTS] name [CASCADE]";
    command->conditional = parser_take(parser, "if exists");
    enum status status = read_name(parser, &command->name);
    command->cascade = !parser_take(parser, "restrict") && parser_take(parser, "cascade");
    return status;
}

static enum status parse_alter(struct parser *parser, struct command *command)
{
    if (!take_noun(parser, command))
        return STATUS_OK;
    parser->usage =
        "ALTER SOURCE name SET (option = value, ...) | RESET (option, ...) | FROM 'url' "
        "| RELOAD | RESUME | ADVANCE TO time; ALTER MATERIALIZED VIEW | SKETCH name SET (...) | "
        "RESET (...) | RESUME [SKIP ERRORS]; or "
        "ALTER RULE name ENABLE | DISABLE | RESUME [SKIP ERRORS]";
    if (command->noun == NOUN_SINK) {
        parser->at--;
        return parser_expected(parser, "SOURCE, MATERIALIZED VIEW, RULE or SKETCH");
    }
    enum status status = read_name(parser, &command->name);
    if (!status)
        status = parse_redefinition(parser, command);
    if (status || command->verb != COMMAND_NONE)
        return status;
    bool is_source = command->noun == NOUN_SOURCE;
    if (is_source && parser_take(parser, "advance to")) {
        command->verb = COMMAND_ADVANCE;
        return read_rest(parser, "a time", &command->query);
    }
    if (command->noun == NOUN_RULE &&
        (parser_take(parser, "enable") || parser_take(parser, "disable"))) {
        bool enables = token_is(parser->tokens, parser->at - 1, "enable");
        command->verb = enables ? COMMAND_ENABLE : COMMAND_DISABLE;
        return STATUS_OK;
    }
    static const char *const choices[] = {[NOUN_SOURCE] =
                                              "SET, RESET, FROM, RELOAD, RESUME or ADVANCE TO",
                                          [NOUN_VIEW] = "SET, RESET or RESUME",
                                          [NOUN_RULE] = "ENABLE, DISABLE or RESUME",
                                          [NOUN_SKETCH] = "SET, RESET or RESUME"};
    if (!parser_take(parser, "resume"))
        return parser_expected(parser, choices[command->noun]);
    command->verb = COMMAND_RESUME;
    command->skip_errors = !is_source && parser_take(parser, "skip errors");
    return STATUS_OK;
}

static enum status parse_refresh(struct parser *parser, struct command *command)
{
    command->verb = COMMAND_REFRESH;
    command->noun = token_is(parser->tokens, parser->at, "sketch") ? NOUN_SKETCH : NOUN_VIEW;
    parser->usage = "REFRESH MATERIALIZED VIEW | SKETCH name";
    return parser_take(parser, nouns[command->noun].name)
               ? read_name(parser, &command->name)
               : parser_expected(parser, "MATERIALIZED VIEW or SKETCH");
}

static enum status parse_wait(struct parser *parser, struct command *command)
{
    command->verb = COMMAND_WAIT;
    parser->usage = "WAIT [FOR interval], as in WAIT FOR '10 seconds'";
    if (!parser_take(parser, "for"))
        return STATUS_OK;
    size_t first = parser->at;
    char *length = NULL;
    enum status status = parser_read_value(parser, &length);
    if (!status && (parser->tokens->items[first].kind == TOKEN_NUMBER ||
                    !db_parse_interval(length, &command->limit) || command->limit < 0)) {
        parser->at = first;
        status = parser_expected(parser, "a length of time");
    }
    free(length);
    return status;
}

static enum status parse_show(struct parser *parser, struct command *command)
{
    parser->usage = "SHOW CREATE SOURCE | MATERIALIZED VIEW | SINK | RULE | SKETCH name";
    if (parser_take(parser, "create macro"))
        return STATUS_OK;
    if (parser_take(parser, "create")) {
        command->verb = COMMAND_SHOW_CREATE;
        return take_noun(parser, command)
                   ? read_name(parser, &command->name)
                   : parser_expected(parser, "SOURCE, MATERIALIZED VIEW, SINK, RULE or SKETCH");
    }
    if (parser_take(parser, "cameras")) {
        command->verb = parser->at == parser->tokens->count ? COMMAND_SHOW_CAMERAS : COMMAND_NONE;
        return STATUS_OK;
    }
    for (enum command_noun noun = NOUN_SOURCE; noun < NOUN_ANY; noun++)
        if (parser_take(parser, nouns[noun].plural)) {
            command->verb = parser->at == parser->tokens->count ? COMMAND_SHOW : COMMAND_NONE;
            command->noun = noun;
            break;
        }
    return STATUS_OK;
}

/* A table may be called source, and what follows DESCRIBE may be a query. */
static enum status parse_describe(struct parser *parser, struct command *command)
{
    const struct tokens *tokens = parser->tokens;
    if (parser->at + 1 == tokens->count || token_is(tokens, parser->at + 1, ".") ||
        !take_noun(parser, command))
        command->noun = NOUN_ANY;
    parser->usage = "DESCRIBE [SOURCE | MATERIALIZED VIEW | SINK | RULE | SKETCH] name";
    if (command->noun != NOUN_ANY) {
        command->verb = COMMAND_DESCRIBE;
        return read_name(parser, &command->name);
    }
    enum status status = qualified_name_read(tokens, parser->at, &command->name, parser->error);
    parser->at = command->name.end;
    if (command->name.name && parser->at == tokens->count)
        command->verb = COMMAND_DESCRIBE;
    return status;
}

/* Whether LIMIT and a whole number are at `index`. */
static bool read_limit(const struct tokens *tokens, size_t index, int64_t *limit)
{
    if (!token_is(tokens, index, "limit") || tokens->items[index + 1].kind != TOKEN_NUMBER)
        return false;
    struct token number = tokens->items[index + 1];
    int64_t rows = 0;
    for (size_t i = number.start; i < number.end; i++) {
        char digit = tokens->text[i];
        if (digit == '_')
            continue;
        if (digit < '0' || digit > '9' || rows > (INT64_MAX - 9) / 10)
            return false;
        rows = rows * 10 + (digit - '0');
    }
    *limit = rows;
    return true;
}

static bool is_sorted(const struct tokens *tokens, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (token_is(tokens, i, "order") && token_is(tokens, i + 1, "by"))
            return true;
        if (tokens->items[i].partner)
            i = tokens->items[i].partner;
    }
    return false;
}

/* A sorted query keeps its LIMIT, which there means the top rows and not the first to come. */
static enum status parse_emit(struct parser *parser, struct command *command)
{
    const struct tokens *tokens = parser->tokens;
    size_t end = tokens->count;
    if (end >= parser->at + 4 && token_is(tokens, end - 3, "changes") &&
        read_limit(tokens, end - 2, &command->limit))
        end -= 2;
    if (end < parser->at + 2 || !token_is(tokens, end - 2, "emit") ||
        !token_is(tokens, end - 1, "changes"))
        return STATUS_OK;
    end -= 2;
    parser->usage = "query EMIT CHANGES";
    if (end == parser->at)
        return parser_expected(parser, "a query");
    int64_t limit = 0;
    if (end > parser->at + 2 && !is_sorted(tokens, parser->at, end) &&
        read_limit(tokens, end - 2, &limit)) {
        command->limit = limit < command->limit ? limit : command->limit;
        end -= 2;
    }
    command->verb = COMMAND_EMIT;
    command->query = span_of(tokens, parser->at, end);
    parser->at = tokens->count;
    return STATUS_OK;
}

static enum status parse_explain(struct parser *parser, struct command *command)
{
    enum status status = STATUS_OK;
    if (parser_take(parser, nouns[NOUN_VIEW].name)) {
        parser->usage = "EXPLAIN MATERIALIZED VIEW name";
        command->verb = COMMAND_EXPLAIN;
        status = read_name(parser, &command->name);
    } else if (token_is(parser->tokens, parser->at + 1, "materialized") &&
               parser_take(parser, "create")) {
        status = parse_create(parser, command);
    } else {
        status = parse_emit(parser, command);
    }
    if (command->verb != COMMAND_NONE)
        command->verb = COMMAND_EXPLAIN;
    command->noun = NOUN_VIEW;
    return status;
}

static const struct form {
    const char *first_word;
    enum status (*parse)(struct parser *parser, struct command *command);
} forms[] = {
    {"create", parse_create},     {"drop", parse_drop},     {"alter", parse_alter},
    {"refresh", parse_refresh},   {"wait", parse_wait},     {"show", parse_show},
    {"describe", parse_describe}, {"desc", parse_describe}, {"explain", parse_explain},
    {"backup", parse_backup},     {"deploy", parse_deploy}, {"", parse_emit},
};

enum status command_parse(const struct tokens *tokens, struct command *command, struct error *error)
{
    *command = (struct command){.whole = span_of(tokens, 0, tokens->count), .limit = INT64_MAX};
    struct parser parser = {.tokens = tokens, .usage = "", .error = error};
    const struct form *form = forms;
    while (!parser_take(&parser, form->first_word))
        form++;
    enum status status = form->parse(&parser, command);
    if (!status && command->verb != COMMAND_NONE && parser.at < tokens->count)
        status = parser_expected(&parser, "the end of the statement");
    if (status)
        hide_broken_secret(tokens, error);
    return status;
}

void command_free(struct command *command)
{
    qualified_name_free(&command->name);
    qualified_name_free(&command->input);
    qualified_name_free(&command->rule.insert.target);
    free(command->url);
    text_list_free(&command->options.names);
    text_list_free(&command->options.values);
}
