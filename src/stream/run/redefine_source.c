/* A source's options and input. Its new reader is opened before the change is stored, and if that
 * fails, the old one is started again. */
#include "base/array.h"
#include "base/clock.h"
#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "stream/run/idleness.h"
#include "stream/run/inlets.h"
#include "stream/run/redefine.h"

#include <stdlib.h>
#include <string.h>

enum reach {
    REACH_ENGINE,   /* the reader knows nothing of it */
    REACH_PACE,     /* nor of this, unless it reads video */
    REACH_READER,   /* it starts again from its position */
    REACH_MESSAGES, /* only where rows come over the network, so no position counts bytes or rows */
};

/* An option that is not here cannot be changed. A name that ends in * stands for all that start so.
 */
static const struct {
    const char *name;
    enum reach reach;
} changeable[] = {
    {"retention", REACH_ENGINE},
    {"max_size", REACH_ENGINE},
    {"shed*", REACH_ENGINE},
    {"priority", REACH_PACE},
    {"latency", REACH_PACE},
    {"lateness", REACH_PACE},
    {"idle", REACH_PACE},
    {"max_leap", REACH_READER},
    {"user", REACH_READER},
    {"password*", REACH_READER},
    {"ca_file", REACH_READER},
    {"cert_file", REACH_READER},
    {"key_file", REACH_READER},
    {"mechanism", REACH_READER},
    {"properties*", REACH_READER},
    {"ack", REACH_READER},
    {"max_connections", REACH_READER},
    {"session_expiry", REACH_READER},
    {"infer_wait", REACH_READER},
    {"max_line", REACH_READER},
    {"settle", REACH_READER},
    {"speed", REACH_READER},
    {"transport", REACH_READER},
    {"timeout", REACH_READER},
    {"verify", REACH_READER},
    {"size", REACH_MESSAGES},
    {"fps", REACH_MESSAGES},
    {"input_format", REACH_MESSAGES},
    {"zones", REACH_MESSAGES},
    {"look_ahead", REACH_READER},
    {"tags", REACH_READER},
    {"longitude", REACH_READER},
    {"latitude", REACH_READER},
    {"title", REACH_READER},
    {"record*", REACH_READER},
    {"model", REACH_MESSAGES},
    {"label*", REACH_MESSAGES},
    {"accuracy", REACH_MESSAGES},
    {"device", REACH_MESSAGES},
    {"delimiter", REACH_MESSAGES},
    {"decimal", REACH_MESSAGES},
    {"encoding", REACH_MESSAGES},
    {"time_format", REACH_MESSAGES},
};

static bool find_reach(const char *name, enum reach *reach)
{
    for (size_t i = 0; i < COUNT_OF(changeable); i++) {
        size_t length = strcspn(changeable[i].name, "*");
        if (strncmp(name, changeable[i].name, length) == 0 &&
            (changeable[i].name[length] || !name[length])) {
            *reach = changeable[i].reach;
            return true;
        }
    }
    return false;
}

static const struct relation *find_companion(const struct streams *streams,
                                             const struct relation *source, const char *suffix)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct definition *other = &streams->relations[i]->definition;
        if (other->kind == OBJECT_SOURCE && other->parent == source->definition.id &&
            (!suffix || strcmp(other->name + strlen(source->definition.name), suffix) == 0))
            return streams->relations[i];
    }
    return NULL;
}

static bool is_video(const struct runtime *runtime, const struct relation *source)
{
    return find_companion(runtime->streams, source, NULL) != NULL;
}

static bool is_live(const struct runtime *runtime, const struct relation *source)
{
    const char *url = source->definition.url;
    return (url && strstr(url, "://")) || find_companion(runtime->streams, source, "_gaps");
}

static bool has_ended(struct runtime *runtime, const struct relation *source)
{
    runtime_lock(runtime);
    bool ended = source->watermark == TICK_END;
    runtime_unlock(runtime);
    return ended;
}

