/* What each built-in function and system view asks of a role. Whatever is on no list needs admin.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum builtin_class {
    BUILTIN_UNLISTED,
    BUILTIN_HARMLESS,
    BUILTIN_WRITES,
    BUILTIN_RESERVED,       /* for admins */
    BUILTIN_RESERVED_TABLE, /* the same, but it stands only in FROM, so an alias may have its name
                             */
    BUILTIN_TAKES_PATH,     /* for admins, and its path may come from a row */
    BUILTIN_PICTURE,        /* its last argument lists options, of which some are paths */
    BUILTIN_PICTURE_FILE,
    BUILTIN_MACHINE,     /* its first argument holds SQL */
    BUILTIN_TAKES_TABLE, /* in FROM, its first argument names a table */
    /* These show the text of definitions, so they are for admins while one has credentials. */
    BUILTIN_SHOWS_VIEWS,
    BUILTIN_SHOWS_MACROS,
    BUILTIN_SHOWS_TABLES,
    BUILTIN_SHOWS_TABLES_AND_VIEWS,
};

/* Objects from lower-case names to classes, for the caller to release. NULL when out of memory. */
json_t *builtin_functions(void);
json_t *builtin_views(void);

enum builtin_class builtin_class_of(const json_t *list, const char *name);

/* Whether DuckDB calls a function of that name for an operator, a keyword or other syntax. */
bool is_called_unnamed(const char *name);
