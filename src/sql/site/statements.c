#include "sql/site/statements.h"

#include "base/files.h"
#include "sql/names.h"
#include "sql/statement.h"

#include <stdlib.h>
#include <string.h>

struct declaration {
    struct session *session;
    struct parser parser;
    const struct site_kind *kind;
    struct site_entry entry;
    size_t name_token;
};

static bool take_kind(struct declaration *declaration, bool plural)
{
    for (const struct site_kind *const *kind = site_kinds; *kind; kind++)
        if (parser_take(&declaration->parser, plural ? (*kind)->plural : (*kind)->noun)) {
            declaration->kind = *kind;
            declaration->parser.usage = (*kind)->usage;
            return true;
        }
    return false;
}

static enum status read_word(struct parser *parser, const char *wanted, char **word)
{
    const struct tokens *tokens = parser->tokens;
    bool is_keyword = token_is(tokens, parser->at, "as") || token_is(tokens, parser->at, "on");
    *word = is_keyword ? NULL : token_name(tokens, parser->at);
    if (!*word || !**word)
        return parser_expected(parser, wanted);
    if (strlen(*word) > SITE_MAX_NAME_BYTES) {
        error_format(parser->error, STATUS_LIMIT, "a name can have %d bytes at most",
                     SITE_MAX_NAME_BYTES);
        parser->error->position = tokens->items[parser->at].start;
        return STATUS_LIMIT;
    }
    parser->at++;
    return STATUS_OK;
}

static void respell(struct declaration *declaration)
{
    struct site_loan loan = site_borrow(declaration->session->site, declaration->kind);
    const char *stored = declaration->kind->stored_name(loan.compiled, declaration->entry.name);
    if (stored) {
        free(declaration->entry.name);
        declaration->entry.name = strdup(stored);
    }
    site_give_back(loan);
}

static enum status read_name_and_camera(struct declaration *declaration)
{
    struct parser *parser = &declaration->parser;
    const struct site_kind *kind = declaration->kind;
    struct site_entry *entry = &declaration->entry;
    declaration->name_token = parser->at + !kind->has_name;
    entry->name = kind->has_name ? NULL : strdup("");
    enum status status = kind->has_name ? read_word(parser, "a name", &entry->name) : STATUS_OK;
    if (status)
        return status;
    if (entry->name && kind->stored_name)
        respell(declaration);
    if (!entry->name)
        return error_no_memory(parser->error);
    if (kind->takes_camera && parser_take(parser, "on"))
        return read_word(parser, "a camera", &entry->camera);
    return kind->has_name ? STATUS_OK : parser_expected(parser, "ON and a camera");
}

static enum status expect_end(struct parser *parser)
{
    return parser->at < parser->tokens->count ? parser_expected(parser, "the end of the statement")
                                              : STATUS_OK;
}

/* Makes the error `before`, the entry's title, `between` and `after`, and keeps its hint. */
static enum status blame(const struct declaration *declaration, enum status status,
                         const char *before, const char *between, const char *after)
{
    const struct site_entry *entry = &declaration->entry;
    struct error *error = declaration->parser.error;
    struct error cause = *error;
    error_format(error, status, "%s%s%s%s%s%s%s%s", before, declaration->kind->noun,
                 *entry->name ? " " : "", entry->name, entry->camera ? " on " : "",
                 entry->camera ? entry->camera : "", between, after);
    error_hint(error, "%s", cause.hint);
    error->position = cause.position >= 0
                          ? cause.position
                          : declaration->parser.tokens->items[declaration->name_token].start;
    return status;
}

static enum status refuse(const struct declaration *declaration, const char *before,
                          const char *after, const char *hint)
{
    error_format(declaration->parser.error, STATUS_SQL, "%s", after);
    error_hint(declaration->parser.error, "%s", hint);
    return blame(declaration, STATUS_SQL, before, "", after);
}

static enum status name_cause(const struct declaration *declaration, enum status status)
{
    const char *message = declaration->parser.error->message;
    if (!status || strncmp(message, "expected ", strlen("expected ")) == 0)
        return status;
    return blame(declaration, status, "", ": ", message);
}

static const struct site_entry *find(const struct declaration *declaration)
{
    return site_find(declaration->session->site, declaration->kind, declaration->entry.name,
                     declaration->entry.camera);
}

static enum status refuse_taken(const struct declaration *declaration, bool is_conditional)
{
    return is_conditional
               ? STATUS_OK
               : refuse(declaration, "the ", " exists already", "CREATE OR REPLACE changes it");
}

/* Others have the turn meanwhile, since it may fetch a model. */
static enum status read_entry(struct declaration *declaration, char **sql)
{
    const struct site_kind *kind = declaration->kind;
    struct parser *parser = &declaration->parser;
    size_t turns = session_yield_turn(declaration->session);
    enum status status = kind->read ? kind->read(declaration->session, parser, &declaration->entry)
                                    : kind->read_and_answer(parser, &declaration->entry, sql);
    session_resume_turn(declaration->session, turns);
    return status ? status : expect_end(parser);
}

static enum status create(struct declaration *declaration, bool replaces, char **sql)
{
    struct parser *parser = &declaration->parser;
    bool is_conditional = !replaces && parser_take(parser, "if not exists");
    enum status status = read_name_and_camera(declaration);
    if (status)
        return status;
    if (!replaces && find(declaration))
        return refuse_taken(declaration, is_conditional);
    status = read_entry(declaration, sql);
    bool is_taken = !status && !replaces && find(declaration);
    if (!status && !is_taken)
        status = site_put(declaration->session, declaration->kind, &declaration->entry, 1,
                          parser->error);
    if (status || is_taken) {
        free(*sql);
        *sql = NULL;
    }
    return is_taken ? refuse_taken(declaration, is_conditional) : name_cause(declaration, status);
}

