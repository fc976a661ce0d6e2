#include "sql/from_clause.h"

#include "sql/concepts/is_a_syntax.h"
#include "sql/moving/calls.h"

#include "base/files.h"

#include <stdlib.h>

static const struct expansion *const expansions[] = {
    &track_expansion,           &read_mot_expansion,
    &tumble_expansion,          &hop_expansion,
    &session_expansion,         &tumble_rows_expansion,
    &hop_rows_expansion,        &window_between_expansion,
    &match_events_expansion,    &intervals_expansion,
    &sustained_expansion,       &fluent_expansion,
    &interval_union_expansion,  &interval_intersect_expansion,
    &interval_except_expansion, &probable_fluent_expansion,
    &learn_fluent_expansion,    &refine_expansion,
    &forecast_expansion,        &crossings_expansion,
    &visits_expansion,          &blanks_expansion,
    &identities_expansion,      &motion_expansion,
    &pairs_expansion,           &geofence_expansion,
    &nearby_expansion,          &nearby_changes_expansion,
    &concepts_expansion,        NULL,
};

/* All of these are reserved, so none is a name unless it follows a dot or AS. */
static const char *const clauses[] = {
    "select", "where", "group",     "having", "qualify", "window",    "order", "limit",
    "offset", "union", "intersect", "except", "fetch",   "returning", "when",  NULL,
};
static const char *const joins[] = {
    "join", "inner", "left", "right", "full",  "cross",       "natural", "asof", "positional",
    "semi", "anti",  "on",   "using", "pivot", "tablesample", "unpivot", NULL,
};
static const char *const query_starts[] = {"select", "with", "values", NULL};
static const char *const pivots[] = {"pivot", "unpivot", "pivot_wider", "pivot_longer", NULL};
static const char *const functions_with_from[] = {"extract", "trim", "substring", "overlay", NULL};
static const char *const opening[] = {"(", "[", "{", NULL};
static const char *const closing[] = {")", "]", "}", NULL};

/* The state inside one pair of brackets. */
struct level {
    bool in_from;      /* a comma starts a table */
    bool in_query;     /* so AS is followed by a name, and not as in CREATE ... AS FROM */
    bool table_next;   /* the next token starts one */
    bool from_is_word; /* as in extract(year FROM ts) and COPY t FROM 'file' */
    bool using_table;  /* as in DELETE ... USING and MERGE ... USING */
    size_t open_cases; /* their WHEN is not that of MERGE */
};

const struct expansion *expansion_named(const struct tokens *tokens, size_t index)
{
    if (!token_is(tokens, index + 1, "(") || tokens->items[index].kind == TOKEN_STRING)
        return NULL;
    for (size_t i = 0; expansions[i]; i++)
        if (token_names(tokens, index, expansions[i]->name))
            return expansions[i];
    return NULL;
}

size_t find_outside_brackets(const struct tokens *tokens, size_t index, size_t end,
                             const char *text)
{
    for (; index < end && !token_is(tokens, index, text); index++)
        if (tokens->items[index].partner)
            index = tokens->items[index].partner;
    return index < end ? index : end;
}

bool is_relation(const struct tokens *tokens, struct range range)
{
    size_t i = range.first;
    if (!token_is(tokens, i, "("))
        for (i++; i + 1 < range.end && token_is(tokens, i, "."); i += 2)
            continue;
    return i == range.end ||
           (token_is(tokens, i, "(") && tokens->items[i].partner + 1 == range.end);
}

static bool is_path(const struct tokens *tokens, size_t index)
{
    char *text = token_string(tokens, index);
    bool has_extension = text && *path_extension(text);
    free(text);
    return has_extension;
}

/* A window takes a relation and then a column, where a user's macro would take values. */
static bool has_relation_and_column(const struct tokens *tokens, const struct expansion *function,
                                    size_t bracket)
{
    if (token_is(tokens, bracket + 1, "table")) /* Flink's form, which is an error either way */
        return true;
    size_t close = tokens->items[bracket].partner;
    size_t comma = find_outside_brackets(tokens, bracket + 1, close, ",");
    if (comma + 1 >= close || tokens->items[bracket + 1].kind == TOKEN_NUMBER ||
        !is_relation(tokens, (struct range){bracket + 1, comma}))
        return false;
    enum token_kind second = tokens->items[comma + 1].kind;
    return (second != TOKEN_NUMBER && (second != TOKEN_STRING || function->takes_name)) ||
           (function->takes_second_relation && is_path(tokens, comma + 1)) ||
           find_outside_brackets(tokens, comma + 1, close, ",") > comma + 2;
}

const struct expansion *expansion_at(const struct tokens *tokens, size_t index)
{
    const struct expansion *named = expansion_named(tokens, index);
    return named && named->positional && !has_relation_and_column(tokens, named, index + 1) ? NULL
                                                                                            : named;
}

