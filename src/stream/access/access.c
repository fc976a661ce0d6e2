#include "stream/access.h"

#include "stream/access/claims.h"
#include "stream/access/former_lists.h"
#include "stream/access/verdict.h"
#include "stream/access/walk.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PREPARED = 1000, /* of one session */
};

void access_shared_init(struct access_shared *shared)
{
    pthread_mutex_init(&shared->lock, NULL);
    pthread_mutex_init(&shared->claims_lock, NULL);
}

void access_shared_free(struct access_shared *shared)
{
    atlas_release(shared->atlas);
    pthread_mutex_destroy(&shared->lock);
    pthread_mutex_destroy(&shared->claims_lock);
}

void access_session_free(struct access_session *session)
{
    json_decref(session->prepared);
    json_decref(session->redefined);
    *session = (struct access_session){0};
}

/* A transaction sees the definitions as they were when it began, and its own. */
static enum status sees_others(struct runtime *runtime, uint64_t version, bool *sees,
                               struct error *error)
{
    bool inside = false;
    if (runtime->may_be_in_transaction && runtime->access.seen_version != version &&
        db_in_transaction(runtime->session->db, &inside, error))
        return error->status;
    if (!inside)
        runtime->access.seen_version = version;
    *sees = inside;
    return STATUS_OK;
}

static enum status borrow_atlas(struct runtime *runtime, struct atlas **atlas, struct error *error)
{
    struct access_shared *shared = &runtime->shared->access;
    uint64_t version = shared->version;
    bool is_private = false;
    if (sees_others(runtime, version, &is_private, error))
        return error->status;
    if (is_private)
        return atlas_make(runtime, atlas, error);
    /* Whoever comes meanwhile waits, and need not make one too. */
    pthread_mutex_lock(&shared->lock);
    enum status status = STATUS_OK;
    if (!shared->atlas || shared->atlas_version < version) {
        atlas_release(shared->atlas);
        shared->atlas = NULL;
        shared->atlas_version = version;
        status = atlas_make(runtime, &shared->atlas, error);
    }
    if (!status) {
        *atlas = shared->atlas;
        (*atlas)->owners++;
    }
    pthread_mutex_unlock(&shared->lock);
    return status;
}

static struct walk start_walk(struct runtime *runtime, const struct atlas *atlas,
                              const struct tokens *tokens, struct needs *needs, struct error *error)
{
    struct catalog_view catalog = runtime->session->catalog;
    catalog.db = runtime->session->db;
    return (struct walk){
        .atlas = atlas, .needs = needs, .tokens = tokens, .catalog = catalog, .error = error};
}

static struct name_key prepared_key(const struct tokens *tokens, size_t index)
{
    struct chain name;
    return chain_read(tokens, index, &name) ? name.parts[0] : name_key(USE_READ, "");
}

static enum status walk_own_text(const struct walk *outer, const char *sql)
{
    struct tokens tokens = {0};
    struct walk walk = *outer;
    walk.tokens = &tokens;
    walk.offset = -1;
    enum status status = tokens_read(sql, strlen(sql), &tokens, walk.error);
    if (!status)
        status = walk_statement(&walk);
    tokens_free(&tokens);
    return status;
}

/* DuckDB binds a prepared statement again when a view has changed. */
static enum status walk_prepared(const struct walk *walk, const json_t *prepared)
{
    const struct tokens *tokens = walk->tokens;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < tokens->count; i++) {
        if (!token_is(tokens, i, "execute") || (i > 0 && !token_is(tokens, 0, "explain")))
            continue;
        struct name_key name = prepared_key(tokens, i + 1);
        const char *text = json_string_value(json_object_get(prepared, name.text));
        if (text)
            status = walk_own_text(walk, text);
        else
            needs_unknown(walk->needs, walk_position(walk, i + 1),
                          "there is no prepared statement %s", name.text + 1);
    }
    return status;
}

