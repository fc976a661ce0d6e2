/* SQL that is put together by code, for syntax of ours that a template cannot express. Its strings
 * can hold stretches of the user's text, which keep their positions for errors and are rewritten in
 * turn. All strings last as long as the draft. The first failure sticks, and after it everything
 * here gives something harmless. */
#pragma once

#include "base/arena.h"
#include "sql/from_clause.h"

#include <jansson.h>

struct session;
struct shelf;
struct site;

/* What the rewriter may know of the database. All zeros knows nothing. */
struct catalog_view {
    /* The time column of a source or materialized view, for the caller to free; or NULL. */
    char *(*time_column)(void *context, const char *name);
    void *context;
    struct site *site;
    struct shelf *shelf;
    const struct session *session; /* that embeds photos */
    bool is_stored;                /* the SQL will be kept, as a view or a macro */
    struct db *db;                 /* for the user's own macros; NULL if there can be none */
};

struct draft {
    const struct tokens *tokens;
    struct catalog_view catalog;
    size_t anchor; /* the token that the SQL stands for */
    struct arena *arena;
    struct error *error;
    enum status status;
    size_t bytes;        /* of its strings */
    bool *column_starts; /* see sql/column_names.h */
};

void draft_no_memory(struct draft *draft);

/* Points at a token. `hint` may be NULL. */
void draft_fail(struct draft *draft, size_t token, const char *hint, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Zeroed. NULL when out of memory. */
void *draft_alloc(struct draft *draft, size_t count, size_t size);

/* Hands a new reference to the draft. NULL is running out of memory. */
json_t *draft_keep(struct draft *draft, json_t *json);

const char *draft_format(struct draft *draft, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `list` and then `item`, with the separator if neither is empty. */
const char *draft_join(struct draft *draft, const char *list, const char *separator,
                       const char *item);

/* In double quotes, and in single ones. */
const char *draft_name(struct draft *draft, const char *name);
const char *draft_string(struct draft *draft, const char *text);

/* The user's tokens, as an expression or part of one; and as a relation. */
const char *draft_tokens(struct draft *draft, struct range range);
const char *draft_relation(struct draft *draft, struct range range);

/* As draft_tokens, but `r.ts` becomes `ts`, where the token `qualifier` is that `r`. */
const char *draft_unqualified(struct draft *draft, struct range range, size_t qualifier);

/* `sql` with the user's tokens written out as they are, for a message or a string. */
const char *draft_plain(struct draft *draft, const char *sql);

/* The name that a word or a quoted name stands for, in the user's letter case; else "". */
const char *draft_token_name(struct draft *draft, size_t token);

/* The name of a relation's time column: that of the source or view it names, and else "ts". */
const char *draft_time_column(struct draft *draft, struct range relation);

/* How the rewriter reads a draft's SQL. If `sql` starts with a stretch of the user's text, gives
 * what follows that; else NULL. */
const char *draft_read_stretch(const char *sql, struct range *range, bool *is_relation);

/* The bytes before the next stretch. */
size_t draft_own_length(const char *sql);
