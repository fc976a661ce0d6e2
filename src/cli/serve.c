#include "cli/serve.h"

#include "cli/commands.h"
#include "cli/runner.h"
#include "server/http.h"

#include <signal.h>

static const char help[] =
    "usage: sightline serve [--db PATH] [options]\n"
    "\n"
    "Keep a database's sources, views and sinks running, and serve its console and HTTP API.\n"
    "\n"
    "  --db PATH              the database (default: in memory)\n"
    "  --listen HOST:PORT     default: 127.0.0.1:8470; port 0 picks a free one\n"
    "                         Any address but loopback needs tokens and TLS.\n"
    "  --tls-cert FILE        the certificate and its chain, in PEM; SIGHUP reads it again\n"
    "  --tls-key FILE         its private key, in PEM\n"
    "  --behind-tls-proxy     a proxy in front does TLS\n"
    "  --allow-host A,B       names that clients use, besides localhost and addresses\n"
    "  --map-tiles URL        tiles for the console's map, as https://HOST/{z}/{x}/{y}.png\n"
    "  --map-credit TEXT      whom the map names for them\n"
    "  --threads N            use at most N cores (default: all)\n"
    "  --time-limit S         seconds for a request's SQL, unless it asks (default: 60)\n"
    "  --max-time-limit S     the most that all but admins may ask for (default: 600)\n"
    "  --max-queries N        requests that run SQL at once (default: 8)\n"
    "  --max-connections N    default: 4096\n"
    "  --request-timeout S    seconds for a request to arrive (default: 20)\n"
    "  --session-timeout S    seconds until an idle session is closed (default: 300)\n"
    "  -h, --help             show this help\n";

static sigset_t awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

void serve_hold_signals(void)
{
    sigset_t signals = awaited_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

enum sightline_status serve_open(const char *path, struct sightline **db,
                                 struct sightline_error *error)
{
    enum sightline_status status = sightline_open_shared(path, db, error);
    if (status || !sightline_server_url(*db))
        return status;
    *error = (struct sightline_error){.status = SIGHTLINE_ERROR_IO, .position = -1};
    snprintf(error->message, sizeof error->message, "the server at %s already holds '%s'",
             sightline_server_url(*db), path);
    sightline_close(*db);
    *db = NULL;
    return error->status;
}

enum exit_status serve_until_stopped(struct sightline *db, const struct server_options *options)
{
    struct sightline_error error;
    struct server *server = NULL;
    if (server_start(db, options, &server, &error))
        return runner_conclude(error.status, &error, NULL);
    printf("Listening on %s\n", server_url(server));
    fflush(stdout);

    sigset_t signals = awaited_signals();
    int number = 0;
    while (sigwait(&signals, &number) == 0 && number == SIGHUP)
        server_reload(server);
    server_log("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    server_stop(server);
    return EXIT_OK;
}

int serve_command(int argc, char **argv)
{
    struct server_options options = {0};
    int threads = 0;
    const struct command_flag flags[] = {
        {"--db", .text = &options.database},
        {"--listen", .text = &options.listen},
        {"--tls-cert", .text = &options.tls_cert},
        {"--tls-key", .text = &options.tls_key},
        {"--behind-tls-proxy", .is_on = &options.behind_tls_proxy},
        {"--allow-host", .text = &options.hosts},
        {"--map-tiles", .text = &options.map_tiles},
        {"--map-credit", .text = &options.map_credit},
        {"--threads", .count = &threads},
        {"--time-limit", .seconds = &options.time_limit_s},
        {"--max-time-limit", .seconds = &options.max_time_limit_s},
        {"--max-queries", .count = &options.max_queries},
        {"--max-connections", .count = &options.max_connections},
        {"--request-timeout", .seconds = &options.request_timeout_s},
        {"--session-timeout", .seconds = &options.session_timeout_s},
        {0},
    };
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, help, &status))
        return (int)status;
    if (!options.tls_cert != !options.tls_key)
        return (int)command_refuse("serve", "--tls-cert and --tls-key go together");
    if (options.max_time_limit_s && options.time_limit_s > options.max_time_limit_s)
        return (int)command_refuse("serve", "--time-limit is over --max-time-limit");

    if (options.map_tiles && !server_origin_length(options.map_tiles))
        return (int)command_refuse("serve",
                                   "--map-tiles takes a URL such as https://HOST/{z}/{x}/{y}.png");

    serve_hold_signals();
    struct sightline *db = NULL;
    struct sightline_error error;
    enum sightline_status opened = serve_open(options.database, &db, &error);
    if (!opened && threads)
        opened = sightline_set_threads(db, threads, &error);
    status = runner_conclude(opened, &error, NULL);
    if (!status)
        status = serve_until_stopped(db, &options);
    sightline_close(db);
    return (int)status;
}
