/* Changes to a statement's text, and those that keep its columns as they were. */
#include "sql/spatial/parts.h"

#include <string.h>

void edit_add(struct rewriting *rewriting, struct range replaced, const char *sql)
{
    if (rewriting->edit_count == MAX_EDITS) {
        draft_no_memory(&rewriting->draft);
        return;
    }
    size_t place = rewriting->edit_count++;
    for (; place > 0; place--) {
        struct range earlier = rewriting->edits[place - 1].replaced;
        if (earlier.first < replaced.first ||
            (earlier.first == replaced.first && earlier.end <= replaced.end))
            break;
        rewriting->edits[place] = rewriting->edits[place - 1];
    }
    rewriting->edits[place] = (struct edit){replaced, sql};
}

/* Adds to the EXCLUDE list that an edit at that token ends, or else makes such an edit. */
static void exclude_at(struct rewriting *rewriting, struct range replaced, const char *start,
                       const char *column, const char *end)
{
    struct draft *draft = &rewriting->draft;
    for (size_t i = 0; i < rewriting->edit_count; i++) {
        struct edit *edit = &rewriting->edits[i];
        if (edit->replaced.first == replaced.first && edit->replaced.end == replaced.end &&
            strncmp(edit->sql, start, strlen(start)) == 0) {
            edit->sql = draft_format(draft, "%s%s, %s", start, column, edit->sql + strlen(start));
            return;
        }
    }
    edit_add(rewriting, replaced, draft_format(draft, "%s%s%s", start, column, end));
}

static bool exclude_from_star(struct rewriting *rewriting, size_t star, size_t item_end,
                              const char *column)
{
    static const char *const modifiers[] = {"replace", "rename", NULL};
    const struct tokens *tokens = rewriting->tokens;
    size_t next = star + 1;
    if (token_is(tokens, next, "exclude") && token_is(tokens, next + 1, "(")) {
        exclude_at(rewriting, (struct range){next + 1, next + 2}, "(", column, ",");
    } else if (token_is(tokens, next, "exclude") && next + 2 == item_end) {
        exclude_at(
            rewriting, (struct range){next + 1, next + 2}, "(", column,
            draft_format(&rewriting->draft, ", %s)",
                         draft_tokens(&rewriting->draft, (struct range){next + 1, item_end})));
    } else if (next == item_end || token_is_any(tokens, next, modifiers)) {
        exclude_at(rewriting, (struct range){star, next}, "* EXCLUDE (", column, ")");
    } else {
        return false;
    }
    return true;
}

/* Any star but those that start items, and anything else that takes a table's columns wholesale. */
static bool sees_all_columns(const struct rewriting *rewriting, const struct block *block,
                             const struct from_part *table)
{
    const struct tokens *tokens = rewriting->tokens;
    for (size_t at = block->first; at < block->end; at++) {
        if (table->tokens.first <= at && at < table->tokens.end)
            continue;
        bool is_alias = token_is_name(tokens, at) && token_names(tokens, at, table->alias) &&
                        !token_is(tokens, at - 1, ".") && !token_is(tokens, at - 1, "as");
        bool is_nested = rewriting->openers[at] != rewriting->openers[block->from_word];
        if (token_is(tokens, at, "#") ||
            (token_is(tokens, at, "columns") && token_is(tokens, at + 1, "(")) ||
            (is_alias && !token_is(tokens, at + 1, ".") && !token_is(tokens, at + 1, "(")) ||
            (is_alias && is_nested && token_is(tokens, at + 2, "*")))
            return true;
    }
    return false;
}

bool hide_column(struct rewriting *rewriting, const struct block *block,
                 const struct from_part *table, const char *column)
{
    const struct tokens *tokens = rewriting->tokens;
    if (sees_all_columns(rewriting, block, table))
        return false;
    if (table->tables & ~block->root->visible)
        return true;
    if (range_is_empty(block->items))
        exclude_at(rewriting, (struct range){block->from_word, block->from_word + 1},
                   "SELECT * EXCLUDE (", column, ") FROM");
    for (size_t at = block->items.first, end = 0; at < block->items.end; at = end + 1) {
        end = find_outside_brackets(tokens, at, block->items.end, ",");
        bool is_own = token_is(tokens, at + 1, ".") && token_names(tokens, at, table->alias);
        size_t star = is_own ? at + 2 : at;
        if (token_is(tokens, star, "*") && !exclude_from_star(rewriting, star, end, column))
            return false;
    }
    return true;
}

void keep_names_around(struct rewriting *rewriting, size_t token)
{
    struct draft *draft = &rewriting->draft;
    for (size_t at = rewriting->openers[token]; at != NO_TOKEN; at = rewriting->openers[at]) {
        struct range item = select_item_at(rewriting, at);
        if (range_is_empty(item))
            continue;
        const char *select = draft_format(draft, "SELECT %s", draft_tokens(draft, item));
        const char *name = select_plain(
            rewriting,
            draft_format(draft,
                         "SELECT substr(system.main.json_deserialize_sql(tree), 8) FROM (SELECT "
                         "system.main.json_serialize_sql(%s) AS tree) WHERE (tree ->> "
                         "'$.statements[0].node.select_list[0].alias') = '' AND (tree ->> "
                         "'$.statements[0].node.select_list[0].class') <> 'STAR'",
                         draft_string(draft, select)),
            0);
        if (*name)
            edit_add(rewriting, (struct range){item.end, item.end},
                     draft_format(draft, "AS %s", draft_name(draft, name)));
    }
}

static void copy_bytes(const struct tokens *tokens, size_t start, size_t end,
                       struct rewritten *result)
{
    rewritten_add(result, tokens->text + start, end - start, start, NULL);
}

static void write_sql(const struct rewriting *rewriting, const char *sql, struct rewritten *result)
{
    const struct tokens *tokens = rewriting->tokens;
    size_t source = tokens->items[rewriting->draft.anchor].start;
    rewritten_add(result, " ", 1, source, "");
    while (*sql) {
        struct range range = {0};
        bool is_relation = false;
        const char *rest = draft_read_stretch(sql, &range, &is_relation);
        if (rest)
            copy_bytes(tokens, tokens->items[range.first].start, tokens->items[range.end - 1].end,
                       result);
        else
            rewritten_add(result, sql, draft_own_length(sql), source, "");
        sql = rest ? rest : sql + draft_own_length(sql);
    }
    rewritten_add(result, " ", 1, source, "");
}

bool edits_apply(struct rewriting *rewriting, struct rewritten *result)
{
    const struct tokens *tokens = rewriting->tokens;
    size_t copied = 0;
    for (size_t i = 0; i < rewriting->edit_count; i++) {
        struct range replaced = rewriting->edits[i].replaced;
        /* Not after a comment that runs to the end of the text. */
        size_t start = replaced.first < tokens->count ? tokens->items[replaced.first].start
                                                      : tokens->items[tokens->count - 1].end;
        if (start < copied)
            return false;
        copy_bytes(tokens, copied, start, result);
        write_sql(rewriting, rewriting->edits[i].sql, result);
        copied = range_is_empty(replaced) ? start : tokens->items[replaced.end - 1].end;
    }
    copy_bytes(tokens, copied, tokens->items[tokens->count - 1].end, result);
    struct error ignored;
    return !rewriting->draft.status && !rewritten_check(result, 0, &ignored);
}
