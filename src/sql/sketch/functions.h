/* The SQL functions of sketches. */
#pragma once

#include "db/batch_function.h"
#include "sql/sketch/shelf.h"

enum status sketch_functions_register(struct db *db, struct shelf *shelf, struct error *error);

/* ---- What their files share. ---- */

enum status sketch_packing_register(struct db *db, struct error *error);
enum status sketch_lookups_register(struct db *db, struct shelf *shelf, struct error *error);
enum status sketch_days_register(struct db *db, struct shelf *shelf, struct error *error);
enum status sketch_refining_register(struct db *db, struct shelf *shelf, struct error *error);

/* A run of rows of a function whose first argument names a sketch. */
struct sketch_call {
    const struct db_batch_function *function;
    const struct db_scalar *settings; /* those after the name */
    struct db_vector *const *arguments;
    struct db_vector *result;
    struct error *error;
    struct shelved_sketch *shelved;
    struct zone zone;
    struct sketch_window window; /* of the last time asked for */
};

/* Borrows the sketch from the shelf, which is the function's context, for `work`. That gets no rows
 * as a statement is planned. A NULL name gives NULL. */
enum status sketch_call_run(struct sketch_call *call, struct db_span rows,
                            enum status (*work)(struct sketch_call *call, struct db_span rows));

/* Defines a batch function's `call` that does so. */
#define SKETCH_CALLBACK(name, work)                                                                \
    static enum status name(const struct db_batch_function *function,                              \
                            const struct db_scalar *settings, struct db_vector *const *arguments,  \
                            struct db_span rows, struct db_vector *result, struct error *error)    \
    {                                                                                              \
        struct sketch_call call = {.function = function,                                           \
                                   .settings = settings,                                           \
                                   .arguments = arguments,                                         \
                                   .result = result,                                               \
                                   .error = error};                                                \
        return sketch_call_run(&call, rows, work);                                                 \
    }

/* Overloads for each form of sensor, in parameter 1, and of time, in those that are DB_TIMESTAMP.
 */
enum status sketch_add_overloads(struct db *db, const char *name, struct db_batch_function function,
                                 struct error *error);

enum {
    SENSOR_NUMBER_SIZE = 24,
};

/* As text. A number is written in `room`. */
struct sensor_name sketch_read_sensor(struct db_vector *vector, enum db_type type, size_t row,
                                      char room[SENSOR_NUMBER_SIZE]);

/* Leaves `*is_known` false if it is NULL or infinite. */
enum status sketch_read_time(const struct sketch_call *call, size_t parameter, size_t row,
                             int64_t *time_us, bool *is_known);

struct history sketch_call_history(struct sketch_call *call, int64_t time_us);
struct moment sketch_call_moment(struct sketch_call *call, int64_t time_us);

/* NULL unless it is finite. */
void sketch_set_number(struct db_vector *vector, size_t row, double value);

/* What a list of frames has as items, and one of those. */
extern const struct db_field sketch_frame_field[];
enum status sketch_read_frame(struct db_vector *blobs, size_t row, struct frame_of_readings *frame,
                              struct error *error);
