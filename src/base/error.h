/* Fallible functions return a status and describe a failure in an error that the caller owns. */
#pragma once

#include <stddef.h>

enum status {
    STATUS_OK = 0,
    STATUS_SQL,     /* the statement is wrong, or failed in DuckDB */
    STATUS_INVALID, /* a bad option, file or model */
    STATUS_IO,      /* the system refused: a missing file, a full disk, no network */
    STATUS_LIMIT,   /* past a documented limit */
    STATUS_NO_MEMORY,
    STATUS_INTERRUPTED,
    STATUS_DENIED, /* the role may not do it */
};

enum {
    ERROR_MESSAGE_SIZE = 4096,
    ERROR_HINT_SIZE = 512,
};

struct error {
    enum status status;
    ptrdiff_t position; /* byte offset in the user's SQL, or -1 */
    char message[ERROR_MESSAGE_SIZE];
    char hint[ERROR_HINT_SIZE]; /* what to do about it; may be empty */
};

/* Clears the hint and the position. The arguments may point into `error`. */
void error_format(struct error *error, enum status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* As error_format, and evaluates to `status`. A macro, so that analysers see the value. */
#define error_set(error, status, ...) (error_format((error), (status), __VA_ARGS__), (status))

/* Puts a subject and a colon before the message. Keeps the status and the hint, but not the
 * position. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void error_hint(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline enum status error_no_memory(struct error *error)
{
    return error_set(error, STATUS_NO_MEMORY, "out of memory");
}

static inline enum status error_interrupted(struct error *error)
{
    return error_set(error, STATUS_INTERRUPTED, "interrupted");
}
