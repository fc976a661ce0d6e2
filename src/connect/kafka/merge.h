/* Makes one stream, in order of time, of a topic's partitions. Each keeps its own order. Without
 * this, a partition whose backlog was fetched first would make the others' rows late. */
#pragma once

#include "connect/decode/senders.h"

/* The next row to deliver: that of the message at `offset` which follows its first `skip`. Rejects
 * and punctuation count as rows. */
struct lane_position {
    int64_t offset, skip;
};

/* Where a row can span messages, decoding must start at or before the position: at `offset`, with
 * what was `waiting` there. */
struct lane_start {
    bool is_set;
    int64_t offset;
    json_t *waiting; /* of decoder_save_senders */
};

/* A partition. All zeros, but for the position, is an empty one. */
struct lane {
    struct lane_position position;
    struct lane_start start;
    bool caught_up; /* the broker has no more for now, so the others need not wait for it */

    struct entry *entries; /* what is decoded, and not yet delivered from `head` on */
    size_t head, count, capacity;
    struct db_rows rows;
    struct text_list reject_texts;
    int64_t end_offset; /* follows the last message that was decoded */
    json_t *end_waiting;
};

static inline bool lane_is_empty(const struct lane *lane)
{
    return lane->head == lane->count;
}

/* Fills an empty lane from all that the decoder has queued: messages with these offsets. */
enum status lane_fill(struct lane *lane, struct decoder *decoder, size_t time_column,
                      const int64_t *offsets, size_t count, struct error *error);

/* Drops what is decoded, and keeps the position and the start. */
void lane_clear(struct lane *lane);

/* For a lane that is freed, or whose messages are gone. */
void lane_forget_start(struct lane *lane);

/* All zeros, but for the first two, is ready to use. */
struct merge {
    const char *topic;
    int64_t max_leap; /* in ticks, or 0 */

    struct arrival arrival;
    struct origin *origins; /* of the arrival's rows */
    size_t origin_capacity;
    struct reject *rejects;
    size_t reject_capacity;
};

/* Sets `arrival` to what can be delivered now, and moves the lanes' positions past it. It is valid
 * until the merge or a lane next changes. */
enum status merge_next(struct merge *merge, struct lane *lanes, size_t count, bool *found,
                       struct error *error);
void merge_free(struct merge *merge);
