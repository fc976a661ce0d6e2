/* snapshot, crop and clip. A call with no named argument is DuckDB's own; shot_syntax.h rewrites
 * the others. */
#include "base/array.h"
#include "base/field.h"
#include "base/text.h"
#include "sql/pictures/picture_options.h"
#include "sql/pictures/studio.h"
#include "sql/statement.h"
#include "vision/render/shot.h"

#include <inttypes.h>
#include <stdlib.h>

#define USUAL_MARGIN 0.25

/* The arguments are the camera, the times, the track ids, the box and the options. */
struct shot_function {
    const char *name, *blob_name, *file_name;
    enum shot_kind kind;
    size_t time_count, least_ids;
    const char *extension;
};

static const struct shot_function shot_functions[] = {
    {"snapshot", "sightline_snapshot", "sightline_snapshot_file", SHOT_SNAPSHOT, 1, 0, "jpg"},
    {"crop", "sightline_crop", "sightline_crop_file", SHOT_CROP, 1, 1, "jpg"},
    {"clip", "sightline_clip", "sightline_clip_file", SHOT_CLIP, 2, 0, "mp4"},
};

struct order {
    const struct shot_function *function;
    size_t row;
    char *camera;
    int64_t times_us[2];
    struct subjects subjects;
    struct picture_options options;
    bool is_null;
};

static bool has_value(struct db_vector *vector, size_t row)
{
    return vector && !db_vector_is_null(vector, row);
}

static void read_subjects(struct db_vector *const *arguments, size_t row, struct subjects *subjects)
{
    for (size_t i = 0; i < MAX_SUBJECTS; i++)
        subjects->track_ids[i] =
            has_value(arguments[i], row) ? db_vector_int64(arguments[i], row) : -1;
    struct db_vector *box = arguments[MAX_SUBJECTS];
    float values[4] = {0};
    subjects->has_box = has_value(box, row);
    for (size_t i = 0; subjects->has_box && i < COUNT_OF(values); i++) {
        struct db_vector *field = db_vector_field(box, i);
        double value = has_value(field, row) ? db_vector_double(field, row) : NAN;
        subjects->has_box = fabs(value) <= 1e6 && (i < 2 || value >= 0);
        values[i] = subjects->has_box ? (float)value : 0;
    }
    subjects->box = (struct box){values[0], values[1], values[2], values[3]};
}

static enum status read_order(const struct db_outside_call *call, struct order *order,
                              struct error *error)
{
    const struct shot_function *function = order->function;
    struct db_vector *const *after_times = call->arguments + 1 + function->time_count;
    size_t row = order->row;
    bool is_crop = function->kind == SHOT_CROP;
    order->options = (struct picture_options){
        .zones = !is_crop, .boxes = is_crop ? BOXES_OWN : BOXES_ALL, .margin = USUAL_MARGIN};
    order->camera = picture_text_at(call->arguments[0], row);
    if (!order->camera)
        return error_no_memory(error);
    if (picture_options_read(after_times[MAX_SUBJECTS + 1], row, &order->options, error))
        return error->status;
    const struct picture_options *options = &order->options;
    if (!options->recording && (options->started_at.given || options->fps > 0))
        return error_set(error, STATUS_INVALID, "%s takes started_at and fps only with a recording",
                         function->name);
    read_subjects(after_times, row, &order->subjects);
    order->is_null = (!has_value(call->arguments[0], row) && !options->recording) ||
                     (options->has_no_place && !options->path && !options->folder) ||
                     (is_crop && !subjects_given(&order->subjects));
    for (size_t i = 0; i < COUNT_OF(order->times_us); i++) {
        struct db_vector *time = call->arguments[1 + i % function->time_count];
        order->is_null |= !has_value(time, row);
        order->times_us[i] = order->is_null ? 0 : db_vector_int64(time, row);
    }
    return STATUS_OK;
}

