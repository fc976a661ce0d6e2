#include "sql/rewrite_pass.h"

#include "base/files.h"
#include "base/shape_files.h"
#include "sql/arguments.h"
#include "sql/concepts/is_a_syntax.h"
#include "sql/copy_format.h"
#include "sql/geo/aggregate_syntax.h"
#include "sql/geo/geography_syntax.h"
#include "sql/identity/embed_syntax.h"
#include "sql/learn/weighted_rules.h"
#include "sql/logic.h"
#include "sql/macro_capture.h"
#include "sql/ordering_on.h"
#include "sql/patterns/recognize.h"
#include "sql/pictures/shot_syntax.h"
#include "sql/sketch/refine_syntax.h"
#include "vision/video/file_kind.h"
#include "vision/video/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct rewriter {
    const struct tokens *tokens;
    struct catalog_view catalog;
    bool *table_starts;
    bool only_expressions;
    size_t open_expansions;
    struct rewritten *out;
    struct error *error;
};

static enum status rewrite_range(struct rewriter *rewriter, struct range range);

static void append(struct rewriter *rewriter, const char *text, size_t length, size_t source,
                   const char *usage)
{
    rewritten_add(rewriter->out, text, length, source, usage);
}

/* Text of ours, which stands for the token at `index`. */
static void generate(struct rewriter *rewriter, const char *text, size_t index)
{
    append(rewriter, text, strlen(text), rewriter->tokens->items[index].start, "");
}

static void copy_token(struct rewriter *rewriter, size_t index)
{
    struct token token = rewriter->tokens->items[index];
    append(rewriter, rewriter->tokens->text + token.start, token.end - token.start, token.start,
           NULL);
}

/* The space and comments before a token. Wide spaces become plain ones here, since DuckDB's own
 * way of replacing them would shift its positions. */
static void copy_gap(struct rewriter *rewriter, size_t index)
{
    const struct tokens *tokens = rewriter->tokens;
    for (size_t at = tokens->items[index - 1].end; at < tokens->items[index].start; at++)
        append(rewriter, (unsigned char)tokens->text[at] < 0x80 ? tokens->text + at : " ", 1, at,
               NULL);
}

static enum status placed(struct rewriter *rewriter, size_t index, enum status status)
{
    rewriter->error->position = rewriter->tokens->items[index].start;
    return status;
}

static enum status check_size(struct rewriter *rewriter, size_t index)
{
    return rewritten_check(rewriter->out, rewriter->tokens->items[index].start, rewriter->error);
}

/* Where the SQL of an expansion is being written. */
struct expanding {
    const struct expansion *expansion;
    struct range arguments[MAX_ARGUMENTS];
    size_t index; /* of the token that it stands for */
    size_t item;  /* of a list, in a section that is repeated */
};

static enum status fill_in(struct rewriter *rewriter, const struct expanding *call, const char *sql,
                           const char *end);

/* Within the SQL, the relation no longer has its name, so `r.ts` becomes `ts`. */
static enum status write_argument(struct rewriter *rewriter, const struct expanding *call,
                                  size_t number)
{
    const struct tokens *tokens = rewriter->tokens;
    struct range argument = call->arguments[number];
    if (!argument.end)
        generate(rewriter, "NULL", call->index);
    bool is_column = number > 0 && call->expansion->positional;
    for (size_t i = argument.first; is_column && i + 2 < argument.end; i++) {
        if (token_is(tokens, i, "select"))
            break;
        if (!token_is(tokens, i + 1, ".") || token_is(tokens, i - 1, ".") ||
            !tokens_name_the_same(tokens, i, call->arguments[0].end - 1))
            continue;
        enum status status = rewrite_range(rewriter, (struct range){argument.first, i});
        if (status)
            return status;
        generate(rewriter, " ", call->index);
        argument.first = i + 2;
    }
    return rewrite_range(rewriter, argument);
}

/* `mark` follows an @. */
static enum status fill_mark(struct rewriter *rewriter, const struct expanding *call,
                             const char *mark)
{
    char number[24];
    switch (*mark) {
    case ',':
        generate(rewriter, call->item > 1 ? ", " : "", call->index);
        return STATUS_OK;
    case '#':
        snprintf(number, sizeof number, "%zu", call->item);
        generate(rewriter, number, call->index);
        return STATUS_OK;
    case '$':
        copy_token(rewriter, call->arguments[mark[1] - '0'].end - 1);
        return STATUS_OK;
    default:
        return write_argument(rewriter, call, (size_t)(*mark - '0'));
    }
}

