#include "cli/serve.h"

#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/quitter.h"
#include "cli/runner.h"
#include "server/http.h"
#include "server/supervisor.h"
#include "server/upkeep.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    STOP_SECONDS = 8,
};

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
    "  --deploy FILE          first apply this file of SQL, as sightline deploy does\n"
    "  --disk-reserve SIZE    pause ingest while less is free (default: 256MB; 0 for never)\n"
    "  --memory-limit SIZE    for stored rows and queries (default: 80% of the machine's)\n"
    "  --threads N            use at most N cores (default: all)\n"
    "  --time-limit S         seconds for a request's SQL, unless it asks (default: 60)\n"
    "  --max-time-limit S     the most that all but admins may ask for (default: 600)\n"
    "  --max-queries N        requests that run SQL at once (default: 8)\n"
    "  --max-connections N    default: 4096\n"
    "  --request-timeout S    seconds for a request to arrive (default: 20)\n"
    "  --session-timeout S    seconds until an idle session is closed (default: 300)\n"
    "  --stop-timeout S       seconds from SIGTERM until it ends, ready or not (default: 8)\n"
    "  -h, --help             show this help\n";

/* The server's life, through all the times that its database is opened. */
struct service {
    struct server_options options;
    const char *page, *deploy, *disk_reserve, *memory_limit;
    int threads, stop_seconds; /* 0 for the default */

    pthread_t waiter;
    char address[128]; /* that it first listened on; empty until then */
    bool must_reopen;
    double reopen_after_s;
};

