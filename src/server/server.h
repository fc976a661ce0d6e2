/* The HTTP server, on a database that is already open. */
#pragma once

#include "sightline.h"

struct server_options {
    const char *database; /* its path, beside which the command's socket goes; or NULL */
    const char *listen;   /* HOST:PORT; NULL for the default */
    const char *tls_cert, *tls_key;
    const char *hosts;     /* further names that clients may use, with commas between; or NULL */
    bool behind_tls_proxy; /* so that another address than loopback needs no TLS of ours */
    bool needs_tokens;     /* even if the database has none, as after server_needs_tokens */
    const char *map_tiles, *map_credit; /* for the console; or NULL */

    /* 0 for the default */
    double time_limit_s, max_time_limit_s;
    double request_timeout_s; /* for a request's head, and for a client that reads nothing */
    double session_timeout_s;
    int max_queries, max_connections;
};

/* Of the scheme, host and port of an http or https URL. 0 if it has none that a policy could name.
 */
size_t server_origin_length(const char *url);

struct server;

/* Takes the warnings of `db`. Until server_stop, `db` and the strings of `options` must last. */
enum sightline_status server_start(struct sightline *db, const struct server_options *options,
                                   struct server **server, struct sightline_error *error);

/* As "http://127.0.0.1:8470". */
const char *server_url(const struct server *server);

/* Whether its database has had a token since it started. */
bool server_needs_tokens(struct server *server);

/* Reads the certificate and key again. If they are bad, says so in the log and keeps the old. */
void server_reload(struct server *server);

/* Interrupts all requests, and waits for them to end. `server` may be NULL. */
void server_stop(struct server *server);
