#include "events/grid.h"

#include "base/array.h"
#include "base/division.h"

#include <math.h>
#include <stdlib.h>

/* A little inside what DuckDB can show. */
#define TIMESTAMP_RANGE_US INT64_C(9200000000000000000)

/* Past this, neighbouring bounds may be the same double. */
#define MAX_FRACTION_NUMBER 0x1p51

static enum status out_of_range(struct error *error)
{
    error_format(error, STATUS_INVALID, "a window's bounds are out of range");
    error_hint(error, "a time is infinite or too large, or the window is far too long or short");
    return STATUS_INVALID;
}

static bool in_range(enum time_kind kind, int64_t tick)
{
    return kind == TIME_WHOLE || (tick > -TIMESTAMP_RANGE_US && tick < TIMESTAMP_RANGE_US);
}

static enum status check_length(struct length length, const char *name, struct error *error)
{
    if (length.months && length.whole)
        return error_set(error, STATUS_INVALID,
                         "a window's %s cannot mix months with days or shorter units", name);
    if (length.months > 0 || length.whole > 0 || (length.fraction > 0 && isfinite(length.fraction)))
        return STATUS_OK;
    return error_set(error, STATUS_INVALID, "a window's %s must be above zero, and finite", name);
}

static bool becomes_whole(double value, double scale)
{
    return fabs(value * scale) < 0x1p53 && round(value * scale) / scale == value;
}

static bool all_become_whole(const struct grid_shape *shape, double scale)
{
    return becomes_whole(shape->slide.fraction, scale) &&
           becomes_whole(shape->size.fraction, scale) &&
           becomes_whole(shape->offset.fraction, scale);
}

/* The denominator of the simplest fraction that is very near `value`, by its continued fraction. */
static double denominator_of(double value)
{
    double before = 0;
    double denominator = 1;
    double rest = value;
    while (denominator < 1e6 && fabs(remainder(value * denominator, 1)) > 1e-9) {
        rest = 1 / (rest - floor(rest));
        double next = floor(rest) * denominator + before;
        before = denominator;
        denominator = next;
    }
    return denominator;
}

/* A power of ten, or the 30 of a slide of 7 / 30; else 0. */
static double find_scale(const struct grid_shape *shape)
{
    for (int64_t scale = 1; scale <= 1000000000; scale *= 10)
        if (all_become_whole(shape, (double)scale))
            return (double)scale;
    double scale = denominator_of(shape->slide.fraction);
    scale *= denominator_of(shape->size.fraction * scale);
    scale *= denominator_of(shape->offset.fraction * scale);
    return scale < 1e6 && all_become_whole(shape, scale) ? scale : 0;
}

static void set_fractions(struct grid *grid, const struct grid_shape *shape)
{
    double slide = shape->slide.fraction;
    double size = shape->size.fraction;
    double offset = shape->offset.fraction;
    double scale = find_scale(shape);
    if (scale > 0) {
        slide = round(slide * scale);
        size = round(size * scale);
        offset = round(offset * scale);
    }
    double rest = fmod(size, slide);
    grid->slides = llround((size - rest) / slide);
    grid->scaled = (struct scaled_lengths){scale > 0 ? scale : 1, slide, fmod(offset, slide), rest};
}

static bool fits_calendar(struct length length)
{
    const int64_t most = CALENDAR_RANGE_US / 4;
    return length.whole > -most && length.whole < most &&
           llabs(length.months) < most / CALENDAR_MONTH_US;
}

static enum status set_calendar(struct grid *grid, const struct grid_shape *shape,
                                struct error *error)
{
    bool monthly = shape->slide.months != 0;
    int64_t slide = monthly ? shape->slide.months : shape->slide.whole;
    int64_t size = monthly ? shape->size.months : shape->size.whole;
    if (!size || size % slide)
        return error_set(error, STATUS_INVALID,
                         "with months or a time zone, a window's size must be a whole number of "
                         "slides");
    if (shape->offset.months && !monthly)
        return error_set(error, STATUS_INVALID,
                         "an offset in months needs windows that slide by months");
    if (!fits_calendar(shape->size) || !fits_calendar(shape->offset))
        return out_of_range(error);
    grid->slides = size / slide;
    grid->calendar = (struct calendar){.step_months = shape->slide.months,
                                       .step_us = shape->slide.whole,
                                       .offset_months = shape->offset.months,
                                       .offset_us = shape->offset.whole};
    return shape->zone ? zone_open(&grid->calendar.zone, shape->zone, shape->zone_length, error)
                       : STATUS_OK;
}

