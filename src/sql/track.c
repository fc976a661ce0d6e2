#include "sql/track.h"

#include "base/array.h"
#include "base/clock.h"
#include "sql/expansion.h"
#include "sql/session.h"
#include "sql/video_rows.h"
#include "vision/track/track_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FRAME = INT32_MAX,
    MAX_COORDINATE = 1000000000,
};

struct track_settings {
    double fps;
    struct optional_time started_at;
};

static const struct option_def track_options[] = {
    {.name = "fps",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct track_settings, fps),
     .min = 0.001,
     .max = 100000},
    {.name = "started_at",
     .type = OPTION_TIMESTAMP,
     .offset = offsetof(struct track_settings, started_at)},
    {0},
};

/* Each camera's rows go to sightline_track as one list. The empty half of the union supplies the
 * optional columns. Every column is qualified, or an outer query or a macro could capture it. */
const struct expansion track_expansion = {
    .name = "track",
    .usage = "track needs the columns frame, box (a struct of x, y, w, h) and confidence",
    .takes_relation = true,
    .options = track_options,
    .sql = "SELECT unnest(sightline_track(track_cameras.camera, track_cameras.detections,"
           " CAST((@1) AS VARCHAR), CAST((@2) AS VARCHAR)), max_depth := 2)"
           " FROM (SELECT track_input.camera::VARCHAR AS camera,"
           " list({frame: track_input.frame::DOUBLE,"
           " x: track_input.box.x::DOUBLE, y: track_input.box.y::DOUBLE,"
           " w: track_input.box.w::DOUBLE, h: track_input.box.h::DOUBLE,"
           " confidence: track_input.confidence::DOUBLE,"
           " label: lower(track_input.label::VARCHAR)}) AS detections"
           " FROM (FROM @0 UNION ALL BY NAME SELECT NULL AS camera, NULL AS label WHERE false)"
           " track_input GROUP BY 1 ORDER BY 1) track_cameras",
};

enum input_field {
    INPUT_FRAME,
    INPUT_X,
    INPUT_Y,
    INPUT_W,
    INPUT_H,
    INPUT_CONFIDENCE,
    INPUT_LABEL,
};

static const struct db_field input_fields[] = {
    {.name = "frame", .type = DB_DOUBLE}, {.name = "x", .type = DB_DOUBLE},
    {.name = "y", .type = DB_DOUBLE},     {.name = "w", .type = DB_DOUBLE},
    {.name = "h", .type = DB_DOUBLE},     {.name = "confidence", .type = DB_DOUBLE},
    {.name = "label", .type = DB_TEXT},   {0},
};

/* The options follow, in the order of their table. */
enum parameter {
    PARAMETER_CAMERA,
    PARAMETER_DETECTIONS,
    PARAMETER_OPTIONS,
};

static const struct db_field parameters[] = {
    {.name = "camera", .type = DB_TEXT},
    {.name = "detections", .type = DB_STRUCT_LIST, .fields = input_fields},
    {.name = "fps", .type = DB_TEXT},
    {.name = "started_at", .type = DB_TEXT},
    {0},
};

static const struct input_rule {
    const char *name;
    double min, max;
    const char *wanted;
} input_rules[] = {
    [INPUT_FRAME] = {"frame", 0, MAX_FRAME, "a whole number from 0 to 2147483647"},
    [INPUT_X] = {"box.x", -MAX_COORDINATE, MAX_COORDINATE, "from -1e9 to 1e9"},
    [INPUT_Y] = {"box.y", -MAX_COORDINATE, MAX_COORDINATE, "from -1e9 to 1e9"},
    [INPUT_W] = {"box.w", 1e-9, MAX_COORDINATE, "above 0, and at most 1e9"},
    [INPUT_H] = {"box.h", 1e-9, MAX_COORDINATE, "above 0, and at most 1e9"},
    [INPUT_CONFIDENCE] = {"confidence", 0, 1, "from 0 to 1"},
};

