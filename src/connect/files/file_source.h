/* A source that reads files or a pipe, as the files of this folder share it. */
#pragma once

#include "base/waker.h"
#include "connect/courier.h"
#include "connect/decode/for_files.h"
#include "connect/files/parquet.h"

struct file_settings {
    bool follow;
    double speed; /* 0 for as fast as can be */
};

struct file_source {
    const struct source_spec *spec;
    const char *pattern;
    struct file_settings settings;
    struct decode_settings decoding;
    struct waker waker;
    json_t *position; /* from before a restart, or NULL */

    struct decoder *decoder; /* NULL if the format is Parquet */
    struct parquet_context parquet;
    struct text_list paths; /* as they were at the start */
    struct data_file *pipe; /* or NULL, if it reads files */

    const struct intake *intake; /* while it runs */
    struct courier courier;
};

/* Takes the position, adds what the decoder has learned, and delivers. It may be NULL only because
 * memory ran out. `member` is one more, already written as "name":value, or NULL. If more follows,
 * it may return before the commit, and then the next call gives the outcome, or else courier_wait.
 */
enum status file_source_deliver(struct file_source *source, struct arrival *arrival,
                                json_t *position, const char *member, struct error *error);

/* Paths may be any bytes and JSON must be UTF-8, so the other bytes are written as \xNN. */
json_t *json_of_path(const char *path);
char *path_of_json(const json_t *text); /* NULL if it is no string, or when out of memory */

/* sample.c: studies the files that are there. `columns` is NULL if they were given. */
enum status sample_files(struct file_source *source, char **columns, struct error *error);

/* whole_files.c, follow.c and pipe.c */
enum status read_whole_files(struct file_source *source, struct error *error);
enum status follow_files(struct file_source *source, struct error *error);
enum status pipe_infer(struct file_source *source, char **columns, struct error *error);
enum status pipe_read(struct file_source *source, struct error *error);
