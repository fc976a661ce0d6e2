#include "vision/link/read_ahead.h"

#include "base/background.h"
#include "base/clock.h"

#include <stdlib.h>

enum {
    MAX_PACKETS = 4096,
    MAX_BYTES = 64 << 20,
};

struct arrived {
    AVPacket *packet;
    int64_t time_us;
};

struct read_ahead {
    struct packet_supply supply;
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct arrived ring[MAX_PACKETS];
    size_t first, count;
    int64_t bytes;
    bool ended, stopping;
    struct fault fault;
};

/* Takes `packet`. False if no more are wanted. */
static bool add(struct read_ahead *ahead, AVPacket *packet)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->ring[(ahead->first + ahead->count++) % MAX_PACKETS] =
        (struct arrived){packet, clock_monotonic_us()};
    ahead->bytes += packet->size;
    pthread_cond_broadcast(&ahead->changed);
    while (!ahead->stopping && (ahead->count == MAX_PACKETS || ahead->bytes > MAX_BYTES))
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool goes_on = !ahead->stopping;
    pthread_mutex_unlock(&ahead->lock);
    return goes_on;
}

static void *run(void *context)
{
    struct read_ahead *ahead = context;
    struct fault fault = {FAULT_DOWN, "out of memory"};
    for (bool goes_on = true; goes_on;) {
        AVPacket *packet = av_packet_alloc();
        goes_on = packet && ahead->supply.read(ahead->supply.context, packet, &fault);
        if (goes_on)
            goes_on = add(ahead, packet);
        else
            av_packet_free(&packet);
    }
    pthread_mutex_lock(&ahead->lock);
    ahead->fault = fault;
    ahead->ended = true;
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

static void destroy(struct read_ahead *ahead)
{
    for (size_t i = 0; i < ahead->count; i++)
        av_packet_free(&ahead->ring[(ahead->first + i) % MAX_PACKETS].packet);
    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

struct read_ahead *read_ahead_start(struct packet_supply supply)
{
    struct read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead)
        return NULL;
    ahead->supply = supply;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    struct error ignored;
    if (background_start(&ahead->thread, run, ahead, &ignored) == STATUS_OK)
        return ahead;
    destroy(ahead);
    return NULL;
}

bool read_ahead_take(struct read_ahead *ahead, AVPacket *packet, int64_t *arrival_us,
                     struct fault *fault)
{
    pthread_mutex_lock(&ahead->lock);
    while (ahead->count == 0 && !ahead->ended)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool has_one = ahead->count > 0;
    if (has_one) {
        struct arrived *first = &ahead->ring[ahead->first];
        av_packet_move_ref(packet, first->packet);
        av_packet_free(&first->packet);
        *arrival_us = first->time_us;
        ahead->first = (ahead->first + 1) % MAX_PACKETS;
        ahead->count--;
        ahead->bytes -= packet->size;
        pthread_cond_broadcast(&ahead->changed);
    } else {
        *fault = ahead->fault;
    }
    pthread_mutex_unlock(&ahead->lock);
    return has_one;
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    background_stop(&ahead->thread, &ahead->lock, &ahead->changed, &ahead->stopping);
    destroy(ahead);
}
