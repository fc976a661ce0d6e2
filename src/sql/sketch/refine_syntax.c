#include "sql/sketch/refine_syntax.h"

#include "events/recent_steps.h"
#include "geo/sketch/series.h"
#include "sql/machine/call.h"
#include "sql/sketch/shelf.h"

#include <inttypes.h>
#include <stdlib.h>

enum argument {
    ARGUMENT_RELATION,
    ARGUMENT_SKETCH,
    ARGUMENT_AHEAD,
};

struct steps_call {
    const char *sketch; /* its name, as a string */
    const char *steps;  /* a table of ts and frames */
    int64_t step_us;
};

static void write_steps(struct draft *draft, const char *title, struct range relation,
                        const struct sketch_settings *settings, struct steps_call *steps)
{
    struct machine_call *call =
        machine_call_begin(draft, "recent_steps", title, draft_relation(draft, relation), "ts");
    machine_call_set_number(call, "step_us", (size_t)settings->rhythm.step_us);
    machine_call_set_number(call, "look_back", SKETCH_LOOK_BACK);
    machine_call_set_number(call, "most_blanks", rhythm_slots(&settings->rhythm));
    machine_call_describe(call, NULL, draft_format(draft, "the last %d steps", SKETCH_LOOK_BACK));
    const char *time = machine_call_column(call, (struct slot_column){.kind = COLUMN_TIME,
                                                                      .slot = RECENT_TIME,
                                                                      .has_horizon = true,
                                                                      .horizon = HORIZON_END});
    const char *recent =
        machine_call_column(call, (struct slot_column){.kind = COLUMN_VALUES,
                                                       .slot = RECENT_ROWS,
                                                       .field = machine_call_field(call, "frame")});
    steps->steps = draft_format(draft, "(SELECT %s AS ts, %s AS frames FROM %s)", time, recent,
                                machine_call_end(call, NULL));
    steps->step_us = settings->rhythm.step_us;
}

/* NULL after a failure. */
static struct shelved_sketch *borrow_named(struct draft *draft, const struct range *arguments)
{
    struct range argument = arguments[ARGUMENT_SKETCH];
    char *name =
        argument.end == argument.first + 1 ? token_string(draft->tokens, argument.first) : NULL;
    struct shelved_sketch *sketch = NULL;
    struct error error;
    if (!name)
        draft_fail(draft, argument.first, NULL, "expected the name of a sketch, in single quotes");
    else if (shelf_borrow(draft->catalog.shelf, name, strlen(name), &sketch, &error))
        draft_fail(draft, argument.first, error.hint, "%s", error.message);
    free(name);
    return sketch;
}

static const char *write_frames(struct draft *draft, const struct range *arguments)
{
    struct shelved_sketch *sketch = borrow_named(draft, arguments);
    struct text before = {0};
    struct text after = {0};
    if (sketch)
        sketch_add_frames_query(&sketch->settings, &before, &after);
    if (before.failed || after.failed)
        draft_no_memory(draft);
    const char *sql =
        draft->status
            ? ""
            : draft_format(draft, "%s((%s%s%s)", draft_token_name(draft, draft->anchor),
                           before.bytes, draft_relation(draft, arguments[ARGUMENT_RELATION]),
                           after.bytes);
    text_free(&before);
    text_free(&after);
    shelf_give_back(sketch);
    return sql;
}

static struct steps_call begin_call(struct draft *draft, const char *title,
                                    const struct range *arguments)
{
    struct steps_call steps = {"", "", 1};
    struct shelved_sketch *sketch = borrow_named(draft, arguments);
    if (sketch) {
        steps.sketch = draft_string(draft, sketch->name);
        write_steps(draft, title, arguments[ARGUMENT_RELATION], &sketch->settings, &steps);
    }
    shelf_give_back(sketch);
    return steps;
}

static const char *write_refine(struct draft *draft, const struct range *arguments)
{
    struct steps_call call = begin_call(draft, "refine", arguments);
    return draft_format(
        draft,
        "SELECT r.sensor, ts, r.raw, r.expected, r.filled, r.smoothed, r.anomaly "
        "FROM (SELECT ts, unnest(sightline_refine(%s, frames, epoch_us(ts), %" PRId64
        ")) AS r FROM %s)",
        call.sketch, call.step_us, call.steps);
}

/* A quarter of an hour, half of one and a whole, or the nearest that there are in whole steps. */
static const char *usual_horizons(struct draft *draft, int64_t step_us)
{
    const char *list = "";
    for (int64_t minutes = 15, last = 0; minutes <= 60; minutes *= 2) {
        int64_t steps = (minutes * 60 * SECOND_US + step_us - 1) / step_us;
        if (steps > last)
            list = draft_join(draft, list, ", ",
                              draft_format(draft, "'%" PRId64 " microseconds'", steps * step_us));
        last = steps;
    }
    return list;
}

static const char *write_forecast(struct draft *draft, const struct range *arguments)
{
    struct steps_call call = begin_call(draft, "forecast", arguments);
    struct range given = arguments[ARGUMENT_AHEAD];
    const char *ahead =
        given.end ? draft_tokens(draft, given) : usual_horizons(draft, call.step_us);
    bool is_list = given.end && token_is(draft->tokens, given.first, "[");
    return draft_format(
        draft,
        "SELECT f.sensor, ts, to_microseconds(f.ahead_us) AS ahead, ts + to_microseconds("
        "f.ahead_us) AS forecast_ts, f.forecast FROM (SELECT ts, unnest(sightline_forecast(%s, "
        "frames, epoch_us(ts), (%s%s%s)::INTERVAL[], %" PRId64 ")) AS f FROM %s)",
        call.sketch, is_list ? "" : "[", ahead, is_list ? "" : "]", call.step_us, call.steps);
}

static const struct option_def refine_options[] = {{.name = "sketch"}, {0}};
static const struct option_def forecast_options[] = {{.name = "sketch"}, {.name = "ahead"}, {0}};

const struct expansion refine_expansion = {
    .name = "refine",
    .usage = "refine(relation, 'sketch')",
    .takes_relation = true,
    .takes_name = true,
    .options = refine_options,
    .required = 1,
    .positional = 1,
    .write = write_refine,
};

const struct expansion forecast_expansion = {
    .name = "forecast",
    .usage = "forecast(relation, 'sketch' [, ahead := [INTERVAL 15 MINUTES, ...]])",
    .takes_relation = true,
    .takes_name = true,
    .options = forecast_options,
    .required = 1,
    .positional = 2,
    .write = write_forecast,
};

const struct expansion *sketch_frames_at(const struct tokens *tokens, size_t index)
{
    static const struct expansion frames = {
        .name = "refine",
        .usage = "the relation needs the three columns that the sketch was made on, under the same "
                 "names; SHOW SKETCHES has them",
        .write = write_frames};
    size_t close = token_is(tokens, index + 1, "(") ? tokens->items[index + 1].partner : 0;
    const struct expansion *called =
        close && token_is(tokens, close, ")") ? expansion_at(tokens, index) : NULL;
    return called == &refine_expansion || called == &forecast_expansion ? &frames : NULL;
}
