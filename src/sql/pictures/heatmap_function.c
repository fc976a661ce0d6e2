/* The function behind sql/heatmap.sql, which has counted a camera's rows by cell. */
#include "base/array.h"
#include "base/files.h"
#include "sql/pictures/picture_options.h"
#include "sql/pictures/studio.h"
#include "sql/statement.h"
#include "vision/render/heat_map.h"

#include <stdlib.h>

enum argument {
    ARGUMENT_CAMERA,
    ARGUMENT_WINDOW_START,
    ARGUMENT_START,
    ARGUMENT_END,
    ARGUMENT_CELLS,
    ARGUMENT_WIDTH,
    ARGUMENT_HEIGHT,
    ARGUMENT_SIZE, /* of the objects, on average */
    ARGUMENT_OPTIONS,
};

enum result_field {
    RESULT_PATH,
    RESULT_IMAGE,
    RESULT_PEAK,
    RESULT_UNIT,
};

struct drawing {
    struct studio *studio;
    const struct db_outside_call *call;
    size_t row;
    char *camera, *caption;
    struct picture_options options;
    bool has_times;
    struct scan_bounds ts_us;
    struct heat_cell *cells;
    size_t cell_count;
    struct backdrop backdrop;
};

static double number_at(struct db_vector *vector, size_t row)
{
    return db_vector_is_null(vector, row) ? 0 : db_vector_double(vector, row);
}

static bool read_time(const struct drawing *job, enum argument argument, int64_t *ts_us)
{
    struct db_vector *vector = job->call->arguments[argument];
    bool given = !db_vector_is_null(vector, job->row);
    *ts_us = given ? db_vector_int64(vector, job->row) : 0;
    return given && *ts_us >= -WISH_MAX_US && *ts_us <= WISH_MAX_US;
}

static enum status read_cells(struct drawing *job, struct error *error)
{
    struct db_vector *list = job->call->arguments[ARGUMENT_CELLS];
    struct db_span span =
        db_vector_is_null(list, job->row) ? (struct db_span){0} : db_vector_span(list, job->row);
    job->cells = calloc(span.count + 1, sizeof *job->cells);
    if (!job->cells)
        return error_no_memory(error);
    struct db_vector *items = db_vector_items(list);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        double values[3];
        for (size_t k = 0; k < COUNT_OF(values); k++) /* which makes NaN the lower bound */
            values[k] = fmin(fmax(number_at(db_vector_field(items, k), i), k < 2 ? -1 : 0), 1e15);
        job->cells[job->cell_count++] =
            (struct heat_cell){(int64_t)values[0], (int64_t)values[1], values[2]};
    }
    return STATUS_OK;
}

static enum status read_arguments(struct drawing *job, struct error *error)
{
    job->camera = picture_text_at(job->call->arguments[ARGUMENT_CAMERA], job->row);
    job->has_times = read_time(job, ARGUMENT_START, &job->ts_us.min) &&
                     read_time(job, ARGUMENT_END, &job->ts_us.max) &&
                     job->ts_us.min <= job->ts_us.max;
    if (!job->camera)
        return error_no_memory(error);
    const int to_minutes = 16;
    job->caption = job->has_times ? path_format("%s   %.*s, %.0f s", job->camera, to_minutes,
                                                footage_time_text(job->ts_us.min).text,
                                                to_seconds(job->ts_us.max - job->ts_us.min))
                                  : strdup(job->camera);
    if (!job->caption)
        return error_no_memory(error);
    job->options.zones = true;
    if (picture_options_read(job->call->arguments[ARGUMENT_OPTIONS], job->row, &job->options,
                             error))
        return error->status;
    return read_cells(job, error);
}

/* A recording that is named is only a picture of the scene, so all of it serves, whatever its
 * times. */
