/* Makes a period's readings into a packed block. */
#pragma once

#include "geo/sketch/block.h"
#include "geo/sketch/frame.h"

/* With neither, it keeps all that stands out of the readings' noise. */
struct sizing {
    size_t rank;      /* or 0 */
    double max_error; /* the root mean square, or 0 */
};

struct period_of_readings {
    int64_t start_us, end_us, wall_us;
    size_t slots;
    const struct frame_of_readings *frames;
    const size_t *frame_slots; /* two frames share one when the clocks go back */
    size_t frame_count;
};

/* Adds the block to `packed`. */
enum status block_compress(const struct period_of_readings *period, struct sizing sizing,
                           struct block_head *head, struct text *packed, struct error *error);
