#include "base/text.h"

#include "base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool make_room(struct text *text, size_t more)
{
    text->failed |= !ARRAY_RESERVE(text->bytes, text->capacity, text->length + more + 1);
    return !text->failed;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    if (!make_room(text, length))
        return;
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add_va(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    text->failed |= length < 0;
    if (length >= 0 && make_room(text, (size_t)length)) {
        vsnprintf(text->bytes + text->length, (size_t)length + 1, format, again);
        text->length += (size_t)length;
    }
    va_end(again);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_va(text, format, arguments);
    va_end(arguments);
}

static void add_quoted(struct text *text, const char *content, char quote)
{
    text_add_bytes(text, &quote, 1);
    for (const char *found; (found = strchr(content, quote)); content = found + 1) {
        text_add_bytes(text, content, (size_t)(found - content) + 1);
        text_add_bytes(text, &quote, 1);
    }
    text_add_bytes(text, content, strlen(content));
    text_add_bytes(text, &quote, 1);
}

void text_add_name(struct text *text, const char *name)
{
    add_quoted(text, name, '"');
}

void text_add_string(struct text *text, const char *string)
{
    add_quoted(text, string, '\'');
}

void text_add_mended(struct text *text, const char *string)
{
    text_add(text, "decode(unhex('");
    for (; *string; string++)
        text_add(text, "%02X", (unsigned char)*string);
    text_add(text, "'), 'replace')");
}

char *text_take(struct text *text)
{
    text_add_bytes(text, "", 0);
    char *taken = text->failed ? NULL : text->bytes;
    if (taken)
        text->bytes = NULL;
    text_free(text);
    return taken;
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

bool text_starts_in_any_case(const char *bytes, size_t length, const char *start)
{
    return length >= strlen(start) && strncasecmp(bytes, start, strlen(start)) == 0;
}
