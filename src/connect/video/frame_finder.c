#include "connect/video/frame_finder.h"

#include "base/array.h"
#include "sql/video_rows.h"

#include <stdlib.h>

enum {
    MAX_FOUND_CAMERAS = 100000,
};

struct found_row {
    int64_t ts_us, frame;
    size_t camera;
    double seconds;
    struct logged_object object;
};

static enum status find_camera(struct frame_finder *finder, struct db_text name, size_t *number,
                               struct error *error)
{
    json_t *known = json_object_getn(finder->numbers, name.bytes, name.length);
    *number = known ? (size_t)json_integer_value(known) : finder->log_count;
    if (known)
        return STATUS_OK;
    if (finder->log_count == MAX_FOUND_CAMERAS)
        return error_set(error, STATUS_LIMIT, "the detections are of more than %d cameras",
                         MAX_FOUND_CAMERAS);
    char *camera = strndup(name.bytes, name.length);
    if (!camera || !ARRAY_RESERVE(finder->logs, finder->log_capacity, finder->log_count + 1) ||
        json_object_set_new(finder->numbers, camera, json_integer((json_int_t)*number))) {
        free(camera);
        return error_no_memory(error);
    }
    finder->logs[finder->log_count++] = (struct frame_log){.camera = camera};
    return STATUS_OK;
}

enum status frame_finder_open(struct frame_finder *finder, struct ledger *ledger, json_t *saved,
                              struct error *error)
{
    *finder = (struct frame_finder){.numbers = json_object()};
    if (!finder->numbers)
        return error_no_memory(error);
    const char *name = NULL;
    json_t *log = NULL;
    json_object_foreach(saved, name, log)
    {
        size_t number = 0;
        if (find_camera(finder, (struct db_text){name, strlen(name)}, &number, error))
            return error->status;
        if (!frame_log_load(&finder->logs[number], ledger, log))
            return ledger_bad_position(error);
    }
    return STATUS_OK;
}

void frame_finder_close(struct frame_finder *finder)
{
    for (size_t i = 0; i < finder->log_count; i++) {
        free((char *)finder->logs[i].camera);
        frame_log_free(&finder->logs[i]);
    }
    json_decref(finder->numbers);
    free(finder->logs);
    free(finder->rows);
    free(finder->objects);
}

static bool same_text(struct db_text a, struct db_text b)
{
    return a.bytes && a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static enum status read_batch(struct frame_finder *finder, struct ledger *ledger,
                              const struct db_batch *batch, struct found_row *rows,
                              struct error *error)
{
    struct db_vector *columns[COLUMN_LABEL + 1];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        columns[i] = db_batch_column(batch, i);
    const int64_t *times = db_vector_data(columns[COLUMN_TS]);
    const int64_t *frames = db_vector_data(columns[COLUMN_FRAME]);
    const int64_t *ids = db_vector_data(columns[COLUMN_TRACK_ID]);
    const double *seconds = db_vector_data(columns[COLUMN_SECONDS]);
    struct db_text last_name = {0};
    size_t camera = 0;
    for (size_t i = 0, size = db_batch_size(batch); i < size; i++) {
        struct db_text name = db_vector_text(columns[COLUMN_CAMERA], i);
        if (!same_text(last_name, name) && find_camera(finder, name, &camera, error))
            return error->status;
        last_name = name;
        bool has_id = !db_vector_is_null(columns[COLUMN_TRACK_ID], i);
        struct db_text label = db_vector_is_null(columns[COLUMN_LABEL], i)
                                   ? (struct db_text){0}
                                   : db_vector_text(columns[COLUMN_LABEL], i);
        rows[i] = (struct found_row){
            times[i],
            frames[i],
            camera,
            db_vector_is_null(columns[COLUMN_SECONDS], i) ? NAN : seconds[i],
            {has_id ? ids[i] : 0, has_id, ledger_label(ledger, label.bytes, label.length)}};
    }
    return STATUS_OK;
}

static int compare_frames(const void *a, const void *b)
{
    const struct found_row *x = a;
    const struct found_row *y = b;
    if (x->ts_us != y->ts_us)
        return x->ts_us < y->ts_us ? -1 : 1;
    if (x->camera != y->camera)
        return x->camera < y->camera ? -1 : 1;
    return (x->frame > y->frame) - (x->frame < y->frame);
}

/* `rows` all have one time. */
static bool log_frames(struct frame_finder *finder, struct ledger *ledger, struct found_row *rows,
                       size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_frames(&rows[i - 1], &rows[i]) > 0) {
            qsort(rows, count, sizeof *rows, compare_frames);
            break;
        }
    if (!ARRAY_RESERVE(finder->objects, finder->object_capacity, count))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct logged_frame frame = {.number = rows[first].frame,
                                     .ts_us = rows[first].ts_us,
                                     .seconds = NAN,
                                     .file_seconds = NAN,
                                     .objects = finder->objects};
        for (; end < count && compare_frames(&rows[first], &rows[end]) == 0; end++) {
            frame.objects[frame.object_count++] = rows[end].object;
            frame.seconds = fmin(frame.seconds, rows[end].seconds);
        }
        frame_log_add(&finder->logs[rows[first].camera], ledger, &frame);
    }
    return true;
}

enum status frame_finder_add(struct frame_finder *finder, struct ledger *ledger, bool last,
                             struct error *error)
{
    const struct db_rows *given = &ledger->arrival.rows;
    if (!ARRAY_RESERVE(finder->rows, finder->row_capacity, given->count))
        return error_no_memory(error);
    struct found_row *rows = finder->rows;
    for (size_t i = 0, at = 0; i < given->batch_count; at += db_batch_size(given->batches[i++]))
        if (read_batch(finder, ledger, given->batches[i], rows + at, error))
            return error->status;
    for (size_t first = 0, end = 0; first < given->count; first = end) {
        if (rows[first].ts_us <= ledger->facts.greatest_us)
            return error_set(error, STATUS_IO, "the detections changed while they were read");
        while (end < given->count && rows[end].ts_us == rows[first].ts_us)
            end++;
        if (!log_frames(finder, ledger, rows + first, end - first))
            return error_no_memory(error);
    }
    ledger->facts.open_from_us = TICK_END;
    for (size_t i = 0; i < finder->log_count; i++) {
        if (last)
            frame_log_pause(&finder->logs[i], ledger, ledger->facts.greatest_us);
        ledger->facts.open_from_us =
            frame_log_open_from(&finder->logs[i], ledger->facts.open_from_us);
    }
    return STATUS_OK;
}

json_t *frame_finder_save(const struct frame_finder *finder)
{
    json_t *saved = json_object();
    for (size_t i = 0; i < finder->log_count; i++)
        if (json_object_set_new(saved, finder->logs[i].camera, frame_log_save(&finder->logs[i]))) {
            json_decref(saved);
            return NULL;
        }
    return saved;
}