/* `sql` is at the ? or * that starts the section. */
static enum status fill_section(struct rewriter *rewriter, const struct expanding *call,
                                const char *sql, const char *end)
{
    struct range all = call->arguments[sql[1] - '0'];
    struct expanding each = *call;
    struct range *item = &each.arguments[sql[1] - '0'];
    enum status status = STATUS_OK;
    for (; !status && item->first < all.end; item->first = item->end + 1) {
        if (sql[0] == '*')
            item->end = find_outside_brackets(rewriter->tokens, item->first, all.end, ",");
        each.item++;
        status = fill_in(rewriter, &each, sql + 2, end);
    }
    return status;
}

static enum status fill_in(struct rewriter *rewriter, const struct expanding *call, const char *sql,
                           const char *end)
{
    size_t source = rewriter->tokens->items[call->index].start;
    enum status status = STATUS_OK;
    while (!status && sql < end) {
        size_t length = strcspn(sql, "@");
        if (length > 0) {
            append(rewriter, sql, length, source, call->expansion->usage);
            sql += length;
        } else if (sql[1] == '?' || sql[1] == '*') {
            const char *section_end = strstr(sql, "@.");
            status = fill_section(rewriter, call, sql + 1, section_end);
            sql = section_end + 2;
        } else {
            status = fill_mark(rewriter, call, sql + 1);
            sql += sql[1] == '$' ? 3 : 2;
        }
    }
    return status ? status : check_size(rewriter, call->index);
}

static enum status copy_draft(struct rewriter *rewriter, const struct expanding *call,
                              const char *sql)
{
    enum status status = STATUS_OK;
    while (!status && *sql) {
        struct range range;
        bool is_relation = false;
        const char *rest = draft_read_stretch(sql, &range, &is_relation);
        if (rest && is_relation)
            mark_table_starts(rewriter->tokens, range, rewriter->table_starts);
        if (rest)
            status = rewrite_range(rewriter, range);
        else
            append(rewriter, sql, draft_own_length(sql), rewriter->tokens->items[call->index].start,
                   call->expansion->usage);
        sql = rest ? rest : sql + draft_own_length(sql);
        if (!status)
            status = check_size(rewriter, call->index);
    }
    return status;
}

static enum status write_by_code(struct rewriter *rewriter, const struct expanding *call)
{
    struct draft draft = {.tokens = rewriter->tokens,
                          .catalog = rewriter->catalog,
                          .anchor = call->index,
                          .arena = arena_create(),
                          .error = rewriter->error};
    if (!draft.arena)
        return error_no_memory(rewriter->error);
    const char *sql = call->expansion->write(&draft, call->arguments);
    enum status status = draft.status ? draft.status : copy_draft(rewriter, call, sql);
    arena_free(draft.arena);
    return status;
}

static enum status expand(struct rewriter *rewriter, const struct expanding *call)
{
    const char *sql = call->expansion->sql;
    generate(rewriter, "(", call->index);
    rewriter->open_expansions++;
    enum status status =
        sql ? fill_in(rewriter, call, sql, sql + strlen(sql)) : write_by_code(rewriter, call);
    rewriter->open_expansions--;
    generate(rewriter, ")", call->index);
    return status;
}

static void add_alias(struct rewriter *rewriter, const char *name, size_t length, size_t index)
{
    generate(rewriter, " AS \"", index);
    append(rewriter, name, length, rewriter->tokens->items[index].start, "");
    generate(rewriter, "\" ", index);
}

static enum status rewrite_call(struct rewriter *rewriter, const struct expansion *function,
                                size_t name)
{
    size_t close = rewriter->tokens->items[name + 1].partner;
    struct expanding call = {
        .expansion = function, .arguments = {{name + 2, close}}, .index = name};
    enum status status = function->options ? arguments_read(rewriter->tokens, function, name,
                                                            call.arguments, rewriter->error)
                                           : STATUS_OK;
    if (!status)
        status = expand(rewriter, &call);
    if (!status && table_lacks_alias(rewriter->tokens, name, close))
        add_alias(rewriter, function->name, strlen(function->name), name);
    return status;
}

/* DuckDB itself turns the path into a call of a function. It would name the table 'a/b.mp4',
 * where it names that of a CSV file b. */
static void alias_path(struct rewriter *rewriter, size_t index)
{
    if (!table_lacks_alias(rewriter->tokens, index, index))
        return;
    char *path = token_string(rewriter->tokens, index);
    if (!path)
        return;
    const char *name = path_name(path);
    const char *extension = path_extension(path);
    size_t stem = *extension ? (size_t)(extension - name) : 0;
    if (stem > 0 && !strpbrk(name, "\"*?[") &&
        (shape_file_of(path, &stem)
             ? stem > 0
             : file_kind_of(path) == FILE_POSITIONS || video_path_recognised(path)))
        add_alias(rewriter, name, stem, index);
    free(path);
}

