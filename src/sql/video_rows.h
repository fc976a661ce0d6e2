/* The columns of detect, frames and track, and how a row of them is written. */
#pragma once

#include "db/function.h"
#include "vision/scan/scan_set.h"

enum video_column {
    COLUMN_CAMERA,
    COLUMN_FRAME,
    COLUMN_TS,
    COLUMN_SECONDS,
    COLUMN_TRACK_ID,
    COLUMN_LABEL,
    COLUMN_CONFIDENCE,
    COLUMN_BOX,
    COLUMN_OBSERVED,
    COLUMN_OBJECTS,
    COLUMN_WIDTH,
    COLUMN_HEIGHT,
    COLUMN_COUNT,
};

struct row_shape {
    size_t count;
    enum video_column columns[DB_MAX_FIELDS];
    struct db_field fields[DB_MAX_FIELDS];
};

extern const struct row_shape object_shape; /* of detect and track */
extern const struct row_shape frame_shape;

struct video_row {
    const char *camera, *label;
    /* Numbers are whole counts of their column's step, so that filters on them can be exact. */
    int64_t numbers[COLUMN_COUNT];
    double box[4];
};

/* The steps in 1: a million for seconds. 0 if the column is not a number. */
int64_t column_scale(enum video_column column);

/* What SQL sees for a number of a DOUBLE column. */
double column_value(enum video_column column, int64_t number);

/* Sets all that comes from the object, except its label and box. */
void video_row_set_object(struct video_row *row, const struct tracked_object *object);

struct video_row video_row_of_frame(const struct scan_frame *frame);
struct video_row video_row_of_object(const struct scan_frame *frame, size_t index);

/* `vectors` are in the order of the shape, and NULL where a column is not wanted. */
void video_row_write(const struct video_row *row, const struct row_shape *shape,
                     struct db_vector *const *vectors, size_t index);
