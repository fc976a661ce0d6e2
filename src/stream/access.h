/* Refuses what a session's role may not do, before DuckDB binds it, since binding opens files.
 * docs/security.md says what each role may do. */
#pragma once

#include "base/error.h"
#include "base/role.h"

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct command;
struct runtime;
struct tokens;

/* One for each database. */
struct access_shared {
    pthread_mutex_t lock; /* of the next two */
    struct atlas *atlas;  /* or NULL */
    uint64_t atlas_version;
    _Atomic uint64_t version; /* rises after each statement that may have changed a definition */

    pthread_mutex_t claims_lock; /* of the next two; see access/claims.h */
    struct access_pass *claims;
    _Atomic uint64_t changes_ended;
};

/* One for each session. All zeros is a new one. */
struct access_session {
    json_t *prepared;      /* the text of each prepared statement, by its key */
    uint64_t seen_version; /* since which no transaction of its own has been open */
    json_t *redefined;     /* the names that it has changed since then, or NULL */
    bool has_changed;      /* a definition, in a transaction that may still be open */
};

void access_shared_init(struct access_shared *shared);
void access_shared_free(struct access_shared *shared);
void access_session_free(struct access_session *session);

enum claim_kind {
    CLAIM_NONE,
    CLAIM_USE,
    CLAIM_CHANGE,
};

/* A statement that has been let through. It must not move. */
struct access_pass {
    struct runtime *runtime;
    const struct tokens *tokens;
    const struct command *command;
    enum role needed; /* ROLE_NONE if it was not checked */
    bool changes;

    enum claim_kind claim;
    json_t *names;
    struct access_pass *next;
};

/* Call access_end after the statement has started or failed, whatever this gives. */
enum status access_begin(struct runtime *runtime, const struct tokens *tokens,
                         const struct command *command, struct access_pass *pass,
                         struct error *error);

/* Gives `status`, or a failure of its own. */
enum status access_end(struct access_pass *pass, enum status status, struct error *error);

/* For rows that come with no statement: whether the session may INSERT into that source. */
enum status access_check_insert(struct runtime *runtime, const char *source, struct error *error);
