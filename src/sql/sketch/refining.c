/* The functions behind refine and forecast. Each takes the frames of the last steps, and gives a
 * list with the rows of the present one. */
#include "geo/sketch/present.h"
#include "sql/sketch/functions.h"

#include <math.h>
#include <stdlib.h>

enum {
    PARAMETER_FRAMES = 1,
    PARAMETER_TIME,
    PARAMETER_AHEAD, /* only of forecasts */
};

enum {
    MAX_HORIZONS = 48,
};

struct horizons {
    size_t count;
    size_t steps[MAX_HORIZONS];
};

/* The items of one row's list. */
struct listing {
    struct db_vector *items;
    size_t next;
};

static enum status begin_list(struct sketch_call *call, size_t row, size_t count,
                              struct listing *listing)
{
    size_t first = db_vector_item_count(call->result);
    if (!db_vector_set_item_count(call->result, first + count))
        return error_no_memory(call->error);
    db_vector_set_span(call->result, row, (struct db_span){first, count});
    *listing = (struct listing){db_vector_items(call->result), first};
    return STATUS_OK;
}

/* A sensor's name, and then that many numbers from the field `first` on. */
static void add_item(struct listing *listing, struct sensor_name sensor, size_t first,
                     const double *numbers, size_t count)
{
    db_vector_set_utf8(db_vector_field(listing->items, 0), listing->next,
                       (struct db_text){sensor.bytes, sensor.length});
    for (size_t i = 0; i < count; i++)
        sketch_set_number(db_vector_field(listing->items, first + i), listing->next, numbers[i]);
    listing->next++;
}

static enum status give_refined(struct sketch_call *call, size_t row, const struct present *present)
{
    const struct roster *roster = present->dynamics->roster;
    struct listing listing;
    if (begin_list(call, row, roster->count + present->stranger_count, &listing))
        return call->error->status;
    for (size_t i = 0; i < roster->count; i++) {
        struct refined r = present_refine(present, i);
        add_item(&listing, roster_name(roster, i), 1,
                 (const double[]){r.raw, r.usual, r.filled, r.smoothed, r.anomaly}, 5);
    }
    for (size_t i = 0; i < present->stranger_count; i++) {
        double raw = present->strangers[i].value;
        add_item(&listing, present->strangers[i].sensor, 1,
                 (const double[]){raw, NAN, raw, raw, NAN}, 5);
    }
    return STATUS_OK;
}

/* By a time well inside it, which stays in the step when the clocks change. */
static struct moment moment_of_step(struct sketch_call *call, int64_t now_us, int64_t steps)
{
    int64_t step_us = call->shelved->settings.rhythm.step_us;
    return sketch_call_moment(call, now_us + steps * step_us + step_us / 4);
}

static enum status give_forecasts(struct sketch_call *call, size_t row, struct present *present,
                                  const struct horizons *horizons)
{
    const struct roster *roster = present->dynamics->roster;
    int64_t now_us = db_vector_int64(call->arguments[PARAMETER_TIME], row);
    size_t sensors = roster->count + present->stranger_count;
    struct listing listing;
    if (begin_list(call, row, sensors * horizons->count, &listing))
        return call->error->status;
    double *values = malloc((sensors + 1) * sizeof *values);
    if (!values)
        return error_no_memory(call->error);
    present_complete(present);
    for (size_t h = 0; h < horizons->count; h++) {
        size_t steps = horizons->steps[h];
        present_forecast(present, steps, moment_of_step(call, now_us, (int64_t)steps), values);
        for (size_t i = 0; i < sensors; i++) {
            bool is_known = i < roster->count;
            db_vector_set_int64(db_vector_field(listing.items, 1), listing.next,
                                (int64_t)steps * call->shelved->settings.rhythm.step_us);
            add_item(&listing,
                     is_known ? roster_name(roster, i)
                              : present->strangers[i - roster->count].sensor,
                     2, &(double){is_known ? values[i] : NAN}, 1);
        }
    }
    free(values);
    return STATUS_OK;
}

static enum status read_horizons(const struct sketch_call *call, size_t row,
                                 struct horizons *horizons)
{
    const struct rhythm *rhythm = &call->shelved->settings.rhythm;
    struct db_vector *list = call->arguments[PARAMETER_AHEAD];
    struct db_span span =
        db_vector_is_null(list, row) ? (struct db_span){0} : db_vector_span(list, row);
    if (span.count == 0 || span.count > MAX_HORIZONS)
        return error_set(call->error, STATUS_LIMIT, "ahead takes from 1 to %d lengths of time",
                         MAX_HORIZONS);
    struct db_vector *items = db_vector_items(list);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        struct db_interval length = db_vector_is_null(items, i)
                                        ? (struct db_interval){0}
                                        : ((const struct db_interval *)db_vector_data(items))[i];
        double steps =
            ((double)length.days * DAY_US + (double)length.micros) / (double)rhythm->step_us;
        if (length.months || steps < 1 || steps > (double)rhythm_slots(rhythm) ||
            steps != floor(steps))
            return error_set(call->error, STATUS_INVALID,
                             "ahead must be whole steps of the sketch %s, which are %g seconds, up "
                             "to one period",
                             call->shelved->name, to_seconds(rhythm->step_us));
        horizons->steps[horizons->count++] = (size_t)steps;
    }
    return STATUS_OK;
}

