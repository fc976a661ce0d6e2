/* Opening and closing the engine, and its lock. */
#include "stream/engine/engine.h"

#include "base/clock.h"
#include "connect/camera/live_parts.h"

#include <stdlib.h>

static size_t find_step_rows(void)
{
    const char *text = getenv("SIGHTLINE_STEP_ROWS");
    double rows = 0;
    return text && db_parse_number(text, &rows) && rows >= 1 && rows < ARRIVAL_ROWS ? (size_t)rows
                                                                                    : ARRIVAL_ROWS;
}

static enum status drop_temporary(struct streams *streams, struct error *error)
{
    int64_t *ids = calloc(streams->relation_count + 1, sizeof *ids);
    size_t count = 0;
    if (!ids)
        return error_no_memory(error);
    for (size_t i = 0; i < streams->relation_count; i++)
        if (streams->relations[i]->definition.temporary)
            ids[count++] = streams->relations[i]->definition.id;
    enum status status = streams_drop(streams, ids, count, error);
    free(ids);
    return status;
}

static enum status start(struct streams *streams, struct error *error)
{
    struct engine *engine = streams->engine;
    engine->read_only = db_setting_is(streams->db, "access_mode", "read_only");
    engine->step_rows = find_step_rows();
    engine->next_id = engine->saved_next_id = 1;
    engine->step = 1;
    enum status status = db_worker_open(streams->db, &engine->compute, error);
    if (!status)
        status = db_worker_open(streams->db, &engine->writer, error);
    if (!status)
        status = db_statement_prepare(engine->writer, "BEGIN", &engine->begin, error);
    if (!status)
        status = db_statement_prepare(engine->writer, "COMMIT", &engine->commit, error);
    if (!status)
        status = catalog_load(streams, error);
    if (!status)
        shelving_follow_all(streams, true);
    if (!status && !engine->read_only)
        status = drop_temporary(streams, error);
    for (size_t i = 0; !status && i < streams->relation_count; i++)
        if (streams->relations[i]->view)
            status = view_restore(streams, streams->relations[i], error);
    urgency_spread(streams);
    list_copy_refresh(streams);
    return status;
}

enum status streams_open(struct db *db, struct shelf *shelf, struct shape_store *shapes,
                         const struct monitor *monitor, struct streams **streams,
                         struct error *error)
{
    struct streams *opened = calloc(1, sizeof *opened);
    struct engine *engine = calloc(1, sizeof *engine);
    if (!opened || !engine) {
        free(opened);
        free(engine);
        return error_no_memory(error);
    }
    *opened = (struct streams){.db = db, .shelf = shelf, .monitor = *monitor, .engine = engine};
    opened->monitor.cancelled = NULL;
    engine->shapes = shapes;
    turns_init(&engine->turns);
    watchdog_init(&engine->watchdog);
    catcher_init(&engine->catcher);
    pthread_mutex_init(&engine->list_lock, NULL);
    opened->live = live_parts_create();
    enum status status = opened->live ? start(opened, error) : error_no_memory(error);
    if (status)
        streams_close(opened);
    else
        *streams = opened;
    return status;
}

void streams_close(struct streams *streams)
{
    if (!streams)
        return;
    struct engine *engine = streams->engine;
    streams_stop_catching_up(streams);
    watchdog_destroy(&engine->watchdog);
    while (streams->relation_count > 0) {
        struct relation *last = streams->relations[streams->relation_count - 1];
        if (last->source)
            rejects_tell(streams, last, true);
        relation_remove(streams, last);
    }
    for (size_t i = 0; i < streams->sink_count; i++)
        definition_free(&streams->sinks[i]);
    db_statement_free(engine->begin);
    db_statement_free(engine->commit);
    db_statement_free(engine->insert_progress);
    db_worker_close(engine->compute);
    db_worker_close(engine->writer);
    db_schema_free(&engine->progress_schema);
    text_list_free(&engine->written);
    function_names_free(engine->functions);
    list_copy_close(engine);
    free(engine->rejected_table);
    free((void *)engine->nodes);
    free((void *)engine->touched);
    catcher_destroy(streams);
    turns_destroy(&engine->turns);
    free(engine);
    free((void *)streams->relations);
    free(streams->sinks);
    live_parts_destroy(streams->live);
    free(streams);
}

void streams_lock_for(struct streams *streams, const atomic_bool *cancelled, struct urgency urgency)
{
    turns_wait(&streams->engine->turns, &(struct waiter){.urgency = urgency});
    atomic_store(&streams->headway_us, clock_monotonic_us());
    streams->engine->cancelled = cancelled;
    atomic_store(&streams->engine->interruptible, cancelled != NULL);
}

void streams_lock(struct streams *streams, const atomic_bool *cancelled)
{
    streams_lock_for(streams, cancelled, USUAL_URGENCY);
}

void streams_lock_briefly(struct streams *streams)
{
    streams_lock_for(streams, NULL, (struct urgency){.priority = INT64_MAX});
}

void streams_unlock(struct streams *streams)
{
    if (streams->on_unlock)
        streams->on_unlock(streams->context);
    list_copy_refresh(streams);
    atomic_store(&streams->engine->interruptible, false);
    streams->engine->cancelled = NULL;
    turns_pass(&streams->engine->turns);
}

bool streams_is_held_up(struct streams *streams)
{
    const int64_t usual_turn_us = SECOND_US / 20;
    return clock_monotonic_us() - atomic_load(&streams->headway_us) > usual_turn_us &&
           turns_are_held(&streams->engine->turns);
}

void streams_interrupt(struct streams *streams)
{
    if (!atomic_load(&streams->engine->interruptible))
        return;
    db_worker_interrupt(streams->engine->compute);
    db_worker_interrupt(streams->engine->writer);
}

struct db_worker *streams_writer(const struct streams *streams)
{
    return streams->engine->writer;
}

size_t streams_step_rows(const struct streams *streams)
{
    return streams->engine->step_rows;
}

bool streams_runs_on(const struct streams *streams, const struct db_worker *worker,
                     const atomic_bool **cancelled)
{
    const struct engine *engine = streams->engine;
    bool runs = worker == engine->compute || worker == engine->writer;
    if (runs)
        *cancelled = engine->cancelled;
    return runs;
}

bool streams_is_cancelled(const struct streams *streams)
{
    return streams->engine->cancelled && atomic_load(streams->engine->cancelled);
}
