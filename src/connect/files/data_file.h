/* One open file or pipe in any format, and how far it has been read. */
#pragma once

#include "connect/files/file_source.h"
#include "connect/files/input.h"

struct data_file {
    struct file_source *source;
    char *path;
    const char *name; /* for places and messages */
    int descriptor;

    struct input *input;
    struct feed *feed;

    bool is_parquet;
    struct parquet_file *parquet; /* from the first read on */
    int64_t row, size;
    uint32_t footer_sum;
    struct harvest harvest;
};

enum status data_file_open(struct file_source *source, const char *path, struct data_file **file,
                           struct error *error);
void data_file_close(struct data_file *file); /* it may be NULL */

/* Whether it is Parquet whose footer has not been written. */
bool data_file_lacks_footer(const struct data_file *file);

/* What one read gives; valid until the source's next read. */
struct piece {
    bool found; /* there is something to deliver */
    struct arrival arrival;
    const struct harvest *harvest; /* with the places of its rows and rejects */
    enum input_state state;        /* INPUT_FLOWING if more can be read at once */
};

struct read_plan {
    bool complete; /* the file's end ends a line */
    /* The last rows of text stay in the decoder, for those of the next file to join: a commit for
     * each of many small files is slow. Take them before Parquet is read. */
    bool holds_back;
    size_t most; /* bytes of text, about */
};

/* Reads an arrival. Until the piece is not INPUT_FLOWING, no other file may be read. After a
 * failure, the piece may still have the rows before it. */
enum status data_file_read(struct data_file *file, struct read_plan plan, struct piece *piece,
                           struct error *error);

/* Gives the rows that were held back, if there are any. */
enum status take_held_rows(struct file_source *source, struct piece *piece, struct error *error);

/* Whether it has bytes that only more input, or being complete, can make a row of. */
bool data_file_has_rest(const struct data_file *file);

/* Whether that is only a message that lacks a part, or a document that is not closed. `file` may be
 * NULL. */
bool data_file_awaits_end(const struct data_file *file);

/* What to read next, and a fingerprint of the bytes that have been read, which recognises the file
 * under any name. `place` is in the last piece, or NULL for its end. NULL when out of memory. */
json_t *data_file_save(const struct data_file *file, const struct place *place);

/* Whether nothing had been read, so that it fits any file. `saved` may be NULL. */
bool data_file_saved_nothing(const json_t *saved);

/* For a file that has just been opened. If it is not the `same` one, close it. */
enum status data_file_restore(struct data_file *file, const json_t *saved, bool *same,
                              struct error *error);
