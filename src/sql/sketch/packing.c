/* The functions that a sketch's own query calls: readings to frames, and frames to a block. */
#include "sql/sketch/functions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum block_parameter {
    BLOCK_FRAMES,
    BLOCK_START,
    BLOCK_END,
    BLOCK_FIRST_SETTING,
};

enum block_setting {
    SETTING_PERIOD,
    SETTING_STEP,
    SETTING_RANK,
    SETTING_MAX_ERROR,
    SETTING_ZONE,
};

static enum status give_blob(struct db_vector *result, size_t row, struct text *packed,
                             struct error *error)
{
    bool failed = packed->failed;
    if (!failed)
        db_vector_set_utf8(result, row, (struct db_text){packed->bytes, packed->length});
    text_free(packed);
    return failed ? error_no_memory(error) : STATUS_OK;
}

static enum status pack_frame(struct db_vector *const *arguments, size_t row,
                              struct db_vector *result, struct error *error)
{
    struct db_span span = db_vector_span(arguments[0], row);
    struct db_vector *items = db_vector_items(arguments[0]);
    struct db_vector *sensors = db_vector_field(items, 0);
    struct db_vector *values = db_vector_field(items, 1);
    struct reading *readings = malloc((span.count + 1) * sizeof *readings);
    if (!readings)
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = span.first; i < span.first + span.count; i++)
        if (!db_vector_is_null(sensors, i) && !db_vector_is_null(values, i))
            readings[count++] = (struct reading){sketch_read_sensor(sensors, DB_TEXT, i, NULL),
                                                 db_vector_double(values, i)};
    struct text packed = {0};
    frame_pack(db_vector_int64(arguments[1], row), readings, count, &packed);
    free(readings);
    return give_blob(result, row, &packed, error);
}

static enum status call_frame(const struct db_batch_function *function,
                              const struct db_scalar *settings, struct db_vector *const *arguments,
                              struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)function;
    (void)settings;
    for (size_t row = rows.first; row < rows.first + rows.count; row++)
        if (db_vector_is_null(arguments[0], row) || db_vector_is_null(arguments[1], row))
            db_vector_set_null(result, row);
        else if (pack_frame(arguments, row, result, error))
            return error->status;
    return STATUS_OK;
}

enum status sketch_read_frame(struct db_vector *blobs, size_t row, struct frame_of_readings *frame,
                              struct error *error)
{
    struct db_text blob =
        db_vector_is_null(blobs, row) ? (struct db_text){0} : db_vector_text(blobs, row);
    return frame_unpack(blob.bytes, blob.length, frame) && sketch_can_place(frame->start_us)
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "the readings of a step are damaged");
}

static int compare_frames(const void *a, const void *b)
{
    int64_t one = ((const struct frame_of_readings *)a)->start_us;
    int64_t other = ((const struct frame_of_readings *)b)->start_us;
    return (one > other) - (one < other);
}

struct packer {
    struct rhythm rhythm;
    struct sizing sizing;
    struct zone zone;
    struct db_vector *const *arguments;
    struct db_vector *result;
    struct error *error;
};

static enum status give_block(const struct packer *packer, size_t row,
                              const struct period_of_readings *period)
{
    struct block_head head;
    struct text packed = {0};
    if (block_compress(period, packer->sizing, &head, &packed, packer->error)) {
        text_free(&packed);
        return packer->error->status;
    }
    struct db_vector *result = packer->result;
    db_vector_set_int64(db_vector_field(result, 0), row, head.sensors);
    db_vector_set_int64(db_vector_field(result, 1), row, head.readings);
    db_vector_set_int64(db_vector_field(result, 2), row, head.rank);
    db_vector_set_int64(db_vector_field(result, 3), row, (int64_t)packed.length);
    sketch_set_number(db_vector_field(result, 4), row, sqrt(head.squared_error / head.readings));
    return give_blob(db_vector_field(result, 5), row, &packed, packer->error);
}

