/* The clock of a replay: when each row is due. Set `speed`, and zero the rest, to start. */
#pragma once

#include "db/rows.h"

struct pace {
    double speed;
    bool started;
    double origin_s; /* the row's time that is due at `origin_us`; numbers count as seconds */
    int64_t origin_us;
    double reached_s;
    int64_t beat_us; /* no rows are due before it */

    double *seconds; /* for each of the loaded rows */
    size_t count, capacity;
};

/* False when out of memory. */
bool pace_load(struct pace *pace, const struct db_rows *rows, const struct db_schema *schema,
               size_t time_column);

/* The end of the rows from `first` on that are due, and how long the next one has to wait. */
size_t pace_take_due(struct pace *pace, size_t first, int64_t now_us, int64_t *wait_us);
void pace_free(struct pace *pace);
