/* expected, anomaly_score and recalled. */
#include "geo/sketch/present.h"
#include "sql/sketch/functions.h"

#include <math.h>

enum {
    PARAMETER_SENSOR = 1,
    PARAMETER_TIME,
    PARAMETER_VALUE,
};

struct lookup {
    size_t row;
    struct sensor_name sensor;
    int64_t time_us;
    struct moment moment;
    double answer;
};

/* False when out of memory. */
typedef bool answering(struct sketch_call *call, struct lookup *lookup);

static bool answer_from_profile(struct sketch_call *call, struct lookup *lookup)
{
    struct db_vector *values = call->arguments[PARAMETER_VALUE];
    struct profile profile;
    if (!sketch_profile(call->shelved->sketch, sketch_call_history(call, lookup->time_us),
                        lookup->sensor, lookup->moment.kind, &profile))
        return false;
    if (!values)
        lookup->answer = profile.usual[lookup->moment.slot];
    else if (!db_vector_is_null(values, lookup->row))
        lookup->answer =
            anomaly_score(profile, lookup->moment.slot, db_vector_double(values, lookup->row));
    return true;
}

static bool answer_from_block(struct sketch_call *call, struct lookup *lookup)
{
    const struct block *block = sketch_block_at(call->shelved->sketch, lookup->time_us);
    ptrdiff_t row = block ? roster_find(block->roster, lookup->sensor) : -1;
    if (row >= 0)
        lookup->answer = block_value(block, (size_t)row, lookup->moment.slot);
    return true;
}

static enum status look_up_rows(struct sketch_call *call, struct db_span rows, answering *answer)
{
    struct db_vector *sensors = call->arguments[PARAMETER_SENSOR];
    enum db_type type = call->function->parameters[PARAMETER_SENSOR].type;
    struct lookup lookup = {.time_us = INT64_MIN};
    for (lookup.row = rows.first; lookup.row < rows.first + rows.count; lookup.row++) {
        char room[SENSOR_NUMBER_SIZE];
        int64_t time_us = 0;
        bool is_known = false;
        if (sketch_read_time(call, PARAMETER_TIME, lookup.row, &time_us, &is_known))
            return call->error->status;
        if (is_known && time_us != lookup.time_us) {
            lookup.time_us = time_us;
            lookup.moment = sketch_call_moment(call, time_us);
        }
        lookup.answer = NAN;
        if (is_known && !db_vector_is_null(sensors, lookup.row)) {
            lookup.sensor = sketch_read_sensor(sensors, type, lookup.row, room);
            if (!answer(call, &lookup))
                return error_no_memory(call->error);
        }
        sketch_set_number(call->result, lookup.row, lookup.answer);
    }
    return STATUS_OK;
}

static enum status look_up_profiles(struct sketch_call *call, struct db_span rows)
{
    if (rows.count == 0)
        return STATUS_OK;
    sketch_lock(call->shelved->sketch);
    enum status status = look_up_rows(call, rows, answer_from_profile);
    sketch_unlock(call->shelved->sketch);
    return status;
}

static enum status look_up_blocks(struct sketch_call *call, struct db_span rows)
{
    return rows.count ? look_up_rows(call, rows, answer_from_block) : STATUS_OK;
}

SKETCH_CALLBACK(call_profile, look_up_profiles)
SKETCH_CALLBACK(call_recalled, look_up_blocks)

enum status sketch_lookups_register(struct db *db, struct shelf *shelf, struct error *error)
{
    struct db_batch_function function = {.parameters = {{.name = "sketch", .type = DB_TEXT},
                                                        {.name = "sensor"},
                                                        {.name = "time", .type = DB_TIMESTAMP}},
                                         .result.type = DB_DOUBLE,
                                         .context = shelf,
                                         .call = call_recalled};
    if (sketch_add_overloads(db, "recalled", function, error))
        return error->status;
    function.call = call_profile;
    if (sketch_add_overloads(db, "expected", function, error))
        return error->status;
    function.parameters[PARAMETER_VALUE] = (struct db_field){.name = "value", .type = DB_DOUBLE};
    return sketch_add_overloads(db, "anomaly_score", function, error);
}
