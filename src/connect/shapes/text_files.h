/* The text of a table's files, one after the other, through a window that its reader moves on. */
#pragma once

#include "connect/shapes/shape_table.h"

/* All zeros before the first file. */
struct text_files {
    size_t opened; /* how many have been; the last of them is the present one */
    const char *path;
    int descriptor;
    struct input *input;
    struct recoder *recoder; /* for an encoding of single bytes */
    struct text buffer;
    size_t start;
    int64_t line, passed; /* at the window's start */
    bool ended;
};

/* `*found` is false after the last. */
enum status text_files_next(struct text_files *files, const struct shape_table *table, bool *found,
                            struct error *error);

/* Leaves it as it was before the first file. */
void text_files_close(struct text_files *files);

struct db_text text_files_window(const struct text_files *files);

/* Makes the window longer, or else sets `ended`. Refuses a window past SHAPE_TABLE_MAX_BYTES. */
enum status text_files_extend(struct text_files *files, struct error *error);

/* The bytes stay where they are until the window is extended. */
void text_files_pass(struct text_files *files, size_t length);
