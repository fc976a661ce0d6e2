/* All that is defined in a database at one time, and what each definition needs and uses. Once it
 * is made it never changes, so sessions share it. */
#pragma once

#include "base/text_list.h"
#include "stream/access/needs.h"
#include "stream/run/runtime.h"

/* In the comment of a table that is for admins alone. */
#define CREDENTIALS_MARK "holds credentials"

/* All the definitions that have one key: a macro's overloads, or a name in several schemas. */
struct atlas_entry {
    char *key;
    char *title; /* as in "the view recent" */
    struct needs needs;
    enum stored_text text;
    struct text_list tables; /* that hold its rows, as names for use in SQL */
    bool is_in_main;
    bool is_rule;
    bool is_writers; /* an object that no admin made */

    /* Of a macro. Each overload is {"parameters": [names], "relations": [bool], "body": text}. */
    json_t *overloads;

    /* Of a stream or table, as keys. */
    json_t *makers;      /* the source or materialized view that it is */
    json_t *fillers;     /* the rules that insert into it */
    bool is_camera_list; /* of a source with a query */
};

struct atlas {
    atomic_size_t owners;
    char *database; /* in lower case, as all names here */
    /* Sets, as objects. */
    json_t *attached, *schemas, *system_functions, *system_views;
    json_t *keywords;                        /* to whether it is reserved */
    json_t *listed_functions, *listed_views; /* see functions.h */

    struct atlas_entry **entries;
    size_t entry_count, entry_capacity;
    json_t *index;            /* from keys to places in `entries` */
    struct text_list unnamed; /* macros that SQL can call without naming them, as "+" */

    /* From keys to the title of the definition that is the cause. */
    json_t *pinned;   /* only an admin may create, replace, alter or drop it */
    json_t *steering; /* its rows choose files or URLs, so only an admin may change them */
    json_t *listing;  /* a list of cameras reads it, so it may hold credentials */
    json_t *secret;   /* and it does, whatever its rows are */
    unsigned secret_texts;
};

/* As the session's connection sees it now. It takes about 40 ms. */
enum status atlas_make(struct runtime *runtime, struct atlas **atlas, struct error *error);

/* `atlas` may be NULL. */
void atlas_release(struct atlas *atlas);

/* NULL if there is none. */
struct atlas_entry *atlas_find(const struct atlas *atlas, const char *key);

/* ---- reach.c ---- */

enum reach_kind {
    REACH_RUN,      /* what runs with it: views, macros, defaults */
    REACH_UPSTREAM, /* and what makes the streams that it reads */
    REACH_ROWS,     /* and the rules that fill them */
};

/* The keys that `start` leads to, each to the position of its first use in `start`. The caller
 * releases it. NULL when out of memory. */
json_t *atlas_reach(const struct atlas *atlas, const struct needs *start, enum reach_kind kind);

/* Fills in `pinned` and what follows it. False when out of memory. */
bool atlas_find_dependence(struct atlas *atlas);
