/* Applying a deploy file. */
#pragma once

#include "cli/arguments.h"
#include "sightline.h"

struct deploy_settings {
    const char *file;
    bool dry_run, loses_history;
    bool logs; /* what it does goes to the server's log, and not to standard output */
};

enum exit_status deploy_file(struct sightline *db, const struct deploy_settings *settings);
