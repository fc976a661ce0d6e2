/* A string that grows. All zeros is an empty one. Running out of memory is remembered, so that a
 * run of additions needs one check, at its end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct text {
    char *bytes; /* terminated, or NULL if nothing was added */
    size_t length, capacity;
    bool failed;
};

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_add_va(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* As SQL: a name in double quotes, and a string in single ones. */
void text_add_name(struct text *text, const char *name);
void text_add_string(struct text *text, const char *string);

/* As SQL, a path or a message, which may have been cut short or be in another encoding. */
void text_add_mended(struct text *text, const char *string);

/* Hands the string to the caller to free, and leaves `text` empty. NULL if memory ran out. */
char *text_take(struct text *text);
void text_free(struct text *text);

/* `bytes` need not be terminated. */
bool text_starts_in_any_case(const char *bytes, size_t length, const char *start);
