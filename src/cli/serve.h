/* Running the server until a signal stops it. */
#pragma once

#include "cli/arguments.h"
#include "server/server.h"

/* Call it before the database is opened, so that no thread is ever handed the signals that
 * serve_until_stopped waits for. */
void serve_hold_signals(void);

/* As sightline_open, but if a server holds the file, the error says which. */
enum sightline_status serve_open(const char *path, struct sightline **db,
                                 struct sightline_error *error);

/* Refuses, as bad usage of `command`, a --map-tiles that is no URL. NULL is fine. */
enum exit_status serve_check_map_tiles(const char *command, const char *url);

/* Prints the server's address, with the console's `page` unless that is NULL, and returns after
 * SIGTERM or SIGINT, with all requests ended. The caller then closes `db`, and has a few seconds
 * for that before the process ends anyway. */
enum exit_status serve_until_stopped(struct sightline *db, const struct server_options *options,
                                     const char *page);
