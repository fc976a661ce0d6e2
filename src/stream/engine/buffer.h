/* The rows of one of an operator's buffers, in the order that they were added, and what its table
 * lacks of them. All zeros is an empty buffer. */
#pragma once

#include "db/rows.h"

struct due_range {
    int64_t least, most;
    size_t rows; /* that the batch had when this was found */
};

struct buffer {
    struct db_rows rows;
    struct due_range *ranges; /* for the first `range_count` batches */
    size_t range_count, range_capacity;
    size_t settled, swept; /* its rows when it was last replaced, and last evicted one by one */

    size_t saved; /* the first rows, which are in the table */
    bool replaced, freed;
    int64_t freed_under; /* if `freed`, the table's rows that are due before this can go */
};

/* All are false when out of memory. Small batches are copied together, so memory follows the rows.
 */
bool buffer_add(struct buffer *buffer, const struct db_rows *rows);
bool buffer_replace(struct buffer *buffer, const struct db_rows *rows);

/* Moves the rows whose column `due` is under `clock` to `to`. */
bool buffer_release(struct buffer *buffer, size_t due, int64_t clock, struct db_rows *to);

/* Drops such rows in whole batches, and one by one only once the buffer has doubled. */
bool buffer_evict(struct buffer *buffer, size_t due, int64_t clock);

/* Since it was last replaced, and by `slack` rows more. */
bool buffer_has_doubled(const struct buffer *buffer, size_t slack);
void buffer_mark_saved(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
