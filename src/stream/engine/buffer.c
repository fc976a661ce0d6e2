#include "stream/engine/buffer.h"

#include "base/array.h"

#include <stdlib.h>

enum {
    SMALL_BATCH = DB_BATCH_ROWS / 2,
};

bool buffer_add(struct buffer *buffer, const struct db_rows *rows)
{
    for (size_t i = 0; i < rows->batch_count; i++) {
        size_t size = db_batch_size(rows->batches[i]);
        if (size < SMALL_BATCH ? !db_rows_copy(&buffer->rows, rows->batches[i], NULL, size)
                               : !db_rows_share_batch(&buffer->rows, rows->batches[i]))
            return false;
    }
    return true;
}

bool buffer_replace(struct buffer *buffer, const struct db_rows *rows)
{
    db_rows_free(&buffer->rows);
    buffer->range_count = 0;
    buffer->replaced |= buffer->saved > 0;
    buffer->saved = 0;
    buffer->settled = rows->count;
    return buffer_add(buffer, rows);
}

static struct due_range range_of(const struct db_batch *batch, size_t due)
{
    const int64_t *dues = db_vector_data(db_batch_column(batch, due));
    struct due_range range = {TICK_END, TICK_START, db_batch_size(batch)};
    for (size_t row = 0; row < range.rows; row++) {
        range.least = dues[row] < range.least ? dues[row] : range.least;
        range.most = dues[row] > range.most ? dues[row] : range.most;
    }
    return range;
}

static bool find_ranges(struct buffer *buffer, size_t due)
{
    if (!ARRAY_RESERVE(buffer->ranges, buffer->range_capacity, buffer->rows.batch_count))
        return false;
    for (size_t i = 0; i < buffer->rows.batch_count; i++)
        if (i >= buffer->range_count ||
            buffer->ranges[i].rows != db_batch_size(buffer->rows.batches[i]))
            buffer->ranges[i] = range_of(buffer->rows.batches[i], due);
    buffer->range_count = buffer->rows.batch_count;
    return true;
}

struct sweep {
    size_t due;
    int64_t clock;
    struct db_rows *to; /* may be NULL */
    bool splits;        /* batches of which only some rows are due */

    struct buffer kept;
    size_t saved_left; /* of the old buffer's saved rows, those not yet seen */
};

static bool split_batch(struct sweep *sweep, const struct db_batch *batch)
{
    const int64_t *dues = db_vector_data(db_batch_column(batch, sweep->due));
    uint32_t going[DB_BATCH_ROWS];
    uint32_t staying[DB_BATCH_ROWS];
    size_t going_count = 0;
    size_t staying_count = 0;
    for (uint32_t row = 0; row < db_batch_size(batch); row++) {
        if (dues[row] < sweep->clock) {
            going[going_count++] = row;
        } else {
            staying[staying_count++] = row;
            sweep->kept.saved += row < sweep->saved_left;
        }
    }
    return (!sweep->to || db_rows_copy(sweep->to, batch, going, going_count)) &&
           db_rows_copy(&sweep->kept.rows, batch, staying, staying_count);
}

static bool sweep_batch(struct sweep *sweep, struct db_batch *batch, struct due_range range)
{
    struct buffer *kept = &sweep->kept;
    if (range.most < sweep->clock)
        return !sweep->to || db_rows_share_batch(sweep->to, batch);
    if (range.least < sweep->clock && sweep->splits)
        return split_batch(sweep, batch) && find_ranges(kept, sweep->due);
    kept->saved += range.rows < sweep->saved_left ? range.rows : sweep->saved_left;
    if (!ARRAY_RESERVE(kept->ranges, kept->range_capacity, kept->range_count + 1))
        return false;
    kept->ranges[kept->range_count++] = range;
    return db_rows_share_batch(&kept->rows, batch);
}

static bool sweep_buffer(struct buffer *buffer, struct sweep sweep)
{
    if (!find_ranges(buffer, sweep.due))
        return false;
    bool any = false;
    for (size_t i = 0; i < buffer->range_count; i++)
        any |= (sweep.splits ? buffer->ranges[i].least : buffer->ranges[i].most) < sweep.clock;
    if (!any)
        return true;
    sweep.saved_left = buffer->saved;
    bool fits = true;
    for (size_t i = 0; fits && i < buffer->range_count; i++) {
        size_t rows = buffer->ranges[i].rows;
        fits = sweep_batch(&sweep, buffer->rows.batches[i], buffer->ranges[i]);
        sweep.saved_left -= rows < sweep.saved_left ? rows : sweep.saved_left;
    }
    struct buffer *kept = &sweep.kept;
    kept->replaced = buffer->replaced;
    kept->freed = buffer->freed || kept->saved < buffer->saved;
    kept->freed_under = kept->saved < buffer->saved ? sweep.clock : buffer->freed_under;
    kept->settled = buffer->settled < kept->rows.count ? buffer->settled : kept->rows.count;
    buffer_free(buffer);
    *buffer = *kept;
    return fits;
}

bool buffer_release(struct buffer *buffer, size_t due, int64_t clock, struct db_rows *to)
{
    return sweep_buffer(buffer,
                        (struct sweep){.due = due, .clock = clock, .to = to, .splits = true});
}

bool buffer_evict(struct buffer *buffer, size_t due, int64_t clock)
{
    bool splits = buffer->rows.count >= 2 * buffer->swept + DB_BATCH_ROWS;
    size_t swept = buffer->swept;
    bool fits = sweep_buffer(buffer, (struct sweep){.due = due, .clock = clock, .splits = splits});
    buffer->swept = splits || buffer->rows.count < swept ? buffer->rows.count : swept;
    return fits;
}

bool buffer_has_doubled(const struct buffer *buffer, size_t slack)
{
    return buffer->rows.count >= 2 * buffer->settled + slack;
}

void buffer_mark_saved(struct buffer *buffer)
{
    buffer->saved = buffer->rows.count;
    buffer->replaced = buffer->freed = false;
}

void buffer_free(struct buffer *buffer)
{
    db_rows_free(&buffer->rows);
    free(buffer->ranges);
    *buffer = (struct buffer){0};
}
