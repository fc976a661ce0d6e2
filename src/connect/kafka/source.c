/* Reads a Kafka topic. The offsets commit with the rows, so each row is taken exactly once. */
#include "base/clock.h"
#include "connect/kafka/consumer.h"

#include <stdlib.h>
#include <time.h>

enum start {
    START_EARLIEST,
    START_LATEST,
};

struct kafka_reader {
    struct kafka_settings settings;
    int start;
    struct waker waker;
    struct kafka_consumer consumer;
    struct decoder *decoder;
    struct merge merge;
    char *saved; /* the position that was last committed */
    int64_t offsets[KAFKA_FETCH_MESSAGES];
};

static const char *const starts[] = {
    [START_EARLIEST] = "earliest", [START_LATEST] = "latest", NULL};

static const struct option_def reader_options[] = {
    {.name = "start",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct kafka_reader, start),
     .choices = starts},
    {0},
};

static void close_reader(void *context)
{
    struct kafka_reader *reader = context;
    merge_free(&reader->merge);
    kafka_consumer_free(&reader->consumer);
    decoder_close(reader->decoder);
    waker_close(&reader->waker);
    kafka_settings_free(&reader->settings);
    free(reader->saved);
    free(reader);
}

/* So that what is produced right after CREATE SOURCE counts as new, if the broker is up. */
static enum status find_end(struct kafka_consumer *consumer, struct error *error)
{
    int64_t limit_us = clock_monotonic_us() + LIVE_FIRST_CONTACT_S * SECOND_US;
    enum status status = STATUS_OK;
    while (!status && consumer->skips_history && !consumer->trouble.text[0] &&
           clock_monotonic_us() < limit_us && !monitor_cancelled(&consumer->spec->monitor))
        status = kafka_consumer_tend(consumer, error);
    return status;
}

static enum status open_reader(const struct source_spec *spec, void **opened, struct error *error)
{
    struct kafka_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    enum status status = waker_open(&reader->waker, error);
    if (!status)
        status = live_check_options(spec, error);
    if (!status)
        status = kafka_settings_parse(spec->url, spec->options, &reader->settings, error);
    if (!status)
        status = options_take(reader_options, spec->options, reader, error);
    if (!status)
        status = decoder_open(spec, &reader->decoder, error);
    reader->consumer = (struct kafka_consumer){.spec = spec,
                                               .settings = &reader->settings,
                                               .waker = &reader->waker,
                                               .skips_history = reader->start == START_LATEST};
    reader->merge.topic = reader->settings.broker.url.path;
    if (!status)
        status = spec->position ? kafka_consumer_load(&reader->consumer, spec->position, error)
                                : find_end(&reader->consumer, error);
    if (status)
        close_reader(reader);
    else
        *opened = reader;
    return status;
}

/* ---- Finding the columns ---- */

struct sampling {
    struct kafka_reader *reader;
    struct decoder *decoder;
};

static enum status sample(void *context, int64_t timeout_us, struct error *error)
{
    const size_t enough_bytes = 4 << 20;
    const struct sampling *sampling = context;
    struct kafka_consumer *consumer = &sampling->reader->consumer;
    kafka_consumer_wait(consumer, timeout_us);
    enum status status = kafka_consumer_tend(consumer, error);
    for (size_t i = 0, count = 0;
         !status && i < consumer->started && decoder_backlog(sampling->decoder) < enough_bytes; i++)
        status = kafka_consumer_fetch(consumer, i, sampling->decoder, sampling->reader->offsets,
                                      &count, error);
    return status;
}

/* The messages that it looks at are fetched again, to be merged. */
static enum status infer_columns(void *context, char **columns, struct error *error)
{
    struct sampling sampling = {.reader = context};
    struct kafka_consumer *consumer = &sampling.reader->consumer;
    enum status status = decoder_open(consumer->spec, &sampling.decoder, error);
    struct live_input input = {consumer->spec, sampling.decoder, &consumer->trouble, sample,
                               &sampling};
    if (!status)
        status = live_infer(&input, columns, error);
    decoder_close(sampling.decoder);
    kafka_consumer_disconnect(consumer);
    return status;
}

