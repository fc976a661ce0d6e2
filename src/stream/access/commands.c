/* The statements of continuous SQL, and the objects that they have made. */
#include "stream/access/walk.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum part {
    PART_STATEMENT,
    PART_EXPRESSION,
    PART_PLAIN, /* which the engine may run as it is written, too */
};

/* A part of the statement, or with an offset of -1 an option's value. */
static enum status walk_part(const struct walk *outer, const char *text, size_t length,
                             ptrdiff_t offset, enum part part)
{
    struct tokens tokens = {0};
    struct walk walk = *outer;
    walk.tokens = &tokens;
    walk.offset = outer->offset < 0 ? -1 : offset;
    enum status status = tokens_read(text, length, &tokens, walk.error);
    if (status)
        walk.error->position = -1;
    if (!status && offset < 0 && !is_only_tokens(&tokens, length))
        status = error_set(walk.error, STATUS_SQL, "an option's SQL must be one expression");
    if (!status)
        status = check_spelling(&walk);
    if (!status && part != PART_STATEMENT)
        walk_unwritten_calls(&walk);
    if (!status && part == PART_PLAIN)
        walk_tokens(&walk, 0);
    if (!status && tokens.count > 0)
        status = part == PART_STATEMENT ? walk_statement(&walk) : walk_rewritten(&walk, 0);
    tokens_free(&tokens);
    return status;
}

static enum status walk_span(const struct walk *walk, struct span span, enum part part)
{
    return walk_part(walk, walk->tokens->text + span.start, span.length, (ptrdiff_t)span.start,
                     part);
}

static enum status walk_range(const struct walk *walk, struct range range, enum part part)
{
    if (range_is_empty(range))
        return STATUS_OK;
    size_t start = walk->tokens->items[range.first].start;
    return walk_span(walk, (struct span){start, walk->tokens->items[range.end - 1].end - start},
                     part);
}

static bool is_writers_option(const char *name)
{
    static const char *const names[] = {"time",        "lateness",  "max_leap",
                                        "idle",        "retention", "max_size",
                                        "compression", "max_state", "max_partial_matches",
                                        "unbounded",   "latency",   "max_backoff",
                                        "shed",        "period",    "step",
                                        "time_zone",   "weekend",   "history",
                                        "rank",        "max_error", NULL};
    const char *const *known = names;
    while (*known && strcmp(*known, name) != 0)
        known++;
    return *known != NULL;
}

static enum status walk_options(const struct walk *walk, const struct option_list *options)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < options->names.count; i++) {
        const char *name = options->names.items[i];
        const char *value = options->values.items[i];
        double number = 0;
        if (strcmp(name, "shed_first") == 0)
            status = walk_part(walk, value, strlen(value), -1, PART_PLAIN);
        else if (strcmp(name, "priority") != 0 && !is_writers_option(name))
            needs_role(walk->needs, ROLE_ADMIN, -1, "the option %s", name);
        else if (strcmp(name, "priority") == 0 && (!db_parse_number(value, &number) || number > 0))
            needs_role(walk->needs, ROLE_ADMIN, -1, "a priority above 0");
    }
    return status;
}

static bool is_console(const char *url)
{
    return url && strcasecmp(url, RULE_CONSOLE_URL) == 0;
}

/* The engine rewrites a rule with no regard to the user's macros. */
static enum status walk_rule(const struct walk *outer, const struct command *command)
{
    const struct rule_syntax *rule = &command->rule;
    struct walk walk = *outer;
    walk.catalog = (struct catalog_view){.site = outer->catalog.site};
    if (rule->action == RULE_NOTIFY && !is_console(command->url))
        needs_role(walk.needs, ROLE_ADMIN, -1, "a rule that notifies anything but 'console'");
    else if (rule->action != RULE_NOTIFY && rule->action != RULE_INSERT)
        needs_role(walk.needs, ROLE_ADMIN, -1, "a rule that saves files");
    enum status status = walk_range(&walk, rule->condition, PART_EXPRESSION);
    if (!status)
        status = walk_range(&walk, rule->length, PART_EXPRESSION);
    if (!status)
        status = walk_range(&walk, rule->keys, PART_EXPRESSION);
    if (!status && rule->action == RULE_INSERT)
        status = walk_range(&walk, rule->insert.rows, PART_STATEMENT);
    if (!status && rule->action == RULE_INSERT)
        status = walk_range(&walk, (struct range){rule->insert.first, walk.tokens->count},
                            PART_STATEMENT);
    return status;
}

