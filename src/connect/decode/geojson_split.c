#include "connect/decode/geojson_split.h"

#include <string.h>

enum {
    RECORD_SEPARATOR = 0x1E,
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

bool text_equals(struct db_text text, const char *string)
{
    return text.bytes && text.length == strlen(string) &&
           memcmp(text.bytes, string, text.length) == 0;
}

size_t text_count_lines(struct db_text text)
{
    size_t count = 0;
    const char *end = text.bytes + text.length;
    for (const char *at = text.bytes; at && at < end; count += at != NULL) {
        at = memchr(at, '\n', (size_t)(end - at));
        at = at ? at + 1 : NULL;
    }
    return count;
}

/* Whether `ending` comes just before `*end`, but for space. Moves `*end` to its start if so. */
static bool follows(const char *bytes, size_t *end, const char *ending)
{
    size_t at = *end, length = strlen(ending);
    while (at > 0 && is_space(bytes[at - 1]))
        at--;
    if (at < length || memcmp(bytes + at - length, ending, length) != 0)
        return false;
    *end = at - length;
    return true;
}

/* A brace that starts a line, after one line that wants no object there, starts the next record. */
static bool starts_next_record(const struct geojson_split *split, const char *bytes, size_t at)
{
    if (split->spans_lines || at == 0 || bytes[at - 1] != '\n')
        return false;
    bool opens_list = follows(bytes, &at, "[");
    return !follows(bytes, &at, ":") || (opens_list && follows(bytes, &at, "\"coordinates\""));
}

static bool scan_string(struct geojson_split *split, char byte)
{
    if (byte == '\n' || byte == RECORD_SEPARATOR)
        return true;
    split->in_string = split->after_backslash || byte != '"';
    split->after_backslash = !split->after_backslash && byte == '\\';
    return false;
}

/* True at the part's end, which is then `scanned`. */
static bool scan_brackets(struct geojson_split *split, struct db_text window)
{
    static const bool matters[256] = {
        ['"'] = true, ['\\'] = true, ['['] = true,  [']'] = true,
        ['{'] = true, ['}'] = true,  ['\n'] = true, [RECORD_SEPARATOR] = true};
    const char *bytes = window.bytes;
    for (size_t at = split->scanned; at < window.length; at++) {
        char byte = bytes[at];
        if (!matters[(unsigned char)byte] && !split->after_backslash)
            continue;
        split->scanned = at;
        if (split->in_string) {
            if (scan_string(split, byte))
                return true;
            continue;
        }
        if (byte == RECORD_SEPARATOR || (byte == '{' && starts_next_record(split, bytes, at)))
            return true;
        split->spans_lines |= byte != '\n' && split->has_line_end;
        split->has_line_end |= byte == '\n';
        split->in_string = byte == '"';
        split->depth += (size_t)((byte == '{' || byte == '[') - (byte == '}' || byte == ']'));
        size_t before = at;
        if (byte == '[' && split->depth == 2 && split->part == PART_OBJECT &&
            follows(bytes, &before, ":") && follows(bytes, &before, "\"features\""))
            split->part = PART_HEAD;
        split->scanned = at + 1;
        if (split->depth == 0 || split->part == PART_HEAD)
            return true;
    }
    split->scanned = window.length;
    return false;
}

static bool scan_stray(struct geojson_split *split, struct db_text window)
{
    for (; split->scanned < window.length; split->scanned++) {
        char byte = window.bytes[split->scanned];
        if (byte == '\n' || byte == '\r' || byte == RECORD_SEPARATOR ||
            (split->in_collection && (byte == ',' || byte == ']')))
            return true;
    }
    return false;
}

static size_t space_length(struct db_text window)
{
    size_t at = 0, mark = strlen(byte_order_mark);
    if (window.length >= mark && memcmp(window.bytes, byte_order_mark, mark) == 0)
        return mark;
    while (at < window.length &&
           (is_space(window.bytes[at]) || window.bytes[at] == RECORD_SEPARATOR))
        at++;
    return at;
}

enum geojson_part geojson_split_next(struct geojson_split *split, struct db_text window, bool final,
                                     size_t *length)
{
    if (!split->part) {
        char first = window.bytes[0];
        *length = first == ',' ? 1 : space_length(window);
        if (*length > 0)
            return first == ',' ? PART_COMMA : PART_SPACE;
        if (first == byte_order_mark[0] && window.length < strlen(byte_order_mark) && !final)
            return PART_UNFINISHED;
        split->part = first == '{' ? PART_OBJECT : first == ']' ? PART_TAIL : PART_STRAY;
        split->depth = split->part == PART_TAIL ? 2 : 0;
    }
    if (!(split->part == PART_STRAY ? scan_stray : scan_brackets)(split, window) && !final)
        return PART_UNFINISHED;
    enum geojson_part part = split->part;
    *length = split->scanned;
    *split = (struct geojson_split){.in_collection = part == PART_HEAD ||
                                                     (split->in_collection && part != PART_TAIL)};
    return part;
}

void geojson_add_whole(struct text *json, enum geojson_part part, struct db_text text)
{
    text_add(json, "%s", part == PART_TAIL ? "{\"features\":[" : "");
    text_add_bytes(json, text.bytes, text.length);
    text_add(json, "%s", part == PART_HEAD ? "]}" : "");
}

static size_t skip_space(struct db_text text, size_t at)
{
    while (at < text.length && is_space(text.bytes[at]))
        at++;
    return at;
}

static bool has_at(struct db_text text, size_t at, char byte)
{
    return at < text.length && text.bytes[at] == byte;
}

/* `at` is at its opening quote. */
static size_t skip_string(struct db_text text, size_t at)
{
    for (at++; at < text.length && text.bytes[at] != '"'; at++)
        at += text.bytes[at] == '\\';
    return at < text.length ? at + 1 : text.length;
}

static size_t skip_value(struct db_text text, size_t at)
{
    for (size_t depth = 0; at < text.length;) {
        char byte = text.bytes[at];
        bool closes = byte == ']' || byte == '}';
        if (depth == 0 && (closes || byte == ',' || is_space(byte)))
            break;
        depth += (size_t)((byte == '[' || byte == '{') - closes);
        at = byte == '"' ? skip_string(text, at) : at + 1;
        if (depth == 0 && (closes || byte == '"'))
            break;
    }
    return at;
}

bool json_member_next(struct db_text object, struct json_member *member)
{
    size_t at = skip_space(object, member->end);
    if (!has_at(object, at, member->end ? ',' : '{'))
        return false;
    size_t key = skip_space(object, at + 1);
    if (!has_at(object, key, '"'))
        return false;
    size_t key_end = skip_string(object, key);
    at = skip_space(object, key_end);
    if (!has_at(object, at, ':'))
        return false;
    at = skip_space(object, at + 1);
    size_t end = skip_value(object, at);
    if (end == at)
        return false;
    *member = (struct json_member){
        {object.bytes + key + 1, key_end - key - 2}, {object.bytes + at, end - at}, end};
    return true;
}

bool json_members_ended(struct db_text object, const struct json_member *member)
{
    size_t at = skip_space(object, member->end ? member->end : 1);
    return has_at(object, at, '}') && at + 1 == object.length;
}

struct db_text json_member_find(struct db_text object, const char *key)
{
    for (struct json_member member = {0}; json_member_next(object, &member);)
        if (text_equals(member.key, key))
            return member.value;
    return (struct db_text){0};
}
