/* The check reads tokens, so it must refuse the few spellings that DuckDB reads in another way. */
#include "stream/access/walk.h"

#include <stdlib.h>
#include <string.h>

static const char plain_space[] = " \t\r\n\f";

/* DuckDB replaces these in a pass of its own, which knows neither block comments nor escapes. */
static bool has_wide_space(const char *text, size_t length)
{
    for (size_t i = 0; i + 1 < length; i++) {
        size_t size = (unsigned char)text[i] == 0xC2 ? 2 : 3;
        if ((unsigned char)text[i] >= 0xC2 && i + size <= length && sql_is_blank(text + i, size))
            return true;
    }
    return false;
}

static bool is_plain_quote(const struct tokens *tokens, size_t index)
{
    char *text = token_string(tokens, index);
    bool is_plain = text || tokens->items[index].kind == TOKEN_QUOTED_NAME;
    free(text);
    return is_plain;
}

static bool touches_next(const struct tokens *tokens, size_t index)
{
    return index + 1 < tokens->count && tokens->items[index].end == tokens->items[index + 1].start;
}

/* What is wrong with a token or the space after it, or NULL. */
static const char *find_fault(const struct tokens *tokens, size_t i)
{
    static const char *const parameters[] = {"$", "?", NULL};
    struct token token = tokens->items[i];
    const char *text = tokens->text + token.start;
    size_t length = token.end - token.start;
    if (token.kind == TOKEN_UNCLOSED)
        return "this quote or comment is never closed";
    if (has_wide_space(text + length, tokens->items[i + 1].start - token.end) ||
        (has_wide_space(text, length) && !is_plain_quote(tokens, i)))
        return "there is a wide or no-break space here; write a plain one";
    if (token.kind == TOKEN_SYMBOL && (unsigned char)*text < ' ')
        return "there is a control character here";
    if (token_is(tokens, i, "u") && token_is(tokens, i + 1, "&") && touches_next(tokens, i) &&
        touches_next(tokens, i + 1) && strchr("'\"", tokens->text[tokens->items[i + 2].start]))
        return "U& escapes are not supported";
    if (token.kind == TOKEN_NUMBER && touches_next(tokens, i) &&
        tokens->items[i + 1].kind == TOKEN_STRING)
        return "a number needs a space after it here";
    if (token.kind == TOKEN_NUMBER && token_is_any(tokens, i - 1, parameters))
        for (size_t at = 0; at < length; at++)
            if (text[at] < '0' || text[at] > '9')
                return "a parameter's number needs a space after it here";
    return NULL;
}

static const char *find_unmatched(const struct tokens *tokens, size_t i, size_t *depth)
{
    static const char pairs[] = "()[]{}";
    struct token token = tokens->items[i];
    const char *bracket =
        token.kind == TOKEN_SYMBOL ? strchr(pairs, tokens->text[token.start]) : NULL;
    if (!bracket)
        return NULL;
    if ((bracket - pairs) % 2)
        return (*depth)-- > 0 ? NULL : "this bracket closes nothing";
    (*depth)++;
    return token.partner && tokens->text[tokens->items[token.partner].start] == bracket[1]
               ? NULL
               : "this bracket is never closed";
}

enum status check_spelling(const struct walk *walk)
{
    size_t depth = 0;
    for (size_t i = 0; i < walk->tokens->count; i++) {
        const char *fault = find_fault(walk->tokens, i);
        if (!fault)
            fault = find_unmatched(walk->tokens, i, &depth);
        if (fault) {
            error_format(walk->error, STATUS_SQL, "%s", fault);
            walk->error->position = walk_position(walk, i);
            return STATUS_SQL;
        }
    }
    return STATUS_OK;
}

bool is_only_tokens(const struct tokens *tokens, size_t length)
{
    size_t end = tokens->items[tokens->count].end;
    return tokens->count > 0 && strspn(tokens->text, plain_space) == tokens->items[0].start &&
           end + strspn(tokens->text + end, plain_space) == length;
}
