#include "connect/video/frame_log.h"

#include "base/array.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* Queries read the rows of open spans themselves, so spans must close soon. */
#define SPAN_MAX_US (10 * SECOND_US)

static int compare_labels(const void *a, const void *b)
{
    const char *x = *(const char *const *)a;
    const char *y = *(const char *const *)b;
    if (x == y)
        return 0;
    return x && y ? strcmp(x, y) : (x != NULL) - (y != NULL);
}

static int compare_objects(const void *a, const void *b)
{
    const struct logged_object *x = a;
    const struct logged_object *y = b;
    if (x->track_id != y->track_id)
        return x->track_id < y->track_id ? -1 : 1;
    if (x->has_id != y->has_id)
        return x->has_id - y->has_id;
    return compare_labels((const void *)&x->label, (const void *)&y->label);
}

static void sort_objects(struct logged_object *objects, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_objects(&objects[i - 1], &objects[i]) > 0) {
            qsort(objects, count, sizeof *objects, compare_objects);
            return;
        }
}

static void note_order(struct index_facts *facts, int64_t *greatest_us, int64_t time_us)
{
    int64_t behind_us = 0;
    if (time_us >= *greatest_us)
        *greatest_us = time_us;
    else if (__builtin_sub_overflow(*greatest_us, time_us, &behind_us))
        behind_us = INT64_MAX;
    if (behind_us > facts->disorder_us)
        facts->disorder_us = behind_us;
}

static bool write_offsets(const struct frame_log *log, struct ledger_row row)
{
    struct text offsets = {0};
    for (size_t i = 0; i < log->frame_count; i++)
        text_add(&offsets, "%c%" PRId64, i ? ',' : '[', log->times_us[i] - log->times_us[0]);
    text_add(&offsets, "]");
    bool written = !offsets.failed;
    row_set_text(row, INDEX_OFFSETS, offsets.bytes);
    text_free(&offsets);
    return written;
}

static bool write_labels(const struct frame_log *log, struct ledger_row row)
{
    json_t *labels = json_array();
    bool listed = true;
    for (size_t i = 0; listed && i < log->label_count; i++)
        listed = json_array_append_new(labels, json_pack("s?", log->labels[i])) == 0;
    char *text = listed ? json_dumps(labels, JSON_COMPACT) : NULL;
    bool written = text != NULL;
    row_set_text(row, INDEX_LABELS, text);
    free(text);
    json_decref(labels);
    return written;
}

static bool stays(const struct logged_object *object, const struct logged_frame *next)
{
    return next && next->object_count > 0 &&
           bsearch(object, next->objects, next->object_count, sizeof *object, compare_objects);
}

static bool write_leaving(const struct frame_log *log, const struct logged_frame *next,
                          struct ledger_row row)
{
    size_t count = 0;
    for (size_t i = 0; i < log->object_count; i++)
        count += !stays(&log->objects[i], next);
    size_t at = 0;
    struct db_vector *items = row_add_list(row, INDEX_LEAVING, count, &at);
    for (size_t i = 0; items && i < log->object_count; i++) {
        const struct logged_object *object = &log->objects[i];
        if (stays(object, next))
            continue;
        db_vector_set_int64(db_vector_field(items, 0), at, object->track_id);
        if (!object->has_id)
            db_vector_set_null(db_vector_field(items, 0), at);
        db_vector_set_text(db_vector_field(items, 1), at++, object->label);
    }
    return items != NULL;
}

/* `next` is the frame that follows within MAX_STEP_US, or NULL. */
static void close_span(struct frame_log *log, struct ledger *ledger,
                       const struct logged_frame *next, int64_t now_us)
{
    struct ledger_row row;
    if (log->object_count > 0 && ledger_add_summary(ledger, COMPANION_INDEX, &row)) {
        now_us = now_us > log->last_us ? now_us : log->last_us;
        now_us = now_us > ledger->watermark_us ? now_us : ledger->watermark_us;
        note_order(&ledger->facts, &ledger->facts.greatest_index_us, now_us);
        row_set_text(row, INDEX_CAMERA, log->camera);
        row_set_int64(row, INDEX_START_TS, log->times_us[0]);
        row_set_int64(row, INDEX_END_TS, log->last_us);
        row_set_int64(row, INDEX_FIRST_FRAME, log->last_number - (int64_t)(log->frame_count - 1));
        row_set_int64(row, INDEX_OBJECTS, (int64_t)log->object_count);
        row_set_int64(row, INDEX_TS, now_us);
        ledger->failed |=
            !write_offsets(log, row) || !write_labels(log, row) || !write_leaving(log, next, row);
    }
    log->object_count = log->label_count = log->frame_count = 0;
}

static bool list_labels(struct frame_log *log)
{
    if (!ARRAY_RESERVE(log->labels, log->label_capacity, log->object_count))
        return false;
    for (size_t i = 0; i < log->object_count; i++)
        log->labels[i] = log->objects[i].label;
    if (log->object_count > 1)
        qsort((void *)log->labels, log->object_count, sizeof *log->labels, compare_labels);
    for (size_t i = 0; i < log->object_count; i++)
        if (i == 0 || log->labels[i] != log->labels[log->label_count - 1])
            log->labels[log->label_count++] = log->labels[i];
    return true;
}

static bool open_span(struct frame_log *log, const struct logged_frame *frame)
{
    if (!ARRAY_RESERVE(log->objects, log->object_capacity, frame->object_count))
        return false;
    for (; log->object_count < frame->object_count; log->object_count++)
        log->objects[log->object_count] = frame->objects[log->object_count];
    return list_labels(log);
}

