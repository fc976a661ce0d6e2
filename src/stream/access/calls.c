/* A name before a parenthesis: a function, a macro, or else a keyword, a type or an alias. */
#include "stream/access/walk.h"

#include "base/spelling.h"
#include "sql/identity/embed_syntax.h"
#include "stream/access/functions.h"

#include <stdlib.h>
#include <string.h>

static struct range arguments_of(const struct walk *walk, const struct chain *chain)
{
    size_t close = walk->tokens->items[chain->end].partner;
    return (struct range){chain->end + 1, close ? close : walk->tokens->count};
}

/* The item of a list that starts at `first`. */
static struct range item_at(const struct tokens *tokens, size_t first, size_t end)
{
    return (struct range){first, find_outside_brackets(tokens, first, end, ",")};
}

static void refuse(const struct walk *walk, const struct chain *chain)
{
    needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, chain->end - 1), "the function %s",
               chain_part(chain, 0));
}

/* The one token in a value, less any cast to VARCHAR; or the value's end if it has more. */
static size_t find_constant(const struct tokens *tokens, struct range value)
{
    size_t first = value.first;
    size_t count = value.end - first;
    if (count == 4 && token_is(tokens, first + 1, ":") && token_is(tokens, first + 2, ":"))
        return first;
    if (count == 6 && token_is(tokens, first, "cast") && token_is(tokens, first + 3, "as"))
        return first + 2;
    return count == 1 ? first : value.end;
}

static void read_picture_option(const struct walk *walk, struct range name, struct range value)
{
    static const char *const harmless[] = {"'format'",     "'blur'",   "'boxes'", "'zones'",
                                           "'margin'",     "'radius'", "'width'", "'fps'",
                                           "'started_at'", NULL};
    const struct tokens *tokens = walk->tokens;
    size_t constant = find_constant(tokens, value);
    bool is_literal = name.end == name.first + 1 && tokens->items[name.first].kind == TOKEN_STRING;
    bool spreads = token_is(tokens, value.first, "*") || token_is(tokens, value.first, "unpack");
    if (is_literal && !spreads && value.first < value.end &&
        (token_is_any(tokens, name.first, harmless) || token_is(tokens, constant, "null")))
        return;
    char *text = is_literal ? token_string(tokens, name.first) : NULL;
    needs_role(walk->needs, ROLE_ADMIN,
               walk_position(walk, constant < value.end ? constant : value.first),
               "a picture's option %s", text ? text : "that is computed");
    walk->needs->computes_path |= tokens->items[constant].kind != TOKEN_STRING;
    free(text);
}

/* The rewriter writes ['name', value, ...]::VARCHAR[], and DuckDB stores it as
 * CAST(main.list_value('name', value, ...) AS VARCHAR[]). Gives the list's opening bracket, or 0.
 */
static size_t find_option_list(const struct tokens *tokens, struct range argument)
{
    size_t at = argument.first;
    bool is_cast = token_is(tokens, at, "cast");
    at += is_cast ? 2 : 0;
    if (token_is(tokens, at, "main") && token_is(tokens, at + 2, "list_value"))
        at += 3;
    else if (!token_is(tokens, at, "["))
        return 0;
    size_t after = tokens->items[at].partner + 1;
    size_t cast_tokens = argument.end - after; /* AS VARCHAR [ ] ) or : : VARCHAR [ ] */
    bool is_whole = (cast_tokens == 0 && !is_cast) ||
                    (cast_tokens == 5 && token_is(tokens, after, is_cast ? "as" : ":") &&
                     token_is(tokens, after + (is_cast ? 1 : 2), "varchar"));
    return after > at && is_whole ? at : 0;
}

static void read_picture(const struct walk *walk, const struct chain *chain)
{
    const struct tokens *tokens = walk->tokens;
    struct range all = arguments_of(walk, chain);
    struct range last = item_at(tokens, all.first, all.end);
    while (last.end < all.end)
        last = item_at(tokens, last.end + 1, all.end);
    size_t list = last.first < last.end ? find_option_list(tokens, last) : 0;
    if (!list) {
        refuse(walk, chain);
        walk->needs->computes_path = true;
        return;
    }
    size_t end = tokens->items[list].partner;
    for (size_t at = list + 1; at < end;) {
        struct range name = item_at(tokens, at, end);
        struct range value = item_at(tokens, name.end < end ? name.end + 1 : end, end);
        read_picture_option(walk, name, value);
        at = value.end + 1;
    }
}