static struct level level_inside(const struct tokens *tokens, const bool *starts, size_t bracket)
{
    if (starts[bracket]) /* a subquery, or a join in parentheses */
        return (struct level){.in_from = true, .table_next = true};
    size_t before = bracket - 1;
    const struct expansion *called =
        bracket > 0 && starts[before] ? expansion_at(tokens, before) : NULL;
    return (struct level){.table_next = called && called->takes_relation,
                          .from_is_word = token_is_any(tokens, before, functions_with_from)};
}

static void read_keyword(const struct tokens *tokens, size_t i, struct level *level)
{
    level->in_query |= token_is(tokens, i, "select");
    if (token_is(tokens, i, "case")) {
        level->open_cases++;
    } else if (level->open_cases > 0) {
        level->open_cases -= token_is(tokens, i, "end");
    } else if (token_is(tokens, i, "from")) {
        if (!level->from_is_word && !token_is(tokens, i - 1, "distinct"))
            level->in_from = level->table_next = true;
    } else if (token_is(tokens, i, "join")) {
        level->table_next = true;
    } else if (token_is(tokens, i, "using") && level->using_table) {
        level->in_from = level->table_next = true;
        level->using_table = false;
    } else if (token_is_any(tokens, i, pivots)) {
        /* With a parenthesis it may be the form that follows a table. */
        level->table_next = !level->in_from || !token_is(tokens, i + 1, "(");
        level->in_from &= !level->table_next;
    } else if (token_is(tokens, i, "delete") || token_is(tokens, i, "merge")) {
        level->using_table = token_is(tokens, i + 1, "from") || token_is(tokens, i + 1, "into");
    } else if (token_is_any(tokens, i, clauses) ||
               (token_is(tokens, i, "set") && token_is(tokens, i - 1, "update"))) {
        level->in_from = false;
    }
}

static void read_token(const struct tokens *tokens, const bool *starts, size_t i,
                       struct level *level)
{
    if (starts[i] && (token_is(tokens, i, "lateral") || token_is(tokens, i + 1, ":") ||
                      token_is(tokens, i, ":")))
        level->table_next = true; /* it is still to come, as in `alias: table` */
    else if (starts[i] && token_is(tokens, i - 1, "(") && token_is_any(tokens, i, query_starts))
        *level = (struct level){.in_query = token_is(tokens, i, "select")};
    else if (token_is(tokens, i, ","))
        level->table_next = level->in_from;
    else if (tokens->items[i].kind == TOKEN_WORD && !token_is(tokens, i - 1, ".") &&
             !(token_is(tokens, i - 1, "as") && (level->in_query || level->in_from)))
        read_keyword(tokens, i, level);
}

static void read_tokens(const struct tokens *tokens, struct range range, struct level outermost,
                        bool *starts)
{
    struct level levels[SQL_MAX_DEPTH + 1] = {outermost};
    size_t depth = 0;
    for (size_t i = range.first; i < range.end; i++) {
        starts[i] = levels[depth].table_next;
        levels[depth].table_next = false;
        bool symbol = tokens->items[i].kind == TOKEN_SYMBOL;
        if (symbol && token_is_any(tokens, i, opening))
            levels[++depth] = level_inside(tokens, starts, i);
        else if (symbol && token_is_any(tokens, i, closing))
            depth -= depth > 0;
        else
            read_token(tokens, starts, i, &levels[depth]);
    }
}

bool *find_table_starts(const struct tokens *tokens)
{
    bool *starts = calloc(tokens->count + 1, sizeof *starts);
    if (starts)
        read_tokens(tokens, (struct range){0, tokens->count},
                    (struct level){.from_is_word = token_is(tokens, 0, "copy")}, starts);
    return starts;
}

void mark_table_starts(const struct tokens *tokens, struct range table, bool *starts)
{
    read_tokens(tokens, table, (struct level){.table_next = true}, starts);
}

bool table_lacks_alias(const struct tokens *tokens, size_t first, size_t last)
{
    size_t next = last + 1;
    return !token_is(tokens, first - 1, ":") &&
           (next == tokens->count || token_is(tokens, next, ",") || token_is(tokens, next, ")") ||
            token_is_any(tokens, next, clauses) || token_is_any(tokens, next, joins));
}

size_t find_clause(const struct tokens *tokens, size_t index, size_t end)
{
    size_t open_cases = 0;
    for (; index < end && !token_is_any(tokens, index, closing); index++) {
        if (token_is(tokens, index, "from") && !token_is(tokens, index - 1, "distinct") &&
            !token_is(tokens, index - 1, "."))
            break; /* or a long run of them would be searched once for each */
        if (tokens->items[index].partner)
            index = tokens->items[index].partner;
        else if (token_is(tokens, index - 1, ".") || token_is(tokens, index - 1, "as"))
            continue;
        else if (token_is(tokens, index, "case"))
            open_cases++;
        else if (open_cases > 0)
            open_cases -= token_is(tokens, index, "end");
        else if (token_is_any(tokens, index, clauses))
            break;
    }
    return index < end ? index : end;
}