static enum status check_times(const struct order *order, struct error *error)
{
    int64_t from_us = order->times_us[0];
    int64_t to_us = order->times_us[1];
    if (from_us < -WISH_MAX_US || from_us > WISH_MAX_US || to_us < -WISH_MAX_US ||
        to_us > WISH_MAX_US)
        return error_set(error, STATUS_INVALID, "%s takes a finite time", order->function->name);
    if (to_us < from_us)
        return error_set(error, STATUS_INVALID, "a clip cannot end (%s) before it starts (%s)",
                         footage_time_text(to_us).text, footage_time_text(from_us).text);
    if (to_us - from_us <= SHOT_MAX_CLIP_US)
        return STATUS_OK;
    error_format(error, STATUS_LIMIT, "the clip from %s would last %g s; the limit is %g s",
                 footage_time_text(from_us).text, to_seconds(to_us - from_us),
                 to_seconds(SHOT_MAX_CLIP_US));
    error_hint(error, "Cut it with least(end_ts, start_ts + INTERVAL 10 MINUTES).");
    return STATUS_LIMIT;
}

/* Pictures that differ get names that differ. For the caller to free; NULL when out of memory. */
static char *name_ending(const struct order *order)
{
    const struct picture_options *options = &order->options;
    const struct subjects *subjects = &order->subjects;
    bool is_crop = order->function->kind == SHOT_CROP;
    struct text text = {0};
    text_add(&text, "%s", "");
    for (size_t i = 0; i < MAX_SUBJECTS; i++)
        if (subjects->track_ids[i] >= 0)
            text_add(&text, "_%" PRId64, subjects->track_ids[i]);
    text_add(&text, "%s%s", is_crop ? "_crop" : "", options->blur ? "_blurred" : "");
    if (options->width > 0)
        text_add(&text, "_%dpx", (int)options->width);
    if (subjects->has_box || options->zones == is_crop || options->margin != USUAL_MARGIN ||
        options->boxes != (is_crop ? BOXES_OWN : BOXES_ALL) || options->recording) {
        struct box box = subjects->box;
        const double numbers[] = {
            box.x,           box.y,          box.w,
            box.h,           options->zones, options->boxes,
            options->margin, options->fps,   (double)options->started_at.time_us};
        const char *recording = options->recording ? options->recording : "";
        uint64_t hash = hash_mix(bytes_hash((struct bytes){(const char *)numbers, sizeof numbers}),
                                 bytes_hash((struct bytes){recording, strlen(recording)}));
        text_add(&text, "_%08" PRIx32, (uint32_t)hash);
    }
    return text_take(&text);
}

static enum status find_footage(struct studio *studio, const struct order *order,
                                struct error *error)
{
    const struct picture_options *options = &order->options;
    const struct subjects *subjects = &order->subjects;
    bool by_track =
        (subjects->track_ids[0] >= 0 && !subjects->has_box) || subjects->track_ids[1] >= 0;
    bool is_still = order->function->kind != SHOT_CLIP;
    const struct footage_wish wish = {
        .camera = order->camera,
        .ts_us = {order->times_us[0], order->times_us[1]},
        .one_frame = is_still,
        .slack_us = is_still && by_track && !subjects->has_box ? SHOT_SLACK_US : 0,
        .objects = by_track || options->boxes == BOXES_ALL || options->blur,
        .by_track = by_track,
        .recording = options->recording,
        .started_at = options->started_at,
        .fps = options->fps};
    bool known = false;
    return studio_find_footage(studio, &wish, &known, error);
}

static enum status fill_order(struct studio *studio, const struct order *order,
                              struct db_vector *result, struct error *error)
{
    const struct shot_function *function = order->function;
    const struct picture_options *options = &order->options;
    if (check_times(order, error) || find_footage(studio, order, error))
        return error->status;
    struct shot shot = {
        .kind = function->kind,
        .camera = order->camera,
        .ts_us = order->times_us[0],
        .marks = {order->subjects, (enum boxes_drawn)options->boxes, function->kind == SHOT_CROP},
        .blur = options->blur,
        .max_width = (int)options->width,
        .margin = options->margin};
    if (options->zones)
        shot.marks.zones = zone_outlines_of(&studio->zones, studio->pictures->session->site,
                                            order->camera, &studio->room.monitor);
    char *ending = name_ending(order);
    if (!ending)
        return error_no_memory(error);
    struct picture_name name = {order->camera, order->times_us, function->time_count, ending};
    struct picture_file file;
    bool failed = picture_file_open(&file, options, &name, function->extension, error) ||
                  shot_take(&studio->room, &shot, &studio->footage, file.target, error) ||
                  picture_file_give(&file, result, order->row, error);
    picture_file_close(&file);
    free(ending);
    return failed ? error->status : STATUS_OK;
}

