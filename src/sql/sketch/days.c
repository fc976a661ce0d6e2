/* closest_day and rest_of_day. */
#include "sql/sketch/functions.h"

#include <math.h>
#include <stdlib.h>

enum {
    PARAMETER_SENSORS = 1,
    PARAMETER_START,
    PARAMETER_END,
    PARAMETER_MEAN,
};

struct match {
    const struct block *block; /* NULL if there is none */
    const double *means;       /* of its slots */
    int64_t end_us;
    int64_t period; /* the one that the stretch ends in */
};

static enum status find_means(struct sketch_call *call, size_t row, struct history history,
                              const double **means)
{
    struct db_vector *list = call->arguments[PARAMETER_SENSORS];
    struct db_vector *items = db_vector_items(list);
    struct db_span span = db_vector_span(list, row);
    enum db_type type = call->function->parameters[PARAMETER_SENSORS].fields->type;
    struct sensor_name *sensors = malloc((span.count + 1) * sizeof *sensors);
    char *rooms = malloc((span.count + 1) * SENSOR_NUMBER_SIZE);
    size_t count = 0;
    for (size_t i = 0; sensors && rooms && i < span.count; i++)
        if (!db_vector_is_null(items, span.first + i))
            sensors[count++] =
                sketch_read_sensor(items, type, span.first + i, rooms + i * SENSOR_NUMBER_SIZE);
    *means = sensors && rooms ? sketch_means(call->shelved->sketch, history, sensors, count) : NULL;
    free(sensors);
    free(rooms);
    return *means ? STATUS_OK : error_no_memory(call->error);
}

static enum status find_match(struct sketch_call *call, size_t row, struct match *match)
{
    const struct rhythm *rhythm = &call->shelved->settings.rhythm;
    int64_t start_us = 0;
    bool known[2];
    if (sketch_read_time(call, PARAMETER_START, row, &start_us, &known[0]) ||
        sketch_read_time(call, PARAMETER_END, row, &match->end_us, &known[1]))
        return call->error->status;
    if (!known[0] || !known[1] || db_vector_is_null(call->arguments[PARAMETER_SENSORS], row) ||
        db_vector_is_null(call->arguments[PARAMETER_MEAN], row))
        return STATUS_OK;
    double mean = db_vector_double(call->arguments[PARAMETER_MEAN], row);
    int64_t length_us = match->end_us - start_us;
    if (length_us <= 0 || length_us > rhythm->period_us)
        return error_set(call->error, STATUS_INVALID,
                         "the stretch to compare must end after it starts, and be no longer than "
                         "the sketch's period");
    if (!isfinite(mean))
        return STATUS_OK;
    struct history history = sketch_call_history(call, match->end_us - 1);
    const double *means = NULL;
    if (find_means(call, row, history, &means))
        return call->error->status;
    struct moment last = sketch_call_moment(call, match->end_us - 1);
    size_t slots = (size_t)((length_us + rhythm->step_us - 1) / rhythm->step_us);
    ptrdiff_t closest = history_closest(history, means, last, slots, mean);
    if (closest >= 0)
        *match =
            (struct match){history.blocks[closest], means + (size_t)closest * rhythm_slots(rhythm),
                           match->end_us, last.period};
    return STATUS_OK;
}

/* The steps of the present period that start at the stretch's end or later. */
static enum status give_rest(struct sketch_call *call, size_t row, const struct match *match)
{
    int64_t step_us = call->shelved->settings.rhythm.step_us;
    int64_t wall_us = match->end_us + zone_era_at(&call->zone, match->end_us).offset;
    int64_t first_us = match->end_us + floor_remainder(-wall_us, step_us);
    struct db_span span = {db_vector_item_count(call->result), 0};
    while (sketch_call_moment(call, first_us + (int64_t)span.count * step_us).period ==
           match->period)
        span.count++;
    if (!db_vector_set_item_count(call->result, span.first + span.count))
        return error_no_memory(call->error);
    struct db_vector *items = db_vector_items(call->result);
    for (size_t i = 0; i < span.count; i++) {
        int64_t time_us = first_us + (int64_t)i * step_us;
        db_vector_set_int64(db_vector_field(items, 0), span.first + i, time_us);
        sketch_set_number(db_vector_field(items, 1), span.first + i,
                          match->means[sketch_call_moment(call, time_us).slot]);
    }
    db_vector_set_span(call->result, row, span);
    return STATUS_OK;
}

static enum status match_days(struct sketch_call *call, struct db_span rows)
{
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        struct match match = {0};
        sketch_lock(call->shelved->sketch);
        status = find_match(call, row, &match);
        if (status || !match.block)
            db_vector_set_null(call->result, row);
        else if (call->function->result.type == DB_TIMESTAMP)
            db_vector_set_int64(call->result, row, match.block->head.start_us);
        else
            status = give_rest(call, row, &match);
        sketch_unlock(call->shelved->sketch);
    }
    return status;
}

SKETCH_CALLBACK(call_days, match_days)

enum status sketch_days_register(struct db *db, struct shelf *shelf, struct error *error)
{
    static const struct db_field step[] = {
        {.name = "ts", .type = DB_TIMESTAMP}, {.name = "value", .type = DB_DOUBLE}, {0}};
    struct db_batch_function function = {.parameters = {{.name = "sketch", .type = DB_TEXT},
                                                        {.name = "sensors", .type = DB_LIST},
                                                        {.name = "start", .type = DB_TIMESTAMP},
                                                        {.name = "end", .type = DB_TIMESTAMP},
                                                        {.name = "mean", .type = DB_DOUBLE}},
                                         .result.type = DB_TIMESTAMP,
                                         .context = shelf,
                                         .call = call_days};
    if (sketch_add_overloads(db, "closest_day", function, error))
        return error->status;
    function.result = (struct db_field){.type = DB_STRUCT_LIST, .fields = step};
    return sketch_add_overloads(db, "rest_of_day", function, error);
}
