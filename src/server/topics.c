#include "server/topics.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static bool is_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || (letter & 0x80);
}

static const char *skip_past(const char *at, const char *end, const char *mark)
{
    const char *found = memmem(at, (size_t)(end - at), mark, strlen(mark));
    return found ? found + strlen(mark) : end;
}

/* Copies the next word, or name in quotes, and gives what follows it. */
static const char *read_word(const char *at, const char *end, char *word, size_t size)
{
    while (at < end && !is_letter(*at) && *at != '"') {
        bool has_two = end - at > 1;
        at = has_two && memcmp(at, "--", 2) == 0   ? skip_past(at, end, "\n")
             : has_two && memcmp(at, "/*", 2) == 0 ? skip_past(at, end, "*/")
                                                   : at + 1;
    }
    bool is_quoted = at < end && *at == '"';
    const char *start = at + is_quoted;
    for (at = start; at < end && (is_quoted ? *at != '"' : is_letter(*at));)
        at++;
    snprintf(word, size, "%.*s", (int)(at - start), start);
    return at + (is_quoted && at < end);
}

static bool has_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = length ? strcasestr(text, word) : NULL; at; at = strcasestr(at + 1, word))
        if ((at == text || !is_letter(at[-1])) && !is_letter(at[length]))
            return true;
    return false;
}

struct topics topics_of(const char *statement, size_t length)
{
    struct topics topics = {0};
    const char *end = statement + length;
    char word[sizeof topics.name];
    const char *at = read_word(statement, end, word, sizeof word);
    topics.is_all = has_word("wait", word);
    if (!has_word("create alter insert refresh drop", word))
        return topics;
    bool is_source = false;
    do {
        is_source |= has_word("source", word);
        at = read_word(at, end, word, sizeof word);
    } while (has_word("or replace source sink rule materialized view into if not exists", word));
    if (has_word("table temp temporary macro", word))
        return topics;
    memcpy(topics.name, word, sizeof word);
    at = skip_past(at, end, "'");
    for (size_t i = 0; is_source && i + 1 < sizeof topics.path && at < end && !strchr("'*?[", *at);)
        topics.path[i++] = *at++;
    return topics;
}

bool topics_match(const struct topics *topics, const char *warning)
{
    return topics->is_all || has_word(warning, topics->name) ||
           (*topics->path && strstr(warning, topics->path));
}