/* `*index` is at FROM, and moves to the last token that was rewritten. */
static enum status rewrite_ordering(struct rewriter *rewriter, size_t *index, size_t ordering,
                                    size_t end)
{
    const struct tokens *tokens = rewriter->tokens;
    struct expanding call = {.expansion = &ordering_on_expansion, .index = ordering};
    enum status status = ordering_on_read(tokens, (struct range){*index + 1, end}, ordering,
                                          call.arguments, &end, rewriter->error);
    generate(rewriter, "FROM ", *index);
    if (!status)
        status = expand(rewriter, &call);
    generate(rewriter, " ", ordering);
    if (call.arguments[ORDERING_ALIAS].end)
        copy_token(rewriter, call.arguments[ORDERING_ALIAS].first);
    bool has_having = token_is(tokens, end, "having");
    generate(rewriter, has_having ? " WHERE " : " ", ordering);
    *index = has_having ? end : end - 1;
    return status;
}

/* `*index` is at the table's start, and moves to the last token that was rewritten. */
static enum status rewrite_recognize(struct rewriter *rewriter, size_t *index, size_t word)
{
    size_t close = rewriter->tokens->items[word + 1].partner;
    const struct expanding call = {
        &recognize_expansion, {{*index, word}, {word + 2, close}}, word, 0};
    *index = close;
    return expand(rewriter, &call);
}

/* As in CREATE MACRO m(rel) AS TABLE FROM tumble(rel, ...). DuckDB would look for a table "rel". */
static bool is_passed_relation(const struct rewriter *rewriter, size_t index, size_t end)
{
    const struct tokens *tokens = rewriter->tokens;
    return rewriter->open_expansions > 0 && rewriter->table_starts[index] && index + 1 == end &&
           !token_is(tokens, index - 1, ".") && is_macro_parameter(tokens, index);
}

/* Moves `*index` to the last token that it dealt with. */
static enum status rewrite_token(struct rewriter *rewriter, size_t *index, size_t end)
{
    const struct tokens *tokens = rewriter->tokens;
    size_t i = *index;
    size_t ordering = rewriter->table_starts[i + 1] ? ordering_on_find(tokens, i, end) : 0;
    if (ordering)
        return rewrite_ordering(rewriter, index, ordering, end);
    size_t recognize = rewriter->table_starts[i] ? recognize_find(tokens, i, end) : 0;
    if (recognize)
        return rewrite_recognize(rewriter, index, recognize);
    const struct expansion *function =
        rewriter->table_starts[i] ? expansion_named(tokens, i) : NULL;
    size_t close = tokens->items[i + 1].partner;
    if (is_passed_relation(rewriter, i, end)) {
        generate(rewriter, "query_table(", i);
        copy_token(rewriter, i);
        generate(rewriter, ")", i);
        return STATUS_OK;
    }
    if (!function || close <= i || !token_is(tokens, close, ")")) {
        copy_token(rewriter, i);
        if (rewriter->table_starts[i] && tokens->items[i].kind == TOKEN_STRING)
            alias_path(rewriter, i);
        return STATUS_OK;
    }
    if (expansion_at(tokens, i)) {
        *index = close;
        return rewrite_call(rewriter, function, i);
    }
    /* It is the user's macro. If there is none, the error should say how ours is called. */
    struct token name = tokens->items[i];
    append(rewriter, tokens->text + name.start, name.end - name.start, name.start, function->usage);
    return STATUS_OK;
}

/* The same, for syntax that stands in an expression. */
static enum status rewrite_expression(struct rewriter *rewriter, size_t *index)
{
    const struct tokens *tokens = rewriter->tokens;
    size_t i = *index;
    const char *aggregate = rewriter->table_starts[i] ? NULL : logic_quantifier_at(tokens, i);
    if (aggregate) {
        generate(rewriter, aggregate, i);
        return STATUS_OK;
    }
    const struct expansion *shot = rewriter->table_starts[i] ? NULL : shot_named(tokens, i);
    const struct expansion *function = shot ? shot : weighted_rules_named(tokens, i);
    if (shot ? !shot_is_users(tokens, i, rewriter->catalog)
             : function && weighted_rules_at(tokens, i)) {
        *index = tokens->items[i + 1].partner;
        return write_by_code(rewriter, &(struct expanding){function, {{i + 2, *index}}, i, 0});
    }
    struct expanding call = {
        .expansion = rewriter->table_starts[i] ? sketch_frames_at(tokens, i) : NULL, .index = i};
    if (call.expansion) {
        enum status status =
            arguments_read(tokens, expansion_at(tokens, i), i, call.arguments, rewriter->error);
        *index = status ? i : call.arguments[0].end - 1;
        return status ? status : write_by_code(rewriter, &call);
    }
    call.expansion = embed_at(tokens, i);
    if (call.expansion) {
        *index = tokens->items[i + 1].partner;
        enum status status =
            arguments_read(tokens, call.expansion, i, call.arguments, rewriter->error);
        return status ? status : write_by_code(rewriter, &call);
    }
    call.expansion = geography_syntax_at(tokens, i);
    if (call.expansion) {
        *index = tokens->items[i + 1].partner;
        call.arguments[0] = (struct range){i + 2, *index};
        return write_by_code(rewriter, &call);
    }
    size_t last = 0;
    call.expansion = rewriter->table_starts[i] ? NULL : shape_aggregate_at(tokens, i, &last);
    if (call.expansion) {
        *index = last;
        call.arguments[0] = (struct range){i, last + 1};
        return write_by_code(rewriter, &call);
    }
    if (is_a_needs_conditions(tokens, i, rewriter->catalog.site)) {
        *index = tokens->items[i + 1].partner;
        return write_by_code(rewriter, &(struct expanding){&is_a_expansion, {{0}}, i, 0});
    }
    struct token token = tokens->items[i];
    append(rewriter, tokens->text + token.start, token.end - token.start, token.start,
           function ? function->usage : NULL);
    return STATUS_OK;
}

