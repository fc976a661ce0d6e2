/* What the demos share: a server on a temporary database, of which nothing is left afterwards. */
#pragma once

#include "cli/arguments.h"
#include "server/server.h"

#include <stdatomic.h>

struct demo {
    struct server_options options;
    const char *page; /* of the console, to start at, as "#/map"; or NULL */
    /* Fills the database, and reports its own failures. */
    enum exit_status (*create)(struct demo *demo);
    /* Runs on a thread of its own while the server does, until `cancelled`. May be NULL. */
    void (*feed)(struct demo *demo, struct sightline *session);
    void *context;

    /* demo_run sets these. */
    struct sightline *db;
    const char *folder;
    atomic_bool cancelled;
};

enum exit_status demo_run(struct demo *demo);

/* `argv[0]` is "traffic". */
int demo_traffic_command(int argc, char **argv);
