#include "sql/secrets.h"

#include "base/redact.h"
#include "base/text.h"
#include "sql/from_clause.h"
#include "sql/names.h"

#include <stdlib.h>
#include <string.h>

/* A Kafka client's `properties` may hold its password. The path of a file is no secret. */
static bool names_a_secret(const struct tokens *tokens, size_t index)
{
    static const char *const parts[] = {"password", "passphrase", "secret",     "token", "headers",
                                        "auth",     "credential", "properties", "_key",  NULL};
    static const char *const assignments[] = {"=", ":=", "=>", NULL};
    if (!token_is_any(tokens, index + 1, assignments))
        return false;
    char *name = token_name(tokens, index);
    bool is_secret = false;
    for (size_t i = 0; name && parts[i]; i++)
        is_secret |= strcasestr(name, parts[i]) && !strcasestr(name, "_file");
    free(name);
    return is_secret;
}

static size_t find_noun(const struct tokens *tokens)
{
    return token_is(tokens, 1, "or") ? 3 : 1;
}

static bool takes_secrets(const struct tokens *tokens)
{
    return (token_is(tokens, 0, "create") || token_is(tokens, 0, "alter")) &&
           !token_is(tokens, find_noun(tokens), "materialized");
}

/* In the rest of a rule, `NEW.author = 'x'` is no option. */
static bool is_in_rules_sql(const struct tokens *tokens, size_t index)
{
    static const char *const before_options[] = {"(", ",", NULL};
    return token_is(tokens, find_noun(tokens), "rule") &&
           !token_is_any(tokens, index - 1, before_options);
}

bool has_secret_option(const struct tokens *tokens)
{
    for (size_t i = 0; takes_secrets(tokens) && i < tokens->count; i++)
        if (names_a_secret(tokens, i) && !is_in_rules_sql(tokens, i))
            return true;
    return false;
}

static bool is_value_of_secret(const struct tokens *tokens, size_t index)
{
    return index >= 2 && takes_secrets(tokens) && names_a_secret(tokens, index - 2) &&
           !is_in_rules_sql(tokens, index - 2);
}

/* Whether the token may be only the first part of a password or a URL. */
static bool is_cut_short(const struct tokens *tokens, size_t index)
{
    static const char *const after_values[] = {",", ")", "]", "|", ":", ";", NULL};
    struct token token = tokens->items[index];
    bool is_option = is_value_of_secret(tokens, index) && !token.partner;
    if (!is_option && !(token.kind == TOKEN_STRING &&
                        memmem(tokens->text + token.start, token.end - token.start, "://", 3)))
        return false;
    if (tokens->items[tokens->count - 1].kind == TOKEN_UNCLOSED)
        return true;
    if (index + 1 == tokens->count || token_is(tokens, index + 1, ",") ||
        token_is(tokens, index + 1, ")"))
        return false;
    return is_option || (tokens->items[index + 1].start == token.end &&
                         !token_is_any(tokens, index + 1, after_values));
}

void hide_broken_secret(const struct tokens *tokens, struct error *error)
{
    if (error->status != STATUS_SQL ||
        !(strstr(error->message, ", and found ") || strstr(error->message, " at or near ")))
        return;
    for (size_t i = 0; i < tokens->count; i++) {
        if ((ptrdiff_t)tokens->items[i].start > error->position || !is_cut_short(tokens, i))
            continue;
        error_format(error, STATUS_SQL, "a password or URL lacks its quotes, or has one in it");
        error_hint(error, "put it in single quotes, and write one inside it twice, as in 'it''s'");
        error->position = tokens->items[i].start;
        return;
    }
}

/* The parenthesis that opens the options of a source, sink or rule; else the count. */
static size_t find_options(const struct tokens *tokens)
{
    for (size_t i = 0; takes_secrets(tokens) && i < tokens->count; i++) {
        if (token_is(tokens, i, "(") && token_is(tokens, i - 1, "with"))
            return i;
        if (tokens->items[i].partner)
            i = tokens->items[i].partner;
    }
    return tokens->count;
}

/* The token after the value that starts at `index`. */
static size_t skip_value(const struct tokens *tokens, size_t index)
{
    for (; index < tokens->count && !token_is(tokens, index, ",") && !token_is(tokens, index, ")");
         index++)
        if (tokens->items[index].partner)
            index = tokens->items[index].partner;
    return index;
}

/* The query of a source may put a login together from strings, or have a column of passwords. */
static bool hides_login(const struct tokens *tokens, size_t first, size_t end)
{
    bool found = false;
    for (size_t i = first; !found && i < end; i++) {
        struct token token = tokens->items[i];
        char *text = token.kind == TOKEN_STRING
                         ? strndup(tokens->text + token.start, token.end - token.start)
                         : token_name(tokens, i);
        if (token.kind == TOKEN_STRING)
            found = !text || (may_be_part_of_login(text) &&
                              (!has_credentials(text) || token_is(tokens, i + 1, "|")));
        else
            found = text && is_secret_name(text);
        free(text);
    }
    return found;
}

/* Gives the bytes of the statement that it has copied. */
static size_t mask_query(const struct tokens *tokens, struct text *text)
{
    size_t open = find_outside_brackets(tokens, 0, tokens->count, "from") + 1;
    size_t close = token_is(tokens, open, "(") ? tokens->items[open].partner : 0;
    size_t copied = 0;
    if (find_outside_brackets(tokens, 0, open - 1, "source") > 3 ||
        !hides_login(tokens, open, close))
        return 0;
    for (size_t i = open; i < close; i++)
        if (tokens->items[i].kind == TOKEN_STRING) {
            text_add_bytes(text, tokens->text + copied, tokens->items[i].start - copied);
            text_add(text, "'***'");
            copied = tokens->items[i].end;
        }
    return copied;
}

enum status mask_secrets(const char *statement, char **masked, struct error *error)
{
    struct tokens tokens;
    enum status status = tokens_read(statement, strlen(statement), &tokens, error);
    if (status)
        return status;
    struct text text = {0};
    size_t copied = mask_query(&tokens, &text);
    for (size_t i = find_options(&tokens); i < tokens.count; i++) {
        if (!names_a_secret(&tokens, i) || is_in_rules_sql(&tokens, i))
            continue;
        text_add_bytes(&text, statement + copied, tokens.items[i + 2].start - copied);
        text_add(&text, "'***'");
        i = skip_value(&tokens, i + 2);
        copied = tokens.items[i - 1].end;
    }
    text_add(&text, "%s", statement + copied);
    tokens_free(&tokens);
    *masked = text_take(&text);
    if (!*masked)
        return error_no_memory(error);
    redact_urls(*masked);
    return STATUS_OK;
}