/* One camera's run. */
struct tracking {
    struct track_settings settings;
    char *camera;
    struct detection_row *rows;
    struct text_list labels; /* in order of their bytes; a row without one has label 0, so n + 1 */
    struct db_vector *result;
};

struct labelled_row {
    struct db_text label;
    size_t row;
};

/* `*text` stays NULL for a NULL. */
static enum status copy_text(struct db_vector *vector, size_t row, char **text, struct error *error)
{
    if (db_vector_is_null(vector, row))
        return STATUS_OK;
    struct db_text value = db_vector_text(vector, row);
    *text = strndup(value.bytes, value.length);
    return *text ? STATUS_OK : error_no_memory(error);
}

static enum status read_settings(struct db_vector *const *arguments, size_t row,
                                 struct track_settings *settings, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && track_options[i].name; i++) {
        char *text = NULL;
        status = copy_text(arguments[PARAMETER_OPTIONS + i], row, &text, error);
        if (text)
            status = option_set(&track_options[i], text, settings, error);
        free(text);
    }
    return status;
}

static enum status refuse_value(const struct tracking *tracking, enum input_field field,
                                const double *values, bool is_null, struct error *error)
{
    char value[32] = "NULL";
    char frame[40] = "";
    if (!is_null)
        snprintf(value, sizeof value, "%.15g", values[field]);
    if (field != INPUT_FRAME)
        snprintf(frame, sizeof frame, " at frame %.0f", values[INPUT_FRAME]);
    error_format(error, STATUS_INVALID, "track: %s is %s%s%s%s, and must be %s",
                 input_rules[field].name, value, frame, tracking->camera ? " of camera " : "",
                 tracking->camera ? tracking->camera : "", input_rules[field].wanted);
    if (field == INPUT_CONFIDENCE && !is_null)
        error_hint(error, "scale other scores in a subquery, such as score / 100 AS confidence");
    return STATUS_INVALID;
}

static enum status read_row(const struct tracking *tracking, struct db_vector *items, size_t index,
                            struct detection_row *row, struct error *error)
{
    double values[INPUT_LABEL] = {0};
    for (enum input_field field = INPUT_FRAME; field < INPUT_LABEL; field++) {
        struct db_vector *vector = db_vector_field(items, field);
        if (db_vector_is_null(vector, index))
            return refuse_value(tracking, field, values, true, error);
        double value = values[field] = db_vector_double(vector, index);
        bool in_range = value >= input_rules[field].min && value <= input_rules[field].max;
        if (!in_range || (field == INPUT_FRAME && value != floor(value)))
            return refuse_value(tracking, field, values, false, error);
    }
    row->frame = (int64_t)values[INPUT_FRAME];
    row->detection = (struct detection){.box = {(float)values[INPUT_X], (float)values[INPUT_Y],
                                                (float)values[INPUT_W], (float)values[INPUT_H]},
                                        .confidence = (float)values[INPUT_CONFIDENCE]};
    return STATUS_OK;
}

static int compare_labels(const void *left, const void *right)
{
    struct db_text a = ((const struct labelled_row *)left)->label;
    struct db_text b = ((const struct labelled_row *)right)->label;
    int order = memcmp(a.bytes, b.bytes, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Numbered in sorted order, since the order of the rows varies with DuckDB's threads. */
static enum status number_labels(struct tracking *tracking, struct db_vector *labels,
                                 struct db_span span, struct error *error)
{
    struct labelled_row *sorted = calloc(span.count + 1, sizeof *sorted);
    if (!sorted)
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < span.count; i++)
        if (!db_vector_is_null(labels, span.first + i))
            sorted[count++] = (struct labelled_row){db_vector_text(labels, span.first + i), i};
    qsort(sorted, count, sizeof *sorted, compare_labels);
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        if (i == 0 || compare_labels(&sorted[i - 1], &sorted[i]) != 0) {
            char *label = strndup(sorted[i].label.bytes, sorted[i].label.length);
            fits = label && text_list_add(&tracking->labels, label);
            free(label);
        }
        tracking->rows[sorted[i].row].detection.label = (int32_t)tracking->labels.count;
    }
    free(sorted);
    return fits ? STATUS_OK : error_no_memory(error);
}