static double magnitude(struct length length)
{
    return length.fraction + (double)length.whole +
           (double)length.months * (double)CALENDAR_MONTH_US;
}

static enum status check_shape(const struct grid_shape *shape, struct error *error)
{
    enum status status = check_length(shape->size, "size", error);
    if (!status)
        status = check_length(shape->slide, "slide", error);
    if (status)
        return status;
    if (!isfinite(shape->offset.fraction))
        return error_set(error, STATUS_INVALID, "a window's offset must be finite");
    if (shape->zone && shape->kind != TIME_TIMESTAMP)
        return error_set(error, STATUS_INVALID, "time_zone needs a time that is a timestamp");
    if (magnitude(shape->size) / magnitude(shape->slide) > GRID_MAX_WINDOWS) {
        error_format(error, STATUS_LIMIT, "each row would be in more than %d windows",
                     GRID_MAX_WINDOWS);
        error_hint(error, "use a longer slide or a shorter size");
        return STATUS_LIMIT;
    }
    return STATUS_OK;
}

enum status grid_open(struct grid *grid, const struct grid_shape *shape, struct error *error)
{
    enum status status = check_shape(shape, error);
    if (status)
        return status;
    *grid = (struct grid){.kind = shape->kind,
                          .on_calendar = shape->zone || shape->slide.months || shape->size.months ||
                                         shape->offset.months};
    if (grid->on_calendar)
        return set_calendar(grid, shape, error);
    if (shape->kind == TIME_FRACTION) {
        set_fractions(grid, shape);
    } else {
        grid->slide = shape->slide.whole;
        grid->size = shape->size.whole;
        grid->offset = floor_remainder(shape->offset.whole, grid->slide);
    }
    return STATUS_OK;
}

void grid_close(struct grid *grid)
{
    zone_close(&grid->calendar.zone);
}

/* The start of a window, or with `rest` a point that far into it. */
static double fraction_bound(const struct grid *grid, int64_t number, double rest)
{
    const struct scaled_lengths *scaled = &grid->scaled;
    return ((double)number * scaled->slide + scaled->offset + rest) / scaled->scale;
}

/* False if it is out of range. */
static bool numbered(const struct grid *grid, int64_t number, struct window *window)
{
    window->number = number;
    if (grid->kind != TIME_FRACTION)
        return !__builtin_mul_overflow(number, grid->slide, &window->start) &&
               !__builtin_add_overflow(window->start, grid->offset, &window->start) &&
               !__builtin_add_overflow(window->start, grid->size, &window->end) &&
               in_range(grid->kind, window->start) && in_range(grid->kind, window->end);
    if (fabs((double)number) > MAX_FRACTION_NUMBER)
        return false;
    double start = fraction_bound(grid, number, 0);
    double end = fraction_bound(grid, number + grid->slides, grid->scaled.rest);
    window->start = tick_from_fraction(start);
    window->end = tick_from_fraction(end);
    return isfinite(start) && isfinite(end);
}

/* The last number whose fraction_bound is at or before `time`. Division only comes close. */
static bool last_fraction_bound(const struct grid *grid, double time, double rest, int64_t *number)
{
    const struct scaled_lengths *scaled = &grid->scaled;
    double near = floor((time * scaled->scale - scaled->offset - rest) / scaled->slide);
    if (!(fabs(near) < MAX_FRACTION_NUMBER))
        return false;
    *number = (int64_t)near;
    while (fraction_bound(grid, *number, rest) > time)
        --*number;
    while (fraction_bound(grid, *number + 1, rest) <= time)
        ++*number;
    return true;
}

static bool find_fraction_pane(const struct grid *grid, double time, struct pane *pane)
{
    double rest = grid->scaled.rest;
    int64_t started = 0;
    int64_t ended = 0;
    if (!last_fraction_bound(grid, time, 0, &started) ||
        !last_fraction_bound(grid, time, rest, &ended))
        return false;
    pane->from = tick_from_fraction(
        fmax(fraction_bound(grid, started, 0), fraction_bound(grid, ended, rest)));
    pane->until = tick_from_fraction(
        fmin(fraction_bound(grid, started + 1, 0), fraction_bound(grid, ended + 1, rest)));
    pane->count = started - ended + grid->slides;
    return numbered(grid, ended - grid->slides + 1, &pane->first);
}

