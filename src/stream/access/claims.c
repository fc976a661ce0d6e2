#include "stream/access/claims.h"

#include "base/clock.h"
#include "sql/write_target.h"
#include "stream/access/walk.h"

enum {
    POLL_US = 2000,
};

bool find_redefined(const struct tokens *tokens, const struct command *command, json_t **names)
{
    static const char *const kinds[] = {"view", "macro", "function", "table", NULL};
    static const char *const defining[] = {"create", "alter", "explain", NULL};
    static const char *const as[] = {"as", NULL};
    size_t kind = find_top_level(tokens, 0, kinds);
    size_t end = find_top_level(tokens, kind, as);
    /* A table that a query makes has no defaults, and may take long. */
    if (command->verb != COMMAND_NONE || !token_is_any(tokens, 0, defining) ||
        (token_is(tokens, kind, "table") && end < tokens->count))
        return true;
    struct needs found = {.uses = *names};
    for (size_t i = kind + 1; i < end && !token_is(tokens, i, "("); i++) {
        struct chain chain;
        if (!chain_read(tokens, i, &chain))
            continue;
        needs_use(&found, USE_READ, chain_part(&chain, 0), -1);
        needs_use(&found, USE_CALL, chain_part(&chain, 0), -1);
    }
    *names = found.uses;
    return !found.out_of_memory;
}

static bool overlap(json_t *some, const json_t *others)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(some, key, value) if (json_object_get(others, key)) return true;
    return false;
}

/* With the lock. */
static bool is_claimed(const struct access_shared *shared, json_t *names, enum claim_kind kind)
{
    for (const struct access_pass *other = shared->claims; other; other = other->next)
        if (other->claim == kind && overlap(names, other->names))
            return true;
    return false;
}

static void enlist(struct access_shared *shared, struct access_pass *pass, enum claim_kind kind)
{
    pass->claim = kind;
    pass->next = shared->claims;
    shared->claims = pass;
}

static enum status wait_until_free(const struct access_pass *pass, enum claim_kind kind,
                                   struct error *error)
{
    struct access_shared *shared = &pass->runtime->shared->access;
    struct session *session = pass->runtime->session;
    for (;;) {
        pthread_mutex_lock(&shared->claims_lock);
        bool is_free = !is_claimed(shared, pass->names, kind);
        pthread_mutex_unlock(&shared->claims_lock);
        if (is_free)
            return STATUS_OK;
        if (monitor_cancelled(&session->monitor))
            return error_interrupted(error);
        size_t turns = session_yield_turn(session);
        clock_sleep_us(POLL_US);
        session_resume_turn(session, turns);
    }
}

enum status claim_to_change(struct access_pass *pass, struct error *error)
{
    struct access_shared *shared = &pass->runtime->shared->access;
    pthread_mutex_lock(&shared->claims_lock);
    enlist(shared, pass, CLAIM_CHANGE);
    pthread_mutex_unlock(&shared->claims_lock);
    return wait_until_free(pass, CLAIM_USE, error);
}

enum status claim_to_use(struct access_pass *pass, uint64_t ended, struct error *error)
{
    struct access_shared *shared = &pass->runtime->shared->access;
    pthread_mutex_lock(&shared->claims_lock);
    if (shared->changes_ended == ended && !is_claimed(shared, pass->names, CLAIM_CHANGE))
        enlist(shared, pass, CLAIM_USE);
    pthread_mutex_unlock(&shared->claims_lock);
    if (pass->claim)
        return STATUS_OK;
    return monitor_cancelled(&pass->runtime->session->monitor)
               ? error_interrupted(error)
               : wait_until_free(pass, CLAIM_CHANGE, error);
}

void claim_end(struct access_pass *pass)
{
    struct access_shared *shared = &pass->runtime->shared->access;
    if (!pass->claim)
        return;
    pthread_mutex_lock(&shared->claims_lock);
    struct access_pass **link = &shared->claims;
    while (*link != pass)
        link = &(*link)->next;
    *link = pass->next;
    shared->changes_ended += pass->claim == CLAIM_CHANGE;
    pthread_mutex_unlock(&shared->claims_lock);
    pass->claim = CLAIM_NONE;
}
