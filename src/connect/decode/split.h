/* Finds lines, and the fields of a CSV record. A line ends at LF, CR LF or CR. */
#pragma once

#include "db/vector.h"

enum {
    MAX_FIELDS = 2000,
    /* How many line ends the quoted fields of one record may hold. */
    MAX_QUOTED_LINES = 1000,
};

enum split_outcome {
    SPLIT_WHOLE,
    SPLIT_UNFINISHED, /* more input may finish it */
    SPLIT_BAD_QUOTE,  /* one is not closed, or something follows the closing one */
};

struct split {
    /* Without quotes, or without the spaces around them. One that is empty and was not quoted has
     * no bytes. Those past MAX_FIELDS are only counted. */
    struct db_text fields[MAX_FIELDS + 1];
    size_t count;
    size_t length;      /* of the record, without its line end */
    size_t inner_lines; /* line ends inside it */
    char *unescaped;    /* the owner gives room here for a whole record */
};

/* Splits the record at the start of `input`. If that is `final`, its end ends a record too. */
enum split_outcome split_record(struct split *split, struct db_text input, bool final,
                                char delimiter);

/* Without the line end; the whole length if there is none. */
size_t line_length(struct db_text input);

/* Without spaces and tabs at either end. */
struct db_text text_trimmed(struct db_text text);
