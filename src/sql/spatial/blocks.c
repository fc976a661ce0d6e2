/* The clauses of a SELECT, and the tree of its joins. */
#include "sql/spatial/parts.h"

#include "base/files.h"

#include <stdlib.h>
#include <string.h>

static const char *const join_words[] = {"join",    "inner", "left",       "right", "full", "cross",
                                         "natural", "asof",  "positional", "semi",  "anti", NULL};
static const char *const set_operations[] = {"union", "intersect", "except", NULL};

struct from_reader {
    struct rewriting *rewriting;
    const struct tokens *tokens;
    struct block *block;
    size_t at, end;
};

struct range level_of(const struct rewriting *rewriting, size_t token)
{
    size_t opener = rewriting->openers[token];
    return opener == NO_TOKEN
               ? (struct range){0, rewriting->tokens->count}
               : (struct range){opener + 1, rewriting->tokens->items[opener].partner};
}

bool opens_query(const struct tokens *tokens, size_t bracket)
{
    static const char *const starts[] = {"select",    "from",  "with",    "values",
                                         "table",     "pivot", "unpivot", "describe",
                                         "summarize", "show",  NULL};
    return token_is(tokens, bracket, "(") && token_is_any(tokens, bracket + 1, starts);
}

static size_t after(const struct tokens *tokens, size_t token)
{
    return (tokens->items[token].partner ? tokens->items[token].partner : token) + 1;
}

/* After a dot or AS, any word is a name. */
static bool is_keyword(const struct tokens *tokens, size_t token, const char *const *words)
{
    return token_is_any(tokens, token, words) && !token_is(tokens, token - 1, ".") &&
           !token_is(tokens, token - 1, "as");
}

static bool starts_join(const struct tokens *tokens, size_t token)
{
    bool is_call = token_is(tokens, token + 1, "(") && !token_is(tokens, token, "join");
    return is_keyword(tokens, token, join_words) && !is_call;
}

/* Of a table or an ON condition. */
static size_t find_end(const struct from_reader *reader)
{
    static const char *const ends[] = {",", "on", "using", "pivot", "unpivot", NULL};
    size_t at = reader->at;
    while (at < reader->end && !starts_join(reader->tokens, at) &&
           !is_keyword(reader->tokens, at, ends))
        at = after(reader->tokens, at);
    return at;
}

/* DuckDB names a file's table by what comes before the first dot. */
static const char *name_of_file(struct draft *draft, size_t token)
{
    char *path = token_string(draft->tokens, token);
    const char *name = path ? path_name(path) : "";
    const char *stem = draft_format(draft, "%.*s", (int)strcspn(name, "."), name);
    free(path);
    return stem;
}

static void find_alias(struct draft *draft, struct from_part *table)
{
    static const char *const not_aliases[] = {"tablesample", "at", NULL};
    const struct tokens *tokens = draft->tokens;
    bool is_prefixed = token_is(tokens, table->tokens.first + 1, ":");
    size_t first = table->tokens.first + (is_prefixed ? 2 : 0);
    size_t last = first;
    while (token_is(tokens, last + 1, ".") && !tokens->items[last].partner)
        last += 2;
    size_t at = after(tokens, last);
    if (at < table->tokens.end && token_is(tokens, at, "("))
        at = after(tokens, at);
    table->relation = (struct range){first, at};
    at += token_is(tokens, at, "with") ? 2 : 0; /* ORDINALITY */
    at += token_is(tokens, at, "as");
    size_t name = is_prefixed                                                      ? first - 2
                  : at < table->tokens.end && !is_keyword(tokens, at, not_aliases) ? at
                                                                                   : last;
    table->alias = tokens->items[name].kind == TOKEN_STRING ? name_of_file(draft, name)
                                                            : draft_token_name(draft, name);
    if (!*table->alias)
        table->alias = draft_format(draft, "sightline_unnamed_%zu", first);
}

static struct from_part *read_list(struct from_reader *reader);

