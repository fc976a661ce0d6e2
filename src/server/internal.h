/* What the files of the server's core share. Routes need only http.h. */
#pragma once

#include "server/routes.h"
#include "server/server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

enum {
    MAX_PATH_PARAMETERS = 4,
    MAX_ARGUMENTS = 32,
    MAX_TOKEN_BYTES = 128,
    ID_BYTES = 65, /* of a cookie or a session's id, with the NUL */
    LOGIN_SECONDS = 30 * 24 * 60 * 60,
    HEARTBEAT_S = 15, /* a quiet stream sends an empty line, or a proxy would end it */
    THREAD_STACK_BYTES = 8 * 1024 * 1024, /* statements are planned on it */
};

#define JSON_LINES "application/x-ndjson"

/* Who sent a request. */
struct caller {
    enum access role;
    bool is_local;
    char token[MAX_TOKEN_BYTES]; /* empty if it needed none */
    char cookie[ID_BYTES];       /* that stood for the token, or empty */
};

/* A socket that takes connections. */
struct listener {
    struct server *server;
    struct MHD_Daemon *daemon;
    bool is_local; /* the socket beside the database, which only its owner can reach */
};

struct connection {
    struct connection *next, *previous;
    int socket;
    bool is_local;
    /* Under the lock of the connections: */
    struct request *request; /* NULL until a request's head has come */
    double idle_since_s;
    double deadline_s; /* for what it is sending; 0 for none */
    bool is_cut;
};

struct connections {
    pthread_mutex_t lock;
    struct connection *first;
    int count;    /* of those that are not cut */
    int requests; /* under way */
    pthread_t watcher;
    bool is_watched;
    atomic_bool must_end;
};

struct server {
    struct sightline *db;
    struct server_options options;
    struct listener network, local;
    char url[128];
    int port;
    bool is_loopback;
    atomic_bool is_stopping;
    struct connections connections;
    atomic_size_t held_bytes; /* of all requests */
    atomic_int streams;
    struct tally *tally;
    struct media *media;

    atomic_bool needs_tokens;
    struct logins *logins;
    struct queries *queries;
    struct sessions *sessions;
    char *socket_path; /* NULL if there is none */
};

struct named_text {
    char *name, *value;
};

struct request {
    struct server *server;
    struct MHD_Connection *http;
    struct connection *connection;
    const char *method;
    double started_s;

    const struct route *route;
    struct named_text parameters[MAX_PATH_PARAMETERS], arguments[MAX_ARGUMENTS];
    size_t parameter_count, argument_count;
    struct text body;
    size_t body_dropped; /* of a request that is refused */
    json_t *json;
    size_t held_bytes; /* for its body and its reply */

    struct caller caller;

    atomic_bool is_over;
    /* Under the lock of the connections: */
    bool is_running;
    double checked_s; /* when its token was last looked up */
    bool is_doubted;  /* it was not found then */
    struct sightline *session;
    void (*wake)(void *context);
    void *wake_context;

    struct MHD_Response *response;
    int status;
    size_t reply_length; /* if it was made in memory */
    struct stream stream;
    struct text unsent;
    size_t sent; /* of `unsent` */
    bool stream_has_ended;
};

double server_clock_s(void);

/* One that nobody can guess. */
void server_make_id(char id[ID_BYTES]);

/* Fills `error`, with no hint or position, and gives `status`. */
enum sightline_status server_fail(struct sightline_error *error, enum sightline_status status,
                                  const char *format, ...) __attribute__((format(printf, 3, 4)));
void server_hint(struct sightline_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- dispatch.c: libmicrohttpd's callbacks, whose context is the listener ---- */

enum MHD_Result dispatch_request(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state);
void dispatch_end(void *context, struct MHD_Connection *http, void **state,
                  enum MHD_RequestTerminationCode why);

/* ---- request.c ---- */

/* Finds the route, and decodes the path and the arguments. If it cannot, replies and gives false.
 */
bool request_route(struct request *request, const char *path);

/* As request_session, but the caller owns the handle. */
struct sightline *request_connect(struct request *request);

/* Counts memory that it holds until it ends. False if requests hold too much, and it is large. */
bool request_hold(struct request *request, size_t bytes);
void request_free(struct request *request);

/* ---- reply.c ---- */

/* Takes `response`, which may be NULL. So may `type`. */
void reply_with(struct request *request, int status, const char *type,
                struct MHD_Response *response);
void reply_release_stream(struct request *request);

/* The two halves of reply_stream. The first replies and gives false if too many are open. */
bool reply_may_stream(struct request *request);
void reply_with_stream(struct request *request, const char *type, struct stream stream);

/* The whole body of an error. */
json_t *error_as_json(const char *code, const char *message, const char *hint, ptrdiff_t position);
const char *error_code_of(enum sightline_status status);

/* The same for an error of the library, with the status that fits it. */
json_t *failure_as_json(const struct request *request, const struct sightline_error *error,
                        int *status);

/* Takes `json`, which may be NULL for want of memory. */
void text_add_dumped(struct text *text, json_t *json);

/* With U+FFFD for each byte that is no UTF-8. */
json_t *json_mended(const char *bytes, size_t length);

/* ---- connections.c ---- */

bool connections_start(struct server *server);
void connections_notify(void *context, struct MHD_Connection *http, void **state,
                        enum MHD_ConnectionNotificationCode what);

/* A request's head has come; its whole body has; its whole reply is made; it has ended. The seconds
 * are the client's, to send the body or to read the reply, where 0 is no limit. */
void connection_begin(struct request *request, double body_seconds);
void connection_run(struct request *request);
void connection_send(struct request *request, double seconds);
void connection_end(struct request *request);

/* Once the server is stopping: waits a little for requests to give their last answers. */
void connections_drain(struct server *server);
void connections_stop(struct server *server);

/* ---- guard.c and auth.c ---- These two reply and give false if the request must not go on. */

bool guard_request(struct request *request, const char *path);
bool auth_request(struct request *request);

/* Whether the caller would still be let in. */
bool auth_still_holds(struct server *server, const struct caller *caller);

bool caller_is(const struct caller *one, const struct caller *other);

/* ---- logins.c: the cookies that stand for tokens ---- */

struct logins *logins_new(void);
void logins_free(struct logins *logins);

/* Makes a cookie for the caller's token, and puts it in the caller. */
void logins_add(struct logins *logins, struct caller *caller);

/* Finds the token for the caller's cookie, and puts it in the caller. */
bool logins_find(struct logins *logins, struct caller *caller);
void logins_remove(struct logins *logins, const struct caller *caller);

/* Counts a wrong token from that client, and gives how many have come lately. */
int logins_count_failure(struct logins *logins, const struct sockaddr *client);

/* ---- tls.c ---- */

/* Reads the files that the options name. After a failure, those that were read before are kept. */
enum sightline_status tls_load(const struct server_options *options, struct sightline_error *error);
void tls_unload(void);

/* For MHD_OPTION_HTTPS_CERT_CALLBACK2. */
void *tls_callback(void);

/* ---- local_socket.c ---- */

/* Gives the bound socket beside the database, or -1 with a warning in the log. */
int local_socket_bind(struct server *server);
void local_socket_remove(struct server *server);

/* ---- address.c ---- */

/* Sets the server's url, port and is_loopback, and gives a socket that is bound to its address. */
enum sightline_status address_bind(struct server *server, int *bound,
                                   struct sightline_error *error);
bool address_is_loopback(const struct sockaddr *address);
