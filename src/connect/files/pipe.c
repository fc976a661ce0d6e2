/* Reads a pipe until it is closed. It has no position, since nothing can be read again. */
#include "base/clock.h"
#include "connect/decode/senders.h"
#include "connect/files/data_file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

enum {
    SAMPLE_BYTES = 8 << 20,
    /* After the first row, the sample takes what more comes in this time. */
    SAMPLE_US = 100000,
    CANCEL_CHECK_US = 100000,
    PIPE_BYTES = 1 << 20,
};

static void wait_for_bytes(struct file_source *source, int64_t timeout_us)
{
    waker_wait(&source->waker, source->pipe->descriptor, POLLIN, timeout_us);
}

/* Queues all that has come, without decoding it. */
static enum status gather(struct file_source *source, enum input_state *state, struct error *error)
{
    enum status status = STATUS_OK;
    do {
        struct db_text text;
        status = input_read(source->pipe->input, &text, state, error);
        if (!status)
            status = feed_add(source->pipe->feed, text.bytes, text.length, error);
    } while (!status && *state == INPUT_FLOWING && decoder_backlog(source->decoder) < SAMPLE_BYTES);
    if (*state == INPUT_ENDED && !input_is_cut_short(source->pipe->input))
        feed_end_line(source->pipe->feed);
    return status;
}

static bool sample_is_closed(const struct file_source *source, enum input_state state)
{
    return state == INPUT_ENDED || decoder_backlog(source->decoder) >= SAMPLE_BYTES;
}

static enum status gather_for(struct file_source *source, int64_t length_us,
                              enum input_state *state, struct error *error)
{
    int64_t end_us = clock_monotonic_us() + length_us;
    enum status status = STATUS_OK;
    for (int64_t left_us = length_us; !status && left_us > 0 && !sample_is_closed(source, *state);
         left_us = end_us - clock_monotonic_us()) {
        if (monitor_cancelled(&source->spec->monitor) || waker_stopped(&source->waker))
            return error_interrupted(error);
        wait_for_bytes(source, left_us);
        status = gather(source, state, error);
    }
    return status;
}

enum status pipe_infer(struct file_source *source, char **columns, struct error *error)
{
    enum input_state state = INPUT_DRY;
    enum status status = STATUS_OK;
    *columns = NULL;
    while (!status && !*columns && !sample_is_closed(source, state)) {
        size_t before = decoder_backlog(source->decoder);
        status = gather_for(source, CANCEL_CHECK_US, &state, error);
        if (status || (decoder_backlog(source->decoder) == before && state != INPUT_ENDED))
            continue;
        status = gather_for(source, SAMPLE_US, &state, error);
        if (!status)
            status = decoder_infer(source->decoder, columns, error);
    }
    if (status || *columns)
        return status;
    error_format(error, STATUS_INVALID, "%s has no row to infer the columns from",
                 source->pipe->name);
    error_hint(error,
               "CSV needs a header with the column %s, or else its columns given, as in "
               "CREATE SOURCE s (ts TIMESTAMP, speed DOUBLE) FROM ...",
               source->spec->time_column);
    return STATUS_INVALID;
}

/* The first bytes may show how dates and numbers are written. What is wrong with them is left for
 * the rejects to say. */
static enum status learn_notation(struct file_source *source, struct error *error)
{
    enum input_state state = INPUT_DRY;
    enum status status = STATUS_OK;
    while (!status && decoder_backlog(source->decoder) == 0 && state != INPUT_ENDED &&
           !waker_stopped(&source->waker)) {
        wait_for_bytes(source, INT64_MAX);
        status = gather(source, &state, error);
    }
    struct error ignored;
    if (!status)
        decoder_infer(source->decoder, NULL, &ignored);
    return status;
}

enum status pipe_read(struct file_source *source, struct error *error)
{
    const struct intake *intake = source->intake;
#ifdef F_SETPIPE_SZ
    /* The writer can then go on during a commit, and arrivals are larger when it is fast. */
    fcntl(source->pipe->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
#endif
    enum status status = source->spec->schema ? learn_notation(source, error) : STATUS_OK;
    if (!status)
        status = decoder_start(source->decoder, intake, error);
    struct piece piece = {0};
    while (!status && piece.state != INPUT_ENDED) {
        /* What has been taken from the pipe is delivered even after a stop. */
        bool stopped = waker_stopped(&source->waker);
        if (stopped && source->decoding.format == FORMAT_AIS &&
            decoder_stop_waiting(source->decoder, error))
            return error->status;
        struct error unread;
        enum status read = data_file_read(
            source->pipe, (struct read_plan){.most = stopped ? 0 : SIZE_MAX}, &piece, &unread);
        if (piece.found)
            status = intake->deliver(intake->context, &piece.arrival, error);
        if (!status && read)
            *error = unread;
        if (status || read || (stopped && !piece.found))
            return status ? status : read;
        if (piece.state == INPUT_DRY)
            wait_for_bytes(source, INT64_MAX);
    }
    struct arrival end = {.advances = true, .advance_to = TICK_END};
    return status ? status : intake->deliver(intake->context, &end, error);
}