static bool find_whole_pane(const struct grid *grid, int64_t time, struct pane *pane)
{
    int64_t for_start = 0;
    int64_t for_end = 0;
    if (!in_range(grid->kind, time) || __builtin_sub_overflow(time, grid->offset, &for_start) ||
        __builtin_sub_overflow(for_start, grid->size, &for_end))
        return false;
    int64_t since_start = floor_remainder(for_start, grid->slide);
    int64_t since_end = floor_remainder(for_end, grid->slide);
    int64_t shorter = since_start < since_end ? since_start : since_end;
    int64_t longer = since_start < since_end ? since_end : since_start;
    int64_t ended = floor_divide(for_end, grid->slide);
    pane->count = floor_divide(for_start, grid->slide) - ended;
    return !__builtin_sub_overflow(time, shorter, &pane->from) &&
           !__builtin_add_overflow(time, grid->slide - longer, &pane->until) &&
           numbered(grid, ended + 1, &pane->first);
}

static bool find_calendar_pane(struct grid *grid, int64_t time, struct pane *pane)
{
    if (time < -CALENDAR_RANGE_US || time > CALENDAR_RANGE_US)
        return false;
    pane->from = calendar_at_or_before(&grid->calendar, time);
    pane->until = calendar_after(&grid->calendar, time);
    pane->count = grid->slides;
    pane->first = (struct window){.start = pane->from, .end = pane->until};
    if (grid->pane.count && pane->from == grid->pane.until) { /* no need to walk all the way */
        pane->first.start = calendar_after(&grid->calendar, grid->pane.first.start);
        return true;
    }
    for (int64_t i = 1; i < grid->slides; i++)
        pane->first.start = calendar_at_or_before(&grid->calendar, pane->first.start - 1);
    return true;
}

enum status grid_find_pane(struct grid *grid, int64_t time, struct error *error)
{
    struct pane pane;
    bool found = false;
    if (grid->on_calendar)
        found = find_calendar_pane(grid, time, &pane);
    else if (grid->kind == TIME_FRACTION)
        found = find_fraction_pane(grid, tick_to_fraction(time), &pane);
    else
        found = find_whole_pane(grid, time, &pane);
    if (!found)
        return out_of_range(error);
    grid->pane = pane;
    return STATUS_OK;
}

enum status grid_numbered_window(const struct grid *grid, int64_t number, struct window *window,
                                 struct error *error)
{
    return numbered(grid, number, window) ? STATUS_OK : out_of_range(error);
}

enum status grid_next_window(struct grid *grid, struct window *window, struct error *error)
{
    if (!grid->on_calendar)
        return grid_numbered_window(grid, window->number + 1, window, error);
    *window = (struct window){calendar_after(&grid->calendar, window->start),
                              calendar_after(&grid->calendar, window->end), window->number + 1};
    return STATUS_OK;
}

enum status grid_open_for_gap(struct grid *grid, enum time_kind kind, struct length gap,
                              struct error *error)
{
    if (gap.months)
        return error_set(error, STATUS_INVALID,
                         "a session's gap cannot be in months or years, whose lengths vary");
    struct grid_shape cells = {.kind = kind, .slide = gap, .size = gap};
    enum status status = check_length(gap, "gap", error);
    return status ? status : grid_open(grid, &cells, error);
}

/* So that 0.2 after 0.1 is exactly 0.3. */
static double add_slide(const struct scaled_lengths *scaled, double time)
{
    const double finer[] = {1, 3e3, 3e6}; /* the time may have more places, or be in thirtieths */
    for (size_t i = 0; i < COUNT_OF(finer); i++) {
        double scale = scaled->scale * finer[i];
        if (becomes_whole(time, scale))
            return (round(time * scale) + scaled->slide * finer[i]) / scale;
    }
    return time + scaled->slide / scaled->scale;
}

enum status grid_session_end(const struct grid *grid, int64_t time, int64_t *end,
                             struct error *error)
{
    if (grid->kind != TIME_FRACTION) {
        bool fits = !__builtin_add_overflow(time, grid->size, end) && in_range(grid->kind, time) &&
                    in_range(grid->kind, *end);
        return fits ? STATUS_OK : out_of_range(error);
    }
    double sum = add_slide(&grid->scaled, tick_to_fraction(time));
    *end = tick_from_fraction(sum);
    return isfinite(sum) && *end > time ? STATUS_OK : out_of_range(error);
}
