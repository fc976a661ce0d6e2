/* The conditions that an index can answer. */
#include "sql/spatial/parts.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NEAREST = 1000,
};

enum call_form {
    CALL_TEST,     /* f(a, b) */
    CALL_WITHIN,   /* f(a, b, reach) */
    CALL_DISTANCE, /* f(a, b) < reach */
};

static const struct spatial_function {
    const char *name;
    enum call_form form;
    struct shape_question question;
} functions[] = {
    {"st_intersects_extent", CALL_TEST, {.kind = QUESTION_BOXES_MEET}},
    {"st_dwithin", CALL_WITHIN, {.kind = QUESTION_NEAR}},
    {"st_distance", CALL_DISTANCE, {.kind = QUESTION_NEAR}},
    {"st_distancesphere", CALL_DISTANCE, {.kind = QUESTION_NEAR, .surface = SURFACE_SPHERE}},
    {"st_distance_sphere", CALL_DISTANCE, {.kind = QUESTION_NEAR, .surface = SURFACE_SPHERE}},
    {"st_distancespheroid", CALL_DISTANCE, {.kind = QUESTION_NEAR, .surface = SURFACE_SPHEROID}},
    {"st_distance_spheroid", CALL_DISTANCE, {.kind = QUESTION_NEAR, .surface = SURFACE_SPHEROID}},
    {"st_dwithin_spheroid", CALL_WITHIN, {.kind = QUESTION_NEAR, .surface = SURFACE_SPHEROID}},
};

static bool function_at(const struct tokens *tokens, size_t index, struct spatial_function *found)
{
    if (!token_is_name(tokens, index) || !token_is(tokens, index + 1, "("))
        return false;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        *found = functions[i];
        if (token_names(tokens, index, found->name))
            return true;
    }
    for (const struct topology_predicate *each = topology_predicates; each->name; each++) {
        *found = (struct spatial_function){each->name, CALL_TEST, {.predicate = each}};
        if (token_names(tokens, index, found->name))
            return !(each->places[0] & PLACE_OUTSIDE);
    }
    return false;
}

static bool is_operator_part(const struct tokens *tokens, size_t index)
{
    return tokens->items[index].kind == TOKEN_SYMBOL &&
           strchr("<>=!~&|@^#", tokens->text[tokens->items[index].start]);
}

static bool is_box_operator(const struct tokens *tokens, size_t index)
{
    return token_is(tokens, index, "&") && token_is(tokens, index + 1, "&");
}

static bool is_distance_operator(const struct tokens *tokens, size_t index)
{
    return token_is(tokens, index, "<") && token_is(tokens, index + 1, "-") &&
           token_is(tokens, index + 2, ">");
}

bool may_have_spatial_join(const struct tokens *tokens)
{
    struct spatial_function function;
    for (size_t i = 0; i < tokens->count; i++)
        if (function_at(tokens, i, &function) || is_box_operator(tokens, i) ||
            is_distance_operator(tokens, i))
            return true;
    return false;
}

static struct range without_parentheses(const struct tokens *tokens, struct range range)
{
    while (token_is(tokens, range.first, "(") && !opens_query(tokens, range.first) &&
           tokens->items[range.first].partner + 1 == range.end)
        range = (struct range){range.first + 1, range.end - 1};
    return range;
}

/* The first such operator outside brackets, CASE and BETWEEN; else the end. */
static size_t find_connective(const struct tokens *tokens, struct range range, const char *word)
{
    size_t open_cases = 0;
    size_t open_betweens = 0;
    for (size_t at = range.first; at < range.end; at++) {
        if (tokens->items[at].partner)
            at = tokens->items[at].partner;
        else if (token_is(tokens, at - 1, "."))
            continue;
        else if (token_is(tokens, at, "case"))
            open_cases++;
        else if (open_cases > 0)
            open_cases -= token_is(tokens, at, "end");
        else if (token_is(tokens, at, "between"))
            open_betweens++;
        else if (open_betweens > 0)
            open_betweens -= token_is(tokens, at, "and");
        else if (token_is(tokens, at, word))
            return at;
    }
    return range.end;
}

