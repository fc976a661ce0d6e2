/* The SQL of an indexed join. */
#include "sql/spatial/functions.h"
#include "sql/spatial/parts.h"

#include <inttypes.h>
#include <string.h>

#define BUILT_COLUMN "sightline_built"

struct writer {
    struct rewriting *rewriting;
    struct draft *draft;
    const struct choice *choice;
    const char *alias, *title;  /* the table's */
    const char *number, *match; /* our columns: of the table's rows, and of what is found */
    const char *built;          /* the CTE that builds the index, or NULL if the host does */
    struct spatial_place place;
};

static const char *text_of(const struct writer *writer, struct range range)
{
    return draft_tokens(writer->draft, range);
}

static const char *all_hold(const struct writer *writer, const struct conjuncts *list)
{
    const char *sql = "";
    for (size_t i = 0; i < list->count; i++)
        sql = draft_join(writer->draft, sql, " AND ",
                         draft_format(writer->draft, "(%s)", text_of(writer, list->items[i])));
    return sql;
}

static const char *reach_sql(const struct writer *writer, bool of_other)
{
    const struct spatial_test *test = &writer->choice->test;
    if (range_is_empty(test->reach) || of_other != writer->choice->reach_is_others)
        return draft_format(writer->draft, "%zu::DOUBLE", of_other ? test->limit : 0);
    return draft_format(writer->draft, "(%s)::DOUBLE", text_of(writer, test->reach));
}

static const char *shape_sql(const struct writer *writer, struct range shape)
{
    return draft_format(writer->draft, "sightline_%s(%s)",
                        writer->choice->question.surface == SURFACE_PLANE ? "shape" : "globe_shape",
                        text_of(writer, shape));
}

/* An error names a row by its number, and by its first column unless that is the shape. */
static const char *label_sql(const struct writer *writer)
{
    const int longest = 60;
    const struct choice *choice = writer->choice;
    const struct db_schema *columns = choice->table->columns;
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->columns[i].name;
        bool is_shape = false;
        for (size_t at = choice->shape.first; at < choice->shape.end; at++)
            is_shape |= token_names(writer->rewriting->tokens, at, name);
        if (!is_shape)
            return draft_format(writer->draft, "%s || ' = ' || left(%s.%s::VARCHAR, %d)",
                                draft_string(writer->draft, name), writer->alias,
                                draft_name(writer->draft, name), longest);
    }
    return "NULL::VARCHAR";
}

static const char *index_sql(const struct writer *writer, int64_t name, const char *numbered_rows)
{
    struct draft *draft = writer->draft;
    const struct choice *choice = writer->choice;
    const char *row = draft_format(
        draft, "struct_pack(number := %s, wkb := ST_AsWKB(%s), reach := %s, label := %s)",
        writer->number, shape_sql(writer, choice->shape), reach_sql(writer, false),
        label_sql(writer));
    const char *select = draft_format(
        draft,
        "SELECT sightline_index_shapes(list(%s), %" PRId64 ", %d, %td, %zu, %d, %s) FROM %s AS %s",
        row, name, choice->question.kind,
        choice->question.predicate ? choice->question.predicate - topology_predicates : 0,
        choice->question.side, choice->question.surface, draft_string(draft, writer->title),
        numbered_rows, writer->alias);
    return draft_join(draft, select, " WHERE ", all_hold(writer, &choice->filters));
}

/* That a numbered row is one that was found. */
static const char *match_sql(const struct writer *writer)
{
    const struct choice *choice = writer->choice;
    if (choice_is_exact(choice) || choice->question.kind == QUESTION_NEAREST)
        return draft_format(writer->draft, "%s = %s", writer->number, writer->match);
    return draft_format(writer->draft, "%s = abs(%s) AND CASE WHEN %s > 0 THEN true ELSE %s END",
                        writer->number, writer->match, writer->match,
                        text_of(writer, choice->test.tokens));
}

