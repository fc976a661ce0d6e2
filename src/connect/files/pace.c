#include "connect/files/pace.h"

#include "base/array.h"
#include "base/clock.h"
#include "connect/source.h"

#include <math.h>
#include <stdlib.h>

static const double year_s = 365.25 * 86400;

static double tick_seconds(int64_t tick, enum time_kind kind)
{
    if (tick == TICK_START)
        return NAN;
    return kind == TIME_TIMESTAMP ? to_seconds(tick)
           : kind == TIME_WHOLE   ? (double)tick
                                  : tick_to_fraction(tick);
}

bool pace_load(struct pace *pace, const struct db_rows *rows, const struct db_schema *schema,
               size_t time_column)
{
    if (!ARRAY_RESERVE(pace->seconds, pace->capacity, rows->count + 1))
        return false;
    pace->count = 0;
    for (size_t i = 0; i < rows->batch_count; i++) {
        int64_t ticks[DB_BATCH_ROWS];
        db_batch_ticks(rows->batches[i], time_column, ticks);
        for (size_t row = 0, size = db_batch_size(rows->batches[i]); row < size; row++)
            pace->seconds[pace->count++] =
                tick_seconds(ticks[row], schema->columns[time_column].time_kind);
    }
    return true;
}

size_t pace_take_due(struct pace *pace, size_t first, int64_t now_us, int64_t *wait_us)
{
    *wait_us = pace->beat_us > now_us ? pace->beat_us - now_us : 0;
    if (*wait_us > 0)
        return first;
    for (size_t row = first; row < pace->count; row++) {
        /* A row whose date is wrong must not stall the replay: it is due with the next one. */
        double seconds = pace->seconds[row];
        if (isnan(seconds))
            continue;
        if (row + 1 < pace->count)
            seconds = fmin(seconds, pace->seconds[row + 1]);
        bool leaps = fabs(seconds - pace->reached_s) > year_s;
        if (!pace->started || leaps) {
            pace->origin_s = seconds;
            pace->origin_us = now_us;
            pace->started = true;
        }
        pace->reached_s = seconds;
        double ahead_s =
            (seconds - pace->origin_s) / pace->speed - to_seconds(now_us - pace->origin_us);
        if (ahead_s > 0) {
            *wait_us = (int64_t)ceil(fmin(ahead_s, 3600) * (double)SECOND_US);
            pace->beat_us = row > first ? now_us + REPLAY_BEAT_US : 0;
            return row;
        }
    }
    return pace->count;
}

void pace_free(struct pace *pace)
{
    free(pace->seconds);
}
