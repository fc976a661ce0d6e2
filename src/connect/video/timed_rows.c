#include "connect/video/timed_rows.h"

enum {
    MAX_ROWS_AT_ONE_TIME = 4000000,
};

enum status timed_rows_open(struct timed_rows *timed, struct db_worker *worker, const char *sql,
                            size_t time_column, struct error *error)
{
    *timed = (struct timed_rows){.time_column = time_column};
    if (db_statement_prepare(worker, sql, &timed->statement, error))
        return error->status;
    return db_statement_start(timed->statement, error);
}

void timed_rows_close(struct timed_rows *timed)
{
    db_rows_free(&timed->ahead);
    db_statement_free(timed->statement);
}

static enum status read_ahead(struct timed_rows *timed, size_t wanted, struct error *error)
{
    size_t before = timed->ahead.count;
    enum status status = db_statement_read(timed->statement, wanted, &timed->ahead, error);
    timed->ended = timed->ahead.count - before < wanted;
    return status;
}

static const int64_t *times_of(const struct timed_rows *timed, size_t batch)
{
    return db_vector_data(db_batch_column(timed->ahead.batches[batch], timed->time_column));
}

/* The first time after that of the row `index`, or TICK_END. */
static int64_t time_after(const struct timed_rows *timed, size_t index)
{
    int64_t time_us = TICK_END;
    for (size_t i = 0, start = 0; i < timed->ahead.batch_count; i++) {
        size_t size = db_batch_size(timed->ahead.batches[i]);
        const int64_t *times = times_of(timed, i);
        for (size_t row = index > start ? index - start : 0; row < size; row++) {
            if (start + row == index)
                time_us = times[row];
            if (times[row] > time_us)
                return times[row];
        }
        start += size;
    }
    return TICK_END;
}

enum status timed_rows_find_cut(struct timed_rows *timed, size_t count, int64_t *cut_us,
                                struct error *error)
{
    while ((*cut_us = time_after(timed, count - 1)) == TICK_END && !timed->ended) {
        size_t held = timed->ahead.count;
        if (held > count + MAX_ROWS_AT_ONE_TIME)
            return error_set(error, STATUS_LIMIT, "more than %d detections have the same time",
                             MAX_ROWS_AT_ONE_TIME);
        if (read_ahead(timed, held < count ? count - held + 1 : held - count + 1, error))
            return error->status;
    }
    return STATUS_OK;
}

static size_t count_before(const struct timed_rows *timed, int64_t cut_us)
{
    size_t count = 0;
    for (size_t i = 0; i < timed->ahead.batch_count; i++) {
        size_t size = db_batch_size(timed->ahead.batches[i]);
        const int64_t *times = times_of(timed, i);
        for (size_t row = 0; row < size; row++, count++)
            if (times[row] >= cut_us)
                return count;
    }
    return count;
}

int64_t timed_rows_next_time(const struct timed_rows *timed, int64_t from_us)
{
    for (size_t i = 0; i < timed->ahead.batch_count; i++) {
        const int64_t *times = times_of(timed, i);
        for (size_t row = 0, size = db_batch_size(timed->ahead.batches[i]); row < size; row++)
            if (times[row] >= from_us)
                return times[row];
    }
    return TICK_END;
}

enum status timed_rows_take(struct timed_rows *timed, int64_t cut_us, struct db_rows *rows,
                            struct error *error)
{
    for (;;) {
        size_t count = count_before(timed, cut_us);
        struct db_rows rest = {0};
        bool parted = (!rows || db_rows_slice(rows, &timed->ahead, 0, count)) &&
                      db_rows_slice(&rest, &timed->ahead, count, timed->ahead.count);
        db_rows_free(&timed->ahead);
        timed->ahead = rest;
        if (!parted)
            return error_no_memory(error);
        if (rest.count > 0 || timed->ended)
            return STATUS_OK;
        if (read_ahead(timed, DB_BATCH_ROWS, error))
            return error->status;
    }
}
