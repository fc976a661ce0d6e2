/* Listens on a TCP port for lines of rows. No more than the next arrival is read while a
 * commit is under way, so a sender that is too fast is held back by TCP itself. */
#include "base/array.h"
#include "base/port.h"
#include "base/waker.h"
#include "connect/courier.h"
#include "connect/live.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* What is read from all connections together before it is committed. */
    ROUND_BYTES = 8 << 20,
    READ_BYTES = 256 << 10,
    /* An arrival this large shows a backlog, so the next is read while it is committed. */
    COURIER_ROWS = ARRIVAL_ROWS / 8,
    COURIER_CHECK_US = 1000,
};

struct connection {
    int socket;
    struct feed *feed; /* NULL once the sender has ended and all its rows are committed */
    bool heard, ended, broken;
    int64_t committed, acknowledged; /* rows */
    char unsent[24];                 /* the rest of an acknowledgement */
};

struct listener {
    const struct source_spec *spec;
    bool ack;
    double max_connections;

    int socket;
    struct waker waker;
    struct decoder *decoder;
    struct courier courier;
    struct trouble trouble;
    struct connection *connections; /* oldest first, so that senders in turn keep their order */
    size_t count, capacity;
    struct pollfd *polled; /* the waker, the port, and then the connections */
    size_t polled_capacity;
    char buffer[READ_BYTES];
};

static const struct option_def listener_options[] = {
    {.name = "ack", .type = OPTION_BOOLEAN, .offset = offsetof(struct listener, ack)},
    {.name = "max_connections",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct listener, max_connections),
     .min = 1,
     .max = 65536},
    {0},
};

/* ---- Opening ---- */

static void close_listener(void *reader)
{
    struct listener *listener = reader;
    for (size_t i = 0; i < listener->count; i++)
        close(listener->connections[i].socket);
    if (listener->socket >= 0)
        close(listener->socket);
    decoder_close(listener->decoder);
    courier_free(&listener->courier);
    waker_close(&listener->waker);
    free(listener->connections);
    free(listener->polled);
    free(listener);
}

static enum status open_listener(const struct source_spec *spec, void **reader, struct error *error)
{
    struct listener *listener = calloc(1, sizeof *listener);
    if (!listener)
        return error_no_memory(error);
    listener->spec = spec;
    listener->socket = -1;
    listener->max_connections = 256;
    enum status status = waker_open(&listener->waker, error);
    if (!status)
        status = live_check_options(spec, error);
    if (!status)
        status = options_take(listener_options, spec->options, listener, error);
    if (!status)
        status = decoder_open(spec, &listener->decoder, error);
    if (!status)
        status = live_listen(spec, port_open, &listener->socket, error);
    if (status)
        close_listener(listener);
    else
        *reader = listener;
    return status;
}

/* ---- Reading ---- */

static bool is_full(const struct listener *listener)
{
    return listener->count >= (size_t)listener->max_connections;
}

static enum status add_connection(struct listener *listener, int socket, const char *name,
                                  struct error *error)
{
    struct connection connection = {.socket = socket};
    enum status status =
        ARRAY_RESERVE(listener->connections, listener->capacity, listener->count + 1)
            ? feed_open(listener->decoder, name, &connection.feed, error)
            : error_no_memory(error);
    if (status) {
        close(socket);
        return status;
    }
    listener->connections[listener->count++] = connection;
    return STATUS_OK;
}

/* Senders past the limit stay in the system's queue. To close on them would lose what they sent. */
static enum status accept_senders(struct listener *listener, struct error *error)
{
    char text[160];
    if (is_full(listener)) {
        snprintf(text, sizeof text,
                 "senders are waiting, since all %zu of max_connections are in use",
                 listener->count);
        trouble_set(&listener->trouble, text);
        return STATUS_OK;
    }
    enum status status = STATUS_OK;
    while (!status && !is_full(listener)) {
        int socket = port_accept(listener->socket, text);
        if (socket < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
            snprintf(text, sizeof text, "cannot take a connection: %s", strerror(errno));
            trouble_set(&listener->trouble, text);
        }
        if (socket < 0)
            break;
        status = add_connection(listener, socket, text, error);
    }
    return status;
}