bool conjuncts_add(const struct tokens *tokens, struct range condition, struct conjuncts *list)
{
    condition = without_parentheses(tokens, condition);
    if (range_is_empty(condition))
        return true;
    size_t split = find_connective(tokens, condition, "and");
    if (split < condition.end && find_connective(tokens, condition, "or") == condition.end)
        return conjuncts_add(tokens, (struct range){condition.first, split}, list) &&
               conjuncts_add(tokens, (struct range){split + 1, condition.end}, list);
    if (list->count == MAX_CONJUNCTS)
        return false;
    list->items[list->count++] = condition;
    return true;
}

/* Only functions on the globe have a further argument, use_spheroid. DuckDB prints true as
 * CAST('t' AS BOOLEAN). */
static bool read_earth(const struct tokens *tokens, struct range argument, enum surface *surface)
{
    size_t at = argument.first;
    bool is_word = argument.end == at + 1;
    bool is_cast = argument.end == at + 6 && token_is(tokens, at, "cast");
    bool is_true =
        is_word ? token_is(tokens, at, "true") : is_cast && token_names(tokens, at + 2, "t");
    bool is_false =
        is_word ? token_is(tokens, at, "false") : is_cast && token_names(tokens, at + 2, "f");
    *surface = is_true ? SURFACE_SPHEROID : SURFACE_SPHERE;
    return is_true || is_false;
}

/* Tokens that are a call of that form, and no more. */
static bool read_call(const struct tokens *tokens, struct range call, bool is_distance,
                      struct spatial_test *test)
{
    call = without_parentheses(tokens, call);
    struct spatial_function function;
    size_t close = call.end - 1;
    if (!function_at(tokens, call.first, &function) ||
        (function.form == CALL_DISTANCE) != is_distance ||
        tokens->items[call.first + 1].partner != close)
        return false;
    struct range *arguments[] = {&test->shapes[0], &test->shapes[1], &test->reach};
    size_t at = call.first + 2;
    for (size_t i = 0; i < (function.form == CALL_WITHIN ? 3 : 2); i++) {
        *arguments[i] = (struct range){at, find_outside_brackets(tokens, at, close, ",")};
        if (range_is_empty(*arguments[i]) || token_is(tokens, at + 1, ":=") ||
            token_is(tokens, at + 1, "=>"))
            return false;
        at = arguments[i]->end + 1;
    }
    test->question = function.question;
    test->function = call.first;
    return at > close || read_earth(tokens, (struct range){at, close}, &test->question.surface);
}

/* Whether all its operators bind more tightly than a comparison. */
static bool is_operand(const struct tokens *tokens, struct range range)
{
    static const char *const words[] = {"is",   "isnull", "notnull", "not",     "in", "between",
                                        "like", "ilike",  "glob",    "similar", "or", "and",
                                        "any",  "all",    "some",    "case",    NULL};
    for (size_t at = range.first; at < range.end; at++) {
        if (is_operator_part(tokens, at) || token_is_any(tokens, at, words))
            return false;
        at = tokens->items[at].partner ? tokens->items[at].partner : at;
    }
    return !range_is_empty(range);
}

static size_t find_operator(const struct tokens *tokens, struct range range)
{
    size_t at = range.first;
    while (at < range.end && !is_operator_part(tokens, at))
        at = (tokens->items[at].partner ? tokens->items[at].partner : at) + 1;
    return at;
}

static bool read_distance(const struct tokens *tokens, struct range range,
                          struct spatial_test *test)
{
    range = without_parentheses(tokens, range);
    size_t at = find_operator(tokens, range);
    if (at >= range.end || !is_distance_operator(tokens, at))
        return read_call(tokens, range, true, test);
    test->question.kind = QUESTION_NEAR;
    test->shapes[0] = (struct range){range.first, at};
    test->shapes[1] = (struct range){at + strlen("<->"), range.end};
    return is_operand(tokens, test->shapes[0]) && is_operand(tokens, test->shapes[1]);
}