static enum status read_frames(struct sketch_call *call, size_t row, int64_t now_us,
                               struct frame_of_readings frames[PRESENT_STEPS],
                               const struct frame_of_readings *placed[PRESENT_STEPS])
{
    int64_t step_us = call->shelved->settings.rhythm.step_us;
    struct db_vector *list = call->arguments[PARAMETER_FRAMES];
    struct db_span span = db_vector_span(list, row);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        struct frame_of_readings frame;
        if (sketch_read_frame(db_vector_items(list), i, &frame, call->error))
            return call->error->status;
        int64_t back = floor_divide(now_us - frame.start_us + step_us / 2, step_us);
        if (back < 0 || back > SKETCH_LOOK_BACK)
            continue;
        frames[SKETCH_LOOK_BACK - back] = frame;
        placed[SKETCH_LOOK_BACK - back] = &frames[SKETCH_LOOK_BACK - back];
    }
    return STATUS_OK;
}

static enum status work_on_step(struct sketch_call *call, size_t row, int64_t now_us)
{
    struct frame_of_readings frames[PRESENT_STEPS];
    const struct frame_of_readings *placed[PRESENT_STEPS] = {0};
    struct moment moments[PRESENT_STEPS];
    struct horizons horizons = {0};
    if (read_frames(call, row, now_us, frames, placed) ||
        (call->function->first_setting > PARAMETER_AHEAD && read_horizons(call, row, &horizons)))
        return call->error->status;
    for (int64_t i = 0; i < PRESENT_STEPS; i++)
        moments[i] = moment_of_step(call, now_us, i - SKETCH_LOOK_BACK);
    struct sketch *sketch = call->shelved->sketch;
    struct dynamics *dynamics = sketch_take_dynamics(sketch, sketch_call_history(call, now_us));
    if (!dynamics)
        return error_no_memory(call->error);
    struct present present;
    bool fits = present_open(&present, dynamics, moments, placed) &&
                dynamics_learn_horizons(dynamics, horizons.steps, horizons.count);
    enum status status = !fits            ? error_no_memory(call->error)
                         : horizons.count ? give_forecasts(call, row, &present, &horizons)
                                          : give_refined(call, row, &present);
    present_close(&present);
    sketch_give_back_dynamics(sketch);
    return status;
}

static enum status work_on_steps(struct sketch_call *call, struct db_span rows)
{
    if (call->settings->whole != call->shelved->settings.rhythm.step_us) {
        error_format(call->error, STATUS_SQL,
                     "the sketch %s has had another step since this query was written",
                     call->shelved->name);
        error_hint(call->error, "drop the view, and create it again");
        return STATUS_SQL;
    }
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        int64_t now_us = 0;
        bool is_known = false;
        if (sketch_read_time(call, PARAMETER_TIME, row, &now_us, &is_known))
            return call->error->status;
        if (!is_known || db_vector_is_null(call->arguments[PARAMETER_FRAMES], row))
            db_vector_set_null(call->result, row);
        else if (work_on_step(call, row, now_us))
            return call->error->status;
    }
    return STATUS_OK;
}

SKETCH_CALLBACK(call_steps, work_on_steps)

enum status sketch_refining_register(struct db *db, struct shelf *shelf, struct error *error)
{
    static const struct db_field refined[] = {{.name = "sensor", .type = DB_TEXT},
                                              {.name = "raw", .type = DB_DOUBLE},
                                              {.name = "expected", .type = DB_DOUBLE},
                                              {.name = "filled", .type = DB_DOUBLE},
                                              {.name = "smoothed", .type = DB_DOUBLE},
                                              {.name = "anomaly", .type = DB_DOUBLE},
                                              {0}};
    static const struct db_field forecast[] = {{.name = "sensor", .type = DB_TEXT},
                                               {.name = "ahead_us", .type = DB_BIGINT},
                                               {.name = "forecast", .type = DB_DOUBLE},
                                               {0}};
    static const struct db_field length[] = {{.name = "length", .type = DB_INTERVAL}, {0}};
    const struct db_field step = {.name = "step", .type = DB_BIGINT};
    struct db_batch_function function = {
        .parameters = {{.name = "sketch", .type = DB_TEXT},
                       {.name = "frames", .type = DB_LIST, .fields = sketch_frame_field},
                       {.name = "time", .type = DB_BIGINT},
                       step},
        .first_setting = PARAMETER_AHEAD,
        .result = {.type = DB_STRUCT_LIST, .fields = refined},
        .context = shelf,
        .call = call_steps};
    if (db_add_batch_functions_of_name(db, "sightline_refine", &function, 1, error))
        return error->status;
    function.parameters[PARAMETER_AHEAD] =
        (struct db_field){.name = "ahead", .type = DB_LIST, .fields = length};
    function.parameters[++function.first_setting] = step;
    function.result.fields = forecast;
    return db_add_batch_functions_of_name(db, "sightline_forecast", &function, 1, error);
}
