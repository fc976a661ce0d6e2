/* Publishes each row as a message with QoS 1. */
#include "connect/sink.h"

#include "base/clock.h"
#include "connect/mqtt/client.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ANSWER_LIMIT_S = 30,
};

struct publisher {
    struct mqtt_settings settings;
    bool retain;
    struct waker waker;
    struct mqtt_client client;
    int64_t last_used_us;

    /* Of the parcel that is being sent. */
    int packet_ids[MQTT_WINDOW]; /* 0 once the broker has taken the row */
    size_t sent, taken;
    const char *refusal;
};

static const struct option_def publisher_options[] = {
    {.name = "retain", .type = OPTION_BOOLEAN, .offset = offsetof(struct publisher, retain)},
    {0},
};

static void on_answer(void *context, int packet_id, const char *refusal)
{
    struct publisher *publisher = context;
    size_t row = publisher->taken;
    while (row < publisher->sent && publisher->packet_ids[row] != packet_id)
        row++;
    if (refusal)
        publisher->refusal = refusal;
    else if (row < publisher->sent)
        publisher->packet_ids[row] = 0;
    while (publisher->taken < publisher->sent && !publisher->packet_ids[publisher->taken])
        publisher->taken++;
}

static void close_publisher(void *writer)
{
    struct publisher *publisher = writer;
    mqtt_close(&publisher->client, true);
    waker_close(&publisher->waker);
    mqtt_settings_free(&publisher->settings);
    free(publisher);
}

static enum status open_publisher(const struct sink_spec *spec, struct sink_needs *needs,
                                  void **writer, struct error *error)
{
    struct publisher *publisher = calloc(1, sizeof *publisher);
    if (!publisher)
        return error_no_memory(error);
    publisher->client = (struct mqtt_client){.settings = &publisher->settings,
                                             .waker = &publisher->waker,
                                             .on_answer = on_answer,
                                             .context = publisher};
    enum status status = waker_open(&publisher->waker, error);
    if (!status)
        status = mqtt_settings_parse(spec->url, spec->options, &publisher->settings, error);
    if (!status)
        status = options_take(publisher_options, spec->options, publisher, error);
    if (!status && mosquitto_pub_topic_check(publisher->settings.broker.url.path))
        status = error_set(error, STATUS_INVALID, "a sink's topic cannot have a + or a #");
    if (!status)
        status = mqtt_make_client_id(&publisher->settings, error);
    if (status) {
        close_publisher(publisher);
        return status;
    }
    needs->max_rows = MQTT_WINDOW;
    *writer = publisher;
    return STATUS_OK;
}

static enum status read_answers(struct publisher *publisher, struct error *error)
{
    enum status status = STATUS_OK;
    do
        status = mqtt_read(&publisher->client, error);
    while (publisher->client.may_have_more && !waker_stopped(&publisher->waker));
    return status;
}

/* Nobody pings between parcels. A connection that has lapsed meanwhile is no trouble to report. */
static enum status connect_if_needed(struct publisher *publisher, struct error *error)
{
    struct mqtt_client *client = &publisher->client;
    if (clock_monotonic_us() - publisher->last_used_us > MQTT_KEEP_ALIVE_S * SECOND_US)
        mqtt_close(client, true);
    if (client->state == MQTT_CONNECTED && read_answers(publisher, error) == STATUS_OK)
        return STATUS_OK;
    enum status status = STATUS_OK;
    while (!status && client->state != MQTT_CONNECTED)
        status = waker_stopped(&publisher->waker) ? error_interrupted(error)
                                                  : mqtt_connect_step(client, SECOND_US, error);
    return status;
}

/* Stops at a row that the library will not send, so that none overtakes it. */
static void queue_rows(struct publisher *publisher, const struct parcel *parcel, const char **cause)
{
    for (; publisher->sent < parcel->count; publisher->sent++) {
        struct db_text row = parcel_row(parcel, publisher->sent);
        int code = row.length > INT32_MAX
                       ? MOSQ_ERR_PAYLOAD_SIZE
                       : mosquitto_publish(publisher->client.handle,
                                           &publisher->packet_ids[publisher->sent],
                                           publisher->settings.broker.url.path, (int)row.length,
                                           row.bytes, 1, publisher->retain);
        if (code) {
            *cause = mosquitto_strerror(code);
            return;
        }
    }
}

static enum status await_answers(struct publisher *publisher, struct error *error)
{
    struct mqtt_client *client = &publisher->client;
    int64_t progress_us = clock_monotonic_us();
    while (publisher->taken < publisher->sent && !publisher->refusal) {
        size_t before = publisher->taken;
        if (waker_stopped(&publisher->waker))
            return error_interrupted(error);
        if (clock_monotonic_us() - progress_us > ANSWER_LIMIT_S * SECOND_US)
            return mqtt_fail(client, 0, "it does not answer", error);
        enum status status = mqtt_write(client, error);
        if (status)
            return status;
        waker_wait(&publisher->waker, mosquitto_socket(client->handle), mqtt_events(client),
                   MQTT_TEND_EVERY_S * SECOND_US);
        status = read_answers(publisher, error);
        /* A broker may hang up right after its answer, which says more. */
        if (status && publisher->taken < publisher->sent && !publisher->refusal)
            return status;
        if (publisher->taken > before)
            progress_us = clock_monotonic_us();
    }
    return STATUS_OK;
}

static enum status publish(void *writer, const struct parcel *parcel, struct receipt *receipt,
                           struct error *error)
{
    struct publisher *publisher = writer;
    const char *cause = NULL;
    publisher->sent = publisher->taken = 0;
    publisher->refusal = NULL;
    enum status status = connect_if_needed(publisher, error);
    if (!status) {
        queue_rows(publisher, parcel, &cause);
        status = await_answers(publisher, error);
    }
    if (!status && publisher->taken < parcel->count)
        status = error_set(error, STATUS_IO, "the MQTT broker at %s refuses row %" PRId64 ": %s",
                           publisher->settings.broker.url.endpoint,
                           parcel->first_id + (int64_t)publisher->taken,
                           publisher->refusal ? publisher->refusal : cause);
    if (status)
        mqtt_close(&publisher->client, false);
    receipt->taken = publisher->taken;
    publisher->last_used_us = clock_monotonic_us();
    return status;
}

static void stop_publisher(void *writer)
{
    waker_stop(&((struct publisher *)writer)->waker);
}

static const struct option_def *const tables[] = {broker_options, mqtt_options, publisher_options,
                                                  NULL};

const struct sink_def mqtt_sink = {
    .name = "MQTT",
    .claims = mqtt_claims,
    .options = tables,
    .formats = SINK_TEXT_FORMATS,
    .open = open_publisher,
    .send = publish,
    .stop = stop_publisher,
    .close = close_publisher,
};