static void read_condition(const struct walk *walk, const char *sql)
{
    struct tokens tokens = {0};
    struct error ignored;
    if (!sql || tokens_read(sql, strlen(sql), &tokens, &ignored) ||
        !is_only_tokens(&tokens, strlen(sql)))
        needs_role(walk->needs, ROLE_ADMIN, -1, "SQL that cannot be checked");
    else
        walk_text(&(struct walk){.atlas = walk->atlas, .needs = walk->needs}, sql);
    tokens_free(&tokens);
}

static void read_machine(const struct walk *walk, const struct chain *chain)
{
    const struct tokens *tokens = walk->tokens;
    size_t first = chain->end + 1;
    bool is_plain = chain->count == 1 && !token_is(tokens, chain->first - 1, ".") &&
                    token_is(tokens, first + 1, ",");
    char *text = is_plain ? token_string(tokens, first) : NULL;
    json_t *spec = text ? json_loads(text, 0, NULL) : NULL;
    const json_t *conditions = json_object_get(spec, "conditions");
    if (!json_is_array(conditions))
        refuse(walk, chain);
    for (size_t i = 0; i < json_array_size(conditions); i++)
        read_condition(walk, json_string_value(json_array_get(conditions, i)));
    json_decref(spec);
    free(text);
}

static bool is_named(const struct tokens *tokens, struct range argument)
{
    static const char *const naming[] = {":=", "=>", NULL};
    return argument.end > argument.first + 2 && token_is_any(tokens, argument.first + 1, naming);
}

/* Walks each argument that may go to the parameter. False if none does. */
static bool read_relation_argument(const struct walk *walk, struct range all, size_t place,
                                   const char *name)
{
    bool found = false;
    size_t number = 0;
    for (size_t at = all.first; at < all.end; number++) {
        struct range argument = item_at(walk->tokens, at, all.end);
        at = argument.end + 1;
        bool by_name = is_named(walk->tokens, argument);
        if (by_name ? !token_names(walk->tokens, argument.first, name) : number != place)
            continue;
        argument.first += by_name ? 2 : 0;
        walk_relation(walk, argument);
        found = true;
    }
    return found;
}

static bool has_overload_of_size(const json_t *overloads, size_t size)
{
    for (size_t i = 0; i < json_array_size(overloads); i++)
        if (json_array_size(json_object_get(json_array_get(overloads, i), "parameters")) == size)
            return true;
    return false;
}

/* DuckDB does not tell a parameter's default, which could be a path. */
static void read_relations(const struct walk *walk, const struct chain *chain,
                           const struct atlas_entry *macro)
{
    struct range all = arguments_of(walk, chain);
    size_t given = 0;
    for (size_t at = all.first; at < all.end; given++)
        at = item_at(walk->tokens, at, all.end).end + 1;
    for (size_t i = 0; i < json_array_size(macro->overloads); i++) {
        const json_t *overload = json_array_get(macro->overloads, i);
        const json_t *parameters = json_object_get(overload, "parameters");
        size_t count = json_array_size(parameters);
        bool may_be_chosen =
            count == given || (count > given && !has_overload_of_size(macro->overloads, given));
        for (size_t place = 0; count >= given && place < count; place++) {
            const char *name = json_string_value(json_array_get(parameters, place));
            if (json_is_true(json_array_get(json_object_get(overload, "relations"), place)) &&
                !read_relation_argument(walk, all, place, name) && may_be_chosen)
                needs_role(walk->needs, ROLE_ADMIN, walk_position(walk, chain->first),
                           "leaving out the table %s of %s", name, macro->title);
        }
    }
}

/* As in `AS t(a, b)`, `(...) t(a)`, `price DECIMAL(9, 2)` and `WITH a AS (...), t(a) AS (...)`. */
static bool may_be_declared(const struct walk *walk, const struct chain *chain)
{
    static const char *const before[] = {"as",      "references", "into", "table",
                                         "execute", "with",       ")",    NULL};
    static const char *const after_as[] = {"(", "materialized", "not", NULL};
    const struct tokens *tokens = walk->tokens;
    size_t previous = chain->first - 1;
    size_t after = arguments_of(walk, chain).end + 1;
    if (token_is(tokens, previous, ":"))
        return token_is(tokens, previous - 1, ":");
    if (token_is(tokens, previous, ","))
        return (token_is(tokens, after, "as") && token_is_any(tokens, after + 1, after_as)) ||
               (token_is(tokens, after, "using") && token_is(tokens, after + 1, "key"));
    struct chain word;
    return token_is_any(tokens, previous, before) ||
           (chain_read(tokens, previous, &word) &&
            !(tokens->items[previous].kind == TOKEN_WORD &&
              json_is_true(json_object_get(walk->atlas->keywords, chain_part(&word, 0)))));
}

