#include "events/calendar.h"

#include "base/clock.h"
#include "base/division.h"

#include <stdbool.h>

static int64_t leap_years_through(int64_t year)
{
    return floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

/* Months count from January 1970. */
static int64_t month_start(int64_t month)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    int64_t years = floor_divide(month, 12);
    int64_t in_year = month - 12 * years;
    int64_t leap_days = leap_years_through(1969 + years + (in_year > 1)) - leap_years_through(1969);
    return (365 * years + leap_days + days_before[in_year]) * 86400 * SECOND_US;
}

static int64_t month_of(int64_t time_us)
{
    int64_t month = floor_divide(time_us, CALENDAR_MONTH_US) + 1;
    while (month_start(month) > time_us)
        month--;
    return month;
}

/* The start of the step that holds `wall`, or of the one `ahead` of it, all on the wall clock. */
static int64_t wall_step(const struct calendar *calendar, int64_t wall, int64_t ahead)
{
    wall -= calendar->offset_us;
    if (calendar->step_us)
        return (floor_divide(wall, calendar->step_us) + ahead) * calendar->step_us +
               calendar->offset_us;
    int64_t step = floor_divide(month_of(wall) - calendar->offset_months, calendar->step_months);
    return month_start((step + ahead) * calendar->step_months + calendar->offset_months) +
           calendar->offset_us;
}

/* From when the era's wall clock starts steps. */
static int64_t counts_from(const struct calendar *calendar, struct zone_era era)
{
    int64_t repeated = era.offset_before - era.offset;
    bool shorter_than_step = calendar->step_months || repeated < calendar->step_us;
    return repeated > 0 && shorter_than_step ? era.from + repeated : era.from;
}

static bool skips_a_start(const struct calendar *calendar, struct zone_era era)
{
    return era.offset > era.offset_before &&
           wall_step(calendar, era.from + era.offset, 0) >= era.from + era.offset_before;
}

int64_t calendar_at_or_before(struct calendar *calendar, int64_t time_us)
{
    for (;;) {
        struct zone_era era = zone_era_at(&calendar->zone, time_us);
        int64_t start = wall_step(calendar, time_us + era.offset, 0) - era.offset;
        if (start >= counts_from(calendar, era))
            return start;
        if (skips_a_start(calendar, era))
            return era.from;
        time_us = era.from - 1;
    }
}

int64_t calendar_after(struct calendar *calendar, int64_t time_us)
{
    struct zone_era era = zone_era_at(&calendar->zone, time_us);
    for (;;) {
        int64_t from = counts_from(calendar, era);
        int64_t passed = from > time_us ? from - 1 : time_us;
        int64_t start = wall_step(calendar, passed + era.offset, 1) - era.offset;
        if (start < era.until)
            return start;
        era = zone_era_at(&calendar->zone, era.until);
        if (skips_a_start(calendar, era))
            return era.from;
    }
}
