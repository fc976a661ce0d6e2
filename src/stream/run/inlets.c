#include "stream/run/inlets.h"

#include "base/array.h"
#include "base/clock.h"
#include "stream/run/idleness.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool source_has_input(const struct definition *definition)
{
    return definition->url || definition->query;
}

bool source_reads_stdin(const struct definition *definition)
{
    const char *url = definition->url;
    return url && (strcasecmp(url, "stdin") == 0 || strcmp(url, "-") == 0 ||
                   strcmp(url, "/dev/stdin") == 0);
}

enum status inlets_check_stdin(const struct runtime *runtime, struct error *error)
{
    if (runtime != runtime->shared->first)
        return error_set(error, STATUS_INVALID,
                         "only a script that opens the database can read standard input");
    if (runtime->origin != ORIGIN_SCRIPT) {
        error_format(error, STATUS_INVALID,
                     "a source cannot read standard input, since the statements come from there");
        error_hint(error, "give the statements with -c or -f");
        return STATUS_INVALID;
    }
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        const struct definition *other = &runtime->shared->inlets[i]->source->definition;
        if (runtime->shared->inlets[i]->reader && source_reads_stdin(other))
            return error_set(error, STATUS_INVALID, "the source %s has standard input already",
                             other->name);
    }
    return STATUS_OK;
}

struct inlet *inlet_new(struct runtime *runtime)
{
    struct runtime_shared *shared = runtime->shared;
    runtime_lock(runtime);
    bool has_room = ARRAY_RESERVE(shared->inlets, shared->inlet_capacity,
                                  shared->inlet_count + shared->unlisted_inlets + 1);
    runtime_unlock(runtime);
    struct inlet *inlet = has_room ? calloc(1, sizeof *inlet) : NULL;
    if (inlet) {
        inlet->link.streams = runtime->streams;
        inlet->link.news = &shared->news;
        shared->unlisted_inlets++;
    }
    return inlet;
}

void inlet_enlist(struct runtime *runtime, struct inlet *inlet, struct relation *source)
{
    inlet->source = source;
    inlet->paused = source_has_input(&source->definition) && source->watermark != TICK_END;
    atomic_store(&inlet->link.heard_us, clock_monotonic_us());
    runtime->shared->inlets[runtime->shared->inlet_count++] = inlet;
    runtime->shared->unlisted_inlets--;
}

void inlet_unlist(struct runtime *runtime, struct inlet *inlet)
{
    size_t kept = 0;
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (runtime->shared->inlets[i] != inlet)
            runtime->shared->inlets[kept++] = runtime->shared->inlets[i];
    runtime->shared->inlet_count = kept;
    runtime->shared->unlisted_inlets++;
    inlet->source = NULL;
}

void inlet_free(struct runtime *runtime, struct inlet *inlet)
{
    if (!inlet)
        return;
    runtime->shared->unlisted_inlets--;
    reader_close(inlet->reader);
    free(inlet->refusal);
    inlet->reader = NULL;
    inlet->refusal = NULL;
    inlet->dropped = true;
    if (inlet->holders == 0)
        free(inlet);
}

void inlet_hold(struct inlet *inlet)
{
    inlet->holders++;
}

bool inlet_let_go(struct inlet *inlet)
{
    bool dropped = inlet->dropped;
    if (--inlet->holders == 0 && dropped)
        free(inlet);
    return !dropped;
}

enum status inlet_refuse_dropped(struct error *error)
{
    return error_set(error, STATUS_SQL, "another session has dropped the source");
}

struct inlet *inlet_of(const struct runtime *runtime, const struct relation *source)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (runtime->shared->inlets[i]->source == source)
            return runtime->shared->inlets[i];
    return NULL;
}

/* With the lock. */
static void keep_refusal(struct runtime *runtime, struct inlet *inlet, const struct error *error)
{
    struct error *refusal = malloc(sizeof *error);
    if (refusal)
        *refusal = *error;
    inlet->refusal = refusal;
    if (!atomic_load(&inlet->link.awaited))
        monitor_warn(&runtime->streams->monitor, WARNING_NOTICE, "the source %s has failed: %s",
                     inlet->source->definition.name, error->message);
}

