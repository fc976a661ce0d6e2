/* Falling behind. */
#include "base/text.h"
#include "stream/engine/round.h"

#include <stdlib.h>

static const int64_t quiet_us = 60 * SECOND_US;

enum status lag_save(struct relation *view, struct error *error)
{
    const struct view_state *state = view->view;
    struct text cursors = {0};
    text_add(&cursors, "behind");
    for (size_t i = 0; i < state->input_count; i++)
        text_add(&cursors, " %" PRId64, (int64_t)state->cursors[i].from_id);
    free(view->position);
    view->position = text_take(&cursors);
    view->stored->touched = true;
    return view->position ? STATUS_OK : error_no_memory(error);
}

void lag_unsave(struct relation *view)
{
    view->stored->touched |= view->position != NULL;
    free(view->position);
    view->position = NULL;
}

bool lag_read_cursors(struct relation *view)
{
    char *rest = view->position ? view->position + strcspn(view->position, " ") : NULL;
    for (size_t i = 0; rest && i < view->view->input_count; i++)
        view->view->cursors[i].from_id = strtoll(rest, &rest, 10);
    return rest != NULL;
}

static void set_standing(struct streams *streams, struct view_state *view, bool behind,
                         bool unfinished)
{
    bool counted = view->behind && !view->unfinished;
    view->behind = behind;
    /* Only the session with the turn changes it, and that reads it without the lock. */
    if (view->unfinished != unfinished)
        view->unfinished = unfinished;
    if (!counted && behind && !unfinished)
        atomic_fetch_add(&streams->engine->behind_count, 1);
    else if (counted && (!behind || unfinished))
        atomic_fetch_sub(&streams->engine->behind_count, 1);
}

void lag_set_unfinished(struct streams *streams, struct relation *view, bool unfinished)
{
    view->definition.temporary = unfinished;
    set_standing(streams, view->view, view->view->behind, unfinished);
    if (view->view->behind && !unfinished)
        catcher_wake(streams);
}

void lag_follow(struct streams *streams, struct relation *view)
{
    struct view_state *state = view->view;
    if (!lag_read_cursors(view)) {
        lag_end(streams, state);
        return;
    }
    round_free(state->lag.round);
    state->lag.round = NULL;
    if (!state->behind) {
        set_standing(streams, state, true, state->unfinished);
        state->lag =
            (struct lag){.seen_us = clock_monotonic_us(), .warned_us = state->lag.warned_us};
        view_set_holding(streams, state, true);
    }
    state->lag.stirred = true;
    catcher_wake(streams);
}

void lag_end(struct streams *streams, struct view_state *view)
{
    if (!view->behind)
        return;
    set_standing(streams, view, false, view->unfinished);
    round_free(view->lag.round);
    view->lag.round = NULL;
    view_set_holding(streams, view, false);
}

void lag_stir(struct streams *streams, struct view_state *view)
{
    if (view->lag.stirred)
        return;
    if (!view->lag.round)
        view->lag.seen_us = clock_monotonic_us();
    view->lag.stirred = true;
    catcher_wake(streams);
}

bool streams_any_behind(const struct streams *streams)
{
    return atomic_load(&streams->engine->behind_count) > 0;
}

bool streams_is_behind(const struct relation *relation)
{
    const struct view_state *view = relation->view;
    return view && view->behind && (view->lag.round || view->lag.stirred);
}

static bool shares_operators(const struct streams *streams, const struct view_state *view)
{
    for (size_t i = 0; i < view->operator_count; i++)
        if (view->operators[i].id && views_with_node(streams, view->operators[i].id) > 1)
            return true;
    return false;
}

static enum status record_fall(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    for (size_t i = 0; i < state->input_count; i++)
        state->cursors[i].from_id = state->inputs[i]->next_id;
    enum status status = lag_save(view, error);
    if (status || !shares_operators(streams, state))
        return status;
    view_detach(streams, view);
    status = view_copy_shared(streams, view, error);
    return status ? status : catalog_write(streams, &view->definition, view, error);
}

static void warn_of_fall(struct streams *streams, struct relation *view)
{
    struct lag *lag = &view->view->lag;
    int64_t now_us = clock_monotonic_us();
    lag->rejoin_us = now_us + REJOIN_PAUSE_US;
    if (lag->warned_us && now_us - lag->warned_us < quiet_us)
        return;
    lag->warned_us = now_us;
    monitor_warn(&streams->monitor, WARNING_NOTICE,
                 "the materialized view %s falls behind, so that more urgent work keeps its "
                 "latency; it loses no rows",
                 view->definition.name);
}

enum status lag_begin(struct streams *streams, const struct contender *views, size_t count,
                      struct error *error)
{
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    for (size_t i = 0; !status && i < count; i++)
        status = record_fall(streams, views[i].view, error);
    status = transaction_end(streams, status, error);
    for (size_t i = 0; i < count; i++) {
        struct relation *view = views[i].view;
        if (view->view->nodes)
            lag_follow(streams, view);
        else
            view_restore_quietly(streams, view);
        if (view->view->behind)
            warn_of_fall(streams, view);
    }
    return status;
}

void lag_time_views(struct streams *streams)
{
    struct engine *engine = streams->engine;
    engine->may_cut_off = engine->has_ranks && engine->has_deliveries;
    for (size_t i = 0; engine->may_cut_off && i < streams->relation_count; i++)
        if (streams->relations[i]->view)
            streams->relations[i]->view->cost_us = 0;
}

/* A failure leaves the views as they were, and the next turn tries again. */
void lag_review(struct streams *streams, int64_t turn_us)
{
    struct engine *engine = streams->engine;
    if (!engine->has_ranks || !engine->has_deliveries ||
        turn_us <= engine->tightest_us / TURN_SHARE)
        return;
    struct contender *contenders = calloc(streams->relation_count, sizeof *contenders);
    size_t count = 0;
    for (size_t i = 0; contenders && i < streams->relation_count; i++) {
        struct relation *view = streams->relations[i];
        const struct view_state *state = view->view;
        if (state && state->nodes && !state->behind && state->yields_to_us && state->cost_us)
            contenders[count++] = (struct contender){streams_urgency(view), state->yields_to_us,
                                                     state->cost_us, view};
    }
    size_t chosen = count > 0 ? pacing_choose_laggards(contenders, count, turn_us) : 0;
    struct error ignored;
    if (chosen > 0 && chosen <= count)
        lag_begin(streams, contenders, chosen, &ignored);
    free(contenders);
}

bool lag_suits_backlog(const struct streams *streams, const struct view_state *view)
{
    const struct engine *engine = streams->engine;
    int64_t rows = 0;
    for (size_t i = 0; engine->has_deliveries && i < view->input_count; i++) {
        const struct relation *input = view->inputs[i];
        if (streams_is_behind(input))
            return true;
        int64_t from_id = view->cursors[i].from_id;
        rows += input->next_id -
                (from_id > input->stored->first_id ? from_id : input->stored->first_id);
    }
    return rows > 1; /* even few may be slow */
}
