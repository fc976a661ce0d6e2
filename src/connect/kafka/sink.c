/* Produces each row as a message, which all replicas in sync must have before it counts. */
#include "connect/sink.h"

#include "base/clock.h"
#include "connect/kafka/client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PARCEL_ROWS = 8192,
};

struct producer {
    struct kafka_settings settings;
    char *key;
    struct waker waker;
    struct kafka_client client;

    /* Of the parcel that is being sent. */
    bool stored[PARCEL_ROWS];
    size_t awaited;
    rd_kafka_resp_err_t failure; /* the first */
};

static const struct option_def producer_options[] = {
    {.name = "key", .type = OPTION_TEXT, .offset = offsetof(struct producer, key)},
    {0},
};

static const struct kafka_property properties[] = {
    {.name = "acks", .value = "all", .fixed = true},
    {.name = "enable.idempotence", .value = "true", .fixed = true},
    {.name = "delivery.report.only.error", .value = "false", .fixed = true},
    /* No row is stored behind one that failed. */
    {.name = "enable.gapless.guarantee", .value = "true", .fixed = true},
    /* As Java's clients place keys. Rows without one all go to the same partition, in order. */
    {.name = "partitioner", .value = "murmur2"},
    {.name = "sticky.partitioning.linger.ms", .value = "0", .fixed = true},
    {.name = "linger.ms", .value = "1"},
    {.name = "socket.nagle.disable", .value = "true"},
    {.name = "message.timeout.ms", .value = "30000"},
    {.name = "topic.metadata.propagation.max.ms", .value = "5000"},
    {0},
};

static void disconnect(struct producer *producer)
{
    if (producer->client.handle)
        rd_kafka_purge(producer->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    kafka_close(&producer->client);
}

static void close_producer(void *writer)
{
    struct producer *producer = writer;
    disconnect(producer);
    waker_close(&producer->waker);
    kafka_settings_free(&producer->settings);
    options_free(producer_options, producer);
    free(producer);
}

static enum status open_producer(const struct sink_spec *spec, struct sink_needs *needs,
                                 void **writer, struct error *error)
{
    struct producer *producer = calloc(1, sizeof *producer);
    if (!producer)
        return error_no_memory(error);
    enum status status = waker_open(&producer->waker, error);
    if (!status)
        status = kafka_settings_parse(spec->url, spec->options, &producer->settings, error);
    if (!status)
        status = options_take(producer_options, spec->options, producer, error);
    if (!status && producer->key) {
        needs->key_column = db_schema_find(spec->schema, producer->key);
        if (needs->key_column < 0)
            status = error_set(error, STATUS_INVALID, "key cannot be '%s': there is no such column",
                               producer->key);
    }
    if (status) {
        close_producer(producer);
        return status;
    }
    needs->max_rows = PARCEL_ROWS;
    *writer = producer;
    return STATUS_OK;
}

static void take_reports(struct producer *producer)
{
    for (rd_kafka_event_t *event; (event = kafka_next_event(&producer->client));) {
        for (const rd_kafka_message_t *report; (report = rd_kafka_event_message_next(event));) {
            *(bool *)report->_private = !report->err;
            producer->awaited--;
            if (!producer->failure)
                producer->failure = report->err;
        }
        rd_kafka_event_destroy(event);
    }
}

/* A connection that was lost between parcels is no trouble to report. */
static enum status connect_if_needed(struct producer *producer, struct error *error)
{
    if (producer->client.handle)
        take_reports(producer);
    if (producer->client.hopeless)
        disconnect(producer);
    producer->client.cause[0] = '\0';
    if (producer->client.handle)
        return STATUS_OK;
    return kafka_open(&producer->client, &producer->settings, RD_KAFKA_PRODUCER, properties,
                      &producer->waker, error);
}

/* Stops at a row that the library will not take, so that none overtakes it. */
static rd_kafka_resp_err_t queue_rows(struct producer *producer, const struct parcel *parcel)
{
    for (size_t i = 0; i < parcel->count; i++) {
        struct db_text row = parcel_row(parcel, i);
        struct db_text key = parcel->keys ? parcel->keys[i] : (struct db_text){0};
        if (rd_kafka_produce(producer->client.topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                             (void *)row.bytes, row.length, key.bytes, key.length,
                             &producer->stored[i]))
            return rd_kafka_last_error();
        producer->awaited++;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void await_reports(struct producer *producer)
{
    while (producer->awaited && !producer->client.hopeless && !waker_stopped(&producer->waker)) {
        waker_wait(&producer->waker, -1, 0, SECOND_US);
        take_reports(producer);
    }
}

static enum status produce(void *writer, const struct parcel *parcel, struct receipt *receipt,
                           struct error *error)
{
    struct producer *producer = writer;
    enum status status = connect_if_needed(producer, error);
    if (status)
        return status;
    memset(producer->stored, 0, parcel->count * sizeof *producer->stored);
    producer->awaited = 0;
    producer->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_resp_err_t refusal = queue_rows(producer, parcel);
    take_reports(producer);
    await_reports(producer);
    while (receipt->taken < parcel->count && producer->stored[receipt->taken])
        receipt->taken++;
    if (receipt->taken == parcel->count)
        return STATUS_OK;

    char cause[256];
    snprintf(cause, sizeof cause, "row %" PRId64 ": %s", parcel->first_id + (int64_t)receipt->taken,
             rd_kafka_err2str(producer->failure ? producer->failure : refusal));
    status = waker_stopped(&producer->waker)
                 ? error_interrupted(error)
                 : kafka_fail(&producer->client, "write to", cause, error);
    disconnect(producer);
    return status;
}

static void stop_producer(void *writer)
{
    waker_stop(&((struct producer *)writer)->waker);
}

static const struct option_def *const tables[] = {broker_options, kafka_options, producer_options,
                                                  NULL};

const struct sink_def kafka_sink = {
    .name = "Kafka",
    .claims = kafka_claims,
    .options = tables,
    .formats = SINK_TEXT_FORMATS,
    .open = open_producer,
    .send = produce,
    .stop = stop_producer,
    .close = close_producer,
};