/* Whether the tokens are only a join in parentheses. With an alias, it counts as a table. */
static bool is_nested_join(const struct tokens *tokens, struct range range)
{
    size_t close = range.end - 1;
    return token_is(tokens, range.first, "(") && tokens->items[range.first].partner == close &&
           !opens_query(tokens, range.first) &&
           find_clause(tokens, range.first + 1, close) == close &&
           (find_outside_brackets(tokens, range.first + 1, close, "join") < close ||
            find_outside_brackets(tokens, range.first + 1, close, ",") < close);
}

static struct from_part *read_table(struct from_reader *reader)
{
    struct block *block = reader->block;
    reader->at += token_is(reader->tokens, reader->at, "lateral");
    struct range range = {reader->at, find_end(reader)};
    reader->at = range.end;
    if (range_is_empty(range))
        return NULL;
    if (is_nested_join(reader->tokens, range))
        return read_list(&(struct from_reader){reader->rewriting, reader->tokens, block,
                                               range.first + 1, range.end - 1});
    struct from_part *table = draft_alloc(&reader->rewriting->draft, 1, sizeof *table);
    if (!table || block->table_count == MAX_TABLES)
        return NULL;
    table->tokens = range;
    table->tables = table->visible = UINT64_C(1) << block->table_count;
    block->tables[block->table_count++] = table;
    find_alias(&reader->rewriting->draft, table);
    return table;
}

static struct from_part *join_parts(struct from_reader *reader, struct from_part *left,
                                    struct from_part *right, enum join_type type)
{
    struct from_part *join =
        left && right ? draft_alloc(&reader->rewriting->draft, 1, sizeof *join) : NULL;
    if (!join)
        return NULL;
    bool hides_right = type == JOIN_SEMI || type == JOIN_ANTI;
    *join = (struct from_part){.left = left,
                               .right = right,
                               .type = type,
                               .tables = left->tables | right->tables,
                               .visible = left->visible | (hides_right ? 0 : right->visible)};
    left->parent = right->parent = join;
    return join;
}

static enum join_type read_join_words(struct from_reader *reader, bool *has_condition)
{
    static const char *const types[] = {[JOIN_INNER] = "inner", [JOIN_LEFT] = "left",
                                        [JOIN_RIGHT] = "right", [JOIN_FULL] = "full",
                                        [JOIN_SEMI] = "semi",   [JOIN_ANTI] = "anti"};
    static const char *const others[] = {"asof", "positional", NULL};
    static const char *const unconditional[] = {"cross", "natural", "positional", NULL};
    enum join_type type = JOIN_INNER;
    *has_condition = true;
    for (; reader->at < reader->end && !token_is(reader->tokens, reader->at, "join");
         reader->at++) {
        for (enum join_type each = JOIN_INNER; type != JOIN_OTHER && each < JOIN_OTHER; each++)
            if (token_is(reader->tokens, reader->at, types[each]))
                type = each;
        if (token_is_any(reader->tokens, reader->at, others))
            type = JOIN_OTHER;
        *has_condition &= !token_is_any(reader->tokens, reader->at, unconditional);
    }
    reader->at++;
    return type;
}

static struct from_part *read_joins(struct from_reader *reader)
{
    const struct tokens *tokens = reader->tokens;
    struct from_part *part = read_table(reader);
    while (part && reader->at < reader->end && starts_join(tokens, reader->at)) {
        bool has_condition = false;
        struct range words = {reader->at, 0};
        enum join_type type = read_join_words(reader, &has_condition);
        words.end = reader->at;
        part = join_parts(reader, part, read_table(reader), type);
        if (!part || !has_condition)
            continue;
        part->words = words;
        if (token_is(tokens, reader->at, "using") && token_is(tokens, reader->at + 1, "(")) {
            reader->at = after(tokens, reader->at + 1);
        } else if (token_is(tokens, reader->at++, "on")) {
            part->on = (struct range){reader->at, find_end(reader)};
            reader->at = part->on.end;
        } else {
            return NULL; /* as in a JOIN b JOIN c ON ... ON ... */
        }
    }
    return part;
}

