#include "events/moving/beats.h"

#include "events/grid.h"

#include <stdlib.h>

struct beats {
    struct grid grid;
};

enum status beats_open(enum time_kind kind, int64_t whole, double fraction, struct beats **beats,
                       struct error *error)
{
    struct length step = {.whole = whole, .fraction = fraction};
    struct beats *opened = malloc(sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    enum status status = grid_open(
        &opened->grid, &(struct grid_shape){.kind = kind, .slide = step, .size = step}, error);
    if (status)
        free(opened);
    else
        *beats = opened;
    return status;
}

void beats_close(struct beats *beats)
{
    if (beats)
        grid_close(&beats->grid);
    free(beats);
}

enum status beats_round_up(struct beats *beats, int64_t *tick, struct error *error)
{
    enum status status = grid_move_to(&beats->grid, *tick, error);
    if (!status && beats->grid.pane.first.start != *tick)
        *tick = beats->grid.pane.first.end;
    return status;
}
