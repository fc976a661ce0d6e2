/* Whether each of the latest tracks is kept or shed, in a fixed amount of memory. A track is
 * forgotten only after FATES_REMEMBERED others have had rows since its last. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FATES_REMEMBERED = 32768,
};

enum fate {
    FATE_UNKNOWN,
    FATE_KEPT,
    FATE_SHED,
};

/* All zeros is empty. */
struct track_fates {
    uint64_t slots[2][2 * FATES_REMEMBERED]; /* two generations of hashes, with a fate in each */
    size_t newer, count;
};

enum fate track_fate(const struct track_fates *fates, uint64_t track);
void track_set_fate(struct track_fates *fates, uint64_t track, enum fate fate);
