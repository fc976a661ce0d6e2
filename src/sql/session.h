/* One user's way into a database that has our functions in it. Many sessions may run statements at
 * once, each on one thread at a time. */
#pragma once

#include "base/role.h"
#include "base/turn.h"
#include "sql/concepts/is_a.h"
#include "sql/draft.h"
#include "sql/scans.h"
#include "sql/zones/zone_use.h"

/* Finds a cheaper query with the same answer, for the caller to free; or NULL. The answer is the
 * same only in the transaction that it leaves open. */
struct shortcut {
    char *(*find)(void *context, const char *sql);
    void *context;
};

/* What the sessions of one database share. */
struct session_shared {
    struct session *first;
    struct turn_lock turn;
    struct concept_host concepts;
    struct shelf *shelf;
    struct shape_store *shapes;
    struct fence_shelf *fences;
    atomic_bool may_have_macros;
    atomic_bool hides_range_join; /* a view or macro has a join that DuckDB cannot stream */
};

struct session {
    struct session_shared *shared;
    struct site *site; /* these two are the same in all */
    struct photos *photos;
    enum role role;
    struct db *db;
    struct scans *scans;
    struct pictures *pictures;
    struct shortcut shortcut; /* may be all zeros */
    struct catalog_view catalog;
    struct zone_use zone_use;
    size_t turns;           /* how many times over it has the turn */
    struct monitor monitor; /* has a `cancelled`; its callbacks may run on any thread */
};

/* Set `monitor` first. The session must not move afterwards. */
enum status session_open(struct session *session, const char *path, struct error *error);

/* The same for another session on the database of `other`, from any thread. Close it before the
 * first. */
enum status session_join(struct session *session, const struct session *other, enum role role,
                         struct error *error);
void session_close(struct session *session);

static inline bool session_is_first(const struct session *session)
{
    return session == session->shared->first;
}

/* Only the session that has the turn creates, alters or drops what is ours: sources, views, sinks,
 * rules and the site's entries. So it may keep pointers to them, and needs no lock to list them.
 * Take it before the engine's lock. It may be taken again by its holder. It fails only if the
 * session is cancelled while it waits. */
enum status session_take_turn(struct session *session, struct error *error);
void session_end_turn(struct session *session);

/* For work that must be done even then. */
void session_insist_on_turn(struct session *session);

/* For work that can be left undone: false if another session keeps the turn for long. */
bool session_try_turn(struct session *session);

/* Around work that may be long: lets others have the turn, if this session has it. Afterwards look
 * up again, by its id, whatever was found before. */
size_t session_yield_turn(struct session *session);
void session_resume_turn(struct session *session, size_t turns);
