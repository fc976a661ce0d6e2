#include "cli/report.h"

#include "cli/console.h"
#include "cli/glyphs.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    CONTEXT_BYTES = 60, /* shown on each side of the caret */
};

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

void source_advance(struct source *source, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        source->line += source->text[i] == '\n';
        source->column += !continues_character(source->text[i]);
        if (source->text[i] == '\n')
            source->column = 0;
    }
    source->text += length;
    source->text_length -= length;
}

/* Where a byte of `typed` is in `shown`, which has asterisks in place of some of its parts. */
static size_t place_in_redacted(const char *typed, size_t length, size_t byte, const char *shown)
{
    size_t from = 0;
    size_t to = 0;
    while (from < byte && shown[to]) {
        if (shown[to] == typed[from]) {
            from++;
            to++;
            continue;
        }
        size_t next = to + strspn(shown + to, "*");
        const char *rest = shown[next] ? memmem(typed + from, length - from, shown + next,
                                                strcspn(shown + next, "*"))
                                       : NULL;
        if (next == to || !rest || rest > typed + byte)
            break;
        from = (size_t)(rest - typed);
        to = next;
    }
    return to;
}

/* `line` is a copy of `typed` that may be changed. */
static void write_excerpt(const char *typed, char *line, size_t length, size_t caret, size_t number)
{
    sightline_redact(line);
    caret = place_in_redacted(typed, length, caret, line);
    length = strlen(line);
    for (size_t i = 0; i < length; i++)
        if (line[i] == '\t')
            line[i] = ' ';
    size_t first = caret > CONTEXT_BYTES ? caret - CONTEXT_BYTES : 0;
    size_t end = length - caret > CONTEXT_BYTES ? caret + CONTEXT_BYTES : length;
    while (first > 0 && continues_character(line[first]))
        first--;
    while (end < length && continues_character(line[end]))
        end++;
    int indent = fprintf(stderr, "LINE %zu: %s", number, first ? "..." : "");
    indent += (int)glyphs_write(NULL, line + first, caret - first);
    glyphs_write(stderr, line + first, end - first);
    fprintf(stderr, "%s\n%*s^\n", end < length ? "..." : "", indent, "");
}

/* As in pwd = '...', which may be a wrong guess at an option's name. */
static bool sets_a_secret(const char *text, size_t length)
{
    static const char *const endings[] = {"pw",     "pwd",   "pass",    "sword",
                                          "secret", "token", "headers", NULL};
    for (size_t at = 0; at < length; at++) {
        size_t end = text[at] == '=' ? at : 0;
        size_t value = at + 1;
        while (end > 0 && text[end - 1] == ' ')
            end--;
        while (end > 0 && value < length && text[value] == ' ')
            value++;
        for (const char *const *ending = endings; value < length && text[value] == '\'' && *ending;
             ending++)
            if (end >= strlen(*ending) &&
                strncasecmp(text + end - strlen(*ending), *ending, strlen(*ending)) == 0)
                return true;
    }
    return false;
}

/* A password may stand anywhere in such text, as in INSERT INTO cameras (url, password) ... */
static bool names_a_secret(const char *text, size_t length)
{
    static const char *const words[] = {"password", "passphrase", "passwd", NULL};
    for (const char *const *word = words; *word; word++)
        for (size_t at = 0; at + strlen(*word) <= length; at++)
            if (strncasecmp(text + at, *word, strlen(*word)) == 0 &&
                (at + strlen(*word) == length || text[at + strlen(*word)] != '_'))
                return true;
    return sets_a_secret(text, length);
}

static void write_caret(const struct source *source, size_t at, size_t number)
{
    size_t first = at;
    size_t end = at;
    while (first > 0 && source->text[first - 1] != '\n')
        first--;
    while (end < source->text_length && source->text[end] != '\n' && source->text[end] != '\r')
        end++;
    char *line = calloc(end - first + 1, 1);
    if (!line)
        return;
    memcpy(line, source->text + first, end - first);
    if (!names_a_secret(line, end - first) &&
        !names_a_secret(source->text + source->start, source->length))
        write_excerpt(source->text + first, line, end - first, at - first, number);
    free(line);
}

/* Past the space and the comment lines that come before a statement. */
static size_t first_word(const struct source *source)
{
    size_t at = source->start;
    size_t end = source->start + source->length;
    for (bool in_comment = false; at + 1 < end; at++) {
        const char *here = source->text + at;
        in_comment = (in_comment || (here[0] == '-' && here[1] == '-')) && here[0] != '\n';
        if (!in_comment && (unsigned char)*here > ' ')
            break;
    }
    return at;
}

void report_error(const struct sightline_error *error, const struct source *source)
{
    bool has_caret = source && error->position >= 0 && (size_t)error->position <= source->length;
    struct source place = {0};
    size_t at = 0;
    if (source) {
        at = has_caret ? source->start + (size_t)error->position : first_word(source);
        place = *source;
        source_advance(&place, at);
    }
    if (place.name) {
        glyphs_write(stderr, place.name, strlen(place.name));
        fprintf(stderr, ":%zu:%zu: ", place.line, place.column + 1);
    }
    console_say("error: ", error->message);
    if (has_caret)
        write_caret(source, at, place.line);
    if (error->hint[0])
        console_say("hint: ", error->hint);
    fflush(stderr);
}
