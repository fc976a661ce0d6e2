/* Text to numbers, times and lengths of time, by DuckDB's casts. */
#include "base/clock.h"
#include "db/internal.h"

#include <math.h>

/* A getter casts the value in place. If that fails, it gives a number all the same. */
static bool has_become(duckdb_value value, duckdb_type type)
{
    return duckdb_get_type_id(duckdb_get_value_type(value)) == type && !duckdb_is_null_value(value);
}

bool db_parse_number(const char *text, double *number)
{
    duckdb_value value = duckdb_create_varchar(text);
    if (!value)
        return false;
    *number = duckdb_get_double(value);
    bool parsed = has_become(value, DUCKDB_TYPE_DOUBLE) && isfinite(*number);
    duckdb_destroy_value(&value);
    return parsed;
}

bool db_parse_timestamp(const char *text, int64_t *time_us)
{
    duckdb_value value = duckdb_create_varchar(text);
    if (!value)
        return false;
    duckdb_timestamp time = duckdb_get_timestamp_tz(value);
    bool parsed = has_become(value, DUCKDB_TYPE_TIMESTAMP_TZ) && duckdb_is_finite_timestamp(time);
    duckdb_destroy_value(&value);
    *time_us = time.micros;
    return parsed;
}

bool db_parse_interval(const char *text, int64_t *length_us)
{
    const double day_us = 86400 * (double)SECOND_US;
    duckdb_value value = duckdb_create_varchar(text);
    if (!value)
        return false;
    duckdb_interval interval = duckdb_get_interval(value);
    int years = interval.months / 12;
    double days = years * 365.25 + interval.months % 12 * 30 + interval.days;
    bool parsed = has_become(value, DUCKDB_TYPE_INTERVAL) &&
                  fabs(days * day_us) + fabs((double)interval.micros) < 0x1p62;
    duckdb_destroy_value(&value);
    *length_us = parsed ? llround(days * day_us) + interval.micros : 0;
    return parsed;
}