void serve_hold_signals(void)
{
    sigset_t signals = server_signals();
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

static void ask_to_reopen(void *context)
{
    pthread_kill(((struct service *)context)->waiter, SIGNAL_REOPEN);
}

static void announce(struct service *service, const char *url)
{
    if (!*service->address) {
        printf("Listening on %s%s%s\n", url, service->page ? "/" : "",
               service->page ? service->page : "");
        fflush(stdout);
        snprintf(service->address, sizeof service->address, "%s", strrchr(url, '/') + 1);
        service->options.listen = service->address;
    }
    supervisor_tell("READY=1");
}

static void await_signal(struct service *service, struct server *server)
{
    sigset_t signals = server_signals();
    int number = 0;
    while (sigwait(&signals, &number) == 0 && (number == SIGHUP || number == SIGNAL_DISMISS))
        if (number == SIGHUP)
            server_reload(server);
    service->must_reopen = number == SIGNAL_REOPEN;
    if (service->must_reopen) {
        server_log("opening the database again");
        return;
    }
    server_log("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    supervisor_tell("STOPPING=1");
    quitter_limit_rest(service->stop_seconds ? service->stop_seconds : STOP_SECONDS);
}

static enum exit_status serve(struct service *service, struct sightline *db)
{
    struct sightline_error error;
    struct server *server = NULL;
    if (server_start(db, &service->options, &server, &error))
        return runner_conclude(error.status, &error, NULL);
    service->waiter = pthread_self();
    struct upkeep *upkeep =
        upkeep_start(db, (struct upkeep_options){ask_to_reopen, service, service->reopen_after_s});
    if (upkeep) {
        announce(service, server_url(server));
        await_signal(service, server);
    } else {
        console_say("error: ", "cannot start a thread");
    }
    service->options.needs_tokens = server_needs_tokens(server);
    upkeep_interrupt(upkeep);
    server_stop(server);
    upkeep_stop(upkeep);
    return upkeep ? EXIT_OK : EXIT_ERROR;
}

static enum sightline_status set_reserve(const struct service *service, struct sightline *db,
                                         struct sightline_error *error)
{
    return sightline_set_disk_reserve(db, service->disk_reserve ? service->disk_reserve : "256MB",
                                      error);
}

enum exit_status serve_until_stopped(struct sightline *db, const struct server_options *options,
                                     const char *page)
{
    struct service service = {.options = *options, .page = page};
    struct sightline_error error;
    enum exit_status status = runner_conclude(set_reserve(&service, db, &error), &error, NULL);
    if (!status)
        status = serve(&service, db);
    return service.must_reopen ? EXIT_ERROR : status;
}

static void log_warning(void *context, enum sightline_warning kind, const char *message)
{
    (void)context;
    (void)kind;
    server_log("warning: %s", message);
}

/* In a session of its own, which does not wait for the files that other sources are reading. */
static enum exit_status deploy(const struct service *service, struct sightline *db)
{
    struct sightline *session = NULL;
    struct sightline_error error;
    if (sightline_connect(db, SIGHTLINE_ROLE_ADMIN, &session, &error))
        return runner_conclude(error.status, &error, NULL);
    sightline_on_warning(session, log_warning, NULL);
    enum exit_status status =
        deploy_file(session, &(struct deploy_settings){.file = service->deploy, .logs = true});
    sightline_close(session);
    return status;
}

static enum sightline_status limit_memory(struct sightline *db, const char *size,
                                          struct sightline_error *error)
{
    struct text sql = {0};
    text_add(&sql, "SET GLOBAL memory_limit = ");
    text_add_string(&sql, size);
    *error = (struct sightline_error){SIGHTLINE_ERROR_NO_MEMORY, -1, "out of memory", ""};
    sightline_set_origin(db, SIGHTLINE_ORIGIN_TERMINAL);
    enum sightline_status status =
        sql.failed ? error->status : sightline_query(db, sql.bytes, sql.length, NULL, error);
    if (status)
        snprintf(error->hint, sizeof error->hint, "--memory-limit takes a size such as 1GB");
    text_free(&sql);
    return status;
}

static enum exit_status open_database(const struct service *service, struct sightline **db)
{
    struct sightline_error error;
    struct quitter quitter;
    quitter_start(&quitter);
    enum sightline_status opened = serve_open(service->options.database, db, &error);
    if (!opened)
        opened = set_reserve(service, *db, &error);
    if (!opened && service->memory_limit)
        opened = limit_memory(*db, service->memory_limit, &error);
    if (!opened && service->threads)
        opened = sightline_set_threads(*db, service->threads, &error);
    enum exit_status status = runner_conclude(opened, &error, NULL);
    if (!status && service->deploy)
        status = deploy(service, *db);
    quitter_cancel(&quitter);
    return status;
}

/* A write can keep failing on a disk that seems to have room, so each opening waits longer. */
static enum exit_status run_service(struct service *service)
{
    const double longest_wait_s = 60;
    enum exit_status status = EXIT_OK;
    do {
        struct sightline *db = NULL;
        double opened_s = console_clock_s();
        service->must_reopen = false;
        status = open_database(service, &db);
        if (!status)
            status = serve(service, db);
        sightline_close(db);
        bool was_brief = console_clock_s() - opened_s < 2 * longest_wait_s;
        service->reopen_after_s =
            was_brief ? fmin(2 * service->reopen_after_s + 1, longest_wait_s) : 0;
    } while (!status && service->must_reopen);
    return status;
}

/* By default glibc makes eight heaps for each core, and lets each keep 64 MB that is free. */
static void keep_heaps_small(void)
{
#ifdef __GLIBC__
    const int large = 4 << 20;
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    mallopt(M_ARENA_MAX, cores > 2 ? (int)cores : 2);
    mallopt(M_MMAP_THRESHOLD, large);
    mallopt(M_TRIM_THRESHOLD, 2 * large);
#endif
}

enum exit_status serve_check_map_tiles(const char *command, const char *url)
{
    if (!url || server_origin_length(url))
        return EXIT_OK;
    return command_refuse(command, "--map-tiles takes a URL such as https://HOST/{z}/{x}/{y}.png");
}

int serve_command(int argc, char **argv)
{
    struct service service = {0};
    struct server_options *options = &service.options;
    const struct command_flag flags[] = {
        {"--db", .text = &options->database},
        {"--listen", .text = &options->listen},
        {"--tls-cert", .text = &options->tls_cert},
        {"--tls-key", .text = &options->tls_key},
        {"--behind-tls-proxy", .is_on = &options->behind_tls_proxy},
        {"--allow-host", .text = &options->hosts},
        {"--map-tiles", .text = &options->map_tiles},
        {"--map-credit", .text = &options->map_credit},
        {"--deploy", .text = &service.deploy},
        {"--disk-reserve", .text = &service.disk_reserve},
        {"--memory-limit", .text = &service.memory_limit},
        {"--threads", .count = &service.threads},
        {"--time-limit", .seconds = &options->time_limit_s},
        {"--max-time-limit", .seconds = &options->max_time_limit_s},
        {"--max-queries", .count = &options->max_queries},
        {"--max-connections", .count = &options->max_connections},
        {"--request-timeout", .seconds = &options->request_timeout_s},
        {"--stop-timeout", .count = &service.stop_seconds},
        {"--session-timeout", .seconds = &options->session_timeout_s},
        {0},
    };
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, help, &status))
        return (int)status;
    if (!options->tls_cert != !options->tls_key)
        return (int)command_refuse("serve", "--tls-cert and --tls-key go together");
    if (options->max_time_limit_s && options->time_limit_s > options->max_time_limit_s)
        return (int)command_refuse("serve", "--time-limit is over --max-time-limit");

    if (serve_check_map_tiles("serve", options->map_tiles))
        return EXIT_USAGE;

    keep_heaps_small();
    serve_hold_signals();
    return (int)run_service(&service);
}
