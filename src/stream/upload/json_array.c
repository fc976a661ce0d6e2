#include "stream/upload/json_array.h"

#include <jansson.h>
#include <string.h>

static size_t skip_space(struct db_text body, size_t at)
{
    while (at < body.length && body.bytes[at] && strchr(" \t\r\n", body.bytes[at]))
        at++;
    return at;
}

/* The length of the object at the start of `text`; or 0, with the fault in `fault`. */
static size_t measure_object(struct db_text text, json_error_t *fault)
{
    json_t *object =
        json_loadb(text.bytes, text.length,
                   JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, fault);
    size_t length = object ? (size_t)fault->position : 0;
    json_decref(object);
    return length;
}

/* JSON allows a line end only between its tokens. */
static void add_as_line(struct text *lines, struct db_text object)
{
    size_t start = lines->length;
    text_add_bytes(lines, object.bytes, object.length);
    for (size_t i = start; i < lines->length; i++)
        if (lines->bytes[i] == '\n' || lines->bytes[i] == '\r')
            lines->bytes[i] = ' ';
    text_add_bytes(lines, "\n", 1);
}

static bool has_at(struct db_text body, size_t at, char character)
{
    return at < body.length && body.bytes[at] == character;
}

static enum status split_array(struct db_text body, size_t at, struct text *lines,
                               struct error *error)
{
    size_t item = 0;
    for (bool more = !has_at(body, at, ']'); more;) {
        json_error_t fault;
        item++;
        if (!has_at(body, at, '{'))
            return error_set(error, STATUS_INVALID, "item %zu of the JSON array is not an object",
                             item);
        size_t length = measure_object((struct db_text){body.bytes + at, body.length - at}, &fault);
        if (length == 0)
            return error_set(error, STATUS_INVALID, "item %zu of the JSON array is malformed: %s",
                             item, fault.text);
        add_as_line(lines, (struct db_text){body.bytes + at, length});
        at = skip_space(body, at + length);
        more = has_at(body, at, ',');
        at = skip_space(body, at + more);
    }
    if (!has_at(body, at, ']') || skip_space(body, at + 1) < body.length)
        return error_set(
            error, STATUS_INVALID,
            "the JSON array must go on with a comma after item %zu, or end the body with ]", item);
    if (item == 0)
        text_add_bytes(lines, "\n", 1);
    return STATUS_OK;
}

enum status json_to_lines(struct db_text body, struct text *lines, struct error *error)
{
    bool has_mark = body.length >= 3 && memcmp(body.bytes, "\xef\xbb\xbf", 3) == 0;
    size_t at = skip_space(body, has_mark ? 3 : 0);
    enum status status = STATUS_OK;
    if (has_at(body, at, '[')) {
        status = split_array(body, skip_space(body, at + 1), lines, error);
    } else if (has_at(body, at, '{')) {
        json_error_t fault;
        struct db_text object = {body.bytes + at, body.length - at};
        object.length = measure_object(object, &fault);
        if (skip_space(body, at + object.length) == body.length)
            add_as_line(lines, object);
    }
    return !status && lines->failed ? error_no_memory(error) : status;
}