static enum status span_recording(struct footage_wish *wish, struct scan_bounds *ts_us,
                                  struct error *error)
{
    struct video_inputs inputs = {0};
    const struct video_input *recording = NULL;
    struct video_info info = {0};
    bool failed = wish_find_recording(wish, &inputs, &recording, error) ||
                  video_probe(recording, wish->fps, &info, error);
    video_inputs_free(&inputs);
    wish->started_at = (struct optional_time){true, 0};
    *ts_us = (struct scan_bounds){0, info.still ? 0 : info.duration_us};
    return failed ? error->status : STATUS_OK;
}

/* A time at which nothing was recorded is passed over. With no picture at all, the map is plain. */
static enum status gather_backdrop(struct drawing *job, struct error *error)
{
    struct studio *studio = job->studio;
    const char *recording = job->options.recording;
    struct footage_wish wish = {
        .camera = job->camera, .one_frame = true, .recording = recording, .fps = job->options.fps};
    struct scan_bounds span = job->ts_us;
    if (recording && span_recording(&wish, &span, error))
        return error->status;
    bool known = recording || job->has_times;
    enum status status = STATUS_OK;
    for (int i = 0; known && i < (span.max > span.min ? BACKDROP_FRAMES : 1); i++) {
        wish.ts_us.min = wish.ts_us.max = span.min + (span.max - span.min) / BACKDROP_FRAMES * i;
        status = studio_find_footage(studio, &wish, &known, error);
        if (status && (recording || (status != STATUS_INVALID && status != STATUS_IO)))
            return status;
        if (!status &&
            backdrop_add(&job->backdrop, &studio->room, &studio->footage, job->options.blur, error))
            return error->status;
    }
    if (known && status && job->backdrop.count == 0)
        monitor_warn(&studio->room.monitor, WARNING_NOTICE,
                     "the heat map has no picture of the scene: %s", error->message);
    return STATUS_OK;
}

static enum status give_result(const struct drawing *job, const struct heat_map *map, double peak,
                               struct error *error)
{
    struct studio *studio = job->studio;
    int64_t window_us = 0;
    struct picture_name name = {job->camera, &window_us,
                                read_time(job, ARGUMENT_WINDOW_START, &window_us),
                                job->options.blur ? "_heat_blurred" : "_heat"};
    struct db_vector *result = job->call->result;
    bool to_file = job->options.path || job->options.folder;
    db_vector_set_null(db_vector_field(result, to_file ? RESULT_IMAGE : RESULT_PATH), job->row);
    db_vector_set_double(db_vector_field(result, RESULT_PEAK), job->row, peak);
    db_vector_set_text(db_vector_field(result, RESULT_UNIT), job->row,
                       map->fps > 0 ? "seconds" : "rows");
    struct picture_file file;
    bool failed =
        picture_file_open(&file, &job->options, &name, "png", error) ||
        darkroom_print(&studio->footage, &studio->room.canvas, file.target, error) ||
        picture_file_give(&file, db_vector_field(result, to_file ? RESULT_PATH : RESULT_IMAGE),
                          job->row, error);
    picture_file_close(&file);
    return failed ? error->status : STATUS_OK;
}

/* A view may well draw over its last map, but a query would lose all but one. */
static enum status claim_path(const struct drawing *job, struct error *error)
{
    const char *path = job->options.path;
    struct text_list *written = &job->studio->heat_paths;
    if (!path || job->studio->live)
        return STATUS_OK;
    if (job->call->rows == 1 && !text_list_contains(written, path))
        return text_list_add(written, path) ? STATUS_OK : error_no_memory(error);
    error_format(error, STATUS_INVALID,
                 "'%s' can hold one heat map, and these rows are of several cameras or windows",
                 path);
    error_hint(error, "Give folder := 'name' in place of the path.");
    return STATUS_INVALID;
}

