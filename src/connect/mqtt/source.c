/* Subscribes with QoS 1 in a session that the broker keeps. Messages are read, committed, and only
 * then acknowledged: nothing is written to the broker while one is owed. */
#include "base/array.h"
#include "base/clock.h"
#include "connect/decode/senders.h"
#include "connect/live.h"
#include "connect/mqtt/session.h"
#include "connect/mqtt/topic_column.h"

#include <mqtt_protocol.h>
#include <poll.h>
#include <stdlib.h>

enum {
    /* The most that is read before a commit. */
    ROUND_PACKETS = 16384,
    ROUND_BYTES = 8 << 20,
};

/* Of a message that is in the decoder. */
struct pending {
    uint64_t print; /* 0 for QoS 0, which is never sent again */
    bool retained;
};

struct subscriber {
    const struct source_spec *spec;
    struct mqtt_settings settings;
    bool retained;
    int64_t session_us;
    struct topic_column topic;

    struct waker waker;
    struct mqtt_client client;
    struct mqtt_session session;
    struct trouble trouble;
    bool unsaved; /* the session has changed since the last commit */

    /* Of the present connection. */
    bool takes_retained, may_repeat, owes;
    const char *refusal;

    struct source_spec decoded_spec;
    struct intake decoded_intake;
    struct decoder *decoder;
    struct text_list topics; /* side by side with `pending` */
    struct pending *pending;
    size_t pending_capacity;
    bool out_of_memory;
};

static const struct option_def subscriber_options[] = {
    {.name = "retained", .type = OPTION_BOOLEAN, .offset = offsetof(struct subscriber, retained)},
    {.name = "session_expiry",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct subscriber, session_us)},
    {.name = "topic_column",
     .type = OPTION_TEXT,
     .offset = offsetof(struct subscriber, topic.name)},
    {0},
};

/* ---- Receiving ---- */

/* A broker sends what was not acknowledged before anything new. */
static bool is_repeat(struct subscriber *subscriber, uint64_t print)
{
    if (!subscriber->may_repeat || !print)
        return false;
    subscriber->may_repeat = mqtt_session_knows(&subscriber->session, print);
    for (size_t i = 0; i < subscriber->topics.count; i++)
        subscriber->may_repeat |= subscriber->pending[i].print == print;
    return subscriber->may_repeat;
}

static void on_message(void *context, const struct mosquitto_message *message)
{
    struct subscriber *subscriber = context;
    struct pending pending = {message->qos ? mqtt_print(message) : 0, message->retain};
    subscriber->owes |= subscriber->topics.count > 0; /* it may repeat one of those */
    if (is_repeat(subscriber, pending.print) || (pending.retained && !subscriber->takes_retained))
        return;
    struct error error;
    size_t index = subscriber->topics.count;
    subscriber->owes = true;
    if (ARRAY_RESERVE(subscriber->pending, subscriber->pending_capacity, index + 1) &&
        text_list_add(&subscriber->topics, message->topic) &&
        !decoder_add_message_from(subscriber->decoder,
                                  (struct dispatch){message->topic, message->topic, 0},
                                  message->payload, (size_t)message->payloadlen, &error))
        subscriber->pending[index] = pending;
    else
        subscriber->out_of_memory = true;
}

static void on_answer(void *context, int packet_id, const char *refusal)
{
    (void)packet_id;
    struct subscriber *subscriber = context;
    subscriber->refusal = refusal;
    if (refusal)
        return;
    subscriber->unsaved |= !subscriber->session.subscribed;
    subscriber->session.subscribed = true;
    trouble_clear(&subscriber->trouble);
}

/* It subscribes each time, since a session may have been cut short before its subscription. Only
 * the first subscription's retained messages are taken, and those may still be in the session. */
static void on_connected(void *context)
{
    struct subscriber *subscriber = context;
    struct mqtt_client *client = &subscriber->client;
    bool subscribed = subscriber->session.subscribed;
    bool is_5 = subscriber->settings.version == MQTT_5;
    subscriber->owes = false;
    subscriber->may_repeat = client->session_present;
    subscriber->takes_retained =
        subscriber->retained && (!subscribed || (is_5 && client->session_present));
    if (subscribed && !client->session_present)
        monitor_warn(&subscriber->spec->monitor, WARNING_DAMAGED,
                     "source %s: the MQTT broker at %s has not kept the session, so what was "
                     "published meanwhile is lost",
                     subscriber->spec->name, subscriber->settings.broker.url.endpoint);
    int code = mosquitto_subscribe_v5(client->handle, NULL, subscriber->settings.broker.url.path, 1,
                                      is_5 ? MQTT_SUB_OPT_SEND_RETAIN_NEW : 0, NULL);
    subscriber->refusal = code ? mosquitto_strerror(code) : NULL;
}

static bool has_room(const struct subscriber *subscriber)
{
    return !subscriber->out_of_memory && decoder_backlog(subscriber->decoder) < ROUND_BYTES;
}

