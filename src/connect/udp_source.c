/* Takes datagrams on a UDP port, each as a message. Nothing holds a sender back, so what comes
 * during a commit waits in the system's buffer. */
#include "base/port.h"
#include "base/waker.h"
#include "connect/decode/senders.h"
#include "connect/live.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The most that is read before a commit. */
    ROUND_DATAGRAMS = 16384,
    ROUND_BYTES = 8 << 20,
};

struct receiver {
    const struct source_spec *spec;
    int socket;
    struct waker waker;
    struct decoder *decoder;
    struct trouble trouble;
    uint32_t dropped; /* by the system, as far as has been told */
    struct datagram datagram;
};

static void close_receiver(void *reader)
{
    struct receiver *receiver = reader;
    if (receiver->socket >= 0)
        close(receiver->socket);
    decoder_close(receiver->decoder);
    waker_close(&receiver->waker);
    free(receiver);
}

static enum status open_receiver(const struct source_spec *spec, void **reader, struct error *error)
{
    struct receiver *receiver = calloc(1, sizeof *receiver);
    if (!receiver)
        return error_no_memory(error);
    receiver->spec = spec;
    receiver->socket = -1;
    if (waker_open(&receiver->waker, error) || live_check_options(spec, error) ||
        decoder_open(spec, &receiver->decoder, error) ||
        live_listen(spec, port_open_for_datagrams, &receiver->socket, error)) {
        close_receiver(receiver);
        return error->status;
    }
    *reader = receiver;
    return STATUS_OK;
}

static enum status pump(void *reader, int64_t timeout_us, struct error *error)
{
    struct receiver *receiver = reader;
    struct datagram *datagram = &receiver->datagram;
    bool has_room = decoder_backlog(receiver->decoder) < ROUND_BYTES;
    waker_wait(&receiver->waker, has_room ? receiver->socket : -1, POLLIN, timeout_us);
    enum status status = STATUS_OK;
    for (int i = 0;
         !status && i < ROUND_DATAGRAMS && decoder_backlog(receiver->decoder) < ROUND_BYTES &&
         port_receive(receiver->socket, datagram);
         i++)
        status = decoder_add_message_from(receiver->decoder,
                                          (struct dispatch){datagram->sender, datagram->sender, 0},
                                          datagram->bytes, datagram->length, error);
    if (datagram->dropped != receiver->dropped) {
        char text[160];
        receiver->dropped = datagram->dropped;
        snprintf(text, sizeof text,
                 "the system has dropped %" PRIu32
                 " datagrams that came faster than they were read",
                 receiver->dropped);
        trouble_set(&receiver->trouble, text);
    }
    return status;
}

static enum status run_receiver(void *reader, const struct intake *intake, struct error *error)
{
    struct receiver *receiver = reader;
    enum status status = decoder_start(receiver->decoder, intake, error);
    for (bool stopped = false; !status && !stopped;) {
        stopped = waker_stopped(&receiver->waker);
        bool waits = decoder_backlog(receiver->decoder) == 0;
        status = pump(receiver, waits ? INT64_MAX : 0, error);
        if (!status)
            status = live_deliver_all(receiver->decoder, intake, error);
        trouble_report(&receiver->trouble, receiver->spec, intake);
    }
    return status ? status : live_stop(receiver->decoder, intake, error);
}

static enum status infer_columns(void *reader, char **columns, struct error *error)
{
    struct receiver *receiver = reader;
    struct live_input input = {receiver->spec, receiver->decoder, &receiver->trouble, pump, reader};
    return live_infer(&input, columns, error);
}

static bool claims(const struct source_spec *spec)
{
    return spec->url && url_has_scheme(spec->url, "udp");
}

static void stop_receiver(void *reader)
{
    waker_stop(&((struct receiver *)reader)->waker);
}

const struct source_def udp_source = {
    .name = "UDP",
    .claims = claims,
    .options = (const struct option_def *const[]){live_options, decode_options, NULL},
    .open = open_receiver,
    .ending = live_ending,
    .infer = infer_columns,
    .run = run_receiver,
    .stop = stop_receiver,
    .close = close_receiver,
};
