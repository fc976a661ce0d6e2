#include "stream/run/idleness.h"

#include "base/array.h"
#include "base/background.h"
#include "base/clock.h"
#include "db/room.h"
#include "stream/run/inlets.h"
#include "stream/run/lineage.h"

#include <stdlib.h>

static const int64_t least_idle_us = SECOND_US / 100;

/* Two sources of one kind of time that share a view. */
struct pairing {
    const struct inlet *idler, *peer;
};

struct idleness {
    struct runtime *runtime;
    struct waker waker;
    pthread_t thread;

    /* With the engine's lock. */
    struct pairing *pairings;
    size_t pairing_count, pairing_capacity;
    bool pairings_known;
    bool warned; /* of a failure that has not passed */
};

static enum time_kind time_kind_of(const struct relation *source)
{
    return source->schema.columns[source->time_column].time_kind;
}

static bool add_pairings(struct idleness *idleness, const struct inlet *idler)
{
    const struct streams *streams = idleness->runtime->streams;
    bool *marks = lineage_start(streams, idler->source);
    if (!marks)
        return false;
    lineage_mark_readers(streams, marks);
    lineage_mark_inputs(streams, marks);
    bool added = true;
    for (size_t i = 0; added && i < streams->relation_count; i++) {
        const struct inlet *peer =
            marks[i] ? inlet_of(idleness->runtime, streams->relations[i]) : NULL;
        if (!peer || peer == idler || time_kind_of(peer->source) != time_kind_of(idler->source))
            continue;
        added = ARRAY_RESERVE(idleness->pairings, idleness->pairing_capacity,
                              idleness->pairing_count + 1);
        if (added)
            idleness->pairings[idleness->pairing_count++] = (struct pairing){idler, peer};
    }
    free(marks);
    return added;
}

static bool find_pairings(struct idleness *idleness)
{
    const struct runtime *runtime = idleness->runtime;
    idleness->pairing_count = 0;
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (runtime->shared->inlets[i]->idle_us &&
            !add_pairings(idleness, runtime->shared->inlets[i]))
            return false;
    return true;
}

/* An input that is not being read, or is read as fast as can be, has rows that must not be made
 * late. */
static bool can_be_idle(const struct inlet *inlet)
{
    if (!inlet->idle_us || inlet->source->watermark == TICK_END)
        return false;
    return !source_has_input(&inlet->source->definition) ||
           (inlet->reader && reader_state(inlet->reader) == READER_RUNNING &&
            reader_ending(inlet->reader) != SOURCE_FINITE);
}

/* Rows may also have come by ingest, which does not pass the inlet. */
static int64_t last_heard_us(const struct inlet *inlet)
{
    int64_t heard_us = atomic_load(&inlet->link.heard_us);
    return heard_us > inlet->source->delivered_us ? heard_us : inlet->source->delivered_us;
}

static bool is_idle(const struct inlet *inlet, int64_t now_us)
{
    return can_be_idle(inlet) && last_heard_us(inlet) <= now_us - inlet->idle_us;
}

/* The least watermark of the peers that are neither idle nor ended; TICK_START if there is none. */
static int64_t follow_peers(const struct idleness *idleness, const struct inlet *idler,
                            int64_t now_us)
{
    int64_t least = TICK_END;
    for (size_t i = 0; i < idleness->pairing_count; i++) {
        const struct inlet *peer = idleness->pairings[i].peer;
        if (idleness->pairings[i].idler == idler && !is_idle(peer, now_us) &&
            peer->source->watermark < least)
            least = peer->source->watermark;
    }
    return least == TICK_END ? TICK_START : least;
}

static int64_t follow_clock(const struct inlet *idler, int64_t now_us)
{
    const struct silence *silence = &idler->silence;
    int64_t silent_us = now_us - silence->since_us;
    bool follows = time_kind_of(idler->source) == TIME_TIMESTAMP &&
                   silence->watermark != TICK_START && silence->watermark < TICK_END - silent_us;
    return follows ? silence->watermark + silent_us : TICK_START;
}

static void advance(struct idleness *idleness, struct relation *source, int64_t watermark)
{
    struct streams *streams = idleness->runtime->streams;
    struct error error;
    enum status status = streams_ingest(
        streams, source, &(struct arrival){.advances = true, .advance_to = watermark}, &error);
    if (status && !idleness->warned)
        monitor_warn(&streams->monitor, WARNING_NOTICE, "cannot advance the idle source %s: %s",
                     source->definition.name, error.message);
    idleness->warned = status != STATUS_OK;
}

