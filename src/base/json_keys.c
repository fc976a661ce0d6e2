#include "base/json_keys.h"

#include <jansson.h>

/* `taken` has every name, true once it is used. */
static char *unique_key(json_t *taken, const char *name)
{
    json_t *key = json_string(name);
    if (json_is_true(json_object_get(taken, name))) {
        for (int number = 1; key && json_object_get(taken, json_string_value(key)); number++) {
            json_decref(key);
            key = json_sprintf("%s_%d", name, number);
        }
    }
    bool noted = key && json_object_set_new(taken, json_string_value(key), json_true()) == 0;
    char *text = noted ? json_dumps(key, JSON_ENCODE_ANY) : NULL;
    json_decref(key);
    return text;
}

bool json_keys_make(const struct text_list *names, struct text_list *keys)
{
    json_t *taken = json_object();
    bool made = true;
    for (size_t i = 0; made && i < names->count; i++)
        made = !json_object_set_new(taken, names->items[i], json_false());
    for (size_t i = 0; made && i < names->count; i++)
        made = text_list_take(keys, unique_key(taken, names->items[i]));
    json_decref(taken);
    return made;
}
