#include "sql/spatial/one_shot.h"

#include "base/array.h"
#include "sql/spatial/joins.h"
#include "sql/spatial/plain_views.h"
#include "sql/spatial/store.h"
#include "sql/write_target.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_VIEW_DEPTH = 16,
};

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

/* The statement stays as it was unless that leads to an index. */
static bool index_in_views(const struct spatial_host *host, struct session *session,
                           struct rewritten *sql)
{
    struct rewritten opened = {0};
    for (int depth = 0; depth < MAX_VIEW_DEPTH; depth++) {
        struct rewritten next;
        if (!spatial_views_open(session, host->worker, depth ? opened.sql : sql->sql, &next))
            break;
        if (depth && !rewritten_follow(&next, &opened)) {
            rewritten_free(&next);
            break;
        }
        opened = next;
    }
    bool changed =
        opened.sql && index_spatial_joins(host, &opened) && rewritten_follow(&opened, sql);
    if (changed)
        *sql = opened;
    else
        rewritten_free(&opened);
    return changed;
}

bool statement_indexes_use(struct statement_indexes *indexes, struct session *session,
                           struct rewritten *sql)
{
    bool has_views = shape_store_has_views(session->shared->shapes);
    if (!has_views && !strcasestr(sql->sql, "st_") && !strstr(sql->sql, "&&") &&
        !strstr(sql->sql, "<->"))
        return false;
    struct spatial_host host = {.prefix = "",
                                .prefers_small = true,
                                .may_have_macros = session->shared->may_have_macros,
                                .context = &(struct offering){indexes, session->shared->shapes},
                                .offer = hold_name};
    struct error ignored;
    if (db_worker_borrow(session->db, &host.worker, &ignored))
        return false;
    bool changed =
        (has_views && index_in_views(&host, session, sql)) || index_spatial_joins(&host, sql);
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
    static const char *const harmless[] = {"begin", "start", "checkpoint", "drop", NULL};
    struct write_target target;
    struct error ignored;
    bool is_known =
        !write_target_find(tokens, &target, &ignored) &&
        (target.kind == WRITE_INSERT || target.kind == WRITE_ROWS || target.kind == WRITE_CREATE);
    /* What a COMMIT brings to light is not known here, so it counts as a change of any table. */
    if (!token_is_any(tokens, 0, harmless))
        shape_store_tell(session->shared->shapes, is_known ? target.name.name : NULL);
    qualified_name_free(&target.name);
    if (token_is(tokens, 0, "create"))
        spatial_views_note(session, tokens);
}