static void walk_name(const struct walk *walk, const struct qualified_name *name, bool changes)
{
    struct chain chain;
    if (!name->name || !chain_read(walk->tokens, name->first, &chain))
        return;
    if (changes)
        walk_change(walk, &chain, USE_READ);
    else
        walk_table(walk, &chain);
}

static enum status walk_definition(const struct walk *walk, const struct command *command)
{
    struct needs *needs = walk->needs;
    needs->is_stored = true;
    if (command->noun == NOUN_SOURCE && (command->url || command->query.length))
        needs_role(needs, ROLE_ADMIN, walk_position(walk, 0), "a source with FROM");
    else if (command->noun == NOUN_SINK)
        needs_role(needs, ROLE_ADMIN, walk_position(walk, 0), "a %s",
                   command_noun_name(command->noun));
    walk_name(walk, &command->name, true);
    walk_name(walk, &command->input, false);
    enum status status = command->noun == NOUN_RULE ? walk_rule(walk, command) : STATUS_OK;
    if (!status)
        status = walk_span(walk, command->columns, PART_PLAIN);
    if (!status)
        status = walk_span(walk, command->query, PART_STATEMENT);
    return status ? status : walk_options(walk, &command->options);
}

enum status walk_command(const struct walk *walk, const struct command *command)
{
    switch (command->verb) {
    case COMMAND_NONE:
        return walk_statement(walk);
    case COMMAND_SHOW:
    case COMMAND_SHOW_CREATE:
    case COMMAND_SHOW_CAMERAS:
        return STATUS_OK;
    case COMMAND_DESCRIBE:
        if (command->noun == NOUN_ANY)
            walk_name(walk, &command->name, false);
        return STATUS_OK;
    case COMMAND_EXPLAIN:
        return walk_span(walk, command->query, PART_STATEMENT)
                   ? walk->error->status
                   : walk_options(walk, &command->options);
    case COMMAND_WAIT:
        needs_role(walk->needs, ROLE_WRITER, walk_position(walk, 0), "WAIT");
        return STATUS_OK;
    case COMMAND_EMIT:
        needs_role(walk->needs, ROLE_WRITER, walk_position(walk, 0), "EMIT CHANGES");
        walk->needs->is_stored = true;
        return walk_span(walk, command->query, PART_STATEMENT);
    case COMMAND_CREATE:
        needs_role(walk->needs, ROLE_WRITER, walk_position(walk, 0), "creating a %s",
                   command_noun_name(command->noun));
        return walk_definition(walk, command);
    case COMMAND_ADVANCE:
    case COMMAND_DROP:
    case COMMAND_RESUME:
    case COMMAND_ENABLE:
    case COMMAND_DISABLE:
    case COMMAND_REFRESH:
        need_role_for_statement(walk, ROLE_WRITER, 0);
        walk_name(walk, &command->name, true);
        return walk_span(walk, command->query, PART_EXPRESSION);
    case COMMAND_SET:
        need_role_for_statement(walk, ROLE_WRITER, 0);
        return walk_definition(walk, command);
    case COMMAND_RESET:
        need_role_for_statement(walk, ROLE_WRITER, 0);
        walk_name(walk, &command->name, true);
        return STATUS_OK;
    default:
        need_role_for_statement(walk, ROLE_ADMIN, 0);
        return STATUS_OK;
    }
}

static enum status walk_stored_rule(const struct walk *outer, const char *text)
{
    struct tokens tokens = {0};
    struct command command = {0};
    struct walk walk = *outer;
    walk.tokens = &tokens;
    enum status status = tokens_read(text, strlen(text), &tokens, walk.error);
    if (!status)
        status = command_parse(&tokens, &command, walk.error);
    if (!status)
        status = walk_rule(&walk, &command);
    command_free(&command);
    tokens_free(&tokens);
    return status;
}

void walk_object(const struct walk *walk, const struct definition *object)
{
    struct needs *needs = walk->needs;
    bool is_of_rule = !object->text;
    if (object->kind == OBJECT_SINK && !(is_of_rule && is_console(object->url)))
        needs_role(needs, ROLE_ADMIN, -1, "a sink");
    if (object->kind == OBJECT_SOURCE && !definition_takes_inserts(object))
        needs_role(needs, ROLE_ADMIN, -1, "a source with FROM");
    if (object->query)
        walk_text(walk, object->query);
    enum status status = walk_options(walk, &object->options);
    if (!status && object->kind == OBJECT_RULE && object->text)
        status = walk_stored_rule(walk, object->text);
    if (status)
        needs_role(needs, ROLE_ADMIN, -1, "SQL that cannot be checked");
    needs->out_of_memory |= status == STATUS_NO_MEMORY;
}
