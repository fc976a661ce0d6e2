#include "connect/kafka/merge.h"

#include "base/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum entry_kind {
    ENTRY_REJECT,
    ENTRY_ROW,
    ENTRY_PUNCTUATION,
};

struct entry {
    enum entry_kind kind;
    int64_t tick;
    struct lane_position at;
    uint32_t batch; /* of a row, in the lane's rows */
    uint32_t index; /* of a row in its batch, or of a reject's first text */
};

struct origin {
    size_t partition;
    int64_t offset;
};

/* ---- Filling a lane ---- */

struct filling {
    struct lane *lane;
    struct decoder *decoder;
    const struct decoded *decoded;
    const int64_t *offsets; /* of the messages of `decoded` */
    struct lane_position next;
    size_t rejects_added;
};

/* Passes over what was delivered before a restart. */
static bool add_entry(struct filling *filling, size_t message, struct entry entry)
{
    struct lane *lane = filling->lane;
    if (filling->next.offset != filling->offsets[message])
        filling->next = (struct lane_position){.offset = filling->offsets[message]};
    entry.at = filling->next;
    filling->next.skip++;
    if (entry.at.offset < lane->position.offset ||
        (entry.at.offset == lane->position.offset && entry.at.skip < lane->position.skip))
        return true;
    if (!ARRAY_RESERVE(lane->entries, lane->capacity, lane->count + 1))
        return false;
    lane->entries[lane->count++] = entry;
    return true;
}

/* A message's rejects come before its rows. */
static bool add_rejects_through(struct filling *filling, size_t last_message)
{
    const struct arrival *arrival = &filling->decoded->arrival;
    struct text_list *texts = &filling->lane->reject_texts;
    for (; filling->rejects_added < arrival->reject_count; filling->rejects_added++) {
        const struct reject *reject = &arrival->rejects[filling->rejects_added];
        size_t message = decoder_message_of_reject(filling->decoder, filling->rejects_added);
        if (message > last_message)
            break;
        struct entry entry = {.kind = ENTRY_REJECT, .tick = TICK_START, .index = texts->count};
        if (!text_list_add(texts, reject->reason) || !text_list_add(texts, reject->row) ||
            !text_list_add(texts, reject->place) || !add_entry(filling, message, entry))
            return false;
    }
    return true;
}

static bool add_decoded(struct filling *filling, size_t time_column)
{
    const struct arrival *arrival = &filling->decoded->arrival;
    struct db_rows *rows = &filling->lane->rows;
    size_t row = 0;
    filling->rejects_added = 0;
    for (size_t i = 0; i < arrival->rows.batch_count; i++) {
        struct db_batch *batch = arrival->rows.batches[i];
        int64_t ticks[DB_BATCH_ROWS];
        db_batch_ticks(batch, time_column, ticks);
        if (!db_rows_share_batch(rows, batch))
            return false;
        for (size_t index = 0; index < db_batch_size(batch); index++) {
            size_t message = decoder_message_of_row(filling->decoder, row++);
            struct entry entry = {.kind = ENTRY_ROW,
                                  .tick = ticks[index],
                                  .batch = rows->batch_count - 1,
                                  .index = index};
            if (!add_rejects_through(filling, message) || !add_entry(filling, message, entry))
                return false;
        }
    }
    struct entry punctuation = {.kind = ENTRY_PUNCTUATION, .tick = arrival->advance_to};
    return add_rejects_through(filling, SIZE_MAX) &&
           (!arrival->advances ||
            add_entry(filling, filling->decoded->message_count - 1, punctuation));
}

static void settle_if_empty(struct lane *lane)
{
    if (!lane_is_empty(lane))
        return;
    if (lane->end_offset > lane->position.offset)
        lane->position = (struct lane_position){.offset = lane->end_offset};
    if (lane->start.is_set) {
        json_decref(lane->start.waiting);
        lane->start = (struct lane_start){true, lane->end_offset, lane->end_waiting};
        lane->end_waiting = NULL;
    }
}

void lane_forget_start(struct lane *lane)
{
    json_decref(lane->start.waiting);
    lane->start = (struct lane_start){0};
}

enum status lane_fill(struct lane *lane, struct decoder *decoder, size_t time_column,
                      const int64_t *offsets, size_t count, struct error *error)
{
    struct decoded decoded;
    struct filling filling = {lane, decoder, &decoded, offsets, {.offset = -1}, 0};
    lane_clear(lane);
    lane->end_offset = offsets[count - 1] + 1;
    lane->start.is_set = decoder_joins_messages(decoder);
    lane->start.offset = offsets[0];
    if (!decoder_restore_senders(decoder, lane->start.waiting))
        return error_set(error, STATUS_INVALID, "the stored position in a Kafka topic is damaged");
    while (filling.offsets < offsets + count) {
        enum status status = decoder_next(decoder, &decoded, error);
        if (status)
            return status;
        if (!add_decoded(&filling, time_column))
            return error_no_memory(error);
        filling.offsets += decoded.message_count;
    }
    if (!decoder_save_senders(decoder, &lane->end_waiting))
        return error_no_memory(error);
    settle_if_empty(lane);
    return STATUS_OK;
}

