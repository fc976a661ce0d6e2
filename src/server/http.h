/* What a route needs. Each connection has a thread of its own, so a route may block. By the time
 * that it runs, the caller's role is checked and the whole body has arrived. It makes one reply; a
 * later one replaces it. */
#pragma once

#include "base/text.h"
#include "server/server.h"

#include <jansson.h>

struct request;

enum access {
    ACCESS_ANYONE = 0, /* no token is asked for */
    ACCESS_READER = 1, /* these three are the values of enum sightline_role */
    ACCESS_WRITER = 2,
    ACCESS_ADMIN = 3,
};

/* ---- The request ---- Text is decoded, is UTF-8 without NUL, and lasts as long as the request. */

/* What stood for {name} in the route's path. */
const char *request_parameter(const struct request *request, const char *name);

/* From the query string; NULL if absent. */
const char *request_argument(const struct request *request, const char *name);

/* The names of those arguments in turn, and NULL after the last. */
const char *request_argument_name(const struct request *request, size_t index);

/* These leave `*value` alone if the argument is absent. On a bad one they reply and give false. */
bool request_integer(struct request *request, const char *name, int64_t least, int64_t most,
                     int64_t *value);
bool request_number(struct request *request, const char *name, double least, double most,
                    double *value);

/* As it was sent, so in any encoding; NULL if absent. */
const char *request_header(const struct request *request, const char *name);

/* Whether Content-Type is `type`, whatever its parameters. */
bool request_has_type(const struct request *request, const char *type);

/* Whether Accept names `type` itself. */
bool request_accepts(const struct request *request, const char *type);

/* Any bytes, with a NUL after them. */
const char *request_body(const struct request *request, size_t *length);

/* The body as a JSON object, which the request owns. If it is not one, replies and gives NULL. */
json_t *request_json(struct request *request);

/* For an object that has only these fields, which end with NULL. */
json_t *request_fields(struct request *request, const char *const *names);

/* ACCESS_ANYONE only on a route that allows it, for a caller with no valid token. */
enum access request_role(const struct request *request);

const struct server_options *request_options(const struct request *request);

/* The server's own handle, only for the calls that are safe from any thread. It is an admin's. */
struct sightline *request_database(const struct request *request);

/* A handle with the caller's role, which the request owns, and which is interrupted once the
 * request is over. On failure, replies and gives NULL. */
struct sightline *request_session(struct request *request);

/* Whether the client has gone, its token has been dropped, or the server is stopping. */
bool request_is_over(const struct request *request);

/* Once the request is over, `wake` is called from another thread, again and again, until it ends.
 * It must be quick. NULL removes it, as is done for you before a stream's `release`, and when a
 * route returns without a stream. */
void request_on_over(struct request *request, void (*wake)(void *context), void *context);

/* ---- The reply ---- */

/* Takes `json`, which may be NULL for want of memory. */
void reply_json(struct request *request, int status, json_t *json);

/* Copies the bytes. */
void reply_bytes(struct request *request, int status, const char *type, const void *bytes,
                 size_t length);

/* Takes bytes from malloc, which may be NULL for want of memory. */
void reply_taken(struct request *request, int status, const char *type, void *bytes, size_t length);

/* For bytes that last as long as the program. */
void reply_static(struct request *request, const char *type, const void *bytes, size_t length);

void reply_empty(struct request *request, int status);
void reply_no_memory(struct request *request);

/* `code` is as "not_found". The message may hold any bytes. */
void reply_error(struct request *request, int status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* An error of the library, with its hint and position. A `status` of 0 picks the usual one. */
void reply_failure(struct request *request, int status, const struct sightline_error *error);

/* An open file, whole or as Range asks. Takes the descriptor. */
void reply_file(struct request *request, const char *type, int file);

/* A body that is made as it is sent. A client that stops reading is cut off in the end. */
struct stream {
    /* Adds to `out`, which is then sent at once. It may block, and may add nothing. False ends the
     * body. It is called at most once more after the request is over. */
    bool (*next)(void *context, struct text *out);
    void (*release)(void *context); /* always called, while the request's session is still open */
    void *context;
};

void reply_stream(struct request *request, const char *type, struct stream stream);

/* After one of the above. Replaces the default of the same name, such as Cache-Control: no-store.
 */
void reply_header(struct request *request, const char *name, const char *value);

/* A line on standard error, with the time. Control characters and credentials are made harmless. */
void server_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
