/* Public clips for `sightline demo`, which are fetched into the user's cache when first needed. */
#pragma once

#include "base/download.h"

struct demo_sample {
    const char *file;
    struct download download;
    const char *credit;
    const char *camera, *title, *tag;
    const char *sql; /* its zones, views and rules */
};

/* Ends with one that has no file. */
extern const struct demo_sample demo_samples[];

/* Gives its path, for the caller to free. */
enum status demo_sample_find(const struct demo_sample *sample, const atomic_bool *cancelled,
                             char **path, struct error *error);