/* ---- Reading ---- */

static enum status fill_lanes(struct kafka_reader *reader, size_t time_column, bool *any_filled,
                              struct error *error)
{
    struct kafka_consumer *consumer = &reader->consumer;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < consumer->started; i++) {
        size_t count = 0;
        if (lane_is_empty(&consumer->lanes[i]))
            status =
                kafka_consumer_fetch(consumer, i, reader->decoder, reader->offsets, &count, error);
        if (!status && count)
            status = lane_fill(&consumer->lanes[i], reader->decoder, time_column, reader->offsets,
                               count, error);
        *any_filled |= count > 0;
    }
    return status;
}

/* The position can move with no rows, as when the partitions are first known. */
static enum status deliver(struct kafka_reader *reader, const struct intake *intake, bool *found,
                           struct error *error)
{
    struct kafka_consumer *consumer = &reader->consumer;
    enum status status =
        merge_next(&reader->merge, consumer->lanes, consumer->started, found, error);
    if (status || consumer->skips_history)
        return status;
    char *position = kafka_consumer_save(consumer);
    if (!position)
        return error_no_memory(error);
    reader->merge.arrival.position = position;
    if (*found || !reader->saved || strcmp(position, reader->saved) != 0)
        status = intake->deliver(intake->context, &reader->merge.arrival, error);
    free(reader->saved);
    reader->saved = position;
    return status;
}

static int64_t find_max_leap(const struct source_spec *spec, const struct intake *intake)
{
    const char *given = option_list_get(spec->options, "max_leap");
    enum time_kind kind = intake->schema->columns[intake->time_column].time_kind;
    int64_t length_us = 0;
    double length = 0;
    if (kind == TIME_TIMESTAMP && db_parse_interval(given ? given : DEFAULT_MAX_LEAP, &length_us))
        return length_us;
    if (kind == TIME_WHOLE && given && db_parse_number(given, &length) && length < 0x1p62)
        return (int64_t)length;
    return 0;
}

static enum status run_reader(void *context, const struct intake *intake, struct error *error)
{
    struct kafka_reader *reader = context;
    struct kafka_consumer *consumer = &reader->consumer;
    reader->merge.max_leap = find_max_leap(consumer->spec, intake);
    bool found = false;
    enum status status = decoder_start(reader->decoder, intake, error);
    if (!status && !consumer->spec->position)
        status = deliver(reader, intake, &found, error);
    while (!status && !waker_stopped(&reader->waker)) {
        bool filled = false;
        status = kafka_consumer_tend(consumer, error);
        trouble_report(&consumer->trouble, consumer->spec, intake);
        if (!status)
            status = fill_lanes(reader, intake->time_column, &filled, error);
        if (!status)
            status = deliver(reader, intake, &found, error);
        if (status || filled || found)
            continue;
        kafka_consumer_wait(consumer, INT64_MAX);
        /* One answer of the broker reaches the partitions' queues one after another. */
        if (consumer->started > 1)
            clock_sleep_us(1000);
    }
    return status;
}

static bool claims(const struct source_spec *spec)
{
    return spec->url && kafka_claims(spec->url);
}

static void stop_reader(void *context)
{
    waker_stop(&((struct kafka_reader *)context)->waker);
}

static const struct option_def *const tables[] = {reader_options, broker_options, kafka_options,
                                                  live_options,   decode_options, NULL};

const struct source_def kafka_source = {
    .name = "Kafka",
    .claims = claims,
    .options = tables,
    .open = open_reader,
    .ending = live_ending,
    .infer = infer_columns,
    .run = run_reader,
    .stop = stop_reader,
    .close = close_reader,
};
