/* The cameras, zones, views and rules of `sightline demo`. */
#pragma once

#include "cli/runner.h"

#include <stdatomic.h>

struct demo_site {
    struct sightline *db;
    const char *videos; /* a file, a folder or a glob; NULL for the samples */
    const char *model;  /* or NULL */
    const char *folder; /* for recordings */
    atomic_bool cancelled;
};

/* Reports its own failures. */
enum exit_status demo_site_create(const struct demo_site *site);
