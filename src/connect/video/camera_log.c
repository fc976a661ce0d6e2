#include "connect/video/camera_log.h"

#include "base/array.h"
#include "sql/video_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void write_detection(const struct camera_log *log, struct ledger *ledger,
                            const struct video_row *values,
                            const struct attribute_value *attributes)
{
    struct ledger_row row;
    if (!ledger_add_detection(ledger, &row))
        return;
    struct db_vector *vectors[DB_MAX_FIELDS];
    for (size_t i = 0; i < object_shape.count; i++)
        vectors[i] = db_batch_column(row.batch, i);
    video_row_write(values, &object_shape, vectors, row.index);
    const struct kept_attributes *kept = ledger->attributes;
    size_t column = object_shape.count;
    for (size_t i = 0; attributes && i < kept->in_rows; i++)
        ledger->failed |= !lazy_value_write(kept->columns.attributes[i].kind, attributes[i],
                                            db_batch_column(row.batch, column++), row.index);
    for (size_t i = 0; i < log->list->extra_count; i++)
        db_vector_copy(db_batch_column(row.batch, column++), row.index,
                       db_batch_column(log->list->extras.batches[0], i), log->number);
}

static struct logged_object add_object(struct camera_log *log, struct ledger *ledger,
                                       const struct played_frame *played, size_t index)
{
    const struct scan_frame *frame = &played->scan;
    struct video_row row = video_row_of_object(frame, index);
    row.camera = log->frames.camera;
    int64_t id = row.numbers[COLUMN_TRACK_ID] += played->id_offset;
    size_t count = ledger->attributes->columns.count;
    const struct attribute_value *attributes = count ? frame->values + index * count : NULL;
    write_detection(log, ledger, &row, attributes);
    const char *label = ledger_label(ledger, row.label, strlen(row.label));
    track_log_add(&log->tracks, ledger,
                  &(struct logged_track){id, label, frame->ts_us, frame->ts_us, frame->number,
                                         frame->number, 1, row.numbers[COLUMN_CONFIDENCE], NULL},
                  attributes);
    return (struct logged_object){id, true, label};
}

void camera_log_add(struct camera_log *log, struct ledger *ledger,
                    const struct played_frame *played)
{
    const struct scan_frame *frame = &played->scan;
    log->picture = (struct picture_size){frame->width, frame->height};
    if (!ARRAY_RESERVE(log->objects, log->object_capacity, frame->object_count) ||
        !zones_note_picture(log->site, log->frames.camera, log->picture)) {
        ledger->failed = true;
        return;
    }
    for (size_t i = 0; i < frame->object_count; i++)
        log->objects[i] = add_object(log, ledger, played, i);
    track_log_close_absent(&log->tracks, ledger, frame->number, frame->ts_us, frame->hidden_ids,
                           frame->hidden_count, played->id_offset);
    frame_log_add(&log->frames, ledger,
                  &(struct logged_frame){
                      frame->number, frame->ts_us, column_value(COLUMN_SECONDS, frame->time_us),
                      played->file ? column_value(COLUMN_SECONDS, played->file_us) : NAN,
                      frame->width, frame->height, played->file, log->objects,
                      frame->object_count});
}

void camera_log_break(struct camera_log *log, struct ledger *ledger)
{
    int64_t now_us = log->frames.last_us;
    track_log_close_all(&log->tracks, ledger, now_us);
    frame_log_pause(&log->frames, ledger, now_us);
}

void camera_log_free(struct camera_log *log)
{
    frame_log_free(&log->frames);
    track_log_free(&log->tracks);
    free(log->objects);
}
