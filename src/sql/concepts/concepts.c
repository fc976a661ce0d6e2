#include "sql/concepts/concepts.h"

#include "sql/concepts/condition.h"
#include "sql/concepts/exchange.h"
#include "sql/concepts/show.h"
#include "sql/names.h"
#include "sql/statement.h"

#include <stdlib.h>
#include <string.h>

static enum status read_name(struct parser *parser, json_t **name)
{
    const struct tokens *tokens = parser->tokens;
    char *first = token_name(tokens, parser->at);
    if (!first)
        return parser_expected(parser, "a label or a concept");
    *name = json_string(first);
    free(first);
    parser->at++;
    return *name ? STATUS_OK : error_no_memory(parser->error);
}

static enum status read_members(struct parser *parser, json_t *members)
{
    if (!parser_take(parser, "("))
        return parser_expected(parser, "members in parentheses");
    while (!parser_take(parser, ")")) {
        json_t *name = NULL;
        enum status status = read_name(parser, &name);
        if (status)
            return status;
        if (json_array_append_new(members, name))
            return error_no_memory(parser->error);
        if (!parser_take(parser, ",") && !token_is(parser->tokens, parser->at, ")"))
            return parser_expected(parser, "a comma or a closing parenthesis");
    }
    return STATUS_OK;
}

static enum status read_condition(struct db *db, struct parser *parser, json_t *body)
{
    const struct tokens *tokens = parser->tokens;
    if (parser->at == tokens->count)
        return parser_expected(parser, "a condition");
    size_t start = tokens->items[parser->at].start;
    size_t length = tokens->items[tokens->count - 1].end - start;
    json_t *sql = json_stringn(tokens->text + start, length);
    if (json_object_set_new(body, "condition", sql))
        return error_no_memory(parser->error);
    parser->at = tokens->count;
    enum status status = condition_parse(db, json_string_value(sql), parser->error);
    if (status && parser->error->position >= 0)
        parser->error->position += (ptrdiff_t)start;
    return status;
}

static enum status read_concept(struct session *session, struct parser *parser,
                                struct site_entry *entry)
{
    if (parser_take(parser, "same as")) {
        json_t *name = NULL;
        enum status status = read_name(parser, &name);
        entry->body = status ? NULL : json_pack("{so}", "same_as", name);
        return status || entry->body ? status : error_no_memory(parser->error);
    }
    if (!parser_take(parser, "as"))
        return parser_expected(parser, "AS or SAME AS");
    entry->body = json_pack("{s[]}", "members");
    if (!entry->body)
        return error_no_memory(parser->error);
    enum status status = read_members(parser, json_object_get(entry->body, "members"));
    return !status && parser_take(parser, "where")
               ? read_condition(session->db, parser, entry->body)
               : status;
}

json_t *concept_body_to_extend(const struct taxonomy *taxonomy, uint32_t number)
{
    const json_t *stored = number == CONCEPT_NONE ? NULL : taxonomy->concepts[number].body;
    json_t *body = stored ? json_deep_copy(stored) : json_pack("{sb}", "adds", true);
    if (!json_object_get(body, "members") && json_object_set_new(body, "members", json_array())) {
        json_decref(body);
        return NULL;
    }
    return body;
}

static enum status add_members(struct session *session, struct parser *parser,
                               const struct concept_node *concept, json_t *body)
{
    if (!body)
        return error_no_memory(parser->error);
    if (!parser_take(parser, "add"))
        return parser_expected(parser, "ADD");
    enum status status = read_members(parser, json_object_get(body, "members"));
    if (!status && parser->at < parser->tokens->count)
        status = parser_expected(parser, "the end of the statement");
    struct site_entry entry = {concept->entry_name ? concept->entry_name : concept->name, NULL,
                               body};
    return status ? status : site_put(session, &concept_kind, &entry, 1, parser->error);
}

static uint32_t number_of(const struct taxonomy *taxonomy, const char *name)
{
    struct text key = {0};
    uint32_t number =
        label_key(name, strlen(name), &key) ? taxonomy_number(taxonomy, &key) : CONCEPT_NONE;
    text_free(&key);
    return number;
}