/* What follows the host. A password may hold a slash. */
static const char *topic_of(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *at = strrchr(url, '@');
    const char *slash = scheme_end ? strchr(at ? at : scheme_end + strlen("://"), '/') : NULL;
    return slash ? slash : "";
}

static enum status check_input(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    const struct relation *source = plan->object.relation;
    const struct definition *old = &source->definition;
    const struct definition *new = &plan->definition;
    if (!old->url != !new->url || !old->query != !new->query)
        return refuse_change(plan, "FROM", "its rows would be of another kind");
    if (!old->url || !new->url || strcmp(old->url, new->url) == 0)
        return STATUS_OK;
    if (!is_live(runtime, source))
        return refuse_change(plan, "path", "its position is a place in the files that it reads");
    if (!is_video(runtime, source) && strcmp(topic_of(old->url), topic_of(new->url)) != 0)
        return refuse_change(plan, "topic", "its position is a place in that topic");
    return STATUS_OK;
}

static enum status check_options(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    const struct relation *source = plan->object.relation;
    for (size_t i = 0; i < plan->difference.options.count; i++) {
        const char *name = plan->difference.options.items[i];
        enum reach reach = REACH_READER;
        if (strcmp(name, "compression") == 0)
            continue;
        if (!find_reach(name, &reach) || (reach == REACH_MESSAGES && !is_live(runtime, source)))
            return refuse_change(plan, name,
                                 "that would alter its stored columns, or what its position means");
        plan->reopens |= reach > REACH_PACE || (reach == REACH_PACE && is_video(runtime, source));
    }
    return STATUS_OK;
}

static enum status check_kind(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    const struct relation *source = plan->object.relation;
    struct error *error = plan->request->error;
    const struct source_def *old = NULL;
    const struct source_def *new = NULL;
    runtime_lock(runtime);
    char *position = source->position ? strdup(source->position) : NULL;
    runtime_unlock(runtime);
    enum status status = reader_check(runtime->streams, &plan->definition, position, &new, error);
    if (!status && (plan->difference.url || plan->difference.query) &&
        !reader_check(runtime->streams, &source->definition, position, &old, error) && old != new)
        status = refuse_change(plan, "FROM", "its rows would be of another kind");
    free(position);
    return status;
}

enum status check_source_change(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    const struct relation *source = plan->object.relation;
    if (plan->difference.columns)
        return refuse_change(plan, "columns", "it has stored rows of those");
    plan->reopens = plan->difference.url || plan->difference.query;
    enum status status = check_input(plan);
    if (!status)
        status = check_kind(plan);
    if (!status)
        status = check_options(plan);
    if (!status)
        status = check_retention_change(plan, source->schema.columns[source->time_column].time_kind,
                                        false);
    plan->reopens &= source_has_input(&source->definition);
    if (!status && plan->reopens && has_ended(runtime, source))
        status = refuse_change(plan, "input", "it has been read to its end");
    if (!status && plan->reopens && source_reads_stdin(&source->definition))
        status = refuse_change(plan, "input", "standard input cannot be opened again");
    plan->effect = plan->reopens ? "it connects anew" : NULL;
    return status;
}

static bool keeps_columns(const struct runtime *runtime, const struct relation *source,
                          const struct reader *reader)
{
    const char *columns = reader_columns(reader);
    bool same = !columns || strcmp(columns, source->definition.columns) == 0;
    for (const struct companion_def *companion = reader_companions(reader);
         same && companion && companion->suffix; companion++) {
        const struct relation *stored = find_companion(runtime->streams, source, companion->suffix);
        same = stored && strcmp(stored->definition.columns, companion->columns) == 0;
    }
    return same;
}

/* It keeps the turn as it waits, so that nobody drops or starts the source meanwhile. The columns
 * of video follow from its options and its list, and are found anew to be compared. */