static bool follows_soon(const struct frame_log *log, const struct logged_frame *frame)
{
    int64_t step_us = 0;
    return !__builtin_sub_overflow(frame->ts_us, log->last_us, &step_us) && step_us >= 0 &&
           step_us <= MAX_STEP_US;
}

static bool continues_span(const struct frame_log *log, const struct logged_frame *frame)
{
    if (log->object_count == 0 || frame->object_count != log->object_count ||
        log->frame_count == SPAN_MAX_FRAMES || !follows_soon(log, frame) ||
        frame->ts_us - log->times_us[0] > SPAN_MAX_US || frame->number <= log->last_number ||
        frame->number - 1 != log->last_number)
        return false;
    for (size_t i = 0; i < log->object_count; i++)
        if (compare_objects(&log->objects[i], &frame->objects[i]) != 0)
            return false;
    return true;
}

static void set_size(struct ledger_row row, size_t column, int pixels)
{
    row_set_int64(row, column, pixels);
    if (pixels == 0)
        db_vector_set_null(db_batch_column(row.batch, column), row.index);
}

static bool write_frame(const struct frame_log *log, const struct logged_frame *frame,
                        struct ledger_row row)
{
    row_set_text(row, FRAMES_CAMERA, log->camera);
    row_set_int64(row, FRAMES_FRAME, frame->number);
    row_set_int64(row, FRAMES_TS, frame->ts_us);
    row_set_double(row, FRAMES_SECONDS, frame->seconds);
    row_set_int64(row, FRAMES_OBJECTS, (int64_t)frame->object_count);
    set_size(row, FRAMES_WIDTH, frame->width);
    set_size(row, FRAMES_HEIGHT, frame->height);
    row_set_text(row, FRAMES_FILE, frame->file);
    row_set_double(row, FRAMES_FILE_SECONDS, frame->file_seconds);
    size_t first = log->label_count > 0 && !log->labels[0];
    size_t at = 0;
    struct db_vector *items = row_add_list(row, FRAMES_LABELS, log->label_count - first, &at);
    for (size_t i = first; items && i < log->label_count; i++)
        db_vector_set_text(items, at++, log->labels[i]);
    return items != NULL;
}

void frame_log_add(struct frame_log *log, struct ledger *ledger, const struct logged_frame *frame)
{
    struct index_facts *facts = &ledger->facts;
    facts->cameras += !log->started;
    facts->frames_repeat |= log->started && frame->number <= log->last_number;
    facts->times_repeat |= log->started && frame->ts_us <= log->last_us;
    note_order(facts, &facts->greatest_us, frame->ts_us);

    sort_objects(frame->objects, frame->object_count);
    if (!continues_span(log, frame)) {
        close_span(log, ledger, follows_soon(log, frame) ? frame : NULL, frame->ts_us);
        ledger->failed |= !open_span(log, frame);
    }
    log->started = true;
    log->last_number = frame->number;
    log->times_us[log->frame_count++] = log->last_us = frame->ts_us;

    struct ledger_row row;
    if (ledger_add_summary(ledger, COMPANION_FRAMES, &row) && !write_frame(log, frame, row))
        ledger->failed = true;
}

void frame_log_pause(struct frame_log *log, struct ledger *ledger, int64_t now_us)
{
    close_span(log, ledger, NULL, now_us);
}

int64_t frame_log_open_from(const struct frame_log *log, int64_t time_us)
{
    return log->object_count > 0 && log->times_us[0] < time_us ? log->times_us[0] : time_us;
}

json_t *frame_log_save(const struct frame_log *log)
{
    json_t *objects = json_array();
    json_t *times = json_array();
    int failed = 0;
    for (size_t i = 0; i < log->object_count; i++) {
        const struct logged_object *object = &log->objects[i];
        failed |= json_array_append_new(
            objects, json_pack("[I b s?]", object->track_id, object->has_id, object->label));
    }
    for (size_t i = 0; i < log->frame_count; i++)
        failed |= json_array_append_new(times, json_integer(log->last_us - log->times_us[i]));
    json_t *saved =
        json_pack("{sb sI sI so so}", "started", log->started, "frame", log->last_number, "ts",
                  log->last_us, "objects", objects, "ages", times);
    if (!failed)
        return saved;
    json_decref(saved);
    return NULL;
}

bool frame_log_load(struct frame_log *log, struct ledger *ledger, json_t *saved)
{
    json_t *objects = NULL;
    json_t *times = NULL;
    int started = 0;
    if (json_unpack(saved, "{sb sI sI so so}", "started", &started, "frame", &log->last_number,
                    "ts", &log->last_us, "objects", &objects, "ages", &times) != 0 ||
        json_array_size(times) > SPAN_MAX_FRAMES ||
        !ARRAY_RESERVE(log->objects, log->object_capacity, json_array_size(objects)))
        return false;
    log->started = started;
    for (; log->frame_count < json_array_size(times); log->frame_count++)
        log->times_us[log->frame_count] =
            log->last_us - json_integer_value(json_array_get(times, log->frame_count));
    for (; log->object_count < json_array_size(objects); log->object_count++) {
        json_t *object = json_array_get(objects, log->object_count);
        json_t *label = json_array_get(object, 2);
        log->objects[log->object_count] = (struct logged_object){
            json_integer_value(json_array_get(object, 0)), json_is_true(json_array_get(object, 1)),
            ledger_label(ledger, json_string_value(label), json_string_length(label))};
    }
    return list_labels(log);
}

void frame_log_free(struct frame_log *log)
{
    free(log->objects);
    free((void *)log->labels);
}