/* Each advance is a commit, so they come no faster than the option's own precision calls for. */
static int64_t advance_period_us(int64_t idle_us)
{
    if (idle_us < SECOND_US)
        return idle_us;
    return idle_us / 10 > SECOND_US ? idle_us / 10 : SECOND_US;
}

/* Gives the time at which to look at it again. */
static int64_t tend(struct idleness *idleness, struct inlet *inlet, int64_t now_us)
{
    int64_t heard_us = last_heard_us(inlet);
    if (!can_be_idle(inlet) || heard_us > now_us)
        return now_us + inlet->idle_us;
    /* Senders that are being turned away are not silent, and their rows must not be made late. */
    if (db_awaits_room(idleness->runtime->streams->db)) {
        atomic_compare_exchange_strong(&inlet->link.heard_us, &heard_us, now_us);
        return now_us + inlet->idle_us / 4;
    }
    if (heard_us + inlet->idle_us > now_us)
        return heard_us + inlet->idle_us;
    if (inlet->silence.since_us != heard_us)
        inlet->silence = (struct silence){heard_us, inlet->source->watermark, now_us};
    if (inlet->silence.due_us > now_us)
        return inlet->silence.due_us;
    int64_t by_clock = follow_clock(inlet, now_us);
    int64_t by_peers = follow_peers(idleness, inlet, now_us);
    int64_t watermark = by_clock > by_peers ? by_clock : by_peers;
    if (watermark > inlet->source->watermark)
        advance(idleness, inlet->source, watermark);
    inlet->silence.due_us = clock_monotonic_us() + advance_period_us(inlet->idle_us);
    return inlet->silence.due_us;
}

static int64_t tend_all(struct idleness *idleness)
{
    const struct runtime *runtime = idleness->runtime;
    int64_t next_us = INT64_MAX;
    streams_lock(runtime->streams, NULL);
    if (!idleness->pairings_known)
        idleness->pairings_known = find_pairings(idleness);
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        struct inlet *inlet = runtime->shared->inlets[i];
        if (!inlet->idle_us || inlet->source->watermark == TICK_END)
            continue;
        int64_t due_us = tend(idleness, inlet, clock_monotonic_us());
        next_us = due_us < next_us ? due_us : next_us;
    }
    streams_unlock(runtime->streams);
    return next_us;
}

static void *run_idleness(void *context)
{
    struct idleness *idleness = context;
    while (!waker_stopped(&idleness->waker)) {
        int64_t next_us = tend_all(idleness);
        waker_wait(&idleness->waker, -1, 0, next_us - clock_monotonic_us());
    }
    return NULL;
}

static enum status idleness_open(struct runtime *runtime, struct error *error)
{
    struct idleness *idleness = calloc(1, sizeof *idleness);
    if (!idleness)
        return error_no_memory(error);
    idleness->runtime = runtime->shared->first;
    enum status status = waker_open(&idleness->waker, error);
    if (!status)
        status = background_start(&idleness->thread, run_idleness, idleness, error);
    if (status) {
        waker_close(&idleness->waker);
        free(idleness);
        return status;
    }
    runtime_lock(runtime);
    runtime->shared->idleness = idleness;
    runtime_unlock(runtime);
    return STATUS_OK;
}

enum status idleness_read_option(struct runtime *runtime, const struct definition *source,
                                 int64_t *idle_us, struct error *error)
{
    static const struct option_def options[] = {{.name = "idle", .type = OPTION_INTERVAL}, {0}};
    *idle_us = 0;
    if (!option_list_get(&source->options, "idle"))
        return STATUS_OK;
    enum status status = options_take(options, &source->options, idle_us, error);
    if (!status && *idle_us < least_idle_us)
        status = error_set(error, STATUS_INVALID, "idle must be at least 10 milliseconds");
    return status || runtime->shared->idleness ? status : idleness_open(runtime, error);
}

void idleness_close(struct idleness *idleness)
{
    if (!idleness)
        return;
    waker_stop(&idleness->waker);
    pthread_join(idleness->thread, NULL);
    waker_close(&idleness->waker);
    free(idleness->pairings);
    free(idleness);
}

void idleness_reconsider(struct idleness *idleness)
{
    if (!idleness)
        return;
    idleness->pairings_known = false;
    waker_wake(&idleness->waker);
}

bool idleness_follows_clock(struct runtime *runtime)
{
    bool follows = false;
    runtime_lock(runtime);
    for (size_t i = 0; !follows && i < runtime->shared->inlet_count; i++) {
        const struct relation *source = runtime->shared->inlets[i]->source;
        follows = can_be_idle(runtime->shared->inlets[i]) &&
                  time_kind_of(source) == TIME_TIMESTAMP && source->watermark != TICK_START;
    }
    runtime_unlock(runtime);
    return follows;
}
