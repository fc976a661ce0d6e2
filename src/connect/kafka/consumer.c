#include "connect/kafka/consumer.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PARTITIONS = 1024,
    FETCH_BYTES = 4 << 20,
    LOOK_EVERY_S = 30,
    /* A request cannot be cut short, so it gets more time only if it needed more. */
    FIRST_REQUEST_MS = 500,
    LONGEST_REQUEST_MS = 8000,
};

struct partition {
    rd_kafka_queue_t *queue;
    int64_t next_offset;       /* of the first message that has not been taken from the queue */
    bool in_doubt;             /* since an error, nothing has come for it */
    rd_kafka_resp_err_t fault; /* that ended its queue */
};

static const struct kafka_property properties[] = {
    {.name = "enable.partition.eof", .value = "true", .fixed = true},
    {.name = "enable.auto.commit", .value = "false", .fixed = true},
    {.name = "enable.auto.offset.store", .value = "false", .fixed = true},
    {.name = "auto.offset.reset", .value = "error", .fixed = true},
    {.name = "isolation.level", .value = "read_committed"},
    {.name = "check.crcs", .value = "true"},
    {.name = "queued.max.messages.kbytes", .value = "4096"}, /* for each partition */
    {.name = "fetch.queue.backoff.ms", .value = "10"},
    /* A partition with a backlog waits this long behind a fetch for those that have none. */
    {.name = "fetch.wait.max.ms", .value = "100"},
    {.name = "socket.nagle.disable", .value = "true"},
    {0},
};

/* ---- The position ---- */

static bool add_lane(struct kafka_consumer *consumer, struct lane_position position)
{
    if (!ARRAY_RESERVE(consumer->lanes, consumer->capacity, consumer->count + 1))
        return false;
    consumer->lanes[consumer->count++] = (struct lane){.position = position};
    return true;
}

enum status kafka_consumer_load(struct kafka_consumer *consumer, const char *position,
                                struct error *error)
{
    json_t *object = json_loads(position, 0, NULL);
    json_t *partitions = json_object_get(object, "partitions");
    bool valid = json_is_array(partitions);
    for (size_t i = 0; valid && i < json_array_size(partitions); i++) {
        json_int_t offset = 0;
        json_int_t skip = 0;
        json_t *partition = json_array_get(partitions, i);
        valid = !json_unpack(partition, "[II]", &offset, &skip) &&
                add_lane(consumer, (struct lane_position){offset, skip});
        if (valid && json_array_size(partition) > 2)
            consumer->lanes[i].start =
                (struct lane_start){true, json_integer_value(json_array_get(partition, 2)),
                                    json_incref(json_array_get(partition, 3))};
    }
    json_decref(object);
    consumer->skips_history = false;
    return valid ? STATUS_OK : live_bad_position(consumer->spec, error);
}

char *kafka_consumer_save(const struct kafka_consumer *consumer)
{
    struct text text = {0};
    text_add(&text, "{\"partitions\":[");
    for (size_t i = 0; i < consumer->count; i++) {
        const struct lane *lane = &consumer->lanes[i];
        text_add(&text, "%s[%" PRId64 ",%" PRId64, i ? "," : "", lane->position.offset,
                 lane->position.skip);
        char *waiting = json_dumps(lane->start.waiting, JSON_COMPACT);
        text.failed |= lane->start.waiting && !waiting;
        if (lane->start.is_set)
            text_add(&text, ",%" PRId64 ",%s", lane->start.offset, waiting ? waiting : "[]");
        free(waiting);
        text_add(&text, "]");
    }
    text_add(&text, "]}");
    return text_take(&text);
}

/* ---- Connecting ---- */

void kafka_consumer_disconnect(struct kafka_consumer *consumer)
{
    for (size_t i = 0; i < consumer->started; i++) {
        rd_kafka_consume_stop(consumer->client.topic, (int32_t)i);
        rd_kafka_queue_destroy(consumer->partitions[i].queue);
    }
    consumer->started = 0;
    kafka_close(&consumer->client);
    for (size_t i = 0; i < consumer->count; i++) {
        lane_clear(&consumer->lanes[i]);
        consumer->lanes[i].caught_up = false;
    }
}

void kafka_consumer_free(struct kafka_consumer *consumer)
{
    kafka_consumer_disconnect(consumer);
    for (size_t i = 0; i < consumer->count; i++)
        lane_forget_start(&consumer->lanes[i]);
    free(consumer->lanes);
    free(consumer->partitions);
}

static void note_trouble(struct kafka_consumer *consumer, const char *cause)
{
    struct error error;
    kafka_fail(&consumer->client, "read", cause, &error);
    trouble_set(&consumer->trouble, error.message);
    consumer->client.cause[0] = '\0';
}

static void take_errors(struct kafka_consumer *consumer)
{
    for (rd_kafka_event_t *event; (event = kafka_next_event(&consumer->client));)
        rd_kafka_event_destroy(event);
}

