/* The cameras of a video source: one for a URL, or one for each row of a query. */
#pragma once

#include "connect/video/kept_attributes.h"

enum {
    MAX_CAMERAS = 256,
};

struct camera_list {
    const char *folder;                       /* borrowed: where the query's relative paths start */
    const struct kept_attributes *attributes; /* borrowed */
    /* Of live cameras: what a column may set for its camera alone. NULL for recordings. */
    const struct option_def *own_options;
    json_t *rows;                 /* an object for each row of the query, or NULL */
    struct text_list names, urls; /* side by side */
    struct db_rows extras;        /* the query's other columns: a row for each, in one batch */
    size_t extra_count;
    char *columns; /* of the source, as in CREATE TABLE */
};

/* Zero it, and set the first three, first. Free it after a failure too. */
enum status camera_list_read(const struct source_spec *spec, struct db_worker *worker,
                             struct camera_list *list, struct error *error);
void camera_list_free(struct camera_list *list);

/* Whether a column of the query becomes one of the source. */
bool camera_list_keeps(const struct camera_list *list, const char *column);