static bool write_repeating(const struct writer *writer, const char *numbered_rows,
                            const char *search)
{
    struct rewriting *rewriting = writer->rewriting;
    const struct choice *choice = writer->choice;
    const struct from_part *other = choice->repeated;
    edit_add(rewriting, choice->table->tokens,
             draft_format(writer->draft, "%s AS %s", numbered_rows, writer->alias));
    const char *from = text_of(writer, other->tokens);
    const char *repeated =
        writer->built ? draft_format(writer->draft, "* EXCLUDE (" BUILT_COLUMN "), %s FROM %s, %s",
                                     search, from, writer->built)
                      : draft_format(writer->draft, "*, %s FROM %s", search, from);
    edit_add(rewriting, other->tokens,
             draft_format(writer->draft, "(SELECT %s) AS %s", repeated,
                          draft_name(writer->draft, other->alias)));
    edit_add(rewriting, choice->test.tokens, match_sql(writer));
    return hide_column(rewriting, choice->block, choice->table, writer->number) &&
           hide_column(rewriting, choice->block, other, writer->match);
}

/* DuckDB has no lateral SEMI or ANTI join. */
static bool write_as_exists(const struct writer *writer, const char *found)
{
    const struct choice *choice = writer->choice;
    const struct from_part verdict = {.tokens = choice->table->tokens, .alias = writer->match};
    edit_add(writer->rewriting, choice->join->words, "JOIN");
    edit_add(writer->rewriting, verdict.tokens,
             draft_format(writer->draft, "(SELECT true AS %s WHERE %sEXISTS (%s))", writer->match,
                          choice->join->type == JOIN_ANTI ? "NOT " : "", found));
    return hide_column(writer->rewriting, choice->block, &verdict, writer->match);
}

static bool write_correlated(const struct writer *writer, const char *numbered_rows,
                             const char *search)
{
    const struct choice *choice = writer->choice;
    const char *condition = match_sql(writer);
    search = draft_join(writer->draft, search, " FROM ", writer->built ? writer->built : "");
    /* DuckDB takes no more than comparisons in the ON of an outer join that is lateral. */
    if (choice->join && choice->join->type != JOIN_INNER) {
        condition = draft_join(writer->draft, condition, " AND ", all_hold(writer, &choice->rest));
        for (size_t i = 0; i < choice->rest.count; i++)
            edit_add(writer->rewriting, choice->rest.items[i], "true");
    }
    if (!range_is_empty(choice->test.tokens))
        edit_add(writer->rewriting, choice->test.tokens, "true");
    const char *found = draft_format(
        writer->draft, "SELECT %s.* EXCLUDE (%s) FROM (SELECT %s), %s AS %s WHERE %s",
        writer->alias, writer->number, search, numbered_rows, writer->alias, condition);
    if (choice->join && (choice->join->type == JOIN_SEMI || choice->join->type == JOIN_ANTI))
        return write_as_exists(writer, found);
    edit_add(writer->rewriting, choice->table->tokens,
             draft_format(writer->draft, "(%s) AS %s", found, writer->alias));
    return true;
}

/* False if the table, or what is asked of it, needs more of the statement than its CTEs. */
static bool find_place(struct writer *writer, const char *numbering)
{
    struct rewriting *rewriting = writer->rewriting;
    struct draft *draft = writer->draft;
    struct range table = writer->choice->table->tokens;
    const char *alone = index_sql(writer, 0, draft_format(draft, "(%s)", numbering));
    if (!describe_at(rewriting, table.first, alone))
        return false;
    const struct spatial_table offered = {
        writer->title,
        with_ctes_at(rewriting, table.first,
                     draft_format(draft, "SELECT * FROM %s", text_of(writer, table))),
        with_ctes_at(rewriting, table.first, alone), writer->number};
    return !draft->status &&
           rewriting->host->offer(rewriting->host->context, &offered, &writer->place);
}

