#include "sql/parameters.h"

#include "sql/literal.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 255,
};

/* What the literal stands among, at one depth of brackets. */
struct level {
    bool is_pattern; /* where ? is a quantifier */
    bool lists_keys; /* of ORDER BY and the like, where a whole number would name a column */
};

struct filling {
    struct tokens tokens;
    const struct parameter *parameters;
    size_t count;
    json_t *places; /* of the parameters, by the name in lower case or the number */
    bool *used;
    size_t question_marks;
    bool has_numbers;
    struct level levels[SQL_MAX_DEPTH + 1];
    size_t depth;
    size_t copied; /* bytes of the text */
    struct rewritten *filled;
    struct error *error;
};

static void lower_name(char name[MAX_NAME_BYTES + 1], const char *text, size_t length)
{
    snprintf(name, MAX_NAME_BYTES + 1, "%.*s", (int)length, text);
    for (char *at = name; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
}

static enum status list_places(struct filling *filling)
{
    size_t unnamed = 0;
    for (size_t i = 0; i < filling->count; i++) {
        const char *given = filling->parameters[i].name;
        char name[MAX_NAME_BYTES + 1];
        if (given && strlen(given) > MAX_NAME_BYTES)
            return error_set(filling->error, STATUS_LIMIT,
                             "a parameter's name can have %d bytes at most", MAX_NAME_BYTES);
        if (given)
            lower_name(name, given + (*given == '$'), MAX_NAME_BYTES);
        else
            snprintf(name, sizeof name, "%zu", ++unnamed);
        if (json_object_get(filling->places, name))
            return error_set(filling->error, STATUS_INVALID, "the parameter $%s is given twice",
                             name);
        if (json_object_set_new_nocheck(filling->places, name, json_integer((json_int_t)i)))
            return error_no_memory(filling->error);
    }
    return STATUS_OK;
}

/* How many tokens the parameter at `index` has, or 0 if none is there. */
static size_t parameter_length(const struct filling *filling, size_t index)
{
    const struct tokens *tokens = &filling->tokens;
    const struct token *next = &tokens->items[index + 1];
    bool is_joined = next->start == tokens->items[index].end;
    if (token_is(tokens, index, "$"))
        return is_joined && (next->kind == TOKEN_NUMBER || next->kind == TOKEN_WORD) ? 2 : 0;
    if (!token_is(tokens, index, "?") || filling->levels[filling->depth].is_pattern)
        return 0;
    return is_joined && next->kind == TOKEN_NUMBER ? 2 : 1;
}

static void follow_clauses(struct filling *filling, size_t index)
{
    static const char *const opening[] = {"(", "[", "{", NULL};
    static const char *const closing[] = {")", "]", "}", NULL};
    static const char *const keyed[] = {"order", "group", NULL};
    static const char *const other_clauses[] = {"select", "from",   "limit", "offset",
                                                "having", "values", "set",   NULL};
    const struct tokens *tokens = &filling->tokens;
    struct level *level = &filling->levels[filling->depth];
    if (token_is_any(tokens, index, opening) && filling->depth < SQL_MAX_DEPTH) {
        bool starts_pattern = token_is(tokens, index - 1, "pattern");
        bool only_groups = token_is(tokens, index - 1, "by") || token_is(tokens, index - 1, ",");
        filling->levels[++filling->depth] = (struct level){
            level->is_pattern || (starts_pattern && tokens_mention(tokens, "match_recognize")),
            token_is(tokens, index, "(") &&
                ((level->lists_keys && only_groups) ||
                 (token_is(tokens, index - 1, "on") && token_is(tokens, index - 2, "distinct")))};
    } else if (token_is_any(tokens, index, closing) && filling->depth > 0) {
        filling->depth--;
    } else if (token_is(tokens, index, "by") && token_is_any(tokens, index - 1, keyed)) {
        level->lists_keys = true;
    } else if (token_is_any(tokens, index, other_clauses)) {
        level->lists_keys = false;
    }
}

/* Where a sign is sure to be the number's own, and our options take no parentheses. */
static bool stands_alone(const struct tokens *tokens, size_t first, size_t end)
{
    static const char *const before[] = {"=", ":=", "=>", ",", "(", "[", NULL};
    static const char *const after[] = {",", ")", "]", NULL};
    return token_is_any(tokens, first - 1, before) &&
           (end == tokens->count || token_is_any(tokens, end, after));
}

static void add_literal(struct filling *filling, size_t first, size_t end, const char *literal)
{
    static const char *const key_starts[] = {"by", ",", "(", NULL};
    const struct tokens *tokens = &filling->tokens;
    bool is_whole = literal[strspn(literal, "-0123456789")] == '\0';
    struct text sql = {0};
    if (is_whole && filling->levels[filling->depth].lists_keys &&
        token_is_any(tokens, first - 1, key_starts))
        text_add(&sql, "(%s + 0)", literal);
    else if (*literal == '-' && !stands_alone(tokens, first, end))
        text_add(&sql, "(%s)", literal);
    else
        text_add(&sql, "%s", literal);
    /* It must not run into its neighbours. Even a line break would join two strings. */
    size_t start = tokens->items[first].start;
    size_t stop = tokens->items[end - 1].end;
    bool follows_value = first > 0 && (tokens->items[first - 1].kind == TOKEN_STRING ||
                                       tokens->items[first - 1].end == filling->copied);
    bool touches_before = start > 0 && !strchr(" \n([,", tokens->text[start - 1]);
    bool touches_after = end < tokens->count && !strchr(" \n)],", tokens->text[stop]);
    const char *before = follows_value ? " /**/ " : touches_before ? " " : "";
    const char *after = tokens->items[end].kind == TOKEN_STRING ? " /**/ "
                        : touches_after                         ? " "
                                                                : "";
    struct rewritten *filled = filling->filled;
    rewritten_add(filled, tokens->text + filling->copied, start - filling->copied, filling->copied,
                  NULL);
    filled->out_of_memory |= sql.failed;
    const char *const pieces[] = {before, sql.bytes ? sql.bytes : "", after};
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++)
        rewritten_add(filled, pieces[i], strlen(pieces[i]), start, "");
    filling->copied = stop;
    text_free(&sql);
}

