/* Catching up: a view that is behind makes round after round over the rows that have come
 * meanwhile, and takes part in the steps again once a round is a single slice. */
#include "stream/engine/round.h"

enum {
    BLOCK_ROWS = 8192,
    SURVEY_ROWS = 1 << 20,
    SHORTEST_SLICE_US = 5000,
    LONGEST_SLICE_US = 50000,
};

static int64_t slice_target_us(const struct engine *engine)
{
    int64_t share_us = engine->tightest_us / TURN_SHARE;
    if (share_us < SHORTEST_SLICE_US)
        return SHORTEST_SLICE_US;
    return share_us < LONGEST_SLICE_US ? share_us : LONGEST_SLICE_US;
}

static enum status open_round(struct streams *streams, struct relation *view, struct error *error)
{
    struct engine *engine = streams->engine;
    struct lag *lag = &view->view->lag;
    lag->stirred = false;
    lag->round_step = ++engine->step;
    lag->round_us = clock_monotonic_us();
    lag->round_slices = 0;
    return round_open(streams, view,
                      engine->step_rows < BLOCK_ROWS ? engine->step_rows : BLOCK_ROWS, &lag->round,
                      error);
}

static enum status end_round(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    struct lag *lag = &state->lag;
    round_free(lag->round);
    lag->round = NULL;
    state->stale = true;
    enum status status = view_recompute(streams, view, error);
    int64_t now_us = clock_monotonic_us();
    if (lag->rejoin_us && lag->round_slices > 1)
        lag->rejoin_us = now_us + REJOIN_PAUSE_US;
    if (status || lag->stirred || now_us < lag->rejoin_us)
        return status ? status : lag_save(view, error);
    lag_unsave(view);
    if (!lag->may_share)
        return STATUS_OK;
    status = view_share_operators(streams, view, error);
    return status ? status : catalog_write(streams, &view->definition, view, error);
}

static enum status feed(struct streams *streams, struct relation *view, int64_t *rows,
                        struct error *error)
{
    struct lag *lag = &view->view->lag;
    int64_t most_rows = pacing_slice_rows(&lag->size);
    int64_t before = round_rows_left(lag->round);
    lag->round_slices++;
    enum status status = before <= most_rows ? round_feed_rest(streams, lag->round, error)
                                             : round_feed(streams, lag->round, most_rows, error);
    *rows = before - round_rows_left(lag->round);
    if (status)
        return status;
    return *rows == before ? end_round(streams, view, error) : lag_save(view, error);
}

static enum status commit_slice(struct streams *streams, struct relation *view, struct error *error)
{
    struct engine *engine = streams->engine;
    struct view_state *state = view->view;
    struct lag *lag = &state->lag;
    int64_t began_us = clock_monotonic_us();
    int64_t rows = 0;
    enum status status = transaction_begin(streams, error);
    if (!status)
        status = transaction_end(streams, feed(streams, view, &rows, error), error);
    if (status)
        return status;
    int64_t now_us = clock_monotonic_us();
    if (rows > 0)
        pacing_note_slice(&lag->size, rows, now_us - began_us, slice_target_us(engine),
                          (int64_t)engine->step_rows);
    /* A view whose every step is slow, however few its rows, is best left behind. */
    if (lag->rejoin_us && state->yields_to_us && rows > 0 &&
        now_us - began_us > state->yields_to_us / TURN_SHARE)
        lag->rejoin_us = now_us + REJOIN_PAUSE_US;
    if (!lag->round) {
        lag->seen_step = lag->round_step;
        lag->seen_us = lag->round_us;
        state->skips_errors = false;
    }
    if (!view->position)
        lag_end(streams, state);
    return STATUS_OK;
}

/* The round is given up, since it is ahead of what has committed. */
static enum status recover(struct streams *streams, struct relation *view, enum status status,
                           struct error *error)
{
    struct engine *engine = streams->engine;
    struct relation *failed = engine->failed_view;
    int64_t node = engine->failed_node;
    struct lag before = view->view->lag;
    if (before.may_share) {
        view_restore_quietly(streams, view); /* it may have given up its operators */
        view->view->lag.may_share = true;
    } else {
        lag_follow(streams, view);
    }
    engine->failed_view = failed;
    engine->failed_node = node;
    return transaction_can_repeat(streams, &status, error) ? STATUS_OK : status;
}

enum status slice_take(struct streams *streams, struct relation *view, struct error *error)
{
    struct lag *lag = &view->view->lag;
    streams->engine->failed_view = NULL;
    enum status status = lag->round ? STATUS_OK : open_round(streams, view, error);
    if (status)
        return recover(streams, view, status, error);
    int64_t left = round_rows_left(lag->round);
    bool needs_survey = !round_is_surveyed(lag->round) && left > pacing_slice_rows(&lag->size);
    if (needs_survey)
        status = round_survey(streams, lag->round, SURVEY_ROWS, error);
    if (!status && (!needs_survey || round_is_surveyed(lag->round)))
        status = commit_slice(streams, view, error);
    return status ? recover(streams, view, status, error) : STATUS_OK;
}

static void mark_scope(const struct streams *streams, const struct catching_up *wait)
{
    size_t count = streams->relation_count;
    for (size_t step = 0; step < count; step++) {
        size_t i = wait->upstream ? count - 1 - step : step;
        int64_t id = streams->relations[i]->definition.id;
        bool is_in = !wait->origin || id == wait->origin;
        for (size_t j = 0; streams->relations[i]->view && !is_in && j < step; j++) {
            const struct relation *other = streams->relations[wait->upstream ? count - 1 - j : j];
            is_in = other->stored->is_marked &&
                    (wait->upstream ? streams_depends(streams, other->definition.id, id)
                                    : streams_depends(streams, id, other->definition.id));
        }
        streams->relations[i]->stored->is_marked = is_in;
    }
}

/* The first from the wait's place on that is behind, and within its scope. */
static struct relation *find_awaited(const struct streams *streams, const struct catching_up *wait)
{
    mark_scope(streams, wait);
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *relation = streams->relations[i];
        int64_t id = relation->definition.id;
        bool has_seen = id < wait->view_id || (id == wait->view_id && relation->view &&
                                               relation->view->lag.seen_step > wait->since_step);
        if (relation->stored->is_marked && !has_seen && streams_is_behind(relation) &&
            (!wait->for_rules || relation->stored->feeds_rule) &&
            (!streams_is_unfinished(relation) || (wait->creates && id == wait->origin)))
            return relation;
    }
    return NULL;
}

bool streams_must_catch_up(const struct streams *streams, const struct catching_up *wait)
{
    return find_awaited(streams, wait) != NULL;
}

enum status streams_catch_up(struct streams *streams, struct catching_up *wait, struct error *error)
{
    struct relation *view = find_awaited(streams, wait);
    wait->is_done = !view || streams->engine->read_only;
    if (wait->is_done)
        return STATUS_OK;
    if (view->definition.id != wait->view_id) {
        wait->view_id = view->definition.id;
        wait->since_step = streams->engine->step;
    }
    return streams_is_cancelled(streams) ? error_interrupted(error)
                                         : slice_take(streams, view, error);
}