static const char *missing_hint(const struct declaration *declaration)
{
    const struct site_kind *kind = declaration->kind;
    if (kind->takes_camera && !declaration->entry.camera)
        return "one that was made ON a camera is dropped ON it";
    struct site_loan loan = site_borrow(declaration->session->site, kind);
    const char *hint =
        kind->missing_hint ? kind->missing_hint(loan.compiled, declaration->entry.name) : "";
    site_give_back(loan);
    return hint;
}

static enum status drop(struct declaration *declaration)
{
    struct parser *parser = &declaration->parser;
    const struct site_kind *kind = declaration->kind;
    parser->usage = !kind->has_name ? "after DROP and the kind, write [IF EXISTS] ON camera"
                    : kind->takes_camera
                        ? "after DROP and the kind, write [IF EXISTS] name [ON camera]"
                        : "after DROP and the kind, write [IF EXISTS] name";
    bool is_conditional = parser_take(parser, "if exists");
    enum status status = read_name_and_camera(declaration);
    if (!status)
        status = expect_end(parser);
    if (status)
        return status;
    const struct site_entry *found = find(declaration);
    if (found)
        return name_cause(declaration,
                          site_remove(declaration->session, kind, found, parser->error));
    return is_conditional ? STATUS_OK
                          : refuse(declaration, "there is no ", "", missing_hint(declaration));
}

static enum status show(const struct declaration *declaration, char **sql)
{
    struct site_loan loan = site_borrow(declaration->session->site, declaration->kind);
    *sql = declaration->kind->show(declaration->session, loan.compiled);
    site_give_back(loan);
    return *sql ? STATUS_OK : error_no_memory(declaration->parser.error);
}

static enum status run_other(struct declaration *declaration, bool *ran)
{
    enum status status = STATUS_OK;
    for (const struct site_kind *const *kind = site_kinds; *kind && !status && !*ran; kind++) {
        declaration->parser.at = 0;
        if ((*kind)->run_other)
            status = (*kind)->run_other(declaration->session, &declaration->parser, ran);
    }
    return status;
}

static enum status run(struct declaration *declaration, bool *ran, char **sql)
{
    struct parser *parser = &declaration->parser;
    *ran = true;
    if (parser_take(parser, "create")) {
        bool replaces = parser_take(parser, "or replace");
        if (take_kind(declaration, false))
            return create(declaration, replaces, sql);
    } else if (parser_take(parser, "drop")) {
        if (take_kind(declaration, false))
            return drop(declaration);
    } else if (parser_take(parser, "show") && take_kind(declaration, true) &&
               parser->at == parser->tokens->count) {
        return show(declaration, sql);
    }
    *ran = false;
    return run_other(declaration, ran);
}

static bool may_change_site(const struct tokens *tokens)
{
    static const char *const verbs[] = {"create", "drop", "alter", "import", NULL};
    size_t noun = token_is(tokens, 1, "or") ? 3 : 1;
    bool is_named = false;
    for (const struct site_kind *const *kind = site_kinds; *kind; kind++)
        is_named |=
            token_is(tokens, noun, (*kind)->noun) || token_is(tokens, noun, (*kind)->plural);
    return is_named && token_is_any(tokens, 0, verbs);
}

enum status site_run(struct session *session, const struct tokens *tokens, bool *ran, char **sql,
                     struct error *error)
{
    struct declaration declaration = {.session = session, .parser = {tokens, 0, "", error}};
    bool changes = may_change_site(tokens);
    if (changes && session_take_turn(session, error))
        return error->status;
    enum status status = run(&declaration, ran, sql);
    if (changes)
        session_end_turn(session);
    free(declaration.entry.name);
    free(declaration.entry.camera);
    json_decref(declaration.entry.body);
    return status;
}

static enum status foresee(struct declaration *declaration, struct site_outlook *outlook)
{
    struct parser *parser = &declaration->parser;
    struct site_entry *entry = &declaration->entry;
    outlook->drops = parser_take(parser, "drop");
    if (!outlook->drops && !parser_take(parser, "create or replace") &&
        !parser_take(parser, "create"))
        return STATUS_OK;
    if (!take_kind(declaration, false))
        return STATUS_OK;
    outlook->noun = declaration->kind->noun;
    outlook->gives_rows = !outlook->drops && !declaration->kind->read;
    outlook->is_conditional = parser_take(parser, outlook->drops ? "if exists" : "if not exists");
    enum status status = read_name_and_camera(declaration);
    if (status)
        return status;
    outlook->title = path_format("%s%s%s%s", entry->name, *entry->name && entry->camera ? " " : "",
                                 entry->camera ? "on " : "", entry->camera ? entry->camera : "");
    if (!outlook->title)
        return error_no_memory(parser->error);
    outlook->exists = find(declaration) != NULL;
    if (outlook->drops || outlook->gives_rows || (outlook->exists && outlook->is_conditional))
        return STATUS_OK;
    status = declaration->kind->read(declaration->session, parser, entry);
    if (!status)
        status = expect_end(parser);
    const struct site_entry *found = find(declaration);
    outlook->is_same = !status && found && json_equal(found->body, entry->body);
    return name_cause(declaration, status);
}

enum status site_foresee(struct session *session, const struct tokens *tokens,
                         struct site_outlook *outlook, struct error *error)
{
    struct declaration declaration = {.session = session, .parser = {tokens, 0, "", error}};
    *outlook = (struct site_outlook){0};
    enum status status = foresee(&declaration, outlook);
    free(declaration.entry.name);
    free(declaration.entry.camera);
    json_decref(declaration.entry.body);
    return status;
}
