#include "connect/decode/split.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The first `wanted` or line end, or else `end`. */
static inline const char *find_stop(const char *at, const char *end, char wanted)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i ends = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')),
                                    _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
        int found =
            _mm_movemask_epi8(_mm_or_si128(ends, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted))));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#endif
    while (at < end && *at != wanted && *at != '\n' && *at != '\r')
        at++;
    return at;
}

size_t line_length(struct db_text input)
{
    return (size_t)(find_stop(input.bytes, input.bytes + input.length, '\n') - input.bytes);
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

struct db_text text_trimmed(struct db_text text)
{
    while (text.length > 0 && is_blank(text.bytes[0]))
        text = (struct db_text){text.bytes + 1, text.length - 1};
    while (text.length > 0 && is_blank(text.bytes[text.length - 1]))
        text.length--;
    return text;
}

static inline const char *skip_blanks(const char *at, const char *end, char delimiter)
{
    while (at < end && is_blank(*at) && *at != delimiter)
        at++;
    return at;
}

/* Copies a field with one quote for each two, and moves `room` past it. */
static struct db_text unescape(struct db_text field, char **room)
{
    char *start = *room;
    for (size_t i = 0; i < field.length; i += field.bytes[i] == '"' ? 2 : 1)
        *(*room)++ = field.bytes[i];
    return (struct db_text){start, (size_t)(*room - start)};
}

/* `at` is past the opening quote. Gives where the closing one is, or `end` if there is none. */
static const char *find_closing_quote(struct split *split, const char *at, const char *end,
                                      bool *escapes)
{
    for (;; at++) {
        at = find_stop(at, end, '"');
        if (at == end || split->inner_lines > MAX_QUOTED_LINES)
            return end;
        if (*at != '"') {
            split->inner_lines += *at == '\r' || at[-1] != '\r';
        } else if (at + 1 < end && at[1] == '"') {
            *escapes = true;
            at++;
        } else {
            return at;
        }
    }
}

enum split_outcome split_record(struct split *split, struct db_text input, bool final,
                                char delimiter)
{
    const char *at = input.bytes, *end = at + input.length;
    char *room = split->unescaped;
    split->inner_lines = 0;
    for (size_t count = 0;; count++, at++) {
        struct db_text *field = &split->fields[count < MAX_FIELDS ? count : MAX_FIELDS];
        const char *start = skip_blanks(at, end, delimiter);
        if (start < end && *start == '"') {
            bool escapes = false;
            at = find_closing_quote(split, start + 1, end, &escapes);
            if (at == end)
                return final || split->inner_lines > MAX_QUOTED_LINES ? SPLIT_BAD_QUOTE
                                                                      : SPLIT_UNFINISHED;
            *field = (struct db_text){start + 1, (size_t)(at - start - 1)};
            if (escapes)
                *field = unescape(*field, &room);
            at = skip_blanks(at + 1, end, delimiter);
        } else {
            const char *stop = at = find_stop(start, end, delimiter);
            while (stop > start && is_blank(stop[-1]))
                stop--;
            *field = (struct db_text){stop > start ? start : NULL, (size_t)(stop - start)};
        }
        if (at < end && *at == delimiter)
            continue;
        split->count = count + 1;
        split->length = (size_t)(at - input.bytes);
        if (at == end)
            return final ? SPLIT_WHOLE : SPLIT_UNFINISHED;
        return *at == '\n' || *at == '\r' ? SPLIT_WHOLE : SPLIT_BAD_QUOTE;
    }
}
