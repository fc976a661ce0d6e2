/* What the files behind joins.h share. All memory is the draft's. */
#pragma once

#include "sql/spatial/joins.h"

#include "geo/index/shape_index.h"

enum {
    MAX_TABLES = 64, /* of one FROM, so that a set of them is a word */
    MAX_CONJUNCTS = 64,
    MAX_EDITS = 256,
};

#define NO_TOKEN SIZE_MAX

enum join_type {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,
    JOIN_ANTI,
    JOIN_OTHER, /* ASOF and POSITIONAL */
};

/* A table, or a join of two of these. */
struct from_part {
    struct from_part *left, *right, *parent;
    enum join_type type;
    struct range words, on;   /* the first ends with JOIN */
    uint64_t tables, visible; /* a bit for each table under it; not those right of SEMI and ANTI */

    struct range tokens;   /* of a table, with its alias but without LATERAL */
    struct range relation; /* without its alias too */
    const char *alias;     /* or the name that serves as one */
    bool is_described;
    const struct db_schema *columns; /* then NULL if it does not bind alone */
};

/* One SELECT. A range is empty if it lacks that clause. */
struct block {
    size_t first, from_word;
    struct range items, where;
    size_t tail, end; /* of the clauses after those */
    bool is_operand;  /* of UNION or the like, to which an ORDER BY then belongs */
    struct from_part *root;
    struct from_part *tables[MAX_TABLES];
    size_t table_count;
};

struct edit {
    struct range replaced; /* if it is empty, `sql` goes before its first token */
    const char *sql;
};

/* One attempt on one statement. */
struct rewriting {
    struct draft draft;
    const struct tokens *tokens;
    const struct spatial_host *host;
    size_t *openers; /* for each token, the bracket that it is in; or NO_TOKEN */
    size_t start;    /* where a WITH clause can be put before the statement's query */
    size_t ordinal;  /* of this join among those of the statement, for names */
    struct edit edits[MAX_EDITS];
    size_t edit_count;
};

static inline bool range_is_empty(struct range range)
{
    return range.first >= range.end;
}

/* ---- blocks.c ---- */

/* The tokens inside the innermost brackets round a token, or else all of them. */
struct range level_of(const struct rewriting *rewriting, size_t token);

/* Whether a query starts after that bracket. */
bool opens_query(const struct tokens *tokens, size_t bracket);

/* False if the token is not the FROM of a SELECT, or that has syntax which we do not follow. */
bool block_read(struct rewriting *rewriting, size_t from_word, struct block *block);

/* The item of a select list that holds the token, and is not inside other brackets; or empty. */
struct range select_item_at(const struct rewriting *rewriting, size_t token);

/* ---- conditions.c ---- */

struct conjuncts {
    struct range items[MAX_CONJUNCTS];
    size_t count;
};

/* Adds the parts of a condition that AND joins. False if there are too many. */
bool conjuncts_add(const struct tokens *tokens, struct range condition, struct conjuncts *list);

struct spatial_test {
    struct shape_question question;
    struct range tokens, shapes[2], reach;
    size_t function; /* its name's token, or NO_TOKEN */
    size_t limit;    /* of QUESTION_NEAREST */
};

bool spatial_test_read(const struct tokens *tokens, struct range conjunct,
                       struct spatial_test *test);

/* From a block that sorts by a distance and has a LIMIT. */
bool nearest_test_read(const struct tokens *tokens, const struct block *block,
                       struct spatial_test *test);

/* ---- binding.c ---- */

/* NULL if the query does not bind where `token` is, with no outer query. */
const struct db_schema *describe_at(struct rewriting *rewriting, size_t token, const char *sql);
const struct db_schema *describe_plain(struct rewriting *rewriting, const char *sql);

/* The first row's text in that column, or "". */
const char *select_plain(struct rewriting *rewriting, const char *sql, size_t column);

/* The query with the CTEs that are in sight of `token`, as plain SQL. NULL inside a recursive one.
 */
const char *with_ctes_at(struct rewriting *rewriting, size_t token, const char *sql);

/* Puts a CTE where it sees those, and `token` sees it. */
void add_cte_for(struct rewriting *rewriting, size_t token, const char *definition);

const struct db_schema *table_columns(struct rewriting *rewriting, struct from_part *table);

/* How many rows DuckDB expects of it, or 0. */
double table_size(struct rewriting *rewriting, const struct from_part *table);

/* False too if it reads more than that table. */
bool is_geography(struct rewriting *rewriting, const struct from_part *table,
                  struct range expression);

/* What an expression may read. */
struct reading {
    uint64_t tables;
    bool has_other_names; /* columns of outer queries, or mere keywords */
    bool has_subquery;
};

struct reading reading_of(struct rewriting *rewriting, const struct block *block, uint64_t scope,
                          struct range expression);

/* ---- choice.c ---- */

/* A way to answer a test by an index. */
struct choice {
    struct block *block;
    struct from_part *join; /* whose ON has the test; NULL for WHERE and ORDER BY */
    struct spatial_test test;
    struct from_part *table;
    struct shape_question question;
    struct range shape, other_shape; /* the table's, and the one that is searched for */
    bool reach_is_others;
    struct conjuncts filters; /* of the table alone, which move into its index */
    struct conjuncts rest;    /* of the test's own clause */

    /* The table whose rows are repeated for each match; NULL for a correlated subquery. */
    struct from_part *repeated;
    int form; /* see functions.h */
};

/* Tries the ways to index one test of the block, until one gives SQL that binds. */
bool block_index(struct rewriting *rewriting, struct block *block, struct rewritten *result);

static inline bool choice_is_exact(const struct choice *choice)
{
    return choice->question.kind != QUESTION_NEAR && choice->question.surface == SURFACE_PLANE;
}

/* ---- writing.c, edits.c ---- */

/* False if the choice gives no SQL that binds. */
bool choice_write(struct rewriting *rewriting, const struct choice *choice,
                  struct rewritten *result);

void edit_add(struct rewriting *rewriting, struct range replaced, const char *sql);

/* Keeps a column of a table out of the block's stars. False if the block could see it another way.
 */
bool hide_column(struct rewriting *rewriting, const struct block *block,
                 const struct from_part *table, const char *column);

/* A column without an alias is named after its text, which edits round that token would change. */
void keep_names_around(struct rewriting *rewriting, size_t token);

/* The statement with its edits, whose positions lead to its tokens. */
bool edits_apply(struct rewriting *rewriting, struct rewritten *result);
