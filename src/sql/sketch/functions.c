#include "sql/sketch/functions.h"

#include "base/array.h"

#include <math.h>
#include <stdio.h>

enum status sketch_functions_register(struct db *db, struct shelf *shelf, struct error *error)
{
    return sketch_packing_register(db, error) || sketch_lookups_register(db, shelf, error) ||
                   sketch_days_register(db, shelf, error) ||
                   sketch_refining_register(db, shelf, error)
               ? error->status
               : STATUS_OK;
}

enum status sketch_call_run(struct sketch_call *call, struct db_span rows,
                            enum status (*work)(struct sketch_call *call, struct db_span rows))
{
    struct shelf *shelf = (struct shelf *)call->function->context;
    struct db_scalar name = *call->settings++;
    for (size_t i = 0; name.is_null && i < rows.count; i++)
        db_vector_set_null(call->result, rows.first + i);
    if (name.is_null || (rows.count == 0 && shelf_is_importing(shelf)))
        return STATUS_OK;
    if (shelf_borrow(shelf, name.text.bytes, name.text.length, &call->shelved, call->error))
        return call->error->status;
    enum status status =
        sketch_open_zone(call->shelved->settings.time_zone, &call->zone, call->error);
    if (!status)
        status = work(call, rows);
    zone_close(&call->zone);
    shelf_give_back(call->shelved);
    return status;
}

enum status sketch_add_overloads(struct db *db, const char *name, struct db_batch_function function,
                                 struct error *error)
{
    static const struct db_field sensors[][2] = {{{.name = "sensor", .type = DB_TEXT}},
                                                 {{.name = "sensor", .type = DB_BIGINT}}};
    static const enum db_type times[] = {DB_TIMESTAMP, DB_TIMESTAMP_TZ, DB_TEXT};
    struct db_batch_function overloads[COUNT_OF(sensors) * COUNT_OF(times)];
    while (function.parameters[function.first_setting].name)
        function.first_setting++;
    for (size_t i = 0; i < COUNT_OF(overloads); i++) {
        struct db_field *parameters = overloads[i].parameters;
        overloads[i] = function;
        if (parameters[1].type == DB_LIST)
            parameters[1].fields = sensors[i / COUNT_OF(times)];
        else
            parameters[1] = *sensors[i / COUNT_OF(times)];
        for (size_t j = 2; parameters[j].name; j++)
            if (parameters[j].type == DB_TIMESTAMP)
                parameters[j].type = times[i % COUNT_OF(times)];
    }
    return db_add_batch_functions_of_name(db, name, overloads, COUNT_OF(overloads), error);
}

struct sensor_name sketch_read_sensor(struct db_vector *vector, enum db_type type, size_t row,
                                      char room[SENSOR_NUMBER_SIZE])
{
    if (type == DB_TEXT) {
        struct db_text text = db_vector_text(vector, row);
        return (struct sensor_name){text.bytes, text.length};
    }
    /* snprintf would take longer than all the rest of a look-up. */
    int64_t number = db_vector_int64(vector, row);
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char *first = room + SENSOR_NUMBER_SIZE;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        *--first = '-';
    return (struct sensor_name){first, (size_t)(room + SENSOR_NUMBER_SIZE - first)};
}

enum status sketch_read_time(const struct sketch_call *call, size_t parameter, size_t row,
                             int64_t *time_us, bool *is_known)
{
    struct db_vector *vector = call->arguments[parameter];
    *is_known = false;
    if (db_vector_is_null(vector, row))
        return STATUS_OK;
    if (call->function->parameters[parameter].type == DB_TEXT) {
        struct db_text text = db_vector_text(vector, row);
        char copy[64];
        snprintf(copy, sizeof copy, "%.*s", text.length < sizeof copy ? (int)text.length : 0,
                 text.bytes);
        if (!db_parse_timestamp(copy, time_us))
            return error_set(call->error, STATUS_INVALID, "'%s' is not a timestamp", copy);
    } else {
        *time_us = db_vector_int64(vector, row);
    }
    *is_known = sketch_can_place(*time_us);
    return STATUS_OK;
}

struct history sketch_call_history(struct sketch_call *call, int64_t time_us)
{
    if (time_us < call->window.from_us || time_us >= call->window.until_us)
        call->window = sketch_window_at(call->shelved->sketch, time_us);
    return call->window.history;
}

struct moment sketch_call_moment(struct sketch_call *call, int64_t time_us)
{
    return sketch_moment(&call->shelved->settings.rhythm, &call->zone, time_us);
}

void sketch_set_number(struct db_vector *vector, size_t row, double value)
{
    if (isfinite(value))
        db_vector_set_double(vector, row, value);
    else
        db_vector_set_null(vector, row);
}