static enum status exchange(struct subscriber *subscriber, int64_t timeout_us, struct error *error)
{
    struct mqtt_client *client = &subscriber->client;
    enum status status = subscriber->owes ? STATUS_OK : mqtt_write(client, error);
    if (status)
        return status;
    if (!has_room(subscriber))
        waker_wait(&subscriber->waker, -1, 0, timeout_us);
    else if (!client->may_have_more)
        waker_wait(&subscriber->waker, mosquitto_socket(client->handle),
                   subscriber->owes ? POLLIN : mqtt_events(client), timeout_us);
    for (int count = 0; count < ROUND_PACKETS && has_room(subscriber); count++) {
        status = mqtt_read(client, error);
        if (!client->may_have_more)
            break;
    }
    if (status || !subscriber->refusal)
        return status;
    mqtt_close(client, false);
    return error_set(error, STATUS_IO, "the MQTT broker at %s refuses the subscription: %s",
                     subscriber->settings.broker.url.endpoint, subscriber->refusal);
}

/* Takes one step, whatever the state. Trouble with the broker is noted, and is no failure. */
static enum status pump(void *context, int64_t timeout_us, struct error *error)
{
    struct subscriber *subscriber = context;
    struct mqtt_client *client = &subscriber->client;
    int64_t pause_us = trouble_pause_left(&subscriber->trouble, timeout_us);
    enum status status = STATUS_OK;
    if (client->state == MQTT_CONNECTED) {
        status = exchange(subscriber, timeout_us, error);
    } else if (pause_us) {
        waker_wait(&subscriber->waker, -1, 0, pause_us);
    } else {
        status = mqtt_connect_step(client, timeout_us, error);
    }
    if (status)
        trouble_set(&subscriber->trouble, error->message);
    return subscriber->out_of_memory ? error_no_memory(error) : STATUS_OK;
}

/* ---- Committing ---- */

/* `first` is the index of the arrival's first message. */
static enum status deliver(struct subscriber *subscriber, const struct intake *intake,
                           struct decoded *decoded, size_t first, struct error *error)
{
    struct arrival *arrival = &decoded->arrival;
    for (size_t i = first; i < first + decoded->message_count; i++) {
        struct pending pending = subscriber->pending[i];
        if (pending.print)
            mqtt_session_remember(&subscriber->session, pending.print);
        /* Retained messages come in the order of their topics. */
        arrival->any_order |= pending.retained;
        arrival->holds_watermark = pending.retained;
    }
    json_t *waiting = NULL;
    char *position =
        decoder_save_senders(subscriber->decoder, &waiting)
            ? mqtt_session_save(&subscriber->session, subscriber->settings.client_id, waiting)
            : NULL;
    enum status status = position ? STATUS_OK : error_no_memory(error);
    if (!status && subscriber->topic.name && arrival->rows.count)
        status = topic_column_fill(&subscriber->topic, intake->schema, subscriber->decoder,
                                   subscriber->topics.items + first, arrival, error);
    arrival->position = position;
    if (!status)
        status = intake->deliver(intake->context, arrival, error);
    free(position);
    subscriber->unsaved = false;
    return status;
}

static enum status commit(struct subscriber *subscriber, const struct intake *intake,
                          struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t done = 0; !status && (done < subscriber->topics.count || subscriber->unsaved);) {
        struct decoded decoded;
        status = decoder_next(subscriber->decoder, &decoded, error);
        if (!status)
            status = deliver(subscriber, intake, &decoded, done, error);
        done += decoded.message_count;
    }
    if (!status) {
        text_list_free(&subscriber->topics);
        subscriber->owes = false;
    }
    return status;
}

static enum status start_decoder(struct subscriber *subscriber, const struct intake *intake,
                                 struct error *error)
{
    struct topic_column *topic = &subscriber->topic;
    struct intake *decoded = &subscriber->decoded_intake;
    *decoded = *intake;
    if (topic->name) {
        enum status status =
            topic_column_hide(topic, intake->schema, subscriber->spec->time_column, error);
        if (status)
            return status;
        decoded->schema = &topic->others;
        decoded->time_column -= intake->time_column > topic->index;
    }
    return decoder_start(subscriber->decoder, decoded, error);
}

static enum status run_subscriber(void *reader, const struct intake *intake, struct error *error)
{
    struct subscriber *subscriber = reader;
    enum status status = start_decoder(subscriber, intake, error);
    while (!status) {
        status = commit(subscriber, intake, error);
        trouble_report(&subscriber->trouble, subscriber->spec, intake);
        if (status || waker_stopped(&subscriber->waker))
            break;
        status = pump(subscriber, MQTT_TEND_EVERY_S * SECOND_US, error);
    }
    return status;
}

/* ---- Opening ---- */

