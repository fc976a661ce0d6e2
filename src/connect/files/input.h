/* The text of a file or a pipe, a piece at a time. It undoes gzip and UTF-16, which it knows by
 * their first bytes. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "db/vector.h"

enum input_state {
    INPUT_FLOWING,
    INPUT_DRY,       /* there is no more just now */
    INPUT_ENDED,     /* a pipe has been closed */
    INPUT_REWRITTEN, /* the file no longer has the bytes that were last read */
};

struct input;

/* Borrows all three. `encoding` is the option, or NULL. */
enum status input_open(int descriptor, const char *name, const char *encoding, struct input **input,
                       struct error *error);
void input_close(struct input *input); /* it may be NULL */

/* Never waits. `text` may be empty, and is valid until the next call. Damage is STATUS_INVALID. */
enum status input_read(struct input *input, struct db_text *text, enum input_state *state,
                       struct error *error);

/* Goes to that offset in a file's text, and gives at most `most` of the bytes just before it.
 * `reached` is false if the text is shorter. */
enum status input_seek(struct input *input, int64_t offset, size_t most, struct text *before,
                       bool *reached, struct error *error);

/* Whether the compressed data that has been read stops short of its end. */
bool input_is_cut_short(const struct input *input);
