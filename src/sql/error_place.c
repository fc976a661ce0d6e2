#include "sql/error_place.h"

#include "sql/algebra/places.h"
#include "sql/names.h"
#include "sql/secrets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where `message` first has `text` in quotes, or NULL. */
static const char *find_quoted(const char *message, const char *text)
{
    size_t length = strlen(text);
    for (const char *at = strstr(message, text); at && length; at = strstr(at + 1, text))
        if (at > message && (at[-1] == '\'' || at[-1] == '"') && at[length] == at[-1])
            return at;
    return NULL;
}

/* The readers of files know no positions, but they quote the path or the value at fault. */
static void point_at_quoted_string(const struct tokens *tokens, struct error *error)
{
    const char *earliest = NULL;
    ptrdiff_t from = error->position;
    for (size_t i = 0; i < tokens->count; i++) {
        char *text = (ptrdiff_t)tokens->items[i].start >= from ? token_string(tokens, i) : NULL;
        const char *at = text ? find_quoted(error->message, text) : NULL;
        if (at && (!earliest || at < earliest)) {
            earliest = at;
            error->position = tokens->items[i].start;
        }
        free(text);
    }
}

/* A pattern's lengths are checked when it runs, in errors that start as "WITHIN is". */
static void point_at_clause(const struct tokens *tokens, struct error *error)
{
    char word[32] = "";
    size_t length = strspn(error->message, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    if (error->position >= 0 || length < 2 || length >= sizeof word ||
        strncmp(error->message + length, " is ", strlen(" is ")) != 0)
        return;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)tolower(error->message[i]);
    size_t count = 0;
    for (size_t i = 0; i < tokens->count; i++)
        if (token_is(tokens, i, word))
            error->position = count++ ? -1 : (ptrdiff_t)tokens->items[i].start;
}

/* The line that holds the caret is shown to the user, and may end up in a log. */
static bool holds_secret(const struct tokens *tokens)
{
    for (size_t i = 1; i < 5 && token_is(tokens, 0, "create"); i++)
        if (token_is(tokens, i, "secret") && !token_is(tokens, i - 1, "table") &&
            !token_is(tokens, i - 1, "view"))
            return true;
    return false;
}

void place_error(const struct tokens *tokens, const struct rewritten *rewritten,
                 struct error *error)
{
    rewritten_map_error(rewritten, error);
    hide_broken_secret(tokens, error);
    events_place_error(tokens, error);
    point_at_clause(tokens, error);
    if (error->status != STATUS_SQL)
        point_at_quoted_string(tokens, error);
    if (holds_secret(tokens))
        error->position = -1;
}

/* The errors of options start with the option's name, or end with it. */
static bool is_about(const char *message, const char *option)
{
    const char *last_word = strrchr(message, ' ');
    size_t length = strlen(option);
    return (strncasecmp(message, option, length) == 0 && message[length] == ' ') ||
           (strstr(message, "no option") && last_word && strcasecmp(last_word + 1, option) == 0);
}

static void point_at_option(const struct tokens *tokens, struct error *error)
{
    for (size_t i = 0; error->position < 0 && i < tokens->count; i++) {
        char *name = token_is(tokens, i + 1, "=") ? token_name(tokens, i) : NULL;
        if (name && is_about(error->message, name))
            error->position = tokens->items[i].start;
        free(name);
    }
}

void place_command_error(const struct tokens *tokens, struct error *error)
{
    events_place_error(tokens, error);
    point_at_option(tokens, error);
    point_at_clause(tokens, error);
    if (error->position < 0)
        point_at_quoted_string(tokens, error);
    if (has_secret_option(tokens))
        error->position = -1;
}
