/* A TCP client that writes a row to a line. With `ack`, the receiver writes back lines that count
 * the rows it has taken on this connection; without, a row counts once the system has taken it. */
#include "base/clock.h"
#include "base/dial.h"
#include "connect/sink.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Enough for a reset to come back from a receiver on the same network. */
static const int64_t reset_wait_us = SECOND_US / 5;

struct tcp_settings {
    bool ack;
    int64_t timeout_us;
};

static const struct option_def tcp_options[] = {
    {.name = "ack", .type = OPTION_BOOLEAN, .offset = offsetof(struct tcp_settings, ack)},
    {.name = "timeout",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct tcp_settings, timeout_us)},
    {0},
};

struct connection {
    int socket;          /* or -1 */
    bool peer_is_silent; /* it has closed its sending half, or perhaps both */
    bool has_carried;    /* it has taken a parcel */
    int64_t acked;       /* rows */
    int64_t sent;        /* rows, with those of the present parcel */
    int64_t digits;      /* of the count that is being read, or -1 */
    struct db_text footer;
};

struct tcp_writer {
    struct tcp_settings settings;
    struct url url;
    struct waker waker;
    struct connection connection;
};

static bool tcp_claims(const char *url)
{
    return url_has_scheme(url, "tcp");
}

static void disconnect(struct tcp_writer *writer)
{
    if (writer->connection.socket >= 0)
        close(writer->connection.socket);
    writer->connection = (struct connection){.socket = -1, .digits = -1};
}

static void tcp_close(void *context)
{
    struct tcp_writer *writer = context;
    struct connection *connection = &writer->connection;
    if (connection->footer.length)
        send(connection->socket, connection->footer.bytes, connection->footer.length, MSG_NOSIGNAL);
    /* Closing with input unread would be a reset, which drops what is still to go out. */
    char unread[4096];
    for (int i = 0; i < 4096 && recv(connection->socket, unread, sizeof unread, 0) > 0; i++)
        ;
    disconnect(writer);
    waker_close(&writer->waker);
    url_free(&writer->url);
    free(writer);
}

static enum status tcp_open(const struct sink_spec *spec, struct sink_needs *needs, void **writer,
                            struct error *error)
{
    (void)needs;
    struct tcp_writer *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->settings.timeout_us = 30 * SECOND_US;
    opened->connection = (struct connection){.socket = -1, .digits = -1};
    enum status status = waker_open(&opened->waker, error);
    if (!status)
        status = options_take(tcp_options, spec->options, &opened->settings, error);
    if (!status)
        status = url_parse(spec->url, URL_NO_PORT, &opened->url, error);
    if (!status && (opened->url.user || *opened->url.path || opened->url.port == 0))
        status = error_set(error, STATUS_INVALID, "a TCP sink's address is tcp://host:port");
    if (!status && opened->settings.timeout_us == 0)
        status = error_set(error, STATUS_INVALID, "timeout cannot be 0");
    if (status)
        tcp_close(opened);
    else
        *writer = opened;
    return status;
}

/* Gives 0 only if the sink was stopped or the deadline has passed. */
static int wait_until(struct tcp_writer *writer, int events, int64_t deadline_us)
{
    int came = 0;
    for (int64_t left_us = 0; !came && !waker_stopped(&writer->waker) &&
                              (left_us = deadline_us - clock_monotonic_us()) > 0;)
        came = waker_wait(&writer->waker, writer->connection.socket, events, left_us);
    return came;
}

static enum status lost(const struct tcp_writer *writer, int cause, struct error *error)
{
    return error_set(error, STATUS_IO, "lost the connection to %s: %s", writer->url.endpoint,
                     strerror(cause));
}

static bool take_ack_byte(struct connection *connection, char byte)
{
    if (byte >= '0' && byte <= '9') {
        connection->digits = (connection->digits < 0 ? 0 : connection->digits * 10) + (byte - '0');
        return connection->digits <= connection->sent;
    }
    if (byte == '\n') {
        connection->acked =
            connection->digits > connection->acked ? connection->digits : connection->acked;
        connection->digits = -1;
    }
    return byte == '\n' || byte == '\r';
}

/* Takes some of what the receiver has written, without waiting. */
static enum status listen_to_peer(struct tcp_writer *writer, struct error *error)
{
    struct connection *connection = &writer->connection;
    char bytes[65536];
    ssize_t count = recv(connection->socket, bytes, sizeof bytes, 0);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
        return lost(writer, errno, error);
    for (ssize_t i = 0; writer->settings.ack && i < count; i++)
        if (!take_ack_byte(connection, bytes[i]))
            return error_set(
                error, STATUS_IO,
                "%s answered with something other than a count of the rows it was sent",
                writer->url.endpoint);
    if (count != 0)
        return STATUS_OK;
    connection->peer_is_silent = true;
    int cause = socket_pending_error(connection->socket);
    return cause ? lost(writer, cause, error) : STATUS_OK;
}

