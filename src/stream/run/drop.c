/* DROP SOURCE, DROP MATERIALIZED VIEW, DROP SINK and DROP RULE. */
#include "base/text.h"
#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "stream/rule_engine.h"
#include "stream/run/idleness.h"
#include "stream/run/inlets.h"
#include "stream/run/lineage.h"
#include "stream/run/sketches.h"

#include <stdlib.h>

/* All that goes with an object. */
struct doomed {
    int64_t *ids;
    size_t count;
    struct text readers; /* those that the user made, in words */
    bool has_writer;     /* one of them is a rule that inserts into another */
};

static void doom(struct doomed *doomed, const struct definition *object, bool is_reader)
{
    doomed->ids[doomed->count++] = object->id;
    if (is_reader)
        text_add(&doomed->readers, "%sthe %s %s", doomed->readers.length ? ", " : "",
                 object_noun(object), object->name);
}

static void mark_needy_rules(struct runtime *runtime, bool *marks, struct doomed *doomed)
{
    const struct streams *streams = runtime->streams;
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct relation *rule = streams->relations[i];
        for (size_t j = 0; rule->cursor && !marks[i] && j < streams->relation_count; j++) {
            const struct relation *other = streams->relations[j];
            marks[i] = marks[j] && (other->source || other->view) &&
                       rules_need(runtime->rules, rule, other);
            doomed->has_writer |=
                marks[i] && streams_depends(streams, rule->definition.id, other->definition.id);
        }
    }
}

/* Each pass finds the users of the sketches that the last has marked. */
static void mark_users_of_sketches(const struct streams *streams, bool *marks)
{
    for (bool found = true; found;) {
        found = false;
        lineage_mark_readers(streams, marks);
        for (size_t i = 0; i < streams->relation_count; i++) {
            const struct definition *sketch = &streams->relations[i]->definition;
            for (size_t j = 0; marks[i] && sketch->is_sketch && j < streams->relation_count; j++)
                if (!marks[j] &&
                    definition_uses_sketch(&streams->relations[j]->definition, sketch->name))
                    found = marks[j] = true;
        }
    }
}

/* With the lock. False when out of memory. */
static bool find_doomed(struct runtime *runtime, struct object object, struct doomed *doomed)
{
    const struct streams *streams = runtime->streams;
    doomed->ids = calloc(streams->relation_count + streams->sink_count, sizeof *doomed->ids);
    bool *marks = doomed->ids
                      ? lineage_start(streams, streams_find_id(streams, object.definition->id))
                      : NULL;
    if (!marks)
        return false;
    mark_users_of_sketches(streams, marks);
    mark_needy_rules(runtime, marks, doomed);
    doom(doomed, object.definition, false);
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct definition *other = &streams->relations[i]->definition;
        if (marks[i] && other != object.definition)
            doom(doomed, other,
                 !other->temporary && (other->kind == OBJECT_VIEW || other->kind == OBJECT_RULE));
    }
    for (size_t i = 0; i < streams->sink_count; i++)
        if (lineage_reads_marked(streams, &streams->sinks[i], marks))
            doom(doomed, &streams->sinks[i],
                 !streams_find_id(streams, streams->sinks[i].parent)->cursor);
    free(marks);
    return !doomed->readers.failed;
}

static void warn_of_pending_rows(struct runtime *runtime, const struct doomed *doomed)
{
    for (size_t i = 0; i < doomed->count; i++) {
        const struct relation *rule = streams_find_id(runtime->streams, doomed->ids[i]);
        int64_t pending = rule && rule->cursor ? streams_rule_pending(runtime->streams, rule) : 0;
        if (pending > 0)
            monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                         "rule %s is dropped with %" PRId64 " row%s pending", rule->definition.name,
                         pending, pending == 1 ? "" : "s");
    }
}

/* It cannot be cancelled, since it also undoes a CREATE that was. */
static enum status drop_doomed(struct runtime *runtime, struct object object,
                               const struct doomed *doomed, struct error *error)
{
    struct inlet *inlet = inlet_of(runtime, object.relation);
    bool was_reading = inlet && inlet_is_reading(inlet);
    if (inlet)
        inlet_pause(runtime, inlet);
    char *source = inlet ? strdup(object.definition->name) : NULL;
    streams_lock(runtime->streams, NULL);
    warn_of_pending_rows(runtime, doomed);
    enum status status = sinks_drop(runtime->sinks, doomed->ids, doomed->count, error);
    rules_forget_dropped(runtime->rules);
    if (!status && inlet)
        inlet_unlist(runtime, inlet);
    idleness_reconsider(runtime->shared->idleness);
    streams_unlock(runtime->streams);
    if (!status && source)
        roster_forget(runtime->streams->live->roster, source);
    free(source);
    if (!status)
        inlet_free(runtime, inlet);
    else if (was_reading)
        inlet_start(runtime, inlet);
    news_tell(&runtime->shared->news);
    return status;
}

static enum status drop(struct runtime *runtime, struct object object, bool cascade,
                        struct error *error)
{
    struct doomed doomed = {0};
    runtime_lock(runtime);
    bool found = find_doomed(runtime, object, &doomed);
    runtime_unlock(runtime);
    enum status status = found ? STATUS_OK : error_no_memory(error);
    if (!status && doomed.readers.length && !cascade) {
        status = error_set(error, STATUS_SQL, "cannot drop the %s %s, which is %s by %s",
                           object_noun(object.definition), object.definition->name,
                           doomed.has_writer ? "used" : "read", doomed.readers.bytes);
        error_hint(error, "add CASCADE to drop all that %s it too",
                   doomed.has_writer ? "uses" : "reads");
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