static rd_kafka_resp_err_t count_partitions(struct kafka_consumer *consumer, size_t *count)
{
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code = rd_kafka_metadata(consumer->client.handle, 0, consumer->client.topic,
                                                 &metadata, consumer->request_ms);
    if (code)
        return code;
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    *count = code ? 0 : (size_t)metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    /* All that is in a topic that appears later is new. */
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        consumer->skips_history = false;
    return code || *count ? code : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
}

/* All or none of the new lanes are added. */
static rd_kafka_resp_err_t add_lanes(struct kafka_consumer *consumer, size_t count)
{
    size_t known = consumer->count;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    while (!code && consumer->count < count) {
        int64_t first = 0;
        int64_t end = RD_KAFKA_OFFSET_BEGINNING;
        if (consumer->skips_history)
            code = rd_kafka_query_watermark_offsets(
                consumer->client.handle, consumer->settings->broker.url.path,
                (int32_t)consumer->count, &first, &end, consumer->request_ms);
        if (!code && !add_lane(consumer, (struct lane_position){.offset = end}))
            code = RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
    }
    if (code)
        consumer->count = known;
    else
        consumer->skips_history = false;
    return code;
}

static enum status start_lanes(struct kafka_consumer *consumer, struct error *error)
{
    if (!ARRAY_RESERVE(consumer->partitions, consumer->partition_capacity, consumer->count))
        return error_no_memory(error);
    for (size_t i = consumer->started; i < consumer->count; i++) {
        const struct lane *lane = &consumer->lanes[i];
        struct partition partition = {.queue = rd_kafka_queue_new(consumer->client.handle),
                                      .next_offset = lane->start.is_set ? lane->start.offset
                                                                        : lane->position.offset,
                                      .in_doubt = true};
        kafka_watch(partition.queue, consumer->waker);
        if (rd_kafka_consume_start_queue(consumer->client.topic, (int32_t)i, partition.next_offset,
                                         partition.queue)) {
            rd_kafka_queue_destroy(partition.queue);
            return kafka_fail(&consumer->client, "read", rd_kafka_err2str(rd_kafka_last_error()),
                              error);
        }
        consumer->partitions[consumer->started++] = partition;
    }
    return STATUS_OK;
}

static void after_failed_look(struct kafka_consumer *consumer, rd_kafka_resp_err_t code)
{
    take_errors(consumer);
    bool timed_out = code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT;
    if (timed_out && !consumer->client.hopeless && consumer->request_ms < LONGEST_REQUEST_MS) {
        consumer->request_ms *= 2;
        consumer->next_look_us = 0;
    } else if (!consumer->started) {
        note_trouble(consumer, timed_out ? "it does not answer" : rd_kafka_err2str(code));
        kafka_consumer_disconnect(consumer);
    }
}

static enum status look_for_partitions(struct kafka_consumer *consumer, struct error *error)
{
    size_t count = 0;
    rd_kafka_resp_err_t code = count_partitions(consumer, &count);
    consumer->next_look_us = clock_monotonic_us() + LOOK_EVERY_S * SECOND_US;
    if (count > MAX_PARTITIONS)
        return error_set(error, STATUS_LIMIT, "the Kafka topic %s has more than %d partitions",
                         consumer->settings->broker.url.path, MAX_PARTITIONS);
    if (!code && count < consumer->count) {
        note_trouble(consumer, "it has fewer partitions than it had");
        kafka_consumer_disconnect(consumer);
        return STATUS_OK;
    }
    if (!code)
        code = add_lanes(consumer, count);
    if (!code)
        return start_lanes(consumer, error);
    after_failed_look(consumer, code);
    return STATUS_OK;
}

/* After an outage any partition may have a backlog. The library tells of a partition's end only
 * once, unless it is told to seek. */
static void doubt_partitions(struct kafka_consumer *consumer)
{
    for (size_t i = 0; i < consumer->started; i++) {
        struct partition *partition = &consumer->partitions[i];
        if (!partition->in_doubt)
            rd_kafka_seek(consumer->client.topic, (int32_t)i, partition->next_offset,
                          consumer->request_ms);
        partition->in_doubt = true;
        consumer->lanes[i].caught_up = false;
    }
}

static bool any_in_doubt(const struct kafka_consumer *consumer)
{
    for (size_t i = 0; i < consumer->started; i++)
        if (consumer->partitions[i].in_doubt && lane_is_empty(&consumer->lanes[i]))
            return true;
    return false;
}

/* The broker has deleted messages before they were read, or the topic was made anew. */
static void start_over(struct kafka_consumer *consumer, size_t index)
{
    monitor_warn(&consumer->spec->monitor, WARNING_DAMAGED,
                 "source %s: partition %zu of the Kafka topic %s no longer has offset %" PRId64
                 ", so rows may be missing; reading on from its first message",
                 consumer->spec->name, index, consumer->settings->broker.url.path,
                 consumer->partitions[index].next_offset);
    consumer->lanes[index].position = (struct lane_position){.offset = RD_KAFKA_OFFSET_BEGINNING};
    lane_forget_start(&consumer->lanes[index]);
    kafka_consumer_disconnect(consumer);
}

