/* The recordings of one camera that wait to be read, in order, and the memory of those that were.
 */
#pragma once

#include "base/monitor.h"
#include "connect/video/folder_watch.h"
#include "vision/video/inputs.h"

#include <jansson.h>

/* Tells a file from others, also from an earlier one of the same name, without its times: those
 * change when a folder is restored or touched. Hashes, so that a position stays small. */
struct file_mark {
    int64_t path, content;
    int64_t size;
};

enum clue {
    CLUE_NONE,
    CLUE_MODIFIED, /* when it was last written, less its length: only a guess */
    CLUE_STATED,   /* in its metadata or its name */
};

struct recording {
    struct video_inputs inputs; /* of one */
    struct file_mark mark;
    enum clue clue;
    int64_t start_us; /* by the clue */
    int64_t order_us;
    struct scan_cursor *cursor; /* for whoever scans it ahead */
};

struct recording_rules {
    double fps;
    bool follow;
    bool ignores_clues; /* they all follow on from a given time */
    int64_t settle_us;
};

struct recordings {
    struct recording_rules rules;
    struct folder_watch watch;
    bool several; /* from a folder or a glob */
    struct recording *queue;
    size_t count, capacity;
    struct file_mark *read; /* by content; without sizes */
    size_t read_count, read_capacity;
};

/* Borrows `pattern`. `saved` is from recordings_save, or NULL at first: only then is a missing or
 * unreadable input an error. Close it after a failure too. */
enum status recordings_open(struct recordings *recordings, const char *pattern,
                            const struct recording_rules *rules, const char *saved,
                            const struct monitor *monitor, struct error *error);
void recordings_close(struct recordings *recordings);

/* Queues what is new in a followed folder. Call it from `watch.next_look_us` on. */
enum status recordings_look(struct recordings *recordings, const struct monitor *monitor,
                            struct error *error);

/* The place in the queue of the file that had that mark and is the same or has only grown, or -1.
 */
ptrdiff_t recordings_find(const struct recordings *recordings, const struct file_mark *mark);

/* The caller frees its `inputs`. */
struct recording recordings_take(struct recordings *recordings, size_t index);

/* The earliest stated time in the queue, or INT64_MAX. */
int64_t recordings_earliest(const struct recordings *recordings);

/* False when out of memory. */
bool recordings_mark_read(struct recordings *recordings, const struct file_mark *mark);

/* A JSON string; NULL when out of memory. */
json_t *recordings_save(const struct recordings *recordings);
