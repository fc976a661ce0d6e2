#include "sql/spatial/one_shot.h"

#include "base/array.h"
#include "sql/spatial/joins.h"
#include "sql/spatial/store.h"
#include "sql/write_target.h"

#include <stdlib.h>

struct offering {
    struct statement_indexes *indexes;
    struct shape_store *store;
};

static bool hold_name(void *context, const struct spatial_table *table, struct spatial_place *place)
{
    (void)table;
    const struct offering *offering = context;
    struct statement_indexes *indexes = offering->indexes;
    *place = (struct spatial_place){.name = shape_store_new_name(offering->store)};
    if (!ARRAY_RESERVE(indexes->names, indexes->capacity, indexes->count + 1) ||
        !shape_store_hold(offering->store, place->name))
        return false;
    indexes->names[indexes->count++] = place->name;
    return true;
}

bool statement_indexes_use(struct statement_indexes *indexes, struct session *session,
                           struct rewritten *sql)
{
    struct spatial_host host = {.prefix = "",
                                .prefers_small = true,
                                .may_have_macros = session->shared->may_have_macros,
                                .context = &(struct offering){indexes, session->shared->shapes},
                                .offer = hold_name};
    struct error ignored;
    if (db_worker_borrow(session->db, &host.worker, &ignored))
        return false;
    bool changed = index_spatial_joins(&host, sql);
    db_worker_close(host.worker);
    return changed;
}

void statement_indexes_free(struct statement_indexes *indexes, struct session *session)
{
    for (size_t i = 0; i < indexes->count; i++)
        shape_store_drop(session->shared->shapes, indexes->names[i]);
    free(indexes->names);
    *indexes = (struct statement_indexes){0};
}

void tell_of_changes(struct session *session, const struct tokens *tokens)
{
    static const char *const harmless[] = {"begin", "start",      "rollback",
                                           "abort", "checkpoint", NULL};
    static const char *const commits[] = {"commit", "end", NULL};
    struct shape_store *store = session->shared->shapes;
    if (tokens->count == 0 || token_is_any(tokens, 0, harmless))
        return;
    if (token_is_any(tokens, 0, commits)) {
        shape_store_tell(store, (enum table_change)session->change_since_commit, NULL);
        session->change_since_commit = CHANGE_NONE;
        return;
    }
    struct write_target target;
    struct error ignored;
    bool is_of_rows = !write_target_find(tokens, &target, &ignored) &&
                      (target.kind == WRITE_INSERT || target.kind == WRITE_ROWS);
    int change = is_of_rows ? CHANGE_ROWS : CHANGE_DEFINITIONS;
    shape_store_tell(store, (enum table_change)change, is_of_rows ? target.name.name : NULL);
    qualified_name_free(&target.name);
    if (session->change_since_commit < change)
        session->change_since_commit = change;
}