static enum status fill_one(struct filling *filling, size_t first, size_t end)
{
    const struct tokens *tokens = &filling->tokens;
    const struct token *last = &tokens->items[end - 1];
    struct error *error = filling->error;
    char name[MAX_NAME_BYTES + 1];
    if (end - first == 1)
        snprintf(name, sizeof name, "%zu", ++filling->question_marks);
    else
        lower_name(name, tokens->text + last->start, last->end - last->start);
    filling->has_numbers |= last->kind == TOKEN_NUMBER;
    if (filling->has_numbers && filling->question_marks > 0)
        return error_set(error, STATUS_SQL, "a statement cannot have both ? and $1");
    const json_t *place = json_object_get(filling->places, name);
    if (!place)
        return error_set(error, STATUS_INVALID, "no value is given for the parameter $%s", name);
    filling->used[json_integer_value(place)] = true;
    struct text literal = {0};
    enum status status =
        literal_add(&literal, &filling->parameters[json_integer_value(place)], error);
    if (status)
        error_format(error, status, "the parameter $%s %s", name, error->message);
    else if (literal.failed)
        status = error_no_memory(error);
    else
        add_literal(filling, first, end, literal.bytes);
    text_free(&literal);
    if (!status && filling->filled->length > SQL_MAX_BYTES)
        status = error_set(error, STATUS_LIMIT,
                           "a statement may have at most %d MiB, with its parameters",
                           SQL_MAX_BYTES >> 20);
    return status;
}

static enum status check_all_used(const struct filling *filling)
{
    for (void *at = json_object_iter(filling->places); at;
         at = json_object_iter_next(filling->places, at))
        if (!filling->used[json_integer_value(json_object_iter_value(at))])
            return error_set(filling->error, STATUS_INVALID,
                             "a value is given for $%s, and the statement has no such parameter",
                             json_object_iter_key(at));
    return STATUS_OK;
}

static enum status fill_all(struct filling *filling, size_t length)
{
    const struct tokens *tokens = &filling->tokens;
    for (size_t i = 0; i < tokens->count;) {
        size_t end = i + parameter_length(filling, i);
        if (end == i) {
            follow_clauses(filling, i++);
            continue;
        }
        if (fill_one(filling, i, end)) {
            filling->error->position = tokens->items[i].start;
            return filling->error->status;
        }
        i = end;
    }
    if (check_all_used(filling))
        return STATUS_INVALID;
    if (filling->copied > 0)
        rewritten_add(filling->filled, tokens->text + filling->copied, length - filling->copied,
                      filling->copied, NULL);
    return filling->filled->out_of_memory ? error_no_memory(filling->error) : STATUS_OK;
}

enum status parameters_fill(const char *text, size_t length, const struct parameter *parameters,
                            size_t count, struct rewritten *filled, struct error *error)
{
    *filled = (struct rewritten){0};
    if (count == 0 && !memchr(text, '$', length) && !memchr(text, '?', length))
        return STATUS_OK;
    struct filling filling = {.parameters = parameters,
                              .count = count,
                              .places = json_object(),
                              .used = calloc(count + 1, sizeof(bool)),
                              .filled = filled,
                              .error = error};
    enum status status =
        filling.places && filling.used ? list_places(&filling) : error_no_memory(error);
    if (!status)
        status = tokens_read(text, length, &filling.tokens, error);
    /* Those of PREPARE are for EXECUTE to give. */
    if (!status && (count > 0 || !token_is(&filling.tokens, 0, "prepare")))
        status = fill_all(&filling, length);
    tokens_free(&filling.tokens);
    json_decref(filling.places);
    free(filling.used);
    return status;
}

void parameters_map_error(const struct rewritten *filled, struct error *error)
{
    if (error->position < 0)
        return;
    size_t position = (size_t)error->position;
    const struct rewrite_piece *piece = filled->pieces;
    while (piece + 1 < filled->pieces + filled->piece_count && piece[1].start <= position)
        piece++;
    error->position = (ptrdiff_t)(piece->source + (piece->usage ? 0 : position - piece->start));
}
