#include "stream/run/reader.h"

#include "base/background.h"
#include "base/clock.h"
#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "db/room.h"
#include "stream/run/alignment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTION_TABLES = 16,
};

struct reader {
    struct reader_link *link;
    struct definition definition;
    struct db_schema schema;
    char *position;
    struct source_spec spec;
    const struct source_def *kind;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    bool keeps_up; /* its last arrival showed no backlog */
    size_t most_rows;

    /* The thread writes these before it changes the state. */
    _Atomic enum reader_state state;
    enum source_ending ending;
    char *columns;
    struct error failure;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t told;
    void *input; /* the connector's, while it is open */
    struct relation *source;
    struct intake intake;
    char trouble[TROUBLE_SIZE];
};

const char *source_time_column(const struct definition *definition)
{
    const char *name = option_list_get(&definition->options, "time");
    return name ? name : "ts";
}

static void pass_warning(void *context, enum warning_kind kind, const char *message)
{
    const struct reader *reader = context;
    monitor_warn(&reader->link->streams->monitor, kind, "%s", message);
}

/* Progress in the background would be taken for that of whatever statement is running. */
static void pass_progress(void *context, const char *task, double fraction)
{
    const struct reader *reader = context;
    if (atomic_load(&reader->link->awaited))
        monitor_progress(&reader->link->streams->monitor, task, fraction);
}

static void note_trouble(void *context, const char *trouble)
{
    struct reader *reader = context;
    pthread_mutex_lock(&reader->lock);
    snprintf(reader->trouble, sizeof reader->trouble, "%s", trouble ? trouble : "");
    pthread_mutex_unlock(&reader->lock);
}

/* A commit costs the same for a few rows as for hundreds, so a steady trickle would take a whole
 * core. A single row is likely to be waiting for its answer. */
static void let_rows_gather(size_t rows, int64_t began_us)
{
    const int64_t period_us = 2500;
    const size_t plenty = 256;
    int64_t left_us = began_us + period_us - clock_monotonic_us();
    if (rows > 1 && rows < plenty && left_us > 0)
        clock_sleep_us(left_us);
}

/* A stop ends the wait, and the rows then go into the reserve, since some cannot be read again. */
static void await_room(struct reader *reader)
{
    struct reader_link *link = reader->link;
    while (!atomic_load(&reader->stopping) && db_awaits_room(link->streams->db)) {
        atomic_store(&link->awaits_room, true);
        clock_sleep_us(SECOND_US / 10);
    }
    atomic_store(&link->awaits_room, false);
}

static enum status deliver_alone(struct reader *reader, struct delivery *delivery,
                                 struct error *error)
{
    struct streams *streams = reader->link->streams;
    size_t rows = delivery->arrival->rows.count;
    bool is_finite = reader->ending == SOURCE_FINITE;
    /* Rows that a pipe or a socket gave cannot be read again, so a stop lets them commit. */
    const atomic_bool *cancelled = is_finite ? &reader->stopping : NULL;
    streams_lock_for(streams, cancelled, delivery->urgency);
    while (!atomic_load(&reader->stopping) && alignment_must_wait(streams, reader->source, rows)) {
        streams_unlock(streams);
        clock_sleep_us(2000);
        streams_lock_for(streams, cancelled, delivery->urgency);
    }
    enum status status = is_finite
                             ? streams_ingest(streams, reader->source, delivery->arrival, error)
                             : streams_take_delivery(streams, delivery, error);
    alignment_note(reader->source, rows);
    reader->most_rows = alignment_most_rows(streams, reader->source, rows,
                                            clock_monotonic_us() - delivery->began_us);
    streams_unlock(streams);
    return status;
}

