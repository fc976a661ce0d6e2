/* Scans one camera's recordings as detect() does, and starts on the next ones while cores are free.
 */
#pragma once

#include "connect/video/recordings.h"
#include "vision/scan/scan_set.h"

/* Zero it, and set the first three, to start. */
struct scanner {
    struct scan_options options; /* without a path */
    int threads;
    struct monitor monitor;
    struct scan_set *set;
    size_t cursor_count;
};

/* Gives `recording`, which has just left the queue, a cursor. Earlier ones may be freed. */
enum status scanner_start(struct scanner *scanner, struct recording *recording,
                          struct recordings *queue, struct error *error);

/* Frees the threads, the model and all cursors. */
void scanner_rest(struct scanner *scanner, struct recordings *queue);
