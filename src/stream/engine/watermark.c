#include "stream/engine/watermark.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAP_WITNESSES = 3, /* rows in a run that it takes to believe a leap in time */
};

static enum time_kind kind_of(const struct relation *source)
{
    return source->schema.columns[source->time_column].time_kind;
}

static enum status read_length(const struct relation *source, const char *name, const char *text,
                               int64_t *length, struct error *error)
{
    const double longest = 0x1p62;
    enum time_kind kind = kind_of(source);
    double number = -1;
    bool is_number = db_parse_number(text, &number) && number >= 0 && number < longest;
    if (is_number && (kind != TIME_TIMESTAMP || number == 0)) {
        *length = kind == TIME_FRACTION ? tick_from_fraction(number) : (int64_t)ceil(number);
        return STATUS_OK;
    }
    if (kind == TIME_TIMESTAMP && !is_number && db_parse_interval(text, length) && *length >= 0)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID, "%s cannot be '%s': %s is a %s", name, text,
                     source->schema.columns[source->time_column].name,
                     kind == TIME_TIMESTAMP
                         ? "timestamp, so it takes a length of time such as '5 seconds'"
                         : "number, so it takes a number that is not negative");
}

enum status watermark_configure(struct relation *source, struct error *error)
{
    struct source_state *state = source->source;
    const char *lateness = option_list_get(&source->definition.options, "lateness");
    const char *max_leap = option_list_get(&source->definition.options, "max_leap");
    if (!max_leap && kind_of(source) == TIME_TIMESTAMP)
        max_leap = DEFAULT_MAX_LEAP;
    state->limits_leaps = max_leap != NULL;
    enum status status =
        read_length(source, "lateness", lateness ? lateness : "0", &state->lateness, error);
    return status || !max_leap ? status
                               : read_length(source, "max_leap", max_leap, &state->max_leap, error);
}

/* Stays strictly between TICK_START and TICK_END. */
static int64_t shifted(const struct relation *source, int64_t tick, int64_t length, int sign)
{
    if (kind_of(source) == TIME_FRACTION)
        return tick_from_fraction(tick_to_fraction(tick) + sign * tick_to_fraction(length));
    int64_t sum = 0;
    if (__builtin_add_overflow(tick, sign * length, &sum) || sum == TICK_START || sum == TICK_END)
        return sign > 0 ? TICK_END - 1 : TICK_START + 1;
    return sum;
}

/* A number has no unit, but one that is a date of our age in seconds or milliseconds probably is.
 */
static int64_t year_after_epoch(const struct relation *source, int64_t tick)
{
    const double year_s = 366 * 86400;
    const double first_s = 1e9;
    const double last_s = 4e9;
    bool is_fraction = kind_of(source) == TIME_FRACTION;
    double time = is_fraction ? tick_to_fraction(tick) : (double)tick;
    double unit = time < last_s ? 1 : 1000;
    if (time < first_s * unit || time >= last_s * unit)
        return TICK_END;
    return is_fraction ? tick_from_fraction(time + year_s * unit) : (int64_t)(time + year_s * unit);
}

/* The latest time that is no leap. Before any row, a timestamp is held against the clock. */
static int64_t horizon(const struct relation *source, int64_t now_us)
{
    int64_t known = source->watermark > source->greatest ? source->watermark : source->greatest;
    if (known == TICK_START && kind_of(source) == TIME_TIMESTAMP)
        known = now_us;
    if (known == TICK_START || known == TICK_END)
        return TICK_END;
    return source->source->limits_leaps ? shifted(source, known, source->source->max_leap, 1)
                                        : year_after_epoch(source, known);
}

bool watermark_observe(struct relation *source, int64_t tick, int64_t now_us)
{
    struct source_state *state = source->source;
    if (tick <= source->greatest || tick <= horizon(source, now_us)) {
        state->leaps = 0;
        source->greatest = tick > source->greatest ? tick : source->greatest;
        return false;
    }
    state->leap_start = state->leaps++ == 0 || tick < state->leap_start ? tick : state->leap_start;
    /* A stream that has kept to the past is never believed to have reached the far future. */
    bool of_past = kind_of(source) == TIME_TIMESTAMP && source->greatest != TICK_START &&
                   source->greatest <= now_us;
    if (state->leaps < LEAP_WITNESSES ||
        (of_past && state->leap_start > shifted(source, now_us, state->max_leap, 1)))
        return true;
    source->greatest = state->leap_start;
    state->leaps = 0;
    return watermark_observe(source, tick, now_us);
}

static int compare_ticks(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

size_t watermark_observe_all(struct relation *source, int64_t *ticks, size_t count, int64_t now_us)
{
    int64_t least = TICK_END;
    int64_t most = TICK_START;
    for (size_t i = 0; i < count; i++) {
        least = ticks[i] < least ? ticks[i] : least;
        most = ticks[i] > most ? ticks[i] : most;
    }
    if (count == 0)
        return 0;
    if (least <= horizon(source, now_us)) {
        watermark_observe(source, least, now_us);
        if (most <= horizon(source, now_us))
            return watermark_observe(source, most, now_us);
    }
    qsort(ticks, count, sizeof *ticks, compare_ticks);
    size_t ignored = 0;
    for (size_t i = 0; i < count; i++)
        ignored = watermark_observe(source, ticks[i], now_us) ? ignored + 1 : 0;
    return ignored;
}

void watermark_follow(struct relation *source, int64_t limit)
{
    if (source->greatest == TICK_START)
        return;
    int64_t tick = shifted(source, source->greatest, source->source->lateness, -1);
    tick = limit < tick ? limit : tick;
    source->watermark = tick > source->watermark ? tick : source->watermark;
}
