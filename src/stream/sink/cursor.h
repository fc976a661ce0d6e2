/* How far each sink has come, in a table of the store. */
#pragma once

#include "db/worker.h"

struct cursor {
    char identity[17]; /* random, in hexadecimal */
    int64_t next_id;
    int64_t delivered; /* rows, ever */
    char *position;    /* the writer's own, or NULL */
};

enum status cursor_make_identity(struct cursor *cursor, struct error *error);

/* The caller frees the position. */
enum status cursor_load(struct db_worker *worker, int64_t sink, struct cursor *cursor, bool *found,
                        struct error *error);

enum status cursor_add(struct db_worker *worker, int64_t sink, const struct cursor *cursor,
                       struct error *error);
enum status cursor_save(struct db_worker *worker, int64_t sink, const struct cursor *cursor,
                        struct error *error);
enum status cursor_remove(struct db_worker *worker, int64_t sink, struct error *error);
