/* Steps and commits. Rows, results, states and positions reach the disk together or not at all. */
#include "base/clock.h"
#include "db/room.h"
#include "stream/engine/engine.h"
#include "stream/engine/kept_tables.h"

#include "db/memory.h"

#include <stdlib.h>

/* So many times in a run, a lack of memory is put down to users' statements. */
enum {
    MAX_SHORTAGES = 3,
};

enum status transaction_begin(struct streams *streams, struct error *error)
{
    struct engine *engine = streams->engine;
    engine->failed_view = NULL;
    engine->must_yield = false;
    engine->step++;
    if (engine->broken.status) {
        *error = engine->broken;
        return error->status;
    }
    if (engine->read_only)
        return error_set(error, STATUS_IO, "the database is read-only");
    if (db_check_sound(streams->db, error))
        return error->status;
    rules_mark_inputs(streams);
    return db_statement_run(engine->begin, NULL, error);
}

static bool must_run(const struct engine *engine, const struct view_state *view)
{
    if (!view || !view->nodes)
        return false;
    bool moved = view->feeds != NULL;
    for (size_t i = 0; i < view->input_count; i++)
        moved |= view->inputs[i]->stored->moved_in == engine->step;
    return moved;
}

static void end_step(struct streams *streams)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *relation = streams->relations[i];
        const struct view_state *view = relation->view;
        if (relation->stored->moved_in != streams->engine->step)
            continue;
        db_rows_free(&relation->stored->fresh);
        for (size_t j = 0; view && view->nodes && j < view->plan->node_count; j++)
            buffer_free(&view->nodes[j]->buffers[view->plan->nodes[j]->output]);
    }
    streams->engine->step++;
    atomic_store(&streams->headway_us, clock_monotonic_us());
}

enum status run_step(struct streams *streams, struct error *error)
{
    struct engine *engine = streams->engine;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < streams->relation_count; i++) {
        struct view_state *view = streams->relations[i]->view;
        if (engine->cancelled && atomic_load(engine->cancelled))
            status = error_interrupted(error);
        else if (!must_run(engine, view))
            continue;
        else if (view->behind && !view->feeds)
            lag_stir(streams, view);
        else
            status = view_step(streams, streams->relations[i], error);
    }
    end_step(streams);
    return status;
}

enum status streams_recompute(struct streams *streams, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < streams->relation_count; i++) {
        struct view_state *view = streams->relations[i]->view;
        for (size_t j = 0; view && view->behind && j < view->input_count; j++)
            if (view->inputs[j]->stored->changed)
                lag_stir(streams, view);
        if (view && view->nodes && !view->behind)
            status = view_recompute(streams, streams->relations[i], error);
    }
    return status;
}

static void break_down(struct streams *streams, enum status status, const char *cause)
{
    struct engine *engine = streams->engine;
    db_note_failure(streams->db, cause);
    error_format(&engine->broken, status, "streams have stopped, since the database has failed: %s",
                 cause);
    error_hint(&engine->broken, "all that was committed is safe; open the database again");
}

static enum status commit(struct streams *streams, struct error *error)
{
    struct engine *engine = streams->engine;
    enum status status = streams_recompute(streams, error);
    for (size_t i = 0; !status && i < engine->touched_count; i++)
        status = node_save(engine, engine->touched[i], error);
    if (!status)
        status = progress_write(streams, error);
    /* A commit that is cut short would leave us unsure of it. */
    atomic_store(&engine->interruptible, false);
    if (status)
        return status;
    status = db_statement_run(engine->commit, NULL, error);
    /* DuckDB 1.5 takes back the rows of a commit that fails, but not their text, and would add that
     * to the next text in each column. Only opening the file again clears it. */
    if (status && status != STATUS_INTERRUPTED)
        break_down(streams, STATUS_IO, error->message);
    return status;
}

static void forget_clocks(const struct view_state *view)
{
    for (size_t i = 0; view && view->nodes && i < view->plan->clock_count; i++)
        view->clocks[i] = (struct clock_value){0, TICK_START, TICK_START, view->clocks[i].query};
}

/* Whether the node's tables were made in the transaction that has failed. */
static bool is_new(const struct engine *engine, const struct node *node)
{
    return node->id >= engine->saved_next_id;
}

static void roll_back(struct streams *streams)
{
    struct engine *engine = streams->engine;
    struct error error;
    atomic_store(&engine->interruptible, false);
    while (db_worker_run(engine->writer, "ROLLBACK", NULL, NULL, &error) == STATUS_INTERRUPTED)
        continue;
    enum status status = progress_read(streams, NULL, &error);
    for (size_t i = 0; !status && i < engine->touched_count; i++)
        if (!is_new(engine, engine->touched[i]))
            status = node_load(streams, engine->touched[i], engine->touched[i]->touched_as, &error);
    for (size_t i = 0; i < streams->relation_count; i++)
        forget_clocks(streams->relations[i]->view);
    if (status)
        break_down(streams, status, error.message);
}

enum status transaction_end(struct streams *streams, enum status status, struct error *error)
{
    struct engine *engine = streams->engine;
    if (engine->broken.status || engine->read_only)
        return status;
    if (!status)
        status = commit(streams, error);
    engine->may_cut_off = false;
    end_step(streams);
    /* Before rolling back, which needs memory too. */
    bool is_short = status == STATUS_NO_MEMORY && engine->shortages < MAX_SHORTAGES &&
                    db_relieve_memory(streams->db);
    engine->shortages = is_short ? engine->shortages + 1 : 0;
    if (status)
        roll_back(streams);
    else
        engine->saved_next_id = engine->next_id;
    kept_tables_end_transaction(streams);
    for (size_t i = 0; i < engine->touched_count; i++) {
        engine->touched[i]->touched_as = NULL;
        engine->touched[i]->moved = false;
    }
    engine->touched_count = 0;
    shelving_follow_all(streams, !status);
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *relation = streams->relations[i];
        if (!status) {
            relation->first_stored_id = relation->stored->first_id;
            relation->committed_id = relation->next_id;
            if (relation->cursor)
                relation->cursor->unsaved = false;
        }
        if (relation->watcher && (relation->stored->touched || relation->stored->changed))
            relation->watcher->on_end(relation->watcher, relation, !status);
        relation->stored->touched = relation->stored->changed = false;
        if (relation->view)
            relation->view->stale = false;
    }
    atomic_store(&engine->interruptible, engine->cancelled != NULL);
    if (!status && streams->on_commit)
        streams->on_commit(streams->context);
    return status;
}

bool transaction_can_repeat(struct streams *streams, enum status *status, struct error *error)
{
    if (*status == STATUS_NO_MEMORY && streams->engine->shortages > 0 &&
        !streams->engine->broken.status)
        return true;
    if (!*status || !streams->engine->failed_view)
        return false;
    struct error cause = *error;
    const struct contender slow = {.view = streams->engine->failed_view};
    *status = streams->engine->must_yield ? lag_begin(streams, &slow, 1, error)
                                          : views_stop(streams, &cause, error);
    return *status == STATUS_OK;
}
