#include "stream/run/difference.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum status parsed_read(struct parsed *parsed, const char *text, size_t length, struct error *error)
{
    char *copy = text ? strndup(text, length) : NULL;
    *parsed = (struct parsed){0};
    if (!copy)
        return error_no_memory(error);
    enum status status = tokens_read(copy, strlen(copy), &parsed->tokens, error);
    if (!status && parsed->tokens.count > 0)
        status = command_parse(&parsed->tokens, &parsed->command, error);
    parsed->text = copy;
    return status;
}

void parsed_free(struct parsed *parsed)
{
    command_free(&parsed->command);
    tokens_free(&parsed->tokens);
    free(parsed->text);
}

static bool ranges_differ(const struct tokens *one, struct range first, const struct tokens *other,
                          struct range second)
{
    if (first.end - first.first != second.end - second.first)
        return true;
    for (size_t i = 0; first.first + i < first.end; i++) {
        struct token a = one->items[first.first + i];
        struct token b = other->items[second.first + i];
        size_t length = a.end - a.start;
        if (a.kind != b.kind || length != b.end - b.start ||
            (a.kind == TOKEN_WORD ? strncasecmp : strncmp)(one->text + a.start,
                                                           other->text + b.start, length) != 0)
            return true;
    }
    return false;
}

static struct range range_of(const struct tokens *tokens, struct span span)
{
    struct range range = {0, 0};
    while (range.first < tokens->count && tokens->items[range.first].start < span.start)
        range.first++;
    range.end = range.first;
    while (range.end < tokens->count && tokens->items[range.end].end <= span.start + span.length)
        range.end++;
    return range;
}

static bool texts_differ(const char *one, const char *other,
                         int (*compare)(const char *, const char *))
{
    return one && other ? compare(one, other) != 0 : one != other;
}

static size_t next_value(const struct option_list *options, const char *name, size_t from)
{
    while (from < options->names.count && strcmp(options->names.items[from], name) != 0)
        from++;
    return from;
}

static bool option_differs(const struct option_list *one, const struct option_list *other,
                           const char *name)
{
    size_t i = next_value(one, name, 0);
    size_t j = next_value(other, name, 0);
    while (i < one->names.count && j < other->names.count &&
           strcmp(one->values.items[i], other->values.items[j]) == 0) {
        i = next_value(one, name, i + 1);
        j = next_value(other, name, j + 1);
    }
    return i < one->names.count || j < other->names.count;
}

bool difference_has_option(const struct difference *difference, const char *name)
{
    for (size_t i = 0; i < difference->options.count; i++)
        if (strcmp(difference->options.items[i], name) == 0)
            return true;
    return false;
}

static bool note_options(struct difference *difference, const struct option_list *one,
                         const struct option_list *other)
{
    for (size_t i = 0; i < one->names.count; i++) {
        const char *name = one->names.items[i];
        if (!difference_has_option(difference, name) && option_differs(one, other, name) &&
            !text_list_add(&difference->options, name))
            return false;
    }
    return true;
}

/* Its query follows from all but the options that say how its periods are used or kept. */
static void note_sketch_query(struct difference *difference)
{
    static const char *const shaping[] = {"period", "step", "time_zone", "rank", "max_error", NULL};
    difference->query |= difference->columns || difference->input;
    for (size_t i = 0; shaping[i]; i++)
        difference->query |= difference_has_option(difference, shaping[i]);
}

static bool compare(const struct tokens *tokens, const struct command *command,
                    const struct parsed *old, struct difference *difference)
{
    const struct tokens *before = &old->tokens;
    const struct command *was = &old->command;
    difference->columns = ranges_differ(tokens, range_of(tokens, command->columns), before,
                                        range_of(before, was->columns));
    difference->query = ranges_differ(tokens, range_of(tokens, command->query), before,
                                      range_of(before, was->query));
    difference->url = texts_differ(command->url, was->url, strcmp);
    difference->input = texts_differ(command->input.name, was->input.name, strcasecmp);
    if (command->noun == NOUN_RULE) {
        difference->rule = ranges_differ(tokens, (struct range){command->name.end, tokens->count},
                                         before, (struct range){was->name.end, before->count});
        difference->cooldown =
            ranges_differ(tokens, command->rule.keys, before, was->rule.keys) ||
            ranges_differ(tokens, command->rule.length, before, was->rule.length);
    }
    bool fits = note_options(difference, &command->options, &was->options) &&
                note_options(difference, &was->options, &command->options);
    if (command->noun == NOUN_SKETCH)
        note_sketch_query(difference);
    return fits;
}

