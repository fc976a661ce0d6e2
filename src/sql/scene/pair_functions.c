/* What sql/relations.sql says about two objects, besides their topology. */
#include "base/array.h"
#include "db/batch_function.h"
#include "sql/scene/calibrations.h"
#include "sql/scene/functions.h"
#include "sql/scene/numbers.h"

#include <string.h>
#include <strings.h>

enum parameter {
    PARAMETER_CAMERA,
    PARAMETER_FOOT,
    PARAMETER_OTHER_FOOT,
    PARAMETER_HEADING,
};

static double common_length(double a, double a_length, double b, double b_length)
{
    /* From their offset, so that one within the other gives exactly its own length. */
    double left = a < b ? a_length - (b - a) : b_length - (a - b);
    double later = a < b ? b_length : a_length;
    double length = left < later ? left : later;
    return length > 0 ? length : 0;
}

static void give_shares(const struct db_batch_function *function,
                        struct db_vector *const *arguments, struct db_span rows,
                        struct db_vector *result, bool of_union)
{
    if (rows.count == 0)
        return;
    struct numbers firsts = numbers_of(arguments[0], &function->parameters[0]);
    struct numbers seconds = numbers_of(arguments[1], &function->parameters[1]);
    double *shares = db_vector_data(result);
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        struct xywh a = numbers_box(&firsts, row);
        struct xywh b = numbers_box(&seconds, row);
        double common = common_length(a.x, a.w, b.x, b.w) * common_length(a.y, a.h, b.y, b.h);
        double whole = a.w * a.h + (of_union ? b.w * b.h - common : 0);
        shares[row] = common > 0 ? common / whole : 0;
        if (!xywh_is_sound(a) || !xywh_is_sound(b))
            db_vector_set_null(result, row);
    }
}

static enum status call_overlap(const struct db_batch_function *function,
                                const struct db_scalar *settings,
                                struct db_vector *const *arguments, struct db_span rows,
                                struct db_vector *result, struct error *error)
{
    (void)settings;
    (void)error;
    give_shares(function, arguments, rows, result, false);
    return STATUS_OK;
}

static enum status call_iou(const struct db_batch_function *function,
                            const struct db_scalar *settings, struct db_vector *const *arguments,
                            struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    (void)error;
    give_shares(function, arguments, rows, result, true);
    return STATUS_OK;
}

/* Where the first foot is from the other: by the other's heading if that is given, else by the
 * compass. */
static enum status call_direction(const struct db_batch_function *function,
                                  const struct db_scalar *settings,
                                  struct db_vector *const *arguments, struct db_span rows,
                                  struct db_vector *result, struct error *error)
{
    static const char *const quarters[] = {"front", "right", "back", "left", NULL};
    (void)settings;
    (void)error;
    if (rows.count == 0)
        return STATUS_OK;
    const struct db_field *types = function->parameters;
    size_t last = function->first_setting - 1;
    struct numbers feet = numbers_of(arguments[PARAMETER_FOOT], &types[PARAMETER_FOOT]);
    struct numbers others =
        numbers_of(arguments[PARAMETER_OTHER_FOOT], &types[PARAMETER_OTHER_FOOT]);
    struct numbers headings = numbers_of(arguments[last], &types[last]);
    struct db_text_writer writer = {.vector = result};
    struct ground_finder finder =
        ground_finder_open((struct site *)function->context, arguments[PARAMETER_CAMERA]);
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        const struct ground *ground = ground_finder_at(&finder, row);
        struct xy from = numbers_point(&others, row);
        struct xy to = numbers_point(&feet, row);
        const char *name =
            last == PARAMETER_HEADING
                ? quarters[ground_quarter(ground, from, numbers_at(&headings, 0, row), to)]
                : ground_compass_point(ground, from, to);
        if (name)
            db_write_utf8(&writer, row, (struct db_text){name, strlen(name)});
        else
            db_vector_set_null(result, row);
    }
    ground_finder_close(&finder);
    return STATUS_OK;
}

/* Without this, a distance in metres would quietly give no pairs. */
static enum status require_calibration(void *site, struct db_vector *cameras, struct db_span rows,
                                       struct error *error)
{
    struct ground_finder finder = ground_finder_open(site, cameras);
    size_t row = rows.first;
    while (row < rows.first + rows.count && ground_finder_at(&finder, row))
        row++;
    ground_finder_close(&finder);
    if (row == rows.first + rows.count)
        return STATUS_OK;
    struct db_text camera = db_vector_is_null(cameras, row) ? (struct db_text){"NULL", 4}
                                                            : db_vector_text(cameras, row);
    error_format(error, STATUS_INVALID,
                 "a distance in metres needs a calibration on the camera %.*s", (int)camera.length,
                 camera.bytes);
    error_hint(error, "write CREATE CALIBRATION, leave that camera out, or use unit := 'sizes'");
    return STATUS_INVALID;
}

/* Gives the unit's one spelling. */
static enum status call_unit(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    static const char *const units[] = {"pixels", "sizes", "metres", "meters"};
    const size_t metres = 2;
    struct db_text given = settings->is_null ? (struct db_text){"NULL", 4} : settings->text;
    size_t unit = 0;
    while (unit < COUNT_OF(units) && (given.length != strlen(units[unit]) ||
                                      strncasecmp(given.bytes, units[unit], given.length) != 0))
        unit++;
    if (unit == COUNT_OF(units))
        return error_set(error, STATUS_SQL,
                         "unit is %.*s, but it must be 'pixels', 'sizes' or 'metres'",
                         (int)given.length, given.bytes);
    const char *name = units[unit < metres ? unit : metres];
    struct db_text_writer writer = {.vector = result};
    for (size_t row = rows.first; row < rows.first + rows.count; row++)
        db_write_utf8(&writer, row, (struct db_text){name, strlen(name)});
    return unit < metres || rows.count == 0
               ? STATUS_OK
               : require_calibration((void *)function->context, arguments[PARAMETER_CAMERA], rows,
                                     error);
}

enum status pair_functions_register(struct db *db, struct site *site, struct error *error)
{
    const struct db_field box = {.name = "box", .type = DB_STRUCT, .fields = scene_xywh_fields};
    const struct db_field foot = {.name = "foot", .type = DB_STRUCT, .fields = scene_xy_fields};
    const struct db_field text = {.name = "text", .type = DB_TEXT};
    const struct db_field number = {.name = "number", .type = DB_DOUBLE};
    const struct {
        const char *name;
        struct db_batch_function function;
    } functions[] = {
        {"box_overlap", {{box, box}, 2, number, NULL, .call = call_overlap}},
        {"box_iou", {{box, box}, 2, number, NULL, .call = call_iou}},
        {"sightline_direction",
         {{text, foot, foot, number}, 4, text, site, .call = call_direction}},
        {"sightline_compass", {{text, foot, foot}, 3, text, site, .call = call_direction}},
        {"sightline_unit", {{text, text}, 1, text, site, .call = call_unit}},
    };
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(functions); i++)
        status = db_add_batch_functions(db, functions[i].name, &functions[i].function, 1, error);
    return status;
}