void inlet_start(struct runtime *runtime, struct inlet *inlet)
{
    if (!inlet->paused)
        return;
    struct relation *source = inlet->source;
    struct error error;
    enum status status = STATUS_OK;
    runtime_lock(runtime);
    if (!inlet->reader && source_reads_stdin(&source->definition))
        status = inlets_check_stdin(runtime, &error);
    if (!status && !inlet->reader)
        status = reader_open(&inlet->link, &source->definition, &source->schema, source->position,
                             &inlet->reader, &error);
    if (!status)
        reader_go(inlet->reader, source);
    inlet->paused = false;
    if (status)
        keep_refusal(runtime, inlet, &error);
    runtime_unlock(runtime);
}

void inlet_pause(struct runtime *runtime, struct inlet *inlet)
{
    runtime_lock(runtime);
    struct reader *reader = inlet->reader;
    inlet->reader = NULL;
    runtime_unlock(runtime);
    reader_close(reader);
    runtime_lock(runtime);
    inlet->paused =
        source_has_input(&inlet->source->definition) && inlet->source->watermark != TICK_END;
    free(inlet->refusal);
    inlet->refusal = NULL;
    runtime_unlock(runtime);
    news_tell(&runtime->shared->news);
    inlet->failure_told = false;
}

bool inlet_is_reading(const struct inlet *inlet)
{
    return inlet->reader && !inlet->paused && reader_state(inlet->reader) < READER_ENDED;
}

const struct error *inlet_failure(const struct inlet *inlet)
{
    if (inlet->reader && reader_state(inlet->reader) == READER_FAILED)
        return reader_failure(inlet->reader);
    return inlet->refusal;
}

enum status inlet_tell_failure(struct inlet *inlet, struct error *error)
{
    const struct error *failure = inlet_failure(inlet);
    const char *name = inlet->source->definition.name;
    inlet->failure_told = true;
    error_format(error, failure->status, "the source %s has failed: %s", name, failure->message);
    if (failure->hint[0])
        error_hint(error, "%s", failure->hint);
    else
        error_hint(error, "once that is mended, run ALTER SOURCE %s RESUME", name);
    return failure->status;
}

void inlet_adopt(struct runtime *runtime, struct inlet *inlet)
{
    inlet->owner = runtime;
    runtime->owns_inlets = true;
}

void inlets_disown(struct runtime *runtime)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (runtime->shared->inlets[i]->owner == runtime)
            runtime->shared->inlets[i]->owner = NULL;
    runtime->owns_inlets = false;
}

enum status inlets_take_failure(struct runtime *runtime, struct error *error)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        struct inlet *inlet = runtime->shared->inlets[i];
        if (inlet->owner == runtime && !inlet->failure_told && inlet_failure(inlet))
            return inlet_tell_failure(inlet, error);
    }
    return STATUS_OK;
}

static enum status restore(struct runtime *runtime, struct relation *source, struct error *error)
{
    int64_t idle_us = 0;
    enum status status = idleness_read_option(runtime, &source->definition, &idle_us, error);
    struct inlet *inlet = status ? NULL : inlet_new(runtime);
    if (!inlet)
        return status ? status : error_no_memory(error);
    inlet->idle_us = idle_us;
    runtime_lock(runtime);
    inlet_enlist(runtime, inlet, source);
    idleness_reconsider(runtime->shared->idleness);
    runtime_unlock(runtime);
    /* Any standard input that happened to be empty would end the source for good. */
    if (!source_reads_stdin(&source->definition))
        inlet_start(runtime, inlet);
    return STATUS_OK;
}

enum status inlets_restore(struct runtime *runtime, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < runtime->streams->relation_count; i++) {
        struct relation *relation = runtime->streams->relations[i];
        if (relation->definition.kind == OBJECT_SOURCE && !relation->definition.parent)
            status = restore(runtime, relation, error);
    }
    return status;
}

void inlets_pause(struct runtime *runtime)
{
    /* All at once, since each may take a tenth of a second. */
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (inlet_is_reading(runtime->shared->inlets[i]))
            reader_stop(runtime->shared->inlets[i]->reader);
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        struct inlet *inlet = runtime->shared->inlets[i];
        if (inlet->reader && reader_is_stopping(inlet->reader))
            inlet_pause(runtime, inlet);
    }
}

void inlets_free(struct runtime *runtime)
{
    runtime->shared->unlisted_inlets += runtime->shared->inlet_count;
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        inlet_free(runtime, runtime->shared->inlets[i]);
    free((void *)runtime->shared->inlets);
    runtime->shared->inlets = NULL;
    runtime->shared->inlet_count = runtime->shared->inlet_capacity = 0;
}