static void complain_of_unknown(const struct walk *walk, const struct chain *chain)
{
    const char *name = chain_part(chain, 0);
    const char *nearest = NULL;
    size_t least = 3;
    const char *other = NULL;
    json_t *class = NULL;
    if (*walk->needs->unknown)
        return;
    json_object_foreach(walk->atlas->listed_functions, other, class)
    {
        size_t distance = spelling_distance(name, other);
        nearest = distance < least ? other : nearest;
        least = distance < least ? distance : least;
    }
    needs_unknown(walk->needs, walk_position(walk, chain->end - 1), "there is no function %s%s%s%s",
                  name, nearest ? "; did you mean " : "", nearest ? nearest : "",
                  nearest ? "?" : "");
}

/* DuckDB might load an extension for a function that it does not know. */
static void read_unlisted(const struct walk *walk, const struct chain *chain, bool is_table,
                          bool is_macro)
{
    const char *name = chain_part(chain, 0);
    if (json_object_get(walk->atlas->system_functions, name) || chain->is_unreadable)
        refuse(walk, chain);
    else if (!is_macro && !json_object_get(walk->atlas->keywords, name) &&
             (is_table || !may_be_declared(walk, chain)))
        complain_of_unknown(walk, chain);
}

static void read_reserved_table(const struct walk *walk, const struct chain *chain, bool is_table)
{
    if (is_table && walk->overload && strcmp(chain_part(chain, 0), "query_table") == 0)
        walk_relation(walk, arguments_of(walk, chain));
    else if (is_table || !may_be_declared(walk, chain))
        refuse(walk, chain);
}

static void read_builtin(const struct walk *walk, const struct chain *chain, bool is_table,
                         enum builtin_class class)
{
    struct needs *needs = walk->needs;
    struct range all = arguments_of(walk, chain);
    switch (class) {
    case BUILTIN_HARMLESS:
        break;
    case BUILTIN_WRITES:
        needs_role(needs, ROLE_WRITER, walk_position(walk, chain->first), "the function %s",
                   chain_part(chain, 0));
        break;
    case BUILTIN_RESERVED_TABLE:
        read_reserved_table(walk, chain, is_table);
        break;
    case BUILTIN_TAKES_PATH:
        refuse(walk, chain);
        needs->computes_path |=
            find_constant(walk->tokens, item_at(walk->tokens, all.first, all.end)) != all.first ||
            walk->tokens->items[all.first].kind != TOKEN_STRING;
        break;
    case BUILTIN_PICTURE_FILE:
        read_picture(walk, chain);
        needs_role(needs, ROLE_ADMIN, walk_position(walk, chain->first), "saving a picture");
        break;
    case BUILTIN_PICTURE:
        read_picture(walk, chain);
        break;
    case BUILTIN_MACHINE:
        read_machine(walk, chain);
        break;
    case BUILTIN_TAKES_TABLE:
        if (is_table && !read_relation_argument(walk, all, 0, "source"))
            refuse(walk, chain);
        break;
    case BUILTIN_SHOWS_VIEWS:
        needs->shows |= TEXT_OF_VIEWS;
        break;
    case BUILTIN_SHOWS_MACROS:
        needs->shows |= TEXT_OF_MACROS;
        break;
    case BUILTIN_SHOWS_TABLES:
        needs->shows |= TEXT_OF_TABLES;
        break;
    default:
        refuse(walk, chain);
    }
}

void walk_call(const struct walk *walk, const struct chain *chain, bool is_table)
{
    const char *name = chain_part(chain, 0);
    const struct atlas_entry *macro = atlas_find(walk->atlas, name_key(USE_CALL, name).text);
    enum builtin_class class = builtin_class_of(walk->atlas->listed_functions, name);
    walk_qualifiers(walk, chain);
    if (macro || !class)
        needs_use(walk->needs, USE_CALL, name, walk_position(walk, chain->first));
    if (macro && is_table)
        read_relations(walk, chain, macro);
    if (class)
        read_builtin(walk, chain, is_table, class);
    else
        read_unlisted(walk, chain, is_table, macro != NULL);
}

void walk_unwritten_calls(const struct walk *walk)
{
    for (size_t i = 0; i < walk->tokens->count; i++) {
        struct chain chain;
        if (!token_is(walk->tokens, i + 1, "(") || !token_is_name(walk->tokens, i) ||
            !chain_read(walk->tokens, i, &chain))
            continue;
        enum builtin_class class =
            builtin_class_of(walk->atlas->listed_functions, chain_part(&chain, 0));
        if (embed_at(walk->tokens, i) || class == BUILTIN_PICTURE || class == BUILTIN_MACHINE)
            refuse(walk, &chain);
    }
}
