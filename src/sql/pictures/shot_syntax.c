#include "sql/pictures/shot_syntax.h"

#include "base/array.h"

#include <string.h>

enum {
    MAX_PARAMETERS = 20,
};

struct shot_syntax {
    struct expansion expansion;
    const char *parameters[MAX_PARAMETERS]; /* those up to "box" are the function's own arguments */
    size_t required;
};

#define SHARED_OPTIONS                                                                             \
    "path", "folder", "format", "blur", "boxes", "zones", "recording", "started_at", "fps"
#define SHARED_USAGE                                                                               \
    "takes the options path, folder, format, blur, boxes, zones, recording, started_at"

static const char *write_call(struct draft *draft, const struct range *arguments);

static const struct shot_syntax syntaxes[] = {
    {{.name = "snapshot",
      .usage =
          "snapshot(camera, ts [, track_id [, other_id]]) " SHARED_USAGE ", fps, box and width",
      .write = write_call},
     {"camera", "ts", "track_id", "other_id", "box", "width", SHARED_OPTIONS},
     2},
    {{.name = "crop",
      .usage = "crop(camera, ts, track_id [, other_id]) " SHARED_USAGE ", fps, box and margin",
      .write = write_call},
     {"camera", "ts", "track_id", "other_id", "box", "margin", SHARED_OPTIONS},
     2},
    {{.name = "clip",
      .usage = "clip(camera, start_ts, end_ts [, track_id [, other_id]]) " SHARED_USAGE
               ", fps and width",
      .write = write_call},
     {"camera", "start_ts", "end_ts", "track_id", "other_id", "width", SHARED_OPTIONS},
     3},
};

static const struct shot_syntax *syntax_at(const struct tokens *tokens, size_t index)
{
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        if (token_is_name(tokens, index) && token_names(tokens, index, syntaxes[i].expansion.name))
            return &syntaxes[i];
    return NULL;
}

static bool is_named_argument(const struct tokens *tokens, size_t first)
{
    return token_is_name(tokens, first) &&
           (token_is(tokens, first + 1, ":=") || token_is(tokens, first + 1, "=>"));
}

const struct expansion *shot_named(const struct tokens *tokens, size_t index)
{
    static const char *const defining[] = {"macro", "function", ".", NULL};
    const struct shot_syntax *syntax =
        token_is(tokens, index + 1, "(") ? syntax_at(tokens, index) : NULL;
    if (!syntax || token_is_any(tokens, index - 1, defining) ||
        token_is(tokens, index - 1, "exists"))
        return NULL;
    size_t close = tokens->items[index + 1].partner;
    for (size_t i = index + 2; i < close; i = find_outside_brackets(tokens, i, close, ",") + 1)
        if (is_named_argument(tokens, i))
            return &syntax->expansion;
    return NULL;
}

bool shot_is_users(const struct tokens *tokens, size_t index, struct catalog_view catalog)
{
    return catalog.db && db_has_scalar_macro(catalog.db, syntax_at(tokens, index)->expansion.name);
}

static size_t find_parameter(const struct shot_syntax *syntax, const struct tokens *tokens,
                             size_t index)
{
    size_t i = 0;
    while (syntax->parameters[i] && !token_names(tokens, index, syntax->parameters[i]))
        i++;
    return i;
}