static enum status deliver(void *context, const struct arrival *arrival, struct error *error)
{
    struct reader *reader = context;
    struct reader_link *link = reader->link;
    struct delivery delivery = {.source_id = reader->source->definition.id,
                                .arrival = arrival,
                                .urgency = streams_urgency(reader->source)};
    bool has_news = arrival->rows.count > 0 || arrival->advances;
    if (has_news)
        atomic_store(&link->heard_us, HEARD_JUST_NOW);
    await_room(reader);
    delivery.began_us = clock_monotonic_us();
    bool has_backlog = alignment_is_backlog(arrival->rows.count);
    enum status status = reader->ending == SOURCE_FINITE || has_backlog || !reader->keeps_up
                             ? deliver_alone(reader, &delivery, error)
                             : streams_deliver(link->streams, &delivery, error);
    reader->keeps_up = !has_backlog;
    if (has_news)
        atomic_store(&link->heard_us, clock_monotonic_us());
    let_rows_gather(arrival->rows.count, delivery.began_us);
    return status;
}

static size_t most_rows(void *context)
{
    return ((const struct reader *)context)->most_rows;
}

static void set_state(struct reader *reader, enum reader_state state)
{
    atomic_store(&reader->state, state);
    news_tell(reader->link->news);
}

static enum status open_input(struct reader *reader, struct error *error)
{
    void *input = NULL;
    enum status status = reader->kind->open(&reader->spec, &input, error);
    if (status)
        return status;
    pthread_mutex_lock(&reader->lock);
    reader->input = input;
    pthread_mutex_unlock(&reader->lock);
    reader->ending = reader->kind->ending(input);
    if (atomic_load(&reader->stopping))
        return error_interrupted(error);
    return reader->spec.schema ? STATUS_OK : reader->kind->infer(input, &reader->columns, error);
}

/* False if it was stopped first. Once the source exists, even a stopped reader runs, so that it can
 * commit what it took while it was opened: rows, or its place at a broker. */
static bool await_go(struct reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    if (!reader->source)
        set_state(reader, READER_READY);
    while (!reader->source && !atomic_load(&reader->stopping))
        pthread_cond_wait(&reader->told, &reader->lock);
    bool goes = reader->source != NULL;
    pthread_mutex_unlock(&reader->lock);
    return goes;
}

static enum status read_input(struct reader *reader, struct error *error)
{
    atomic_store(&reader->link->heard_us, clock_monotonic_us());
    set_state(reader, READER_RUNNING);
    return reader->kind->run(reader->input, &reader->intake, error);
}

static void close_input(struct reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    void *input = reader->input;
    reader->input = NULL;
    pthread_mutex_unlock(&reader->lock);
    if (input)
        reader->kind->close(input);
}

static void *run_reader(void *context)
{
    struct reader *reader = context;
    struct error *error = &reader->failure;
    enum status status = open_input(reader, error);
    if (!status && await_go(reader))
        status = read_input(reader, error);
    close_input(reader);
    if (status)
        error->position = -1;
    if (status && !atomic_load(&reader->stopping))
        roster_fail(reader->spec.live->roster, reader->spec.name, error->message);
    bool unnoticed = !atomic_load(&reader->link->awaited) &&
                     !(status == STATUS_INTERRUPTED && atomic_load(&reader->stopping));
    if (status && unnoticed)
        monitor_warn(&reader->link->streams->monitor, WARNING_NOTICE,
                     "the source %s has failed: %s", reader->definition.name, error->message);
    set_state(reader, status ? READER_FAILED : READER_ENDED);
    return NULL;
}

enum status reader_check(struct streams *streams, const struct definition *definition,
                         const char *position, const struct source_def **kind, struct error *error)
{
    const struct option_def *tables[MAX_OPTION_TABLES + 1] = {source_options};
    const struct source_spec spec = {.db = streams->db,
                                     .site = streams->site,
                                     .live = streams->live,
                                     .name = definition->name,
                                     .url = definition->url,
                                     .query = definition->query,
                                     .options = &definition->options,
                                     .time_column = source_time_column(definition),
                                     .position = position};
    *kind = NULL;
    if (!definition->url && !definition->query)
        return options_check_known(tables, &definition->options, "a source without FROM", error);
    enum status status = source_def_find(&spec, kind, error);
    for (size_t i = 0; !status && i + 1 < MAX_OPTION_TABLES && (*kind)->options[i]; i++)
        tables[i + 1] = (*kind)->options[i];
    return status ? status
                  : options_check_known(tables, &definition->options, "this kind of source", error);
}