static enum status draw(struct drawing *job, struct error *error)
{
    if (read_arguments(job, error) || claim_path(job, error) || gather_backdrop(job, error))
        return error->status;
    struct studio *studio = job->studio;
    struct db_vector *const *arguments = job->call->arguments;
    const struct picture_options *options = &job->options;
    double usual_radius =
        fmin(fmax(round(number_at(arguments[ARGUMENT_SIZE], job->row) / 6), 4), 50);
    struct heat_map map = {.cells = job->cells,
                           .cell_count = job->cell_count,
                           .width = number_at(arguments[ARGUMENT_WIDTH], job->row),
                           .height = number_at(arguments[ARGUMENT_HEIGHT], job->row),
                           .radius = options->radius > 0 ? options->radius : usual_radius,
                           .fps = options->fps > 0 ? options->fps : job->backdrop.fps,
                           .backdrop = &job->backdrop,
                           .caption = job->caption};
    if (options->zones)
        map.zones = zone_outlines_of(&studio->zones, studio->pictures->session->site, job->camera,
                                     &studio->room.monitor);
    struct heat_summary summary;
    if (heat_map_draw(&studio->room, &map, &summary, error))
        return error->status;
    if (summary.outside > 0)
        monitor_warn(
            &studio->room.monitor, WARNING_NOTICE,
            "the heat map of camera '%s' leaves out %.0f rows that stand outside its picture",
            job->camera, summary.outside);
    return give_result(job, &map, summary.peak, error);
}

static enum status on_call(const struct db_outside_function *function,
                           const struct db_outside_call *call, struct error *error)
{
    (void)function;
    struct studio *studio = NULL;
    if (studio_enter(call, &studio, error))
        return error->status;
    enum status status = STATUS_OK;
    for (size_t row = 0; !status && row < call->rows; row++) {
        struct drawing job = {.studio = studio, .call = call, .row = row};
        status = draw(&job, error);
        backdrop_free(&job.backdrop);
        options_free(picture_option_defs, &job.options);
        free(job.cells);
        free(job.caption);
        free(job.camera);
    }
    studio_leave(studio);
    return status;
}

enum status heatmap_function_register(struct pictures *pictures, struct error *error)
{
    static const struct db_field cell[] = {{.name = "x", .type = DB_DOUBLE},
                                           {.name = "y", .type = DB_DOUBLE},
                                           {.name = "n", .type = DB_DOUBLE},
                                           {0}};
    static const struct db_field text[] = {{.name = "text", .type = DB_TEXT}, {0}};
    static const struct db_field result[] = {[RESULT_PATH] = {.name = "path", .type = DB_TEXT},
                                             [RESULT_IMAGE] = {.name = "image", .type = DB_BLOB},
                                             [RESULT_PEAK] = {.name = "peak", .type = DB_DOUBLE},
                                             [RESULT_UNIT] = {.name = "unit", .type = DB_TEXT},
                                             {0}};
    const struct db_outside_function function = {
        .parameters = {[ARGUMENT_CAMERA] = {.name = "camera", .type = DB_TEXT},
                       [ARGUMENT_WINDOW_START] = {.name = "window_start", .type = DB_TIMESTAMP},
                       [ARGUMENT_START] = {.name = "start_ts", .type = DB_TIMESTAMP},
                       [ARGUMENT_END] = {.name = "end_ts", .type = DB_TIMESTAMP},
                       [ARGUMENT_CELLS] = {"cells", DB_STRUCT_LIST, cell},
                       [ARGUMENT_WIDTH] = {.name = "width", .type = DB_DOUBLE},
                       [ARGUMENT_HEIGHT] = {.name = "height", .type = DB_DOUBLE},
                       [ARGUMENT_SIZE] = {.name = "size", .type = DB_DOUBLE},
                       [ARGUMENT_OPTIONS] = {"options", DB_LIST, text}},
        .result = {"map", DB_STRUCT, result},
        .call = on_call};
    return db_add_outside_functions(pictures->session->db, "sightline_heatmap", &function, 1,
                                    error);
}
