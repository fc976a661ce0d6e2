#include "stream/access/needs.h"

#include <stdarg.h>
#include <stdio.h>

struct name_key name_key(enum use use, const char *name)
{
    struct name_key key;
    size_t length = 0;
    key.text[length++] = (char)use;
    /* DuckDB folds the case of ASCII alone. */
    for (; *name && length + 1 < sizeof key.text; name++)
        key.text[length++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    key.text[length] = '\0';
    return key;
}

void needs_role(struct needs *needs, enum role role, ptrdiff_t position, const char *format, ...)
{
    if (role <= needs->role)
        return;
    needs->role = role;
    needs->position = position;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(needs->reason, sizeof needs->reason, format, arguments);
    va_end(arguments);
}

void needs_unknown(struct needs *needs, ptrdiff_t position, const char *format, ...)
{
    if (*needs->unknown)
        return;
    needs->unknown_position = position;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(needs->unknown, sizeof needs->unknown, format, arguments);
    va_end(arguments);
}

static void add(struct needs *needs, json_t **names, struct name_key key, ptrdiff_t position)
{
    if (!*names)
        *names = json_object();
    if (!json_object_get(*names, key.text))
        needs->out_of_memory |=
            json_object_set_new_nocheck(*names, key.text, json_integer(position)) != 0;
}

void needs_use(struct needs *needs, enum use use, const char *name, ptrdiff_t position)
{
    add(needs, &needs->uses, name_key(use, name), position);
}

void needs_change(struct needs *needs, enum use use, const char *name, ptrdiff_t position)
{
    add(needs, &needs->changes, name_key(use, name), position);
}

void needs_free(struct needs *needs)
{
    json_decref(needs->uses);
    json_decref(needs->changes);
    *needs = (struct needs){0};
}