/* Any web page can make a browser post to a local port, and its body would be taken for rows. */
static bool is_http(const char *bytes, size_t length)
{
    static const char *const starts[] = {"GET /", "HEAD /", "POST /", "PUT /", "OPTIONS /"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (length >= strlen(starts[i]) && memcmp(bytes, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static enum status read_connection(struct listener *listener, struct connection *connection,
                                   size_t budget, struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && budget) {
        size_t wanted = budget < READ_BYTES ? budget : READ_BYTES;
        ssize_t length = read(connection->socket, listener->buffer, wanted);
        if (length <= 0) {
            connection->ended = length == 0 || (errno != EAGAIN && errno != EINTR);
            break;
        }
        if (!connection->heard && is_http(listener->buffer, (size_t)length)) {
            monitor_warn(&listener->spec->monitor, WARNING_NOTICE,
                         "source %s closed a connection that spoke HTTP; it takes plain lines",
                         listener->spec->name);
            connection->ended = true;
            break;
        }
        connection->heard = true;
        status = feed_add(connection->feed, listener->buffer, (size_t)length, error);
        budget = (size_t)length < wanted ? 0 : budget - wanted;
    }
    return status;
}

static struct pollfd poll_entry(const struct connection *connection, bool may_read)
{
    int events =
        (may_read && !connection->ended ? POLLIN : 0) | (connection->unsent[0] ? POLLOUT : 0);
    return (struct pollfd){.fd = events ? connection->socket : -1, .events = (short)events};
}

/* `timeout_us` is negative for no limit. */
static enum status pump(void *reader, int64_t timeout_us, struct error *error)
{
    struct listener *listener = reader;
    size_t count = listener->count;
    if (!ARRAY_RESERVE(listener->polled, listener->polled_capacity, count + 2))
        return error_no_memory(error);
    /* Only while the columns are sought can input pile up. */
    bool may_read = timeout_us < 0 || decoder_backlog(listener->decoder) < ROUND_BYTES;
    int64_t pause_us =
        trouble_pause_left(&listener->trouble, timeout_us < 0 ? INT32_MAX : timeout_us);
    struct pollfd *polled = listener->polled;
    polled[0] = (struct pollfd){.fd = listener->waker.read_end, .events = POLLIN};
    polled[1] = (struct pollfd){.fd = pause_us ? -1 : listener->socket, .events = POLLIN};
    for (size_t i = 0; i < count; i++)
        polled[i + 2] = poll_entry(&listener->connections[i], may_read);
    if (listener->trouble.text[0])
        timeout_us = pause_us;
    if (poll(polled, count + 2, timeout_us < 0 ? -1 : (int)((timeout_us + 999) / 1000)) < 0)
        return errno == EINTR ? STATUS_OK
                              : error_set(error, STATUS_IO, "cannot poll: %s", strerror(errno));

    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++)
        if (polled[i + 2].revents && (polled[i + 2].events & POLLIN))
            status =
                read_connection(listener, &listener->connections[i], ROUND_BYTES / count, error);
    if (!status && polled[1].revents)
        status = accept_senders(listener, error);
    else if (!pause_us)
        trouble_clear(&listener->trouble);
    return status;
}

/* ---- Committing ---- */

/* Each count covers those before it, so a sender that reads slowly just gets fewer. */
static void acknowledge(struct connection *connection)
{
    char *line = connection->unsent;
    while (!connection->broken && (*line || connection->acknowledged < connection->committed)) {
        if (!*line) {
            connection->acknowledged = connection->committed;
            snprintf(line, sizeof connection->unsent, "%" PRId64 "\n", connection->committed);
        }
        ssize_t sent = send(connection->socket, line, strlen(line), MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        connection->broken = sent < 0;
        if (connection->broken)
            *line = '\0';
        else
            memmove(line, line + sent, strlen(line + sent) + 1);
    }
}

/* These are seen to only once all that was read has been committed. */
static bool has_chores(const struct listener *listener)
{
    for (size_t i = 0; i < listener->count; i++)
        if (listener->connections[i].ended && listener->connections[i].feed)
            return true;
    return listener->trouble.changed || waker_stopped(&listener->waker);
}

static enum status deliver_reading_ahead(struct listener *listener, const struct intake *intake,
                                         const struct arrival *arrival, struct error *error)
{
    decoder_set_most_rows(listener->decoder, intake->most_rows(intake->context));
    enum status status = courier_send(&listener->courier, intake, arrival, NULL, error);
    for (bool full = false; !status;) {
        status = decoder_work(listener->decoder, &full, error);
        if (status || full || atomic_load(&listener->courier.is_back) || has_chores(listener))
            break;
        status = pump(listener, COURIER_CHECK_US, error);
    }
    enum status delivered = courier_wait(&listener->courier, error);
    for (size_t i = 0; !delivered && listener->ack && i < listener->count; i++) {
        struct connection *connection = &listener->connections[i];
        if (connection->feed)
            connection->committed = feed_row_count(connection->feed);
        acknowledge(connection);
    }
    return delivered ? delivered : status;
}

static enum status deliver_all(struct listener *listener, const struct intake *intake,
                               struct error *error)
{
    for (;;) {
        struct decoded decoded;
        enum status status = decoder_next(listener->decoder, &decoded, error);
        if (status || !decoded.found)
            return status;
        status = decoded.arrival.rows.count < COURIER_ROWS
                     ? intake->deliver(intake->context, &decoded.arrival, error)
                     : deliver_reading_ahead(listener, intake, &decoded.arrival, error);
        if (status)
            return status;
    }
}

/* A sender that dies ends its connection just as one that has finished does, so a last line with
 * no line end is never taken for whole. */
static bool count_and_end_feeds(struct listener *listener)
{
    bool any_ended = false;
    for (size_t i = 0; i < listener->count; i++) {
        struct connection *connection = &listener->connections[i];
        if (connection->feed)
            connection->committed = feed_row_count(connection->feed);
        if (connection->feed && connection->ended) {
            feed_close(connection->feed, false);
            connection->feed = NULL;
            any_ended = true;
        }
    }
    return any_ended;
}

static enum status commit(struct listener *listener, const struct intake *intake,
                          struct error *error)
{
    enum status status = deliver_all(listener, intake, error);
    if (!status && count_and_end_feeds(listener))
        status = deliver_all(listener, intake, error);
    if (status)
        return status;
    size_t kept = 0;
    for (size_t i = 0; i < listener->count; i++) {
        struct connection *connection = &listener->connections[i];
        if (listener->ack)
            acknowledge(connection);
        if (connection->feed || connection->unsent[0])
            listener->connections[kept++] = *connection;
        else
            close(connection->socket);
    }
    if (kept < listener->count)
        listener->trouble.retry_at_us = 0;
    listener->count = kept;
    return STATUS_OK;
}

static enum status run_listener(void *reader, const struct intake *intake, struct error *error)
{
    struct listener *listener = reader;
    enum status status = decoder_start(listener->decoder, intake, error);
    while (!status) {
        status = commit(listener, intake, error);
        trouble_report(&listener->trouble, listener->spec, intake);
        if (status || waker_stopped(&listener->waker))
            break;
        status = pump(listener, -1, error);
    }
    return status ? status : live_stop(listener->decoder, intake, error);
}

static enum status infer_columns(void *reader, char **columns, struct error *error)
{
    struct listener *listener = reader;
    struct live_input input = {listener->spec, listener->decoder, &listener->trouble, pump, reader};
    return live_infer(&input, columns, error);
}

static bool claims(const struct source_spec *spec)
{
    return spec->url && url_has_scheme(spec->url, "tcp");
}

static void stop_listener(void *reader)
{
    waker_stop(&((struct listener *)reader)->waker);
}

static const struct option_def *const tables[] = {listener_options, tcp_side_options, live_options,
                                                  decode_options, NULL};

const struct source_def tcp_source = {
    .name = "TCP",
    .claims = claims,
    .options = tables,
    .open = open_listener,
    .ending = live_ending,
    .infer = infer_columns,
    .run = run_listener,
    .stop = stop_listener,
    .close = close_listener,
};
