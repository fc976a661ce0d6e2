/* Standard output. It is written past stdio, whose buffer belongs to the program's own thread. */
#include "base/waker.h"
#include "connect/sink.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct stdout_writer {
    struct waker waker;
    bool started, closed;
    struct db_text footer; /* owed, once it has started */
};

static bool stdout_claims(const char *url)
{
    return strcasecmp(url, "stdout") == 0 || strcmp(url, "-") == 0 ||
           strcmp(url, "/dev/stdout") == 0;
}

static enum status stdout_open(const struct sink_spec *spec, struct sink_needs *needs,
                               void **writer, struct error *error)
{
    (void)spec, (void)needs;
    struct stdout_writer *opened = calloc(1, sizeof *opened);
    enum status status = opened ? waker_open(&opened->waker, error) : error_no_memory(error);
    if (status)
        free(opened);
    else
        *writer = opened;
    return status;
}

/* A pipe that is ready takes PIPE_BUF bytes at once, so no write blocks. */
static enum status put(struct stdout_writer *writer, struct db_text text, struct error *error)
{
    while (text.length > 0) {
        if (waker_stopped(&writer->waker))
            return error_interrupted(error);
        if (!waker_wait(&writer->waker, STDOUT_FILENO, POLLOUT, INT64_MAX))
            continue;
        ssize_t count =
            write(STDOUT_FILENO, text.bytes, text.length < PIPE_BUF ? text.length : PIPE_BUF);
        writer->closed = count < 0 && (errno == EPIPE || errno == EBADF);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return error_set(error, STATUS_IO, "cannot write to standard output: %s",
                             strerror(errno));
        if (count > 0)
            text = (struct db_text){text.bytes + count, text.length - (size_t)count};
    }
    return STATUS_OK;
}

/* Whole rows go in each write, so that two sinks do not cut into each other's lines. */
static enum status put_rows(struct stdout_writer *writer, const struct parcel *parcel,
                            size_t *taken, struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && *taken < parcel->count) {
        size_t start = parcel->starts[*taken];
        size_t end = *taken + 1;
        while (end < parcel->count && parcel->starts[end + 1] - start <= PIPE_BUF)
            end++;
        status = put(writer, (struct db_text){parcel->bytes + start, parcel->starts[end] - start},
                     error);
        *taken = status ? *taken : end;
    }
    return status;
}

static enum status stdout_send(void *context, const struct parcel *parcel, struct receipt *receipt,
                               struct error *error)
{
    struct stdout_writer *writer = context;
    enum status status = writer->started ? STATUS_OK : put(writer, parcel->header, error);
    if (!status) {
        writer->started = true;
        writer->footer = parcel->footer;
        status = put_rows(writer, parcel, &receipt->taken, error);
    }
    receipt->is_final = writer->closed;
    return status;
}

static void stdout_stop(void *context)
{
    struct stdout_writer *writer = context;
    waker_stop(&writer->waker);
}

static void stdout_close(void *context)
{
    struct stdout_writer *writer = context;
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    const int patience_ms = 1000;
    if (writer->footer.length && poll(&output, 1, patience_ms) == 1 && output.revents == POLLOUT)
        while (write(STDOUT_FILENO, writer->footer.bytes, writer->footer.length) < 0 &&
               errno == EINTR)
            ;
    waker_close(&writer->waker);
    free(writer);
}

const struct sink_def stdout_sink = {
    .name = "stdout",
    .claims = stdout_claims,
    .options = (const struct option_def *const[]){NULL},
    .formats = SINK_TEXT_FORMATS,
    .open = stdout_open,
    .send = stdout_send,
    .stop = stdout_stop,
    .close = stdout_close,
};