static enum status pack_block(struct packer *packer, size_t row)
{
    struct db_vector *const *arguments = packer->arguments;
    for (size_t i = 0; i < BLOCK_FIRST_SETTING; i++)
        if (db_vector_is_null(arguments[i], row) ||
            (i != BLOCK_FRAMES && !sketch_can_place(db_vector_int64(arguments[i], row))))
            return error_set(packer->error, STATUS_INVALID, "a period is out of range");
    struct db_span span = db_vector_span(arguments[BLOCK_FRAMES], row);
    struct frame_of_readings *frames = calloc(span.count + 1, sizeof *frames);
    size_t *slots = calloc(span.count + 1, sizeof *slots);
    enum status status = frames && slots ? STATUS_OK : error_no_memory(packer->error);
    for (size_t i = 0; !status && i < span.count; i++)
        status = sketch_read_frame(db_vector_items(arguments[BLOCK_FRAMES]), span.first + i,
                                   &frames[i], packer->error);
    if (!status)
        qsort(frames, span.count, sizeof *frames, compare_frames);
    for (size_t i = 0; !status && i < span.count; i++)
        slots[i] = sketch_moment(&packer->rhythm, &packer->zone, frames[i].start_us).slot;
    int64_t start_us = db_vector_int64(arguments[BLOCK_START], row);
    const struct period_of_readings period = {start_us,
                                              db_vector_int64(arguments[BLOCK_END], row),
                                              start_us +
                                                  zone_era_at(&packer->zone, start_us).offset,
                                              rhythm_slots(&packer->rhythm),
                                              frames,
                                              slots,
                                              span.count};
    status = status ? status : give_block(packer, row, &period);
    free(frames);
    free(slots);
    return status;
}

static enum status call_block(const struct db_batch_function *function,
                              const struct db_scalar *settings, struct db_vector *const *arguments,
                              struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)function;
    struct packer packer = {
        .rhythm = {settings[SETTING_PERIOD].whole, settings[SETTING_STEP].whole, 0},
        .sizing = {(size_t)settings[SETTING_RANK].whole, settings[SETTING_MAX_ERROR].fraction},
        .arguments = arguments,
        .result = result,
        .error = error};
    struct db_text zone = settings[SETTING_ZONE].text;
    enum status status = sketch_check_rhythm(&packer.rhythm, error);
    if (!status && zone.length)
        status = zone_open(&packer.zone, zone.bytes, zone.length, error);
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++)
        status = pack_block(&packer, row);
    zone_close(&packer.zone);
    return status;
}

enum status sketch_packing_register(struct db *db, struct error *error)
{
    static const struct db_field reading[] = {
        {.name = "sensor", .type = DB_TEXT}, {.name = "value", .type = DB_DOUBLE}, {0}};
    static const struct db_field period[] = {{.name = "sensors", .type = DB_BIGINT},
                                             {.name = "readings", .type = DB_BIGINT},
                                             {.name = "rank", .type = DB_BIGINT},
                                             {.name = "bytes", .type = DB_BIGINT},
                                             {.name = "error", .type = DB_DOUBLE},
                                             {.name = "block", .type = DB_BLOB},
                                             {0}};
    const struct db_batch_function frame = {
        .parameters = {{.name = "readings", .type = DB_STRUCT_LIST, .fields = reading},
                       {.name = "start", .type = DB_BIGINT}},
        .first_setting = 2,
        .result.type = DB_BLOB,
        .call = call_frame};
    const struct db_batch_function block = {
        .parameters = {{.name = "frames", .type = DB_LIST, .fields = sketch_frame_field},
                       {.name = "start", .type = DB_BIGINT},
                       {.name = "end", .type = DB_BIGINT},
                       {.name = "period", .type = DB_BIGINT},
                       {.name = "step", .type = DB_BIGINT},
                       {.name = "rank", .type = DB_BIGINT},
                       {.name = "max_error", .type = DB_DOUBLE},
                       {.name = "time_zone", .type = DB_TEXT}},
        .first_setting = BLOCK_FIRST_SETTING,
        .result = {.type = DB_STRUCT, .fields = period},
        .call = call_block};
    return db_add_batch_functions(db, "sightline_sketch_frame", &frame, 1, error)
               ? error->status
               : db_add_batch_functions(db, "sightline_sketch_block", &block, 1, error);
}

const struct db_field sketch_frame_field[] = {{.name = "frame", .type = DB_BLOB}, {0}};