/* Sets `pass->names` to all that the statement uses. */
static enum status check(struct access_pass *pass, struct error *error)
{
    struct runtime *runtime = pass->runtime;
    const struct session *session = runtime->session;
    struct atlas *atlas = NULL;
    if (borrow_atlas(runtime, &atlas, error))
        return error->status;
    struct needs needs = {0};
    struct walk walk = start_walk(runtime, atlas, pass->tokens, &needs, error);
    enum status status = check_spelling(&walk);
    if (!status)
        status = walk_command(&walk, pass->command);
    if (!status)
        status = walk_prepared(&walk, runtime->access.prepared);
    if (!status || needs.role > session->role)
        status = judge(atlas, session->role, session->db, &needs, error);
    json_decref(pass->names);
    pass->names = status ? NULL : atlas_reach(atlas, &needs, REACH_RUN);
    pass->needed = needs.role ? needs.role : ROLE_READER;
    needs_free(&needs);
    atlas_release(atlas);
    return status || pass->names ? status : error_no_memory(error);
}

static enum status check_and_claim(struct access_pass *pass, struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && !pass->claim) {
        uint64_t ended = pass->runtime->shared->access.changes_ended;
        status = check(pass, error);
        if (!status)
            status = claim_to_use(pass, ended, error);
    }
    return status;
}

static bool has_writers_objects(const struct runtime *runtime)
{
    const struct streams *objects = streams_borrow_list(runtime->streams);
    bool found = false;
    for (size_t i = 0; i < objects->relation_count; i++)
        found |= objects->relations[i]->definition.is_writers;
    streams_return_list(objects);
    return found;
}

static enum status check_admins_definition(const struct access_pass *pass, struct error *error)
{
    static const char *const defining[] = {"create", "alter", "explain", NULL};
    const struct command *command = pass->command;
    struct atlas *atlas = NULL;
    if (!token_is_any(pass->tokens, 0, defining) || !has_writers_objects(pass->runtime))
        return STATUS_OK;
    if (borrow_atlas(pass->runtime, &atlas, error))
        return error->status;
    struct needs needs = {0};
    struct walk walk = start_walk(pass->runtime, atlas, pass->tokens, &needs, error);
    if (walk_command(&walk, command))
        needs_role(&needs, ROLE_ADMIN, -1, "SQL that cannot be checked");
    if (command->verb != COMMAND_NONE) /* anyone may read a stream's rows */
        json_object_clear(needs.changes);
    bool lists_cameras = command->verb != COMMAND_NONE && command->verb != COMMAND_ADVANCE &&
                         command->noun == NOUN_SOURCE && command->query.length > 0;
    enum status status =
        needs.is_stored ? judge_effect_on_writers(atlas, &needs, lists_cameras, error) : STATUS_OK;
    needs_free(&needs);
    atlas_release(atlas);
    return status;
}

static enum status prepare_admins(const struct access_pass *pass, struct error *error)
{
    struct atlas *atlas = NULL;
    enum status status = check_admins_definition(pass, error);
    if (status || !may_end_list(pass->runtime, pass->command))
        return status;
    if (borrow_atlas(pass->runtime, &atlas, error))
        return error->status;
    status = mark_lists(pass->runtime, atlas, pass->command->name.name, error);
    pass->runtime->shared->access.version++;
    atlas_release(atlas);
    return status;
}

static bool is_about_transaction(const struct tokens *tokens)
{
    static const char *const words[] = {"begin",    "start", "commit", "end",
                                        "rollback", "abort", NULL};
    bool is_plain = token_is_any(tokens, 0, words);
    for (size_t i = 0; is_plain && i < tokens->count; i++)
        is_plain = tokens->items[i].kind == TOKEN_WORD && !token_is(tokens, i, "emit");
    return is_plain;
}

/* False only for what is sure to leave all definitions as they are. */
static bool may_change_definitions(const struct access_pass *pass)
{
    static const char *const plain[] = {
        "select",   "from",       "with",    "values", "table",    "(",    "pivot",
        "unpivot",  "insert",     "update",  "delete", "merge",    "show", "desc",
        "describe", "summarize",  "begin",   "start",  "truncate", "wait", "prepare",
        "set",      "checkpoint", "execute", "backup", NULL};
    static const char *const defining[] = {"create", "drop", NULL};
    static const char *const of_site[] = {"zone", "calibration", "token", NULL};
    const struct tokens *tokens = pass->tokens;
    enum command_verb verb = pass->command->verb;
    size_t noun = token_is(tokens, 1, "or") ? 3 : 1;
    if (verb == COMMAND_ADVANCE || verb == COMMAND_EXPLAIN || pass->needed == ROLE_READER ||
        token_is_any(tokens, 0, plain) ||
        (token_is_any(tokens, 0, defining) && token_is_any(tokens, noun, of_site)))
        return false;
    return !is_about_transaction(tokens) || pass->runtime->access.has_changed;
}