static int in_order_of_recording(const void *a, const void *b)
{
    const struct order *x = a;
    const struct order *y = b;
    int order = strcmp(x->camera, y->camera);
    if (order == 0)
        order = (x->times_us[0] > y->times_us[0]) - (x->times_us[0] < y->times_us[0]);
    return order ? order : (x->row > y->row) - (x->row < y->row);
}

static enum status fill_orders(const struct db_outside_call *call, struct order *orders,
                               struct error *error)
{
    struct studio *studio = NULL;
    if (studio_enter(call, &studio, error))
        return error->status;
    qsort(orders, call->rows, sizeof *orders, in_order_of_recording);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < call->rows; i++) {
        if (orders[i].is_null)
            db_vector_set_null(call->result, orders[i].row);
        else
            status = fill_order(studio, &orders[i], call->result, error);
    }
    studio_leave(studio);
    return status;
}

static enum status on_call(const struct db_outside_function *function,
                           const struct db_outside_call *call, struct error *error)
{
    struct order *orders = calloc(call->rows + 1, sizeof *orders);
    if (!orders)
        return error_no_memory(error);
    enum status status = STATUS_OK;
    for (size_t row = 0; !status && row < call->rows; row++) {
        orders[row] = (struct order){.function = function->variant, .row = row};
        status = read_order(call, &orders[row], error);
    }
    if (!status)
        status = fill_orders(call, orders, error);
    for (size_t row = 0; row < call->rows; row++) {
        free(orders[row].camera);
        options_free(picture_option_defs, &orders[row].options);
    }
    free(orders);
    return status;
}

static enum status add_functions(struct pictures *pictures, const struct shot_function *function,
                                 struct error *error)
{
    static const struct db_field box[] = {{.name = "x", .type = DB_DOUBLE},
                                          {.name = "y", .type = DB_DOUBLE},
                                          {.name = "w", .type = DB_DOUBLE},
                                          {.name = "h", .type = DB_DOUBLE},
                                          {0}};
    static const struct db_field text[] = {{.name = "text", .type = DB_TEXT}, {0}};
    struct db_outside_function whole = {.parameters = {{.name = "camera", .type = DB_TEXT}},
                                        .result = {.name = "picture", .type = DB_BLOB},
                                        .variant = function,
                                        .call = on_call};
    struct db_field *next = whole.parameters + 1;
    for (size_t i = 0; i < function->time_count; i++)
        *next++ = (struct db_field){.name = "ts", .type = DB_TIMESTAMP};
    struct db_outside_function plain[MAX_SUBJECTS + 1] = {whole};
    for (size_t i = 1; i <= MAX_SUBJECTS; i++) {
        *next++ = (struct db_field){.name = "track_id", .type = DB_BIGINT};
        plain[i] = whole;
    }
    *next++ = (struct db_field){"box", DB_STRUCT, box};
    *next = (struct db_field){"options", DB_LIST, text};
    struct db *db = pictures->session->db;
    if (db_add_outside_functions(db, function->name, plain + function->least_ids,
                                 COUNT_OF(plain) - function->least_ids, error) ||
        db_add_outside_functions(db, function->blob_name, &whole, 1, error))
        return error->status;
    whole.result.type = DB_TEXT;
    return db_add_outside_functions(db, function->file_name, &whole, 1, error);
}

enum status shot_functions_register(struct pictures *pictures, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(shot_functions); i++)
        status = add_functions(pictures, &shot_functions[i], error);
    return status;
}
