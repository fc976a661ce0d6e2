/* How a CREATE statement differs from the one that made an object. It goes by what the user wrote,
 * so a relative path or a model's name that is written the same keeps what it stood for then. */
#pragma once

#include "base/text.h"
#include "stream/run/request.h"

/* A statement of ours, parsed. Free it whatever the outcome. */
struct parsed {
    char *text;
    struct tokens tokens;
    struct command command;
};

enum status parsed_read(struct parsed *parsed, const char *text, size_t length,
                        struct error *error);
void parsed_free(struct parsed *parsed);

/* Space, comments, the case of words and the order of options make none. */
struct difference {
    bool columns, url, query, input;
    bool rule, cooldown;      /* anything in a rule, and that part of it */
    struct text_list options; /* the names of those that are new, changed or gone */
};

/* The request is a CREATE of the same kind. Free the difference whatever the outcome. */
enum status difference_find(const struct request *request, const struct definition *old,
                            struct difference *difference);
void difference_free(struct difference *difference);

bool difference_is_none(const struct difference *difference);
bool difference_has_option(const struct difference *difference, const char *name);

/* Adds the parts that differ, as "URL, lateness", with none of their values. */
void difference_describe(const struct difference *difference, struct text *words);

/* `old` with the request's text, and with its parts in place of those that differ. */
enum status difference_apply(const struct request *request, const struct definition *old,
                             const struct difference *difference, struct definition *definition);