static enum status alter(struct session *session, struct parser *parser)
{
    parser->usage = "write ALTER CONCEPT name ADD (member, ...)";
    char *name = token_name(parser->tokens, parser->at);
    if (!name)
        return parser_expected(parser, "a name");
    struct site_loan loan = site_borrow(session->site, &concept_kind);
    const struct taxonomy *taxonomy = loan.compiled;
    uint32_t number = number_of(taxonomy, name);
    enum status status = STATUS_SQL;
    if (number == CONCEPT_NONE) {
        error_format(parser->error, status, "there is no concept %s", name);
        parser->error->position = parser->tokens->items[parser->at].start;
    } else {
        parser->at++;
        json_t *body = concept_body_to_extend(taxonomy, number);
        status = add_members(session, parser, &taxonomy->concepts[number], body);
        json_decref(body);
    }
    site_give_back(loan);
    free(name);
    return status;
}

static enum status read_trust(struct parser *parser, bool *trusted)
{
    static const struct option_def import_options[] = {{.name = "trusted", .type = OPTION_BOOLEAN},
                                                       {0}};
    const struct option_def *const tables[] = {import_options, NULL};
    struct option_list options = {0};
    enum status status = parser_read_options(parser, &options);
    if (!status)
        status = options_check_known(tables, &options, "IMPORT CONCEPTS", parser->error);
    if (!status)
        status = options_take(import_options, &options, trusted, parser->error);
    text_list_free(&options.names);
    text_list_free(&options.values);
    return status;
}

static enum status exchange(struct session *session, struct parser *parser, bool imports)
{
    parser->usage = imports ? "write IMPORT CONCEPTS FROM 'file.ttl' [WITH (trusted = true)]"
                            : "write EXPORT CONCEPTS TO 'file.ttl'";
    if (!parser_take(parser, imports ? "from" : "to"))
        return parser_expected(parser, imports ? "FROM" : "TO");
    char *path = NULL;
    bool trusted = false;
    enum status status = parser_read_string(parser, "a path in quotes", &path);
    if (!status && imports && parser_take(parser, "with"))
        status = read_trust(parser, &trusted);
    if (!status && parser->at < parser->tokens->count)
        status = parser_expected(parser, "the end of the statement");
    if (!status && (!*path || strstr(path, "://")))
        status = error_set(parser->error, STATUS_INVALID, "this takes the path of a local file");
    if (!status && db_setting_is(session->db, "enable_external_access", "false"))
        status = error_set(parser->error, STATUS_INVALID,
                           "cannot use '%s', since enable_external_access is off", path);
    if (!status)
        status = imports ? concepts_import(session, path, trusted, parser->error)
                         : concepts_export(session, path, parser->error);
    free(path);
    return status;
}

static enum status run_other(struct session *session, struct parser *parser, bool *ran)
{
    *ran = true;
    if (parser_take(parser, "alter concept"))
        return alter(session, parser);
    if (parser_take(parser, "import concepts"))
        return exchange(session, parser, true);
    if (parser_take(parser, "export concepts"))
        return exchange(session, parser, false);
    *ran = false;
    return STATUS_OK;
}

static enum status compile(const struct site_entry *entries, size_t count, const void *before,
                           void **compiled, struct error *error)
{
    (void)before;
    return taxonomy_build(entries, count, (struct taxonomy **)compiled, error);
}

static void release(void *compiled)
{
    taxonomy_free(compiled);
}

static const char *missing_hint(const void *compiled, const char *name)
{
    const struct taxonomy *taxonomy = compiled;
    uint32_t number = number_of(taxonomy, name);
    if (number == CONCEPT_NONE)
        return "";
    return taxonomy->concepts[number].is_built_in
               ? "that one is built in; CREATE CONCEPT name AS () empties it"
               : "that is only a member of other concepts";
}

static const char *stored_name(const void *compiled, const char *name)
{
    const struct taxonomy *taxonomy = compiled;
    uint32_t number = number_of(taxonomy, name);
    return number == CONCEPT_NONE ? NULL : taxonomy->concepts[number].entry_name;
}

const struct site_kind concept_kind = {
    .noun = "concept",
    .plural = "concepts",
    .usage = "write CREATE CONCEPT name AS (member, 'other member', ...) [WHERE condition], or "
             "CREATE CONCEPT name SAME AS other",
    .has_name = true,
    .read = read_concept,
    .compile = compile,
    .release = release,
    .show = concepts_show,
    .run_other = run_other,
    .stored_name = stored_name,
    .missing_hint = missing_hint,
};