/* Reading on past a fault could skip a batch that cannot be unpacked, so it is fetched again. What
 * came before the fault is delivered first. */
static void heed_faults(struct kafka_consumer *consumer)
{
    for (size_t i = 0; i < consumer->started; i++) {
        rd_kafka_resp_err_t fault = consumer->partitions[i].fault;
        if (!fault || !lane_is_empty(&consumer->lanes[i]))
            continue;
        if (fault == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
            start_over(consumer, i);
        } else {
            note_trouble(consumer, rd_kafka_err2str(fault));
            kafka_consumer_disconnect(consumer);
        }
    }
}

static void heed_errors(struct kafka_consumer *consumer)
{
    take_errors(consumer);
    if (consumer->client.hopeless) {
        note_trouble(consumer, "no broker can be reached");
        kafka_consumer_disconnect(consumer);
    } else if (consumer->client.cause[0]) {
        note_trouble(consumer, "");
        doubt_partitions(consumer);
    } else if (!any_in_doubt(consumer)) {
        trouble_clear(&consumer->trouble);
    }
}

enum status kafka_consumer_tend(struct kafka_consumer *consumer, struct error *error)
{
    heed_faults(consumer);
    if (consumer->started)
        heed_errors(consumer);
    if (!consumer->client.handle) {
        if (trouble_pause_left(&consumer->trouble, SECOND_US))
            return STATUS_OK;
        enum status status = kafka_open(&consumer->client, consumer->settings, RD_KAFKA_CONSUMER,
                                        properties, consumer->waker, error);
        if (status)
            return status;
        consumer->request_ms = FIRST_REQUEST_MS;
        consumer->next_look_us = 0;
    }
    return clock_monotonic_us() >= consumer->next_look_us ? look_for_partitions(consumer, error)
                                                          : STATUS_OK;
}

void kafka_consumer_wait(struct kafka_consumer *consumer, int64_t longest_us)
{
    for (size_t i = 0; i < consumer->started; i++)
        if (consumer->partitions[i].fault && lane_is_empty(&consumer->lanes[i]))
            return;
    if (consumer->started && consumer->trouble.text[0] && !any_in_doubt(consumer))
        return;
    int64_t wait_us = consumer->client.handle ? consumer->next_look_us - clock_monotonic_us()
                                              : trouble_pause_left(&consumer->trouble, longest_us);
    waker_wait(consumer->waker, -1, 0, wait_us < longest_us ? wait_us : longest_us);
}

/* ---- Fetching ---- */

static bool is_last(const struct kafka_consumer *consumer, size_t index)
{
    int64_t first = 0;
    int64_t end = 0;
    return !rd_kafka_get_watermark_offsets(consumer->client.handle,
                                           consumer->settings->broker.url.path, (int32_t)index,
                                           &first, &end) &&
           end >= 0 && consumer->partitions[index].next_offset >= end;
}

static enum status add_message(const struct kafka_consumer *consumer, struct decoder *decoder,
                               const rd_kafka_message_t *message, struct error *error)
{
    char place[320];
    snprintf(place, sizeof place, "%s/%" PRId32 "@%" PRId64, consumer->settings->broker.url.path,
             message->partition, message->offset);
    int64_t sent_ms = rd_kafka_message_timestamp(message, NULL);
    bool is_dated = sent_ms > 0 && sent_ms < INT64_MAX / 1000;
    /* The decoder is told what waits in each partition before it reads that one. */
    struct dispatch dispatch = {"partition", place, is_dated ? 1000 * sent_ms : 0};
    return decoder_add_message_from(decoder, dispatch, message->payload, message->len, error);
}

enum status kafka_consumer_fetch(struct kafka_consumer *consumer, size_t index,
                                 struct decoder *decoder, int64_t offsets[KAFKA_FETCH_MESSAGES],
                                 size_t *count, struct error *error)
{
    struct partition *partition = &consumer->partitions[index];
    struct lane *lane = &consumer->lanes[index];
    enum status status = STATUS_OK;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    bool at_end = false;
    size_t bytes = 0;
    *count = 0;
    while (!status && !code && !partition->fault && *count < KAFKA_FETCH_MESSAGES &&
           bytes < FETCH_BYTES) {
        rd_kafka_message_t *message = rd_kafka_consume_queue(partition->queue, 0);
        if (!message)
            break;
        at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        code = at_end ? RD_KAFKA_RESP_ERR_NO_ERROR : message->err;
        partition->in_doubt = code != RD_KAFKA_RESP_ERR_NO_ERROR;
        if (!message->err) {
            status = add_message(consumer, decoder, message, error);
            offsets[(*count)++] = message->offset;
            partition->next_offset = message->offset + 1;
            bytes += message->len;
        }
        rd_kafka_message_destroy(message);
    }
    if (at_end || code || *count)
        lane->caught_up = at_end || (!code && is_last(consumer, index));
    if (code)
        partition->fault = code;
    return status;
}
