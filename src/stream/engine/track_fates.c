#include "stream/engine/track_fates.h"

#include <string.h>

enum {
    SLOTS = 2 * FATES_REMEMBERED,
    FATE_BITS = 2,
    FATE_MASK = (1 << FATE_BITS) - 1,
};

/* The track's slot, or the empty one where it belongs. */
static size_t find_slot(const uint64_t *slots, uint64_t track)
{
    size_t slot = track % SLOTS;
    while (slots[slot] && (slots[slot] & ~(uint64_t)FATE_MASK) != track << FATE_BITS)
        slot = (slot + 1) % SLOTS;
    return slot;
}

enum fate track_fate(const struct track_fates *fates, uint64_t track)
{
    const uint64_t *newer = fates->slots[fates->newer];
    const uint64_t *older = fates->slots[!fates->newer];
    uint64_t entry = newer[find_slot(newer, track)];
    return (enum fate)((entry ? entry : older[find_slot(older, track)]) & FATE_MASK);
}

void track_set_fate(struct track_fates *fates, uint64_t track, enum fate fate)
{
    if (fates->count == FATES_REMEMBERED) {
        fates->newer = !fates->newer;
        fates->count = 0;
        memset(fates->slots[fates->newer], 0, sizeof fates->slots[0]);
    }
    uint64_t *slots = fates->slots[fates->newer];
    uint64_t *slot = &slots[find_slot(slots, track)];
    fates->count += *slot == 0;
    *slot = track << FATE_BITS | (uint64_t)fate;
}
