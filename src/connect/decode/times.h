/* Dates and times as people write them. A reader gives NULL, or what is wrong. */
#pragma once

#include "connect/decode/numbers.h"

enum day_order {
    ORDER_UNKNOWN,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST,
};

/* In UTC, since 1970. */
struct instant {
    int64_t seconds;
    int32_t nanoseconds;
    bool has_clock;       /* it was written with a time of day */
    enum day_order shows; /* the only order in which it can be read, if there is just one */
};

/* What a reader gives, by address, for a date such as 01/02/2026 when the order is unknown. */
extern const char ambiguous_date[];

/* A date, with a time of day and an offset or without. */
const char *read_calendar_time(struct db_text text, enum day_order order, struct instant *instant);

/* The unit in which a number is a time in the years from `first_year` to 2100; else UNIT_BY_SIZE.
 */
enum time_unit epoch_unit(const struct number *number, int first_year);

/* Either of the above. */
const char *read_time(struct db_text text, enum day_order order, enum time_unit unit,
                      const struct number_style *style, struct instant *instant);

enum {
    /* A number in a column of timestamps is believed from this year on, when seconds get 9 digits,
     */
    FIRST_EPOCH_YEAR = 1974,
    /* and a column of numbers is taken for timestamps from this one. */
    FIRST_INFERRED_EPOCH_YEAR = 2000,
};

int64_t instant_microseconds(struct instant instant);
