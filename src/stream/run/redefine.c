#include "stream/run/redefine.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    enum status (*check)(struct redefinition *plan);
    enum status (*change)(struct redefinition *plan);
} kinds[] = {
    [OBJECT_SOURCE] = {check_source_change, change_source},
    [OBJECT_VIEW] = {check_view_change, change_view},
    [OBJECT_SINK] = {check_sink_change, change_sink},
    [OBJECT_RULE] = {check_rule_change, change_rule},
};

enum status refuse_change(struct redefinition *plan, const char *part, const char *reason)
{
    const struct definition *old = plan->object.definition;
    struct error *error = plan->request->error;
    error_format(error, STATUS_SQL, "cannot change the %s of the %s %s: %s", part, object_noun(old),
                 old->name, reason);
    plan->is_refused = true;
    error_hint(error, "make the new one under another name, or DROP this one first");
    return STATUS_SQL;
}

enum status check_retention_change(struct redefinition *plan, enum time_kind time_kind,
                                   bool in_place)
{
    const struct option_list *options = &plan->definition.options;
    if (!plan->remakes && plan->object.relation->keeps_nothing != options_keep_nothing(options))
        return refuse_change(plan, "retention", "it cannot become 0, or stop being 0");
    if (!plan->remakes && difference_has_option(&plan->difference, "compression"))
        return refuse_change(plan, "compression", "that is fixed for its stored rows");
    return retention_check(options, time_kind, in_place, plan->request->error);
}

enum status redefinition_plan(const struct request *request, struct object object,
                              struct redefinition *plan)
{
    *plan = (struct redefinition){.request = request, .object = object};
    enum status status = difference_find(request, object.definition, &plan->difference);
    if (status || difference_is_none(&plan->difference))
        return status;
    status = difference_apply(request, object.definition, &plan->difference, &plan->definition);
    return status ? status : kinds[object.definition->kind].check(plan);
}

void redefinition_free(struct redefinition *plan)
{
    difference_free(&plan->difference);
    definition_free(&plan->definition);
}

enum status run_replace(const struct request *request, struct object object)
{
    struct redefinition plan;
    enum status status = redefinition_plan(request, object, &plan);
    if (!status && !difference_is_none(&plan.difference))
        status = kinds[object.definition->kind].change(&plan);
    redefinition_free(&plan);
    return status;
}

static void add_tokens(struct text *text, const struct tokens *tokens, size_t first, size_t end)
{
    size_t start = tokens->items[first].start;
    text_add_bytes(text, tokens->text + start, tokens->items[end - 1].end - start);
}

static void add_enclosed(struct text *text, const char *before, const struct tokens *tokens,
                         struct span span)
{
    if (span.length)
        text_add(text, "%s(%.*s)", before, (int)span.length, tokens->text + span.start);
}

/* The parenthesis after `word`, which opens a statement's options; else the count. */
static size_t find_options(const struct tokens *tokens, const struct command *command,
                           const char *word)
{
    for (size_t i = command->name.end; i < tokens->count && !token_is(tokens, i, "as"); i++) {
        if (token_is(tokens, i, word))
            return i + 1;
        if (tokens->items[i].partner)
            i = tokens->items[i].partner;
    }
    return tokens->count;
}

/* Adds each option as it was written, unless `except` has its name. */
static void add_options(struct text *list, const struct tokens *tokens, size_t opening,
                        const struct option_list *except)
{
    size_t closing = tokens->items[opening].partner;
    for (size_t first = opening + 1, end = first; first < closing; first = ++end) {
        while (end < closing && !token_is(tokens, end, ","))
            end = (tokens->items[end].partner ? tokens->items[end].partner : end) + 1;
        bool is_excepted = false;
        for (size_t i = 0; except && i < except->names.count; i++)
            is_excepted |= token_names(tokens, first, except->names.items[i]);
        if (is_excepted)
            continue;
        text_add(list, "%s", list->length ? ", " : "");
        add_tokens(list, tokens, first, end);
    }
}

static void add_input(struct text *text, const struct request *request, const struct parsed *old)
{
    bool is_new = request->command->url || request->command->query.length;
    const struct command *command = is_new ? request->command : &old->command;
    add_enclosed(text, " FROM ", is_new ? request->tokens : &old->tokens, command->query);
    if (command->url) {
        text_add(text, " FROM ");
        text_add_string(text, command->url);
    }
}

static void write_anew(const struct request *request, const struct parsed *old, struct text *text)
{
    const struct command *command = request->command;
    const struct tokens *tokens = &old->tokens;
    struct text options = {0};
    add_options(&options, tokens, find_options(tokens, &old->command, "with"), &command->options);
    if (command->verb == COMMAND_SET)
        add_options(&options, request->tokens, find_options(request->tokens, command, "set"), NULL);
    add_tokens(text, tokens, 0, old->command.name.end);
    if (command->noun == NOUN_SKETCH) {
        text_add(text, " ON ");
        add_enclosed(text, "", tokens, old->command.query);
        if (old->command.input.name)
            add_tokens(text, tokens, old->command.input.first, old->command.input.end);
    }
    add_enclosed(text, " ", tokens, old->command.columns);
    if (command->noun == NOUN_SOURCE)
        add_input(text, request, old);
    if (options.length)
        text_add(text, " WITH (%s)", options.bytes);
    if (command->noun == NOUN_VIEW)
        text_add(text, " AS %.*s", (int)old->command.query.length,
                 tokens->text + old->command.query.start);
    text->failed |= options.failed;
    text_free(&options);
}

static enum status check_reset(const struct request *request, const struct parsed *old)
{
    const struct text_list *names = &request->command->options.names;
    for (size_t i = 0; request->command->verb == COMMAND_RESET && i < names->count; i++)
        if (!option_list_get(&old->command.options, names->items[i]))
            return error_set(request->error, STATUS_INVALID, "%s is not set for %s",
                             names->items[i], old->command.name.name);
    return STATUS_OK;
}

enum status run_set(const struct request *request, struct object object)
{
    const struct definition *definition = object.definition;
    struct error *error = request->error;
    if (!definition->text)
        return error_set(error, STATUS_SQL, "%s is kept by another source, and changes with it",
                         definition->name);
    struct parsed old;
    struct parsed new = {0};
    struct text text = {0};
    enum status status = parsed_read(&old, definition->text, strlen(definition->text), error);
    if (!status)
        status = check_reset(request, &old);
    if (!status) {
        write_anew(request, &old, &text);
        status = parsed_read(&new, text.failed ? NULL : text.bytes, text.length, error);
    }
    if (!status)
        status = run_replace(&(struct request){request->runtime, &new.tokens, &new.command, error},
                             object);
    if (status)
        error->position = -1; /* it was in a text that the user has not seen */
    text_free(&text);
    parsed_free(&new);
    parsed_free(&old);
    return status;
}
