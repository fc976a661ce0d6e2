/* Windows of one size, one starting every slide. Times and bounds are ticks. */
#pragma once

#include "base/tick.h"
#include "events/calendar.h"

#include <stdbool.h>

enum {
    GRID_MAX_WINDOWS = 1000000, /* that hold one time */
};

/* Which members count depends on the kind of time. */
struct length {
    int64_t whole; /* or microseconds */
    int64_t months;
    double fraction;
};

struct grid_shape {
    enum time_kind kind;
    struct length slide, size, offset;
    const char *zone; /* not terminated; NULL for none */
    size_t zone_length;
};

struct window {
    int64_t start, end;
    int64_t number; /* the next window has the next; on a calendar it means nothing more */
};

/* A stretch of time with no bound inside it, so all of it is in the same windows. */
struct pane {
    int64_t from, until;
    struct window first; /* the earliest window that ends after it */
    int64_t count;       /* of the windows that hold it: none between windows */
};

/* Fractional lengths, multiplied by a `scale` that makes them whole if there is one. Then three
 * slides of 0.1 are exactly 0.3. */
struct scaled_lengths {
    double scale, slide, offset;
    double rest; /* of the size, past its whole slides */
};

/* For one thread at a time. */
struct grid {
    enum time_kind kind;
    bool on_calendar;
    int64_t slides; /* whole ones in the size */
    int64_t slide, size, offset;
    struct scaled_lengths scaled;
    struct calendar calendar;
    struct pane pane; /* the last one found */
};

/* Refuses lengths that make no windows. Only an open grid needs closing. */
enum status grid_open(struct grid *grid, const struct grid_shape *shape, struct error *error);
void grid_close(struct grid *grid);

enum status grid_find_pane(struct grid *grid, int64_t time, struct error *error);

/* Sets `grid->pane` to that of `time`. Fails if a bound would be out of range. */
static inline enum status grid_move_to(struct grid *grid, int64_t time, struct error *error)
{
    return time >= grid->pane.from && time < grid->pane.until ? STATUS_OK
                                                              : grid_find_pane(grid, time, error);
}

/* Not for a calendar. */
enum status grid_numbered_window(const struct grid *grid, int64_t number, struct window *window,
                                 struct error *error);

/* Replaces a window with the one after it. */
enum status grid_next_window(struct grid *grid, struct window *window, struct error *error);

/* A session of one row lasts from its time until `gap` later. The grid is of cells that long. */
enum status grid_open_for_gap(struct grid *grid, enum time_kind kind, struct length gap,
                              struct error *error);
enum status grid_session_end(const struct grid *grid, int64_t time, int64_t *end,
                             struct error *error);
