/* The files of one camera's recording: FOLDER/gate/2026-01-05/20260105_080000.040000.mkv. Nothing
 * with another name is ever read or deleted. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct segment {
    int64_t start_us;
    int64_t written_us; /* by the file's own date */
    int64_t size;
};

/* In order of time. All zeros is empty. */
struct segments {
    struct segment *items;
    size_t count, capacity;
};

/* The caller frees these. NULL when out of memory. */
char *segments_folder(const char *top, const char *camera);
char *segment_path(const char *folder, int64_t start_us);

/* Creates the file, and any missing folders. */
enum status segment_create(const char *path, int *file, struct error *error);

/* Removes its day's folder too, if that is then empty. One that has gone already is no failure. */
enum status segment_delete(const char *folder, int64_t start_us, struct error *error);

/* Adds those that start on the days from one time to the other. A missing folder has none. */
enum status segments_list(const char *folder, int64_t from_us, int64_t to_us,
                          struct segments *segments, struct error *error);

/* False when out of memory. */
bool segments_add(struct segments *segments, struct segment segment);
void segments_free(struct segments *segments);