bool spatial_test_read(const struct tokens *tokens, struct range conjunct,
                       struct spatial_test *test)
{
    *test = (struct spatial_test){.tokens = conjunct, .function = NO_TOKEN};
    size_t at = find_operator(tokens, conjunct);
    if (at >= conjunct.end)
        return read_call(tokens, conjunct, false, test);
    bool is_boxes = is_box_operator(tokens, at);
    struct range left = {conjunct.first, at};
    struct range right = {at + 1 + (is_boxes || token_is(tokens, at + 1, "=")), conjunct.end};
    if (!is_operand(tokens, left) || !is_operand(tokens, right))
        return false;
    if (is_boxes) {
        test->question.kind = QUESTION_BOXES_MEET;
        test->shapes[0] = left;
        test->shapes[1] = right;
        return true;
    }
    bool is_less = token_is(tokens, at, "<");
    test->reach = is_less ? right : left;
    return (is_less || token_is(tokens, at, ">")) &&
           read_distance(tokens, is_less ? left : right, test);
}

/* The expression that a sort key stands for, if it is the alias or the number of an item. */
static struct range resolve_key(const struct tokens *tokens, struct range items, struct range key)
{
    bool is_number = tokens->items[key.first].kind == TOKEN_NUMBER;
    long number = is_number ? strtol(tokens->text + tokens->items[key.first].start, NULL, 10) : 0;
    struct range found = key;
    for (size_t end = 0; key.end == key.first + 1 && items.first < items.end;
         items.first = end + 1) {
        end = find_outside_brackets(tokens, items.first, items.end, ",");
        bool has_as = token_is(tokens, end - 2, "as");
        bool has_alias =
            has_as || (token_is(tokens, end - 2, ")") && token_is_name(tokens, end - 1));
        for (size_t at = items.first; is_number && at < end; at++)
            if (token_is(tokens, at, "*") || token_is(tokens, at, "columns"))
                return key; /* which gives several columns */
        if (is_number ? --number == 0
                      : has_alias && tokens_name_the_same(tokens, end - 1, key.first))
            found = (struct range){items.first, end - has_alias - has_as};
    }
    return found;
}

/* Moves past the word and a whole number after it, which may be in parentheses, and adds that. */
static bool take_count(const struct tokens *tokens, size_t *at, const char *word, size_t *sum)
{
    size_t end = (tokens->items[*at + 1].partner ? tokens->items[*at + 1].partner : *at + 1) + 1;
    if (!token_is(tokens, *at, word))
        return false;
    struct range number = without_parentheses(tokens, (struct range){*at + 1, end});
    struct token token = tokens->items[number.first];
    char *rest = NULL;
    unsigned long count = strtoul(tokens->text + token.start, &rest, 10);
    if (number.end != number.first + 1 || rest != tokens->text + token.end || count > MAX_NEAREST)
        return false;
    *sum += count;
    *at = end;
    return true;
}

bool nearest_test_read(const struct tokens *tokens, const struct block *block,
                       struct spatial_test *test)
{
    /* These would make the result's rows depend on those that the index leaves out. */
    static const char *const spoilers[] = {"over", "unnest", "unlist", "distinct", NULL};
    *test = (struct spatial_test){.function = NO_TOKEN};
    size_t limit = find_clause(tokens, block->tail + 1, block->end);
    if (block->is_operand || !token_is(tokens, block->tail, "order") || limit >= block->end)
        return false;
    for (size_t at = block->first; at < limit; at++)
        if (token_is_any(tokens, at, spoilers))
            return false;
    struct range key = {block->tail + 2, find_outside_brackets(tokens, block->tail, limit, ",")};
    key.end -=
        token_is(tokens, key.end - 1, "last") && token_is(tokens, key.end - 2, "nulls") ? 2 : 0;
    key.end -= token_is(tokens, key.end - 1, "asc");
    if (!take_count(tokens, &limit, "limit", &test->limit) ||
        (limit < block->end && !take_count(tokens, &limit, "offset", &test->limit)) ||
        limit < block->end || !read_distance(tokens, resolve_key(tokens, block->items, key), test))
        return false;
    test->question.kind = QUESTION_NEAREST;
    return true;
}