static bool fill_spec(struct reader *reader, const struct definition *definition,
                      const struct db_schema *schema, const char *position)
{
    reader->position = position ? strdup(position) : NULL;
    if (!definition_copy(&reader->definition, definition) ||
        (schema && !db_schema_copy(&reader->schema, schema)) || (position && !reader->position))
        return false;
    reader->spec = (struct source_spec){
        .db = reader->link->streams->db,
        .site = reader->link->streams->site,
        .live = reader->link->streams->live,
        .name = reader->definition.name,
        .url = reader->definition.url,
        .query = reader->definition.query,
        .options = &reader->definition.options,
        .time_column = source_time_column(&reader->definition),
        .schema = schema ? &reader->schema : NULL,
        .position = reader->position,
        .monitor = {&reader->stopping, pass_warning, pass_progress, reader},
    };
    return true;
}

enum status reader_open(struct reader_link *link, const struct definition *definition,
                        const struct db_schema *schema, const char *position,
                        struct reader **reader, struct error *error)
{
    struct reader *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->link = link;
    opened->most_rows = ARRIVAL_ROWS;
    pthread_mutex_init(&opened->lock, NULL);
    pthread_cond_init(&opened->told, NULL);
    enum status status =
        fill_spec(opened, definition, schema, position)
            ? reader_check(link->streams, definition, position, &opened->kind, error)
            : error_no_memory(error);
    if (!status)
        status = background_start(&opened->thread, run_reader, opened, error);
    opened->has_thread = !status;
    if (status)
        reader_close(opened);
    else
        *reader = opened;
    return status;
}

static struct intake intake_of(struct reader *reader, const struct relation *source)
{
    const struct streams *streams = reader->link->streams;
    struct intake intake = {.schema = &source->schema,
                            .time_column = (size_t)source->time_column,
                            .deliver = deliver,
                            .report = note_trouble,
                            .most_rows = most_rows,
                            .context = reader};
    size_t found = 0;
    for (size_t i = 0; i < streams->relation_count && found < MAX_COMPANIONS; i++) {
        const struct relation *other = streams->relations[i];
        if (other->definition.kind == OBJECT_SOURCE &&
            other->definition.parent == source->definition.id)
            intake.companion_schemas[found++] = &other->schema;
    }
    return intake;
}

void reader_go(struct reader *reader, struct relation *source)
{
    alignment_note(source, ARRIVAL_ROWS);
    pthread_mutex_lock(&reader->lock);
    reader->intake = intake_of(reader, source);
    reader->source = source;
    pthread_cond_signal(&reader->told);
    pthread_mutex_unlock(&reader->lock);
}

void reader_stop(struct reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    atomic_store(&reader->stopping, true);
    if (reader->input)
        reader->kind->stop(reader->input);
    pthread_cond_signal(&reader->told);
    pthread_mutex_unlock(&reader->lock);
}

bool reader_is_stopping(const struct reader *reader)
{
    return atomic_load(&reader->stopping);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    reader_stop(reader);
    if (reader->has_thread)
        pthread_join(reader->thread, NULL);
    pthread_cond_destroy(&reader->told);
    pthread_mutex_destroy(&reader->lock);
    definition_free(&reader->definition);
    db_schema_free(&reader->schema);
    free(reader->position);
    free(reader->columns);
    free(reader);
}

enum reader_state reader_state(const struct reader *reader)
{
    return atomic_load(&reader->state);
}

const struct companion_def *reader_companions(const struct reader *reader)
{
    return reader->kind->companions ? reader->kind->companions(reader->input) : NULL;
}

enum source_ending reader_ending(const struct reader *reader)
{
    return reader->ending;
}

const char *reader_columns(const struct reader *reader)
{
    return reader->columns;
}

const struct error *reader_failure(const struct reader *reader)
{
    return &reader->failure;
}

void reader_trouble(struct reader *reader, char trouble[TROUBLE_SIZE])
{
    pthread_mutex_lock(&reader->lock);
    memcpy(trouble, reader->trouble, TROUBLE_SIZE);
    pthread_mutex_unlock(&reader->lock);
    if (atomic_load(&reader->link->awaits_room))
        snprintf(trouble, TROUBLE_SIZE, "it waits for room on the database's disk");
}
