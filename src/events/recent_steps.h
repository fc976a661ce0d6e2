/* For rows at the starts of even steps, one for each: every step, with the rows of it and of those
 * just before. A step without a row is given with the next row, since until then the input may
 * simply have ended. */
#pragma once

#include "events/machine.h"

enum recent_slot {
    RECENT_TIME,
    RECENT_ROWS,
    RECENT_SLOT_COUNT,
};

/* The spec has `step_us`; `look_back`, in steps; and `most_blanks`, the steps without a row that it
 * gives in a run. */
extern const struct machine_def recent_steps_machine;
