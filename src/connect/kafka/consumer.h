/* Fetches all partitions of a topic, each into a queue of its own. It joins no group and stores no
 * offsets in Kafka: they are the source's position. */
#pragma once

#include "connect/kafka/client.h"
#include "connect/kafka/merge.h"
#include "connect/live.h"

enum {
    /* The most messages that one fetch gives. */
    KAFKA_FETCH_MESSAGES = 16384,
};

struct kafka_consumer {
    /* The owner sets these. */
    const struct source_spec *spec;
    const struct kafka_settings *settings;
    struct waker *waker;
    bool skips_history; /* until the partitions are first known */

    struct lane *lanes; /* one for each partition that is known */
    size_t count, capacity;
    struct trouble trouble;

    struct kafka_client client;
    struct partition *partitions;
    size_t started, partition_capacity;
    int64_t next_look_us; /* for more partitions */
    int request_ms;
};

/* Takes the lanes' positions from what kafka_consumer_save gave. */
enum status kafka_consumer_load(struct kafka_consumer *consumer, const char *position,
                                struct error *error);

/* For the caller to free; NULL when out of memory. */
char *kafka_consumer_save(const struct kafka_consumer *consumer);

/* Connects if it is time to, notes troubles and finds new partitions. Only `started` lanes can be
 * fetched, which are all or none. */
enum status kafka_consumer_tend(struct kafka_consumer *consumer, struct error *error);

/* Adds the messages that have come for a partition to the decoder, and gives their offsets. */
enum status kafka_consumer_fetch(struct kafka_consumer *consumer, size_t index,
                                 struct decoder *decoder, int64_t offsets[KAFKA_FETCH_MESSAGES],
                                 size_t *count, struct error *error);

/* Sleeps until a message or an error may have come, or there is something to tend. */
void kafka_consumer_wait(struct kafka_consumer *consumer, int64_t longest_us);

/* Empties the lanes. The next connection starts from their positions. */
void kafka_consumer_disconnect(struct kafka_consumer *consumer);
void kafka_consumer_free(struct kafka_consumer *consumer);
