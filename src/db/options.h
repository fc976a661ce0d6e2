/* Named options, described once in a table that SQL functions and the C API both parse by. */
#pragma once

#include "db/function.h"

enum option_type {
    OPTION_TEXT,      /* char *, not empty */
    OPTION_TEXT_LIST, /* struct text_list, not empty; each use adds to it */
    OPTION_CHOICE,    /* int, an index into `choices` */
    OPTION_NUMBER,    /* double, from `min` to `max` */
    OPTION_TIMESTAMP, /* struct optional_time */
    OPTION_DURATION,  /* int64_t microseconds, from seconds or [hours:]minutes:seconds */
    OPTION_BOOLEAN,   /* bool */
    OPTION_INTERVAL,  /* int64_t microseconds, from text such as '5 seconds'; not negative */
    OPTION_BYTES,     /* int64_t, from text such as '20 MB' or '1 GiB' */
};

struct optional_time {
    bool given;
    int64_t time_us;
};

/* A table ends with an entry that has no name. */
struct option_def {
    const char *name;
    enum option_type type;
    size_t offset;              /* of its member in the settings */
    const char *const *choices; /* ends with NULL */
    double min, max;
};

/* NULL if there is none of that name. */
const struct option_def *option_find(const struct option_def *options, const char *name);

enum status option_set(const struct option_def *option, const char *text, void *settings,
                       struct error *error);

/* `arguments` has one entry for each of `options`. */
enum status options_set_all(const struct option_def *options, const struct db_argument *arguments,
                            void *settings, struct error *error);

/* The options of WITH (...), as the user gave them. */
struct option_list {
    struct text_list names, values; /* side by side; a list's items repeat its name */
};

/* The last value of that name, or NULL. */
const char *option_list_get(const struct option_list *list, const char *name);

/* Sets those of `list` that are in `options`, and passes over the others. */
enum status options_take(const struct option_def *options, const struct option_list *list,
                         void *settings, struct error *error);

/* Refuses a name that is in none of `tables`, which ends with NULL. `owner` is as in "a sink". */
enum status options_check_known(const struct option_def *const *tables,
                                const struct option_list *list, const char *owner,
                                struct error *error);

void options_free(const struct option_def *options, void *settings);

/* Adds ", name" for each option to the end of the error's hint. */
void options_add_to_hint(const struct option_def *options, struct error *error);
