#include "sql/geo/aggregate_syntax.h"

#include "base/array.h"

/* After these, a name and a parenthesis are no call. */
static const char *const before_definition[] = {
    ".", "macro", "function", "table", "view", "source", "exists", "into", "with", NULL,
};

static const char *const list_makers[] = {
    "array",       "array_agg",     "array_append",   "array_cat",    "array_concat",
    "array_value", "flatten",       "list",           "list_append",  "list_apply",
    "list_concat", "list_distinct", "list_filter",    "list_prepend", "list_reverse",
    "list_slice",  "list_sort",     "list_transform", "list_value",   NULL,
};

/* Of a call that ends at `close`, with its FILTER and its OVER. */
static size_t last_of_call(const struct tokens *tokens, size_t close)
{
    if (token_is(tokens, close + 1, "filter") && token_is(tokens, close + 2, "(") &&
        tokens->items[close + 2].partner)
        close = tokens->items[close + 2].partner;
    if (!token_is(tokens, close + 1, "over"))
        return close;
    if (token_is_name(tokens, close + 2))
        return close + 2;
    return tokens->items[close + 2].partner ? tokens->items[close + 2].partner : close;
}

static bool is_list_type_end(const struct tokens *tokens, size_t last)
{
    return token_is(tokens, last, "]") && token_is(tokens, last - 1, "[");
}

static bool is_written_as_list(const struct tokens *tokens, size_t first, size_t last)
{
    while (token_is(tokens, first, "(") && tokens->items[first].partner == last) {
        first++;
        last--;
    }
    if (token_is(tokens, first, "select")) /* of one list(...) */
        return token_is_any(tokens, first + 1, list_makers) && token_is(tokens, first + 2, "(");
    if (is_list_type_end(tokens, last) ||
        (token_is(tokens, first, "cast") && is_list_type_end(tokens, last - 1)))
        return true;
    if (token_is(tokens, first, "main") && token_is(tokens, first + 1, "."))
        first += 2; /* as DuckDB writes a stored query */
    first += token_is_any(tokens, first, list_makers);
    size_t close = tokens->items[first].partner;
    return close > first && last_of_call(tokens, close) == last;
}

/* `call` is from the name to the last token. */
static const char *after_arguments(struct draft *draft, struct range call)
{
    size_t close = draft->tokens->items[call.first + 1].partner;
    return close + 1 < call.end
               ? draft_format(draft, " %s",
                              draft_tokens(draft, (struct range){close + 1, call.end}))
               : "";
}

static const char *write_over_list(struct draft *draft, const struct range *arguments)
{
    struct range call = arguments[0];
    return draft_format(draft, "%s(list%s)", draft_token_name(draft, call.first),
                        draft_tokens(draft, (struct range){call.first + 1, call.end}));
}

static const char *write_extent(struct draft *draft, const struct range *arguments)
{
    const struct tokens *tokens = draft->tokens;
    struct range call = arguments[0];
    /* Neither repeats nor order matter. */
    size_t first = call.first + 2 + token_is(tokens, call.first + 2, "distinct");
    size_t end =
        find_outside_brackets(tokens, first, tokens->items[call.first + 1].partner, "order");
    const char *shape = draft_tokens(draft, (struct range){first, end});
    const char *rest = after_arguments(draft, call);
    return draft_format(draft,
                        "sightline_extent(min(st_xmin(%s))%s, min(st_ymin(%s))%s, "
                        "max(st_xmax(%s))%s, max(st_ymax(%s))%s)",
                        shape, rest, shape, rest, shape, rest, shape, rest);
}

#define OVER_LIST(function)                                                                        \
    {.name = (function),                                                                           \
     .usage = "with one argument this is an aggregate; pass a column of lists as "                 \
              "column::GEOMETRY[]",                                                                \
     .write = write_over_list}

static const struct expansion aggregates[] = {
    OVER_LIST("st_collect"),
    OVER_LIST("st_makeline"),
    OVER_LIST("st_union"),
    {.name = "st_extent", .usage = "ST_Extent(geom) is an aggregate", .write = write_extent},
};

const struct expansion *shape_aggregate_at(const struct tokens *tokens, size_t index, size_t *last)
{
    if (!token_is(tokens, index + 1, "(") || !token_is_name(tokens, index))
        return NULL;
    const struct expansion *found = NULL;
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        found = token_names(tokens, index, aggregates[i].name) ? &aggregates[i] : found;
    size_t close = tokens->items[index + 1].partner;
    if (!found || close <= index + 2 || token_is_any(tokens, index - 1, before_definition))
        return NULL;
    size_t order = find_outside_brackets(tokens, index + 2, close, "order");
    *last = last_of_call(tokens, close);
    bool is_scalar = find_outside_brackets(tokens, index + 2, order, ",") < order ||
                     (found->write == write_over_list && *last == close && order == close &&
                      is_written_as_list(tokens, index + 2, close - 1));
    return is_scalar ? NULL : found;
}
