#include "server/media.h"
#include "server/queries.h"
#include "server/sessions.h"
#include "server/tally.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    CONNECTION_BYTES = 32 * 1024, /* which is also the most for a request's head */
    SPARE_CONNECTIONS = 256,      /* for those that were cut, and have yet to close */
};

static void log_warning(void *queries, enum sightline_warning kind, const char *message)
{
    server_log("warning: %s", message);
    if (queries)
        queries_warn(queries, kind, message);
}

/* Half of the descriptors stay free for cameras, files and sinks. */
static int fit_connections(int wanted)
{
    const rlim_t enough = (rlim_t)1 << 20;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return wanted;
    struct rlimit raised = {limit.rlim_max < enough ? limit.rlim_max : enough, limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    if (limit.rlim_cur / 2 >= (rlim_t)wanted)
        return wanted;
    server_log("warning: the limit on open files (ulimit -n) leaves room for only %d connections",
               (int)(limit.rlim_cur / 2));
    return (int)(limit.rlim_cur / 2);
}

static void fill_defaults(struct server_options *options)
{
    if (!options->listen)
        options->listen = "127.0.0.1:8470";
    if (!options->max_time_limit_s)
        options->max_time_limit_s = fmax(600, options->time_limit_s);
    if (!options->time_limit_s)
        options->time_limit_s = fmin(60, options->max_time_limit_s);
    if (!options->request_timeout_s)
        options->request_timeout_s = 20;
    if (!options->session_timeout_s)
        options->session_timeout_s = 300;
    if (!options->max_queries)
        options->max_queries = 8;
    options->max_connections =
        fit_connections(options->max_connections ? options->max_connections : 4096);
}

static size_t leave_encoded(void *context, struct MHD_Connection *http, char *text)
{
    (void)context;
    (void)http;
    return strlen(text);
}

/* Takes the socket. */
static enum sightline_status start_listener(struct server *server, struct listener *listener,
                                            int bound, struct sightline_error *error)
{
    const struct server_options *options = &server->options;
    bool is_secure = options->tls_cert && !listener->is_local;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (is_secure ? MHD_USE_TLS : 0);
    /* The command may be piped into a pager, and so not read for as long as its user likes. */
    unsigned timeout_s = listener->is_local ? 0 : (unsigned)ceil(3 * options->request_timeout_s);
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, bound, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, options->max_connections + SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, timeout_s, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_BYTES, NULL},
        {MHD_OPTION_CLIENT_DISCIPLINE_LVL, 1, NULL},
        {is_secure ? MHD_OPTION_HTTPS_CERT_CALLBACK2 : MHD_OPTION_END, 0, tls_callback()},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-SHA1"},
        {MHD_OPTION_END, 0, NULL},
    };
    listener->server = server;
    listener->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, dispatch_request, listener, MHD_OPTION_ARRAY,
                         settings, MHD_OPTION_NOTIFY_COMPLETED, dispatch_end, listener,
                         MHD_OPTION_NOTIFY_CONNECTION, connections_notify, listener,
                         MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, NULL, MHD_OPTION_END);
    return listener->daemon
               ? SIGHTLINE_OK
               : server_fail(error, SIGHTLINE_ERROR_IO, "cannot start the HTTP server's threads");
}

static enum sightline_status start_parts(struct server *server, struct sightline_error *error)
{
    server->logins = logins_new();
    server->queries = queries_new(server->options.max_queries);
    server->sessions = server->logins ? sessions_new(server) : NULL;
    if (!server->sessions || !server->queries || !connections_start(server))
        return server_fail(error, SIGHTLINE_ERROR_NO_MEMORY, "out of memory or threads");
    sightline_on_warning(server->db, log_warning, server->queries);
    int bound = -1;
    enum sightline_status status =
        server->options.tls_cert ? tls_load(&server->options, error) : SIGHTLINE_OK;
    if (!status)
        status = address_bind(server, &bound, error);
    if (!status)
        status = start_listener(server, &server->network, bound, error);
    bound = status ? -1 : local_socket_bind(server);
    return bound < 0 ? status : start_listener(server, &server->local, bound, error);
}

enum sightline_status server_start(struct sightline *db, const struct server_options *options,
                                   struct server **server, struct sightline_error *error)
{
    *server = NULL;
    struct server *made = sodium_init() >= 0 ? calloc(1, sizeof *made) : NULL;
    if (made) {
        made->tally = tally_create();
        made->media = media_create();
    }
    if (!made || !made->tally || !made->media) {
        if (made) {
            free(made->tally);
            media_destroy(made->media);
        }
        free(made);
        return server_fail(error, SIGHTLINE_ERROR_NO_MEMORY, "out of memory");
    }
    json_object_seed(0); /* or the first requests would race to */
    made->db = db;
    made->options = *options;
    made->local.is_local = true;
    fill_defaults(&made->options);
    pthread_mutex_init(&made->connections.lock, NULL);
    sightline_set_origin(db, SIGHTLINE_ORIGIN_TERMINAL);
    enum sightline_status status = start_parts(made, error);
    if (status)
        server_stop(made);
    else
        *server = made;
    return status;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

void server_reload(struct server *server)
{
    struct sightline_error error;
    if (!server->options.tls_cert)
        return;
    if (tls_load(&server->options, &error))
        server_log("error: %s; the old certificate stays in use", error.message);
    else
        server_log("read the certificate again");
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    atomic_store(&server->is_stopping, true);
    connections_drain(server);
    if (server->network.daemon)
        MHD_stop_daemon(server->network.daemon);
    local_socket_remove(server);
    if (server->local.daemon)
        MHD_stop_daemon(server->local.daemon);
    connections_stop(server);
    sessions_free(server->sessions);
    sightline_on_warning(server->db, log_warning, NULL);
    queries_free(server->queries);
    logins_free(server->logins);
    tls_unload();
    pthread_mutex_destroy(&server->connections.lock);
    free(server->tally);
    media_destroy(server->media);
    free(server);
}
