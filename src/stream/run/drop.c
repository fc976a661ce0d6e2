/* DROP SOURCE, DROP MATERIALIZED VIEW and DROP SINK. */
#include "base/text.h"
#include "stream/run/idleness.h"
#include "stream/run/inlets.h"
#include "stream/run/lineage.h"
#include "stream/run/request.h"

#include <stdlib.h>

/* All that goes with an object. */
struct doomed {
    int64_t *ids;
    size_t count;
    struct text readers; /* those that the user made, in words */
};

static void doom(struct doomed *doomed, const struct definition *object, bool is_reader)
{
    doomed->ids[doomed->count++] = object->id;
    if (is_reader)
        text_add(&doomed->readers, "%sthe %s %s", doomed->readers.length ? ", " : "",
                 object_noun(object), object->name);
}

/* With the lock. False when out of memory. */
static bool find_doomed(const struct streams *streams, struct object object, struct doomed *doomed)
{
    doomed->ids = calloc(streams->relation_count + streams->sink_count, sizeof *doomed->ids);
    bool *marks = doomed->ids ? lineage_start(streams, object.relation) : NULL;
    if (!marks)
        return false;
    lineage_mark_readers(streams, marks);
    doom(doomed, object.definition, false);
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct definition *other = &streams->relations[i]->definition;
        if (marks[i] && other != object.definition)
            doom(doomed, other, other->kind == OBJECT_VIEW);
    }
    for (size_t i = 0; i < streams->sink_count; i++)
        if (lineage_reads_marked(streams, &streams->sinks[i], marks))
            doom(doomed, &streams->sinks[i], true);
    free(marks);
    return !doomed->readers.failed;
}

/* It cannot be cancelled, since it also undoes a CREATE that was. */
static enum status drop_doomed(struct runtime *runtime, struct object object,
                               const struct doomed *doomed, struct error *error)
{
    struct inlet *inlet = inlet_of(runtime, object.relation);
    bool was_reading = inlet && inlet_is_reading(inlet);
    if (inlet)
        inlet_pause(runtime, inlet);
    streams_lock(runtime->streams, NULL);
    enum status status = sinks_drop(runtime->sinks, doomed->ids, doomed->count, error);
    if (!status && inlet)
        inlet_unlist(runtime, inlet);
    idleness_reconsider(runtime->idleness);
    streams_unlock(runtime->streams);
    if (!status)
        inlet_free(inlet);
    else if (was_reading)
        inlet_start(runtime, inlet);
    return status;
}

static enum status drop(struct runtime *runtime, struct object object, bool cascade,
                        struct error *error)
{
    struct doomed doomed = {0};
    runtime_lock(runtime);
    bool found = find_doomed(runtime->streams, object, &doomed);
    runtime_unlock(runtime);
    enum status status = found ? STATUS_OK : error_no_memory(error);
    if (!status && doomed.readers.length && !cascade) {
        status = error_set(error, STATUS_SQL, "cannot drop the %s %s, which is read by %s",
                           object_noun(object.definition), object.definition->name,
                           doomed.readers.bytes);
        error_hint(error, "add CASCADE to drop all that reads it too");
    }
    if (!status)
        status = drop_doomed(runtime, object, &doomed, error);
    free(doomed.ids);
    text_free(&doomed.readers);
    return status;
}

void drop_new_source(struct runtime *runtime, struct relation *source)
{
    struct error error;
    if (drop(runtime, (struct object){&source->definition, source}, false, &error))
        monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                     "the source %s is left unfinished, since it cannot be dropped: %s",
                     source->definition.name, error.message);
}

enum status run_drop(const struct request *request)
{
    const struct command *command = request->command;
    struct object object;
    enum status status = request_look_up(request, &command->name, &object);
    if (status || (!object.definition && command->conditional))
        return status;
    status = request_find(request, &object);
    if (status)
        return status;
    if (object.definition->kind == OBJECT_SOURCE && object.definition->parent) {
        error_format(request->error, STATUS_SQL, "%s is kept by another source, and goes with it",
                     object.definition->name);
        return request_blame(request, command->name.first);
    }
    return drop(request->runtime, object, command->cascade, request->error);
}
