/* Connects to a TCP server that sends lines unasked, as AIS receivers and networks do, and connects
 * again whenever that ends. It sends nothing. */
#include "base/clock.h"
#include "base/dial.h"
#include "connect/live.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUND_BYTES = 8 << 20,
    READ_BYTES = 256 << 10,
    CONNECT_S = 10,
    PROBE_AFTER_S = 30,
};

struct client {
    const struct source_spec *spec;
    struct url url;
    struct waker waker;
    struct decoder *decoder;
    struct trouble trouble;

    int socket; /* or -1 */
    struct feed *feed;
    bool heard;        /* on this connection */
    size_t unfinished; /* bytes of a line, which are left after a commit */
    char buffer[READ_BYTES];
};

/* A listener takes it too, for `false`. */
const struct option_def tcp_side_options[] = {{.name = "connect", .type = OPTION_BOOLEAN}, {0}};

static void close_client(void *reader)
{
    struct client *client = reader;
    if (client->socket >= 0)
        close(client->socket);
    decoder_close(client->decoder);
    waker_close(&client->waker);
    url_free(&client->url);
    free(client);
}

static enum status open_client(const struct source_spec *spec, void **reader, struct error *error)
{
    struct client *client = calloc(1, sizeof *client);
    if (!client)
        return error_no_memory(error);
    client->spec = spec;
    client->socket = -1;
    bool connects = true;
    bool failed = waker_open(&client->waker, error) || live_check_options(spec, error) ||
                  options_take(tcp_side_options, spec->options, &connects, error) ||
                  decoder_open(spec, &client->decoder, error) ||
                  url_parse(spec->url, URL_NO_PORT, &client->url, error);
    enum status status = failed ? error->status : STATUS_OK;
    if (!status && (client->url.user || *client->url.path || client->url.port == 0))
        status = error_set(error, STATUS_INVALID, "a TCP server's address is tcp://host:port");
    if (status)
        close_client(client);
    else
        *reader = client;
    return status;
}

static enum status connect_anew(struct client *client, struct error *error)
{
    if (dial(&client->url, CONNECT_S * SECOND_US, &client->waker, &client->socket, error)) {
        if (!waker_stopped(&client->waker))
            trouble_set(&client->trouble, error->message);
        return STATUS_OK;
    }
    dial_probe_when_silent(client->socket, PROBE_AFTER_S);
    client->heard = false;
    return feed_open(client->decoder, client->url.endpoint, &client->feed, error);
}

/* `cause` is an errno, or 0 for an orderly close. */
static void hang_up(struct client *client, int cause)
{
    struct error error;
    error_format(&error, STATUS_IO, "lost the connection to %s: %s", client->url.endpoint,
                 cause ? strerror(cause) : "the server closed it");
    trouble_set(&client->trouble, error.message);
    close(client->socket);
    feed_close(client->feed, false);
    client->socket = -1;
    client->feed = NULL;
}

static enum status read_some(struct client *client, struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && decoder_backlog(client->decoder) < ROUND_BYTES + client->unfinished) {
        ssize_t length = read(client->socket, client->buffer, sizeof client->buffer);
        if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
            hang_up(client, length ? errno : 0);
        if (length <= 0)
            break;
        /* Not before, or a server that closes at once would be called ten times a second. */
        if (!client->heard)
            trouble_clear(&client->trouble);
        client->heard = true;
        status = feed_add(client->feed, client->buffer, (size_t)length, error);
    }
    return status;
}

/* Takes one step, whatever the state. Trouble with the server is noted, and is no failure. */
static enum status pump(void *reader, int64_t timeout_us, struct error *error)
{
    struct client *client = reader;
    if (client->socket >= 0) {
        bool has_room = decoder_backlog(client->decoder) < ROUND_BYTES + client->unfinished;
        waker_wait(&client->waker, has_room ? client->socket : -1, POLLIN, timeout_us);
        return read_some(client, error);
    }
    int64_t pause_us = trouble_pause_left(&client->trouble, timeout_us);
    if (pause_us == 0)
        return connect_anew(client, error);
    waker_wait(&client->waker, -1, 0, pause_us);
    return STATUS_OK;
}

static enum status run_client(void *reader, const struct intake *intake, struct error *error)
{
    struct client *client = reader;
    enum status status = decoder_start(client->decoder, intake, error);
    while (!status) {
        status = live_deliver_all(client->decoder, intake, error);
        client->unfinished = decoder_backlog(client->decoder);
        trouble_report(&client->trouble, client->spec, intake);
        if (status || waker_stopped(&client->waker))
            break;
        status = pump(client, INT64_MAX, error);
    }
    return status ? status : live_stop(client->decoder, intake, error);
}

static enum status infer_columns(void *reader, char **columns, struct error *error)
{
    struct client *client = reader;
    struct live_input input = {client->spec, client->decoder, &client->trouble, pump, reader};
    return live_infer(&input, columns, error);
}

/* A value that is no boolean is for `open` to refuse. */
static bool claims(const struct source_spec *spec)
{
    bool connects = false;
    struct error ignored;
    return spec->url && url_has_scheme(spec->url, "tcp") &&
           (options_take(tcp_side_options, spec->options, &connects, &ignored) || connects);
}

static void stop_client(void *reader)
{
    waker_stop(&((struct client *)reader)->waker);
}

const struct source_def tcp_client_source = {
    .name = "TCP",
    .claims = claims,
    .options =
        (const struct option_def *const[]){tcp_side_options, live_options, decode_options, NULL},
    .open = open_client,
    .ending = live_ending,
    .infer = infer_columns,
    .run = run_client,
    .stop = stop_client,
    .close = close_client,
};