/* What a transaction has changed takes effect at its end. */
static enum status claim_redefined(struct access_pass *pass, struct error *error)
{
    struct access_session *own = &pass->runtime->access;
    json_t *names = is_about_transaction(pass->tokens) ? json_incref(own->redefined) : NULL;
    bool fits = find_redefined(pass->tokens, pass->command, &names);
    if (names && !is_about_transaction(pass->tokens) && pass->runtime->may_be_in_transaction)
        fits &= find_redefined(pass->tokens, pass->command, &own->redefined);
    if (!names || !fits) {
        json_decref(names);
        return fits ? STATUS_OK : error_no_memory(error);
    }
    claim_end(pass); /* a definition gives no rows, and two must not wait for each other */
    json_decref(pass->names);
    pass->names = names;
    return claim_to_change(pass, error);
}

enum status access_begin(struct runtime *runtime, const struct tokens *tokens,
                         const struct command *command, struct access_pass *pass,
                         struct error *error)
{
    *pass = (struct access_pass){.runtime = runtime, .tokens = tokens, .command = command};
    enum status status = STATUS_OK;
    bool ignored = false;
    if (is_about_transaction(tokens) &&
        (token_is(tokens, 0, "begin") || token_is(tokens, 0, "start")))
        status = sees_others(runtime, runtime->shared->access.version, &ignored, error);
    else if (runtime->session->role == ROLE_ADMIN)
        status = prepare_admins(pass, error);
    else if (token_is(tokens, 0, "prepare") &&
             json_object_size(runtime->access.prepared) >= MAX_PREPARED)
        status = error_set(error, STATUS_LIMIT, "a session may keep %d prepared statements at most",
                           MAX_PREPARED);
    else if (!is_about_transaction(tokens))
        status = check_and_claim(pass, error);
    pass->changes = !status && may_change_definitions(pass);
    return pass->changes ? claim_redefined(pass, error) : status;
}

static enum status remember_prepared(const struct access_pass *pass, struct error *error)
{
    const struct tokens *tokens = pass->tokens;
    json_t **prepared = &pass->runtime->access.prepared;
    if (token_is(tokens, 0, "deallocate"))
        json_object_del(*prepared, prepared_key(tokens, tokens->count - 1).text);
    if (!token_is(tokens, 0, "prepare"))
        return STATUS_OK;
    if (!*prepared)
        *prepared = json_object();
    json_t *text = json_stringn(tokens->text, tokens->items[tokens->count].end);
    return json_object_set_new_nocheck(*prepared, prepared_key(tokens, 1).text, text)
               ? error_no_memory(error)
               : STATUS_OK;
}

enum status access_end(struct access_pass *pass, enum status status, struct error *error)
{
    struct access_session *own = &pass->runtime->access;
    if (pass->changes)
        pass->runtime->shared->access.version++;
    if (pass->changes && !is_about_transaction(pass->tokens)) {
        own->has_changed = true;
    } else if (pass->changes && !status) {
        own->has_changed = false;
        json_decref(own->redefined);
        own->redefined = NULL;
    }
    claim_end(pass);
    json_decref(pass->names);
    if (status && pass->needed && token_is(pass->tokens, 0, "prepare")) /* DuckDB may have either */
        json_object_del(own->prepared, prepared_key(pass->tokens, 1).text);
    return status || !pass->needed ? status : remember_prepared(pass, error);
}

enum status access_check_insert(struct runtime *runtime, const char *source, struct error *error)
{
    struct atlas *atlas = NULL;
    if (runtime->session->role == ROLE_ADMIN)
        return STATUS_OK;
    if (borrow_atlas(runtime, &atlas, error))
        return error->status;
    struct needs needs = {0};
    needs_role(&needs, ROLE_WRITER, -1, "sending rows");
    needs_use(&needs, USE_WRITE, source, -1);
    enum status status = judge(atlas, runtime->session->role, runtime->session->db, &needs, error);
    needs_free(&needs);
    atlas_release(atlas);
    return status;
}
