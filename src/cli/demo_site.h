/* The cameras, zones, views and rules of `sightline demo`. */
#pragma once

#include "cli/demo.h"

struct demo_site {
    const char *videos; /* a file, a folder or a glob; NULL for the samples */
    const char *model;  /* or NULL */
};

/* For a demo whose context is one of those. */
enum exit_status demo_site_create(struct demo *demo);
