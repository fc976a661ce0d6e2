/* The options `priority` and `latency`, and how relations inherit them: a view that lacks one takes
 * that of its most urgent input, and an input is at least as urgent as any view on it. */
#include "stream/engine/shedder.h"

#include <math.h>

static const int64_t longest_latency_us = 366 * 86400 * SECOND_US;

struct urgency_settings {
    double priority;
    int64_t latency_us;
};

static const struct option_def urgency_options[] = {
    {.name = "priority",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct urgency_settings, priority),
     .min = -1e9,
     .max = 1e9},
    {.name = "latency",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct urgency_settings, latency_us)},
    {0},
};

struct urgency streams_urgency(const struct relation *relation)
{
    return (struct urgency){atomic_load(&relation->priority), atomic_load(&relation->latency_us)};
}

/* A rule's priority is another thing: its place among the rules of its input. */
enum status urgency_configure(struct relation *relation, struct error *error)
{
    static const struct option_list no_options;
    const struct option_list *options =
        relation_is_named(relation) ? &relation->definition.options : &no_options;
    struct urgency_settings settings = {.latency_us = USUAL_URGENCY.latency_us};
    enum status status = options_take(urgency_options, options, &settings, error);
    if (status)
        return status;
    if (settings.priority != floor(settings.priority))
        return error_set(error, STATUS_INVALID, "priority must be a whole number");
    if (settings.latency_us <= 0 || settings.latency_us > longest_latency_us)
        return error_set(error, STATUS_INVALID, "latency must be more than 0, and at most a year");
    struct stored *stored = relation->stored;
    stored->has_priority = option_list_get(options, "priority") != NULL;
    stored->has_latency = option_list_get(options, "latency") != NULL;
    stored->declared = (struct urgency){(int64_t)settings.priority, settings.latency_us};
    relation->priority = stored->declared.priority;
    relation->latency_us = stored->declared.latency_us;
    return STATUS_OK;
}

static size_t count_inputs(const struct relation *relation)
{
    if (relation->view)
        return relation->view->input_count;
    return relation->definition.parent != 0;
}

static struct stored *input_at(const struct streams *streams, const struct relation *relation,
                               size_t index)
{
    int64_t id = relation->view ? relation->view->input_ids[index] : relation->definition.parent;
    const struct relation *input = streams_find_id(streams, id);
    return input ? input->stored : relation->stored;
}

static void inherit_from_inputs(const struct streams *streams, const struct relation *relation)
{
    struct stored *own = relation->stored;
    own->inherited = own->declared;
    own->has_goal = own->has_latency;
    for (size_t i = 0; i < count_inputs(relation); i++) {
        const struct stored *input = input_at(streams, relation, i);
        if (!own->has_priority && (i == 0 || input->inherited.priority > own->inherited.priority))
            own->inherited.priority = input->inherited.priority;
        if (!own->has_latency &&
            (i == 0 || input->inherited.latency_us < own->inherited.latency_us)) {
            own->inherited.latency_us = input->inherited.latency_us;
            own->has_goal = input->has_goal;
        }
    }
}

static void lend_to_inputs(const struct streams *streams, const struct relation *relation)
{
    const struct stored *own = relation->stored;
    for (size_t i = 0; i < count_inputs(relation); i++) {
        struct stored *input = input_at(streams, relation, i);
        if (own->inherited.priority > input->inherited.priority)
            input->inherited.priority = own->inherited.priority;
        if (own->inherited.latency_us < input->inherited.latency_us ||
            (own->inherited.latency_us == input->inherited.latency_us && own->has_goal)) {
            input->inherited.latency_us = own->inherited.latency_us;
            input->has_goal = own->has_goal;
        }
    }
}

/* A view that joins a table sees it as it is when the rows are read, so it is late only if its own
 * options say that it may be. */
static int64_t find_goal_to_yield_to(const struct streams *streams, const struct relation *view)
{
    int64_t goal_us = 0;
    if (view_reads_tables(view->view) && !view->stored->has_priority && !view->stored->has_latency)
        return 0;
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct urgency other = streams->relations[i]->stored->inherited;
        if (urgency_compare(other, view->stored->inherited) < 0 &&
            (!goal_us || other.latency_us < goal_us))
            goal_us = other.latency_us;
    }
    return goal_us;
}

void urgency_spread(struct streams *streams)
{
    struct engine *engine = streams->engine;
    engine->has_ranks = false;
    engine->tightest_us = USUAL_URGENCY.latency_us;
    for (size_t i = 0; i < streams->relation_count; i++)
        inherit_from_inputs(streams, streams->relations[i]);
    for (size_t i = streams->relation_count; i-- > 0;) {
        struct relation *relation = streams->relations[i];
        const struct stored *stored = relation->stored;
        lend_to_inputs(streams, relation);
        relation->priority = stored->inherited.priority;
        relation->latency_us = stored->inherited.latency_us;
        engine->has_ranks |= stored->has_priority || stored->has_latency;
        if (stored->inherited.latency_us < engine->tightest_us)
            engine->tightest_us = stored->inherited.latency_us;
    }
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct relation *view = streams->relations[i];
        if (view->view)
            view->view->yields_to_us = engine->has_ranks ? find_goal_to_yield_to(streams, view) : 0;
    }
}

static int64_t own_lag_us(const struct relation *relation, int64_t now_us)
{
    const struct stored *stored = relation->stored;
    if (streams_is_behind(relation))
        return now_us - relation->view->lag.seen_us;
    /* What a delivery took says nothing of now, once it is long past. */
    return now_us - stored->lag_noted_us > stored->lag_us + 10 * SECOND_US ? 0 : stored->lag_us;
}

/* A relation is as late as the latest of all that it reads. */
static void follow_inputs(const struct streams *streams, const struct relation *relation,
                          struct flow_status *status)
{
    int64_t now_us = clock_monotonic_us();
    for (size_t i = 0; i < streams->relation_count; i++)
        streams->relations[i]->stored->is_marked = streams->relations[i] == relation;
    for (size_t i = streams->relation_count; i-- > 0;) {
        const struct relation *marked = streams->relations[i];
        if (!marked->stored->is_marked)
            continue;
        int64_t lag_us = own_lag_us(marked, now_us);
        status->lag_us = lag_us > status->lag_us ? lag_us : status->lag_us;
        status->behind |= streams_is_behind(marked);
        for (size_t j = 0; j < count_inputs(marked); j++)
            input_at(streams, marked, j)->is_marked = true;
    }
}

static int64_t count_pending(const struct streams *streams, const struct view_state *view)
{
    int64_t rows = 0;
    for (size_t i = 0; view && view->holds_inputs && i < view->input_count; i++) {
        const struct relation *input = streams_find_id(streams, view->input_ids[i]);
        int64_t from_id = view->cursors[i].from_id;
        if (input)
            rows += input->next_id -
                    (from_id > input->stored->first_id ? from_id : input->stored->first_id);
    }
    return rows;
}

void streams_flow(const struct streams *streams, const struct relation *relation,
                  struct flow_status *status)
{
    *status = (struct flow_status){
        .priority = relation->priority,
        .latency_us = relation->stored->has_goal ? relation->latency_us : 0,
        .pending_rows = count_pending(streams, relation->view),
        .shed_rows = relation->shed_rows,
        .shedding = shedder_is_active(relation),
    };
    follow_inputs(streams, relation, status);
}
