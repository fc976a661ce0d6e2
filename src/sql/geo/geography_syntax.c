#include "sql/geo/geography_syntax.h"

#include "base/array.h"
#include "sql/draft.h"

#include <stdio.h>
#include <string.h>

struct call {
    size_t count;
    struct range arguments[5];
};

/* Of the call whose name is at `index`. It has no arguments if there is no such call, or too long a
 * one. */
static struct call call_at(const struct tokens *tokens, size_t index)
{
    struct call call = {0};
    size_t close = token_is(tokens, index + 1, "(") ? tokens->items[index + 1].partner : 0;
    if (close <= index || !token_is(tokens, close, ")"))
        return call;
    for (size_t first = index + 2; first < close; call.count++) {
        if (call.count == COUNT_OF(call.arguments))
            return (struct call){0};
        size_t end = find_outside_brackets(tokens, first, close, ",");
        call.arguments[call.count] = (struct range){first, end};
        first = end + 1;
    }
    return call;
}

/* The argument that says which system an expression's shape is in. Its `end` is 0 if none does. */
static struct range system_of(const struct tokens *tokens, struct range shape)
{
    static const struct {
        const char *name;
        size_t count, system;
    } naming[] = {
        {"st_setsrid", 2, 1},      {"st_setcrs", 2, 1},          {"st_point", 3, 2},
        {"st_geomfromtext", 2, 1}, {"st_pointz", 4, 3},          {"st_pointm", 4, 3},
        {"st_makeenvelope", 5, 4}, {"st_transform", 2, 1},       {"st_transform", 3, 2},
        {"st_transform", 4, 2},    {"st_geomfromwkb", 2, 1},     {"st_pointfromtext", 2, 1},
        {"st_linefromtext", 2, 1}, {"st_polygonfromtext", 2, 1},
    };
    struct call call = call_at(tokens, shape.first);
    if (call.count == 0 || call.arguments[call.count - 1].end + 1 != shape.end)
        return (struct range){0};
    for (size_t i = 0; i < COUNT_OF(naming); i++)
        if (call.count == naming[i].count && token_is(tokens, shape.first, naming[i].name))
            return call.arguments[naming[i].system];
    return (struct range){0};
}

static const char *write_transform(struct draft *draft, const struct range *all)
{
    (void)all;
    const struct tokens *tokens = draft->tokens;
    struct call call = call_at(tokens, draft->anchor);
    struct range from = call.count == 2 ? system_of(tokens, call.arguments[0]) : call.arguments[1];
    struct range to = call.arguments[call.count == 2 ? 1 : 2];
    struct range order = call.arguments[3];
    bool is_named = token_is(tokens, order.first, "always_xy") && order.end == order.first + 3;
    if (call.count == 4 &&
        !((is_named || order.end == order.first + 1) && token_is(tokens, order.end - 1, "true")))
        draft_fail(draft, order.first, "leave it out, and swap coordinates with ST_FlipCoordinates",
                   "ST_Transform always takes and gives the longitude first, so always_xy can only "
                   "be true");
    return draft_format(draft, "ST_Transform(%s, %s, %s)", draft_tokens(draft, call.arguments[0]),
                        draft_tokens(draft, from), draft_tokens(draft, to));
}

static const char *write_srid(struct draft *draft, const struct range *all)
{
    const struct tokens *tokens = draft->tokens;
    struct range system = system_of(tokens, *all);
    struct call inner = call_at(tokens, all->first);
    if (token_is(tokens, all->first, "st_geomfromewkt") && inner.count == 1 &&
        inner.arguments[0].end + 1 == all->end)
        system = inner.arguments[0];
    const char *shape = draft_tokens(draft, *all);
    return draft_format(draft, "sightline_srid(CASE WHEN (%s) IS NOT NULL THEN %s END)", shape,
                        system.end
                            ? draft_format(draft, "(%s)::VARCHAR", draft_tokens(draft, system))
                            : draft_format(draft, "typeof(%s)", shape));
}

static const char *write_from_wkb(struct draft *draft, const struct range *all)
{
    (void)all;
    struct call call = call_at(draft->tokens, draft->anchor);
    return draft_format(draft, "ST_SetSRID(ST_GeomFromWKB(%s), %s)",
                        draft_tokens(draft, call.arguments[0]),
                        draft_tokens(draft, call.arguments[1]));
}