static enum status read_rows(struct tracking *tracking, struct db_vector *items,
                             struct db_span span, struct error *error)
{
    tracking->rows = calloc(span.count + 1, sizeof *tracking->rows);
    if (!tracking->rows)
        return error_no_memory(error);
    for (size_t i = 0; i < span.count; i++) {
        enum status status = read_row(tracking, items, span.first + i, &tracking->rows[i], error);
        if (status)
            return status;
    }
    return number_labels(tracking, db_vector_field(items, INPUT_LABEL), span, error);
}

/* The six digits that a float keeps. Boxes may be in any unit, so decimal places would not do. */
static double without_float_noise(float value)
{
    if (fabsf(value) < 1e-12F || fabsf(value) >= 1e5F)
        return round((double)value);
    double scale = pow(10, 5 - floor(log10(fabs((double)value))));
    return round((double)value * scale) / scale;
}

static enum status write_frame(void *context, int64_t frame, const struct tracked_object *objects,
                               size_t count, struct error *error)
{
    const struct tracking *tracking = context;
    size_t first = db_vector_item_count(tracking->result);
    if (!db_vector_set_item_count(tracking->result, first + count))
        return error_no_memory(error);
    struct db_vector *vectors[DB_MAX_FIELDS];
    for (size_t i = 0; i < object_shape.count; i++)
        vectors[i] = db_vector_field(db_vector_items(tracking->result), i);
    struct video_row row = {.camera = tracking->camera};
    int64_t time_us = llround((double)(frame - 1) * (double)SECOND_US / tracking->settings.fps);
    row.numbers[COLUMN_FRAME] = frame;
    row.numbers[COLUMN_SECONDS] = time_us;
    row.numbers[COLUMN_TS] = tracking->settings.started_at.time_us + time_us;
    for (size_t i = 0; i < count; i++) {
        const struct tracked_object *object = &objects[i];
        const float box[] = {object->box.x, object->box.y, object->box.w, object->box.h};
        for (size_t side = 0; side < COUNT_OF(box); side++)
            row.box[side] = without_float_noise(box[side]);
        row.label = object->label ? tracking->labels.items[object->label - 1] : NULL;
        video_row_set_object(&row, object);
        video_row_write(&row, &object_shape, vectors, first + i);
    }
    return STATUS_OK;
}

static enum status track_camera(void *context, struct db_vector *const *arguments, size_t row,
                                struct db_vector *result, struct error *error)
{
    (void)context;
    struct session *session = db_caller();
    struct tracking tracking = {.settings.fps = 30, .result = result};
    struct db_vector *detections = arguments[PARAMETER_DETECTIONS];
    struct db_span input = {0};
    if (!db_vector_is_null(detections, row))
        input = db_vector_span(detections, row);
    size_t first = db_vector_item_count(result);
    enum status status = read_settings(arguments, row, &tracking.settings, error);
    if (!status)
        status = copy_text(arguments[PARAMETER_CAMERA], row, &tracking.camera, error);
    if (!status)
        status = read_rows(&tracking, db_vector_items(detections), input, error);
    if (!status)
        status = track_rows(tracking.rows, input.count, tracking.settings.fps, &session->monitor,
                            write_frame, &tracking, error);
    db_vector_set_span(result, row, (struct db_span){first, db_vector_item_count(result) - first});
    text_list_free(&tracking.labels);
    free(tracking.rows);
    free(tracking.camera);
    return status;
}

enum status track_register(struct db *db, struct error *error)
{
    const struct db_scalar_function function = {
        .name = "sightline_track",
        .parameters = parameters,
        .result = {.type = DB_STRUCT_LIST, .fields = object_shape.fields},
        .call = track_camera,
    };
    return db_add_scalar_function(db, &function, error);
}
