/* The moments at which a wall clock starts a new step, such as an hour or a month.
 *
 * A step whose start the clocks skip begins at the change. One whose start they show twice begins
 * the first time, and again the second only if they went back by a whole step or more. So a day
 * may last 25 hours, and then has 25 hours in it. */
#pragma once

#include "events/zone.h"

/* Times, steps and offsets must be within this many microseconds of 0, some 70,000 years. */
#define CALENDAR_RANGE_US (INT64_C(1) << 61)
#define CALENDAR_MONTH_US INT64_C(2629746000000) /* on average */

struct calendar {
    int64_t step_months, step_us; /* one of them is 0 */
    int64_t offset_months, offset_us;
    struct zone zone;
};

int64_t calendar_at_or_before(struct calendar *calendar, int64_t time_us);
int64_t calendar_after(struct calendar *calendar, int64_t time_us);