/* The camera, the times and two ids may be given by place. */
static void read_arguments(struct draft *draft, const struct shot_syntax *syntax, struct range all,
                           const char **values)
{
    const struct tokens *tokens = draft->tokens;
    const struct expansion *function = &syntax->expansion;
    size_t place = 0;
    for (size_t i = all.first, end = 0; i < all.end; i = end + 1) {
        end = find_outside_brackets(tokens, i, all.end, ",");
        bool named = is_named_argument(tokens, i);
        size_t parameter = named ? find_parameter(syntax, tokens, i) : place++;
        struct range value = {named ? i + 2 : i, end};
        if (named ? !syntax->parameters[parameter] : parameter >= syntax->required + 2)
            draft_fail(draft, i, function->usage,
                       named ? "%s has no option %s" : "%s has too many arguments%s",
                       function->name, named ? draft_token_name(draft, i) : "");
        else if (values[parameter] || value.first >= value.end)
            draft_fail(draft, i, function->usage, "%s %s", syntax->parameters[parameter],
                       values[parameter] ? "is given twice" : "has no value");
        else
            values[parameter] = draft_tokens(draft, value);
    }
    for (size_t i = 0; i < syntax->required; i++)
        if (!values[i])
            draft_fail(draft, all.end, function->usage, "%s lacks its argument %s", function->name,
                       syntax->parameters[i]);
    const char *const *subject = values + syntax->required; /* two ids, and a box */
    if (strcmp(function->name, "crop") == 0 && !subject[0] && !subject[1] && !subject[2])
        draft_fail(draft, all.end, function->usage, "crop needs a track_id or a box");
}

/* Whether the call is a whole column with no name, which would be headed by all that it became. */
static bool is_unnamed_column(const struct tokens *tokens, size_t name, size_t close)
{
    static const char *const starts[] = {"select", "distinct", ",", NULL};
    if (!token_is_any(tokens, name - 1, starts) ||
        !(token_is(tokens, close + 1, ",") ||
          find_clause(tokens, close + 1, tokens->count) == close + 1 ||
          token_is(tokens, close + 1, "from")))
        return false;
    static const char *const opening[] = {"(", "[", "{", NULL};
    static const char *const closing[] = {")", "]", "}", NULL};
    static const char *const other_lists[] = {"from",      "by",       "values", "set",
                                              "returning", "measures", NULL};
    size_t depth = 0;
    for (size_t i = name; i-- > 0;) {
        if (depth == 0 && token_is(tokens, i, "select"))
            return true;
        if (depth == 0 &&
            (token_is_any(tokens, i, opening) || token_is_any(tokens, i, other_lists)))
            return false;
        depth +=
            (size_t)token_is_any(tokens, i, closing) - (size_t)token_is_any(tokens, i, opening);
    }
    return false;
}

static const char *write_call(struct draft *draft, const struct range *arguments)
{
    const struct shot_syntax *syntax = syntax_at(draft->tokens, draft->anchor);
    const char *values[MAX_PARAMETERS] = {0};
    read_arguments(draft, syntax, arguments[0], values);
    if (draft->status)
        return "";
    const char *own = draft_format(draft, "CAST(%s AS VARCHAR)", values[0]);
    const char *box = "NULL";
    const char *options = "";
    bool to_file = false;
    for (size_t i = 1; syntax->parameters[i]; i++) {
        const char *name = syntax->parameters[i];
        if (i < syntax->required + 2)
            own = draft_format(draft, "%s, CAST(%s AS %s)", own, values[i] ? values[i] : "NULL",
                               i < syntax->required ? "TIMESTAMP" : "BIGINT");
        else if (values[i] && strcmp(name, "box") == 0)
            box = draft_format(draft, "CAST(%s AS STRUCT(x DOUBLE, y DOUBLE, w DOUBLE, h DOUBLE))",
                               values[i]);
        else if (values[i])
            options = draft_join(draft, options, ", ",
                                 draft_format(draft, "'%s', CAST(%s AS VARCHAR)", name, values[i]));
        to_file |= values[i] && (strcmp(name, "path") == 0 || strcmp(name, "folder") == 0);
    }
    const char *name = syntax->expansion.name;
    const char *call = draft_format(draft, "sightline_%s%s(%s, %s, [%s]::VARCHAR[])", name,
                                    to_file ? "_file" : "", own, box, options);
    return is_unnamed_column(draft->tokens, draft->anchor, arguments->end)
               ? draft_format(draft, "%s AS \"%s\"", call, name)
               : call;
}
