#include "events/recent_steps.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSION = 1,
    MOST_ROWS = 64,
    MOST_BLANKS = 10000,
};

static const int64_t longest_step_us = INT64_C(1) << 40;

struct recent_plan {
    int64_t step_us, look_back, most_blanks;
};

struct recent {
    const struct recent_plan *plan;
    struct event rows[MOST_ROWS]; /* oldest first */
    size_t count;
};

static enum status plan_recent(const struct machine_setup *setup, void **result,
                               struct error *error)
{
    const struct recent_plan plan = {
        json_integer_value(json_object_get(setup->spec, "step_us")),
        json_integer_value(json_object_get(setup->spec, "look_back")),
        json_integer_value(json_object_get(setup->spec, "most_blanks"))};
    if (setup->scale.kind != TIME_TIMESTAMP || plan.step_us <= 0 ||
        plan.step_us > longest_step_us || plan.look_back < 0 || plan.look_back >= MOST_ROWS ||
        plan.most_blanks < 0 || plan.most_blanks > MOST_BLANKS)
        return machine_bad_spec(error);
    return machine_keep_plan(&plan, sizeof plan, result, error);
}

static void *open_recent(const void *plan)
{
    struct recent *recent = calloc(1, sizeof *recent);
    if (recent)
        recent->plan = plan;
    return recent;
}

static void emit(const struct recent *recent, int64_t tick, struct records *found)
{
    int64_t *slots = records_add(found, tick, RECENT_SLOT_COUNT);
    if (!slots)
        return;
    slots[RECENT_TIME] = tick;
    int64_t *rows = records_add_list(found, RECENT_ROWS, recent->count);
    for (size_t i = 0; rows && i < recent->count; i++)
        rows[i] = recent->rows[i].row;
}

/* By more than half a step, since a change of clocks may shorten one. */
static void emit_blanks(const struct recent *recent, int64_t until, struct records *found)
{
    const struct recent_plan *plan = recent->plan;
    int64_t tick = recent->rows[recent->count - 1].tick;
    uint64_t apart = (uint64_t)until - (uint64_t)tick;
    for (int64_t n = 1;
         n <= plan->most_blanks && (uint64_t)(n * plan->step_us + plan->step_us / 2) < apart; n++)
        emit(recent, tick + n * plan->step_us, found);
}

static enum status work(void *context, const struct turn *turn, struct error *error)
{
    (void)error;
    struct recent *recent = context;
    for (size_t i = 0; i < turn->event_count && !turn->found->failed; i++) {
        if (recent->count > 0)
            emit_blanks(recent, turn->events[i].tick, turn->found);
        if (recent->count > (size_t)recent->plan->look_back)
            memmove(recent->rows, recent->rows + 1, --recent->count * sizeof *recent->rows);
        recent->rows[recent->count++] = turn->events[i];
        emit(recent, turn->events[i].tick, turn->found);
    }
    return STATUS_OK;
}

static void find_horizons(const void *context, int64_t horizons[HORIZON_COUNT])
{
    const struct recent *recent = context;
    int64_t next = 0;
    if (recent->count > 0 && horizons[HORIZON_END] != TICK_END &&
        !__builtin_add_overflow(recent->rows[recent->count - 1].tick, recent->plan->step_us,
                                &next) &&
        next < horizons[HORIZON_END])
        horizons[HORIZON_END] = next;
}

static size_t count_rows(const void *context)
{
    return ((const struct recent *)context)->count;
}

static void save(const void *context, struct saving *saving)
{
    const struct recent *recent = context;
    save_number(saving, VERSION);
    save_number(saving, (int64_t)recent->count);
    for (size_t i = 0; i < recent->count; i++) {
        save_row(saving, recent->rows[i].row);
        save_number(saving, recent->rows[i].tick);
    }
}

static bool load(void *context, struct loading *loading)
{
    struct recent *recent = context;
    if (load_number(loading) != VERSION)
        return false;
    recent->count = load_index(loading, (size_t)recent->plan->look_back + 2);
    for (size_t i = 0; i < recent->count; i++) {
        recent->rows[i].row = load_row(loading);
        recent->rows[i].tick = load_number(loading);
    }
    return !loading->failed;
}

const struct machine_def recent_steps_machine = {
    .name = "recent_steps",
    .plan = plan_recent,
    .free_plan = free,
    .open = open_recent,
    .close = free,
    .work = work,
    .horizons = find_horizons,
    .partial_count = count_rows,
    .save = save,
    .load = load,
    .has_large_rows = true,
};
