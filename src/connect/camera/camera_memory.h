/* What a live camera carries across restarts. It is part of every commit, so it is packed: about
 * 30 bytes for a camera, 20 for each open track and 1 for each frame of the open span. */
#pragma once

#include "base/text.h"
#include "connect/camera/gap_log.h"
#include "connect/camera/roster.h"
#include "connect/video/camera_log.h"

struct camera_memory {
    char *name;
    bool is_retired; /* the source's query no longer gives it */
    struct camera_log log;
    struct gap_log gaps;
    int64_t last_id;
    int64_t origin_us; /* of `seconds`, once the log has started */
};

/* Without its state. */
struct camera_report camera_memory_report(const struct camera_memory *memory);

struct camera_memories {
    struct camera_memory **items; /* each stays at its address */
    size_t count, capacity;
};

/* `packed` may be NULL, for none. Free them after a failure too. */
enum status camera_memories_load(struct camera_memories *memories, const char *packed,
                                 struct ledger *ledger, struct error *error);

/* A JSON string; NULL when out of memory. */
json_t *camera_memories_save(const struct camera_memories *memories);
void camera_memories_free(struct camera_memories *memories);

/* Adds it if it is new, and then leaves its `gaps.covered_us` 0. NULL when out of memory. */
struct camera_memory *camera_memories_find(struct camera_memories *memories, const char *name);
