/* What a statement or a stored definition asks of a role by itself, and the names that it uses. */
#pragma once

#include "base/role.h"

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    NAME_KEY_SIZE = 320,
    REASON_SIZE = 512,
};

/* The first byte of a key, which a name in lower case follows. */
enum use {
    USE_READ = 'r',   /* of a table, view or stream */
    USE_WRITE = 'w',  /* of its rows, which runs its defaults and checks */
    USE_CALL = 'c',   /* of a macro */
    USE_OBJECT = 'o', /* all that a source, materialized view, sink, rule or concept runs */
};

struct name_key {
    char text[NAME_KEY_SIZE];
};

/* Longer names share a key, which can only refuse more. */
struct name_key name_key(enum use use, const char *name);

/* All zeros needs nothing. Positions are in the user's statement, or -1. */
struct needs {
    enum role role;
    char reason[REASON_SIZE]; /* the first thing that asked for that role */
    ptrdiff_t position;
    /* A complaint about a name that is unknown, and so cannot be judged. */
    char unknown[REASON_SIZE];
    ptrdiff_t unknown_position;

    json_t *uses;         /* from keys to positions */
    json_t *changes;      /* the same, for what it would create, replace, alter or drop */
    unsigned shows;       /* the texts of definitions, as in `enum stored_text` */
    bool computes_path;   /* a file's name may come from the rows that it reads */
    bool has_credentials; /* in a URL */
    bool
        hints_at_secret; /* by a name such as password, or a string that could be part of a login */
    bool is_stored;      /* it will run later, as a view or a rule does */
    bool out_of_memory;
};

enum stored_text {
    TEXT_OF_VIEWS = 1,
    TEXT_OF_MACROS = 2,
    TEXT_OF_TABLES = 4,
};

/* The reason is the subject of "needs the role admin". */
void needs_role(struct needs *needs, enum role role, ptrdiff_t position, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

void needs_unknown(struct needs *needs, ptrdiff_t position, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void needs_use(struct needs *needs, enum use use, const char *name, ptrdiff_t position);
void needs_change(struct needs *needs, enum use use, const char *name, ptrdiff_t position);

/* Leaves it all zeros. */
void needs_free(struct needs *needs);
