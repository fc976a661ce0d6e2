#include "sql/video_rows.h"

#include "base/array.h"
#include "base/clock.h"

static const struct db_field box_fields[] = {
    {.name = "x", .type = DB_DOUBLE},
    {.name = "y", .type = DB_DOUBLE},
    {.name = "w", .type = DB_DOUBLE},
    {.name = "h", .type = DB_DOUBLE},
    {0},
};

const struct row_shape object_shape = {
    .count = 9,
    .columns = {COLUMN_CAMERA, COLUMN_FRAME, COLUMN_TS, COLUMN_SECONDS, COLUMN_TRACK_ID,
                COLUMN_LABEL, COLUMN_CONFIDENCE, COLUMN_BOX, COLUMN_OBSERVED},
    .fields = {{.name = "camera", .type = DB_TEXT},
               {.name = "frame", .type = DB_BIGINT},
               {.name = "ts", .type = DB_TIMESTAMP},
               {.name = "seconds", .type = DB_DOUBLE},
               {.name = "track_id", .type = DB_BIGINT},
               {.name = "label", .type = DB_TEXT},
               {.name = "confidence", .type = DB_DOUBLE},
               {.name = "box", .type = DB_STRUCT, .fields = box_fields},
               {.name = "observed", .type = DB_BOOLEAN}},
};

const struct row_shape frame_shape = {
    .count = 7,
    .columns = {COLUMN_CAMERA, COLUMN_FRAME, COLUMN_TS, COLUMN_SECONDS, COLUMN_OBJECTS,
                COLUMN_WIDTH, COLUMN_HEIGHT},
    .fields = {{.name = "camera", .type = DB_TEXT},
               {.name = "frame", .type = DB_BIGINT},
               {.name = "ts", .type = DB_TIMESTAMP},
               {.name = "seconds", .type = DB_DOUBLE},
               {.name = "objects", .type = DB_BIGINT},
               {.name = "width", .type = DB_BIGINT},
               {.name = "height", .type = DB_BIGINT}},
};

int64_t column_scale(enum video_column column)
{
    switch (column) {
    case COLUMN_CAMERA:
    case COLUMN_LABEL:
    case COLUMN_BOX:
        return 0;
    case COLUMN_SECONDS:
        return SECOND_US;
    case COLUMN_CONFIDENCE:
        return 10000;
    default:
        return 1;
    }
}

/* One division gives the double nearest to the decimal, which is also what a literal gives. */
double column_value(enum video_column column, int64_t number)
{
    return (double)number / (double)column_scale(column);
}

void video_row_set_object(struct video_row *row, const struct tracked_object *object)
{
    row->numbers[COLUMN_TRACK_ID] = object->track_id;
    row->numbers[COLUMN_CONFIDENCE] =
        llround((double)object->confidence * (double)column_scale(COLUMN_CONFIDENCE));
    row->numbers[COLUMN_OBSERVED] = object->observed;
}

struct video_row video_row_of_frame(const struct scan_frame *frame)
{
    struct video_row row = {.camera = frame->camera};
    row.numbers[COLUMN_FRAME] = frame->number;
    row.numbers[COLUMN_TS] = frame->ts_us;
    row.numbers[COLUMN_SECONDS] = frame->time_us;
    row.numbers[COLUMN_OBJECTS] = (int64_t)frame->object_count;
    row.numbers[COLUMN_WIDTH] = frame->width;
    row.numbers[COLUMN_HEIGHT] = frame->height;
    return row;
}

struct video_row video_row_of_object(const struct scan_frame *frame, size_t index)
{
    struct video_row row = video_row_of_frame(frame);
    const struct tracked_object *object = &frame->objects[index];
    const float box[] = {object->box.x, object->box.y, object->box.w, object->box.h};
    for (size_t side = 0; side < COUNT_OF(box); side++)
        row.box[side] = round((double)box[side] * 100) / 100;
    row.label = frame->label_names[object->label];
    video_row_set_object(&row, object);
    return row;
}

static void write_value(const struct video_row *row, enum video_column column, enum db_type type,
                        struct db_vector *vector, size_t index)
{
    switch (type) {
    case DB_TEXT:
        db_vector_set_text(vector, index, column == COLUMN_CAMERA ? row->camera : row->label);
        break;
    case DB_BOOLEAN:
        db_vector_set_bool(vector, index, row->numbers[column] != 0);
        break;
    case DB_DOUBLE:
        db_vector_set_double(vector, index, column_value(column, row->numbers[column]));
        break;
    case DB_STRUCT:
        for (size_t i = 0; box_fields[i].name; i++) /* adding 0 turns -0 into 0 */
            db_vector_set_double(db_vector_field(vector, i), index, row->box[i] + 0.0);
        break;
    default:
        db_vector_set_int64(vector, index, row->numbers[column]);
    }
}

void video_row_write(const struct video_row *row, const struct row_shape *shape,
                     struct db_vector *const *vectors, size_t index)
{
    for (size_t i = 0; i < shape->count; i++)
        if (vectors[i])
            write_value(row, shape->columns[i], shape->fields[i].type, vectors[i], index);
}