static enum status timed_out(const struct tcp_writer *writer, struct error *error)
{
    return error_set(error, STATUS_IO, "%s has %s no row for %g s", writer->url.endpoint,
                     writer->settings.ack ? "acknowledged" : "read",
                     to_seconds(writer->settings.timeout_us));
}

/* Without acknowledgments it waits as long as the connection lives: to cut off a slow receiver
 * would lose the rows that are on their way. */
static enum status put(struct tcp_writer *writer, struct db_text text, struct error *error)
{
    struct connection *connection = &writer->connection;
    enum status status = STATUS_OK;
    while (!status && text.length > 0) {
        ssize_t count = send(connection->socket, text.bytes, text.length, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return lost(writer, errno, error);
        if (count > 0) {
            text = (struct db_text){text.bytes + count, text.length - (size_t)count};
            continue;
        }
        int64_t deadline_us =
            writer->settings.ack ? clock_monotonic_us() + writer->settings.timeout_us : INT64_MAX;
        int came =
            wait_until(writer, POLLOUT | (connection->peer_is_silent ? 0 : POLLIN), deadline_us);
        if (!came)
            return timed_out(writer, error);
        if (came & POLLIN)
            status = listen_to_peer(writer, error);
    }
    return status;
}

static enum status await_acks(struct tcp_writer *writer, struct error *error)
{
    struct connection *connection = &writer->connection;
    enum status status = STATUS_OK;
    int64_t deadline_us = 0;
    for (int64_t acked = -1; !status && connection->acked < connection->sent;) {
        if (connection->peer_is_silent)
            return error_set(error, STATUS_IO, "%s closed the connection", writer->url.endpoint);
        if (connection->acked > acked)
            deadline_us = clock_monotonic_us() + writer->settings.timeout_us;
        acked = connection->acked;
        status = wait_until(writer, POLLIN, deadline_us) ? listen_to_peer(writer, error)
                                                         : timed_out(writer, error);
    }
    return status;
}

/* A receiver that has only stopped sending looks like one that has gone, until we write: the one
 * that has gone answers with a reset. */
static enum status await_no_reset(struct tcp_writer *writer, struct error *error)
{
    if (wait_until(writer, 0, clock_monotonic_us() + reset_wait_us) ||
        waker_stopped(&writer->waker))
        return error_set(error, STATUS_IO, "%s closed the connection", writer->url.endpoint);
    return STATUS_OK;
}

static enum status transmit(struct tcp_writer *writer, const struct parcel *parcel,
                            struct error *error)
{
    struct connection *connection = &writer->connection;
    enum status status = STATUS_OK;
    if (connection->socket < 0) {
        int made;
        status = dial(&writer->url, writer->settings.timeout_us, &writer->waker, &made, error);
        connection->socket = made;
        if (!status)
            status = put(writer, parcel->header, error);
    }
    if (status)
        return status;
    connection->sent += (int64_t)parcel->count;
    status = put(writer, (struct db_text){parcel->bytes, parcel->starts[parcel->count]}, error);
    return status || !writer->settings.ack ? status : await_acks(writer, error);
}

static enum status tcp_send(void *context, const struct parcel *parcel, struct receipt *receipt,
                            struct error *error)
{
    struct tcp_writer *writer = context;
    struct connection *connection = &writer->connection;
    bool was_silent = connection->peer_is_silent;
    enum status status = connection->socket < 0 ? STATUS_OK : listen_to_peer(writer, error);
    /* An orderly close, with no reset, says that the receiver had read all that came before. */
    bool has_just_closed = !status && connection->peer_is_silent && !was_silent;
    int64_t sent_before = connection->sent;
    if (!status)
        status = transmit(writer, parcel, error);
    if (!status && has_just_closed)
        status = await_no_reset(writer, error);
    if (!status) {
        connection->has_carried = true;
        connection->footer = parcel->footer;
        return STATUS_OK;
    }
    if (connection->acked > sent_before)
        receipt->taken = (size_t)(connection->acked - sent_before);
    receipt->in_doubt = !writer->settings.ack && connection->has_carried && !has_just_closed &&
                        !waker_stopped(&writer->waker);
    disconnect(writer);
    return status;
}

/* Without acknowledgments, a reset is the only sign that rows were sent and never read. */
static enum status tcp_checkpoint(void *context, char **position, struct error *error)
{
    (void)position;
    struct tcp_writer *writer = context;
    int socket = writer->connection.socket;
    int cause = socket < 0 || writer->settings.ack ? 0 : socket_pending_error(socket);
    if (!cause)
        return STATUS_OK;
    disconnect(writer);
    return lost(writer, cause, error);
}

static void tcp_stop(void *context)
{
    struct tcp_writer *writer = context;
    waker_stop(&writer->waker);
}

const struct sink_def tcp_sink = {
    .name = "TCP",
    .claims = tcp_claims,
    .options = (const struct option_def *const[]){tcp_options, NULL},
    .formats = SINK_TEXT_FORMATS,
    .open = tcp_open,
    .send = tcp_send,
    .checkpoint = tcp_checkpoint,
    .stop = tcp_stop,
    .close = tcp_close,
};