static void close_subscriber(void *reader)
{
    struct subscriber *subscriber = reader;
    mqtt_close(&subscriber->client, !subscriber->owes);
    decoder_close(subscriber->decoder);
    topic_column_free(&subscriber->topic);
    text_list_free(&subscriber->topics);
    waker_close(&subscriber->waker);
    mqtt_settings_free(&subscriber->settings);
    options_free(subscriber_options, subscriber);
    free(subscriber->pending);
    free(subscriber);
}

static enum status read_settings(struct subscriber *subscriber, struct error *error)
{
    const struct source_spec *spec = subscriber->spec;
    struct mqtt_settings *settings = &subscriber->settings;
    subscriber->retained = true;
    subscriber->session_us = SECOND_US * 7 * 24 * 3600;
    enum status status = mqtt_settings_parse(spec->url, spec->options, settings, error);
    if (!status)
        status = options_take(subscriber_options, spec->options, subscriber, error);
    if (!status)
        status = mqtt_make_client_id(settings, error);
    if (status)
        return status;
    if (mosquitto_sub_topic_check(settings->broker.url.path))
        return error_set(error, STATUS_INVALID,
                         "in an MQTT topic, + is a whole level, and # is the whole last level");
    int64_t session_s = subscriber->session_us / SECOND_US;
    if (session_s < 1 || session_s > UINT32_MAX)
        return error_set(error, STATUS_INVALID, "session_expiry is from 1 second to 100 years");
    subscriber->client.session_s = (uint32_t)session_s;
    if (spec->position &&
        !mqtt_session_load(&subscriber->session, spec->position, &settings->client_id))
        return live_bad_position(spec, error);
    return STATUS_OK;
}

static enum status open_decoder(struct subscriber *subscriber, struct error *error)
{
    const struct source_spec *spec = subscriber->spec;
    subscriber->decoded_spec = *spec;
    if (subscriber->topic.name && spec->schema) {
        enum status status =
            topic_column_hide(&subscriber->topic, spec->schema, spec->time_column, error);
        if (status)
            return status;
        subscriber->decoded_spec.schema = &subscriber->topic.others;
    }
    enum status status = decoder_open(&subscriber->decoded_spec, &subscriber->decoder, error);
    if (status || !spec->position)
        return status;
    json_t *position = json_loads(spec->position, 0, NULL);
    bool valid = decoder_restore_senders(subscriber->decoder, json_object_get(position, "waiting"));
    json_decref(position);
    return valid ? STATUS_OK : live_bad_position(spec, error);
}

/* So that what is published right after CREATE SOURCE is received, if the broker is up. */
static enum status subscribe_first(struct subscriber *subscriber, struct error *error)
{
    int64_t limit_us = clock_monotonic_us() + LIVE_FIRST_CONTACT_S * SECOND_US;
    enum status status = STATUS_OK;
    subscriber->unsaved = true;
    while (!status && !subscriber->session.subscribed && !subscriber->trouble.text[0] &&
           clock_monotonic_us() < limit_us && !monitor_cancelled(&subscriber->spec->monitor))
        status = pump(subscriber, SECOND_US / 20, error);
    return status;
}

static enum status open_subscriber(const struct source_spec *spec, void **reader,
                                   struct error *error)
{
    struct subscriber *subscriber = calloc(1, sizeof *subscriber);
    if (!subscriber)
        return error_no_memory(error);
    subscriber->spec = spec;
    subscriber->client = (struct mqtt_client){.settings = &subscriber->settings,
                                              .waker = &subscriber->waker,
                                              .on_connected = on_connected,
                                              .on_message = on_message,
                                              .on_answer = on_answer,
                                              .context = subscriber};
    enum status status = waker_open(&subscriber->waker, error);
    if (!status)
        status = live_check_options(spec, error);
    if (!status)
        status = read_settings(subscriber, error);
    if (!status)
        status = open_decoder(subscriber, error);
    if (!status && !spec->position)
        status = subscribe_first(subscriber, error);
    if (status)
        close_subscriber(subscriber);
    else
        *reader = subscriber;
    return status;
}

static enum status infer_columns(void *reader, char **columns, struct error *error)
{
    struct subscriber *subscriber = reader;
    struct live_input input = {subscriber->spec, subscriber->decoder, &subscriber->trouble, pump,
                               reader};
    enum status status = live_infer(&input, columns, error);
    if (!status && subscriber->topic.name)
        status = topic_column_declare(&subscriber->topic, columns, error);
    return status;
}

static bool claims(const struct source_spec *spec)
{
    return spec->url && mqtt_claims(spec->url);
}

static void stop_subscriber(void *reader)
{
    waker_stop(&((struct subscriber *)reader)->waker);
}

static const struct option_def *const tables[] = {subscriber_options, broker_options, mqtt_options,
                                                  live_options,       decode_options, NULL};

const struct source_def mqtt_source = {
    .name = "MQTT",
    .claims = claims,
    .options = tables,
    .open = open_subscriber,
    .ending = live_ending,
    .infer = infer_columns,
    .run = run_subscriber,
    .stop = stop_subscriber,
    .close = close_subscriber,
};