enum status difference_find(const struct request *request, const struct definition *old,
                            struct difference *difference)
{
    *difference = (struct difference){0};
    if (!old->text || (old->kind == OBJECT_SOURCE && old->parent))
        return error_set(request->error, STATUS_SQL,
                         "%s is kept by another source, and changes with it", old->name);
    struct parsed parsed;
    enum status status = parsed_read(&parsed, old->text, strlen(old->text), request->error);
    if (status)
        request->error->position = -1;
    else if (!compare(request->tokens, request->command, &parsed, difference))
        status = error_no_memory(request->error);
    parsed_free(&parsed);
    return status;
}

void difference_free(struct difference *difference)
{
    text_list_free(&difference->options);
}

bool difference_is_none(const struct difference *difference)
{
    return !difference->columns && !difference->url && !difference->query && !difference->input &&
           !difference->rule && difference->options.count == 0;
}

static void add_part(struct text *words, size_t start, bool differs, const char *part)
{
    if (differs)
        text_add(words, "%s%s", words->length > start ? ", " : "", part);
}

void difference_describe(const struct difference *difference, struct text *words)
{
    size_t start = words->length;
    add_part(words, start, difference->input, "input");
    add_part(words, start, difference->url, "URL");
    add_part(words, start, difference->query, "query");
    add_part(words, start, difference->cooldown, "cool-down");
    for (size_t i = 0; i < difference->options.count; i++)
        add_part(words, start, true, difference->options.items[i]);
}

/* A model's name may stand for its file of labels too, so those two go together. */
static bool is_taken_anew(const struct difference *difference, const char *name)
{
    bool is_of_model = strcmp(name, "model") == 0 || strcmp(name, "label_file") == 0;
    return is_of_model ? difference_has_option(difference, "model") ||
                             difference_has_option(difference, "label_file")
                       : difference_has_option(difference, name);
}

static bool add_options(struct option_list *to, const struct option_list *from,
                        const struct difference *difference, bool those_taken_anew)
{
    for (size_t i = 0; i < from->names.count; i++)
        if (is_taken_anew(difference, from->names.items[i]) == those_taken_anew &&
            !(text_list_add(&to->names, from->names.items[i]) &&
              text_list_add(&to->values, from->values.items[i])))
            return false;
    return true;
}

static bool keep_text(char **to, const char *old, bool differs)
{
    if (differs)
        return true;
    free(*to);
    *to = old ? strdup(old) : NULL;
    return *to || !old;
}

enum status difference_apply(const struct request *request, const struct definition *old,
                             const struct difference *difference, struct definition *definition)
{
    struct command changed = *request->command;
    struct request partial = {request->runtime, request->tokens, &changed, request->error};
    changed.options = (struct option_list){0};
    if (!difference->query)
        changed.query.length = 0;
    enum status status = add_options(&changed.options, &request->command->options, difference, true)
                             ? request_define(&partial, definition)
                             : error_no_memory(request->error);
    text_list_free(&changed.options.names);
    text_list_free(&changed.options.values);
    if (status)
        return status;
    definition->id = old->id;
    definition->parent = old->parent;
    definition->inferred = old->inferred;
    bool fits = add_options(&definition->options, &old->options, difference, false) &&
                keep_text(&definition->name, old->name, false) &&
                keep_text(&definition->columns, old->columns, false) &&
                keep_text(&definition->url, old->url, difference->url) &&
                keep_text(&definition->query, old->query, difference->query);
    return fits ? STATUS_OK : error_no_memory(request->error);
}