static struct from_part *read_list(struct from_reader *reader)
{
    struct from_part *part = read_joins(reader);
    while (part && reader->at + 1 < reader->end && token_is(reader->tokens, reader->at, ",")) {
        reader->at++;
        part = join_parts(reader, part, read_joins(reader), JOIN_INNER);
    }
    return reader->at == reader->end ? part : NULL;
}

/* The SELECT of the query that a token is in, if that comes before it. `*is_query` is false in
 * the clauses of UPDATE and the like. */
static size_t find_select(const struct rewriting *rewriting, size_t token, bool *is_query)
{
    static const char *const changes[] = {"update", "delete", "merge", "copy", NULL};
    const struct tokens *tokens = rewriting->tokens;
    size_t found = NO_TOKEN;
    *is_query = true;
    for (size_t at = level_of(rewriting, token).first; at < token; at = after(tokens, at)) {
        if (found == NO_TOKEN && token_is(tokens, at, "select") && !token_is(tokens, at - 1, "."))
            found = at;
        else if (is_keyword(tokens, at, set_operations))
            found = NO_TOKEN;
        else if (found == NO_TOKEN && is_keyword(tokens, at, changes))
            *is_query = false;
    }
    return found;
}

static struct range items_after(const struct tokens *tokens, size_t select, size_t end)
{
    size_t first = select + 1;
    if (token_is(tokens, first, "distinct") && token_is(tokens, first + 1, "on"))
        first = after(tokens, first + 2);
    else if (token_is(tokens, first, "distinct") || token_is(tokens, first, "all"))
        first++;
    size_t stop = find_clause(tokens, first, end);
    while (stop < end && token_is(tokens, stop - 1, "within")) /* GROUP */
        stop = find_clause(tokens, stop + 1, end);
    return (struct range){first, stop};
}

struct range select_item_at(const struct rewriting *rewriting, size_t token)
{
    const struct tokens *tokens = rewriting->tokens;
    bool is_query = false;
    size_t select = find_select(rewriting, token, &is_query);
    struct range items = select == NO_TOKEN
                             ? (struct range){0}
                             : items_after(tokens, select, level_of(rewriting, token).end);
    while (items.first <= token && token < items.end) {
        size_t comma = find_outside_brackets(tokens, items.first, items.end, ",");
        if (token < comma)
            return (struct range){items.first, comma};
        items.first = comma + 1;
    }
    return (struct range){0};
}

bool block_read(struct rewriting *rewriting, size_t from_word, struct block *block)
{
    const struct tokens *tokens = rewriting->tokens;
    struct range level = level_of(rewriting, from_word);
    size_t end = level.end;
    bool is_operand = false;
    for (size_t at = level.first; at < end; at = after(tokens, at))
        if (is_keyword(tokens, at, set_operations)) {
            is_operand = true;
            end = at > from_word ? at : end;
        }
    bool is_query = false;
    size_t select = find_select(rewriting, from_word, &is_query);
    size_t at = find_clause(tokens, from_word + 1, end);
    *block = (struct block){.first = select == NO_TOKEN ? from_word : select,
                            .from_word = from_word,
                            .end = end,
                            .is_operand = is_operand};
    if (!is_query)
        return false;
    block->root = read_list(&(struct from_reader){rewriting, tokens, block, from_word + 1, at});
    if (select != NO_TOKEN) {
        block->items = items_after(tokens, select, end);
    } else if (token_is(tokens, at, "select")) {
        block->items = items_after(tokens, at, end);
        at = block->items.end;
    }
    if (token_is(tokens, at, "where")) {
        block->where = (struct range){at + 1, find_clause(tokens, at + 1, end)};
        /* As in INSERT ... ON CONFLICT. */
        block->where.end = find_outside_brackets(tokens, at, block->where.end, "on");
        at = block->where.end;
    }
    block->tail = at;
    /* A sample is taken of the joined rows, before WHERE. */
    for (at = from_word; at < end; at = after(tokens, at))
        if (token_is(tokens, at, "using") && token_is(tokens, at + 1, "sample"))
            return false;
    return block->root != NULL;
}
