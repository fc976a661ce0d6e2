/* Files as a look at the disk has found them. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

#include <stdint.h>

struct stamp {
    int64_t inode, size, modified_us;
};

bool stamp_of_path(const char *path, struct stamp *stamp);
bool stamp_of_open_file(int descriptor, struct stamp *stamp, bool *deleted);

struct sighting {
    const char *path; /* borrowed from the list's `paths` */
    struct stamp stamp;
    bool claimed;     /* by a file that is followed */
    bool is_original; /* among rotated files, it has the name that they had */
};

/* All zeros is an empty list. */
struct sightings {
    struct text_list paths;
    struct sighting *items;
    struct sighting **by_inode;
    size_t count;
};

/* Fills in the rest from `paths`. Those that have gone are left out. False when out of memory. */
bool sightings_look(struct sightings *sightings);

/* One with that inode that is not claimed, at `path` if there is a choice; or NULL. */
struct sighting *sightings_find(const struct sightings *sightings, int64_t inode, const char *path);

/* The files that the one at `path` may have become, in the order in which they were last written:
 * any in its folder with its inode, those with names such as app.csv.1, app.csv-20260105.gz and
 * app-1.csv that are no older than it was, and last whatever is at `path` now. Unless `thorough`,
 * the folder is not listed, and only `path`.gz is tried. */
enum status sightings_of_rotation(const char *path, struct stamp was, bool thorough,
                                  struct sightings *sightings, struct error *error);

void sightings_free(struct sightings *sightings);