static const char *title_of(struct draft *draft, const struct from_part *table)
{
    const struct tokens *tokens = draft->tokens;
    struct range relation = table->relation;
    if (!token_is(tokens, relation.end - 1, ")"))
        return draft_plain(draft, draft_tokens(draft, relation));
    size_t path = relation.first + 2;
    if (!token_is(tokens, relation.first, "(") && tokens->items[path].kind == TOKEN_STRING)
        return draft_plain(draft, draft_tokens(draft, (struct range){path, path + 1}));
    bool is_ours = strncmp(table->alias, "sightline_", strlen("sightline_")) == 0 ||
                   strncmp(table->alias, "table of ", strlen("table of ")) == 0;
    return is_ours ? "the subquery" : table->alias;
}

/* Whether a macro of the user's has taken the function's name. */
static bool is_hidden(struct rewriting *rewriting, size_t function)
{
    struct draft *draft = &rewriting->draft;
    if (function == NO_TOKEN || !rewriting->host->may_have_macros)
        return false;
    struct db_schema schema = {0};
    struct error error;
    const char *call = draft_format(draft, "SELECT %s(sightline_no_such_parameter := 1)",
                                    draft_name(draft, draft_token_name(draft, function)));
    bool is_macro = db_worker_describe(rewriting->host->worker, call, &schema, &error) &&
                    strstr(error.message, "does not support the supplied arguments");
    db_schema_free(&schema);
    return is_macro;
}

bool choice_write(struct rewriting *rewriting, const struct choice *choice,
                  struct rewritten *result)
{
    struct draft *draft = &rewriting->draft;
    const struct spatial_host *host = rewriting->host;
    struct writer writer = {.rewriting = rewriting,
                            .draft = draft,
                            .choice = choice,
                            .alias = draft_name(draft, choice->table->alias),
                            .title = title_of(draft, choice->table),
                            .number = draft_format(draft, "sightline_row_%zu", rewriting->ordinal),
                            .match =
                                draft_format(draft, "sightline_match_%zu", rewriting->ordinal)};
    const char *numbering = draft_format(draft, "SELECT *, row_number() OVER () AS %s FROM %s",
                                         writer.number, text_of(&writer, choice->table->tokens));
    rewriting->edit_count = 0;
    draft->anchor = choice->shape.first;
    if (is_hidden(rewriting, choice->test.function) || !find_place(&writer, numbering))
        return false;
    const char *rows = writer.place.numbered_rows;
    if (!rows) {
        /* In a subquery, DuckDB would build the index again for each row of an outer query. */
        rows = draft_format(draft, "sightline_numbered_%zu", rewriting->ordinal);
        writer.built = draft_format(draft, "sightline_spatial_index_%zu", rewriting->ordinal);
        add_cte_for(
            rewriting, choice->table->tokens.first,
            draft_format(draft,
                         "%s AS MATERIALIZED (%s), %s(" BUILT_COLUMN ") AS MATERIALIZED (%s)", rows,
                         numbering, writer.built, index_sql(&writer, writer.place.name, rows)));
    }
    const char *search = draft_format(
        draft, "unnest(" SEARCH_FUNCTION "(%s, %s, %s, %" PRId64 ", %d)) AS %s",
        shape_sql(&writer, choice->other_shape), reach_sql(&writer, true),
        writer.built ? BUILT_COLUMN : "0", writer.place.name, choice->form, writer.match);
    if (!(choice->repeated ? write_repeating : write_correlated)(&writer, rows, search))
        return false;
    for (size_t i = 0; i < choice->filters.count; i++)
        edit_add(rewriting, choice->filters.items[i], "true");
    keep_names_around(rewriting, choice->block->from_word);
    const char *building = draft_plain(draft, index_sql(&writer, writer.place.name, rows));
    if (!edits_apply(rewriting, result) ||
        !describe_plain(rewriting, draft_format(draft, "%s %s", host->prefix, result->sql))) {
        rewritten_free(result);
        return false;
    }
    if (host->accept)
        host->accept(host->context, building);
    return true;
}