void lane_clear(struct lane *lane)
{
    free(lane->entries);
    db_rows_free(&lane->rows);
    text_list_free(&lane->reject_texts);
    json_decref(lane->end_waiting);
    *lane = (struct lane){
        .position = lane->position, .start = lane->start, .caught_up = lane->caught_up};
}

/* ---- Merging ---- */

static int64_t head_tick(const struct lane *lane)
{
    return lane->entries[lane->head].tick;
}

static bool leaps(const struct merge *merge, int64_t from, int64_t to)
{
    return merge->max_leap && from != TICK_START && to > from &&
           (uint64_t)to - (uint64_t)from > (uint64_t)merge->max_leap;
}

/* A row dated years ahead, which the watermark does not follow, must not hold up its partition. */
static bool starts_with_stray(const struct merge *merge, const struct lane *lane, int64_t least)
{
    if (lane_is_empty(lane) || lane->entries[lane->head].kind != ENTRY_ROW ||
        !leaps(merge, least, head_tick(lane)))
        return false;
    size_t next = lane->head + 1;
    while (next < lane->count && lane->entries[next].tick == TICK_START)
        next++;
    return next < lane->count && leaps(merge, lane->entries[next].tick, head_tick(lane));
}

/* NULL if there is nothing, or if a lane that may have something earlier is empty. */
static struct lane *choose_lane(const struct merge *merge, struct lane *lanes, size_t count)
{
    struct lane *earliest = NULL;
    for (struct lane *lane = lanes; lane < lanes + count; lane++) {
        if (lane_is_empty(lane) && !lane->caught_up)
            return NULL;
        if (!lane_is_empty(lane) && (!earliest || head_tick(lane) < head_tick(earliest)))
            earliest = lane;
    }
    for (struct lane *lane = lanes; earliest && lane < lanes + count; lane++)
        if (starts_with_stray(merge, lane, head_tick(earliest)))
            return lane;
    return earliest;
}

/* Rows in a row from one batch, which are copied together. */
struct run {
    struct db_batch *batch;
    uint32_t picked[DB_BATCH_ROWS];
    size_t count;
};

static bool end_run(struct run *run, struct db_rows *rows)
{
    size_t count = run->count;
    run->count = 0;
    if (count && count == db_batch_size(run->batch) && (count == DB_BATCH_ROWS || !rows->count))
        return db_rows_share_batch(rows, run->batch);
    return db_rows_copy(rows, run->batch, run->picked, count);
}

static bool take_row(struct merge *merge, struct run *run, const struct lane *lane,
                     size_t partition)
{
    const struct entry *entry = &lane->entries[lane->head];
    struct db_batch *batch = lane->rows.batches[entry->batch];
    size_t row = merge->arrival.rows.count + run->count;
    if (!ARRAY_RESERVE(merge->origins, merge->origin_capacity, row + 1) ||
        (batch != run->batch && !end_run(run, &merge->arrival.rows)))
        return false;
    merge->origins[row] = (struct origin){partition, entry->at.offset};
    run->batch = batch;
    run->picked[run->count++] = entry->index;
    return true;
}

static bool take_reject(struct merge *merge, const struct lane *lane)
{
    char *const *texts = &lane->reject_texts.items[lane->entries[lane->head].index];
    if (!ARRAY_RESERVE(merge->rejects, merge->reject_capacity, merge->arrival.reject_count + 1))
        return false;
    merge->rejects[merge->arrival.reject_count++] = (struct reject){texts[0], texts[1], texts[2]};
    merge->arrival.rejects = merge->rejects;
    return true;
}

static void find_place(void *context, size_t row, char *place, size_t size)
{
    const struct merge *merge = context;
    snprintf(place, size, "%s/%zu@%" PRId64, merge->topic, merge->origins[row].partition,
             merge->origins[row].offset);
}

enum status merge_next(struct merge *merge, struct lane *lanes, size_t count, bool *found,
                       struct error *error)
{
    struct arrival *arrival = &merge->arrival;
    struct run run = {0};
    db_rows_free(&arrival->rows);
    *arrival = (struct arrival){.find_place = find_place, .context = merge};
    *found = false;
    for (size_t taken = 0; taken < ARRIVAL_ROWS && !arrival->advances; taken++) {
        struct lane *lane = choose_lane(merge, lanes, count);
        if (!lane)
            break;
        const struct entry *entry = &lane->entries[lane->head];
        if ((entry->kind == ENTRY_ROW && !take_row(merge, &run, lane, (size_t)(lane - lanes))) ||
            (entry->kind == ENTRY_REJECT && !take_reject(merge, lane)))
            return error_no_memory(error);
        if (entry->kind == ENTRY_PUNCTUATION) {
            arrival->advances = true;
            arrival->advance_to = entry->tick;
        }
        lane->position = (struct lane_position){entry->at.offset, entry->at.skip + 1};
        lane->head++;
        settle_if_empty(lane);
        *found = true;
    }
    return end_run(&run, &arrival->rows) ? STATUS_OK : error_no_memory(error);
}

void merge_free(struct merge *merge)
{
    db_rows_free(&merge->arrival.rows);
    free(merge->origins);
    free(merge->rejects);
}