static enum status open_reader(struct runtime *runtime, struct reader_link *link,
                               const struct relation *source, const struct definition *definition,
                               struct reader **reader, struct error *error)
{
    bool infers = definition->inferred && is_video(runtime, source);
    bool was_awaited = atomic_exchange(&link->awaited, true);
    runtime_lock(runtime);
    enum status status = reader_open(link, definition, infers ? NULL : &source->schema,
                                     source->position, reader, error);
    runtime_unlock(runtime);
    while (!status && reader_state(*reader) == READER_OPENING) {
        clock_sleep_us(2000);
        if (monitor_cancelled(&runtime->session->monitor))
            status = error_interrupted(error);
    }
    if (!status && reader_state(*reader) == READER_FAILED) {
        *error = *reader_failure(*reader);
        status = error->status;
    }
    if (!status && !keeps_columns(runtime, source, *reader)) {
        status = error_set(error, STATUS_SQL,
                           "the source %s would have other columns than its stored rows have",
                           definition->name);
        error_hint(error, "its columns are %.400s", source->definition.columns);
    }
    if (status) {
        reader_close(*reader);
        *reader = NULL;
    }
    atomic_store(&link->awaited, was_awaited);
    return status;
}

/* The old reader would run the same list, so a bad row in it would leave no camera running. */
static enum status try_list(struct runtime *runtime, const struct inlet *inlet,
                            const struct definition *definition, struct error *error)
{
    struct reader_link link = {.streams = inlet->link.streams, .news = inlet->link.news};
    struct reader *reader = NULL;
    enum status status = open_reader(runtime, &link, inlet->source, definition, &reader, error);
    reader_close(reader);
    if (inlet_is_reading(inlet))
        roster_forget(runtime->streams->live->roster, definition->name);
    return status;
}

static enum status store(struct runtime *runtime, struct inlet *inlet,
                         const struct definition *definition, struct error *error)
{
    int64_t idle_us = 0;
    enum status status = idleness_read_option(runtime, definition, &idle_us, error);
    if (status)
        return status;
    runtime_lock(runtime);
    status = streams_redefine(runtime->streams, inlet->source, definition, error);
    if (!status)
        inlet->idle_us = idle_us;
    idleness_reconsider(runtime->shared->idleness);
    runtime_unlock(runtime);
    return status;
}

/* `changed` is NULL if the definition stays. */
static enum status reopen(struct runtime *runtime, struct inlet *inlet,
                          const struct definition *changed, struct error *error)
{
    const struct definition *definition = changed ? changed : &inlet->source->definition;
    if (definition->query && try_list(runtime, inlet, definition, error))
        return error->status;
    bool was_paused = inlet->paused;
    struct reader *reader = NULL;
    inlet_pause(runtime, inlet);
    if (!inlet->paused)
        return error_set(error, STATUS_SQL, "the source %s has been read to its end",
                         definition->name);
    enum status status =
        open_reader(runtime, &inlet->link, inlet->source, definition, &reader, error);
    if (!status && changed)
        status = store(runtime, inlet, changed, error);
    if (status) {
        reader_close(reader);
    } else {
        runtime_lock(runtime);
        inlet->reader = reader;
        runtime_unlock(runtime);
    }
    if (!was_paused)
        inlet_start(runtime, inlet);
    return status;
}

enum status change_source(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    struct inlet *inlet = inlet_of(runtime, plan->object.relation);
    return (plan->reopens ? reopen : store)(runtime, inlet, &plan->definition,
                                            plan->request->error);
}

enum status reload_source(const struct request *request, struct relation *source)
{
    const struct definition *definition = &source->definition;
    struct inlet *inlet = inlet_of(request->runtime, source);
    if (inlet && source_has_input(definition) && !source_reads_stdin(definition) &&
        !has_ended(request->runtime, source))
        return reopen(request->runtime, inlet, NULL, request->error);
    error_format(request->error, STATUS_SQL, "the source %s has no input that can be opened again",
                 definition->name);
    return request_blame(request, request->command->name.first);
}