static enum status check_modifiers(const struct tokens *tokens, struct range all,
                                   struct error *error)
{
    if (token_is(tokens, all.first - 2, "geometry") || all.end == all.first + 1 ||
        token_is(tokens, all.end - 1, "4326"))
        return STATUS_OK;
    error_format(error, STATUS_SQL, "a GEOGRAPHY's SRID is always 4326");
    error_hint(error, "keep other coordinates in a GEOMETRY");
    return STATUS_SQL;
}

static const char *write_type(struct draft *draft, const struct range *all)
{
    draft->status = check_modifiers(draft->tokens, *all, draft->error);
    if (draft->status)
        draft->error->position = draft->tokens->items[all->end - 1].start;
    return token_is(draft->tokens, draft->anchor, "geometry") ? "GEOMETRY" : "GEOGRAPHY";
}

static const struct expansion transform_expansion = {
    .name = "st_transform",
    .usage = "write ST_Transform(shape, from, to), as in ST_Transform(shape, 4326, 3857)",
    .write = write_transform,
};

static const struct expansion srid_expansion = {
    .name = "st_srid",
    .usage = "write ST_SRID(shape)",
    .write = write_srid,
};

static const struct expansion type_expansion = {
    .name = "geography",
    .usage = "write GEOGRAPHY or GEOMETRY",
    .write = write_type,
};

static const struct expansion from_wkb_expansion = {
    .name = "st_geomfromwkb",
    .usage = "write ST_GeomFromWKB(blob [, srid])",
    .write = write_from_wkb,
};

/* Such as Point or MultiPolygonZ. */
static bool is_kind_of_shape(const struct tokens *tokens, size_t index)
{
    static const char *const kinds[] = {
        "point",        "linestring",         "polygon", "multipoint", "multilinestring",
        "multipolygon", "geometrycollection", "geometry"};
    static const char *const extras[] = {"", "z", "m", "zm"};
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(extras); i++) {
        char name[sizeof "geometrycollectionzm"];
        snprintf(name, sizeof name, "%s%s", kinds[i / COUNT_OF(extras)],
                 extras[i % COUNT_OF(extras)]);
        if (token_is(tokens, index, name))
            return true;
    }
    return false;
}

/* As against a table of that name, with a list of its columns. */
static bool is_modified_type(const struct tokens *tokens, size_t index)
{
    static const char *const before_column[] = {"(", ",", "column", "add", NULL};
    struct call call = call_at(tokens, index);
    if (call.count == 0 || call.arguments[0].end != index + 3 ||
        !is_kind_of_shape(tokens, index + 2))
        return false;
    if (call.count == 2)
        return call.arguments[1].end == index + 5 && tokens->items[index + 4].kind == TOKEN_NUMBER;
    return call.count == 1 && !token_is(tokens, index + 4, "as") &&
           (token_is(tokens, index - 1, ":") ||
            (token_is_name(tokens, index - 1) && !token_is(tokens, index - 1, "select") &&
             (index == 1 || token_is_any(tokens, index - 2, before_column))));
}

const struct expansion *geography_syntax_at(const struct tokens *tokens, size_t index)
{
    static const char *const declaring[] = {".", "macro", "function", "exists", NULL};
    if (token_is(tokens, index, "geography") || token_is(tokens, index, "geometry"))
        return is_modified_type(tokens, index) ? &type_expansion : NULL;
    if (token_is(tokens, index, "st_geomfromwkb") && !token_is_any(tokens, index - 1, declaring))
        return call_at(tokens, index).count == 2 ? &from_wkb_expansion : NULL;
    if (token_is(tokens, index, "st_srid") && !token_is_any(tokens, index - 1, declaring))
        return call_at(tokens, index).count == 1 ? &srid_expansion : NULL;
    if (!token_is(tokens, index, "st_transform") || token_is_any(tokens, index - 1, declaring))
        return NULL;
    struct call call = call_at(tokens, index);
    return call.count == 4 || (call.count == 2 && system_of(tokens, call.arguments[0]).end)
               ? &transform_expansion
               : NULL;
}

enum status geography_drop_modifiers(char *columns, struct error *error)
{
    struct tokens tokens = {0};
    enum status status = tokens_read(columns, strlen(columns), &tokens, error);
    for (size_t i = 0; !status && i < tokens.count; i++) {
        if (geography_syntax_at(&tokens, i) != &type_expansion)
            continue;
        size_t close = tokens.items[i + 1].partner;
        status = check_modifiers(&tokens, (struct range){i + 2, close}, error);
        memset(columns + tokens.items[i].end, ' ', tokens.items[close].end - tokens.items[i].end);
    }
    tokens_free(&tokens);
    return status;
}
