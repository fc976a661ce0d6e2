#include "db/json_value.h"

#include <string.h>

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The length of the string, number, word or punctuation mark at `at`. */
static size_t piece_length(struct db_text text, size_t at)
{
    static const char separators[] = "[]{},: \t\r\n";
    size_t end = at + 1;
    if (text.bytes[at] == '"') {
        while (end < text.length && text.bytes[end] != '"')
            end += text.bytes[end] == '\\' ? 2 : 1;
        return (end < text.length ? end + 1 : text.length) - at;
    }
    while (!is_one_of(text.bytes[at], separators) && end < text.length &&
           !is_one_of(text.bytes[end], separators))
        end++;
    return end - at;
}

/* The strings are those that PostgreSQL's to_json gives. */
static const char *name_if_not_finite(const char *piece, size_t length)
{
    size_t sign = piece[0] == '-' || piece[0] == '+';
    if (length < sign + 3)
        return NULL;
    if (strncasecmp(piece + sign, "nan", 3) == 0)
        return "\"NaN\"";
    if (strncasecmp(piece + sign, "inf", 3) == 0)
        return piece[0] == '-' ? "\"-Infinity\"" : "\"Infinity\"";
    return NULL;
}

/* Most values are one string or one number. */
static bool is_plain(struct db_text loose)
{
    if (loose.length == 0 || loose.bytes[0] <= ' ')
        return false;
    char last = loose.bytes[loose.length - 1];
    return last == '"' || (last >= '0' && last <= '9');
}

void text_add_strict_json(struct text *json, struct db_text loose)
{
    if (is_plain(loose)) {
        text_add_bytes(json, loose.bytes, loose.length);
        return;
    }
    size_t start = json->length;
    for (size_t at = 0, length = 0; at < loose.length; at += length) {
        const char *piece = loose.bytes + at;
        length = piece_length(loose, at);
        if (is_one_of(*piece, " \t\r\n"))
            continue;
        if (is_one_of(*piece, "]}") && json->length > start && json->bytes[json->length - 1] == ',')
            json->length--;
        const char *name = name_if_not_finite(piece, length);
        text_add_bytes(json, name ? name : piece, name ? strlen(name) : length);
    }
}

enum status json_made_strict(struct db_text loose, char **json, struct error *error)
{
    struct text strict = {0};
    text_add_strict_json(&strict, loose);
    *json = text_take(&strict);
    return *json ? STATUS_OK : error_no_memory(error);
}