static enum status rewrite_range(struct rewriter *rewriter, struct range range)
{
    enum status status = STATUS_OK;
    for (size_t i = range.first; !status && i < range.end; i++) {
        if (i > range.first)
            copy_gap(rewriter, i);
        status = rewriter->only_expressions ? rewrite_expression(rewriter, &i)
                                            : rewrite_token(rewriter, &i, range.end);
    }
    return !status && rewriter->out->out_of_memory ? error_no_memory(rewriter->error) : status;
}

/* `name` is the token after FORMAT, or 0 if the path has told the format. */
static enum status rewrite_copy(struct rewriter *rewriter, const struct copy_format *format,
                                size_t to, size_t name)
{
    struct range relation = {1, to};
    size_t end = rewriter->tokens->count;
    size_t anchor = name ? name : to + 1;
    if (!is_relation(rewriter->tokens, relation)) {
        error_format(rewriter->error, STATUS_SQL,
                     "FORMAT %s takes a name, a path or a query in parentheses",
                     format->query->name);
        return placed(rewriter, 1, STATUS_SQL);
    }
    generate(rewriter, "COPY ", 0);
    enum status status =
        expand(rewriter, &(struct expanding){format->query, {relation}, anchor, 0});
    generate(rewriter, " ", to);
    bool has_options = to + 2 < end;
    if (!status)
        status = rewrite_range(rewriter, (struct range){to, name ? name : end - has_options});
    generate(rewriter, name ? " " : has_options ? ", FORMAT " : " (FORMAT ", anchor);
    generate(rewriter, format->options, anchor);
    generate(rewriter, name ? " " : ")", anchor);
    return status || !name ? status : rewrite_range(rewriter, (struct range){name + 1, end});
}

static enum status rewrite_statement(struct rewriter *rewriter)
{
    const struct tokens *tokens = rewriter->tokens;
    size_t to = find_outside_brackets(tokens, 0, tokens->count, "to");
    size_t name = 0;
    const struct copy_format *format =
        rewriter->only_expressions ? NULL : copy_format_find(tokens, to, &name);
    if (copy_format_check(tokens, to, rewriter->error))
        return rewriter->error->status;
    append(rewriter, "", 0, tokens->items[0].start, NULL);
    return format ? rewrite_copy(rewriter, format, to, name)
                  : rewrite_range(rewriter, (struct range){0, tokens->count});
}

enum status rewrite_pass(const struct tokens *tokens, struct catalog_view catalog,
                         bool only_expressions, struct rewritten *rewritten, struct error *error)
{
    *rewritten = (struct rewritten){0};
    struct rewriter rewriter = {.tokens = tokens,
                                .catalog = catalog,
                                .table_starts = find_table_starts(tokens),
                                .only_expressions = only_expressions,
                                .out = rewritten,
                                .error = error};
    enum status status =
        rewriter.table_starts ? rewrite_statement(&rewriter) : error_no_memory(error);
    if (!status && rewritten->out_of_memory)
        status = error_no_memory(error);
    if (!status)
        status = check_macro_parameters(tokens, rewritten, CAPTURE_COLUMNS, error);
    free(rewriter.table_starts);
    if (status)
        rewritten_free(rewritten);
    return status;
}

bool rewrite_finds_expression(const struct tokens *tokens, struct catalog_view catalog)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (weighted_rules_named(tokens, i) || embed_at(tokens, i) || shot_named(tokens, i) ||
            is_a_needs_conditions(tokens, i, catalog.site) || logic_quantifier_at(tokens, i) ||
            geography_syntax_at(tokens, i) || sketch_frames_at(tokens, i) ||
            shape_aggregate_at(tokens, i, &(size_t){0}))
            return true;
    return false;
}
